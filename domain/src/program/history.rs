//! Tells each step that a run has done, from the events of its task.
//!
//! A robot need not report every step. Those that it passes over in silence begin and end at the
//! time of its next report.

use std::ops::Range;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::Program;
use crate::{DateTime, Hop, Reason, TaskId, mission::ListedStep, task::Event};

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ExecutionStep)]
pub struct StepRecord {
    step_id: String,
    name: Option<String>,
    r#type: String,
    index: usize,
    path: Vec<Hop>,
    /// Of the innermost `try` around it, from 1.
    attempt: u32,
    /// The task in which the robot was sent it.
    task_id: Option<TaskId>,
    pub started_at: DateTime,
    finished_at: Option<DateTime>,
    outcome: StepOutcome,
    error_code: Option<String>,
    error_message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
enum StepOutcome {
    Running,
    Done,
    Failed,
    Canceled,
}

pub struct StepHistory {
    steps: Vec<ListedStep>,
    records: Vec<StepRecord>,
    /// What a task that is sent as a whole will begin with.
    whole_task: Option<UnderWay>,
    /// The last record is of its current step.
    under_way: Option<UnderWay>,
}

/// A stretch, an action or a wait that has begun.
struct UnderWay {
    /// The steps after the current one.
    to_come: Range<usize>,
    attempt: u32,
    task_id: Option<TaskId>,
}

impl StepHistory {
    pub fn of(program: &Program) -> Self {
        Self {
            steps: program.listed_steps(),
            records: Vec::new(),
            whole_task: None,
            under_way: None,
        }
    }

    /// Takes in the next event of the run's task.
    pub fn apply(&mut self, event: Event, at: DateTime) {
        match event {
            Event::TaskCreated(new) => {
                self.whole_task = new.run.is_none().then_some(UnderWay {
                    to_come: 0..self.steps.len(),
                    attempt: 1,
                    task_id: Some(new.task_id),
                });
            }
            Event::TaskStarted {} => {
                if let Some(whole_task) = self.whole_task.take() {
                    self.begin(whole_task, at);
                }
            }
            Event::StretchSent {
                position,
                task_id,
                step,
                end_index,
            } => {
                let stretch = UnderWay {
                    to_come: step.index..end_index,
                    attempt: position.attempt(),
                    task_id: Some(task_id),
                };
                self.begin(stretch, at);
            }
            Event::SignalAwaited { position, step } => {
                let wait = UnderWay {
                    to_come: step.index..step.index + 1,
                    attempt: position.attempt(),
                    task_id: None,
                };
                self.begin(wait, at);
            }
            Event::TaskProgressed {
                step: Some(step), ..
            } => self.pass_steps_before(step.index, at),
            Event::StretchCompleted {} | Event::SignalTaken { .. } | Event::TaskCompleted {} => {
                self.pass_steps_before(usize::MAX, at);
                self.end(StepOutcome::Done, None, at);
            }
            Event::StepFailed(reason) | Event::TaskFailed(reason) => {
                self.end(StepOutcome::Failed, Some(reason), at);
            }
            Event::TaskCanceled {} => self.end(StepOutcome::Canceled, None, at),
            Event::TaskHeldUp(_)
            | Event::HoldUpEnded {}
            | Event::TaskMoved { .. }
            | Event::ChargingStarted {}
            | Event::TaskAssigned { .. }
            | Event::TaskRouted { .. }
            | Event::EtaRevised { .. }
            | Event::TaskProgressed { step: None, .. }
            | Event::TaskPaused {}
            | Event::TaskResumed {}
            | Event::TaskHeld {}
            | Event::UrgencyChanged { .. }
            | Event::RobotKept { .. }
            | Event::TaskReady {}
            | Event::TaskPicked {}
            | Event::TaskRequeued(_)
            | Event::TaskReleased {}
            | Event::RecipeAdapted(_)
            | Event::SignalReceived(_)
            | Event::GripNoted { .. }
            | Event::RunAbandoned { .. } => {}
        }
    }

    pub fn into_records(self) -> Vec<StepRecord> {
        self.records
    }

    fn begin(&mut self, under_way: UnderWay, at: DateTime) {
        self.under_way = Some(under_way);
        self.begin_next_step(at);
    }

    fn begin_next_step(&mut self, at: DateTime) {
        let Some(under_way) = &mut self.under_way else {
            return;
        };
        let Some(index) = under_way.to_come.next() else {
            return;
        };
        let Some(ListedStep { step, path }) = self.steps.get(index) else {
            return;
        };
        self.records.push(StepRecord {
            step_id: step.step_id.clone(),
            name: step.name.clone(),
            r#type: json!(step.body)["type"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            index,
            path: path.clone(),
            attempt: under_way.attempt,
            task_id: under_way.task_id,
            started_at: at,
            finished_at: None,
            outcome: StepOutcome::Running,
            error_code: None,
            error_message: None,
        });
    }

    /// It never goes beyond the last step of what is under way.
    fn pass_steps_before(&mut self, index: usize, at: DateTime) {
        let has_to_go_on = |under_way: &UnderWay| {
            !under_way.to_come.is_empty() && under_way.to_come.start <= index
        };
        while self.under_way.as_ref().is_some_and(has_to_go_on) {
            self.end_current_step(StepOutcome::Done, None, at);
            self.begin_next_step(at);
        }
    }

    fn end(&mut self, outcome: StepOutcome, reason: Option<Reason>, at: DateTime) {
        if self.under_way.take().is_some() {
            self.end_current_step(outcome, reason, at);
        }
    }

    fn end_current_step(&mut self, outcome: StepOutcome, reason: Option<Reason>, at: DateTime) {
        let Some(record) = self.records.last_mut() else {
            return;
        };
        record.outcome = outcome;
        record.finished_at = Some(at);
        if let Some(reason) = reason {
            record.error_code = Some(reason.code);
            record.error_message = Some(reason.message);
        }
    }
}
