//! Gives queued tasks to robots, the most urgent first, and says of the others why they wait.
//!
//! It works only for what has changed. A robot that becomes free is compared with the queue once, and after that only
//! with the tasks that are new. So a deep queue costs nothing while no robot is free, or while the free ones can do none
//! of it.

mod eligibility;
mod explanation;
mod reach;

use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use imbl::{OrdSet, ordset::DiffItem};

use super::{Decision, Inputs, working_set::QueuePlace};
use crate::{
    RobotId,
    map::{Graph, Seconds, Spot},
    robot::{Robot, Unfitness},
    task::Task,
    user::{Role, User},
};
pub use eligibility::{Candidate, candidates};
pub(super) use eligibility::{EMPTY_BATTERY_PCT, LOW_BATTERY_PCT, unavailability};
use explanation::Explainer;
use reach::{Reach, SAME_PLACE_METERS};

/// One tick compares at most this many pairs of a task and a robot, and begins no search after covering this many nodes.
const COMPARISONS_PER_TICK: usize = 20_000;
const EFFORT_PER_TICK: usize = 2_000_000;

/// All about a robot that bears on which tasks it can take.
#[derive(Debug, Clone, PartialEq)]
struct Situation {
    sequence: i64,
    unavailability: Option<Unfitness>,
    /// The rest matters only while it is available.
    place: Option<(i64, i64)>,
    is_empty: bool,
    is_low: bool,
    shows_warning: bool,
}

impl Situation {
    fn of(inputs: &Inputs, robot: &Robot) -> Self {
        let unavailability = unavailability(inputs, robot);
        let condition = inputs.condition(robot);
        let cell = |spot: Spot| {
            (
                (spot.x / SAME_PLACE_METERS).round() as i64,
                (spot.y / SAME_PLACE_METERS).round() as i64,
            )
        };
        Self {
            sequence: inputs.fleet.sequence::<Robot>(&robot.robot_id),
            unavailability,
            place: inputs
                .observation(robot)
                .spot()
                .filter(|_| unavailability.is_none())
                .map(cell),
            is_empty: condition
                .battery_pct()
                .is_some_and(|charge| charge <= EMPTY_BATTERY_PCT),
            is_low: condition
                .battery_pct()
                .is_some_and(|charge| charge < LOW_BATTERY_PCT),
            shows_warning: condition.shows_warning(),
        }
    }
}

/// What bears on every robot: the maps and the users.
#[derive(Default)]
struct Surroundings {
    graphs: Vec<Arc<Graph>>,
    map_and_user_events: i64,
}

