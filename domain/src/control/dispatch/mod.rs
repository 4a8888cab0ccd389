//! Gives queued tasks to fit robots, the most urgent first, and has idle robots charge or park.
//!
//! The dispatcher works only for what has changed. A robot that becomes free is compared with the
//! queue once, and after that only with the tasks that are new. So a deep queue costs nothing
//! while no robot is free, or while the free ones can do none of it.
//!
//! **Inputs:** the queue, the robots with their condition and place, the maps and the users.
//!
//! **Outputs:** decisions that assign a task, say why it waits, or fail one that never can run, and
//! those that give a robot a task to charge or to park.
//!
//! **Invariant:** a task is assigned only to a robot that passes `eligibility` and can reach it,
//! and a tick gives a robot at most one.

mod assignment;
mod candidates;
mod changes;
mod deferred;
mod eligibility;
mod explanation;
mod matching;
mod range;
mod reachability;
mod stations;
mod upkeep;

use std::{collections::BTreeMap, ops::Bound};

use chrono::TimeDelta;
use imbl::{OrdSet, ordset::DiffItem};

use super::{Decision, Inputs, working_set::QueuePosition};
use crate::{DateTime, RobotId, task::Task};
use assignment::{Bidder, Patience, Round};
pub use candidates::{Candidate, candidates};
use changes::{MapsAndUsers, RobotSummary};
pub(super) use eligibility::unavailability;
use explanation::Explainer;
use reachability::Reachability;
use upkeep::Upkeep;

/// One tick compares at most this many pairs of a task and a robot.
const COMPARISONS_PER_TICK: usize = 20_000;
/// What changes with time alone is looked at this often.
const REVIEW_INTERVAL: TimeDelta = TimeDelta::milliseconds(500);

/// A decision about the task at some position in the queue.
struct TaskDecision {
    position: QueuePosition,
    decision: Decision,
}

/// How robots are chosen.
#[derive(Debug, Clone, Copy, Default)]
pub enum Matching {
    /// Tasks and robots are matched together.
    #[default]
    Joint,
    /// Each task in turn takes its nearest robot. It is the benchmark's baseline.
    NearestRobot,
}

#[derive(Default)]
pub struct Dispatcher {
    matching: Matching,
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
    patience: Patience,
    upkeep: Upkeep,
    /// A task waits for room at its station, or for a robot that is about to finish.
    has_postponed: bool,
    reviewed_at: Option<DateTime>,
}

impl Dispatcher {
    pub fn new(matching: Matching) -> Self {
        Self {
            matching,
            ..Self::default()
        }
    }

    /// Each decision commits independently. One that fails to is made again, if it still holds.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        if !inputs.is_current() {
            return Vec::new();
        }
        // These come first and alone, so that no robot is given away just before it is kept.
        let mut decisions = deferred::review(inputs);
        if !decisions.is_empty() {
            return decisions;
        }

        let is_review_due = !inputs.is_too_soon(self.reviewed_at, REVIEW_INTERVAL);
        if is_review_due {
            self.review(inputs);
        }
        let mut given_work = Vec::new();
        if !inputs.fleet.queue.is_empty() || !self.known_queue.is_empty() {
            decisions = self.serve_queue(inputs, &mut given_work);
        }
        if is_review_due {
            decisions.extend(self.upkeep.tick(inputs, &given_work));
        }
        decisions
    }

    fn review(&mut self, inputs: &Inputs) {
        self.reviewed_at = Some(inputs.now);
        self.reachability.range.measure(inputs);
        self.patience.forget_tasks_that_left(inputs);
        if std::mem::take(&mut self.has_postponed) {
            // Every free robot then starts from the top of the queue.
            self.free_robots.clear();
        }
    }

    /// Adds the robots that get a task to `given_work`.
    fn serve_queue(&mut self, inputs: &Inputs, given_work: &mut Vec<RobotId>) -> Vec<Decision> {
        self.notice_changed_robots(inputs);
        self.notice_changed_tasks(inputs);

        given_work.extend(self.free_robots.keys().cloned());
        let assignments = self.match_tasks_with_robots(inputs);
        given_work.retain(|robot| !self.free_robots.contains_key(robot));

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
        let mut round = Round::begin(inputs);
        let mut comparisons = 0;
        self.reachability.renew_budget();

        while comparisons < COMPARISONS_PER_TICK && self.reachability.has_budget_left() {
            let Some(position) = self.next_task_to_compare(inputs) else {
                break;
            };
            let robots = self.take_robots_to_compare_with(position);
            comparisons += self.free_robots.len();

            if !round.has_settled(position)
                && let Some(task) = inputs.fleet.get::<Task>(&position.task_id)
                && self.can_any_take(inputs, &round, &robots, task)
            {
                self.assign_from(inputs, &mut round, position);
            }
        }
        round.assignments
    }

    fn can_any_take(
        &mut self,
        inputs: &Inputs,
        round: &Round<'_>,
        robots: &[RobotId],
        task: &Task,
    ) -> bool {
        let mut bidders = robots.iter().filter_map(|id| Bidder::free(inputs, id));
        bidders.any(|bidder| self.bid_of(inputs, round, &bidder, task).is_some())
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
}
