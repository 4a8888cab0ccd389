//! Measures how well the fleet works: its batteries, its waits, its empty travel and its loads.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, TaskId,
    map::{Place, Spot},
    robot::Robot,
    task::{Task, TaskStatus},
};

use super::Snapshot;
use crate::{Site, robot::SimRobot};

const ON_STATION_METERS: f64 = 0.5;
/// No robot has to brake for the end of its route from farther away.
const BRAKING_METERS: f64 = 2.0;
/// A robot that drives this much less in a tick than in the one before has lost speed.
const SLOWDOWN_METERS: f64 = 0.001;

#[derive(Debug, Clone, Default)]
pub struct WorkFigures {
    pub lowest_battery_pct: f64,
    /// The longest that a robot stood on a station with no task.
    pub longest_idle_on_station_seconds: f64,
    /// The longest that an order was queued.
    pub longest_wait_seconds: f64,
    /// All that robots drove with no load.
    pub empty_meters: f64,
    /// The orders that were still open at their deadline.
    pub late_orders: usize,
    /// The robots that the log has with a load at the end.
    pub loads_left: usize,
    /// The picks that a robot was sent to while it had a load.
    pub picks_while_loaded: usize,
    /// The ticks in which a robot lost speed while far from the end of its route.
    pub slowdowns_on_the_way: usize,
}

struct RobotTrack {
    spot: Spot,
    meters_in_last_tick: f64,
    /// When it last had a task, or was off the stations.
    excused_at: DateTime,
}

pub(super) struct Meter {
    figures: WorkFigures,
    stations: Vec<Spot>,
    tracks: Vec<RobotTrack>,
    late_orders: BTreeSet<TaskId>,
    picks_while_loaded: BTreeSet<TaskId>,
}

impl Meter {
    pub(super) fn new(site: &Site, robots: &[SimRobot], now: DateTime) -> Self {
        let graph = site.first_graph();
        let stations = graph
            .map
            .points()
            .filter_map(|(id, _)| graph.spot_of(Place::Element(id)).ok());
        let tracks = robots.iter().map(|robot| RobotTrack {
            spot: robot.believed_spot(),
            meters_in_last_tick: 0.0,
            excused_at: now,
        });
        Self {
            figures: WorkFigures {
                lowest_battery_pct: f64::MAX,
                ..WorkFigures::default()
            },
            stations: stations.collect(),
            tracks: tracks.collect(),
            late_orders: BTreeSet::new(),
            picks_while_loaded: BTreeSet::new(),
        }
    }

    pub(super) fn note_battery(&mut self, pct: f64) {
        self.figures.lowest_battery_pct = self.figures.lowest_battery_pct.min(pct);
    }

    pub(super) fn measure(&mut self, snapshot: &Snapshot<'_>) {
        self.figures.loads_left = 0;
        for (index, robot) in snapshot.robots.iter().enumerate() {
            self.measure_robot(snapshot, index, robot);
        }
        for task in snapshot.fleet.all::<Task>() {
            if task.status == TaskStatus::Queued {
                raise_to(
                    &mut self.figures.longest_wait_seconds,
                    snapshot.now - task.created_at,
                );
            }
            if task
                .deadline_at
                .is_some_and(|deadline_at| deadline_at < snapshot.now)
            {
                self.late_orders.insert(task.task_id);
            }
        }
    }

    fn measure_robot(&mut self, snapshot: &Snapshot<'_>, index: usize, robot: &SimRobot) {
        let track = &mut self.tracks[index];
        let spot = robot.believed_spot();
        let work = snapshot.fleet.work_of(&robot.id);

        match snapshot
            .fleet
            .get::<Robot>(&robot.id)
            .and_then(|logged| logged.load.as_ref())
        {
            Some(load) => {
                self.figures.loads_left += 1;
                let other_pick = work.filter(|task| task.picks() && task.task_id != load.task_id);
                self.picks_while_loaded
                    .extend(other_pick.map(|task| task.task_id));
            }
            None => self.figures.empty_meters += spot.distance_from_above(track.spot),
        }

        let meters = spot.distance_from_above(track.spot);
        let route = work.and_then(|task| snapshot.fleet.route_of(task));
        let is_on_the_way = route.is_some_and(|route| route.end().distance(spot) > BRAKING_METERS);
        if is_on_the_way && meters < track.meters_in_last_tick - SLOWDOWN_METERS {
            self.figures.slowdowns_on_the_way += 1;
        }
        track.meters_in_last_tick = meters;
        track.spot = spot;

        let is_here = |station: &Spot| station.distance(spot) < ON_STATION_METERS;
        if work.is_some() || !self.stations.iter().any(is_here) {
            track.excused_at = snapshot.now;
        }
        raise_to(
            &mut self.figures.longest_idle_on_station_seconds,
            snapshot.now - track.excused_at,
        );
    }

    pub(super) fn finish(self) -> WorkFigures {
        WorkFigures {
            late_orders: self.late_orders.len(),
            picks_while_loaded: self.picks_while_loaded.len(),
            ..self.figures
        }
    }
}

fn raise_to(longest_seconds: &mut f64, span: TimeDelta) {
    *longest_seconds = longest_seconds.max(span.as_seconds_f64());
}
