//! Writes a mission's steps for the wire. The dialects differ only in how they name a step's type
//! and its axis.
//!
//! A step's teach point means nothing to a robot, and is left out.

use retrace_contracts::mission as wire;
use retrace_domain::mission::{Action, Expected, Step, Tolerance, Verification};

use super::to_wire;

pub(super) fn v1_step(step: &Step) -> wire::Step {
    let step_type = match step.action {
        Action::MoveToPoint(_) => "moveToPoint",
        Action::Hoist(_) => "hoist",
        Action::Telescope(_) => "telescope",
        Action::Rotate(_) => "rotate",
        Action::Grip(_) => "grip",
        Action::CamToggle(_) => "camToggle",
        Action::Wait(_) => "wait",
        Action::Assert(_) => "assert",
    };
    wire_step(step, step_type)
}

pub(super) fn classic_step(step: &Step) -> wire::Step {
    let actuate = |axis: &str| {
        let mut written = wire_step(step, "ACTUATE");
        written.payload.axis = Some(axis.to_owned());
        written
    };
    match step.action {
        Action::MoveToPoint(_) => wire_step(step, "NAVIGATE"),
        Action::Hoist(_) => actuate("hoist"),
        Action::Telescope(_) => actuate("telescope"),
        Action::Rotate(_) => actuate("rotate"),
        Action::Grip(_) => actuate("grip"),
        Action::CamToggle(_) => actuate("cam"),
        Action::Wait(_) => wire_step(step, "WAIT"),
        Action::Assert(_) => wire_step(step, "ASSERT"),
    }
}

fn wire_step(step: &Step, step_type: &str) -> wire::Step {
    wire::Step {
        step_id: step.step_id.clone(),
        r#type: step_type.to_owned(),
        payload: payload(&step.action),
        required_time_seconds: step.required_time_seconds,
        verification: step.verification.as_ref().map(verification),
    }
}

fn payload(action: &Action) -> wire::StepPayload {
    match action {
        Action::MoveToPoint(destination) => wire::StepPayload {
            x: destination.x,
            y: destination.y,
            heading_rad: destination.heading_rad,
            speed_mps: destination.speed_mps,
            point_id: destination.point_id.map(|id| id.to_string()),
            ..wire::StepPayload::default()
        },
        Action::Hoist(target)
        | Action::Telescope(target)
        | Action::Rotate(target)
        | Action::Grip(target) => wire::StepPayload {
            target_mm: target.target_mm,
            target_deg: target.target_deg,
            state: target.state.map(to_wire::grip_state),
            ..wire::StepPayload::default()
        },
        Action::CamToggle(cam) => wire::StepPayload {
            cam_side: Some(to_wire::cam_side(cam.cam_side)),
            ..wire::StepPayload::default()
        },
        Action::Wait(wait) => wire::StepPayload {
            seconds: Some(wait.seconds),
            ..wire::StepPayload::default()
        },
        Action::Assert(assertion) => wire::StepPayload {
            expected: Some(expected(&assertion.expected)),
            tolerance: Some(tolerance(&assertion.tolerance)),
            ..wire::StepPayload::default()
        },
    }
}

fn verification(verification: &Verification) -> wire::Verification {
    wire::Verification {
        expected: expected(&verification.expected),
        tolerance: tolerance(&verification.tolerance),
    }
}

fn expected(expected: &Expected) -> wire::Expected {
    let pose = expected.pose.as_ref().map(|pose| wire::ExpectedPose {
        x: pose.x,
        y: pose.y,
        heading_rad: pose.heading_rad,
    });
    wire::Expected {
        pose,
        hoist_mm: expected.hoist_mm,
        telescope_mm: expected.telescope_mm,
        rotate_deg: expected.rotate_deg,
        grip_mm: expected.grip_mm,
    }
}

fn tolerance(tolerance: &Tolerance) -> wire::Tolerance {
    wire::Tolerance {
        meters: Some(tolerance.meters),
        rad: Some(tolerance.rad),
        mm: Some(tolerance.mm),
        deg: Some(tolerance.deg),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const ID: &str = "0195f3a0-0000-7000-8000-00000000000a";

    struct Case {
        step: Step,
        classic_type: &'static str,
        classic_axis: Option<&'static str>,
    }

    /// Every field has a value of its own, so that two that are mixed up show.
    fn full_verification() -> Value {
        json!({
            "expected": {
                "pose": {"x": 1.0, "y": 2.0, "headingRad": 3.0},
                "hoistMm": 4.0, "telescopeMm": 5.0, "rotateDeg": 6.0, "gripMm": 7.0,
            },
            "tolerance": {"meters": 0.1, "rad": 0.2, "mm": 0.3, "deg": 0.4},
        })
    }

    /// Each type of step, with and without the optional parts that all steps have.
    fn cases() -> Vec<Case> {
        let coordinates = json!({"x": 1.0, "y": 2.0, "headingRad": 3.0, "speedMps": 0.5});
        let short_assertion = json!({"expected": {"pose": {"x": 1.0, "y": 2.0}}});
        let rows = [
            ("moveToPoint", coordinates, "NAVIGATE", None),
            ("moveToPoint", json!({"pointId": ID}), "NAVIGATE", None),
            ("moveToPoint", json!({"teachPointId": ID}), "NAVIGATE", None),
            ("hoist", json!({"targetMm": 1.0}), "ACTUATE", Some("hoist")),
            (
                "hoist",
                json!({"teachPointId": ID}),
                "ACTUATE",
                Some("hoist"),
            ),
            (
                "telescope",
                json!({"targetMm": 2.0}),
                "ACTUATE",
                Some("telescope"),
            ),
            (
                "rotate",
                json!({"targetDeg": 3.0}),
                "ACTUATE",
                Some("rotate"),
            ),
            ("grip", json!({"targetMm": 4.0}), "ACTUATE", Some("grip")),
            ("grip", json!({"state": "CLOSE"}), "ACTUATE", Some("grip")),
            (
                "camToggle",
                json!({"camSide": "LEFT"}),
                "ACTUATE",
                Some("cam"),
            ),
            ("wait", json!({"seconds": 1.5}), "WAIT", None),
            ("assert", full_verification(), "ASSERT", None),
            ("assert", short_assertion, "ASSERT", None),
        ];

        let mut cases = Vec::new();
        for (step_type, payload, classic_type, classic_axis) in rows {
            let bare = json!({"stepId": "s1", "type": step_type, "payload": payload});
            let mut full = bare.clone();
            full["requiredTimeSeconds"] = json!(9.0);
            full["verification"] = full_verification();
            for written in [bare, full] {
                let step = serde_json::from_value(written).unwrap();
                cases.push(Case {
                    step,
                    classic_type,
                    classic_axis,
                });
            }
        }
        cases
    }

    fn through_json(step: &Step) -> wire::Step {
        serde_json::from_value(json!(step)).unwrap()
    }

    #[test]
    fn a_v1_step_is_what_the_wire_type_reads_from_the_stored_step() {
        for Case { step, .. } in cases() {
            assert_eq!(v1_step(&step), through_json(&step));
        }
    }

    #[test]
    fn a_classic_step_differs_only_in_its_type_and_axis() {
        for case in cases() {
            let mut expected = through_json(&case.step);
            expected.r#type = case.classic_type.to_owned();
            expected.payload.axis = case.classic_axis.map(str::to_owned);

            assert_eq!(classic_step(&case.step), expected);
        }
    }
}
