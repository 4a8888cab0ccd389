//! What happens when a robot connects: it is registered, marked as online, and told again what it
//! may have missed.

use super::{Fact, reminders};
use crate::{
    Refusal, RobotId,
    control::{Decision, Inputs, Transaction},
    robot::{
        Command, Identity, Limits, MoveLimits, Registration, Report, Robot, RobotDialect, Settings,
    },
    task::{self, TaskStatus, WaitCause},
    vehicle_order::{Factsheet, Vehicle},
};

/// Returns the robot, which is registered first if it is new.
pub(super) fn ensure_registered(
    transaction: &mut Transaction,
    id: &RobotId,
) -> Result<Robot, Refusal> {
    if let Some(robot) = transaction.fleet.get::<Robot>(id) {
        return Ok(robot.clone());
    }
    let registered = Robot::register(id.clone(), Registration::default())?;
    transaction.create(registered)
}

/// Reacts to a robot announcing itself.
pub(super) fn identify(
    transaction: &mut Transaction,
    inputs: &Inputs,
    announcement: &Fact,
    identity: Identity,
    settings: Settings,
) -> Result<(), Refusal> {
    let id = &announcement.robot_id;
    let before = ensure_registered(transaction, id)?;
    let keeps_its_dialect = before
        .identity
        .is_some_and(|known| known.dialect == identity.dialect);
    let robot = transaction.execute::<Robot>(id, Command::Identify(identity, settings))?;

    if !keeps_its_dialect && robot.desired != Settings::default() {
        // The settings were sent in the wrong dialect. This one may be unable to express them,
        // which is no reason to stop.
        let _ = transaction.desire_settings(id, robot.desired.clone());
    } else if robot.connected {
        // It may have restarted too quickly to be marked as offline.
        transaction.repeat_pending_settings(&robot);
    }

    // An announcement from a backlog does not show that the robot is there now.
    if inputs.now - announcement.received_at < inputs.settings.robot_timeout {
        mark_online(transaction, id)?;
    }
    mark_task_unconfirmed(transaction, inputs, announcement)
}

/// Registers a vehicle, and keeps up with where it is spoken to and with its factsheet.
pub(super) fn identify_vehicle(
    transaction: &mut Transaction,
    fact: &Fact,
    sender: &Vehicle,
) -> Result<(), Refusal> {
    let robot = ensure_registered(transaction, &fact.robot_id)?;
    let mut vehicle = match robot.vehicle() {
        // What the broker has kept may be from before the vehicle was upgraded.
        Some(known) if !matches!(fact.report, Report::State(_)) => known.clone(),
        known => Vehicle {
            factsheet: known.and_then(|known| known.factsheet.clone()),
            ..sender.clone()
        },
    };
    if let Report::Factsheet(factsheet) = &fact.report {
        vehicle.factsheet = Some(factsheet.clone());
    }
    if robot.vehicle() == Some(&vehicle) {
        return Ok(());
    }

    let factsheet = vehicle.factsheet.clone().unwrap_or_default();
    let identity = Identity {
        dialect: RobotDialect::Vda5050,
        vendor: Some(vehicle.manufacturer.clone()),
        model: factsheet.series_name.clone(),
        vehicle: Some(Box::new(vehicle)),
        ..Identity::default()
    };
    let identify = Command::Identify(identity, settings_in(&factsheet));
    transaction.execute::<Robot>(&fact.robot_id, identify)?;
    Ok(())
}

fn settings_in(factsheet: &Factsheet) -> Settings {
    let drive = MoveLimits {
        speed_limit_mps: factsheet.max_speed_mps,
        accel_limit_mps2: factsheet.max_accel_mps2,
        decel_limit_mps2: factsheet.max_decel_mps2,
    };
    let limits = Limits {
        r#move: Some(drive),
        ..Limits::default()
    };
    Settings {
        limits: (drive != MoveLimits::default()).then_some(limits),
        ..Settings::default()
    }
}

/// A robot that announces itself anew may have lost its task. The watchdog fails that task, unless
/// the robot mentions it.
fn mark_task_unconfirmed(
    transaction: &mut Transaction,
    inputs: &Inputs,
    announcement: &Fact,
) -> Result<(), Refusal> {
    let robot_id = &announcement.robot_id;
    let Some(task) = transaction.fleet.active_task_of(robot_id) else {
        return Ok(());
    };
    // Reports of tasks come through another stream, so a later one may have been read already.
    let mentioned_at = inputs.observations.of(robot_id).task_mentioned_at;
    if task.started_at.is_none() || mentioned_at >= Some(announcement.received_at) {
        return Ok(());
    }

    let message = "the robot has announced itself anew, and not mentioned the task since";
    let reason = WaitCause::TaskUnconfirmed.because(message);
    transaction.change_task(task.task_id, task::Command::Wait(reason))?;
    Ok(())
}

/// An offline robot that has once identified itself is back with any message.
pub(super) fn mark_online_if_heard(inputs: &Inputs, robot: &Robot) -> Option<Decision> {
    let observation = inputs.observation(robot);
    let is_heard = inputs.is_recent(observation.heard_at, inputs.settings.robot_timeout);
    if robot.identity.is_none() || !is_heard || observation.has_left() {
        return None;
    }
    inputs.decide(|transaction| mark_online(transaction, &robot.robot_id))
}

/// Marks a robot as online, and repeats what it may have missed.
fn mark_online(transaction: &mut Transaction, id: &RobotId) -> Result<(), Refusal> {
    let robot = transaction.load::<Robot>(id)?;
    if robot.connected {
        return Ok(());
    }
    transaction.execute::<Robot>(id, Command::ComeOnline)?;
    transaction.repeat_pending_settings(&robot);

    let Some(task) = transaction.fleet.last_task_of(id).cloned() else {
        return Ok(());
    };
    let has_changed_while_offline = Some(task.updated_at) > robot.last_state.at;
    if task.status == TaskStatus::Paused || has_changed_while_offline {
        reminders::repeat_pause_or_cancel(transaction, &task)?;
    }
    Ok(())
}
