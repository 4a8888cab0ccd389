//! The rules about tasks: who gets one, when it counts as done, and that none stands still in
//! silence.

use std::collections::{BTreeMap, VecDeque};

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Entity, RobotId, Stamped, TaskId,
    alert::{self, Alert, AlertKind},
    control::WorkingSet,
    map::{Place, Spot},
    robot::{Report, ReportedMode, Robot, RobotState, SafetyStopReason, Service},
    task::{self, NewTask, Task, TaskParameters, TaskStatus, TaskType},
};
use retrace_eventlog::Sample;

use super::{Breaches, Rule, Snapshot, motion::MotionChecks};
use crate::{Site, log::StoredEvent, robot::index_of};

/// The pose error, and what a robot may stop short by.
const AT_PLACE_METERS: f64 = 0.25;
/// Nearer to its goal than this, a robot that is not there can't be told from one that is.
const CLEARLY_ELSEWHERE_METERS: f64 = 1.5;
/// How soon an alert must follow a task that was completed elsewhere.
const TIME_TO_ALERT: TimeDelta = TimeDelta::seconds(10);
/// How long a task may stand still before it must say why.
const TIME_TO_EXPLAIN: TimeDelta = TimeDelta::seconds(15);

pub(super) struct WorkChecks<'a> {
    site: &'a Site,
    tasks: BTreeMap<TaskId, OpenTask>,
    /// What each robot's stored messages say, by its id.
    states: BTreeMap<String, RobotState>,
    /// Those that have yet to be checked against the robot's entry in the log.
    new_assignments: Vec<Assignment>,
    /// Tasks that were completed elsewhere, and since when their alert is due.
    alerts_owed: BTreeMap<TaskId, DateTime>,
    /// The tasks for which a position mismatch was raised.
    mismatch_alerts: Vec<TaskId>,
    pub(super) backend_up_since: DateTime,
    /// How the tasks that were ordered have ended.
    pub(super) completed: usize,
    pub(super) failed: usize,
    pub(super) canceled: usize,
    pub(super) alerts: Vec<String>,
}

struct OpenTask {
    robot_id: Option<RobotId>,
    /// The places that its robot has yet to be at, in order.
    places_left: VecDeque<Spot>,
    /// An operator ordered it. Otherwise it only makes way.
    is_order: bool,
    is_taught_elsewhere: bool,
    is_completed: bool,
    /// Since when it has said nothing of why it waits.
    silent_since: DateTime,
}

struct Assignment {
    task_id: TaskId,
    robot_id: RobotId,
}

impl<'a> WorkChecks<'a> {
    pub(super) fn new(site: &'a Site, now: DateTime) -> Self {
        Self {
            site,
            tasks: BTreeMap::new(),
            states: BTreeMap::new(),
            new_assignments: Vec::new(),
            alerts_owed: BTreeMap::new(),
            mismatch_alerts: Vec::new(),
            backend_up_since: now,
            completed: 0,
            failed: 0,
            canceled: 0,
            alerts: Vec::new(),
        }
    }

    pub(super) fn open_orders(&self) -> usize {
        self.tasks.values().filter(|task| task.is_order).count()
    }

    /// Returns the robot's charge, if it has reported that.
    pub(super) fn read_state(&mut self, sample: &Sample) -> Option<f64> {
        let Some(Report::State(reading)) = retrace_robot_link::read(&sample.subject, &sample.body)
        else {
            return None;
        };
        let battery_pct = reading.battery_pct;
        let state = self.states.entry(sample.robot_id.clone()).or_default();
        state.observe(sample.received_at, reading);
        battery_pct
    }

    pub(super) fn read_event(
        &mut self,
        now: DateTime,
        event: &StoredEvent,
        breaches: &mut Breaches,
    ) {
        if event.aggregate_type == Alert::TYPE {
            self.read_alert_event(event);
        }
        // A revised ETA is frequent and says nothing here, so it is not even parsed.
        if event.aggregate_type == Task::TYPE && event.event_type != "EtaRevised" {
            self.read_task_event(now, event, breaches);
        }
    }

    fn read_alert_event(&mut self, event: &StoredEvent) {
        let Ok(stamped) = serde_json::from_str::<Stamped<alert::Event>>(&event.payload) else {
            return;
        };
        let alert::Event::AlertRaised { cause, message, .. } = stamped.change else {
            return;
        };

        self.alerts.push(message);
        if cause.kind == AlertKind::PositionMismatch
            && let Some(task_id) = cause.task_id
        {
            self.mismatch_alerts.push(task_id);
        }
    }

