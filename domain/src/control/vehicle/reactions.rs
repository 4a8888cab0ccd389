//! What each kind of fact from a robot does.

use super::{Fact, VehicleController, navigation};
use crate::{
    Refusal, RobotId, TaskId,
    control::{Inputs, Transaction},
    robot::{self, Identity, Registration, Report, Robot, RobotCommand, Settings, TaskUpdate},
    task::{self, Hindrance, Task, TaskAction, TaskStatus},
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
        transaction
            .fleet
            .get::<Robot>(id)
            .map_or(Ok(()), Robot::require_in_fleet)?;
        match fact.report.clone() {
            Report::Identity(identity, settings) => {
                identify(transaction, inputs, fact, identity, settings)
            }
            Report::Settings(settings) => {
                // A robot may report its settings before its identity.
                register(transaction, id)?;
                transaction
                    .execute::<Robot>(id, robot::Command::ReportSettings(settings))
                    .map(drop)
            }
            Report::Ack {
                command_id,
                refusal,
            } => take_ack(transaction, id, command_id, refusal),
            Report::Task { update, .. } => match fact.task_id() {
                Some(task_id) => self.take_task_report(transaction, inputs, fact, task_id, update),
                None => Ok(()),
            },
            Report::RouteRequest(ask) => navigation::answer_route_request(transaction, fact, ask),
            Report::State(state) => {
                let reported = state.map_version_id.and_then(|id| id.parse().ok());
                let known = transaction.fleet.require::<Robot>(id)?.reported_map;
                match reported.filter(|&map| known != Some(map)) {
                    Some(map) => transaction
                        .execute::<Robot>(id, robot::Command::ReportMap(map))
                        .map(drop),
                    None => Ok(()),
                }
            }
            Report::Alarm(_) => Ok(()),
        }
    }

    fn take_task_report(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        fact: &Fact,
        id: TaskId,
        update: TaskUpdate,
    ) -> Result<(), Refusal> {
        let task = transaction.load::<Task>(&id)?;
        if task.robot_id.as_ref() != Some(&fact.robot_id) {
            return Ok(());
        }
        let robot = transaction.load::<Robot>(&fact.robot_id)?;
        let mut step_id = None;
        match &update {
            TaskUpdate::Running {
                step_id: reported, ..
            } => {
                step_id.clone_from(reported);
                repeat_missed_control(transaction, &task)?;
            }
            TaskUpdate::Done if task.is_active() => {
                self.expect_arrival(transaction, &robot, &task, fact.received_at)
            }
            TaskUpdate::Done
            | TaskUpdate::Paused
            | TaskUpdate::Delayed(_)
            | TaskUpdate::Failed(_)
            | TaskUpdate::Canceled => {}
        }
        if !task.is_open() {
            return Ok(());
        }
        let plan = transaction.fleet.plan_of(&task).ok();
        let task = transaction.change_task(
            id,
            task::Command::Report {
                robot_id: fact.robot_id.clone(),
                update,
                plan,
            },
        )?;
        self.check_arrival(transaction, inputs, &robot)?;
        match step_id {
            Some(step_id) => {
                navigation::push_route(transaction, inputs, &robot, &task, Some(&step_id))
            }
            None => Ok(()),
        }
    }
}

/// A robot that carries on against our word has missed it.
fn repeat_missed_control(transaction: &mut Transaction, task: &Task) -> Result<(), Refusal> {
    let action = match task.status {
        TaskStatus::Canceled | TaskStatus::Failed => TaskAction::Cancel,
        TaskStatus::Paused => TaskAction::Pause,
        TaskStatus::Queued | TaskStatus::Assigned | TaskStatus::Running | TaskStatus::Completed => {
            return Ok(());
        }
    };
    transaction.tell_robot_of(task, &RobotCommand::ControlTask(task.task_id, action))
}

fn register(transaction: &mut Transaction, id: &RobotId) -> Result<Robot, Refusal> {
    match transaction.fleet.get::<Robot>(id) {
        Some(robot) => Ok(robot.clone()),
        None => transaction.create(Robot::register(id.clone(), Registration::default())?),
    }
}

fn identify(
    transaction: &mut Transaction,
    inputs: &Inputs,
    fact: &Fact,
    identity: Identity,
    settings: Settings,
) -> Result<(), Refusal> {
    let id = &fact.robot_id;
    let before = register(transaction, id)?;
    let keeps_its_dialect = before
        .identity
        .is_some_and(|known| known.dialect == identity.dialect);
    let robot = transaction.execute::<Robot>(id, robot::Command::Identify(identity, settings))?;
    if !keeps_its_dialect && robot.desired != Settings::default() {
        // What was sent so far was in the wrong dialect. This one may have no words for it, which is no reason to stop.
        let _ = transaction.desire_settings(id, robot.desired.clone());
    } else if robot.connected {
        // It may have restarted too quickly to be missed.
        transaction.repeat_pending_settings(&robot);
    }
    if inputs.now - fact.received_at < inputs.settings.robot_timeout {
        welcome(transaction, id)?;
    }
    doubt_task(transaction, inputs, fact)
}

/// A robot that announces itself anew may have lost its task. The watchdog ends that, unless the robot mentions it.
fn doubt_task(
    transaction: &mut Transaction,
    inputs: &Inputs,
    announcement: &Fact,
) -> Result<(), Refusal> {
    let Some(task) = transaction.fleet.active_task_of(&announcement.robot_id) else {
        return Ok(());
    };
    // Reports of tasks come through another stream, so a later one may have been read already.
    let mentioned_at = inputs
        .observations
        .of(&announcement.robot_id)
        .task_mentioned_at;
    if task.started_at.is_none() || mentioned_at >= Some(announcement.received_at) {
        return Ok(());
    }
    let reason = Hindrance::TaskUnconfirmed
        .because("the robot has announced itself anew, and not mentioned the task since");
    transaction
        .change_task(task.task_id, task::Command::Wait(reason))
        .map(drop)
}

/// Marks a robot as online, and repeats what it may have missed.
pub(super) fn welcome(transaction: &mut Transaction, id: &RobotId) -> Result<(), Refusal> {
    let robot = transaction.load::<Robot>(id)?;
    if robot.connected {
        return Ok(());
    }
    transaction.execute::<Robot>(id, robot::Command::ComeOnline)?;
    transaction.repeat_pending_settings(&robot);
    let last_task = transaction.fleet.last_task_of(id).cloned();
    match last_task.filter(|task| {
        task.status == TaskStatus::Paused || Some(task.updated_at) > robot.last_state.at
    }) {
        Some(task) => repeat_missed_control(transaction, &task),
        None => Ok(()),
    }
}

fn take_ack(
    transaction: &mut Transaction,
    id: &RobotId,
    command_id: String,
    refusal: Option<String>,
) -> Result<(), Refusal> {
    let awaits_it = |session: &&TeachSession| {
        session.robot_id == *id
            && session
                .awaited
                .as_ref()
                .is_some_and(|awaited| awaited.message_id == command_id)
    };
    let session = transaction
        .fleet
        .all::<TeachSession>()
        .find(awaits_it)
        .map(|session| session.teach_session_id);
    if let Some(session) = session {
        return transaction.session_answered(session, refusal);
    }
    if transaction.fleet.require::<Robot>(id)?.pending.is_empty() {
        return Ok(());
    }
    transaction
        .execute::<Robot>(
            id,
            robot::Command::Answer {
                message_id: command_id,
                refusal,
            },
        )
        .map(drop)
}
