//! Notes what each real robot is doing, for the reports.
//!
//! **Inputs:** the robots and their tasks, what they report, and the traffic report.
//!
//! **Outputs:** a note when a robot has done something else for a moment, and one a minute while it
//! drives. A note that fails to commit is made again, and no distance is lost with it.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Decision, Inputs};
use crate::{
    DateTime, RobotId,
    activity::{Doing, Event, Note, Odometer, RobotActivity, Wait},
    map::Spot,
    robot::{Activity, Robot},
    task::{Task, WaitCause},
};

/// What lasts less than this counts as part of what went before.
const SHORTEST_SPAN: TimeDelta = TimeDelta::milliseconds(500);
/// What a robot has driven is noted this often.
const ODOMETER_INTERVAL: TimeDelta = TimeDelta::seconds(60);
/// A change of leader that takes no longer than this leaves no gap in the record.
const LONGEST_HANDOVER: TimeDelta = TimeDelta::seconds(15);
/// A shorter step may be the noise of a pose, and a longer one is no driving.
const MIN_STEP_METERS: f64 = 0.05;
const MAX_STEP_METERS: f64 = 50.0;
const MM_PER_METER: f64 = 1000.0;

pub struct ActivityRecorder {
    /// When the log was last written before this leader began, unless that was just before.
    gap_began_at: Option<DateTime>,
    began_at: DateTime,
    tracks: BTreeMap<RobotId, Track>,
}

struct Track {
    doing: Doing,
    since: DateTime,
    /// Since when its activity has been the same, whatever else has changed.
    activity_since: DateTime,
    /// Where it was when its odometer last went up.
    counted_spot: Option<Spot>,
    odometer: Odometer,
}

impl ActivityRecorder {
    /// `last_written_at` is when anything was last appended to the log, before this leader began.
    pub fn new(last_written_at: DateTime, began_at: DateTime) -> Self {
        let has_gap = began_at - last_written_at > LONGEST_HANDOVER;
        Self {
            gap_began_at: has_gap.then_some(last_written_at),
            began_at,
            tracks: BTreeMap::new(),
        }
    }

    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        if !inputs.is_current() {
            return Vec::new();
        }
        let mut notes = Vec::new();
        for robot in inputs.fleet.all::<Robot>() {
            if robot.simulation.is_none() {
                notes.extend(self.follow(inputs, robot));
            }
        }
        notes.extend(self.notes_of_retirement(inputs));

        let decide = |note: Note| match inputs.fleet.get::<RobotActivity>(&note.robot_id) {
            Some(_) => inputs.execute::<RobotActivity>(&note.robot_id.clone(), note),
            None => inputs.decide(|transaction| {
                transaction.create::<RobotActivity>(Event::ActivityNoted(note))
            }),
        };
        notes.into_iter().filter_map(decide).collect()
    }

    /// The notes that end each robot's last span now, for a run that ends.
    pub fn closing_notes(&self, now: DateTime) -> Vec<Note> {
        let note = |(id, track): (&RobotId, &Track)| Note::of_end(id.clone(), now, track.odometer);
        self.tracks.iter().map(note).collect()
    }

    /// How many robots do each thing.
    pub fn census(&self) -> BTreeMap<Activity, usize> {
        let mut counts = BTreeMap::new();
        for activity in self
            .tracks
            .values()
            .filter_map(|track| track.doing.activity)
        {
            *counts.entry(activity).or_default() += 1;
        }
        counts
    }

    /// Returns the note that is due, if one is.
    fn follow(&mut self, inputs: &Inputs, robot: &Robot) -> Option<Note> {
        let id = &robot.robot_id;
        let last = inputs
            .fleet
            .get::<RobotActivity>(id)
            .map(|noted| &noted.last);
        let track = self.tracks.entry(id.clone());
        let track = track.or_insert_with(|| Track::carrying_on_from(last, inputs.now));
        track.count_distance(inputs, robot);
        track.observe(doing_of(inputs, robot), inputs.now);

        let is_from_before =
            |note: &Note| note.since < self.began_at && note.doing.activity.is_some();
        let unknown_since = self
            .gap_began_at
            .filter(|_| last.is_some_and(is_from_before));
        let since = match last {
            Some(last) if unknown_since.is_none() => track.start_of_next_span(last, inputs.now)?,
            Some(_) | None => track.since,
        };
        Some(Note {
            robot_id: id.clone(),
            since,
            doing: track.doing.clone(),
            odometer: track.odometer,
            unknown_since,
        })
    }

    fn notes_of_retirement(&mut self, inputs: &Inputs) -> Vec<Note> {
        let mut notes = Vec::new();
        for RobotActivity { last, .. } in inputs.fleet.all::<RobotActivity>() {
            if last.doing.activity.is_some() && inputs.fleet.get::<Robot>(&last.robot_id).is_none()
            {
                let track = self.tracks.remove(&last.robot_id);
                let odometer = track.map_or(last.odometer, |track| track.odometer);
                notes.push(Note::of_end(last.robot_id.clone(), inputs.now, odometer));
            }
        }
        notes
    }
}