    fn read_task_event(&mut self, now: DateTime, event: &StoredEvent, breaches: &mut Breaches) {
        let Ok(id) = event.aggregate_id.parse::<TaskId>() else {
            return;
        };
        let Ok(stamped) = serde_json::from_str::<Stamped<task::Event>>(&event.payload) else {
            return;
        };
        if let task::Event::TaskCreated(new) = &stamped.change {
            let task = match stamped.by {
                Some(_) => OpenTask::ordered(new, self.site, now),
                None => OpenTask::new(new, self.site, now),
            };
            self.tasks.insert(id, task);
        }
        let Some(task) = self.tasks.get_mut(&id) else {
            return;
        };

        match stamped.change {
            task::Event::TaskAssigned { robot_id, .. } => {
                task.assign(&robot_id, now, breaches);
                self.new_assignments.push(Assignment {
                    task_id: id,
                    robot_id,
                });
            }
            task::Event::TaskStarted {} => task.silent_since = now,
            task::Event::TaskCompleted {} => {
                if task.is_order {
                    self.completed += 1;
                }
                // It stays until its places have been checked.
                task.is_completed = true;
            }
            task::Event::TaskFailed(_) => {
                if task.is_order {
                    self.failed += 1;
                }
                self.tasks.remove(&id);
            }
            task::Event::TaskCanceled {} => {
                if task.is_order {
                    self.canceled += 1;
                }
                self.tasks.remove(&id);
            }
            task::Event::TaskCreated(_)
            | task::Event::TaskHeldUp(_)
            | task::Event::HoldUpEnded {}
            | task::Event::TaskMoved { .. }
            | task::Event::ChargingStarted {}
            | task::Event::TaskRouted { .. }
            | task::Event::EtaRevised { .. }
            | task::Event::TaskProgressed { .. }
            | task::Event::TaskPaused {}
            | task::Event::TaskHeld {}
            | task::Event::TaskReleased {}
            | task::Event::TaskResumed {}
            | task::Event::RecipeAdapted(_)
            | task::Event::UrgencyChanged { .. }
            | task::Event::RobotKept { .. }
            | task::Event::TaskReady {}
            | task::Event::TaskPicked {}
            | task::Event::TaskRequeued(_)
            | task::Event::StretchSent { .. }
            | task::Event::StretchCompleted {}
            | task::Event::StepFailed(_)
            | task::Event::SignalAwaited { .. }
            | task::Event::SignalReceived(_)
            | task::Event::SignalTaken { .. }
            | task::Event::GripNoted { .. }
            | task::Event::RunAbandoned { .. } => {}
        }
    }

    pub(super) fn check(
        &mut self,
        snapshot: &Snapshot<'_>,
        motion: &MotionChecks<'_>,
        breaches: &mut Breaches,
    ) {
        self.check_assignments(snapshot, breaches);
        self.follow_open_tasks(snapshot, motion, breaches);
        self.close_completed_tasks(snapshot);
        self.check_alerts_owed(snapshot.now, breaches);
    }

    fn check_assignments(&mut self, snapshot: &Snapshot<'_>, breaches: &mut Breaches) {
        for Assignment { task_id, robot_id } in std::mem::take(&mut self.new_assignments) {
            let Some(task) = snapshot.fleet.get::<Task>(&task_id) else {
                continue;
            };
            let Some(state) = self.states.get(robot_id.as_str()) else {
                continue;
            };

            let robot = snapshot.fleet.get::<Robot>(&robot_id);
            let is_out_of_service =
                robot.is_some_and(|robot| robot.service == Service::OutOfService);
            if is_out_of_service || had_reported_unfit(state, task) {
                let detail = format!(
                    "{robot_id} got a task, and is in manual mode, e-stopped or out of service"
                );
                breaches.add(Rule::OnlyFitRobots, snapshot.now, detail);
            }
        }
    }

    /// Ticks off the places that robots have reached, and checks that no task waits in silence.
    fn follow_open_tasks(
        &mut self,
        snapshot: &Snapshot<'_>,
        motion: &MotionChecks<'_>,
        breaches: &mut Breaches,
    ) {
        let now = snapshot.now;
        for (id, task) in &mut self.tasks {
            // Time in which the backend is down, the robot moves or its link stalls is no silence.
            let mut silent_since = task.silent_since.max(self.backend_up_since);
            if let Some(index) = task.robot_index(snapshot) {
                let robot = &snapshot.robots[index];
                task.tick_off_places(robot.true_spot());
                silent_since = silent_since.max(motion.moved_at(index));
                silent_since = silent_since.max(robot.link.stalled_until.min(now));
            }

            let Some(logged) = snapshot.fleet.get::<Task>(id) else {
                continue;
            };
            if is_explained(snapshot.fleet, logged) {
                task.silent_since = now;
            } else if now - silent_since > TIME_TO_EXPLAIN {
                let detail = format!(
                    "a {} task of {:?} stands still in silence",
                    logged.status, task.robot_id
                );
                breaches.add(Rule::NoSilentWait, now, detail);
                task.silent_since = now;
            }
        }
    }

