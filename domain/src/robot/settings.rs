//! How a robot is set up, and which settings are valid.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, IntoEnumIterator, VariantNames};
use utoipa::ToSchema;

use super::{Actuator, Limits, MAX_MAGNITUDE, Motor, MotorTuning, overlay::overlay};
use crate::{Faults, UnknownWord};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motors: Option<MotorTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub io_config: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_mode: Option<RuntimeMode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature_flags: Option<FeatureFlags>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeatureFlags {
    pub telescope_enabled: bool,
}

// Whether the robot runs on its own PLC or on a simulated one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum RuntimeMode {
    Live,
    Sim,
}

// Which part of the settings a reset returns to the defaults of the robot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ResetType {
    Motor,
    Io,
}

impl Settings {
    /// The limits of the motor that moves the body.
    pub fn drive(&self) -> Motor {
        let limits = self.limits.unwrap_or_default();
        let tuning = self.motors.unwrap_or_default();
        Motor::drive(limits.r#move, tuning.r#move)
    }

    pub fn motor(&self, actuator: Actuator) -> Motor {
        let limits = self.limits.unwrap_or_default();
        let tuning = self.motors.unwrap_or_default();
        match actuator {
            Actuator::Hoist => Motor::linear(limits.hoist, tuning.hoist),
            Actuator::Telescope => Motor::linear(limits.telescope, tuning.telescope),
            Actuator::Rotate => Motor::rotate(limits.rotate, tuning.rotate),
            Actuator::Grip => Motor::grip(limits.grip, tuning.grip),
        }
    }

    /// These settings with each value that `newer` gives. `ioConfig` is replaced whole.
    pub fn overlaid(&self, newer: &Self) -> Self {
        Self {
            limits: overlay(self.limits, newer.limits),
            motors: overlay(self.motors, newer.motors),
            io_config: newer.io_config.clone().or_else(|| self.io_config.clone()),
            runtime_mode: newer.runtime_mode.or(self.runtime_mode),
            feature_flags: newer.feature_flags.or(self.feature_flags),
        }
    }

    pub(crate) fn check(&self, faults: &mut Faults) {
        for actuator in Actuator::iter() {
            check_motor(self.motor(actuator), &format!("/limits/{actuator}"), faults);
        }
        check_motor(self.drive(), "/limits/move", faults);

        if let Some(io_config) = &self.io_config
            && !io_config.is_object()
        {
            faults.add("/ioConfig", "invalid_value", "expected an object");
        }
    }
}

fn check_motor(motor: Motor, pointer: &str, faults: &mut Faults) {
    let is_invalid =
        |rate: Option<f64>| rate.is_some_and(|rate| rate <= 0.0 || rate > MAX_MAGNITUDE);
    if is_invalid(motor.speed) || is_invalid(motor.accel) || is_invalid(motor.decel) {
        faults.add(
            pointer,
            "out_of_range",
            "speed and acceleration limits must be above 0",
        );
    }

    if motor.min.unwrap_or(-MAX_MAGNITUDE) > motor.max.unwrap_or(MAX_MAGNITUDE) {
        faults.add(pointer, "out_of_range", "the minimum is above the maximum");
    }
}
