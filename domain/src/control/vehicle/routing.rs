//! Gives a robot the first route for each move of its task. Traffic control may find it others.
//!
//! Some robots ask for their routes, and get an answer. To the others, routes are pushed.

use chrono::TimeDelta;

use super::{Fact, navigation::ARRIVED_METERS};
use crate::{
    MapVersionId, Refusal, TaskId,
    control::{Inputs, Transaction},
    map::{Constraints, Place, Route, Spot},
    mission::{Plan, PlannedMove},
    robot::{Robot, RobotCommand, RouteRequest},
    task::Task,
};

/// A route that is called for again after this long is taken to have been lost.
const LOST_AFTER: TimeDelta = TimeDelta::seconds(3);

/// What a robot's route is planned for.
struct Trip {
    map: MapVersionId,
    /// As the robot knows it, with no level. So is the goal.
    start: Spot,
    goal: Place,
    /// The level of the goal, if its move names one.
    level: Option<String>,
    constraints: Constraints,
}

fn plan_route(
    transaction: &mut Transaction,
    robot: &Robot,
    task: Option<&Task>,
    trip: Trip,
) -> Result<Route, Refusal> {
    let Some(graph) = transaction.fleet.graph_in_use(robot, trip.map).cloned() else {
        return Err(no_route("there is no such published map"));
    };
    let start = trip.start.at_elevation(robot.elevation_meters());
    let goal_elevation = match &trip.level {
        Some(name) => graph.map.require_level("", name)?.elevation_meters,
        None => start.z,
    };
    let fleet = &transaction.fleet;
    let goal = fleet.place_on(
        &graph,
        trip.goal.at_elevation(goal_elevation),
        Some(trip.map),
    );
    let constraints = robot.constrain(trip.constraints, fleet.lading_of(robot));
    let segments = graph.quickest_way(Place::Exactly(start), goal, &constraints)?;

    let route_id = transaction.new_id();
    let route = graph.route(route_id, segments, goal, constraints, transaction.stamp)?;
    Ok(Route {
        robot_id: Some(robot.robot_id.clone()),
        task_id: task.map(|task| task.task_id),
        ..route
    })
}

fn no_route(detail: &str) -> Refusal {
    Refusal::invalid("", "no_route", detail)
}

/// A robot that asks always gets an answer. If there is no way, its task fails.
pub(super) fn answer_request(
    transaction: &mut Transaction,
    fact: &Fact,
    request: &RouteRequest,
) -> Result<(), Refusal> {
    let robot = transaction.load::<Robot>(&fact.robot_id)?;
    let task = requested_task(transaction, &robot, request).cloned();
    if let Some(task) = &task {
        transaction.correlate_with(&task.correlation_id);
    }

    if let Err(refusal) = give_requested_route(transaction, &robot, task.as_ref(), fact, request) {
        let error = format!("no_route: {}", refusal.detail);
        transaction.tell(&robot, &answer(fact, request, Err(error)))?;
        if let Some(task) = task {
            transaction.fail_task(task.task_id, refusal.into())?;
        }
    }
    Ok(())
}

/// The robot's active task, if that is the one that the request names.
fn requested_task<'a>(
    transaction: &'a Transaction,
    robot: &Robot,
    request: &RouteRequest,
) -> Option<&'a Task> {
    let named: TaskId = request.task_id.as_ref()?.parse().ok()?;
    let active = transaction.fleet.active_task_of(&robot.robot_id);
    active.filter(|task| task.task_id == named)
}

fn give_requested_route(
    transaction: &mut Transaction,
    robot: &Robot,
    task: Option<&Task>,
    fact: &Fact,
    request: &RouteRequest,
) -> Result<(), Refusal> {
    let plan = task.and_then(|task| transaction.fleet.plan_of(task).ok());
    let planned = task
        .zip(plan.as_ref())
        .and_then(|(task, plan)| requested_move(transaction, task, plan, request));
    let step_id = planned.as_ref().map(|planned| planned.step_id.to_owned());
    let trip = Trip {
        level: planned.and_then(|planned| planned.level).map(str::to_owned),
        ..requested_trip(transaction, request)?
    };

    let route = plan_route(transaction, robot, task, trip)?;
    let command = answer(fact, request, Ok(Box::new(route.clone())));
    transaction.give_route(robot, route, step_id, &command)
}

/// A request may be read before the report of the step that made it, so its move is found by its
/// destination.
fn requested_move<'a>(
    transaction: &Transaction,
    task: &Task,
    plan: &'a Plan,
    request: &RouteRequest,
) -> Option<PlannedMove<'a>> {
    let current_index = task.current_step.as_ref().map_or(0, |step| step.index);
    let mut matching = plan
        .moves()
        .filter(|planned| planned.index >= current_index && Some(planned.goal) == request.goal);
    let first = matching.next()?;

    // Having driven there, it can only be asking for the same coordinates on another level.
    let is_first_made = task.routed_step_id.as_deref() == Some(first.step_id)
        && has_driven_its_route(transaction, task, request.start);
    match matching.next() {
        Some(next) if is_first_made && next.level != first.level => Some(next),
        Some(_) | None => Some(first),
    }
}

