//! Reads and checks the parts of a step that have no open values: when a draft is saved, and again
//! when a run has filled them in.
//!
//! Each `pointer` is the JSON pointer to the thing that is read or checked.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::{
    Action, CustomAction, Expected, Move, SignalWait, Target, Verification,
    parameter::MAX_TEXT_CHARS,
};
use crate::{
    Faults,
    robot::{Actuator, MAX_MAGNITUDE},
};

/// Up to a day.
pub(super) const DURATIONS_SECONDS: RangeInclusive<f64> = 0.0..=86_400.0;
const SPEEDS_MPS: RangeInclusive<f64> = 0.001..=MAX_MAGNITUDE;
const POSITIONS: RangeInclusive<f64> = -MAX_MAGNITUDE..=MAX_MAGNITUDE;
const TOLERANCES: RangeInclusive<f64> = 0.0..=MAX_MAGNITUDE;
const ATTEMPTS: RangeInclusive<f64> = 1.0..=100.0;
pub(crate) const MAX_ACTION_PARAMETER_BYTES: usize = 16 * 1024;

/// Reads one part of a step, and adds a fault for all that is wrong with it.
pub(crate) type Reader<T> = fn(Value, &str, &mut Faults) -> Option<T>;

/// Reads an object with a step's `type` and `payload`. `step_pointer` leads to the step.
pub(crate) fn read_action(
    mut step: Value,
    step_pointer: &str,
    faults: &mut Faults,
) -> Option<Action> {
    let pointer = format!("{step_pointer}/payload");
    let payload = step["payload"].take();
    let step_type = step["type"]
        .as_str()
        .unwrap_or_default()
        .to_ascii_lowercase();

    let action = if let Ok(actuator) = step_type.parse::<Actuator>() {
        Action::actuate(actuator, faults.read(&pointer, payload)?)
    } else {
        match step_type.as_str() {
            "movetopoint" | "navigate" => Action::MoveToPoint(faults.read(&pointer, payload)?),
            "camtoggle" => Action::CamToggle(faults.read(&pointer, payload)?),
            "wait" => Action::Wait(faults.read(&pointer, payload)?),
            "assert" => Action::Assert(faults.read(&pointer, payload)?),
            _ => {
                let detail = "expected one of moveToPoint, hoist, telescope, rotate, grip, \
                              camToggle, wait, assert, missionRef, if, repeat, try, \
                              waitForSignal, action";
                faults.add(&format!("{step_pointer}/type"), "unknown_step_type", detail);
                return None;
            }
        }
    };
    check_action(&action, &pointer, faults);
    Some(action)
}

pub(crate) fn read_verification(
    json: Value,
    pointer: &str,
    faults: &mut Faults,
) -> Option<Verification> {
    let verification = faults.read(pointer, json)?;
    check_verification(&verification, pointer, faults);
    Some(verification)
}

pub(crate) fn read_signal_wait(
    json: Value,
    pointer: &str,
    faults: &mut Faults,
) -> Option<SignalWait> {
    let mut wait: SignalWait = faults.read(pointer, json)?;
    wait.name = faults.check_name(&format!("{pointer}/name"), &wait.name);

    let prompt_chars = wait.prompt.as_ref().map_or(0, |text| text.chars().count());
    faults.check_length(&format!("{pointer}/prompt"), prompt_chars, MAX_TEXT_CHARS);

    let timeout_pointer = format!("{pointer}/timeoutSeconds");
    faults.check_range(&timeout_pointer, wait.timeout_seconds, DURATIONS_SECONDS);
    Some(wait)
}

pub(crate) fn read_custom_action(
    json: Value,
    pointer: &str,
    faults: &mut Faults,
) -> Option<CustomAction> {
    let action: CustomAction = faults.read(pointer, json)?;
    faults.check_name(&format!("{pointer}/actionType"), &action.action_type);

    let parameters = action.parameters.as_ref();
    let bytes = parameters.map_or(0, |parameters| parameters.to_string().len());
    faults.check_length(
        &format!("{pointer}/parameters"),
        bytes,
        MAX_ACTION_PARAMETER_BYTES,
    );
    Some(action)
}

/// How large it may be follows from the steps that it repeats.
pub(crate) fn read_times(json: Value, pointer: &str, faults: &mut Faults) -> Option<u32> {
    faults.read(pointer, json)
}

pub(crate) fn read_attempts(json: Value, pointer: &str, faults: &mut Faults) -> Option<u32> {
    let attempts: u32 = faults.read(pointer, json)?;
    faults.check_range(pointer, f64::from(attempts), ATTEMPTS);
    Some(attempts)
}

pub(crate) fn read_flag(json: Value, pointer: &str, faults: &mut Faults) -> Option<bool> {
    faults.read(pointer, json)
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
        let detail = "give either x and y, or point, or pointId, or teachPointId";
        faults.add(pointer, "invalid_value", detail);
    }

    if let Some(level) = &to.level {
        faults.check_name(&format!("{pointer}/level"), level);
        if to.point_id.is_some() {
            faults.add(
                &format!("{pointer}/level"),
                "invalid_value",
                "a point has its own level",
            );
        }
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