    /// A task that was completed away from its goal is owed an alert.
    fn close_completed_tasks(&mut self, snapshot: &Snapshot<'_>) {
        for (id, task) in self.tasks.extract_if(.., |_, task| task.is_completed) {
            let Some(robot) = task.robot_index(snapshot) else {
                continue;
            };
            if task.is_clearly_unfinished(snapshot.robots[robot].true_spot()) {
                self.alerts_owed.insert(id, snapshot.now);
            }
        }
    }

    fn check_alerts_owed(&mut self, now: DateTime, breaches: &mut Breaches) {
        self.alerts_owed
            .retain(|id, _| !self.mismatch_alerts.contains(id));

        let overdue = self
            .alerts_owed
            .extract_if(.., |_, since| now - *since > TIME_TO_ALERT);
        for (id, _) in overdue {
            let detail = format!("task {id} was completed away from its places, with no alert");
            breaches.add(Rule::EvidenceBeatsReport, now, detail);
        }
    }
}

impl OpenTask {
    /// A task with no places to check, as one that only makes way is.
    fn new(new: &NewTask, site: &Site, now: DateTime) -> Self {
        let is_taught_elsewhere = new.task_type == TaskType::RunMission
            && new.parameters.mission_id == Some(site.taught_elsewhere.pin.mission_id);
        Self {
            robot_id: None,
            places_left: VecDeque::new(),
            is_order: false,
            is_taught_elsewhere,
            is_completed: false,
            silent_since: now,
        }
    }

    fn ordered(new: &NewTask, site: &Site, now: DateTime) -> Self {
        Self {
            places_left: places_to_visit(&new.parameters, site),
            is_order: true,
            ..Self::new(new, site, now)
        }
    }

    fn assign(&mut self, robot_id: &RobotId, now: DateTime, breaches: &mut Breaches) {
        if self.is_taught_elsewhere {
            let detail = format!("{robot_id} got a mission that was taught on another map");
            breaches.add(Rule::MissionKnowsItsMap, now, detail);
        }
        self.robot_id = Some(robot_id.clone());
        self.silent_since = now;
    }

    fn robot_index(&self, snapshot: &Snapshot<'_>) -> Option<usize> {
        index_of(snapshot.robots, self.robot_id.as_ref()?)
    }

    fn tick_off_places(&mut self, robot_spot: Spot) {
        while let Some(place) = self.places_left.front()
            && place.distance(robot_spot) <= AT_PLACE_METERS
        {
            self.places_left.pop_front();
        }
    }

    fn is_clearly_unfinished(&self, robot_spot: Spot) -> bool {
        let goal = self.places_left.back();
        goal.is_some_and(|goal| goal.distance(robot_spot) > CLEARLY_ELSEWHERE_METERS)
    }
}

/// A task's own points, and then the goals of its mission's moves.
fn places_to_visit(parameters: &TaskParameters, site: &Site) -> VecDeque<Spot> {
    let point_ids = [
        parameters.point_id,
        parameters.from_point_id,
        parameters.to_point_id,
    ];
    let mut places: Vec<Place> = point_ids
        .into_iter()
        .flatten()
        .map(Place::Element)
        .collect();

    let mission = site
        .missions()
        .find(|mission| Some(mission.pin.mission_id) == parameters.mission_id);
    if let Some(mission) = mission {
        places.extend(mission.plan.moves().map(|planned| planned.goal));
    }

    places
        .into_iter()
        .filter_map(|place| site.first_graph().spot_of(place).ok())
        .collect()
}

/// Whether the robot had said that it is in manual mode or e-stopped when it got the task. A
/// decision takes a moment to commit, so only what the robot said before that counts.
fn had_reported_unfit(state: &RobotState, task: &Task) -> bool {
    let Some(assigned_at) = task.assigned_at else {
        return false;
    };
    let was_manual = matches!(state.mode, Some((at, ReportedMode::Manual)) if at <= assigned_at);
    let was_estopped = matches!(
        state.safety_stop_reason,
        Some((at, SafetyStopReason::Estop)) if at <= assigned_at
    );
    was_manual || was_estopped
}

/// Whether an operator can see why the task stands still.
fn is_explained(fleet: &WorkingSet, task: &Task) -> bool {
    let has_reason = task
        .waiting_reason
        .as_ref()
        .is_some_and(|reason| reason.code != "dispatching");
    let concerns_it = |alert: &Alert| {
        !alert.cause.kind.is_about_the_past()
            && task.is_active()
            && alert.cause.robot_id == task.robot_id
    };
    let is_charging = task.charging_since.is_some();
    has_reason
        || is_charging
        || task.status == TaskStatus::Paused
        || fleet.all::<Alert>().any(concerns_it)
}
