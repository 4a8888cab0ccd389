//! Says why each queued task waits, and fails those that never can run.
//!
//! The reasons name no robot, because whoever reads them may not be allowed to know of it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use imbl::OrdSet;

use super::{
    TaskDecision,
    eligibility::{self, Obstacle, TaskMap},
    reachability::Reachability,
    stations::Arrivals,
};
use crate::{
    DateTime, MapVersionId, Reason, RobotId, UserId,
    control::{Decision, Inputs, working_set::QueuePosition},
    mission::{Pin, Plan},
    robot::{Robot, Unfitness},
    task::{Command, Task, TaskType},
};

const TASKS_PER_TICK: usize = 1000;
const DECISIONS_PER_TICK: usize = 200;
/// However busy the fleet is, the whole queue is gone through no more often than this.
const REVIEW_INTERVAL: TimeDelta = TimeDelta::seconds(1);

#[derive(Default)]
pub(super) struct Explainer {
    /// The tasks that have yet to be looked at.
    due: OrdSet<QueuePosition>,
    is_review_requested: bool,
    reviewed_at: Option<DateTime>,
}

impl Explainer {
    pub(super) fn add_task(&mut self, position: QueuePosition) {
        self.due.insert(position);
    }

    /// Has the whole queue looked at again soon.
    pub(super) fn request_review(&mut self) {
        self.is_review_requested = true;
    }

    /// `assigned` are the tasks that have been given a robot in this tick.
    pub(super) fn tick(
        &mut self,
        inputs: &Inputs,
        reachability: &mut Reachability,
        assigned: &OrdSet<QueuePosition>,
    ) -> Vec<TaskDecision> {
        self.start_review_if_due(inputs);
        if self.due.is_empty() {
            return Vec::new();
        }

        let arrivals = Arrivals::of(inputs);
        let mut surveys = BTreeMap::new();
        let mut decisions = Vec::new();
        for _ in 0..TASKS_PER_TICK {
            if decisions.len() >= DECISIONS_PER_TICK || !reachability.has_budget_left() {
                break;
            }
            let Some(position) = self.due.remove_min() else {
                break;
            };
            if assigned.contains(&position) || !inputs.fleet.queue.contains(&position) {
                continue;
            }
            if let Some(task) = inputs.fleet.get::<Task>(&position.task_id)
                && let Some(decision) = explain(inputs, reachability, &arrivals, &mut surveys, task)
            {
                decisions.push(TaskDecision { position, decision });
            }
        }
        decisions
    }

    /// A review waits until the last is nearly through, so the end of a deep queue is reached.
    fn start_review_if_due(&mut self, inputs: &Inputs) {
        let is_due = self.is_review_requested
            && !inputs.is_too_soon(self.reviewed_at, REVIEW_INTERVAL)
            && self.due.len() <= TASKS_PER_TICK;
        if is_due {
            self.due = inputs.fleet.queue.clone();
            self.is_review_requested = false;
            self.reviewed_at = Some(inputs.now);
        }
    }
}

/// The decision that gives a task a new waiting reason or fails it, if either is called for.
fn explain<'a>(
    inputs: &'a Inputs,
    reachability: &mut Reachability,
    arrivals: &Arrivals,
    surveys: &mut BTreeMap<TaskClass, RobotSurvey<'a>>,
    task: &Task,
) -> Option<Decision> {
    if let Some(decision) = follow_active_version(inputs, task) {
        return Some(decision);
    }

    let plan = inputs.fleet.plan_of(task).ok()?;
    let survey = surveys
        .entry(TaskClass::of(inputs, task))
        .or_insert_with(|| RobotSurvey::of(inputs, task, &plan));
    match survey.verdict(inputs, reachability, arrivals, task, &plan) {
        Verdict::Unchanged => None,
        Verdict::Wait(reason) if task.waiting_reason.as_ref() == Some(&reason) => None,
        Verdict::Wait(reason) => inputs
            .decide(|transaction| transaction.change_task(task.task_id, Command::Wait(reason))),
        Verdict::Fail(reason) => inputs.fail_task(task, reason),
    }
}

/// Fails a task if another version of its map has been activated, and lacks one of its places.
fn follow_active_version(inputs: &Inputs, task: &Task) -> Option<Decision> {
    let named = inputs.fleet.published_map(task.map_version_id?)?;
    if named.is_active {
        return None;
    }
    let active_version = inputs.fleet.active_version(&named.name)?;
    let active = inputs.fleet.graph(active_version)?;
    inputs.decide(|transaction| transaction.follow_active_version(task, &active.map))
}

enum Verdict {
    /// A robot can take the task, or it is too early to say.
    Unchanged,
    Wait(Reason),
    Fail(Reason),
}

/// Tasks that are alike in all this meet the same obstacles, but for the way to their places.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TaskClass {
    robot: Option<RobotId>,
    creator: Option<UserId>,
    map: Option<MapVersionId>,
    task_type: TaskType,
    missions: BTreeSet<Pin>,
    /// What its program needs of a robot.
    demands: Option<u64>,
    picks: bool,
    follows_another: bool,
    failed_robots: Vec<RobotId>,
}