impl Track {
    fn carrying_on_from(last: Option<&Note>, now: DateTime) -> Self {
        Self {
            doing: Doing::default(),
            since: now,
            activity_since: now,
            counted_spot: None,
            odometer: last.map(|note| note.odometer).unwrap_or_default(),
        }
    }

    fn observe(&mut self, doing: Doing, now: DateTime) {
        if doing.activity != self.doing.activity {
            self.activity_since = now;
        }
        if doing != self.doing {
            self.doing = doing;
            self.since = now;
        }
    }

    fn count_distance(&mut self, inputs: &Inputs, robot: &Robot) {
        let Some(spot) = inputs.observation(robot).spot() else {
            return;
        };
        let meters = self.counted_spot.get_or_insert(spot).distance(spot);
        if meters < MIN_STEP_METERS {
            return;
        }
        self.counted_spot = Some(spot);
        if meters > MAX_STEP_METERS {
            return;
        }

        let mm = (meters * MM_PER_METER).round() as i64;
        match robot.load {
            Some(_) => self.odometer.loaded_mm += mm,
            None => self.odometer.empty_mm += mm,
        }
    }

    /// `None` while the last note still says all that there is to say.
    fn start_of_next_span(&self, last: &Note, now: DateTime) -> Option<DateTime> {
        let changed_at = if self.doing.activity != last.doing.activity {
            Some(self.activity_since)
        } else {
            (self.doing != last.doing).then_some(self.since)
        };
        if let Some(changed_at) = changed_at {
            return (now - changed_at >= SHORTEST_SPAN).then_some(changed_at);
        }
        let has_driven = self.odometer != last.odometer;
        (has_driven && now - last.since >= ODOMETER_INTERVAL).then_some(now)
    }
}

fn doing_of(inputs: &Inputs, robot: &Robot) -> Doing {
    let id = &robot.robot_id;
    let task = inputs.fleet.work_of(id);
    let condition = inputs.condition(robot);
    let mut activity = condition.activity(task, inputs.fleet.is_in_teach_session(id));

    // Not every robot says that it waits for a grant.
    let is_held_by_traffic = inputs.traffic.wait_of(id).is_some() && !condition.is_moving();
    if activity == Activity::Working && is_held_by_traffic {
        activity = Activity::Waiting;
    }
    let waiting_task = task.filter(|_| activity == Activity::Waiting);
    Doing {
        activity: Some(activity),
        map_version_id: robot.map(),
        wait: waiting_task.map(|task| wait_of(inputs, robot, task)),
    }
}

fn wait_of(inputs: &Inputs, robot: &Robot, task: &Task) -> Wait {
    let Some(in_traffic) = inputs.traffic.wait_of(&robot.robot_id) else {
        let graph = robot
            .map()
            .and_then(|map| inputs.fleet.graph_in_use(robot, map));
        let place = graph.zip(inputs.spot_of(robot));
        let cause = match &task.waiting_reason {
            Some(reason) => reason.code.clone(),
            None if inputs.condition(robot).waits_for_grant() => WaitCause::TrafficWait.to_string(),
            None => WaitCause::RobotSafetyStopped.to_string(),
        };
        return Wait {
            task_id: task.task_id,
            cause,
            node_id: place.and_then(|(graph, spot)| graph.nearest(spot)),
            blocked_by: Vec::new(),
        };
    };

    let robots = in_traffic.blockers.iter().chain(&in_traffic.goes_after);
    let (cause, blocked_by) = match &in_traffic.device_name {
        Some(device) => (WaitCause::DeviceWait, vec![device.clone()]),
        None if in_traffic.is_blocked => (
            WaitCause::TrafficBlocked,
            robots.map(RobotId::to_string).collect(),
        ),
        None => (
            WaitCause::TrafficWait,
            robots.map(RobotId::to_string).collect(),
        ),
    };
    Wait {
        task_id: task.task_id,
        cause: cause.to_string(),
        node_id: Some(in_traffic.node_id),
        blocked_by,
    }
}