fn has_driven_its_route(transaction: &Transaction, task: &Task, spot: Spot) -> bool {
    let fleet = &transaction.fleet;
    let Some((route, robot)) = fleet.route_of(task).zip(fleet.robot_of(task)) else {
        return false;
    };
    let spot = spot.at_elevation(robot.elevation_meters());
    !route.segments.is_empty() && route.end().distance(spot) < ARRIVED_METERS
}

fn requested_trip(transaction: &Transaction, request: &RouteRequest) -> Result<Trip, Refusal> {
    let by_name = || transaction.fleet.version_called(&request.map_id);
    let Some(map) = request.map_version_id.or_else(by_name) else {
        return Err(no_route("the request names no map version"));
    };
    let Some(goal) = request.goal else {
        return Err(no_route("the request names no destination on the map"));
    };
    Ok(Trip {
        map,
        start: request.start,
        goal,
        level: None,
        constraints: request.constraints.clone(),
    })
}

fn answer(fact: &Fact, request: &RouteRequest, route: Result<Box<Route>, String>) -> RobotCommand {
    RobotCommand::AnswerRoute {
        answers: Some(fact.correlation_id.clone()),
        task_id: request.task_id.clone(),
        extra_seconds: request.action_seconds,
        route,
    }
}

/// Sends a robot that can't ask the route for a move of its task, by default the first. If there
/// is no way, the task fails.
pub(super) fn push_route(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    step_id: Option<&str>,
) -> Result<(), Refusal> {
    let Some(map) = task.map_version_id else {
        return Ok(());
    };
    if !task.is_active()
        || transaction.abilities(robot).asks_for_routes
        || transaction.fleet.graph_in_use(robot, map).is_none()
    {
        return Ok(());
    }

    let plan = transaction.fleet.plan_of(task)?;
    let wanted = match step_id {
        Some(step_id) => plan.move_named(step_id),
        None => plan.moves().next(),
    };
    let Some(wanted) = wanted else {
        return Ok(());
    };

    let routed_step_id = task.routed_step_id.as_deref();
    match routed_step_id.and_then(|step_id| plan.move_named(step_id)) {
        Some(routed) if routed.index > wanted.index => Ok(()),
        Some(routed) if routed.index == wanted.index => {
            repeat_route_if_lost(transaction, inputs, robot, task)
        }
        Some(_) | None => push_first_route(transaction, inputs, robot, task, map, &wanted),
    }
}

fn repeat_route_if_lost(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
) -> Result<(), Refusal> {
    let Some(route) = transaction.fleet.route_of(task) else {
        return Ok(());
    };
    // A robot that had it a while ago may have dropped it since, with the task that it then had.
    let has_route = match &inputs.observation(robot).state.route_id {
        Some((reported_at, id)) => {
            *id == route.route_id.to_string() && inputs.now - *reported_at <= LOST_AFTER
        }
        None => false,
    };
    let was_just_sent = inputs.now - route.estimated_start_time <= LOST_AFTER;
    if has_route || was_just_sent {
        return Ok(());
    }

    let command = RobotCommand::AssignRoute(Box::new(Route::clone(route)));
    transaction.tell_robot_of(task, &command)
}

fn push_first_route(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    map: MapVersionId,
    planned: &PlannedMove<'_>,
) -> Result<(), Refusal> {
    // A robot that has only just connected gets its route once it has said where it is.
    let Some(spot) = inputs.spot_of(robot) else {
        return Ok(());
    };
    // The report of a step may be ahead of the pose at the end of the move before. A vehicle gives
    // both in one message.
    let start = match transaction.fleet.route_of(task) {
        Some(previous) if !previous.segments.is_empty() && robot.vehicle().is_none() => {
            previous.end()
        }
        Some(_) | None => spot,
    };
    let trip = Trip {
        map,
        start,
        goal: planned.goal,
        level: planned.level.map(str::to_owned),
        constraints: Constraints {
            max_speed_mps: planned.speed_mps,
            ..Constraints::default()
        },
    };

    if let Err(refusal) = assign_route(transaction, robot, task, planned.step_id, trip) {
        transaction.fail_task(task.task_id, refusal.into())?;
    }
    Ok(())
}

fn assign_route(
    transaction: &mut Transaction,
    robot: &Robot,
    task: &Task,
    step_id: &str,
    trip: Trip,
) -> Result<(), Refusal> {
    let route = plan_route(transaction, robot, Some(task), trip)?;
    let command = RobotCommand::AssignRoute(Box::new(route.clone()));
    transaction.give_route(robot, route, Some(step_id.to_owned()), &command)
}
