//! What follows from the commands to a task that the backend runs itself.

use super::{CurrentStep, Event, Phase, Run, Signal, Task, TaskStatus, rules};
use crate::{
    Faults, Reason, Refusal,
    mission::{ParameterType, parameter::MAX_TEXT_CHARS},
};

const MAX_PENDING_SIGNALS: usize = 100;

pub(super) fn receive_signal(task: &Task, signal: Signal) -> Result<Vec<Event>, Refusal> {
    let run = task.run.as_ref().filter(|_| task.is_open());
    let Some(run) = run else {
        let detail = format!("can't signal a run that is {}", task.status);
        return Err(Refusal::conflict("wrong_state", detail));
    };
    if run.pending_signals.len() >= MAX_PENDING_SIGNALS {
        let detail =
            format!("the run has {MAX_PENDING_SIGNALS} signals that it has yet to wait for");
        return Err(Refusal::conflict("too_many_signals", detail));
    }

    let mut faults = Faults::default();
    if ParameterType::of(&signal.value).is_none() {
        faults.add(
            "/value",
            "invalid_value",
            "expected a number, a text, true or false",
        );
    }
    let text = signal.value.as_str().unwrap_or_default();
    faults.check_length("/value", text.chars().count(), MAX_TEXT_CHARS);
    faults.into_result(vec![Event::SignalReceived(signal)])
}

/// A run starts with its first wait, as it does when a robot takes up its first stretch.
pub(super) fn record(task: &Task, event: Event) -> Vec<Event> {
    let starts_it = matches!(event, Event::SignalAwaited { .. }) && task.started_at.is_none();
    if starts_it {
        return vec![Event::TaskStarted {}, event];
    }
    vec![event]
}

/// The events that bring a run level with the task of its stretch.
pub(super) fn follow(task: &Task, stretch: &Task) -> Vec<Event> {
    let Some(run) = &task.run else {
        return Vec::new();
    };
    if run.stretch_task_id() != Some(stretch.task_id) {
        return Vec::new();
    }

    let mut events = Vec::new();
    if task.started_at.is_none() && stretch.started_at.is_some() {
        events.push(Event::TaskStarted {});
    }
    let step =
        step_in_program(run, stretch).filter(|step| task.current_step.as_ref() != Some(step));
    let has_progressed = step.is_some();
    if let Some(step) = step {
        events.push(Event::TaskProgressed {
            progress: task.progress.max(run.share_before(step.index)),
            step: Some(step),
            eta: None,
        });
    }

    match stretch.status {
        TaskStatus::Completed => events.push(Event::StretchCompleted {}),
        TaskStatus::Canceled => events.push(Event::TaskCanceled {}),
        TaskStatus::Failed => events.push(Event::StepFailed(Reason {
            code: stretch.error_code.clone().unwrap_or_default(),
            message: stretch.error_message.clone().unwrap_or_default(),
        })),
        // Progress clears the waiting reason, and a hold overrides it.
        _ if has_progressed || task.is_held() || stretch.is_held() => {}
        TaskStatus::Queued | TaskStatus::Assigned | TaskStatus::Running | TaskStatus::Paused => {
            events.extend(match &stretch.waiting_reason {
                Some(reason) => rules::hold_up(task, reason.clone()),
                None => rules::end_hold_up(task),
            });
        }
    }
    events
}

/// The step that a stretch is at, with the index that it has in the whole program.
fn step_in_program(run: &Run, stretch: &Task) -> Option<CurrentStep> {
    let Phase::Sent {
        first_index,
        skipped,
        ..
    } = run.phase
    else {
        return None;
    };
    let mut step = stretch.current_step.clone()?;
    step.index += first_index + skipped;
    Some(step)
}
