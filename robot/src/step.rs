//! What a mission step asks for, and the check of the state that it must leave the robot in.

use retrace_contracts::mission::{Expected, Pose, Step, Tolerance};

use crate::{
    failure::{Failure, FailureCode},
    geometry::wrap_angle,
    motor::{Actuator, Motor, PerActuator},
};

const DEFAULT_TOLERANCE_METERS: f64 = 0.05;
const DEFAULT_TOLERANCE_RAD: f64 = 0.05;
const DEFAULT_TOLERANCE_MM: f64 = 5.0;
const DEFAULT_TOLERANCE_DEG: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StepKind {
    Move,
    Actuate(Actuator),
    Cam,
    Wait,
    Assert,
    Charge,
}

impl StepKind {
    /// The step types of both dialects. The name of an actuator is a type too.
    const BY_NAME: [(&str, Self); 7] = [
        ("moveToPoint", Self::Move),
        ("navigate", Self::Move),
        ("cam", Self::Cam),
        ("camToggle", Self::Cam),
        ("wait", Self::Wait),
        ("assert", Self::Assert),
        ("charge", Self::Charge),
    ];

    pub(crate) fn of(step: &Step) -> Option<Self> {
        // `classic` has one type for all actuators, and names the actuator in the payload.
        let name = if step.r#type.eq_ignore_ascii_case("actuate") {
            step.payload.axis.as_ref()?
        } else {
            &step.r#type
        };

        for (known, kind) in Self::BY_NAME {
            if known.eq_ignore_ascii_case(name) {
                return Some(kind);
            }
        }
        Actuator::named(name).map(Self::Actuate)
    }

    /// The motor that must work for such a step to run.
    pub(crate) fn motor(self) -> Option<Motor> {
        match self {
            Self::Move => Some(Motor::Drive),
            Self::Actuate(actuator) => Some(Motor::Actuator(actuator)),
            Self::Cam | Self::Wait | Self::Assert | Self::Charge => None,
        }
    }
}

/// Fails on the first value that is farther from what is expected than its tolerance.
pub(crate) fn verify(
    expected: &Expected,
    tolerance: &Tolerance,
    pose: Pose,
    positions: &PerActuator<f64>,
) -> Result<(), Failure> {
    let tolerance_meters = tolerance.meters.unwrap_or(DEFAULT_TOLERANCE_METERS);
    let tolerance_rad = tolerance.rad.unwrap_or(DEFAULT_TOLERANCE_RAD);
    let tolerance_mm = tolerance.mm.unwrap_or(DEFAULT_TOLERANCE_MM);
    let tolerance_deg = tolerance.deg.unwrap_or(DEFAULT_TOLERANCE_DEG);

    if let Some(wanted) = &expected.pose {
        let error_meters = (wanted.x - pose.x).hypot(wanted.y - pose.y);
        require_within("position", error_meters, tolerance_meters)?;

        if let Some(heading_rad) = wanted.heading_rad {
            let error_rad = wrap_angle(heading_rad - pose.heading_rad);
            require_within("heading", error_rad, tolerance_rad)?;
        }
    }
    if let Some(wanted) = expected.hoist_mm {
        require_within("hoist", wanted - positions.hoist, tolerance_mm)?;
    }
    if let Some(wanted) = expected.telescope_mm {
        require_within("telescope", wanted - positions.telescope, tolerance_mm)?;
    }
    if let Some(wanted) = expected.rotate_deg {
        require_within("rotate", wanted - positions.rotate, tolerance_deg)?;
    }
    if let Some(wanted) = expected.grip_mm {
        require_within("grip", wanted - positions.grip, tolerance_mm)?;
    }
    Ok(())
}

fn require_within(quantity: &str, error: f64, tolerance: f64) -> Result<(), Failure> {
    let error = error.abs();
    if error > tolerance {
        let message = format!("the {quantity} is off by {error:.3}, and may be by {tolerance}");
        return Err(Failure::new(FailureCode::VerificationFailed, message));
    }
    Ok(())
}
