//! What each kind of fact from a robot does.

use super::{Fact, VehicleController, connection, reminders, routing};
use crate::{
    MapVersionId, Reason, Refusal, RobotId, TaskId,
    control::{Inputs, Transaction},
    robot::{Command, Reading, Report, Robot, RobotCommand, Settings, TaskUpdate, Undelivered},
    task::{self, Task, TaskAction},
    teach::TeachSession,
};

impl VehicleController {
    pub(super) fn react(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        fact: &Fact,
    ) -> Result<(), Refusal> {
        let id = &fact.robot_id;
        if let Some(robot) = transaction.fleet.get::<Robot>(id) {
            robot.require_in_fleet()?;
        }

        if let Some(sender) = &fact.sender {
            connection::identify_vehicle(transaction, fact, sender)?;
        }

        match fact.report.clone() {
            Report::Identity(identity, settings) => {
                connection::identify(transaction, inputs, fact, identity, settings)
            }
            Report::Settings(settings) => on_settings(transaction, id, settings),
            Report::Ack {
                command_id,
                refusal,
            } => on_ack(transaction, id, command_id, refusal),
            Report::Task { update, .. } => self.on_task_update(transaction, inputs, fact, update),
            Report::RouteRequest(request) => routing::answer_request(transaction, fact, &request),
            Report::State(reading) => on_state(transaction, id, &reading),
            Report::Alarm(_) | Report::Presence(_) | Report::Factsheet(_) => Ok(()),
            Report::Undelivered(message) => on_undelivered(transaction, id, message),
        }
    }

    fn on_task_update(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        fact: &Fact,
        update: TaskUpdate,
    ) -> Result<(), Refusal> {
        let Some(task_id) = fact.task_id() else {
            return Ok(());
        };
        let task = transaction.load::<Task>(&task_id)?;
        let robot = transaction.load::<Robot>(&fact.robot_id)?;
        if task.failed_robots.contains(&fact.robot_id) {
            return on_update_from_failed_robot(transaction, &robot, &task, &update);
        }
        if task.robot_id.as_ref() != Some(&fact.robot_id) || task.run.is_some() {
            return Ok(());
        }

        let mut running_step_id = None;
        match &update {
            TaskUpdate::Running { step_id, .. } => {
                running_step_id.clone_from(step_id);
                // A robot that carries on with a task that is paused or has ended has missed that.
                reminders::repeat_pause_or_cancel(transaction, &task)?;
            }
            TaskUpdate::Done if task.is_active() => {
                self.arrival_checks
                    .add(&transaction.fleet, &robot, &task, fact.received_at);
            }
            TaskUpdate::Done
            | TaskUpdate::Paused
            | TaskUpdate::Delayed(_)
            | TaskUpdate::Failed(_)
            | TaskUpdate::Canceled => {}
        }
        if !task.is_open() {
            return transaction.follow_late_report(&robot, &task, &update);
        }

        let command = task::Command::Report {
            robot_id: fact.robot_id.clone(),
            update,
            plan: transaction.fleet.plan_of(&task).ok(),
        };
        let task = transaction.change_task(task_id, command)?;
        self.arrival_checks.settle(transaction, inputs, &robot)?;
        if let Some(step_id) = running_step_id {
            routing::push_route(transaction, inputs, &robot, &task, Some(&step_id))?;
        }
        Ok(())
    }
}

/// The task has gone to another robot, and this one must not go on with it.
fn on_update_from_failed_robot(
    transaction: &mut Transaction,
    robot: &Robot,
    task: &Task,
    update: &TaskUpdate,
) -> Result<(), Refusal> {
    transaction.follow_late_report(robot, task, update)?;
    if matches!(update, TaskUpdate::Running { .. }) {
        transaction.tell(
            robot,
            &RobotCommand::ControlTask(task.task_id, TaskAction::Cancel),
        )?;
    }
    Ok(())
}

fn on_settings(
    transaction: &mut Transaction,
    id: &RobotId,
    settings: Settings,
) -> Result<(), Refusal> {
    // A robot may report its settings before its identity.
    connection::ensure_registered(transaction, id)?;
    transaction.execute::<Robot>(id, Command::ReportSettings(settings))?;
    Ok(())
}

/// Of a robot's state, only a change of its map makes an event.
fn on_state(transaction: &mut Transaction, id: &RobotId, reading: &Reading) -> Result<(), Refusal> {
    let known_map = transaction.fleet.require::<Robot>(id)?.reported_map;
    let map_id = reading.map_id.as_deref();
    let by_name = || transaction.fleet.version_called(map_id?);
    let version = reading.map_version_id.as_deref();
    let by_version = version.and_then(|id| id.parse::<MapVersionId>().ok());
    if let Some(map) = by_version.or_else(by_name)
        && known_map != Some(map)
    {
        transaction.execute::<Robot>(id, Command::ReportMap(map))?;
    }
    Ok(())
}

/// An acknowledgement answers a message of a teach session, or else one with settings.
fn on_ack(
    transaction: &mut Transaction,
    id: &RobotId,
    message_id: String,
    refusal: Option<String>,
) -> Result<(), Refusal> {
    let session = transaction
        .fleet
        .all::<TeachSession>()
        .find(|session| session.robot_id == *id && awaits_answer_to(session, &message_id));
    if let Some(session) = session {
        return transaction.take_session_answer(session.teach_session_id, refusal);
    }

    let has_pending_settings = !transaction.fleet.require::<Robot>(id)?.pending.is_empty();
    if has_pending_settings {
        let command = Command::Answer {
            message_id,
            refusal,
        };
        transaction.execute::<Robot>(id, command)?;
    }
    Ok(())
}

/// A task can't go on without its message. Anything else counts as refused by the robot.
fn on_undelivered(
    transaction: &mut Transaction,
    id: &RobotId,
    message: Undelivered,
) -> Result<(), Refusal> {
    let task_id = message.about.and_then(|about| about.parse::<TaskId>().ok());
    if let Some(task_id) = task_id
        && transaction.fleet.get::<Task>(&task_id).is_some()
    {
        return transaction.fail_task(task_id, Reason::new("message_refused", message.cause));
    }
    on_ack(transaction, id, message.message_id, Some(message.cause))
}

fn awaits_answer_to(session: &TeachSession, message_id: &str) -> bool {
    let awaited = session.awaited.as_ref();
    awaited.is_some_and(|awaited| awaited.message_id == message_id)
}
