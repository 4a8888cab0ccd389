//! Gives each queued task to the fit robot that can reach it first, the most urgent task first.
//!
//! The dispatcher works only for what has changed. A robot that becomes free is compared with the
//! queue once, and after that only with the tasks that are new. So a deep queue costs nothing
//! while no robot is free, or while the free ones can do none of it.
//!
//! **Inputs:** the queue, the robots with their condition and place, the maps and the users.
//!
//! **Outputs:** decisions that assign a task, say why it waits, or fail one that never can run.
//!
//! **Invariant:** a task is assigned only to a robot that passes `eligibility` and can reach it,
//! and a tick gives a robot at most one.

mod candidates;
mod changes;
mod eligibility;
mod explanation;
mod reachability;

use std::{collections::BTreeMap, ops::Bound};

use imbl::{OrdSet, ordset::DiffItem};

use super::{Decision, Inputs, working_set::QueuePosition};
use crate::{MapVersionId, RobotId, map::Seconds, mission::Plan, robot::Robot, task::Task};
pub use candidates::{Candidate, candidates};
use changes::{MapsAndUsers, RobotSummary};
pub(super) use eligibility::unavailability;
use explanation::Explainer;
use reachability::Reachability;

/// One tick compares at most this many pairs of a task and a robot.
const COMPARISONS_PER_TICK: usize = 20_000;

/// A decision about the task at some position in the queue.
struct TaskDecision {
    position: QueuePosition,
    decision: Decision,
}

/// A robot that can take a task.
struct Offer<'a> {
    robot: &'a Robot,
    time_to_start: Seconds,
    /// The version of the map that the task would name.
    version: Option<MapVersionId>,
}

#[derive(Default)]
pub struct Dispatcher {
    /// The robots, maps, users and queue as they were at the last tick.
    known_robots: BTreeMap<RobotId, RobotSummary>,
    known_maps_and_users: MapsAndUsers,
    known_queue: OrdSet<QueuePosition>,
    /// The available robots, each with the position in the queue up to which it can take nothing.
    /// One with `None` has been compared with no task yet.
    free_robots: BTreeMap<RobotId, Option<QueuePosition>>,
    /// The queued tasks that no robot has been compared with.
    new_tasks: OrdSet<QueuePosition>,
    reachability: Reachability,
    explainer: Explainer,
}

impl Dispatcher {
    /// Each decision commits independently. One that fails to is made again, if it still holds.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        let has_nothing_to_do = inputs.fleet.queue.is_empty() && self.known_queue.is_empty();
        if !inputs.is_current() || has_nothing_to_do {
            return Vec::new();
        }
        self.notice_changed_robots(inputs);
        self.notice_changed_tasks(inputs);

        let assignments = self.match_tasks_with_robots(inputs);
        let assigned: OrdSet<QueuePosition> = assignments
            .iter()
            .map(|assignment| assignment.position)
            .collect();
        let explanations = self
            .explainer
            .tick(inputs, &mut self.reachability, &assigned);

