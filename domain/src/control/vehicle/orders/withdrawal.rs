//! Ends a withdrawn order, once it is certain that the vehicle will do no more of it.

use chrono::TimeDelta;

use super::{Turn, Wish, supervision::last_step_of};
use crate::{
    Reason, Refusal,
    robot::{Command, Robot, TaskUpdate},
    task::TaskType,
    vehicle_order::{ActionStatus, Event, InstantAction, Order, OrderAction, Standing},
};

/// A vehicle that never had an order need not answer its cancellation. One that still reports this
/// long afterwards has no message on its way.
const TIME_WITHOUT_ANSWER: TimeDelta = TimeDelta::seconds(30);

impl Turn<'_> {
    pub(super) fn wind_up(&mut self, order: &Order) -> Result<(), Refusal> {
        let is_done = order.standing(self.status, self.reported_at) == Standing::Done;
        if !is_done && !self.has_given_up(order) {
            return self.repeat_cancellation(order);
        }
        if order.is_paused && !self.has_resumed(order)? {
            return Ok(());
        }
        let action = order.action.as_ref();
        if self.status.is_charging && action.is_some_and(OrderAction::starts_charging) {
            let wish = Wish::StopCharging(order.task_id);
            return self.insist_on(wish, InstantAction::StopCharging);
        }

        self.transaction
            .note_on_order(self.robot, Event::OrderEnded {})?;
        if order.is_goal_reached(self.status) {
            self.follow_what_it_did(order, is_done)?;
        }
        Ok(())
    }

    fn has_given_up(&self, order: &Order) -> bool {
        let Some(withdrawn_at) = order.withdrawn_at else {
            return false;
        };
        let action = order.action_in(self.status).map(|action| action.status);
        let is_idle = self.status.is_at_rest() && action != Some(ActionStatus::Running);
        if !is_idle || self.reported_at <= withdrawn_at {
            return false;
        }

        // Messages keep their order, so an answer shows that no update can still arrive.
        match self.cancellation_status(order) {
            Some(ActionStatus::Finished | ActionStatus::Failed) => true,
            Some(ActionStatus::Waiting | ActionStatus::Running) => false,
            None => {
                order.is_confirmed_by(self.status)
                    || self.reported_after(withdrawn_at) > TIME_WITHOUT_ANSWER
            }
        }
    }

    fn cancellation_status(&self, order: &Order) -> Option<ActionStatus> {
        Some(self.status.action(&order.cancellation_id())?.status)
    }

    fn repeat_cancellation(&mut self, order: &Order) -> Result<(), Refusal> {
        let is_under_way = self.cancellation_status(order) == Some(ActionStatus::Running);
        let wish = Wish::Cancel(order.order_id);
        if is_under_way || !self.memory.for_orders.is_repeat_due(wish, self.inputs.now) {
            return Ok(());
        }
        self.transaction.send_cancellation(self.robot, order)
    }

    /// The vehicle had come to the goal before the cancellation reached it.
    fn follow_what_it_did(&mut self, order: &Order, is_done: bool) -> Result<(), Refusal> {
        let Some(task) = self.task().filter(|task| task.task_id == order.task_id) else {
            return self.follow_load_of_ended_task(order, is_done);
        };
        // Traffic control has withdrawn it, and the task goes on.
        if order.action.is_none() || task.task_type == TaskType::Charge {
            return Ok(());
        }
        let plan = self.transaction.fleet.plan_of(&task)?;
        self.report_step(order, &task, &plan, true)?;
        if is_done {
            return self.finish_step(&task, &plan, last_step_of(order));
        }
        let message = "its order was cancelled for another robot just as its action began";
        self.report(
            &task,
            TaskUpdate::Failed(Reason::new("action_failed", message)),
        )
    }

    /// A pick that was begun counts as done, and a drop only if it is.
    fn follow_load_of_ended_task(&mut self, order: &Order, is_done: bool) -> Result<(), Refusal> {
        let command = match &order.action {
            Some(action) if action.step_index.is_none() => return Ok(()),
            Some(action) if action.picks() => Command::TakeLoad {
                task_id: order.task_id,
                load_id: None,
            },
            Some(_) if is_done => Command::DropLoad,
            Some(_) | None => return Ok(()),
        };
        self.transaction
            .execute::<Robot>(&self.robot.robot_id, command)?;
        self.transaction.call_off_next_pick(&self.robot.robot_id)
    }
}
