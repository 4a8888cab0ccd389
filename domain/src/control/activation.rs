//! Activating a version of a map: what carries over to it, by element id, and what can't.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Transaction, WorkingSet};
use crate::{
    DateTime, ElementId, Faults, HoldId, MapVersionId, Reason, Refusal, RefusalKind, RobotId,
    TaskId,
    map::{self, ElementKind, MapName, MapVersion, Place},
    mission::Plan,
    robot::{self, Registration, Robot},
    task::{self, Task},
    traffic::hold::{self, TrafficHold},
};

/// What activating a version does, or would do.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapActivation)]
pub struct Activation {
    /// What carries over.
    pub robot_ids: Vec<RobotId>,
    pub task_ids: Vec<TaskId>,
    pub hold_ids: Vec<HoldId>,
    /// The nodes and paths that are in maintenance, and will be on this version too.
    pub closed_element_ids: Vec<ElementId>,
    /// The tasks that fail, because this version lacks a place that they go to.
    pub stranded_tasks: Vec<StrandedTask>,
    /// The holds and closures whose node or path this version lacks. While there is one, the
    /// activation is refused.
    pub lost: Vec<LostElement>,
    /// The levels that robots are on, and that this version lacks. They too refuse it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_levels: Vec<LostElement>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StrandedTask {
    pub task_id: TaskId,
    pub reason: Reason,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LostElement {
    pub element_id: ElementId,
    /// With none, the element is in maintenance.
    pub hold_id: Option<HoldId>,
    pub detail: String,
}

impl Activation {
    /// What activating `incoming` would do. `outgoing` are the versions in use until then.
    pub fn plan<'a>(
        fleet: &WorkingSet,
        incoming: &MapVersion,
        outgoing: impl IntoIterator<Item = &'a MapVersion>,
        now: DateTime,
    ) -> Self {
        let name = MapName::new(&incoming.header.name);
        let incoming_id = incoming.header.map_version_id;
        let is_other_version =
            |id: Option<MapVersionId>| id != Some(incoming_id) && fleet.map_name(id) == Some(&name);
        let mut activation = Self::default();

        for robot in fleet.all::<Robot>() {
            if follows_activations(robot) && is_other_version(robot.map()) {
                activation.robot_ids.push(robot.robot_id.clone());
            }
        }
        for task in fleet.all::<Task>() {
            if task.is_open()
                && is_other_version(task.map_version_id)
                && fleet.robot_of(task).is_none_or(follows_activations)
            {
                activation.add_task(fleet, task, incoming);
            }
        }
        for hold in fleet.all::<TrafficHold>() {
            if !hold.is_over(now) && is_other_version(Some(hold.map_version_id)) {
                activation.add_hold(hold, incoming);
            }
        }
        for version in outgoing {
            activation.add_closures(version, incoming);
            activation.add_occupied_levels(fleet, version, incoming);
        }
        activation
    }

    fn add_task(&mut self, fleet: &WorkingSet, task: &Task, incoming: &MapVersion) {
        let task_id = task.task_id;
        match why_stranded(fleet, task, incoming) {
            Some(reason) => self.stranded_tasks.push(StrandedTask { task_id, reason }),
            None => self.task_ids.push(task_id),
        }
    }

    fn add_hold(&mut self, hold: &TrafficHold, incoming: &MapVersion) {
        let Some(element_id) = hold.element_id() else {
            return;
        };
        if can_be_closed(incoming, element_id) {
            self.hold_ids.push(hold.hold_id);
            return;
        }

        let detail = format!(
            "this version lacks what the hold \"{}\" closes; release the hold first",
            hold.reason
        );
        self.lost.push(LostElement {
            element_id,
            hold_id: Some(hold.hold_id),
            detail,
        });
    }

    fn add_closures(&mut self, outgoing: &MapVersion, incoming: &MapVersion) {
        for (element_id, element) in outgoing.closures() {
            if !can_be_closed(incoming, element_id) {
                let what = format!("{} \"{}\"", element.kind(), element.name());
                let detail =
                    format!("{what} is in maintenance, and this version lacks it; open it first");
                self.lost.push(LostElement {
                    element_id,
                    hold_id: None,
                    detail,
                });
            } else if !self.closed_element_ids.contains(&element_id) {
                self.closed_element_ids.push(element_id);
            }
        }
    }

    /// A robot on a level that is gone would be taken to be on another.
    fn add_occupied_levels(
        &mut self,
        fleet: &WorkingSet,
        outgoing: &MapVersion,
        incoming: &MapVersion,
    ) {
        let robots = self
            .robot_ids
            .iter()
            .filter_map(|id| fleet.get::<Robot>(id));
        let occupied: BTreeSet<&str> = robots
            .filter_map(|robot| Some(robot.level.as_ref()?.name.as_str()))
            .collect();
        for (&element_id, level) in outgoing.of_kind(ElementKind::Level) {
            let name = level.name();
            if occupied.contains(name) && incoming.level_named(name).is_none() {
                self.lost_levels.push(LostElement {
                    element_id,
                    hold_id: None,
                    detail: format!(
                        "a robot is on the level \"{name}\", and this version lacks it"
                    ),
                });
            }
        }
    }

