//! The steps that a robot makes for itself, for a task that comes without any.

use retrace_contracts::mission::{Step, StepPayload};

pub(super) fn built_in_step(step_id: &str, step_type: &str, payload: StepPayload) -> Step {
    Step {
        step_id: step_id.into(),
        r#type: step_type.into(),
        payload,
        ..Step::default()
    }
}

pub(super) fn charge_step() -> Step {
    built_in_step("charge", "charge", StepPayload::default())
}

/// The only step of a task whose type the dialect has no steps for. Unless that is also the type of
/// a step, the task fails there with `unsupported_step`.
pub(super) fn fallback_step(task_type: &str) -> Step {
    built_in_step("task", task_type, StepPayload::default())
}