        let mut decisions = Vec::new();
        for TaskDecision { position, decision } in assignments.into_iter().chain(explanations) {
            // If the task is still in the queue at the next tick, it then counts as new.
            self.known_queue.remove(&position);
            decisions.push(decision);
        }
        decisions
    }

    /// Finds the free robots. One for which anything has changed starts from the top of the queue.
    fn notice_changed_robots(&mut self, inputs: &Inputs) {
        let maps_and_users = MapsAndUsers::of(inputs);
        let robots = RobotSummary::of_real_robots(inputs);
        let have_maps_or_users_changed = !maps_and_users.is_same_as(&self.known_maps_and_users);
        if have_maps_or_users_changed || robots != self.known_robots {
            self.explainer.request_review();
        }

        let mut free_robots = BTreeMap::new();
        for (id, summary) in &robots {
            if !summary.is_available() {
                continue;
            }
            let has_changed =
                have_maps_or_users_changed || self.known_robots.get(id) != Some(summary);
            let compared_until = match self.free_robots.get(id) {
                Some(&position) if !has_changed => position,
                Some(_) | None => None,
            };
            free_robots.insert(id.clone(), compared_until);
        }

        self.reachability
            .forget_stale_searches(inputs, |robot| free_robots.contains_key(robot));
        self.free_robots = free_robots;
        self.known_robots = robots;
        self.known_maps_and_users = maps_and_users;
    }

    fn notice_changed_tasks(&mut self, inputs: &Inputs) {
        let queue = &inputs.fleet.queue;
        if self.known_queue.ptr_eq(queue) {
            return;
        }
        for difference in self.known_queue.diff(queue) {
            match difference {
                DiffItem::Add(&position) => {
                    self.new_tasks.insert(position);
                    self.explainer.add_task(position);
                }
                DiffItem::Remove(position) => {
                    self.new_tasks.remove(position);
                }
            }
        }
        self.known_queue = queue.clone();
    }

    fn match_tasks_with_robots(&mut self, inputs: &Inputs) -> Vec<TaskDecision> {
        let mut assignments: Vec<TaskDecision> = Vec::new();
        let mut comparisons = 0;
        self.reachability.renew_budget();

        while comparisons < COMPARISONS_PER_TICK && self.reachability.has_budget_left() {
            let Some(position) = self.next_task_to_compare(inputs) else {
                break;
            };
            let robots = self.take_robots_to_compare_with(position);
            comparisons += self.free_robots.len();

            if assignments.iter().any(|made| made.position == position) {
                continue;
            }
            if let Some(task) = inputs.fleet.get::<Task>(&position.task_id)
                && let Some(decision) = self.assign_to_nearest(inputs, task, &robots)
            {
                assignments.push(TaskDecision { position, decision });
            }
        }
        assignments
    }

    /// The most urgent task that some free robot has not been compared with.
    fn next_task_to_compare(&mut self, inputs: &Inputs) -> Option<QueuePosition> {
        let Some(&all_compared_until) = self.free_robots.values().min() else {
            // A robot that becomes free starts from the top of the queue anyway.
            self.new_tasks.clear();
            return None;
        };
        let start = match all_compared_until {
            Some(position) => Bound::Excluded(position),
            None => Bound::Unbounded,
        };

        let next_in_queue = inputs.fleet.queue.range((start, Bound::Unbounded)).next();
        let first_new = self.new_tasks.get_min();
        [next_in_queue, first_new]
            .into_iter()
            .flatten()
            .min()
            .copied()
    }

    /// The free robots that have not been compared with a task. From now on they count as compared.
    fn take_robots_to_compare_with(&mut self, position: QueuePosition) -> Vec<RobotId> {
        let is_new_task = self.new_tasks.remove(&position).is_some();
        let mut robots = Vec::new();
        for (id, compared_until) in &mut self.free_robots {
            let is_further_on = Some(position) > *compared_until;
            if is_further_on {
                *compared_until = Some(position);
            }
            if is_new_task || is_further_on {
                robots.push(id.clone());
            }
        }
        robots
    }

    fn assign_to_nearest(
        &mut self,
        inputs: &Inputs,
        task: &Task,
        robots: &[RobotId],
    ) -> Option<Decision> {
        let plan = inputs.fleet.plan_of(task).ok()?;
        if !eligibility::is_still_permitted(inputs, task) {
            return None;
        }

        let offers = robots
            .iter()
            .filter_map(|id| self.offer_of(inputs, id, task, &plan));
        let Offer { robot, version, .. } = offers.min_by_key(|offer| offer.time_to_start)?;

        self.free_robots.remove(&robot.robot_id);
        inputs.decide(|transaction| {
            // The robot must not have been taken out of service, or put on another map, meanwhile.
            transaction.rely_on::<Robot>(&robot.robot_id)?;
            transaction.assign_task(task.task_id, robot, version)
        })
    }

    /// `None` if the robot can't take the task.
    fn offer_of<'a>(
        &mut self,
        inputs: &'a Inputs,
        robot_id: &RobotId,
        task: &Task,
        plan: &Plan,
    ) -> Option<Offer<'a>> {
        if task
            .robot_id
            .as_ref()
            .is_some_and(|named| named != robot_id)
        {
            return None;
        }
        let robot = inputs.fleet.get::<Robot>(robot_id)?;
        let map = eligibility::check(inputs, robot, task, plan).ok()?;
        let seconds = self
            .reachability
            .seconds_to_start(inputs, robot, plan, map.as_ref())
            .ok()?;
        Some(Offer {
            robot,
            time_to_start: Seconds(seconds),
            version: map.map(|map| map.version),
        })
    }
}
