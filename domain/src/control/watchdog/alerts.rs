//! Keeps one alert open for each cause that lasts. Simulated robots raise none.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::standstill::Finding;
use crate::{
    DateTime,
    alert::{Alert, AlertKind, Cause, Command},
    control::{Decision, Inputs, dispatch::LOW_BATTERY_PCT},
    robot::{Robot, Service},
    task::TaskType,
};

/// A low battery's alert resolves at this much more, so that a reading that flickers raises one alert.
const BATTERY_HYSTERESIS_PCT: f64 = 3.0;
const SKEW_PATIENCE: TimeDelta = TimeDelta::seconds(5);
/// Two robots with one id, or a retired one, count as gone when nothing has shown them for this long.
const GONE_AFTER: TimeDelta = TimeDelta::seconds(15);
const INGESTION_PATIENCE: TimeDelta = TimeDelta::seconds(12);
/// An alert about the past that nobody acknowledges resolves after this long, or when this many newer ones are open.
const UNACKNOWLEDGED_FOR: TimeDelta = TimeDelta::hours(24);
const MAX_UNACKNOWLEDGED: usize = 1000;

/// The causes that last, each with the message for its alert.
type Causes = BTreeMap<Cause, String>;

#[derive(Default)]
pub(super) struct Alerts {
    behind_since: Option<DateTime>,
}

