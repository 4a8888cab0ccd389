//! Gives every wait an end and a stated cause, and raises an alert where a person should act.
//!
//! The watchdog works out what should be so from how things stand, and decides the difference. So
//! a decision that fails to commit is simply made again.
//!
//! **Inputs:** the robots, tasks, sessions and alerts, what robots report, and the traffic report.
//!
//! **Outputs:** decisions that end what is overdue, set the waiting reasons of active tasks, and
//! raise or resolve incidents and alerts.
//!
//! **Invariant:** one cause has one open alert, and silence counts against a robot only for the
//! time in which it would have been heard.

mod alert_causes;
mod alerts;
mod deadlines;
mod incidents;
mod progress;
mod standstill;
mod teach_sessions;

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Decision, Inputs};
use crate::{DateTime, TaskId, robot::Robot};
use alerts::Alerts;
pub use alerts::report_disk;
pub(super) use deadlines::reason_robot_is_gone;
use progress::Progress;
use standstill::Diagnosis;
use teach_sessions::SessionWatch;

/// The queue and the alerts about the past change slowly and may be long, so they are looked at
/// only this often.
const SLOW_CHECK_INTERVAL: TimeDelta = TimeDelta::seconds(1);

#[derive(Default)]
pub struct Watchdog {
    /// Of each active task.
    progress: BTreeMap<TaskId, Progress>,
    sessions: SessionWatch,
    alerts: Alerts,
    slow_checks_at: Option<DateTime>,
}

impl Watchdog {
    /// Each decision commits independently. `retired` are the robots that have been heard since
    /// they were retired.
    pub fn tick(&mut self, inputs: &Inputs, retired: &[Robot]) -> Vec<Decision> {
        let mut decisions = deadlines::mark_silent_robots_offline(inputs);
        decisions.extend(self.sessions.tick(inputs));
        decisions.extend(deadlines::complete_replays(inputs));

        if !inputs.is_too_soon(self.slow_checks_at, SLOW_CHECK_INTERVAL) {
            self.slow_checks_at = Some(inputs.now);
            decisions.extend(deadlines::expire_tasks(inputs));
            decisions.extend(alerts::resolve_old_alerts(inputs));
        }

        let diagnoses = self.check_active_tasks(inputs, &mut decisions);
        // While robots' messages are not up to date, what seems to stand still may be moving.
        if inputs.is_current() {
            for diagnosis in &diagnoses {
                decisions.extend(diagnosis.update_waiting_reason(inputs));
            }
            decisions.extend(incidents::reconcile(inputs, &diagnoses));
        }
        decisions.extend(self.alerts.reconcile(inputs, &diagnoses, retired));
        decisions
    }

    /// Adds decisions that fail the overdue tasks, and returns a diagnosis of each of the others.
    fn check_active_tasks<'a>(
        &mut self,
        inputs: &'a Inputs,
        decisions: &mut Vec<Decision>,
    ) -> Vec<Diagnosis<'a>> {
        let mut earlier_progress = std::mem::take(&mut self.progress);
        let mut diagnoses = Vec::new();
        for task in inputs.fleet.active_tasks() {
            let Some(robot) = inputs.fleet.robot_of(task) else {
                continue;
            };
            let progress = match earlier_progress.remove(&task.task_id) {
                Some(earlier) => earlier.updated(inputs, robot, task),
                None => Progress::made_now(inputs, robot, task),
            };

            match deadlines::reason_to_fail(inputs, robot, task, &progress) {
                Some(reason) => decisions.extend(inputs.fail_task(task, reason)),
                None => diagnoses.push(Diagnosis::of(inputs, robot, task, &progress)),
            }
            self.progress.insert(task.task_id, progress);
        }
        diagnoses
    }
}
