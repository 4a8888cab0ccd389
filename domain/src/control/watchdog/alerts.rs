//! Keeps one alert open for each cause that lasts, and resolves it when the cause has gone.

use chrono::TimeDelta;

use super::{
    alert_causes::{self, GONE_AFTER},
    standstill::Diagnosis,
};
use crate::{
    DateTime,
    alert::{Alert, AlertKind, Cause, Command},
    control::{Decision, Inputs},
    robot::Robot,
    task::Task,
};

/// An alert is raised when robots' messages have not been up to date for this long.
const INGESTION_TIMEOUT: TimeDelta = TimeDelta::seconds(12);
/// An alert about the past that nobody acknowledges resolves after this long, or when this many
/// newer ones are open.
const MAX_UNACKNOWLEDGED_AGE: TimeDelta = TimeDelta::hours(24);
const MAX_UNACKNOWLEDGED: usize = 1000;

#[derive(Default)]
pub(super) struct Alerts {
    /// Since when robots' messages have not been up to date.
    ingestion_behind_since: Option<DateTime>,
}

impl Alerts {
    pub(super) fn reconcile(
        &mut self,
        inputs: &Inputs,
        diagnoses: &[Diagnosis<'_>],
        retired: &[Robot],
    ) -> Vec<Decision> {
        let mut decisions = Vec::new();
        // No other cause can be judged without the robots' messages.
        if !inputs.is_current() {
            decisions.extend(self.report_stopped_ingestion(inputs));
            return decisions;
        }
        self.ingestion_behind_since = None;

        let causes = alert_causes::find(inputs, diagnoses, retired);
        for alert in inputs.fleet.all::<Alert>() {
            let kind = alert.cause.kind;
            let is_judged_here = !kind.is_about_the_past() && kind != AlertKind::DiskLow;
            let has_gone = is_judged_here && !causes.contains_key(&alert.cause);
            if has_gone && has_watched_long_enough(inputs, alert) {
                decisions.extend(resolve(inputs, alert));
            }
        }
        for (cause, message) in causes {
            decisions.extend(raise(inputs, cause, message));
        }
        decisions
    }

    fn report_stopped_ingestion(&mut self, inputs: &Inputs) -> Option<Decision> {
        let since = *self.ingestion_behind_since.get_or_insert(inputs.now);
        if inputs.now - since <= INGESTION_TIMEOUT {
            return None;
        }
        let cause = Cause::of_site(AlertKind::IngestionStopped);
        let message = "Robots' messages are not being stored, so no task is given out";
        raise(inputs, cause, message.to_owned())
    }
}

/// Some causes show only over time, so a new leader must not take them for gone before it could
/// have seen them.
fn has_watched_long_enough(inputs: &Inputs, alert: &Alert) -> bool {
    let shows_only_over_time = matches!(
        alert.cause.kind,
        AlertKind::DuplicateRobot
            | AlertKind::RetiredRobot
            | AlertKind::ClockSkew
            | AlertKind::TaskStuck
            | AlertKind::DeviceFault
    );
    if !shows_only_over_time {
        return true;
    }

    let task_id = alert.cause.task_id;
    let has_task_ended = task_id.is_some_and(|id| inputs.fleet.get::<Task>(&id).is_none());
    let was_raised_while_watching = inputs
        .watched
        .is_some_and(|watched| watched.since < alert.raised_at);
    has_task_ended || was_raised_while_watching || inputs.has_outlasted(alert.raised_at, GONE_AFTER)
}

/// Keeps `disk_low` open for as long as there is a warning about the room for the data.
pub fn report_disk(inputs: &Inputs, warning: Option<String>) -> Option<Decision> {
    let cause = Cause::of_site(AlertKind::DiskLow);
    match warning {
        Some(message) => raise(inputs, cause, message),
        None => resolve(inputs, inputs.fleet.open_alert(&cause)?),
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

    let mut decisions = Vec::new();
    for (index, alert) in oldest_first.into_iter().enumerate() {
        if index < excess || inputs.now - alert.raised_at > MAX_UNACKNOWLEDGED_AGE {
            decisions.extend(resolve(inputs, alert));
        }
    }
    decisions
}

/// Decides nothing if an alert is open for the cause.
fn raise(inputs: &Inputs, cause: Cause, message: String) -> Option<Decision> {
    inputs.decide(|transaction| transaction.raise_alert(cause, message))
}

fn resolve(inputs: &Inputs, alert: &Alert) -> Option<Decision> {
    inputs.execute::<Alert>(&alert.alert_id, Command::Resolve)
}
