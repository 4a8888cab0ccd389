//! Limits and tuning, and what the robot remembers over a restart.

use std::{collections::VecDeque, path::Path};

use retrace_contracts::{mission::RuntimeMode, v1};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Config, ConfigError, plc::Actuator, servo::Limits, task::Outcome};

const REMEMBERED_TASKS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings(pub(crate) v1::Settings);

fn overlay(base: &mut Value, newer: Value) {
    match (base, newer) {
        (Value::Object(base), Value::Object(newer)) => newer
            .into_iter()
            .for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value)),
        (base, newer) => *base = newer,
    }
}

impl Settings {
    pub(crate) fn factory(config: &Config) -> Self {
        let linear = json!({"accelLimitMps2": 1.0, "decelLimitMps2": 1.0});
        let built_in = json!({
            "schemaVersion": 1,
            "limits": {
                "schemaVersion": 1,
                "move": {"speedLimitMps": 1.5, "accelLimitMps2": 1.5, "decelLimitMps2": 1.5},
                "hoist": {"speedLimitMps": 0.3, "minMm": 0.0, "maxMm": 1000.0},
                "telescope": {"speedLimitMps": 0.3, "minMm": 0.0, "maxMm": 800.0},
                "rotate": {"speedLimitDegPerSec": 90.0, "minDeg": -180.0, "maxDeg": 180.0},
                "grip": {"speedLimitMmPerSec": 100.0, "minMm": 0.0, "maxMm": 100.0},
            },
            "motors": {
                "hoist": linear,
                "telescope": linear,
                "rotate": {"accelLimitDegPerSec2": 360.0, "decelLimitDegPerSec2": 360.0},
                "grip": {"accelLimitMmPerSec2": 500.0, "decelLimitMmPerSec2": 500.0},
            },
        });
        let own = v1::Settings {
            schema_version: 1,
            limits: config.limits.clone(),
            motors: config.motors.clone(),
            io_config: config.io_config.clone(),
        };
        Self(serde_json::from_value(built_in).unwrap_or_default()).with(own)
    }

    pub(crate) fn with(&self, mut changes: v1::Settings) -> Self {
        let (mut merged, io_config) = (
            json!(self.0),
            changes.io_config.take().or(self.0.io_config.clone()),
        );
        overlay(&mut merged, json!(changes));
        Self(v1::Settings {
            schema_version: 1,
            io_config,
            ..serde_json::from_value(merged).unwrap_or_default()
        })
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let motors = Actuator::ALL.map(|actuator| (actuator.name(), self.actuator(actuator)));
        let broken = motors
            .into_iter()
            .chain([("move", self.drive())])
            .find(|(_, limits)| {
                limits.min > limits.max || limits.speed.min(limits.accel).min(limits.decel) <= 0.0
            });
        broken.map_or(Ok(()), |(name, _)| {
            Err(format!(
                "the {name} limits must be above 0, with the minimum below the maximum"
            ))
        })
    }

    pub(crate) fn drive(&self) -> Limits {
        let limits = self
            .0
            .limits
            .as_ref()
            .and_then(|limits| limits.r#move.clone())
            .unwrap_or_default();
        let tuning = self
            .0
            .motors
            .as_ref()
            .and_then(|motors| motors.r#move.clone())
            .unwrap_or_default();
        let lower = |limit: Option<f64>, tuned: Option<f64>| {
            limit.unwrap_or(0.0).min(tuned.unwrap_or(f64::MAX))
        };
        Limits {
            min: f64::MIN,
            max: f64::MAX,
            speed: limits.speed_limit_mps.unwrap_or(0.0),
            accel: lower(limits.accel_limit_mps2, tuning.accel_limit_mps2),
            decel: lower(limits.decel_limit_mps2, tuning.decel_limit_mps2),
            ..Limits::default()
        }
    }

    /// In mm or degrees.
    pub(crate) fn actuator(&self, actuator: Actuator) -> Limits {
        let (limits, motors) = (
            self.0.limits.clone().unwrap_or_default(),
            self.0.motors.clone().unwrap_or_default(),
        );
        let linear = |limits: Option<v1::LinearLimits>, tuning: Option<v1::LinearTuning>| {
            let (limits, tuning) = (limits.unwrap_or_default(), tuning.unwrap_or_default());
            [
                limits.min_mm,
                limits.max_mm,
                limits.speed_limit_mps,
                tuning.accel_limit_mps2,
                tuning.decel_limit_mps2,
            ]
        };
        let values = match actuator {
            Actuator::Hoist => linear(limits.hoist, motors.hoist),
            Actuator::Telescope => linear(limits.telescope, motors.telescope),
            Actuator::Rotate => {
                let (limits, tuning) = (
                    limits.rotate.unwrap_or_default(),
                    motors.rotate.unwrap_or_default(),
                );
                [
                    limits.min_deg,
                    limits.max_deg,
                    limits.speed_limit_deg_per_sec,
                    tuning.accel_limit_deg_per_sec2,
                    tuning.decel_limit_deg_per_sec2,
                ]
            }
            Actuator::Grip => {
                let (limits, tuning) = (
                    limits.grip.unwrap_or_default(),
                    motors.grip.unwrap_or_default(),
                );
                [
                    limits.min_mm,
                    limits.max_mm,
                    limits.speed_limit_mm_per_sec,
                    tuning.accel_limit_mm_per_sec2,
                    tuning.decel_limit_mm_per_sec2,
                ]
            }
        };
        let ([min, max, speed, accel, decel], scale) = (
            values.map(|value| value.unwrap_or(0.0)),
            actuator.speed_scale(),
        );
        Limits {
            min,
            max,
            speed: speed * scale,
            accel: accel * scale,
            decel: decel * scale,
            ..Limits::default()
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Memory {
    /// Only what the backend has set, so that a change to the config file still takes effect.
    pub(crate) applied: v1::Settings,
    pub(crate) runtime_mode: RuntimeMode,
    pub(crate) telescope_disabled: bool,
    /// Recent tasks. One with no outcome was running.
    pub(crate) tasks: VecDeque<(String, Option<Outcome>)>,
}

impl Memory {
    pub(crate) fn load(file: &Path) -> Result<Self, ConfigError> {
        let read = match std::fs::read(file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Ok(Self::default());
            }
            read => read.map_err(|error| error.to_string()),
        };
        read.and_then(|bytes| serde_json::from_slice(&bytes).map_err(|error| error.to_string()))
            .map_err(|reason| ConfigError {
                file: file.to_owned(),
                reason,
            })
    }

    /// A power cut leaves the old file or the new one, never half of either.
    pub(crate) fn save(&self, file: &Path) -> std::io::Result<()> {
        let draft = file.with_extension("tmp");
        std::fs::write(&draft, serde_json::to_vec(self)?)?;
        std::fs::File::open(&draft)?.sync_all()?;
        std::fs::rename(draft, file)
    }

    pub(crate) fn note_task(&mut self, id: &str, outcome: Option<Outcome>) {
        self.tasks.retain(|(known, _)| known != id);
        self.tasks.push_front((id.to_owned(), outcome));
        self.tasks.truncate(REMEMBERED_TASKS);
    }
}