    /// Whether something is lost, for which the activation is refused.
    pub fn loses_anything(&self) -> bool {
        !self.lost.is_empty() || !self.lost_levels.is_empty()
    }

    fn require_nothing_lost(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        for lost in &self.lost {
            if let Some(hold_id) = lost.hold_id {
                let pointer = format!("/holds/{hold_id}");
                faults.add(&pointer, "hold_not_carried_over", &lost.detail);
            } else {
                let pointer = format!("/closures/{}", lost.element_id);
                faults.add(&pointer, "closure_not_carried_over", &lost.detail);
            }
        }
        for lost in &self.lost_levels {
            let pointer = format!("/levels/{}", lost.element_id);
            faults.add(&pointer, "level_in_use", &lost.detail);
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults.refusal(RefusalKind::Conflict))
        }
    }
}

/// A simulated robot stays on the version of its session.
fn follows_activations(robot: &Robot) -> bool {
    robot.simulation.is_none() && robot.retired_at.is_none()
}

/// Whether the map has a node, a path or a zone with this id.
pub(super) fn can_be_closed(map: &MapVersion, id: ElementId) -> bool {
    map.node(id).is_some() || map.path(id).is_some() || map.zone(id).is_some()
}

/// Why a task can't go on on a version of its map, if it can't.
fn why_stranded(fleet: &WorkingSet, task: &Task, map: &MapVersion) -> Option<Reason> {
    let plan = fleet.plan_of(task).ok()?;
    let current_index = task.current_step.as_ref().map_or(0, |step| step.index);
    let id = first_missing_goal(&plan, current_index, map)?;

    let version = map.header.version;
    let detail = format!("version {version} of the map was activated, and has no point {id}");
    Some(Reason::new("map_changed", detail))
}

/// The first point or node that the plan goes to from some step on, and that the map lacks.
fn first_missing_goal(plan: &Plan, from_index: usize, map: &MapVersion) -> Option<ElementId> {
    for planned in plan.moves().filter(|planned| planned.index >= from_index) {
        let Place::Element(id) = planned.goal else {
            continue;
        };
        let is_on_map = map.point(id).is_some() || map.node(id).is_some_and(|node| node.is_active);
        if !is_on_map {
            return Some(id);
        }
    }
    None
}

/// A version of a map, with the sequence of its last event.
#[derive(Debug, Clone)]
pub struct LoadedMap {
    pub map: MapVersion,
    pub sequence: i64,
}

impl Transaction {
    /// Makes `incoming` the active version in place of the `outgoing` ones. The arguments are
    /// changed to how they then stand.
    pub fn activate_map(
        &mut self,
        incoming: &mut LoadedMap,
        outgoing: &mut [LoadedMap],
    ) -> Result<Activation, Refusal> {
        incoming.map.header.require_published()?;
        let outgoing_maps = outgoing.iter().map(|loaded| &loaded.map);
        let activation = Activation::plan(&self.fleet, &incoming.map, outgoing_maps, self.now());
        activation.require_nothing_lost()?;

        for version in outgoing {
            self.change_map(version, map::Command::SetActive(false))?;
        }
        for &id in &activation.closed_element_ids {
            let kind = if incoming.map.node(id).is_some() {
                ElementKind::Node
            } else {
                ElementKind::Path
            };
            self.change_map(incoming, map::Command::SetMaintenance(kind, id, true))?;
        }
        self.change_map(incoming, map::Command::SetActive(true))?;
        self.carry_over(&activation, incoming.map.header.map_version_id)?;
        Ok(activation)
    }

    /// Runs a command on a map. The working set has only summaries, so the caller keeps the map.
    pub fn change_map(
        &mut self,
        loaded: &mut LoadedMap,
        command: map::Command,
    ) -> Result<(), Refusal> {
        loaded.sequence = self.execute_on(&mut loaded.map, loaded.sequence, command)?;
        Ok(())
    }

    /// Moves robots and holds to the version. Tasks follow by [`Self::follow_active_version`],
    /// so that neither a deep queue nor a busy fleet can keep an activation from committing.
    fn carry_over(
        &mut self,
        activation: &Activation,
        version: MapVersionId,
    ) -> Result<(), Refusal> {
        for id in &activation.robot_ids {
            let robot = self.load::<Robot>(id)?;
            // A vehicle that names its own map must stay free to name another.
            if robot.vehicle().is_some() && robot.registration.map_version_id.is_none() {
                continue;
            }
            let registration = Registration {
                map_version_id: Some(version),
                ..robot.registration
            };
            self.execute::<Robot>(id, robot::Command::Register(registration))?;
        }
        for id in &activation.hold_ids {
            self.execute::<TrafficHold>(id, hold::Command::MoveTo(version))?;
        }
        Ok(())
    }

    /// Fails a task whose places the active version of its map lacks. Otherwise an active task is
    /// moved to that version now, and a queued one when it is assigned.
    pub(super) fn follow_active_version(
        &mut self,
        task: &Task,
        active: &MapVersion,
    ) -> Result<(), Refusal> {
        if let Some(reason) = why_stranded(&self.fleet, task, active) {
            return self.fail_task(task.task_id, reason);
        }
        if task.is_active() {
            let command = task::Command::MoveTo(active.header.map_version_id);
            self.change_task(task.task_id, command)?;
        }
        Ok(())
    }
}
