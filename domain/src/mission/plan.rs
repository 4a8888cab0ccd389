//! A plan: the one flat list of plain steps that a robot is sent for a task.

use std::{collections::BTreeSet, sync::Arc};

use super::{Action, Step};
use crate::{Fault, Hop, MissionId, robot::Capabilities};

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub mission_id: MissionId,
    pub version: u32,
    pub steps: Arc<[FlatStep]>,
    /// The names of the maps that its coordinates were taught on. It runs only there.
    pub taught_on: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FlatStep {
    /// Its id joins the step ids along `path` with slashes, and the round of each `repeat`.
    pub step: Step,
    pub name: Option<String>,
    /// The steps that lead to it, and then the step itself.
    pub path: Vec<Hop>,
    pub(crate) source: StepSource,
}

/// Where a flat step and its values come from, so that a fault can point there.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct StepSource {
    /// To the step in the outermost mission, or to the call there that leads to it.
    pub(crate) pointer: String,
    pub(crate) is_in_outermost_mission: bool,
    pub(crate) filled: Vec<FilledField>,
}

/// A field that was open in the written step.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FilledField {
    /// Such as `payload/targetMm`.
    pub(crate) field: String,
    /// The parameter that gave the value, by its name in the step's own mission.
    pub(crate) reference: Option<String>,
    /// The argument of the run that the value goes back to.
    pub(crate) argument: Option<String>,
    /// There is no run yet, and the value only stands in.
    pub(crate) is_guess: bool,
}

impl FlatStep {
    /// A step that is in no mission.
    pub(crate) fn built_in(step_id: &str, action: Action) -> Self {
        Self {
            step: Step::new(step_id.to_owned(), action),
            name: None,
            path: Vec::new(),
            source: StepSource::default(),
        }
    }

    /// Whether a field of it, or a part of that field, has a value that only stands in.
    pub(super) fn is_guessed(&self, field: &str) -> bool {
        let mut filled = self.source.filled.iter();
        filled.any(|filled| filled.is_guess && filled.field.starts_with(field))
    }
}

impl StepSource {
    /// The JSON pointer to a field of the step. For a step of a nested mission it stops at the call
    /// that leads there, and a fault's path tells the rest.
    pub(crate) fn pointer_to(&self, field: &str) -> String {
        if self.is_in_outermost_mission {
            format!("{}/{field}", self.pointer)
        } else {
            self.pointer.clone()
        }
    }

    /// Gives a fault in a field its place, and names the parameter that the value came from.
    pub(crate) fn locate(&self, fault: &mut Fault, field: &str, path: &[Hop]) {
        fault.pointer = self.pointer_to(field);
        fault.path = path.to_vec();

        let Some(filled) = self.filled.iter().find(|filled| filled.field == field) else {
            return;
        };
        if let Some(reference) = &filled.reference {
            fault.detail += &format!(", from `{reference}`");
        }
        if let Some(argument) = &filled.argument {
            fault.pointer = format!("/arguments/{argument}");
        }
    }
}

impl Plan {
    pub fn required_capabilities(&self) -> Capabilities {
        let mut required = Capabilities::default();
        for FlatStep { step, .. } in self.steps.iter() {
            for expected in step.expected_positions() {
                *required.flag(expected.actuator) = true;
            }
            if let Some((actuator, _)) = step.action.actuation() {
                *required.flag(actuator) = true;
            }
            if matches!(step.action, Action::CamToggle(_)) {
                required.has_cam_toggle = true;
            }
        }
        required
    }

    pub fn action_seconds(&self) -> f64 {
        action_seconds(&self.steps)
    }
}

/// The required times of all steps but moves.
pub(crate) fn action_seconds(steps: &[FlatStep]) -> f64 {
    let mut seconds = 0.0;
    for FlatStep { step, .. } in steps {
        if !matches!(step.action, Action::MoveToPoint(_)) {
            seconds += step.required_time_seconds.unwrap_or(0.0);
        }
    }
    seconds
}
