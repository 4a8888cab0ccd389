//! What traffic control tells the other controllers: who waits where, and whether that will pass
//! by itself.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use imbl::OrdMap;

use super::{Guidances, guidance::Guidance};
use crate::{
    DateTime, ElementId, MapVersionId, RobotId,
    control::Inputs,
    map::seconds_after,
    robot::Robot,
    task::TaskStatus,
    traffic::{NoWay, Planner},
};

/// A robot that has had no way for this long is blocked, unless it queues behind robots that work.
const BLOCKED_AFTER: TimeDelta = TimeDelta::seconds(10);
/// The same behind robots that have no way themselves, and so may be waiting for each other.
const BLOCKED_IN_A_JAM_AFTER: TimeDelta = TimeDelta::seconds(60);

/// A robot wants to drive, and has been granted nothing.
#[derive(Debug, Clone)]
pub(in crate::control) struct Wait {
    pub(in crate::control) map_version_id: MapVersionId,
    /// The node that is nearest to the robot.
    pub(in crate::control) node_id: ElementId,
    pub(in crate::control) node_name: String,
    /// It has no plan at all. Otherwise it only waits for its turn.
    pub(in crate::control) has_no_way: bool,
    pub(in crate::control) blockers: Vec<RobotId>,
    /// The robot whose turn comes before its own, if it has a plan.
    pub(in crate::control) goes_after: Option<RobotId>,
    /// The name of the door, lift or station that is not ready for it.
    pub(in crate::control) device_name: Option<String>,
    /// A person has to act.
    pub(in crate::control) is_blocked: bool,
}

#[derive(Debug, Clone, Default)]
pub struct TrafficReport {
    /// Has an entry for each robot that traffic control has placed, whether it waits or not.
    waits: OrdMap<RobotId, Option<Wait>>,
    /// What is wrong with each device that a person should look at, by its name.
    pub(in crate::control) device_faults: OrdMap<String, String>,
}

impl TrafficReport {
    /// `epoch` is when the planner's clock started.
    pub(super) fn of_floor(
        planner: &Planner,
        inputs: &Inputs,
        guidances: &Guidances,
        epoch: DateTime,
    ) -> Self {
        let mut waits = OrdMap::new();
        for (id, guidance) in guidances {
            waits.insert(id.clone(), find_wait(planner, inputs, guidance, epoch));
        }
        Self {
            waits,
            device_faults: OrdMap::new(),
        }
    }

    /// One report from those of several floors.
    pub fn combining<'a>(reports: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut combined = Self::default();
        for report in reports {
            combined.waits = combined.waits.union(report.waits.clone());
            combined.device_faults = combined.device_faults.union(report.device_faults.clone());
        }
        combined
    }

    /// Whether traffic control has placed the robot.
    pub(in crate::control) fn knows(&self, robot: &RobotId) -> bool {
        self.waits.contains_key(robot)
    }

    pub(in crate::control) fn wait_of(&self, robot: &RobotId) -> Option<&Wait> {
        self.waits.get(robot)?.as_ref()
    }
}

fn find_wait(
    planner: &Planner,
    inputs: &Inputs,
    guidance: &Guidance,
    epoch: DateTime,
) -> Option<Wait> {
    let plan_status = planner.plan_status(&guidance.robot_id)?;
    let awaited_device = planner.awaited_device(&guidance.robot_id);
    let is_riding = plan_status.permitted == 0 && !plan_status.halted && awaited_device.is_some();
    if !guidance.is_under_way || (plan_status.reserved > 0 && !is_riding) {
        return None;
    }

    let graph = planner.graph();
    let spot = inputs.spot_of(inputs.fleet.get(&guidance.robot_id)?)?;
    let node_id = graph.nearest(spot)?;
    let node_name = graph.map.node(node_id).map(|node| node.name.clone());
    let mut wait = Wait {
        map_version_id: graph.map.header.map_version_id,
        node_id,
        node_name: node_name.unwrap_or_default(),
        has_no_way: false,
        blockers: Vec::new(),
        goes_after: planner.goes_after(&guidance.robot_id),
        device_name: awaited_device.map(|index| graph.network.building.devices[index].name.clone()),
        is_blocked: false,
    };

    if let Some(no_way) = plan_status.no_way {
        wait.has_no_way = true;
        wait.is_blocked = is_blocked(planner, inputs, &no_way, epoch);
        wait.blockers = no_way.blockers;
    }
    Some(wait)
}

/// Whether a robot has had no way for longer than is ordinary behind those that are in its way.
fn is_blocked(planner: &Planner, inputs: &Inputs, no_way: &NoWay, epoch: DateTime) -> bool {
    let waited = inputs.now - seconds_after(epoch, no_way.since);
    let blockers = &no_way.blockers;

    let is_any_held_still = blockers.iter().any(|id| is_held_still(inputs, id));
    let has_any_work = blockers.iter().any(|id| has_work(inputs, id));
    if is_any_held_still || !has_any_work {
        return waited > BLOCKED_AFTER;
    }

    // In a queue that has a working robot at its head, any wait is ordinary.
    !queue_has_a_working_head(planner, inputs, blockers) && waited > BLOCKED_IN_A_JAM_AFTER
}

/// Follows who waits for whom, until it comes to a robot that has work and a way.
fn queue_has_a_working_head(planner: &Planner, inputs: &Inputs, blockers: &[RobotId]) -> bool {
    let mut to_visit = blockers.to_vec();
    let mut visited = BTreeSet::new();
    while let Some(id) = to_visit.pop() {
        if !has_work(inputs, &id) || visited.contains(&id) {
            continue;
        }
        match planner
            .plan_status(&id)
            .and_then(|plan_status| plan_status.no_way)
        {
            Some(no_way) => to_visit.extend(no_way.blockers),
            None => return true,
        }
        visited.insert(id);
    }
    false
}

/// Whether a robot can't be driven, or is kept in place by a paused task or a teach session.
fn is_held_still(inputs: &Inputs, id: &RobotId) -> bool {
    let Some(robot) = inputs.fleet.get::<Robot>(id) else {
        return true;
    };
    let is_immobile = inputs.condition(robot).immobility().is_some();
    is_immobile || (inputs.fleet.is_busy(id) && !has_work(inputs, id))
}

/// The moment between two tasks counts, because a queue is no worse off for it.
fn has_work(inputs: &Inputs, id: &RobotId) -> bool {
    let Some(task) = inputs.fleet.last_task_of(id) else {
        return false;
    };
    if task.is_active() {
        return task.status != TaskStatus::Paused;
    }
    inputs.is_recent(task.finished_at, BLOCKED_AFTER)
}
