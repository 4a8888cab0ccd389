//! Every change to a vehicle's order goes through here, so that it is stored with its message.

use super::{Inputs, Transaction, WorkingSet};
use crate::{
    Refusal, RobotId,
    robot::{Robot, RobotCommand},
    task::Task,
    vehicle_order::{Event, InstantAction, NewOrder, Order, OrderStatus, VehicleOrders},
};

impl WorkingSet {
    /// It may have ended.
    pub(super) fn last_order_of(&self, robot: &RobotId) -> Option<&Order> {
        Some(&self.get::<VehicleOrders>(robot)?.last)
    }

    /// The order whose base the robot holds.
    pub(super) fn open_order_of(&self, robot: &RobotId) -> Option<&Order> {
        self.last_order_of(robot).filter(|order| !order.has_ended)
    }
}

impl Inputs {
    /// A vehicle's status, if it would take an order or an update now.
    pub(super) fn status_if_receptive<'a>(&'a self, robot: &'a Robot) -> Option<&'a OrderStatus> {
        let condition = self.condition(robot);
        let (_, status) = condition.order_status()?;
        (condition.unfitness().is_none() && !status.is_charging).then_some(status)
    }

    /// The vehicle's own name for its map, or else ours.
    pub(super) fn map_id_for(&self, robot: &Robot) -> String {
        if let Some((_, reported)) = &self.observation(robot).state.map_id {
            return reported.clone();
        }
        let graph = robot
            .map()
            .and_then(|map| self.fleet.graph_in_use(robot, map));
        graph.map_or_else(String::new, |graph| graph.map.header.name.clone())
    }
}

impl Transaction {
    pub(super) fn issue_order(
        &mut self,
        robot: &Robot,
        task: &Task,
        order: NewOrder,
    ) -> Result<(), Refusal> {
        let issued = Event::OrderIssued {
            robot_id: robot.robot_id.clone(),
            order: Box::new(order),
        };
        self.send_order(robot, task, issued)
    }

    /// Stores an event that takes an order message, and sends that. Neither happens if the task has
    /// changed meanwhile.
    pub(super) fn send_order(
        &mut self,
        robot: &Robot,
        task: &Task,
        event: Event,
    ) -> Result<(), Refusal> {
        self.correlate_with(&task.correlation_id);
        self.rely_on::<Task>(&task.task_id)?;
        let orders = match self.fleet.get::<VehicleOrders>(&robot.robot_id) {
            Some(_) => self.execute(&robot.robot_id, event)?,
            None => self.create(event)?,
        };
        self.tell(robot, &RobotCommand::Order(Box::new(orders)))
    }

    pub(super) fn note_on_order(&mut self, robot: &Robot, event: Event) -> Result<(), Refusal> {
        self.execute::<VehicleOrders>(&robot.robot_id, event)?;
        Ok(())
    }

    /// Asks a vehicle to give up its order. That is the only way to take a base back.
    pub(super) fn withdraw_order(&mut self, robot: &Robot, order: &Order) -> Result<(), Refusal> {
        self.note_on_order(robot, Event::OrderWithdrawn {})?;
        self.send_cancellation(robot, order)
    }

    pub(super) fn send_cancellation(
        &mut self,
        robot: &Robot,
        order: &Order,
    ) -> Result<(), Refusal> {
        let cancel = RobotCommand::Instant(InstantAction::CancelOrder(Some(order.order_id)));
        self.tell_again(robot, &cancel, &order.cancellation_id())
    }
}
