//! A plain step, as a robot is sent it: what it does, and what must hold afterwards.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ElementId, MissionId, TeachPointId,
    robot::{Actuator, CamSide, GripState, Snapshot},
};

/// The most steps that one version may have, not counting those of nested missions.
pub(crate) const MAX_STEPS: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    // Unique within its task.
    pub step_id: String,
    #[serde(flatten)]
    pub action: Action,
    // The least time that the step takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    // What must hold once the action is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "camelCase")]
pub enum Action {
    MoveToPoint(Move),
    Hoist(Target),
    Telescope(Target),
    Rotate(Target),
    Grip(Target),
    CamToggle(Cam),
    Wait(Wait),
    // Does nothing but check the robot's state.
    Assert(Verification),
}

/// Goes to `x` and `y`, to a teach point, or to a point of the robot's map.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub x: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
    /// The level of `x` and `y`. With none, the robot stays on the one that it is on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_point_id: Option<TeachPointId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_mps: Option<f64>,
}

/// `targetDeg` is for `rotate`, `targetMm` for the other axes, and `state` for `grip`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<GripState>,
    // Takes the target from this teach point when the mission is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_point_id: Option<TeachPointId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cam {
    pub cam_side: CamSide,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub seconds: f64,
}

// A reference to one version of a mission. It stays there when later versions are published.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    pub mission_id: MissionId,
    pub version: u32,
}

// A state that the robot must be in, and how far it may be off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    pub expected: Expected,
    #[serde(default)]
    pub tolerance: Tolerance,
}

// What is left out is not checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Expected {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<ExpectedPose>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_mm: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExpectedPose {
    pub x: f64,
    pub y: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
}

// `meters` and `rad` are for the pose, and `mm` and `deg` for the actuators.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Tolerance {
    pub meters: f64,
    pub rad: f64,
    pub mm: f64,
    pub deg: f64,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self {
            meters: 0.05,
            rad: 0.05,
            mm: 5.0,
            deg: 2.0,
        }
    }
}

/// A position that a step expects an actuator to be at.
pub(super) struct ExpectedPosition {
    pub(super) actuator: Actuator,
    pub(super) position: f64,
    /// Where the step's JSON has it, such as `verification/expected/hoistMm`.
    pub(super) field: String,
}

impl Step {
    /// A step with no required time and no verification.
    pub(crate) fn new(step_id: String, action: Action) -> Self {
        Self {
            step_id,
            action,
            required_time_seconds: None,
            verification: None,
        }
    }

    /// What it checks, as an `assert` step and in its verification, each with the field that has it.
    pub(crate) fn checks(&self) -> Vec<(&'static str, &Verification)> {
        let mut checks = Vec::new();
        if let Action::Assert(assertion) = &self.action {
            checks.push(("payload", assertion));
        }
        if let Some(verification) = &self.verification {
            checks.push(("verification", verification));
        }
        checks
    }

    /// Each actuator position that it checks, as an `assert` step or in its verification.
    pub(super) fn expected_positions(&self) -> Vec<ExpectedPosition> {
        let mut positions = Vec::new();
        for (field, check) in self.checks() {
            positions.extend(check.expected.positions(field));
        }
        positions
    }
}

impl Action {
    pub(crate) fn actuate(actuator: Actuator, target: Target) -> Self {
        match actuator {
            Actuator::Hoist => Self::Hoist(target),
            Actuator::Telescope => Self::Telescope(target),
            Actuator::Rotate => Self::Rotate(target),
            Actuator::Grip => Self::Grip(target),
        }
    }

    /// The actuator that it drives, and where to.
    pub fn actuation(&self) -> Option<(Actuator, &Target)> {
        match self {
            Self::Hoist(target) => Some((Actuator::Hoist, target)),
            Self::Telescope(target) => Some((Actuator::Telescope, target)),
            Self::Rotate(target) => Some((Actuator::Rotate, target)),
            Self::Grip(target) => Some((Actuator::Grip, target)),
            Self::MoveToPoint(_) | Self::CamToggle(_) | Self::Wait(_) | Self::Assert(_) => None,
        }
    }
}

impl Target {
    /// The position to go to, in the actuator's own unit.
    pub fn value(&self) -> Option<f64> {
        self.target_mm.or(self.target_deg)
    }

    /// Where the actuator stood in a snapshot, if the snapshot has it.
    pub(crate) fn taught(actuator: Actuator, snapshot: &Snapshot) -> Option<Self> {
        let mut target = Self::default();
        match snapshot.position(actuator) {
            Some(degrees) if actuator == Actuator::Rotate => target.target_deg = Some(degrees),
            Some(millimeters) => target.target_mm = Some(millimeters),
            None if actuator == Actuator::Grip => target.state = Some(snapshot.grip_state?),
            None => return None,
        }
        Some(target)
    }
}

impl Expected {
    /// `parent_field` is the field of the step that holds this.
    pub(super) fn positions(&self, parent_field: &str) -> Vec<ExpectedPosition> {
        let fields = [
            (Actuator::Hoist, "hoistMm", self.hoist_mm),
            (Actuator::Telescope, "telescopeMm", self.telescope_mm),
            (Actuator::Rotate, "rotateDeg", self.rotate_deg),
            (Actuator::Grip, "gripMm", self.grip_mm),
        ];

        let mut positions = Vec::new();
        for (actuator, name, position) in fields {
            if let Some(position) = position {
                let field = format!("{parent_field}/expected/{name}");
                positions.push(ExpectedPosition {
                    actuator,
                    position,
                    field,
                });
            }
        }
        positions
    }
}

/// Takes the first id of the form `step-N` that is free, counting up from `first_number`.
pub(crate) fn free_step_id(taken: &mut HashSet<String>, first_number: usize) -> String {
    let mut number = first_number;
    loop {
        let step_id = format!("step-{number}");
        if taken.insert(step_id.clone()) {
            return step_id;
        }
        number += 1;
    }
}
