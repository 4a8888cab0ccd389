//! The rules about tasks: who gets one, when it counts as done, and that none stands still in silence.

use std::collections::{BTreeMap, VecDeque};

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Entity, RobotId, Stamped, TaskId,
    alert::{self, Alert, AlertKind},
    control::WorkingSet,
    map::{Place, Spot},
    mission::Plan,
    robot::{Report, ReportedMode, Robot, RobotState, SafetyStopReason, Service},
    task::{self, NewTask, Task, TaskStatus, TaskType},
};
use retrace_eventlog::Sample;

use super::{Breaches, Rule, motion::MotionChecks};
use crate::{Site, body::Body, log::StoredEvent};

/// The pose error, and what a robot may stop short by.
const AT_PLACE_METERS: f64 = 0.25;
/// Nearer to its goal than this, a robot that is not there can't be told from one that is.
const CLEARLY_ELSEWHERE_METERS: f64 = 1.5;
const TIME_TO_ALERT: TimeDelta = TimeDelta::seconds(10);
const TIME_TO_EXPLAIN: TimeDelta = TimeDelta::seconds(15);

struct OpenTask {
    robot: Option<RobotId>,
    /// The places that its robot has yet to be at, in order.
    places_left: VecDeque<Spot>,
    /// An operator ordered it. Otherwise it only makes way.
    is_order: bool,
    is_taught_elsewhere: bool,
    is_completed: bool,
    /// Since when it has said nothing of why it waits.
    silent_since: DateTime,
}

