//! Sends robots to charge and to park, as their map's policy says. It runs after the queue has
//! been served, so a robot that is still free has no work.

mod places;

use std::{collections::BTreeMap, sync::Arc};

use chrono::TimeDelta;

use super::eligibility::unavailability;
use crate::{
    DateTime, MapVersionId, RobotId,
    control::{Decision, Inputs, tasks::InternalTask},
    map::Spot,
    policy::{Charging, Parking, Policy},
    robot::Robot,
    task::{Task, TaskOrigin, TaskStatus},
};
use places::{Places, Taken};

/// A robot that was stopped or taught stays where it is for this long. So does one whose upkeep has
/// just ended, which a person may have canceled.
const LEFT_ALONE: TimeDelta = TimeDelta::seconds(60);
/// Work that is about to be ordered finds a robot still there for this long.
const IDLE_BEFORE_CHARGING: TimeDelta = TimeDelta::seconds(2);
/// After a search that has found no place, the next waits this long.
const SEARCH_INTERVAL: TimeDelta = TimeDelta::seconds(3);

#[derive(Default)]
pub(super) struct Upkeep {
    places: BTreeMap<MapVersionId, Places>,
    searched_at: BTreeMap<RobotId, DateTime>,
}

/// A robot that has no work, and that may be moved.
struct Spare<'a> {
    robot: &'a Robot,
    spot: Spot,
    battery_pct: Option<f64>,
    /// Its charging or its parking, which work could call off.
    upkeep: Option<&'a Task>,
    last_task: Option<&'a Task>,
}

impl Upkeep {
    pub(super) fn tick(&mut self, inputs: &Inputs, given_work: &[RobotId]) -> Vec<Decision> {
        let fleet = &inputs.fleet;
        if fleet.policies_by_map.is_empty() {
            return Vec::new();
        }
        self.searched_at
            .retain(|_, &mut at| inputs.is_too_soon(Some(at), SEARCH_INTERVAL));
        self.places.retain(|&version, places| {
            fleet
                .graph(version)
                .is_some_and(|graph| Arc::ptr_eq(graph, &places.graph))
        });

        let mut decisions = Vec::new();
        for (key, floor) in fleet.floors() {
            let policy = fleet
                .policies_by_map
                .get(&key.map)
                .filter(|_| key.simulation.is_none());
            let Some((&policy, graph)) = policy.zip(fleet.graph(floor.version)) else {
                continue;
            };
            let robots = floor.robots.iter().filter(|id| !given_work.contains(id));
            let spares = robots.filter_map(|id| Spare::of(inputs, fleet.get(id)?));

            let mut round = FloorRound {
                inputs,
                places: self
                    .places
                    .entry(floor.version)
                    .or_insert_with(|| Places::of(graph)),
                taken: Taken::on(inputs, &key, &floor, graph),
                searched_at: &mut self.searched_at,
                decisions: &mut decisions,
            };
            round.serve(spares.collect(), policy);
        }
        decisions
    }
}

impl<'a> Spare<'a> {
    fn of(inputs: &'a Inputs, robot: &'a Robot) -> Option<Self> {
        let stopped_at = robot.last_stop.map(|stop| stop.at);
        let taught_until = robot.last_teaching.map(|teaching| teaching.until);
        let is_left_alone = inputs.is_recent(stopped_at.max(taught_until), LEFT_ALONE);
        if is_left_alone || robot.map().is_none() || unavailability(inputs, robot).is_some() {
            return None;
        }
        Some(Self {
            robot,
            spot: inputs.spot_of(robot)?,
            battery_pct: inputs.condition(robot).battery_pct(),
            upkeep: inputs.fleet.active_task_of(&robot.robot_id),
            last_task: inputs.fleet.last_task_of(&robot.robot_id),
        })
    }

    fn is_below(&self, pct: f64) -> bool {
        self.battery_pct.is_some_and(|own_pct| own_pct < pct)
    }

    fn is_charging(&self) -> bool {
        self.upkeep
            .is_some_and(|task| task.origin() == Some(TaskOrigin::Charging))
    }

    /// A robot with a load, or one that is kept, is wanted where it stands.
    fn has_idled_for(&self, inputs: &Inputs, span: TimeDelta) -> bool {
        let finished_at = self.last_task.and_then(|task| task.finished_at);
        let is_wanted = self.robot.load.is_some() || inputs.fleet.is_kept(&self.robot.robot_id);
        !is_wanted && !inputs.is_recent(finished_at.max(Some(self.robot.since)), span)
    }

