//! Steps, and how they are read from what people write.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    ElementId, Faults, MissionId, TeachPointId,
    robot::{Actuator, CamSide, GripState, HUGE, Snapshot},
};

pub(crate) const MAX_STEPS: usize = 1000;
const MAX_STEP_ID: usize = 64;
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub step_id: String,
    #[serde(flatten)]
    pub action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", content = "payload", rename_all = "camelCase")]
pub enum Action {
    MoveToPoint(Move),
    Hoist(Target),
    Telescope(Target),
    Rotate(Target),
    Grip(Target),
    CamToggle(Cam),
    Wait(Wait),
    Assert(Verification),
    MissionRef(Pin),
}

/// Goes to `x` and `y`, to a teach point, or to a point of the robot's map.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Move {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub x: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_point_id: Option<TeachPointId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_mps: Option<f64>,
}

/// `targetDeg` is for `rotate`, `targetMm` for the other axes, and `state` for `grip`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Target {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<GripState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_point_id: Option<TeachPointId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Cam {
    pub cam_side: CamSide,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Wait {
    pub seconds: f64,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Pin {
    pub mission_id: MissionId,
    pub version: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Verification {
    pub expected: Expected,
    #[serde(default)]
    pub tolerance: Tolerance,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExpectedPose {
    pub x: f64,
    pub y: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Tolerance {
    pub meters: f64,
    pub rad: f64,
    pub mm: f64,
    pub deg: f64,
}

/// A step as it is written. `NAVIGATE`, `ACTUATE` (with `payload.axis`), `WAIT`, `CALL_MISSION` and `ASSERT`
/// are other spellings of `type`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StepInput {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    pub r#type: String,
    pub payload: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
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

impl Expected {
    pub(crate) fn positions(&self) -> impl Iterator<Item = (Actuator, &'static str, f64)> {
        [
            (Actuator::Hoist, "hoistMm", self.hoist_mm),
            (Actuator::Telescope, "telescopeMm", self.telescope_mm),
            (Actuator::Rotate, "rotateDeg", self.rotate_deg),
            (Actuator::Grip, "gripMm", self.grip_mm),
        ]
        .into_iter()
        .filter_map(|(actuator, field, value)| Some((actuator, field, value?)))
    }
}

impl Target {
    pub fn value(&self) -> Option<f64> {
        self.target_mm.or(self.target_deg)
    }

    /// Where the actuator stood in a snapshot, if the snapshot has it.
    pub(crate) fn taught(actuator: Actuator, snapshot: &Snapshot) -> Option<Self> {
        match (actuator, snapshot.position(actuator)) {
            (Actuator::Rotate, target_deg @ Some(_)) => Some(Self {
                target_deg,
                ..Self::default()
            }),
            (_, target_mm @ Some(_)) => Some(Self {
                target_mm,
                ..Self::default()
            }),
            (Actuator::Grip, None) => snapshot.grip_state.map(|state| Self {
                state: Some(state),
                ..Self::default()
            }),
            (_, None) => None,
        }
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

    pub fn actuation(&self) -> Option<(Actuator, &Target)> {
        match self {
            Self::Hoist(target) => Some((Actuator::Hoist, target)),
            Self::Telescope(target) => Some((Actuator::Telescope, target)),
            Self::Rotate(target) => Some((Actuator::Rotate, target)),
            Self::Grip(target) => Some((Actuator::Grip, target)),
            Self::MoveToPoint(_)
            | Self::CamToggle(_)
            | Self::Wait(_)
            | Self::Assert(_)
            | Self::MissionRef(_) => None,
        }
    }

    fn read(kind: &str, mut payload: Value, at: &str, faults: &mut Faults) -> Option<Self> {
        let pointer = format!("{at}/payload");
        let mut kind = kind.to_ascii_lowercase();
        if kind == "actuate" {
            let axis = payload
                .as_object_mut()
                .and_then(|payload| payload.remove("axis"));
            kind = axis
                .as_ref()
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_ascii_lowercase();
            if kind == "cam" {
                kind += "toggle";
            }
            if kind != "camtoggle" && kind.parse::<Actuator>().is_err() {
                faults.add(
                    &format!("{pointer}/axis"),
                    "invalid_value",
                    "expected one of hoist, telescope, rotate, grip, cam",
                );
                return None;
            }
        }
        Some(match (kind.as_str(), kind.parse()) {
            (_, Ok(actuator)) => Self::actuate(actuator, faults.read(&pointer, payload)?),
            ("movetopoint" | "navigate", _) => Self::MoveToPoint(faults.read(&pointer, payload)?),
            ("camtoggle", _) => Self::CamToggle(faults.read(&pointer, payload)?),
            ("wait", _) => Self::Wait(faults.read(&pointer, payload)?),
            ("assert", _) => Self::Assert(faults.read(&pointer, payload)?),
            ("missionref" | "call_mission", _) => Self::MissionRef(faults.read(&pointer, payload)?),
            _ => {
                let detail = "expected one of moveToPoint, hoist, telescope, rotate, grip, camToggle, wait, assert, missionRef";
                faults.add(&format!("{at}/type"), "unknown_step_type", detail);
                return None;
            }
        })
    }

    fn check(&self, at: &str, faults: &mut Faults) {
        match self {
            Self::MoveToPoint(to) => {
                let by_value = to.x.is_some() && to.y.is_some();
                let ways = [
                    to.x.or(to.y).is_some(),
                    to.teach_point_id.is_some(),
                    to.point_id.is_some(),
                ];
                if ways.into_iter().filter(|given| *given).count() != 1 || ways[0] != by_value {
                    faults.add(
                        at,
                        "invalid_value",
                        "give either x and y, or teachPointId, or pointId",
                    );
                }
                for (field, value) in [("x", to.x), ("y", to.y), ("headingRad", to.heading_rad)] {
                    faults.within(&format!("{at}/{field}"), value, -HUGE..=HUGE);
                }
                faults.within(&format!("{at}/speedMps"), to.speed_mps, 0.001..=HUGE);
            }
            Self::Hoist(target) | Self::Telescope(target) => {
                target.check("targetMm", target.target_mm, false, at, faults)
            }
            Self::Rotate(target) => target.check("targetDeg", target.target_deg, false, at, faults),
            Self::Grip(target) => target.check("targetMm", target.target_mm, true, at, faults),
            Self::Wait(wait) => {
                faults.within(&format!("{at}/seconds"), wait.seconds, 0.0..=MAX_SECONDS)
            }
            Self::Assert(verification) => verification.check(at, faults),
            Self::MissionRef(pin) => {
                faults.within(&format!("{at}/version"), f64::from(pin.version), 1.0..=HUGE)
            }
            Self::CamToggle(_) => {}
        }
    }
}

impl Target {
    fn check(
        &self,
        field: &str,
        value: Option<f64>,
        has_state: bool,
        at: &str,
        faults: &mut Faults,
    ) {
        let given = [
            self.target_mm.is_some(),
            self.target_deg.is_some(),
            self.state.is_some(),
            self.teach_point_id.is_some(),
        ];
        let fitting =
            value.is_some() || self.teach_point_id.is_some() || (has_state && self.state.is_some());
        if given.into_iter().filter(|given| *given).count() != 1 || !fitting {
            let state = if has_state { ", or state" } else { "" };
            faults.add(
                &format!("{at}/{field}"),
                "invalid_value",
                format!("give either {field}{state}, or teachPointId"),
            );
        }
        faults.within(&format!("{at}/{field}"), value, -HUGE..=HUGE);
    }
}

impl Verification {
    fn check(&self, at: &str, faults: &mut Faults) {
        if self.expected == Expected::default() {
            faults.add(
                &format!("{at}/expected"),
                "invalid_value",
                "expects nothing",
            );
        }
        let Tolerance {
            meters,
            rad,
            mm,
            deg,
        } = self.tolerance;
        for (field, value) in [("meters", meters), ("rad", rad), ("mm", mm), ("deg", deg)] {
            faults.within(&format!("{at}/tolerance/{field}"), value, 0.0..=HUGE);
        }
    }
}

impl Step {
    pub(crate) fn pin(&self) -> Option<Pin> {
        if let Action::MissionRef(pin) = self.action {
            Some(pin)
        } else {
            None
        }
    }

    pub fn teach_point(&self) -> Option<TeachPointId> {
        if let Action::MoveToPoint(to) = &self.action {
            to.teach_point_id
        } else {
            self.action.actuation()?.1.teach_point_id
        }
    }

    /// Whether it names a place by numbers, which mean something on one map alone.
    pub(crate) fn has_coordinates(&self) -> bool {
        let moves_to_them = matches!(self.action, Action::MoveToPoint(Move { x: Some(_), .. }));
        moves_to_them
            || self
                .expectations()
                .any(|(_, expected)| expected.pose.is_some())
    }

    /// Each state that the step checks, with where it stands in the step.
    pub(crate) fn expectations(&self) -> impl Iterator<Item = (&'static str, &Expected)> {
        let asserted = if let Action::Assert(assert) = &self.action {
            Some(("payload", &assert.expected))
        } else {
            None
        };
        asserted.into_iter().chain(
            self.verification
                .iter()
                .map(|verification| ("verification", &verification.expected)),
        )
    }
}

/// The first of `step-N`, `step-N+1`, ... that is free.
pub(crate) fn free_step_id(taken: &mut HashSet<String>, from: usize) -> String {
    (from..)
        .map(|n| format!("step-{n}"))
        .find(|id| taken.insert(id.clone()))
        .unwrap_or_default()
}

/// Reads the steps at `/steps`, and adds a fault for everything that is wrong with them.
pub fn read_steps(inputs: Vec<Value>, faults: &mut Faults) -> Vec<Step> {
    if inputs.len() > MAX_STEPS {
        faults.beyond(
            "/steps",
            "too_many_steps",
            "the number of steps",
            inputs.len() as f64,
            MAX_STEPS as f64,
        );
        return Vec::new();
    }
    let mut taken: HashSet<String> = inputs
        .iter()
        .filter_map(|input| input["stepId"].as_str())
        .map(str::to_owned)
        .collect();
    let mut seen = HashSet::new();
    let read = |(index, input): (usize, Value)| {
        let at = format!("/steps/{index}");
        let StepInput {
            step_id,
            r#type,
            payload,
            mut required_time_seconds,
            verification,
        } = faults.read(&at, input)?;
        let step_id = step_id.unwrap_or_else(|| free_step_id(&mut taken, index + 1));
        // A slash joins the ids of nested steps.
        if !(1..=MAX_STEP_ID).contains(&step_id.len())
            || step_id.contains(|c: char| c == '/' || c.is_control())
        {
            faults.add(
                &format!("{at}/stepId"),
                "invalid_value",
                "a step id is 1 to 64 bytes, with no slash",
            );
        } else if !seen.insert(step_id.clone()) {
            faults.add(
                &format!("{at}/stepId"),
                "duplicate_step_id",
                format!("another step has the id {step_id}"),
            );
        }
        faults.within(
            &format!("{at}/requiredTimeSeconds"),
            required_time_seconds,
            0.0..=MAX_SECONDS,
        );
        if let Some(verification) = &verification {
            verification.check(&format!("{at}/verification"), faults);
        }
        let action = Action::read(&r#type, payload, &at, faults)?;
        action.check(&format!("{at}/payload"), faults);
        if let Action::Wait(wait) = &action {
            required_time_seconds = Some(wait.seconds);
        }
        Some(Step {
            step_id,
            action,
            required_time_seconds,
            verification,
        })
    };
    inputs.into_iter().enumerate().filter_map(read).collect()
}
