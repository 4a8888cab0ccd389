//! Whether a robot can take a task, and if not, the first cause that keeps it from that.

use std::sync::Arc;

use crate::{
    MapVersionId, Reason, Refusal,
    control::{Inputs, battery},
    map::{Graph, Place},
    mission::Plan,
    robot::{Robot, Service, Unfitness},
    task::{Task, TaskOrigin, TaskStatus, TaskType},
    user::Role,
    vehicle_order::OrderAction,
};

/// What keeps a robot from a task.
pub(super) enum Obstacle {
    /// Nothing that the robot does will change this.
    Permanent(Reason),
    Temporary(Unfitness),
    /// The graph of the map is still being built, so it is too early to say.
    MapNotLoaded,
}

/// The map on which a robot would run a task.
pub(super) struct TaskMap {
    /// The version that the task is to name.
    pub(super) version: MapVersionId,
    /// The graph that is driven on, which may be of another version.
    pub(super) graph: Arc<Graph>,
}

/// A task that names no robot is given out in its creator's name, who must still be an Operator.
pub(super) fn is_still_permitted(inputs: &Inputs, task: &Task) -> bool {
    let creator = inputs.fleet.creator_of(task);
    task.robot_id.is_some() || creator.is_none_or(|user| user.has(Role::Operator))
}

/// The moment for which a robot is judged.
#[derive(Clone, Copy, PartialEq)]
enum When {
    Now,
    /// When its task has completed.
    OnceFree,
}

/// Why a robot can't begin any task now.
pub(in crate::control) fn unavailability(inputs: &Inputs, robot: &Robot) -> Option<Unfitness> {
    unavailability_at(When::Now, inputs, robot)
}

fn unavailability_at(when: When, inputs: &Inputs, robot: &Robot) -> Option<Unfitness> {
    if !robot.connected {
        return Some(Unfitness::Offline);
    }
    if robot.service == Service::OutOfService {
        return Some(Unfitness::OutOfService);
    }
    if robot.service == Service::Draining {
        return Some(Unfitness::Draining);
    }
    if when == When::Now
        && inputs.fleet.is_busy(&robot.robot_id)
        && !can_be_called_off(inputs, robot)
    {
        return Some(Unfitness::Busy);
    }
    // Until a vehicle has given up its last order, it is not known what it has done of that.
    let last_order = inputs.fleet.open_order_of(&robot.robot_id);
    if last_order.is_some() && inputs.fleet.work_of(&robot.robot_id).is_none() {
        return Some(Unfitness::Busy);
    }
    if inputs.fleet.is_duplicate(&robot.robot_id) {
        return Some(Unfitness::Duplicate);
    }
    inputs.condition(robot).unfitness()
}

/// Whether a robot is only parking, or has charged enough for work to take it off the charger.
fn can_be_called_off(inputs: &Inputs, robot: &Robot) -> bool {
    let Some(task) = inputs.fleet.active_task_of(&robot.robot_id) else {
        return false;
    };
    // Whoever has paused it does not expect the robot to drive off.
    if task.status == TaskStatus::Paused {
        return false;
    }
    match task.origin() {
        Some(TaskOrigin::Parking) => true,
        Some(TaskOrigin::Charging) => {
            let charging = inputs.fleet.policy_for(robot).charging;
            let pct = inputs.condition(robot).battery_pct().unwrap_or(0.0);
            charging.is_none_or(|charging| pct >= charging.resume_percent)
        }
        Some(TaskOrigin::MakeWay) | None => false,
    }
}

