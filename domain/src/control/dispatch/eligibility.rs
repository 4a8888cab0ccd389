//! Only a fit robot gets work: whether a robot can take a task, and if not, the one cause.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::reach::Reach;
use crate::{
    MapVersionId, Reason, RobotId,
    control::Inputs,
    map::{Graph, MapName, Place},
    mission::Plan,
    robot::{Robot, Service, Unfitness},
    task::{Task, TaskType},
    user::User,
};

/// With no more charge than this, a robot gets only a task to charge.
pub(in crate::control) const EMPTY_BATTERY_PCT: f64 = 5.0;
/// With less than this, it gets only tasks that name it.
pub(in crate::control) const LOW_BATTERY_PCT: f64 = 20.0;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Obstacle {
    /// Nothing that the robot does will change this.
    Lasting(Reason),
    Passing(Unfitness),
    /// Its map is still being loaded.
    NotYetKnown,
}

/// Where a robot would run a task.
#[derive(Clone)]
pub(super) struct Ground {
    /// The version that the task is to name.
    pub(super) version: MapVersionId,
    pub(super) graph: Arc<Graph>,
}

/// Why a robot can't begin any task now.
pub(in crate::control) fn unavailability(inputs: &Inputs, robot: &Robot) -> Option<Unfitness> {
    let causes = [
        (!robot.connected, Unfitness::Offline),
        (
            robot.service == Service::OutOfService,
            Unfitness::OutOfService,
        ),
        (robot.service == Service::Draining, Unfitness::Draining),
        (inputs.fleet.is_busy(&robot.robot_id), Unfitness::Busy),
        (
            inputs.fleet.is_duplicate(&robot.robot_id),
            Unfitness::Duplicate,
        ),
    ];
    let cause = causes
        .into_iter()
        .find_map(|(holds, cause)| holds.then_some(cause));
    cause.or_else(|| inputs.condition(robot).unfitness())
}

/// Judges all but whether there is a way. A task that is on no map has no ground.
pub(super) fn check(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Result<Option<Ground>, Obstacle> {
    require_suited(inputs, robot, task, plan).map_err(Obstacle::Lasting)?;
    let version = map_for(inputs, robot, task, plan)?;
    if let Some(cause) = unavailability(inputs, robot).or_else(|| shortcoming(inputs, robot, task))
    {
        return Err(Obstacle::Passing(cause));
    }
    let Some(named) = version else {
        return Ok(None);
    };
    let in_use = inputs.fleet.version_in_use(robot, named);
    let graph = inputs
        .fleet
        .graph(in_use)
        .ok_or(Obstacle::NotYetKnown)?
        .clone();
    let spot = inputs
        .observation(robot)
        .spot()
        .filter(|_| plan.moves().next().is_some());
    if spot.is_some_and(|spot| graph.distance_to_paths(spot) > inputs.settings.max_join_meters) {
        return Err(Obstacle::Passing(Unfitness::FarFromPaths));
    }
    Ok(Some(Ground {
        version: if graph.map.header.is_active {
            in_use
        } else {
            named
        },
        graph,
    }))
}

fn require_suited(inputs: &Inputs, robot: &Robot, task: &Task, plan: &Plan) -> Result<(), Reason> {
    if robot.simulation.is_some() {
        return Err(Reason::new(
            "robot_simulated",
            "the robot belongs to a simulation",
        ));
    }
    let is_named = task.robot_id.is_some();
    if robot.identity.is_none() {
        return if is_named {
            Ok(())
        } else {
            Err(Reason::new(
                "robot_unknown",
                "the robot has never connected",
            ))
        };
    }
    let creator = task.created_by.and_then(|id| inputs.fleet.get::<User>(&id));
    let site = robot.registration.site_id.as_ref();
    if !is_named && creator.is_some_and(|user| !user.access.allows(&robot.robot_id, site)) {
        return Err(Reason::new(
            "not_permitted",
            "the task's creator may not use the robot",
        ));
    }
    if task.pin().is_some() {
        Ok(plan.fits(robot)?)
    } else {
        Ok(())
    }
}

/// The version that the task or else the robot names. A task that names its robot takes one that is on no map along.
fn map_for(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Result<Option<MapVersionId>, Obstacle> {
    let fleet = &inputs.fleet;
    let robots_map = robot.map().filter(|&id| fleet.published_map(id).is_some());
    let robots_name: Option<&MapName> = fleet.map_name(robots_map);
    let tasks_name = fleet.map_name(task.map_version_id);
    if tasks_name.is_some() && robots_name.is_some() && tasks_name != robots_name {
        return Err(Obstacle::Lasting(Reason::new(
            "wrong_map",
            "the robot is on another map",
        )));
    }
    let needs_a_map = tasks_name.is_some() || !plan.taught_on.is_empty();
    if robots_map.is_none() && task.robot_id.is_none() && needs_a_map {
        return Err(Obstacle::Passing(Unfitness::OnNoMap));
    }
    plan.runs_on(tasks_name.or(robots_name))
        .map_err(|refusal| Obstacle::Lasting(refusal.into()))?;
    let version = task.map_version_id.or(robots_map);
    if version.is_none()
        && plan
            .moves()
            .any(|planned| matches!(planned.goal, Place::Element(_)))
    {
        return Err(Obstacle::Lasting(Reason::new(
            "no_route",
            "a move names a point, and the robot is on no map",
        )));
    }
    Ok(version)
}

/// What keeps a robot from this task, though it could begin another.
fn shortcoming(inputs: &Inputs, robot: &Robot, task: &Task) -> Option<Unfitness> {
    let condition = inputs.condition(robot);
    let is_named = task.robot_id.is_some();
    let is_too_empty = |charge: f64| {
        if is_named {
            charge <= EMPTY_BATTERY_PCT
        } else {
            charge < LOW_BATTERY_PCT
        }
    };
    if task.task_type != TaskType::Charge && condition.battery_pct().is_some_and(is_too_empty) {
        return Some(Unfitness::BatteryLow);
    }
    (!is_named && condition.shows_warning()).then_some(Unfitness::Warning)
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TaskCandidate)]
pub struct Candidate {
    pub robot_id: RobotId,
    pub eligible: bool,
    /// Why it is not.
    pub reason: Option<Reason>,
}

/// How each robot stands towards a task, by the rules that dispatch goes by.
pub fn candidates(inputs: &Inputs, task: &Task, plan: &Plan) -> Vec<Candidate> {
    let mut reach = Reach::default();
    let mut why_not = |robot: &Robot| {
        if let Some(own) = &task.robot_id {
            if *own != robot.robot_id {
                return Some(Reason::new("other_robot", "the task is for another robot"));
            }
            if task.assigned_at.is_some() {
                return None;
            }
        }
        match check(inputs, robot, task, plan) {
            Ok(ground) => reach
                .seconds_to_start(inputs, robot, plan, ground.as_ref())
                .err(),
            Err(Obstacle::Lasting(reason)) => Some(reason),
            Err(Obstacle::Passing(cause)) => Some(cause.reason()),
            Err(Obstacle::NotYetKnown) => Some(Unfitness::OnNoMap.reason()),
        }
    };
    let candidate = |robot: &Robot| {
        let reason = why_not(robot);
        Candidate {
            robot_id: robot.robot_id.clone(),
            eligible: reason.is_none(),
            reason,
        }
    };
    inputs.fleet.all::<Robot>().map(candidate).collect()
}