    fn has_just_ended(&self, inputs: &Inputs, origin: TaskOrigin) -> bool {
        let Some(task) = self.last_task.filter(|task| task.is_upkeep()) else {
            return false;
        };
        let counts = task.origin() == Some(origin) || task.status == TaskStatus::Canceled;
        counts && inputs.is_recent(task.finished_at, LEFT_ALONE)
    }

    fn wants_to_charge(&self, inputs: &Inputs, charging: Charging) -> bool {
        if self.is_charging() || self.has_just_ended(inputs, TaskOrigin::Charging) {
            return false;
        }
        let is_idle = self.upkeep.is_none() && self.has_idled_for(inputs, IDLE_BEFORE_CHARGING);
        self.is_below(charging.critical_percent)
            || (is_idle && self.is_below(charging.idle_below_percent))
    }
}

/// One floor, in one tick.
struct FloorRound<'a> {
    inputs: &'a Inputs,
    places: &'a Places,
    taken: Taken,
    searched_at: &'a mut BTreeMap<RobotId, DateTime>,
    decisions: &'a mut Vec<Decision>,
}

impl FloorRound<'_> {
    fn serve(&mut self, mut spares: Vec<Spare<'_>>, policy: Policy) {
        let pct_of = |spare: &Spare<'_>| spare.battery_pct.unwrap_or(f64::MAX);
        spares.sort_by(|one, other| pct_of(one).total_cmp(&pct_of(other)));

        // The emptiest get the free chargers. For each critical one left, the fullest yields.
        let mut critical_count = 0;
        let mut charging_spares = Vec::new();
        for spare in &spares {
            if spare.is_charging() {
                charging_spares.push(spare);
                continue;
            }
            if let Some(charging) = policy.charging
                && spare.wants_to_charge(self.inputs, charging)
            {
                if self.send_to_charge(spare) {
                    continue;
                }
                critical_count += usize::from(spare.is_below(charging.critical_percent));
            }
            if self.has_to_leave(spare, policy) {
                self.send_to_park(spare);
            }
        }

        if !self.places.has_free_charger(&self.taken) {
            for fullest in charging_spares.into_iter().rev().take(critical_count) {
                self.send_to_park(fullest);
            }
        }
    }

    fn has_to_leave(&self, spare: &Spare<'_>, policy: Policy) -> bool {
        if spare.upkeep.is_some() || spare.has_just_ended(self.inputs, TaskOrigin::Parking) {
            return false;
        }
        let is_done_charging = policy
            .charging
            .is_some_and(|charging| !spare.is_below(charging.idle_below_percent));
        if is_done_charging && self.places.is_on_charger(spare.spot) {
            return spare.has_idled_for(self.inputs, IDLE_BEFORE_CHARGING);
        }
        let idle_time = policy.parking.map(Parking::idle_time);
        idle_time.is_some_and(|span| spare.has_idled_for(self.inputs, span))
            && self.places.is_on_station(spare.spot)
    }

    /// Says whether there was a charger for it.
    fn send_to_charge(&mut self, spare: &Spare<'_>) -> bool {
        if !self.places.has_free_charger(&self.taken) {
            return false;
        }
        let charger = self
            .places
            .take_charger(spare.robot, spare.spot, &mut self.taken);
        if let Some(point_id) = charger {
            self.give(spare, InternalTask::Charge(point_id));
        }
        charger.is_some()
    }

    fn send_to_park(&mut self, spare: &Spare<'_>) {
        let robot_id = &spare.robot.robot_id;
        if self.searched_at.contains_key(robot_id) {
            return;
        }
        match self
            .places
            .take_parking(spare.robot, spare.spot, &mut self.taken)
        {
            Some(node_id) => self.give(spare, InternalTask::Park(node_id)),
            None => {
                self.searched_at.insert(robot_id.clone(), self.inputs.now);
            }
        }
    }

    fn give(&mut self, spare: &Spare<'_>, task: InternalTask) {
        let graph = &self.places.graph;
        if graph.distance_to_paths(spare.spot) > self.inputs.settings.max_join_meters {
            return;
        }
        let decision = self.inputs.decide(|transaction| {
            transaction.end_upkeep(&spare.robot.robot_id)?;
            transaction.give_internal_task(spare.robot, graph.map.header.map_version_id, task)
        });
        self.decisions.extend(decision);
    }
}
