//! Sees a live order through: it must reach the vehicle, pause with its task, and move that on.

use chrono::TimeDelta;

use super::{Turn, Wish, running_at};
use crate::{
    Reason, Refusal,
    map::seconds_after,
    mission::Plan,
    robot::TaskUpdate,
    task::{self, Task, TaskStatus, TaskType},
    vehicle_order::{Event, InstantAction, Order, OrderAction, Standing},
};

/// An error that names no order may be an old one. It counts for an update that has had no echo for
/// this long.
const UNNAMED_REJECTION_AFTER: TimeDelta = TimeDelta::seconds(5);
/// A state from this long after a resumption was sent shows that no pause is still on its way.
const RESUMPTION_TIME: TimeDelta = TimeDelta::seconds(1);

const CHARGED_PCT: f64 = 99.0;
/// A vehicle that ends its charge with less than this was interrupted.
const CHARGED_BY_ITS_OWN_MEASURE_PCT: f64 = 80.0;
/// How long after its action a vehicle may take to say that it charges.
const TIME_TO_BEGIN_CHARGING: TimeDelta = TimeDelta::seconds(10);

/// A vehicle that has lost its order this close to the goal may have done the action there.
const AT_GOAL_METERS: f64 = 0.5;

impl Turn<'_> {
    pub(super) fn supervise(&mut self, order: &Order) -> Result<(), Refusal> {
        let standing = order.standing(self.status, self.reported_at);
        let Some(task) = self.task().filter(|task| task.task_id == order.task_id) else {
            return self.give_up(order, &standing);
        };
        self.transaction.correlate_with(&task.correlation_id);
        let plan = self.transaction.fleet.plan_of(&task)?;

        if let Standing::Failed(reason) = standing {
            return self.fail(order, &task, &plan, reason);
        }
        if order.accepted_at.is_none() && order.is_named_by(self.status) {
            self.transaction
                .note_on_order(self.robot, Event::OrderAccepted {})?;
        }
        if task.status == TaskStatus::Paused {
            return self.pause(order);
        }
        if order.is_paused {
            return self.resume(order);
        }

        if standing == Standing::Unconfirmed {
            return self.repeat(order, &task, &plan);
        }
        self.report_step(order, &task, &plan, order.is_goal_reached(self.status))?;
        match standing {
            Standing::Done if task.task_type == TaskType::Charge => self.charge(&task),
            Standing::Done => self.complete(order, &task, &plan),
            Standing::Unconfirmed | Standing::UnderWay | Standing::Failed(_) => Ok(()),
        }
    }

    /// The order's task has ended, or has gone to another robot.
    fn give_up(&mut self, order: &Order, standing: &Standing) -> Result<(), Refusal> {
        if *standing == Standing::Done {
            let withdrawn = Event::OrderWithdrawn {};
            return self.transaction.note_on_order(self.robot, withdrawn);
        }
        self.transaction.withdraw_order(self.robot, order)
    }

    /// The order is cancelled even if the vehicle seems to have none. That leaves no doubt.
    fn fail(
        &mut self,
        order: &Order,
        task: &Task,
        plan: &Plan,
        reason: Reason,
    ) -> Result<(), Refusal> {
        if self.may_have_begun_action(order) {
            self.report_step(order, task, plan, true)?;
        }
        self.report(task, TaskUpdate::Failed(reason))?;
        self.transaction.withdraw_order(self.robot, order)
    }

    fn may_have_begun_action(&self, order: &Order) -> bool {
        if order.is_named_by(self.status) {
            return order.is_goal_reached(self.status);
        }
        let spot = self.inputs.spot_of(self.robot);
        let goal = order.end_of_base().spot;
        let is_at_goal = spot.is_some_and(|spot| spot.distance(goal) < AT_GOAL_METERS);
        let may_have_had_it = order.accepted_at.is_some() && is_at_goal;
        order.reaches_goal && (may_have_had_it || self.has_picked(order))
    }

    fn has_picked(&self, order: &Order) -> bool {
        self.status.is_loaded() && order.action.as_ref().is_some_and(OrderAction::picks)
    }

    /// The task is at the order's move, or at its action.
    pub(super) fn report_step(
        &mut self,
        order: &Order,
        task: &Task,
        plan: &Plan,
        is_at_action: bool,
    ) -> Result<(), Refusal> {
        let index = if is_at_action {
            last_step_of(order)
        } else {
            order.step_index
        };
        let step = plan.steps.get(index);
        self.report(task, running_at(step.map(|flat| &*flat.step.step_id)))
    }

    fn pause(&mut self, order: &Order) -> Result<(), Refusal> {
        if !order.is_paused {
            self.transaction
                .note_on_order(self.robot, Event::OrderPaused {})?;
        } else if self.status.is_paused {
            self.memory.for_orders.forget();
            return Ok(());
        }
        self.insist_on(Wish::Pause(order.order_id), InstantAction::Pause)
    }

    fn resume(&mut self, order: &Order) -> Result<(), Refusal> {
        if self.has_resumed(order)? {
            self.transaction
                .note_on_order(self.robot, Event::OrderResumed {})?;
        }
        Ok(())
    }

    /// Asks the vehicle to end our pause, and says whether it surely has.
    pub(super) fn has_resumed(&mut self, order: &Order) -> Result<bool, Refusal> {
        let wish = Wish::Resume(order.order_id);
        match self.memory.for_orders.attempts_at(wish) {
            Some(attempts) if !self.status.is_paused => {
                if self.reported_after(attempts.first_at) >= RESUMPTION_TIME {
                    return Ok(true);
                }
                self.insist_on(wish, InstantAction::RequestState)?;
            }
            Some(_) | None => self.insist_on(wish, InstantAction::Resume)?,
        }
        Ok(false)
    }

    /// Sends the last update again. A vehicle that has it ignores that, so it is asked to say so.
    fn repeat(&mut self, order: &Order, task: &Task, plan: &Plan) -> Result<(), Refusal> {
        if self.inputs.status_if_receptive(self.robot).is_none() {
            self.memory.for_orders.forget();
            return Ok(());
        }
        let wish = Wish::Confirm {
            order_id: order.order_id,
            update_id: order.update_id,
        };
        if let Some(reason) = self.reason_to_stop_repeating(order, wish) {
            return self.fail(order, task, plan, reason);
        }
        if !self.memory.for_orders.is_repeat_due(wish, self.inputs.now) {
            return Ok(());
        }
        self.transaction
            .send_order(self.robot, task, Event::OrderRepeated {})?;
        self.send(InstantAction::RequestState)
    }

    fn reason_to_stop_repeating(&self, order: &Order, wish: Wish) -> Option<Reason> {
        // It may have done the order and restarted, with every state lost.
        if self.has_picked(order) && !order.is_named_by(self.status) {
            let message = "the vehicle has a load, and does not have its order to pick one";
            return Some(Reason::new("robot_restarted", message));
        }

        let since = self.memory.for_orders.attempts_at(wish)?.first_at;
        let unanswered_for = self.reported_after(since);
        let mut rejections = self.status.rejections.iter();
        if let Some(rejection) = rejections.rfind(|rejection| rejection.order_id.is_none())
            && unanswered_for > UNNAMED_REJECTION_AFTER
        {
            return Some(Reason::new("order_rejected", &rejection.words));
        }

        let timeout = self.inputs.settings.task_pickup_timeout;
        let message = "the vehicle has neither taken its order nor refused it";
        (unanswered_for > timeout).then(|| Reason::new("robot_no_response", message))
    }

    /// The order stays open while the vehicle charges, so that its end switches that off.
    fn charge(&mut self, task: &Task) -> Result<(), Refusal> {
        let Some(since) = task.charging_since else {
            self.transaction
                .change_task(task.task_id, task::Command::StartCharging)?;
            return Ok(());
        };
        let pct = self.inputs.condition(self.robot).battery_pct();
        if pct >= Some(CHARGED_PCT) {
            return self.report(task, TaskUpdate::Done);
        }
        if self.status.is_charging || self.inputs.now - since < TIME_TO_BEGIN_CHARGING {
            return Ok(());
        }

        let update = match pct {
            Some(pct) if pct < CHARGED_BY_ITS_OWN_MEASURE_PCT => {
                let message = format!("the vehicle has stopped charging at {pct:.0}%");
                TaskUpdate::Failed(Reason::new("charging_stopped", message))
            }
            Some(_) | None => TaskUpdate::Done,
        };
        self.report(task, update)
    }

    fn complete(&mut self, order: &Order, task: &Task, plan: &Plan) -> Result<(), Refusal> {
        let step = plan.steps.get(order.step_index);
        let least_seconds = step.and_then(|flat| flat.step.required_time_seconds);
        if self.inputs.now < seconds_after(order.issued_at, least_seconds.unwrap_or(0.0)) {
            return Ok(());
        }
        self.transaction
            .note_on_order(self.robot, Event::OrderEnded {})?;
        self.finish_step(task, plan, last_step_of(order))
    }
}

pub(super) fn last_step_of(order: &Order) -> usize {
    let of_action = order.action.as_ref().and_then(|action| action.step_index);
    of_action.unwrap_or(order.step_index)
}
