//! The small mission that the benchmarks create and edit.

use retrace_domain::{
    Faults,
    mission::{Command, Details, Event, WrittenStep, read_steps},
};
use uuid::Uuid;

use crate::harness::*;

/// Three steps, as a client sends them. Each variant differs, so that every edit is a change.
pub(crate) fn steps(variant: usize) -> Vec<Value> {
    vec![
        json!({"type": "moveToPoint", "payload": {"x": variant, "y": 2.5}}),
        json!({"type": "hoist", "payload": {"targetMm": 300}}),
        wait_step(1.0),
    ]
}

/// Details with a name that no other mission has.
pub(crate) fn details() -> Details {
    Details {
        name: Uuid::now_v7().to_string(),
        description: None,
        metadata: None,
    }
}

/// The first event of a mission, with the steps of variant 0.
pub(crate) fn created(id: Uuid) -> Event {
    Event::MissionCreated {
        mission_id: id.into(),
        details: details(),
        version_id: Uuid::now_v7().into(),
        parameters: Vec::new(),
        steps: parsed_steps(0).into(),
        taught_in: None,
    }
}

/// The command that replaces the draft's steps with a variant.
pub(crate) fn edit(variant: usize) -> Command {
    Command::SetDraft {
        id: Uuid::now_v7().into(),
        parameters: None,
        steps: parsed_steps(variant),
    }
}

/// The command that publishes a draft which has the steps of this variant.
pub(crate) fn publish(variant: usize) -> Command {
    Command::Publish {
        taught_on: None,
        warnings: Vec::new(),
        steps: parsed_steps(variant).into(),
        derived: Default::default(),
    }
}

fn parsed_steps(variant: usize) -> Vec<WrittenStep> {
    read_steps(steps(variant), &mut Faults::default())
}
