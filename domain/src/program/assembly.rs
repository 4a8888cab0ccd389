//! Makes a program of the nodes that the binder has gathered, and works out what follows from them.

use std::{collections::BTreeSet, sync::Arc};

use super::{Leaf, Node, Program, leaves_of};
use crate::{
    Faults, Refusal,
    mission::{Arguments, FlatStep, Pin, Plan},
};

/// Leaves room for an envelope, and for longer spellings, in the 1 MiB that NATS allows by default.
const MAX_FLAT_BYTES: usize = 900_000;

pub(super) struct Assembly {
    pub(super) nodes: Vec<Node>,
    /// The version under whose name robots get the steps.
    pub(super) pin: Pin,
    pub(super) taught_on: BTreeSet<String>,
    pub(super) step_count: usize,
    pub(super) arguments: Arguments,
    pub(super) signal_names: BTreeSet<String>,
}

impl Assembly {
    pub(super) fn into_program(self) -> Result<Program, Refusal> {
        let leaves = leaves_of(&self.nodes);
        let robot_steps = Plan {
            mission_id: self.pin.mission_id,
            version: self.pin.version,
            steps: steps_for_robots(&leaves),
            taught_on: self.taught_on,
        };
        check_encoded_size(&robot_steps.steps)?;

        let has_custom_actions = leaves.iter().any(|leaf| matches!(leaf, Leaf::Action(_)));
        Ok(Program {
            fingerprint_of_demands: robot_steps.fingerprint_of_demands()
                ^ u64::from(has_custom_actions),
            has_custom_actions,
            robot_steps,
            nodes: self.nodes,
            step_count: self.step_count,
            arguments: self.arguments,
            signal_names: self.signal_names,
        })
    }
}

fn steps_for_robots(leaves: &[&Leaf]) -> Arc<[FlatStep]> {
    if let [Leaf::Stretch(only)] = leaves {
        return only.steps.clone();
    }
    let mut steps = Vec::new();
    for leaf in leaves {
        if let Leaf::Stretch(stretch) = leaf {
            steps.extend_from_slice(&stretch.steps);
        }
    }
    steps.into()
}

/// Refuses steps that would not fit into one message.
fn check_encoded_size(flat_steps: &[FlatStep]) -> Result<(), Refusal> {
    let mut bytes = 0;
    for flat in flat_steps {
        if let Ok(json) = serde_json::to_vec(&flat.step) {
            bytes += json.len() + ",".len();
        }
    }

    let mut faults = Faults::default();
    if bytes > MAX_FLAT_BYTES {
        let what = "the size in bytes";
        let limit = MAX_FLAT_BYTES as f64;
        faults.add_over_limit("/steps", "mission_too_large", what, bytes as f64, limit);
    }
    faults.require_none()
}
