//! What a robot can do, and how it is set up.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, VariantNames};
use utoipa::ToSchema;

use crate::{Faults, UnknownWord};

/// No coordinate, position or limit is larger. It keeps arithmetic on them finite.
pub const HUGE: f64 = 1e9;
/// Robots report no limit for turning on the spot, so estimates and jogs assume this one.
pub const TURN_DEG_PER_SEC: f64 = 90.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr, EnumIter)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Actuator {
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum RuntimeMode {
    Live,
    Sim,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ResetType {
    Motor,
    Io,
}

impl Actuator {
    pub fn target_field(self) -> &'static str {
        if self == Self::Rotate {
            "targetDeg"
        } else {
            "targetMm"
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Capabilities {
    pub has_hoist: bool,
    pub has_telescope: bool,
    pub has_rotate: bool,
    pub has_grip: bool,
    pub has_cam_toggle: bool,
}

/// What a robot says of itself when it connects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Identity {
    /// Which protocol to speak to it. Only the robot link looks inside.
    pub dialect: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub software_version: Option<String>,
    pub capabilities: Capabilities,
    pub has_radar: bool,
    pub has_qr_reader: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FeatureFlags {
    pub telescope_enabled: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#move: Option<MoveLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist: Option<LinearLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope: Option<LinearLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate: Option<RotateLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip: Option<GripLimits>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MoveLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LinearLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RotateLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_deg_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_deg: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GripLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mm_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MotorTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#move: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate: Option<RotateTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip: Option<GripTuning>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LinearTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RotateTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_deg_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_deg_per_sec2: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GripTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mm_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mm_per_sec2: Option<f64>,
}

impl Capabilities {
    pub fn has(mut self, actuator: Actuator) -> bool {
        *self.flag(actuator)
    }

    pub(crate) fn flag(&mut self, actuator: Actuator) -> &mut bool {
        match actuator {
            Actuator::Hoist => &mut self.has_hoist,
            Actuator::Telescope => &mut self.has_telescope,
            Actuator::Rotate => &mut self.has_rotate,
            Actuator::Grip => &mut self.has_grip,
        }
    }
}

/// One motor's limits, in the unit of its position: m for the drive, mm or degrees for an actuator.
#[derive(Debug, Clone, Copy, Default)]
pub struct Motor {
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub speed: Option<f64>,
    pub accel: Option<f64>,
    pub decel: Option<f64>,
}

impl Motor {
    /// The time from rest to rest over a distance, if the speed limit is known.
    pub fn seconds(&self, distance: f64) -> Option<f64> {
        let speed = self.speed.filter(|speed| *speed > 0.0)?;
        let ramps: f64 = [self.accel, self.decel]
            .into_iter()
            .flatten()
            .filter(|rate| *rate > 0.0)
            .map(|rate| 0.5 / rate)
            .sum();
        let distance = distance.abs();
        Some(if distance >= speed * speed * ramps {
            distance / speed + speed * ramps
        } else {
            2.0 * (distance * ramps).sqrt()
        })
    }

    /// The end of travel that `target` lies beyond.
    pub fn overrun(&self, target: f64) -> Option<f64> {
        self.min
            .filter(|min| target < *min)
            .or(self.max.filter(|max| target > *max))
    }
}

impl Settings {
    pub fn drive(&self) -> Motor {
        let limits = self
            .limits
            .and_then(|limits| limits.r#move)
            .unwrap_or_default();
        let tuning = self
            .motors
            .and_then(|motors| motors.r#move)
            .unwrap_or_default();
        let lower = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::min);
        Motor {
            speed: limits.speed_limit_mps,
            accel: lower(limits.accel_limit_mps2, tuning.accel_limit_mps2),
            decel: lower(limits.decel_limit_mps2, tuning.decel_limit_mps2),
            ..Motor::default()
        }
    }

    pub fn motor(&self, actuator: Actuator) -> Motor {
        let (limits, motors) = (
            self.limits.unwrap_or_default(),
            self.motors.unwrap_or_default(),
        );
        let linear = |limits: Option<LinearLimits>, tuning: Option<LinearTuning>| {
            let (limits, tuning) = (limits.unwrap_or_default(), tuning.unwrap_or_default());
            let [speed, accel, decel] = [
                limits.speed_limit_mps,
                tuning.accel_limit_mps2,
                tuning.decel_limit_mps2,
            ]
            .map(|meters| meters.map(|m| m * 1000.0));
            Motor {
                min: limits.min_mm,
                max: limits.max_mm,
                speed,
                accel,
                decel,
            }
        };
        match actuator {
            Actuator::Hoist => linear(limits.hoist, motors.hoist),
            Actuator::Telescope => linear(limits.telescope, motors.telescope),
            Actuator::Rotate => {
                let RotateLimits {
                    speed_limit_deg_per_sec: speed,
                    min_deg: min,
                    max_deg: max,
                } = limits.rotate.unwrap_or_default();
                let RotateTuning {
                    accel_limit_deg_per_sec2: accel,
                    decel_limit_deg_per_sec2: decel,
                } = motors.rotate.unwrap_or_default();
                Motor {
                    min,
                    max,
                    speed,
                    accel,
                    decel,
                }
            }
            Actuator::Grip => {
                let GripLimits {
                    speed_limit_mm_per_sec: speed,
                    min_mm: min,
                    max_mm: max,
                } = limits.grip.unwrap_or_default();
                let GripTuning {
                    accel_limit_mm_per_sec2: accel,
                    decel_limit_mm_per_sec2: decel,
                } = motors.grip.unwrap_or_default();
                Motor {
                    min,
                    max,
                    speed,
                    accel,
                    decel,
                }
            }
        }
    }

    /// These settings with each value that `newer` gives. `ioConfig` is replaced whole.
    pub fn overlaid(&self, newer: &Self) -> Self {
        fn overlay(base: &mut Value, newer: Value) {
            match (base, newer) {
                (Value::Object(base), Value::Object(newer)) => {
                    newer.into_iter().for_each(|(key, value)| {
                        overlay(base.entry(key).or_insert(Value::Null), value)
                    })
                }
                (base, newer) => *base = newer,
            }
        }
        let mut merged = serde_json::json!(self);
        overlay(&mut merged, serde_json::json!(newer));
        let io_config = newer.io_config.clone().or_else(|| self.io_config.clone());
        Self {
            io_config,
            ..serde_json::from_value(merged).unwrap_or_default()
        }
    }

    pub(crate) fn check(&self, faults: &mut Faults) {
        let actuators =
            Actuator::iter().map(|actuator| (actuator.to_string(), self.motor(actuator)));
        for (name, motor) in actuators.chain([("move".to_owned(), self.drive())]) {
            if [motor.speed, motor.accel, motor.decel]
                .into_iter()
                .flatten()
                .any(|rate| rate <= 0.0 || rate > HUGE)
            {
                faults.add(
                    &format!("/limits/{name}"),
                    "out_of_range",
                    "speed and acceleration limits must be above 0",
                );
            }
            if motor.min.unwrap_or(-HUGE) > motor.max.unwrap_or(HUGE) {
                faults.add(
                    &format!("/limits/{name}"),
                    "out_of_range",
                    "the minimum is above the maximum",
                );
            }
        }
        if self.io_config.as_ref().is_some_and(|io| !io.is_object()) {
            faults.add("/ioConfig", "invalid_value", "expected an object");
        }
    }
}
