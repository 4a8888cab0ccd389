//! Every wait has an end and a stated cause, and whatever a person should act on has an alert.
//!
//! The watchdog works out what should be so from how things stand, and decides the difference. So one cause makes one
//! alert, and a decision that fails to commit is simply made again.

mod alerts;
mod deadlines;
mod progress;
mod standstill;

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Decision, Inputs};
use crate::{DateTime, TaskId, robot::Robot};
use alerts::Alerts;
use progress::Progress;

/// What changes slowly, or may be long, is looked at this often: the queue, and the alerts about the past.
const SLOW_INTERVAL: TimeDelta = TimeDelta::seconds(1);

#[derive(Default)]
pub struct Watchdog {
    progress: BTreeMap<TaskId, Progress>,
    release_reminders: deadlines::ReleaseReminders,
    alerts: Alerts,
    slow_checks_at: Option<DateTime>,
}

impl Watchdog {
    /// Each decision stands by itself. `retired` are the retired robots that have been heard since.
    pub fn tick(&mut self, inputs: &Inputs, retired: &[Robot]) -> Vec<Decision> {
        let mut decisions = deadlines::mark_silent_robots_offline(inputs);
        decisions.extend(self.release_reminders.watch_sessions(inputs));
        decisions.extend(deadlines::complete_replays(inputs));
        if self
            .slow_checks_at
            .is_none_or(|at| inputs.now - at >= SLOW_INTERVAL)
        {
            self.slow_checks_at = Some(inputs.now);
            decisions.extend(deadlines::expire_tasks(inputs));
            decisions.extend(alerts::resolve_old_alerts(inputs));
        }

        let mut findings = Vec::new();
        let mut progress_by_task = BTreeMap::new();
        for task in inputs.fleet.active_tasks() {
            let Some(robot) = task
                .robot_id
                .as_ref()
                .and_then(|id| inputs.fleet.get::<Robot>(id))
            else {
                continue;
            };
            let progress =
                Progress::updated(self.progress.remove(&task.task_id), inputs, robot, task);
            match deadlines::overdue(inputs, robot, task, &progress) {
                Some(reason) => decisions.extend(
                    inputs.decide(|transaction| transaction.fail_task(task.task_id, reason)),
                ),
                None => findings.push(standstill::Finding::of(inputs, robot, task, &progress)),
            }
            progress_by_task.insert(task.task_id, progress);
        }
        self.progress = progress_by_task;

        // While robots' messages are not up to date, what seems to stand still may be moving.
        if inputs.is_current() {
            decisions.extend(
                findings
                    .iter()
                    .filter_map(|finding| finding.state_reason(inputs)),
            );
            decisions.extend(standstill::keep_incidents(inputs, &findings));
        }
        decisions.extend(self.alerts.keep(inputs, &findings, retired));
        decisions
    }
}
