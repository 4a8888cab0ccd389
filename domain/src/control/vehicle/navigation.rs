//! Follows a robot along its route: estimates when it will arrive, and acts when it has.

use chrono::TimeDelta;

use super::{VehicleController, routing};
use crate::{
    Refusal,
    control::{Inputs, Transaction},
    map::{Route, Spot, seconds_after},
    robot::Robot,
    task::{Command, Task, TaskType},
};

const ESTIMATE_INTERVAL: TimeDelta = TimeDelta::seconds(1);
/// A robot that is closer than this to the end of its route has arrived.
pub(super) const ARRIVED_METERS: f64 = 0.25;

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
        let Some(graph) = transaction.fleet.graph_in_use(robot, named).cloned() else {
            return Ok(());
        };
        if graph.map.header.is_active && graph.map.header.map_version_id != named {
            return transaction.follow_active_version(task, &graph.map);
        }

        // A robot that takes orders is given each route and each action by `orders`.
        let takes_orders = robot.vehicle().is_some();
        let Some(route) = inputs.fleet.route_of(task) else {
            if takes_orders {
                return Ok(());
            }
            return routing::push_route(transaction, inputs, robot, task, None);
        };
        let robots_own_eta = inputs.condition(robot).eta_on(route.route_id);
        if let Some(eta) = robots_own_eta {
            transaction.change_task(task.task_id, Command::Estimate(eta))?;
        }
        let Some(spot) = inputs.spot_of(robot) else {
            return Ok(());
        };
        if spot.distance(route.end()) < ARRIVED_METERS {
            if takes_orders {
                return Ok(());
            }
            return act_on_arrival(transaction, inputs, robot, task);
        }

        let reported_speed = inputs.observation(robot).state.linear_mps;
        let stands_still = reported_speed.is_some_and(|(_, speed)| speed == 0.0);
        if robots_own_eta.is_some()
            || stands_still
            || inputs.is_too_soon(self.estimated_at, ESTIMATE_INTERVAL)
        {
            return Ok(());
        }
        self.estimated_at = Some(inputs.now);
        estimate_arrival(transaction, task, route, spot)
    }
}

fn estimate_arrival(
    transaction: &mut Transaction,
    task: &Task,
    route: &Route,
    spot: Spot,
) -> Result<(), Refusal> {
    if let Some(progress) = route.progress(spot) {
        let eta = seconds_after(transaction.now(), progress.seconds_left);
        transaction.change_task(task.task_id, Command::Estimate(eta))?;
    }
    Ok(())
}

fn act_on_arrival(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
) -> Result<(), Refusal> {
    let condition = inputs.condition(robot);
    if task.started_at.is_none() || condition.is_moving() {
        return Ok(());
    }

    match task.task_type {
        TaskType::Charge => {
            transaction.change_task(task.task_id, Command::StartCharging)?;
        }
        // A robot that never says which step it is at gets the route to the drop at the pick.
        TaskType::PickDrop if task.current_step.is_none() && !condition.waits_for_grant() => {
            push_route_for_next_move(transaction, inputs, robot, task)?;
        }
        TaskType::PickDrop | TaskType::GoToPoint | TaskType::RunMission | TaskType::Custom => {}
    }
    Ok(())
}

fn push_route_for_next_move(
    transaction: &mut Transaction,
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
) -> Result<(), Refusal> {
    let plan = transaction.fleet.plan_of(task)?;
    let routed_step_id = task.routed_step_id.as_deref();
    let mut moves_from_routed = plan
        .moves()
        .skip_while(|planned| Some(planned.step_id) != routed_step_id);
    match moves_from_routed.nth(1) {
        Some(next) => routing::push_route(transaction, inputs, robot, task, Some(next.step_id)),
        None => Ok(()),
    }
}
