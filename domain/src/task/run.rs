//! A task that the backend runs itself, because its program is more than one stretch.
//!
//! Such a task holds its robot from its assignment to its end, and is never sent to it. Each
//! stretch is a task of its own, which this one follows. The rules are in `run_rules`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Task;
use crate::{DateTime, Reason, TaskId, program::Position};

/// Where a run stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub(crate) position: Position,
    pub(crate) phase: Phase,
    pub(super) step_count: usize,
    /// The signals that no wait has taken yet, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pending_signals: Vec<Signal>,
    /// The value that the last wait for each signal has taken.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) taken_signals: BTreeMap<String, Value>,
    /// Whether the last step that opened or closed the grip has closed it.
    pub(crate) has_closed_grip: Option<bool>,
    /// When the run failed that this one resumes.
    pub(crate) resumes_from: Option<DateTime>,
}

/// How far a run is with what is at its position.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Phase {
    NotBegun,
    Sent {
        task_id: TaskId,
        /// The index of the step with which the stretch begins in the program.
        first_index: usize,
        /// How many of its steps were left out, because the run was resumed among them.
        skipped: usize,
    },
    AwaitingSignal {
        since: DateTime,
    },
    Succeeded,
    Failed(Reason),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signal {
    pub name: String,
    pub value: Value,
}

/// What makes a task a stretch of another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PartOf {
    pub task_id: TaskId,
    pub(crate) position: Position,
}

impl Run {
    pub fn from_the_start(step_count: usize) -> Self {
        Self {
            position: Position::default(),
            phase: Phase::NotBegun,
            step_count,
            pending_signals: Vec::new(),
            taken_signals: BTreeMap::new(),
            has_closed_grip: None,
            resumes_from: None,
        }
    }

    /// A run that takes over where a failed task has stopped, with the signals that it had.
    pub fn resuming(failed: &Task, step_count: usize) -> Self {
        let mut run = match &failed.run {
            Some(run) => Self::clone(run),
            None => {
                let mut run = Self::from_the_start(step_count);
                run.position.offset = failed.current_step.as_ref().map_or(0, |step| step.index);
                run
            }
        };
        if run.phase == Phase::Succeeded {
            run.position = run.position.passed();
        }
        run.position = run.position.afresh();
        run.phase = Phase::NotBegun;

        // A run that never began has left the robot as it found it.
        if failed.started_at.is_some() {
            run.resumes_from = failed.finished_at;
        }
        run
    }

    /// The task of the stretch that is under way, or was when the run ended.
    pub fn stretch_task_id(&self) -> Option<TaskId> {
        match self.phase {
            Phase::Sent { task_id, .. } => Some(task_id),
            Phase::NotBegun
            | Phase::AwaitingSignal { .. }
            | Phase::Succeeded
            | Phase::Failed(_) => None,
        }
    }

    pub(crate) fn has_pending_signal(&self, name: &str) -> bool {
        self.pending_signals
            .iter()
            .any(|signal| signal.name == name)
    }

    /// What a condition sees of each signal: the value that a wait took last, or else the newest.
    pub(crate) fn signal_values(&self) -> BTreeMap<String, Value> {
        let mut values = BTreeMap::new();
        for Signal { name, value } in &self.pending_signals {
            values.insert(name.clone(), value.clone());
        }
        values.extend(self.taken_signals.clone());
        values
    }

    pub(super) fn note_stretch_sent(
        &mut self,
        position: Position,
        task_id: TaskId,
        step_index: usize,
    ) {
        self.phase = Phase::Sent {
            task_id,
            first_index: step_index - position.offset,
            skipped: position.offset,
        };
        self.position = position;
    }

    pub(super) fn note_step_reached(&mut self, step_index: usize) {
        if let Phase::Sent { first_index, .. } = self.phase {
            self.position.offset = step_index - first_index;
        }
    }

    /// After a pause, a signal has its whole time again.
    pub(super) fn restart_wait(&mut self, at: DateTime) {
        if let Phase::AwaitingSignal { since } = &mut self.phase {
            *since = at;
        }
    }

    pub(super) fn move_to(&mut self, position: Position, phase: Phase) {
        self.position = position;
        self.phase = phase;
    }

    pub(super) fn take_signal(&mut self, name: &str) {
        let oldest = self
            .pending_signals
            .iter()
            .position(|signal| signal.name == name);
        if let Some(index) = oldest {
            let signal = self.pending_signals.remove(index);
            self.taken_signals.insert(signal.name, signal.value);
        }
        self.phase = Phase::Succeeded;
    }

    pub(super) fn share_before(&self, step_index: usize) -> f64 {
        step_index as f64 / self.step_count.max(1) as f64
    }
}