impl TaskClass {
    fn of(inputs: &Inputs, task: &Task) -> Self {
        let program = inputs.fleet.program_of(task.task_id).ok();
        Self {
            robot: task.robot_id.clone(),
            creator: task.created_by,
            map: task.map_version_id,
            task_type: task.task_type,
            missions: match &task.recipe {
                Some(recipe) => recipe.work.pins(),
                None => task.pin().into_iter().collect(),
            },
            demands: program.map(|program| program.fingerprint_of_demands),
            picks: task.picks(),
            follows_another: task.terms.same_robot,
            failed_robots: task.failed_robots.clone(),
        }
    }
}

/// Which robots are eligible for a class of tasks, and what keeps the others from it.
#[derive(Default)]
struct RobotSurvey<'a> {
    eligible: Vec<EligibleRobot<'a>>,
    temporary_obstacles: BTreeSet<Unfitness>,
    /// That of the last robot which has one.
    permanent_obstacle: Option<Reason>,
    /// Some robot can't be judged yet.
    is_incomplete: bool,
}

struct EligibleRobot<'a> {
    robot: &'a Robot,
    map: Option<TaskMap>,
}

impl<'a> RobotSurvey<'a> {
    fn of(inputs: &'a Inputs, task: &Task, plan: &Plan) -> Self {
        let mut survey = Self::default();
        if task.robot_id.is_none() {
            for robot in inputs.fleet.all::<Robot>() {
                survey.add(inputs, robot, task, plan);
            }
        } else if let Some(robot) = inputs.fleet.robot_of(task) {
            survey.add(inputs, robot, task, plan);
        }
        survey
    }

    fn add(&mut self, inputs: &Inputs, robot: &'a Robot, task: &Task, plan: &Plan) {
        match eligibility::check(inputs, robot, task, plan) {
            Ok(map) => self.eligible.push(EligibleRobot { robot, map }),
            Err(Obstacle::Temporary(cause)) => {
                self.temporary_obstacles.insert(cause);
            }
            Err(Obstacle::Permanent(reason)) => self.permanent_obstacle = Some(reason),
            Err(Obstacle::MapNotLoaded) => self.is_incomplete = true,
        }
    }

    fn verdict(
        &self,
        inputs: &Inputs,
        reachability: &mut Reachability,
        arrivals: &Arrivals,
        task: &Task,
        plan: &Plan,
    ) -> Verdict {
        if !eligibility::is_still_permitted(inputs, task) {
            let reason = Reason::new("not_permitted", "its creator may no longer run tasks");
            return Verdict::Fail(reason);
        }
        if self.is_incomplete {
            return Verdict::Unchanged;
        }

        let mut no_route = None;
        let mut lacks_charge = false;
        for EligibleRobot { robot, map } in &self.eligible {
            // On the map that the task names, its moves are no more possible for another robot.
            if task.map_version_id.is_some()
                && let Some(map) = map
                && let Err(reason) = reachability.require_moves_connected(inputs, plan, map)
            {
                return Verdict::Fail(reason);
            }
            let map = map.as_ref();
            if map.is_some_and(|map| !arrivals.have_room_for(task, &map.graph)) {
                let message = "as many robots are on their way to its station as can wait there";
                return Verdict::Wait(Reason::new("station_full", message));
            }
            match reachability.seconds_to_start(
                inputs,
                robot,
                inputs.spot_of(robot),
                task,
                plan,
                map,
            ) {
                Ok(_) if reachability.has_charge_for(inputs, robot, task, plan, map) => {
                    return Verdict::Unchanged;
                }
                Ok(_) => lacks_charge = true,
                Err(reason) => no_route = Some(reason),
            }
        }

        if lacks_charge && !self.is_some_robot_busy() {
            let message = "no robot has the charge to finish it and then reach a charger";
            return Verdict::Wait(Reason::new(Unfitness::BatteryLow.code(), message));
        }
        if let Some(reason) = no_route {
            if self.temporary_obstacles.is_empty() {
                return Verdict::Fail(reason);
            }
            if !self.is_some_robot_busy() {
                return Verdict::Wait(reason);
            }
        }
        if task.robot_id.is_some() {
            self.verdict_for_named_robot()
        } else {
            Verdict::Wait(self.why_no_robot())
        }
    }

    fn is_some_robot_busy(&self) -> bool {
        self.temporary_obstacles.contains(&Unfitness::Busy)
    }

    fn verdict_for_named_robot(&self) -> Verdict {
        if let Some(cause) = self.temporary_obstacles.first() {
            return Verdict::Wait(cause.reason());
        }
        match &self.permanent_obstacle {
            Some(reason) => Verdict::Fail(reason.clone()),
            None => Verdict::Fail(Reason::new("robot_retired", "its robot was retired")),
        }
    }

    fn why_no_robot(&self) -> Reason {
        if self.temporary_obstacles.is_empty() {
            return Reason::new(
                "no_capable_robot",
                "no robot that its creator may use can do it",
            );
        }
        // No more is said while a robot works, so that a deep queue's reasons do not keep changing.
        if self.is_some_robot_busy() {
            return Reason::new(
                "no_robot_available",
                "the robots that can do it now are busy",
            );
        }

        let causes: Vec<String> = self
            .temporary_obstacles
            .iter()
            .map(Unfitness::to_string)
            .collect();
        let message = format!("every robot that could do it is {}", causes.join(", or "));
        Reason::new("no_robot_available", message)
    }
}
