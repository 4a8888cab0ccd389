//! Gives a robot the first route for each move of its task, and follows it on that. Traffic control may find it others.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{Fact, VehicleController};
use crate::{
    MapVersionId, Refusal,
    control::{Inputs, Transaction},
    map::{Constraints, Graph, Place, Route, Spot, seconds_after},
    mission::PlannedMove,
    robot::{Robot, RobotCommand, RouteAsk},
    task::{Command, Task, TaskType},
};

/// A route that is asked for again after this long is taken to have been lost.
const LOST_AFTER: TimeDelta = TimeDelta::seconds(3);
const ESTIMATE_INTERVAL: TimeDelta = TimeDelta::seconds(1);
const ARRIVED_METERS: f64 = 0.25;

impl VehicleController {
    pub(super) fn navigate(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Result<(), Refusal> {
        let Some(named) = task.map_version_id else {
            return Ok(());
        };
        let Ok(graph) = graph_in_use(transaction, robot, named) else {
            return Ok(());
        };
        if graph.map.header.is_active && graph.map.header.map_version_id != named {
            return transaction.follow_active_version(task, &graph.map);
        }
        let Some(route) = inputs.fleet.route_of(task) else {
            return push_route(transaction, inputs, robot, task, None);
        };
        let Some(spot) = inputs.observation(robot).spot() else {
            return Ok(());
        };
        if spot.distance(route.end()) < ARRIVED_METERS {
            return arrive(transaction, inputs, robot, task);
        }
        let stands_still = inputs
            .observation(robot)
            .state
            .linear_mps
            .is_some_and(|(_, speed)| speed == 0.0);
        if stands_still
            || self
                .estimated_at
                .is_some_and(|at| inputs.now - at < ESTIMATE_INTERVAL)
        {
            return Ok(());
        }
        self.estimated_at = Some(inputs.now);
        let Some(progress) = route.progress(spot) else {
            return Ok(());
        };
        let eta = seconds_after(inputs.now, progress.seconds_left);
        transaction
            .change_task(task.task_id, Command::Estimate(eta))
            .map(drop)
    }
}

fn arrive(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
) -> Result<(), Refusal> {
    if task.started_at.is_none() || inputs.condition(robot).is_moving() {
        return Ok(());
    }
    match task.task_type {
        TaskType::Charge => transaction
            .change_task(task.task_id, Command::StartCharging)
            .map(drop),
        // For a robot that never says which step it is at, being at the pick is what brings the route to the drop.
        TaskType::PickDrop
            if task.current_step.is_none() && !inputs.condition(robot).waits_for_grant() =>
        {
            let plan = transaction.fleet.plan_of(task)?;
            let mut from_routed = plan
                .moves()
                .skip_while(|planned| Some(planned.step_id) != task.routed_step_id.as_deref());
            match from_routed.nth(1) {
                Some(next) => push_route(transaction, inputs, robot, task, Some(next.step_id)),
                None => Ok(()),
            }
        }
        TaskType::PickDrop | TaskType::GoToPoint | TaskType::RunMission => Ok(()),
    }
}

fn no_route(detail: &str) -> Refusal {
    Refusal::invalid("", "no_route", detail)
}

fn graph_in_use(
    transaction: &Transaction,
    robot: &Robot,
    named: MapVersionId,
) -> Result<Arc<Graph>, Refusal> {
    let graph = transaction
        .fleet
        .graph(transaction.fleet.version_in_use(robot, named));
    graph
        .cloned()
        .ok_or_else(|| no_route("there is no such published map"))
}

/// What a robot's route is planned for.
struct Trip {
    map: MapVersionId,
    start: Spot,
    goal: Place,
    constraints: Constraints,
}

fn plan_route(
    transaction: &mut Transaction,
    robot: &Robot,
    task: Option<&Task>,
    trip: Trip,
) -> Result<Route, Refusal> {
    let graph = graph_in_use(transaction, robot, trip.map)?;
    let goal = transaction
        .fleet
        .place_on(&graph, trip.goal, Some(trip.map));
    let constraints = robot.within_speed_limit(trip.constraints);
    let segments = graph.way(Place::Exactly(trip.start), goal, &constraints)?;
    let route = graph.route(
        transaction.new_id(),
        segments,
        goal,
        constraints,
        transaction.stamp,
    )?;
    Ok(Route {
        robot_id: Some(robot.robot_id.clone()),
        task_id: task.map(|task| task.task_id),
        ..route
    })
}

/// A robot that asks always gets an answer. If there is no way, its task fails.
pub(super) fn answer_route_request(
    transaction: &mut Transaction,
    fact: &Fact,
    ask: RouteAsk,
) -> Result<(), Refusal> {
    let robot = transaction.load::<Robot>(&fact.robot_id)?;
    let is_named =
        |task: &&Task| ask.task_id.as_ref().and_then(|id| id.parse().ok()) == Some(task.task_id);
    let task = transaction
        .fleet
        .active_task_of(&robot.robot_id)
        .filter(is_named)
        .cloned();
    if let Some(task) = &task {
        transaction.continuing(&task.correlation_id);
    }
    let answer = |route| RobotCommand::AnswerRoute {
        answers: Some(fact.correlation_id.clone()),
        task_id: ask.task_id.clone(),
        extra_seconds: ask.action_seconds,
        route,
    };
    let step_id = task
        .as_ref()
        .and_then(|task| move_asked_for(transaction, task, &ask));
    let planned =
        trip_asked_for(&ask).and_then(|trip| plan_route(transaction, &robot, task.as_ref(), trip));
    let given = planned.and_then(|route| {
        transaction.give_route(&robot, route, step_id, |route| answer(Ok(route)))
    });
    let Err(refusal) = given else { return Ok(()) };
    transaction.tell(
        &robot,
        &answer(Err(format!("no_route: {}", refusal.detail))),
    )?;
    task.map_or(Ok(()), |task| {
        transaction.fail_task(task.task_id, refusal.into())
    })
}

fn trip_asked_for(ask: &RouteAsk) -> Result<Trip, Refusal> {
    Ok(Trip {
        map: ask
            .map_version_id
            .ok_or_else(|| no_route("the request names no map version"))?,
        start: ask.start,
        goal: ask
            .goal
            .ok_or_else(|| no_route("the request names no destination on the map"))?,
        constraints: ask.constraints.clone(),
    })
}

/// A request may be read before the report of the step that made it, so its move is found by its destination.
fn move_asked_for(transaction: &Transaction, task: &Task, ask: &RouteAsk) -> Option<String> {
    let plan = transaction.fleet.plan_of(task).ok()?;
    let current_step = task.current_step.as_ref().map_or(0, |step| step.index);
    let asked = plan
        .moves()
        .find(|planned| planned.index >= current_step && Some(planned.goal) == ask.goal)?;
    Some(asked.step_id.to_owned())
}

/// For a robot that can't ask: sends the route for a move of its task, by default the first.
pub(super) fn push_route(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    step_id: Option<&str>,
) -> Result<(), Refusal> {
    let Some(map) = task.map_version_id.filter(|_| task.is_active()) else {
        return Ok(());
    };
    if transaction.abilities(robot).asks_for_routes
        || graph_in_use(transaction, robot, map).is_err()
    {
        return Ok(());
    }
    let plan = transaction.fleet.plan_of(task)?;
    let wanted = step_id.map_or(plan.moves().next(), |step_id| plan.move_named(step_id));
    let Some(wanted) = wanted else { return Ok(()) };
    let routed = task
        .routed_step_id
        .as_deref()
        .and_then(|step_id| plan.move_named(step_id));
    match routed {
        Some(routed) if routed.index > wanted.index => Ok(()),
        Some(routed) if routed.index == wanted.index => {
            repeat_lost_route(transaction, inputs, robot, task)
        }
        Some(_) | None => send_first_route(transaction, inputs, robot, task, map, &wanted),
    }
}

fn repeat_lost_route(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
) -> Result<(), Refusal> {
    let Some(route) = transaction.fleet.route_of(task).cloned() else {
        return Ok(());
    };
    let reported_route = inputs.observation(robot).state.route_id.as_ref();
    // A robot that had it a while ago may have dropped it since, with the task that it then had.
    let has_it = reported_route.is_some_and(|(at, id)| {
        *id == route.route_id.to_string() && inputs.now - *at <= LOST_AFTER
    });
    if has_it || inputs.now - route.estimated_start_time <= LOST_AFTER {
        return Ok(());
    }
    transaction.tell_robot_of(
        task,
        &RobotCommand::AssignRoute(Box::new(Route::clone(&route))),
    )
}

fn send_first_route(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    map: MapVersionId,
    planned: &PlannedMove<'_>,
) -> Result<(), Refusal> {
    // A robot that has only just connected gets its route once it has said where it is.
    let Some(pose) = inputs.observation(robot).spot() else {
        return Ok(());
    };
    // The report of a step may be ahead of the pose at the end of the move before.
    let start = transaction.fleet.route_of(task).map_or(pose, |last| {
        if last.segments.is_empty() {
            pose
        } else {
            last.end()
        }
    });
    let constraints = Constraints {
        max_speed_mps: planned.speed_mps,
        ..Constraints::default()
    };
    let route = plan_route(
        transaction,
        robot,
        Some(task),
        Trip {
            map,
            start,
            goal: planned.goal,
            constraints,
        },
    );
    let given = route.and_then(|route| {
        transaction.give_route(
            robot,
            route,
            Some(planned.step_id.into()),
            RobotCommand::AssignRoute,
        )
    });
    given.or_else(|refusal| transaction.fail_task(task.task_id, refusal.into()))
}