pub(super) struct WorkChecks<'a> {
    site: &'a Site,
    tasks: BTreeMap<TaskId, OpenTask>,
    /// What each robot's stored messages say.
    states: BTreeMap<String, RobotState>,
    /// Assignments that have yet to be checked against the robot's entry in the log.
    new_assignments: Vec<(TaskId, RobotId)>,
    /// Tasks that were completed elsewhere, and since when their alert is due.
    alerts_owed: BTreeMap<TaskId, DateTime>,
    mismatch_alerts: Vec<TaskId>,
    pub(super) backend_up_since: DateTime,
    pub(super) completed: usize,
    pub(super) failed: usize,
    pub(super) canceled: usize,
    pub(super) alerts: usize,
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
            alerts: 0,
        }
    }

    pub(super) fn open_orders(&self) -> usize {
        self.tasks.values().filter(|task| task.is_order).count()
    }

    pub(super) fn read_state(&mut self, sample: &Sample) {
        if let Some(Report::State(reading)) =
            retrace_robot_link::read(&sample.subject, &sample.body)
        {
            self.states
                .entry(sample.robot_id.clone())
                .or_default()
                .observe(sample.received_at, reading);
        }
    }

    pub(super) fn read_event(
        &mut self,
        now: DateTime,
        event: &StoredEvent,
        breaches: &mut Breaches,
    ) {
        if event.aggregate_type == Alert::TYPE
            && let Ok(Stamped {
                change: alert::Event::AlertRaised { cause, .. },
                ..
            }) = serde_json::from_str(&event.payload)
        {
            self.alerts += 1;
            self.mismatch_alerts.extend(
                cause
                    .task_id
                    .filter(|_| cause.kind == AlertKind::PositionMismatch),
            );
        }
        if event.aggregate_type != Task::TYPE || event.event_type == "EtaRevised" {
            return;
        }
        let Ok(id) = event.aggregate_id.parse::<TaskId>() else {
            return;
        };
        let Ok(Stamped { change, by, .. }) =
            serde_json::from_str::<Stamped<task::Event>>(&event.payload)
        else {
            return;
        };
        let is_order = usize::from(self.tasks.get(&id).is_some_and(|task| task.is_order));
        match change {
            task::Event::TaskCreated(new) => drop(
                self.tasks
                    .insert(id, self.open_task(&new, by.is_some(), now)),
            ),
            task::Event::TaskAssigned { robot_id, .. } => {
                self.assigned(id, robot_id, now, breaches)
            }
            task::Event::TaskStarted {} => {
                self.tasks
                    .entry(id)
                    .and_modify(|task| task.silent_since = now);
            }
            task::Event::TaskCompleted {} => {
                self.completed += is_order;
                self.tasks
                    .entry(id)
                    .and_modify(|task| task.is_completed = true);
            }
            task::Event::TaskFailed(_) => {
                self.failed += is_order;
                self.tasks.remove(&id);
            }
            task::Event::TaskCanceled {} => {
                self.canceled += is_order;
                self.tasks.remove(&id);
            }
            _ => {}
        }
    }

    fn open_task(&self, new: &NewTask, is_order: bool, now: DateTime) -> OpenTask {
        let parameters = &new.parameters;
        let plan: Option<&Plan> = self
            .site
            .plans()
            .find(|(pin, _)| Some(pin.mission_id) == parameters.mission_id)
            .map(|(_, plan)| plan);
        let points = [
            parameters.point_id,
            parameters.from_point_id,
            parameters.to_point_id,
        ]
        .into_iter()
        .flatten();
        let places = points.map(Place::Element).chain(
            plan.into_iter()
                .flat_map(Plan::moves)
                .map(|planned| planned.goal),
        );
        OpenTask {
            robot: None,
            places_left: places
                .filter(|_| is_order)
                .filter_map(|place| self.site.versions[0].spot_of(place).ok())
                .collect(),
            is_order,
            is_taught_elsewhere: new.task_type == TaskType::RunMission
                && parameters.mission_id == Some(self.site.taught_elsewhere.0.mission_id),
            is_completed: false,
            silent_since: now,
        }
    }

    fn assigned(&mut self, id: TaskId, robot: RobotId, now: DateTime, breaches: &mut Breaches) {
        let Some(task) = self.tasks.get_mut(&id) else {
            return;
        };
        if task.is_taught_elsewhere {
            breaches.add(
                Rule::MissionKnowsItsMap,
                now,
                format!("{robot} got a mission that was taught on another map"),
            );
        }
        task.robot = Some(robot.clone());
        task.silent_since = now;
        self.new_assignments.push((id, robot));
    }

    pub(super) fn check(
        &mut self,
        now: DateTime,
        fleet: &WorkingSet,
        bodies: &[Body],
        motion: &MotionChecks<'_>,
        breaches: &mut Breaches,
    ) {
        self.check_assignments(now, fleet, breaches);
        let index_of = |id: &RobotId| bodies.binary_search_by(|body| body.id.cmp(id)).ok();
        for (id, task) in &mut self.tasks {
            let robot = task.robot.as_ref().and_then(index_of);
            if let Some(body) = robot.map(|robot| &bodies[robot]) {
                task.follow(body);
            }
            let Some(logged) = fleet.get::<Task>(id) else {
                continue;
            };
            let last_news = robot.map(|robot| {
                motion
                    .moved_at(robot)
                    .max(bodies[robot].link.stalled_until.min(now))
            });
            if is_explained(fleet, logged) {
                task.silent_since = now;
            } else if now
                - task
                    .silent_since
                    .max(self.backend_up_since)
                    .max(last_news.unwrap_or_default())
                > TIME_TO_EXPLAIN
            {
                breaches.add(
                    Rule::NoSilentWait,
                    now,
                    format!(
                        "a {} task of {:?} stands still in silence",
                        logged.status, task.robot
                    ),
                );
                task.silent_since = now;
            }
        }
        for (id, task) in self.tasks.extract_if(.., |_, task| task.is_completed) {
            let body = task
                .robot
                .as_ref()
                .and_then(index_of)
                .map(|robot| &bodies[robot]);
            if body.is_some_and(|body| task.is_clearly_unfinished(body)) {
                self.alerts_owed.insert(id, now);
            }
        }
        self.alerts_owed
            .retain(|id, _| !self.mismatch_alerts.contains(id));
        for (id, _) in self
            .alerts_owed
            .extract_if(.., |_, since| now - *since > TIME_TO_ALERT)
        {
            breaches.add(
                Rule::EvidenceBeatsReport,
                now,
                format!("task {id} was completed away from its places, with no alert"),
            );
        }
    }

    /// A decision takes a moment to commit, so only what the robot said before that counts.
    fn check_assignments(&mut self, now: DateTime, fleet: &WorkingSet, breaches: &mut Breaches) {
        for (id, robot) in std::mem::take(&mut self.new_assignments) {
            let Some(task) = fleet.get::<Task>(&id) else {
                continue;
            };
            let Some(state) = self.states.get(robot.as_str()) else {
                continue;
            };
            let was_known = |at: DateTime| Some(at) <= task.assigned_at;
            let was_manual =
                matches!(state.mode, Some((at, ReportedMode::Manual)) if was_known(at));
            let was_estopped = matches!(
                state.safety_stop_reason,
                Some((at, SafetyStopReason::Estop)) if was_known(at)
            );
            let is_out_of_service = fleet
                .get::<Robot>(&robot)
                .is_some_and(|robot| robot.service == Service::OutOfService);
            if was_manual || was_estopped || is_out_of_service {
                breaches.add(
                    Rule::OnlyFitRobots,
                    now,
                    format!(
                        "{robot} got a task, and is in manual mode, e-stopped or out of service"
                    ),
                );
            }
        }
    }
}

impl OpenTask {
    fn follow(&mut self, body: &Body) {
        while self
            .places_left
            .front()
            .is_some_and(|place| place.distance(body.true_spot()) <= AT_PLACE_METERS)
        {
            self.places_left.pop_front();
        }
    }

    fn is_clearly_unfinished(&self, body: &Body) -> bool {
        self.places_left
            .back()
            .is_some_and(|goal| goal.distance(body.true_spot()) > CLEARLY_ELSEWHERE_METERS)
    }
}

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
    has_reason || task.status == TaskStatus::Paused || fleet.all::<Alert>().any(concerns_it)
}
