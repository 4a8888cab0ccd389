//! Reads steps from what people write, and checks all that needs no other mission and no robot.
//!
//! Each `pointer` is the JSON pointer to the thing that is read or checked.

use std::{collections::HashSet, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Action, Expected, MAX_STEPS, Move, Step, Target, Verification, free_step_id};
use crate::{
    Faults,
    robot::{Actuator, MAX_MAGNITUDE},
};

const MAX_STEP_ID_BYTES: usize = 64;
/// Up to a day.
const DURATIONS_SECONDS: RangeInclusive<f64> = 0.0..=86_400.0;
const SPEEDS_MPS: RangeInclusive<f64> = 0.001..=MAX_MAGNITUDE;
const POSITIONS: RangeInclusive<f64> = -MAX_MAGNITUDE..=MAX_MAGNITUDE;
const TOLERANCES: RangeInclusive<f64> = 0.0..=MAX_MAGNITUDE;
pub(super) const VERSION_NUMBERS: RangeInclusive<f64> = 1.0..=MAX_MAGNITUDE;

/// A step as it is written. `NAVIGATE`, `ACTUATE` (with `payload.axis`), `WAIT`, `CALL_MISSION` and
/// `ASSERT` are other spellings of `type`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StepInput {
    // A step with none is given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    pub r#type: String,
    // Its shape depends on `type`, so it is read once that is known.
    pub payload: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

/// Reads the steps at `/steps`, and adds a fault for everything that is wrong with them.
pub fn read_steps(inputs: Vec<Value>, faults: &mut Faults) -> Vec<Step> {
    if inputs.len() > MAX_STEPS {
        let count = inputs.len() as f64;
        let what = "the number of steps";
        faults.add_over_limit("/steps", "too_many_steps", what, count, MAX_STEPS as f64);
        return Vec::new();
    }

    let mut step_ids = StepIds::given_in(&inputs);
    let mut steps = Vec::new();
    for (index, input) in inputs.into_iter().enumerate() {
        if let Some(step) = read_step(index, input, &mut step_ids, faults) {
            steps.push(step);
        }
    }
    steps
}