impl Surroundings {
    fn of(inputs: &Inputs) -> Self {
        let fleet = &inputs.fleet;
        let sequences = fleet
            .maps
            .values()
            .map(|map| map.sequence)
            .chain(fleet.users.values().map(|user| user.sequence));
        Self {
            graphs: fleet
                .graphs
                .values()
                .map(|graph| graph.entity.clone())
                .collect(),
            map_and_user_events: sequences.sum(),
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.map_and_user_events == other.map_and_user_events
            && self
                .graphs
                .iter()
                .map(Arc::as_ptr)
                .eq(other.graphs.iter().map(Arc::as_ptr))
    }
}

#[derive(Default)]
pub struct Dispatcher {
    situations: BTreeMap<RobotId, Situation>,
    surroundings: Surroundings,
    /// The available robots, each with the place in the queue up to which it can take nothing.
    free_robots: BTreeMap<RobotId, Option<QueuePlace>>,
    /// The queue at the last tick, and those of its tasks that no robot has been compared with.
    known_queue: OrdSet<QueuePlace>,
    new_tasks: OrdSet<QueuePlace>,
    reach: Reach,
    explainer: Explainer,
}

impl Dispatcher {
    /// Each decision stands by itself. One that fails to commit is made again, if it still holds.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        if !inputs.is_current() || (inputs.fleet.queue.is_empty() && self.known_queue.is_empty()) {
            return Vec::new();
        }
        self.notice_robots(inputs);
        self.notice_tasks(inputs);
        let mut decided = self.match_tasks_with_robots(inputs);
        let assigned: OrdSet<QueuePlace> = decided.iter().map(|(place, _)| *place).collect();
        decided.extend(self.explainer.tick(inputs, &mut self.reach, &assigned));
        for (place, _) in &decided {
            // If it is still in the queue at the next tick, it counts as new.
            self.known_queue.remove(place);
        }
        decided.into_iter().map(|(_, decision)| decision).collect()
    }

    fn notice_robots(&mut self, inputs: &Inputs) {
        let surroundings = Surroundings::of(inputs);
        let have_surroundings_changed = !surroundings.is_same_as(&self.surroundings);
        let live_robots = inputs
            .fleet
            .all::<Robot>()
            .filter(|robot| robot.simulation.is_none());
        let situations: BTreeMap<RobotId, Situation> = live_robots
            .map(|robot| (robot.robot_id.clone(), Situation::of(inputs, robot)))
            .collect();
        if have_surroundings_changed || situations != self.situations {
            self.explainer.review_queue();
        }
        let mut free_robots = BTreeMap::new();
        for (id, situation) in situations
            .iter()
            .filter(|(_, situation)| situation.unavailability.is_none())
        {
            let is_unchanged =
                !have_surroundings_changed && self.situations.get(id) == Some(situation);
            let compared_until = self
                .free_robots
                .get(id)
                .copied()
                .flatten()
                .filter(|_| is_unchanged);
            free_robots.insert(id.clone(), compared_until);
        }
        self.reach
            .keep_only(inputs, |robot| free_robots.contains_key(robot));
        self.free_robots = free_robots;
        self.situations = situations;
        self.surroundings = surroundings;
    }

    fn notice_tasks(&mut self, inputs: &Inputs) {
        let queue = &inputs.fleet.queue;
        if !self.known_queue.ptr_eq(queue) {
            for difference in self.known_queue.diff(queue) {
                match difference {
                    DiffItem::Add(&place) => {
                        self.new_tasks.insert(place);
                        self.explainer.add(place);
                    }
                    DiffItem::Remove(place) => drop(self.new_tasks.remove(place)),
                }
            }
        }
        self.known_queue = queue.clone();
    }

    fn match_tasks_with_robots(&mut self, inputs: &Inputs) -> Vec<(QueuePlace, Decision)> {
        let mut assignments = Vec::new();
        let mut comparisons = 0;
        self.reach.effort = 0;
        while comparisons < COMPARISONS_PER_TICK && self.reach.effort < EFFORT_PER_TICK {
            let Some(place) = self.next_to_compare(inputs) else {
                break;
            };
            let robots = self.robots_to_compare_with(place);
            comparisons += self.free_robots.len();
            if assignments.iter().any(|(assigned, _)| *assigned == place) {
                continue;
            }
            let Some(task) = inputs.fleet.get::<Task>(&place.task_id) else {
                continue;
            };
            assignments.extend(
                self.assign_to_nearest(inputs, task, &robots)
                    .map(|decision| (place, decision)),
            );
        }
        assignments
    }

    /// The most urgent task that some free robot has not been compared with.
    fn next_to_compare(&mut self, inputs: &Inputs) -> Option<QueuePlace> {
        let Some(&least_far) = self.free_robots.values().min() else {
            // A robot that becomes free starts from the top of the queue anyway.
            self.new_tasks.clear();
            return None;
        };
        let after = least_far.map_or(Bound::Unbounded, Bound::Excluded);
        let uncompared = inputs.fleet.queue.range((after, Bound::Unbounded)).next();
        uncompared
            .into_iter()
            .chain(self.new_tasks.get_min())
            .min()
            .copied()
    }

    /// Takes them as compared from now on.
    fn robots_to_compare_with(&mut self, place: QueuePlace) -> Vec<RobotId> {
        let is_new = self.new_tasks.remove(&place).is_some();
        let mut robots = Vec::new();
        for (id, compared_until) in &mut self.free_robots {
            if is_new || *compared_until < Some(place) {
                robots.push(id.clone());
            }
            *compared_until = (*compared_until).max(Some(place));
        }
        robots
    }

    fn assign_to_nearest(
        &mut self,
        inputs: &Inputs,
        task: &Task,
        robots: &[RobotId],
    ) -> Option<Decision> {
        let plan = inputs
            .fleet
            .plan_of(task)
            .ok()
            .filter(|_| is_still_permitted(inputs, task))?;
        let mut offers = Vec::new();
        for id in robots
            .iter()
            .filter(|&id| task.robot_id.as_ref().is_none_or(|named| named == id))
        {
            let Some(robot) = inputs.fleet.get::<Robot>(id) else {
                continue;
            };
            let Ok(ground) = eligibility::check(inputs, robot, task, &plan) else {
                continue;
            };
            let Ok(seconds) = self
                .reach
                .seconds_to_start(inputs, robot, &plan, ground.as_ref())
            else {
                continue;
            };
            offers.push((Seconds(seconds), robot, ground.map(|ground| ground.version)));
        }
        let (_, robot, version) = offers.into_iter().min_by_key(|(seconds, ..)| *seconds)?;
        self.free_robots.remove(&robot.robot_id);
        inputs.decide(|transaction| {
            // It must not have been taken out of service, or put on another map, meanwhile.
            transaction.rely_on::<Robot>(&robot.robot_id)?;
            transaction.assign_task(task.task_id, robot, version)
        })
    }
}

/// A task that names no robot is given out in its creator's name.
fn is_still_permitted(inputs: &Inputs, task: &Task) -> bool {
    let creator = task.created_by.and_then(|id| inputs.fleet.get::<User>(&id));
    task.robot_id.is_some() || creator.is_none_or(|user| user.has(Role::Operator))
}
