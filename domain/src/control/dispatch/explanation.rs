//! Nothing waits in silence: says why each queued task waits, and fails those that never can run.
//!
//! The reasons name no robot, because whoever reads them may not be allowed to know of it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use imbl::OrdSet;

use super::{
    eligibility::{self, Ground, Obstacle},
    is_still_permitted,
    reach::Reach,
};
use crate::{
    DateTime, MapVersionId, Reason, RobotId, UserId,
    control::{Decision, Inputs, working_set::QueuePlace},
    mission::{Pin, Plan},
    robot::{Robot, Unfitness},
    task::{Command, Task, TaskType},
};

const TASKS_PER_TICK: usize = 1000;
const DECISIONS_PER_TICK: usize = 200;
/// However busy the fleet is, the whole queue is gone through no more often than this.
const REVIEW_INTERVAL: TimeDelta = TimeDelta::seconds(1);

enum Verdict {
    /// A robot can take it, or it is too early to say.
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
    mission: Option<Pin>,
}

/// How the robots stand towards a class of tasks.
#[derive(Default)]
struct Prospects<'a> {
    eligible: Vec<(&'a Robot, Option<Ground>)>,
    passing: BTreeSet<Unfitness>,
    lasting: Option<Reason>,
    is_incomplete: bool,
}

#[derive(Default)]
pub(super) struct Explainer {
    due: OrdSet<QueuePlace>,
    is_review_wanted: bool,
    reviewed_at: Option<DateTime>,
}

impl Explainer {
    pub(super) fn add(&mut self, place: QueuePlace) {
        self.due.insert(place);
    }

    pub(super) fn review_queue(&mut self) {
        self.is_review_wanted = true;
    }

    pub(super) fn tick(
        &mut self,
        inputs: &Inputs,
        reach: &mut Reach,
        assigned: &OrdSet<QueuePlace>,
    ) -> Vec<(QueuePlace, Decision)> {
        let has_rested = self
            .reviewed_at
            .is_none_or(|at| inputs.now - at >= REVIEW_INTERVAL);
        if self.is_review_wanted && has_rested && self.due.len() <= TASKS_PER_TICK {
            self.due = inputs.fleet.queue.clone();
            self.is_review_wanted = false;
            self.reviewed_at = Some(inputs.now);
        }
        let mut prospects_by_class = BTreeMap::new();
        let mut decisions = Vec::new();
        for _ in 0..TASKS_PER_TICK {
            if decisions.len() >= DECISIONS_PER_TICK || reach.effort >= super::EFFORT_PER_TICK {
                break;
            }
            let Some(place) = self.due.remove_min() else {
                break;
            };
            if assigned.contains(&place) || !inputs.fleet.queue.contains(&place) {
                continue;
            }
            let Some(task) = inputs.fleet.get::<Task>(&place.task_id) else {
                continue;
            };
            let decision = follow_map(inputs, task).or_else(|| {
                let plan = inputs.fleet.plan_of(task).ok()?;
                let prospects = prospects_by_class
                    .entry(TaskClass::of(task))
                    .or_insert_with(|| Prospects::of(inputs, task, &plan));
                carry_out(inputs, task, prospects.verdict(inputs, reach, task, &plan))
            });
            decisions.extend(decision.map(|decision| (place, decision)));
        }
        decisions
    }
}

fn follow_map(inputs: &Inputs, task: &Task) -> Option<Decision> {
    let named = inputs
        .fleet
        .published_map(task.map_version_id?)
        .filter(|map| !map.is_active)?;
    let active = inputs
        .fleet
        .graph(inputs.fleet.active_version(&named.name)?)?;
    inputs.decide(|transaction| transaction.follow_active_version(task, &active.map))
}

fn carry_out(inputs: &Inputs, task: &Task, verdict: Verdict) -> Option<Decision> {
    match verdict {
        Verdict::Unchanged => None,
        Verdict::Wait(reason) if task.waiting_reason.as_ref() == Some(&reason) => None,
        Verdict::Wait(reason) => inputs.decide(|transaction| {
            transaction
                .change_task(task.task_id, Command::Wait(reason))
                .map(drop)
        }),
        Verdict::Fail(reason) => {
            inputs.decide(|transaction| transaction.fail_task(task.task_id, reason))
        }
    }
}

impl TaskClass {
    fn of(task: &Task) -> Self {
        Self {
            robot: task.robot_id.clone(),
            creator: task.created_by,
            map: task.map_version_id,
            task_type: task.task_type,
            mission: task.pin(),
        }
    }
}

impl<'a> Prospects<'a> {
    fn of(inputs: &'a Inputs, task: &Task, plan: &Plan) -> Self {
        let robots: Vec<&Robot> = match &task.robot_id {
            Some(named) => Vec::from_iter(inputs.fleet.get(named)),
            None => inputs.fleet.all().collect(),
        };
        let mut prospects = Self::default();
        for robot in robots {
            match eligibility::check(inputs, robot, task, plan) {
                Ok(ground) => prospects.eligible.push((robot, ground)),
                Err(Obstacle::Passing(cause)) => drop(prospects.passing.insert(cause)),
                Err(Obstacle::Lasting(reason)) => prospects.lasting = Some(reason),
                Err(Obstacle::NotYetKnown) => prospects.is_incomplete = true,
            }
        }
        prospects
    }

    fn verdict(&self, inputs: &Inputs, reach: &mut Reach, task: &Task, plan: &Plan) -> Verdict {
        if !is_still_permitted(inputs, task) {
            return Verdict::Fail(Reason::new(
                "not_permitted",
                "its creator may no longer run tasks",
            ));
        }
        if self.is_incomplete {
            return Verdict::Unchanged;
        }
        let mut no_route = None;
        for (robot, ground) in &self.eligible {
            if let Some(ground) = ground.as_ref().filter(|_| task.map_version_id.is_some())
                && let Err(hopeless) = reach.require_moves_connected(inputs, plan, ground)
            {
                return Verdict::Fail(hopeless);
            }
            match reach.seconds_to_start(inputs, robot, plan, ground.as_ref()) {
                Ok(_) => return Verdict::Unchanged,
                Err(reason) => no_route = Some(reason),
            }
        }
        match no_route {
            Some(reason) if self.passing.is_empty() => Verdict::Fail(reason),
            Some(reason) if !self.passing.contains(&Unfitness::Busy) => Verdict::Wait(reason),
            Some(_) | None if task.robot_id.is_some() => self.verdict_for_named_robot(),
            Some(_) | None => Verdict::Wait(self.why_no_robot()),
        }
    }

    fn verdict_for_named_robot(&self) -> Verdict {
        match (self.passing.first(), &self.lasting) {
            (Some(cause), _) => Verdict::Wait(cause.reason()),
            (None, Some(reason)) => Verdict::Fail(reason.clone()),
            (None, None) => Verdict::Fail(Reason::new("robot_retired", "its robot was retired")),
        }
    }

    /// While some robot works, that is all that is said, so that the reasons of a deep queue do not keep changing.
    fn why_no_robot(&self) -> Reason {
        if self.passing.is_empty() {
            return Reason::new(
                "no_capable_robot",
                "no robot that its creator may use can do it",
            );
        }
        if self.passing.contains(&Unfitness::Busy) {
            return Reason::new(
                "no_robot_available",
                "the robots that can do it now are busy",
            );
        }
        let causes: Vec<String> = self.passing.iter().map(Unfitness::to_string).collect();
        Reason::new(
            "no_robot_available",
            format!("every robot that could do it is {}", causes.join(", or ")),
        )
    }
}