impl Alerts {
    pub(super) fn keep(
        &mut self,
        inputs: &Inputs,
        findings: &[Finding<'_>],
        retired: &[Robot],
    ) -> Vec<Decision> {
        if !inputs.is_current() {
            let since = *self.behind_since.get_or_insert(inputs.now);
            let cause = Cause {
                kind: AlertKind::IngestionStopped,
                robot_id: None,
                task_id: None,
            };
            let message =
                "Robots' messages are not being stored, so no task is given out".to_owned();
            let alert =
                (inputs.now - since > INGESTION_PATIENCE).then(|| raise(inputs, cause, message));
            return Vec::from_iter(alert.flatten());
        }
        self.behind_since = None;

        let mut causes = Causes::new();
        for robot in inputs
            .fleet
            .all::<Robot>()
            .filter(|robot| robot.simulation.is_none())
        {
            add_causes_of_robot(&mut causes, inputs, robot);
        }
        for finding in findings
            .iter()
            .filter(|finding| finding.robot.simulation.is_none())
        {
            add_causes_of_task(&mut causes, finding);
        }
        for robot in retired.iter().filter(|robot| robot.simulation.is_none()) {
            let heard_at = inputs
                .observation(robot)
                .heard_at
                .filter(|&at| Some(at) > robot.retired_at);
            if heard_at.is_some_and(|at| !inputs.has_outlasted(at, GONE_AFTER)) {
                let message = format!(
                    "{} is retired, and still sends messages. Nothing keeps other robots clear of it",
                    robot.name()
                );
                causes.insert(
                    Cause::of_robot(AlertKind::RetiredRobot, &robot.robot_id),
                    message,
                );
            }
        }

        let has_gone = |alert: &&Alert| {
            !alert.cause.kind.is_about_the_past() && !causes.contains_key(&alert.cause)
        };
        let gone = inputs
            .fleet
            .all::<Alert>()
            .filter(has_gone)
            .filter(|alert| has_watched_long_enough(inputs, alert));
        let mut decisions: Vec<Decision> =
            gone.filter_map(|alert| resolve(inputs, alert)).collect();
        decisions.extend(
            causes
                .into_iter()
                .filter_map(|(cause, message)| raise(inputs, cause, message)),
        );
        decisions
    }
}

fn raise(inputs: &Inputs, cause: Cause, message: String) -> Option<Decision> {
    inputs.decide(|transaction| transaction.raise(cause, message))
}

fn resolve(inputs: &Inputs, alert: &Alert) -> Option<Decision> {
    inputs.decide(|transaction| {
        transaction
            .execute::<Alert>(&alert.alert_id, Command::Resolve)
            .map(drop)
    })
}

/// Some causes show only over time, so a new leader must not take them for gone before it could have seen them.
fn has_watched_long_enough(inputs: &Inputs, alert: &Alert) -> bool {
    let has_task_ended = alert
        .cause
        .task_id
        .is_some_and(|id| inputs.fleet.get::<crate::task::Task>(&id).is_none());
    let shows_over_time = matches!(
        alert.cause.kind,
        AlertKind::DuplicateRobot
            | AlertKind::RetiredRobot
            | AlertKind::ClockSkew
            | AlertKind::TaskStuck
    );
    let was_seen_by_us = inputs
        .watched
        .is_some_and(|watched| watched.since < alert.raised_at);
    !shows_over_time
        || has_task_ended
        || was_seen_by_us
        || inputs.has_outlasted(alert.raised_at, GONE_AFTER)
}

fn add_causes_of_robot(causes: &mut Causes, inputs: &Inputs, robot: &Robot) {
    let name = robot.name();
    let mut add = |kind, message| causes.insert(Cause::of_robot(kind, &robot.robot_id), message);
    let observation = inputs.observation(robot);
    if observation
        .seen_twice_at()
        .is_some_and(|at| !inputs.has_outlasted(at, GONE_AFTER))
    {
        add(
            AlertKind::DuplicateRobot,
            format!(
                "Two robots report as {}. Neither is driven until one is renamed",
                robot.robot_id
            ),
        );
    }
    // Whoever took it out of service knows that something is wrong with it.
    if robot.service == Service::OutOfService || robot.is_off_floor || robot.identity.is_none() {
        return;
    }
    if !robot.connected {
        add(AlertKind::RobotOffline, format!("{name} is offline"));
        return;
    }
    if inputs.condition(robot).is_estopped() {
        add(AlertKind::Estop, format!("{name} is e-stopped"));
    }
    if let Some(fault) = fault_of(inputs, robot) {
        add(AlertKind::RobotFault, format!("{name} {fault}"));
    }
    if let Some(charge) = low_charge_of(inputs, robot) {
        add(
            AlertKind::BatteryLow,
            format!("{name} has {charge:.0}% charge, and is not charging"),
        );
    }
    if let Some(skew) = observation
        .skew
        .filter(|skew| observation.heard_at > Some(skew.since + SKEW_PATIENCE))
    {
        let seconds = skew.robot_is_ahead_by.as_seconds_f64();
        let side = if seconds > 0.0 {
            "ahead"
        } else {
            "behind, or its messages are that late"
        };
        add(
            AlertKind::ClockSkew,
            format!(
                "The clock of {name} is {:.1} s {side}. Grants expire by the clock",
                seconds.abs()
            ),
        );
    }
}

fn fault_of(inputs: &Inputs, robot: &Robot) -> Option<String> {
    let condition = inputs.condition(robot);
    let motors: Vec<&str> = condition.motor_faults().collect();
    if !motors.is_empty() {
        return Some(format!("has a motor in error: {}", motors.join(", ")));
    }
    if condition.lacks_its_plc() {
        return Some("runs on a simulated PLC in place of its own".into());
    }
    if condition.is_faulted() {
        let detail = condition
            .state
            .error_message
            .as_ref()
            .map(|(_, text)| text)
            .filter(|text| !text.is_empty());
        return Some(detail.map_or("is in error".into(), |detail| {
            format!("is in error: {detail}")
        }));
    }
    (!condition.is_localized()).then(|| "does not know where it is".into())
}

fn low_charge_of(inputs: &Inputs, robot: &Robot) -> Option<f64> {
    let is_raised = inputs
        .fleet
        .open_alert(&Cause::of_robot(AlertKind::BatteryLow, &robot.robot_id))
        .is_some();
    let threshold = if is_raised {
        LOW_BATTERY_PCT + BATTERY_HYSTERESIS_PCT
    } else {
        LOW_BATTERY_PCT
    };
    let goes_to_charge = inputs
        .fleet
        .active_task_of(&robot.robot_id)
        .is_some_and(|task| task.task_type == TaskType::Charge);
    inputs
        .condition(robot)
        .battery_pct()
        .filter(|&charge| charge < threshold && !goes_to_charge)
}

fn add_causes_of_task(causes: &mut Causes, finding: &Finding<'_>) {
    let name = finding.robot.name();
    let reason = finding.reason().map_or("", |reason| &reason.message);
    if finding.is_blocked {
        causes.insert(
            Cause::of_task(AlertKind::TrafficBlocked, finding.task),
            format!("{name} is blocked: {reason}"),
        );
    } else if finding.is_stuck {
        causes.insert(
            Cause::of_task(AlertKind::TaskStuck, finding.task),
            format!("The task of {name} is stuck: {reason}"),
        );
    }
}

/// Bounds the alerts that only an acknowledgement would resolve.
pub(super) fn resolve_old_alerts(inputs: &Inputs) -> Vec<Decision> {
    let oldest_first: Vec<&Alert> = inputs
        .fleet
        .all::<Alert>()
        .filter(|alert| alert.cause.kind.is_about_the_past())
        .collect();
    let excess = oldest_first.len().saturating_sub(MAX_UNACKNOWLEDGED);
    let is_old = |(index, alert): &(usize, &Alert)| {
        *index < excess || inputs.now - alert.raised_at > UNACKNOWLEDGED_FOR
    };
    oldest_first
        .into_iter()
        .enumerate()
        .filter(is_old)
        .filter_map(|(_, alert)| resolve(inputs, alert))
        .collect()
}