/// Checks everything but whether paths lead to the task's places. Returns the map on which the
/// robot would run the task, if that is on one.
pub(super) fn check(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Result<Option<TaskMap>, Obstacle> {
    check_at(When::Now, inputs, robot, task, plan)
}

/// The same, for a robot that is about to finish its task.
pub(super) fn check_once_free(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Result<Option<TaskMap>, Obstacle> {
    check_at(When::OnceFree, inputs, robot, task, plan)
}

fn check_at(
    when: When,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Result<Option<TaskMap>, Obstacle> {
    require_suited(inputs, robot, task, plan).map_err(Obstacle::Permanent)?;
    let named = named_version(inputs, robot, task, plan)?;
    if let Some(cause) = unavailability_at(when, inputs, robot) {
        return Err(Obstacle::Temporary(cause));
    }
    if when == When::Now {
        require_fitting_load(robot, task)?;
    }
    if let Some(cause) = unfitness_for_task(inputs, robot, task) {
        return Err(Obstacle::Temporary(cause));
    }

    let Some(named) = named else {
        return Ok(None);
    };
    let in_use = inputs.fleet.version_in_use(robot, named);
    let graph = inputs.fleet.graph(in_use).ok_or(Obstacle::MapNotLoaded)?;
    let has_to_drive = plan.moves().next().is_some();
    if has_to_drive
        && let Some(spot) = inputs.spot_of(robot)
        && graph.distance_to_paths(spot) > inputs.settings.max_join_meters
    {
        return Err(Obstacle::Temporary(Unfitness::FarFromPaths));
    }

    let version = if graph.map.header.is_active {
        in_use
    } else {
        named
    };
    Ok(Some(TaskMap {
        version,
        graph: graph.clone(),
    }))
}

/// A robot with a load does only what it is asked by name, and never picks another.
fn require_fitting_load(robot: &Robot, task: &Task) -> Result<(), Obstacle> {
    let has_load = robot.load.is_some();
    if task.is_delivery() && !has_load {
        let reason = Reason::new("no_load", "the robot has no load to deliver");
        return Err(Obstacle::Permanent(reason));
    }
    if has_load && (task.picks() || task.robot_id.is_none()) {
        return Err(Obstacle::Temporary(Unfitness::Loaded));
    }
    Ok(())
}

/// Refuses a robot that could not take the task in any condition.
fn require_suited(inputs: &Inputs, robot: &Robot, task: &Task, plan: &Plan) -> Result<(), Reason> {
    if robot.simulation.is_some() {
        return Err(Reason::new(
            "robot_simulated",
            "the robot belongs to a simulation",
        ));
    }

    if task.failed_robots.contains(&robot.robot_id) {
        return Err(Reason::new(
            "already_tried",
            "the robot has failed at it before",
        ));
    }

    let is_named = task.robot_id.is_some();
    if robot.identity.is_none() {
        // What it can do is not known yet, so a task that names it waits for it.
        if is_named {
            return Ok(());
        }
        return Err(Reason::new(
            "robot_unknown",
            "the robot has never connected",
        ));
    }

    let site = robot.registration.site_id.as_ref();
    if !is_named
        && let Some(creator) = inputs.fleet.creator_of(task)
        && !creator.access.allows(&robot.robot_id, site)
    {
        return Err(Reason::new(
            "not_permitted",
            "the task's creator may not use the robot",
        ));
    }

    let program = inputs.fleet.program_of(task.task_id).ok();
    let is_custom = task.task_type == TaskType::Custom
        || program.is_some_and(|program| program.has_custom_actions);
    if is_custom && !inputs.abilities(robot).takes_custom_tasks {
        return Err(Refusal::unsupported("CUSTOM task").into());
    }
    if let Some(vehicle) = robot.vehicle() {
        let mut action_types = OrderAction::types_in(task, plan).into_iter();
        if let Some(lacking) = action_types.find(|action_type| !vehicle.can_do(action_type)) {
            let message = format!("the vehicle's factsheet has no action `{lacking}`");
            return Err(Reason::new("unsupported_by_robot", message));
        }
    }
    if task.pin().is_some() || task.has_program() {
        plan.fits(robot)?;
    }
    Ok(())
}

/// The version of the map that the task names, or else the robot. A robot that is on no map is
/// taken onto the task's only if the task names that robot.
fn named_version(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Result<Option<MapVersionId>, Obstacle> {
    let fleet = &inputs.fleet;
    let robot_version = robot.map().filter(|&id| fleet.published_map(id).is_some());
    let robot_map = fleet.map_name(robot_version);
    let task_map = fleet.map_name(task.map_version_id);
    if task_map.is_some() && robot_map.is_some() && task_map != robot_map {
        let reason = Reason::new("wrong_map", "the robot is on another map");
        return Err(Obstacle::Permanent(reason));
    }

    let needs_a_map = task_map.is_some() || !plan.taught_on.is_empty();
    if needs_a_map && robot_version.is_none() && task.robot_id.is_none() {
        return Err(Obstacle::Temporary(Unfitness::OnNoMap));
    }
    if let Err(refusal) = plan.require_map(task_map.or(robot_map)) {
        return Err(Obstacle::Permanent(refusal.into()));
    }

    let version = task.map_version_id.or(robot_version);
    if version.is_none() && moves_to_a_point(plan) {
        let reason = Reason::new(
            "no_route",
            "a move names a point, and the robot is on no map",
        );
        return Err(Obstacle::Permanent(reason));
    }
    Ok(version)
}

fn moves_to_a_point(plan: &Plan) -> bool {
    plan.moves()
        .any(|planned| matches!(planned.goal, Place::Element(_)))
}

/// What keeps a robot from this task, though it could begin another.
fn unfitness_for_task(inputs: &Inputs, robot: &Robot, task: &Task) -> Option<Unfitness> {
    let condition = inputs.condition(robot);
    let is_named = task.robot_id.is_some();

    // A kept robot that has been left with a load must be able to get rid of it.
    if inputs.fleet.is_kept(&robot.robot_id) && !task.terms.same_robot && !task.is_delivery() {
        return Some(Unfitness::Kept);
    }

    let lacks_charge = match inputs.fleet.policy_for(robot).charging {
        _ if battery::is_empty(condition) => true,
        Some(charging) => battery::is_critical(condition, charging),
        None => !is_named && battery::is_low(condition),
    };
    if lacks_charge && task.task_type != TaskType::Charge {
        return Some(Unfitness::BatteryLow);
    }
    if !is_named && condition.shows_warning() {
        return Some(Unfitness::Warning);
    }
    None
}