fn read_step(
    index: usize,
    input: Value,
    step_ids: &mut StepIds,
    faults: &mut Faults,
) -> Option<Step> {
    let pointer = format!("/steps/{index}");
    let input: StepInput = faults.read(&pointer, input)?;

    let step_id = input.step_id.unwrap_or_else(|| step_ids.generate(index));
    step_ids.check(&step_id, &format!("{pointer}/stepId"), faults);

    let time_pointer = format!("{pointer}/requiredTimeSeconds");
    faults.check_range(
        &time_pointer,
        input.required_time_seconds,
        DURATIONS_SECONDS,
    );
    if let Some(verification) = &input.verification {
        check_verification(verification, &format!("{pointer}/verification"), faults);
    }

    let action = read_action(&input.r#type, input.payload, &pointer, faults)?;
    check_action(&action, &format!("{pointer}/payload"), faults);

    let required_time_seconds = if let Action::Wait(wait) = &action {
        Some(wait.seconds)
    } else {
        input.required_time_seconds
    };
    Some(Step {
        step_id,
        action,
        required_time_seconds,
        verification: input.verification,
    })
}

/// Keeps the ids of one list of steps unique.
struct StepIds {
    /// Has the ids of later steps too, so that a generated id never takes one of theirs.
    taken: HashSet<String>,
    /// The ids of the steps that have been read.
    seen: HashSet<String>,
}

impl StepIds {
    fn given_in(inputs: &[Value]) -> Self {
        let given = inputs.iter().filter_map(|input| input["stepId"].as_str());
        Self {
            taken: given.map(str::to_owned).collect(),
            seen: HashSet::new(),
        }
    }

    fn generate(&mut self, step_index: usize) -> String {
        free_step_id(&mut self.taken, step_index + 1)
    }

    fn check(&mut self, step_id: &str, pointer: &str, faults: &mut Faults) {
        // A slash joins the ids of nested steps.
        let is_forbidden = |character: char| character == '/' || character.is_control();
        if !(1..=MAX_STEP_ID_BYTES).contains(&step_id.len()) || step_id.contains(is_forbidden) {
            let detail = "a step id is 1 to 64 bytes, with no slash";
            faults.add(pointer, "invalid_value", detail);
            return;
        }

        let is_new = self.seen.insert(step_id.to_owned());
        if !is_new {
            let detail = format!("another step has the id {step_id}");
            faults.add(pointer, "duplicate_step_id", detail);
        }
    }
}

fn read_action(
    step_type: &str,
    mut payload: Value,
    step_pointer: &str,
    faults: &mut Faults,
) -> Option<Action> {
    let pointer = format!("{step_pointer}/payload");
    let mut step_type = step_type.to_ascii_lowercase();
    if step_type == "actuate" {
        step_type = take_axis_as_step_type(&mut payload, &pointer, faults)?;
    }

    if let Ok(actuator) = step_type.parse::<Actuator>() {
        let target = faults.read(&pointer, payload)?;
        return Some(Action::actuate(actuator, target));
    }
    match step_type.as_str() {
        "movetopoint" | "navigate" => faults.read(&pointer, payload).map(Action::MoveToPoint),
        "camtoggle" => faults.read(&pointer, payload).map(Action::CamToggle),
        "wait" => faults.read(&pointer, payload).map(Action::Wait),
        "assert" => faults.read(&pointer, payload).map(Action::Assert),
        "missionref" | "call_mission" => faults.read(&pointer, payload).map(Action::MissionRef),
        _ => {
            let detail = "expected one of moveToPoint, hoist, telescope, rotate, grip, camToggle, \
                          wait, assert, missionRef";
            faults.add(&format!("{step_pointer}/type"), "unknown_step_type", detail);
            None
        }
    }
}

/// Removes `axis` from the payload of an `ACTUATE` step. Returns the step type that it stands for,
/// in lower case.
fn take_axis_as_step_type(
    payload: &mut Value,
    pointer: &str,
    faults: &mut Faults,
) -> Option<String> {
    let axis = payload
        .as_object_mut()
        .and_then(|fields| fields.remove("axis"));
    let axis = axis.as_ref().and_then(Value::as_str).unwrap_or_default();
    let axis = axis.to_ascii_lowercase();

    if axis == "cam" || axis == "camtoggle" {
        return Some("camtoggle".to_owned());
    }
    if axis.parse::<Actuator>().is_err() {
        let detail = "expected one of hoist, telescope, rotate, grip, cam";
        faults.add(&format!("{pointer}/axis"), "invalid_value", detail);
        return None;
    }
    Some(axis)
}

fn check_action(action: &Action, pointer: &str, faults: &mut Faults) {
    match action {
        Action::MoveToPoint(to) => check_move(to, pointer, faults),
        Action::Hoist(target) => check_target(Actuator::Hoist, target, pointer, faults),
        Action::Telescope(target) => check_target(Actuator::Telescope, target, pointer, faults),
        Action::Rotate(target) => check_target(Actuator::Rotate, target, pointer, faults),
        Action::Grip(target) => check_target(Actuator::Grip, target, pointer, faults),
        Action::CamToggle(_) => {}
        Action::Wait(wait) => {
            let pointer = format!("{pointer}/seconds");
            faults.check_range(&pointer, wait.seconds, DURATIONS_SECONDS);
        }
        Action::Assert(assertion) => check_verification(assertion, pointer, faults),
        Action::MissionRef(pin) => {
            let pointer = format!("{pointer}/version");
            faults.check_range(&pointer, f64::from(pin.version), VERSION_NUMBERS);
        }
    }
}

fn check_move(to: &Move, pointer: &str, faults: &mut Faults) {
    let has_both_coordinates_or_none = to.x.is_some() == to.y.is_some();
    let has_one_goal = exactly_one(&[
        to.x.is_some(),
        to.teach_point_id.is_some(),
        to.point_id.is_some(),
    ]);
    if !has_both_coordinates_or_none || !has_one_goal {
        let detail = "give either x and y, or teachPointId, or pointId";
        faults.add(pointer, "invalid_value", detail);
    }

    faults.check_range(&format!("{pointer}/x"), to.x, POSITIONS);
    faults.check_range(&format!("{pointer}/y"), to.y, POSITIONS);
    faults.check_range(&format!("{pointer}/headingRad"), to.heading_rad, POSITIONS);
    faults.check_range(&format!("{pointer}/speedMps"), to.speed_mps, SPEEDS_MPS);
}

fn check_target(actuator: Actuator, target: &Target, pointer: &str, faults: &mut Faults) {
    let field = actuator.target_field();
    let pointer = format!("{pointer}/{field}");
    let position = match actuator {
        Actuator::Rotate => target.target_deg,
        Actuator::Hoist | Actuator::Telescope | Actuator::Grip => target.target_mm,
    };
    let takes_state = actuator == Actuator::Grip;

    let has_one_goal = exactly_one(&[
        target.target_mm.is_some(),
        target.target_deg.is_some(),
        target.state.is_some(),
        target.teach_point_id.is_some(),
    ]);
    let suits_actuator = position.is_some()
        || target.teach_point_id.is_some()
        || (takes_state && target.state.is_some());
    if !has_one_goal || !suits_actuator {
        let or_state = if takes_state { ", or state" } else { "" };
        let detail = format!("give either {field}{or_state}, or teachPointId");
        faults.add(&pointer, "invalid_value", detail);
    }

    faults.check_range(&pointer, position, POSITIONS);
}

fn check_verification(verification: &Verification, pointer: &str, faults: &mut Faults) {
    if verification.expected == Expected::default() {
        let pointer = format!("{pointer}/expected");
        faults.add(&pointer, "invalid_value", "expects nothing");
    }

    let tolerance = &verification.tolerance;
    let pointer = format!("{pointer}/tolerance");
    faults.check_range(&format!("{pointer}/meters"), tolerance.meters, TOLERANCES);
    faults.check_range(&format!("{pointer}/rad"), tolerance.rad, TOLERANCES);
    faults.check_range(&format!("{pointer}/mm"), tolerance.mm, TOLERANCES);
    faults.check_range(&format!("{pointer}/deg"), tolerance.deg, TOLERANCES);
}

fn exactly_one(conditions: &[bool]) -> bool {
    conditions.iter().filter(|&&holds| holds).count() == 1
}
