//! What traffic control tells the other controllers: who waits where, and whether that will pass by itself.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use imbl::OrdMap;

use super::guidance::Guidance;
use crate::{
    DateTime, ElementId, MapVersionId, RobotId, control::Inputs, map::seconds_after, robot::Robot,
    task::TaskStatus, traffic::Planner,
};

/// A robot that has had no way for this long is blocked, unless it only queues behind robots that work.
const PATIENCE: TimeDelta = TimeDelta::seconds(10);
/// Behind robots that have no way themselves, it is blocked after this long: they may be waiting for each other.
const PATIENCE_IN_A_JAM: TimeDelta = TimeDelta::seconds(60);

#[derive(Debug, Clone)]
pub(in crate::control) struct Wait {
    pub(in crate::control) map_version_id: MapVersionId,
    pub(in crate::control) node_id: ElementId,
    pub(in crate::control) node_name: String,
    /// It has no plan at all. Otherwise it only waits for its turn.
    pub(in crate::control) has_no_way: bool,
    pub(in crate::control) blockers: Vec<RobotId>,
    /// A person has to act.
    pub(in crate::control) is_blocked: bool,
}

/// It has an entry for each robot that traffic control has placed.
#[derive(Debug, Clone, Default)]
pub struct TrafficReport {
    waits: OrdMap<RobotId, Option<Wait>>,
}

impl TrafficReport {
    pub(super) fn of_floor(
        planner: &Planner,
        inputs: &Inputs,
        guidances: &BTreeMap<RobotId, Guidance>,
        epoch: DateTime,
    ) -> Self {
        let wait = |guidance: &Guidance| wait_of(planner, inputs, guidance, epoch);
        Self {
            waits: guidances
                .iter()
                .map(|(id, guidance)| (id.clone(), wait(guidance)))
                .collect(),
        }
    }

    pub fn combining<'a>(reports: impl IntoIterator<Item = &'a Self>) -> Self {
        Self {
            waits: OrdMap::unions(reports.into_iter().map(|report| report.waits.clone())),
        }
    }

    pub(in crate::control) fn knows(&self, robot: &RobotId) -> bool {
        self.waits.contains_key(robot)
    }

    pub(in crate::control) fn wait_of(&self, robot: &RobotId) -> Option<&Wait> {
        self.waits.get(robot)?.as_ref()
    }
}

fn wait_of(
    planner: &Planner,
    inputs: &Inputs,
    guidance: &Guidance,
    epoch: DateTime,
) -> Option<Wait> {
    let standing = planner.standing(&guidance.id)?;
    if !guidance.is_under_way || standing.reserved > 0 {
        return None;
    }
    let graph = planner.graph();
    let node_id = graph.nearest(inputs.observations.of(&guidance.id).spot()?)?;
    let is_blocked = standing.no_way.as_ref().is_some_and(|no_way| {
        let waited = inputs.now - seconds_after(epoch, no_way.since);
        patience_behind(planner, inputs, &no_way.blockers).is_some_and(|patience| waited > patience)
    });
    Some(Wait {
        map_version_id: graph.map.header.map_version_id,
        node_id,
        node_name: graph
            .map
            .node(node_id)
            .map(|node| node.name.clone())
            .unwrap_or_default(),
        has_no_way: standing.no_way.is_some(),
        blockers: standing
            .no_way
            .map(|no_way| no_way.blockers)
            .unwrap_or_default(),
        is_blocked,
    })
}

/// How long a wait behind these robots is ordinary. In a queue that has a working robot at its head, any is.
fn patience_behind(planner: &Planner, inputs: &Inputs, blockers: &[RobotId]) -> Option<TimeDelta> {
    let is_fit = |id: &RobotId| {
        inputs
            .fleet
            .get::<Robot>(id)
            .is_some_and(|robot| inputs.condition(robot).immobility().is_none())
    };
    let is_held_still =
        |id: &RobotId| !is_fit(id) || (inputs.fleet.is_busy(id) && !has_work(inputs, id));
    if blockers.iter().any(is_held_still) || !blockers.iter().any(|id| has_work(inputs, id)) {
        return Some(PATIENCE);
    }
    if queue_has_a_working_head(planner, inputs, blockers) {
        None
    } else {
        Some(PATIENCE_IN_A_JAM)
    }
}

/// Follows who waits for whom, until it comes to a robot that has work and a way.
fn queue_has_a_working_head(planner: &Planner, inputs: &Inputs, blockers: &[RobotId]) -> bool {
    let mut to_visit = blockers.to_vec();
    let mut visited = BTreeSet::new();
    while let Some(id) = to_visit.pop() {
        if !has_work(inputs, &id) || !visited.insert(id.clone()) {
            continue;
        }
        match planner.standing(&id).and_then(|standing| standing.no_way) {
            Some(no_way) => to_visit.extend(no_way.blockers),
            None => return true,
        }
    }
    false
}

fn has_work(inputs: &Inputs, robot: &RobotId) -> bool {
    inputs
        .fleet
        .active_task_of(robot)
        .is_some_and(|task| task.status != TaskStatus::Paused)
}
