//! Leads a robot that takes orders through its tasks.
//!
//! Nothing that is sent to such a robot is acknowledged, and each of its states says everything. So
//! no message is reacted to. Each tick compares how things stand with how they should, and says
//! again what has had no effect yet.
//!
//! | Module | While | Does |
//! |---|---|---|
//! | `steps` | there is no order | Begins the task's next step. Traffic control issues the order for a move |
//! | `supervision` | an order is live | Repeats it, pauses and resumes it, and follows it with its task |
//! | `withdrawal` | an order is withdrawn | Has the vehicle give it up, and then frees its base |
//! | `upkeep` | always | Asks for states and the factsheet, and follows the map and the load |

mod insistence;
mod steps;
mod supervision;
mod upkeep;
mod withdrawal;

use chrono::TimeDelta;

use super::{VehicleController, arrival::ArrivalChecks, connection};
use crate::{
    DateTime, Refusal,
    control::{Decision, Inputs, Transaction},
    robot::{Robot, RobotCommand, TaskUpdate},
    task::{self, Task, TaskStatus},
    vehicle_order::{Event, InstantAction, OrderStatus},
};
use insistence::{Insistence, Wish};
use steps::Wait;

/// All of it can be lost. It only spaces messages out, and times a wait.
#[derive(Debug, Clone, Default)]
pub(super) struct OrderMemory {
    for_orders: Insistence,
    for_state: Insistence,
    for_factsheet: Insistence,
    for_forgetting: Insistence,
    wait: Option<Wait>,
}

/// One tick for one vehicle that is online, and has reported its state.
struct Turn<'a> {
    transaction: &'a mut Transaction,
    memory: &'a mut OrderMemory,
    arrival_checks: &'a mut ArrivalChecks,
    inputs: &'a Inputs,
    robot: &'a Robot,
    status: &'a OrderStatus,
    reported_at: DateTime,
}

impl VehicleController {
    pub(super) fn tick_with_orders(&mut self, inputs: &Inputs, robot: &Robot) -> Option<Decision> {
        if !robot.connected
            && let Some(decision) = connection::mark_online_if_heard(inputs, robot)
        {
            return Some(decision);
        }
        // What a new leader recalls of a vehicle may be older than its order.
        if !inputs.is_current() {
            return stop_unheard(inputs, robot);
        }
        let work = if robot.connected {
            inputs.decide(|transaction| self.work(transaction, inputs, robot))
        } else {
            stop_unheard(inputs, robot)
        };
        work.or_else(|| self.orders.ask_for_reports(inputs, robot))
    }

    fn work(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Result<(), Refusal> {
        let condition = inputs.condition(robot);
        let Some((reported_at, status)) = condition.order_status() else {
            return Ok(());
        };

        self.arrival_checks.settle(transaction, inputs, robot)?;
        if let Some(task) = inputs.fleet.active_task_of(&robot.robot_id) {
            self.navigate(transaction, inputs, robot, task)?;
        }

        let mut turn = Turn {
            transaction,
            memory: &mut self.orders,
            arrival_checks: &mut self.arrival_checks,
            inputs,
            robot,
            status,
            reported_at,
        };
        turn.follow_map()?;
        turn.answer_teach_session()?;
        match inputs.fleet.open_order_of(&robot.robot_id) {
            Some(order) if order.is_live() => turn.supervise(order),
            Some(order) => turn.wind_up(order),
            None => {
                turn.follow_load()?;
                turn.begin_step()
            }
        }
    }
}

/// A pause or a cancellation does not wait until the vehicle's state is known.
fn stop_unheard(inputs: &Inputs, robot: &Robot) -> Option<Decision> {
    let order = inputs.fleet.open_order_of(&robot.robot_id);
    let order = order.filter(|order| order.is_live())?;
    let task = inputs.fleet.active_task_of(&robot.robot_id);
    let task = task.filter(|task| task.task_id == order.task_id);
    inputs.decide(|transaction| match task {
        None => transaction.withdraw_order(robot, order),
        Some(task) if task.status == TaskStatus::Paused && !order.is_paused => {
            transaction.note_on_order(robot, Event::OrderPaused {})?;
            transaction.tell(robot, &RobotCommand::Instant(InstantAction::Pause))
        }
        Some(_) => Ok(()),
    })
}

impl Turn<'_> {
    /// The robot's task, with the changes of this turn.
    fn task(&self) -> Option<Task> {
        let fleet = &self.transaction.fleet;
        fleet.active_task_of(&self.robot.robot_id).cloned()
    }

    /// How long after `start`, a time by our clock, the vehicle's last state came. NATS has timed
    /// that state, and a clock of ours that is behind must not make a wait look long.
    fn reported_after(&self, start: DateTime) -> TimeDelta {
        self.reported_at.min(self.inputs.now) - start
    }

    /// Says of a task what another robot would report itself.
    fn report(&mut self, task: &Task, update: TaskUpdate) -> Result<(), Refusal> {
        let fleet = &self.transaction.fleet;
        if update == TaskUpdate::Done {
            self.arrival_checks
                .add(fleet, self.robot, task, self.reported_at);
        }
        let command = task::Command::Report {
            robot_id: self.robot.robot_id.clone(),
            update,
            plan: fleet.plan_of(task).ok(),
        };
        self.transaction.change_task(task.task_id, command)?;
        Ok(())
    }

    /// Sends an instant action, if it is time to ask for this again.
    fn insist_on(&mut self, wish: Wish, action: InstantAction) -> Result<(), Refusal> {
        if !self.memory.for_orders.is_due(wish, self.inputs.now) {
            return Ok(());
        }
        self.send(action)
    }

    fn send(&mut self, action: InstantAction) -> Result<(), Refusal> {
        self.transaction
            .tell(self.robot, &RobotCommand::Instant(action))
    }
}

fn running_at(step_id: Option<&str>) -> TaskUpdate {
    TaskUpdate::Running {
        step_id: step_id.map(str::to_owned),
        progress: None,
        eta_seconds: None,
    }
}
