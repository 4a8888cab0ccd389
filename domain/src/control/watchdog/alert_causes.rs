//! Finds all that a person should act on now, and words its alert. Simulated robots raise none.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::standstill::Diagnosis;
use crate::{
    alert::{AlertKind, Cause},
    control::{GrantTerm, Inputs, battery},
    robot::{Robot, Service},
    task::{Task, TaskType},
    webhook::Webhook,
};

/// Two robots with one id, or a retired one, count as gone when nothing has shown them this long.
pub(super) const GONE_AFTER: TimeDelta = TimeDelta::seconds(15);
/// A low battery's alert resolves at this much more, so that a flickering reading raises only one.
const BATTERY_HYSTERESIS_PCT: f64 = 3.0;
/// A robot's clock has to be off for this long before it raises an alert.
const MIN_SKEW_DURATION: TimeDelta = TimeDelta::seconds(5);

/// A receiver that restarts within this time raises no alert.
const MIN_WEBHOOK_OUTAGE: TimeDelta = TimeDelta::seconds(15);

/// Each cause with the message for its alert.
type Causes = BTreeMap<Cause, String>;

pub(super) fn find(inputs: &Inputs, diagnoses: &[Diagnosis<'_>], retired: &[Robot]) -> Causes {
    let mut causes = Causes::new();
    for robot in inputs.fleet.all::<Robot>() {
        if robot.simulation.is_none() {
            add_causes_of_robot(&mut causes, inputs, robot);
        }
    }
    for diagnosis in diagnoses {
        if diagnosis.robot.simulation.is_none() {
            add_cause_of_task(&mut causes, diagnosis);
        }
    }
    for task in inputs.fleet.all::<Task>() {
        if let Some(message) = late_message(inputs, task) {
            causes.insert(Cause::of_late_task(task), message);
        }
    }
    for webhook in inputs.fleet.all::<Webhook>() {
        if let Some(failure) = &webhook.failure
            && inputs.now - failure.since > MIN_WEBHOOK_OUTAGE
        {
            let id = webhook.webhook_id;
            let message = format!("The deliveries of webhook {id} fail: {}", failure.error);
            causes.insert(Cause::of_webhook(id), message);
        }
    }
    for (name, message) in &inputs.traffic.device_faults {
        causes.insert(Cause::of_device(name), message.clone());
    }
    for robot in retired {
        if robot.simulation.is_none()
            && let Some(message) = retired_robot_message(inputs, robot)
        {
            causes.insert(
                Cause::of_robot(AlertKind::RetiredRobot, &robot.robot_id),
                message,
            );
        }
    }
    causes
}

fn add_causes_of_robot(causes: &mut Causes, inputs: &Inputs, robot: &Robot) {
    let name = robot.name();
    add_stranded_load(causes, inputs, robot);
    let mut add = |kind, message| causes.insert(Cause::of_robot(kind, &robot.robot_id), message);

    if let Some(message) = duplicate_message(inputs, robot) {
        add(AlertKind::DuplicateRobot, message);
    }
    // Whoever took it out of service knows that something is wrong with it.
    if robot.service == Service::OutOfService || robot.is_off_floor || robot.identity.is_none() {
        return;
    }
    // A vehicle is known before it has shown that it is there.
    let has_never_been_online = robot.vehicle().is_some() && robot.since == robot.created_at;
    if !robot.connected && has_never_been_online {
        return;
    }
    if !robot.connected {
        add(AlertKind::RobotOffline, format!("{name} is offline"));
        return;
    }

    if inputs.condition(robot).is_estopped() {
        add(AlertKind::Estop, format!("{name} is e-stopped"));
    }
    if let Some(message) = fault_message(inputs, robot) {
        add(AlertKind::RobotFault, message);
    }
    if let Some(message) = low_battery_message(inputs, robot) {
        add(AlertKind::BatteryLow, message);
    }
    if let Some(message) = clock_skew_message(inputs, robot) {
        add(AlertKind::ClockSkew, message);
    }
}

fn add_stranded_load(causes: &mut Causes, inputs: &Inputs, robot: &Robot) {
    let Some(load) = &robot.load else {
        return;
    };
    let work = inputs.fleet.work_of(&robot.robot_id);
    if work.is_some_and(|task| task.task_id == load.task_id || task.is_delivery()) {
        return;
    }

    let cause = Cause {
        task_id: Some(load.task_id).filter(|id| !id.0.is_nil()),
        ..Cause::of_robot(AlertKind::LoadStranded, &robot.robot_id)
    };
    let what = match &load.load_id {
        Some(load_id) => format!("the load {load_id}"),
        None => "a load".to_owned(),
    };
    let message = format!(
        "{} holds {what}, which no task is delivering. Have it delivered, or take it off",
        robot.name()
    );
    causes.insert(cause, message);
}

fn add_cause_of_task(causes: &mut Causes, diagnosis: &Diagnosis<'_>) {
    let name = diagnosis.robot.name();
    let reason = match &diagnosis.reason {
        Some(reason) => reason.message.as_str(),
        None => "",
    };
    if diagnosis.is_blocked {
        let cause = Cause::of_task(AlertKind::TrafficBlocked, diagnosis.task);
        causes.insert(cause, format!("{name} is blocked: {reason}"));
    } else if diagnosis.is_stuck {
        let cause = Cause::of_task(AlertKind::TaskStuck, diagnosis.task);
        causes.insert(cause, format!("The task of {name} is stuck: {reason}"));
    }
}

/// A task stays late until it ends or gets another deadline, so that an estimate which wavers
/// raises only one alert.
fn late_message(inputs: &Inputs, task: &Task) -> Option<String> {
    let deadline_at = task.deadline_at?;
    let done_no_sooner_than = task.eta.map_or(inputs.now, |eta| eta.max(inputs.now));
    let was_late = inputs
        .fleet
        .open_alert(&Cause::of_late_task(task))
        .is_some_and(|alert| Some(alert.raised_at) > task.deadline_changed_at);
    if done_no_sooner_than <= deadline_at && !was_late {
        return None;
    }
    let deadline = deadline_at.format("%F %T UTC");
    Some(format!(
        "A {} task will not be done by {deadline}",
        task.task_type
    ))
}

fn duplicate_message(inputs: &Inputs, robot: &Robot) -> Option<String> {
    let seen_twice_at = inputs.observation(robot).seen_twice_at()?;
    if inputs.has_outlasted(seen_twice_at, GONE_AFTER) {
        return None;
    }
    let id = &robot.robot_id;
    Some(format!(
        "Two robots report as {id}. Neither is driven until one is renamed"
    ))
}

fn fault_message(inputs: &Inputs, robot: &Robot) -> Option<String> {
    let name = robot.name();
    let condition = inputs.condition(robot);

    let motors: Vec<&str> = condition.motor_faults().collect();
    if !motors.is_empty() {
        return Some(format!(
            "{name} has a motor in error: {}",
            motors.join(", ")
        ));
    }
    if let Some(code) = condition.lidar_fault() {
        return Some(format!("{name} has a lidar in error: {code}"));
    }
    if condition.has_lost_its_plc() {
        return Some(format!("{name} can't reach its PLC"));
    }
    if condition.lacks_its_plc() {
        return Some(format!(
            "{name} runs on a simulated PLC in place of its own"
        ));
    }
    if condition.is_faulted() {
        return Some(match &condition.state.error_message {
            Some((_, detail)) if !detail.is_empty() => format!("{name} is in error: {detail}"),
            Some(_) | None => format!("{name} is in error"),
        });
    }
    if !condition.is_localized() {
        return Some(format!("{name} does not know where it is"));
    }
    None
}

fn low_battery_message(inputs: &Inputs, robot: &Robot) -> Option<String> {
    let charge_pct = inputs.condition(robot).battery_pct()?;
    let cause = Cause::of_robot(AlertKind::BatteryLow, &robot.robot_id);
    let alert_pct = battery::alert_pct(inputs, robot);
    let threshold_pct = match inputs.fleet.open_alert(&cause) {
        Some(_) => alert_pct + BATTERY_HYSTERESIS_PCT,
        None => alert_pct,
    };
    let task = inputs.fleet.active_task_of(&robot.robot_id);
    let goes_to_charge = task.is_some_and(|task| task.task_type == TaskType::Charge);

    if charge_pct < threshold_pct && !goes_to_charge {
        let name = robot.name();
        return Some(format!(
            "{name} has {charge_pct:.0}% charge, and is not charging"
        ));
    }
    None
}

fn clock_skew_message(inputs: &Inputs, robot: &Robot) -> Option<String> {
    let observation = inputs.observation(robot);
    let skew = observation.skew?;
    if inputs.abilities(robot).grants == GrantTerm::Permanent {
        return None;
    }
    if observation.heard_at? <= skew.since + MIN_SKEW_DURATION {
        return None;
    }

    let seconds_ahead = skew.robot_is_ahead_by.as_seconds_f64();
    let direction = if seconds_ahead > 0.0 {
        "ahead"
    } else {
        "behind, or its messages are that late"
    };
    Some(format!(
        "The clock of {} is {:.1} s {direction}. Grants expire by the clock",
        robot.name(),
        seconds_ahead.abs()
    ))
}

fn retired_robot_message(inputs: &Inputs, robot: &Robot) -> Option<String> {
    let heard_at = inputs.observation(robot).heard_at?;
    if Some(heard_at) <= robot.retired_at || inputs.has_outlasted(heard_at, GONE_AFTER) {
        return None;
    }
    Some(format!(
        "{} is retired, and still sends messages. Nothing keeps other robots clear of it",
        robot.name()
    ))
}
