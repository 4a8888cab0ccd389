//! `robot_config.json`.

use std::path::{Path, PathBuf};

use retrace_contracts::{Dialect, mission::Pose, v1};
use serde::Deserialize;

use crate::{TICK_SECONDS, settings::Settings};

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", file.display())]
pub struct ConfigError {
    pub(crate) file: PathBuf,
    pub(crate) reason: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Config {
    pub robot_id: String,
    pub dialect: Dialect,
    pub nats_url: Option<String>,
    pub display_name: Option<String>,
    pub vendor: Option<String>,
    pub model: Option<String>,
    pub capabilities: v1::Capabilities,
    /// These are laid over the built-in ones, and a reset returns to them.
    pub limits: Option<v1::Limits>,
    pub motors: Option<v1::MotorTuning>,
    pub io_config: Option<serde_json::Value>,
    pub start_pose: Pose,
    pub map_version_id: Option<String>,
    pub telemetry_hz: f64,
    pub(crate) plc: PlcConfig,
    pub(crate) lidar: LidarConfig,
    pub(crate) qr_anchors: Vec<QrAnchor>,
    /// Where settings and recent tasks are kept over a restart. By default beside the config.
    pub state_file: Option<PathBuf>,
    /// For the mock: the share by which its odometry overstates a distance, and the faults that it will have.
    pub odometry_drift: f64,
    pub faults: Vec<ScheduledFault>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct PlcConfig {
    pub(crate) enabled: bool,
    /// `HOST:PORT`.
    pub(crate) endpoint: Option<String>,
    pub(crate) connect_timeout_ms: Option<u64>,
    pub(crate) poll_hz: Option<f64>,
    pub(crate) use_mock_when_disconnected: bool,
}

impl PlcConfig {
    pub(crate) fn poll_seconds(&self) -> f64 {
        1.0 / self.poll_hz.unwrap_or(50.0)
    }

    /// The mock answers within the tick. A real PLC hears of a reading one poll later, and keeps that speed for another:
    /// such a loop settles without overshoot if it looks four polls ahead.
    pub(crate) fn lag_seconds(&self) -> f64 {
        if self.enabled {
            4.0 * self.poll_seconds().max(TICK_SECONDS)
        } else {
            1.5 * TICK_SECONDS
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct LidarConfig {
    pub(crate) lidar_count: usize,
    pub(crate) min_range_meters: f64,
    pub(crate) max_range_meters: f64,
    pub(crate) stop_distance_meters: f64,
    pub(crate) warn_distance_meters: f64,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct QrAnchor {
    pub(crate) code: u32,
    pub(crate) pose: Pose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Estop,
    Obstacle,
    MotorError,
    HoistError,
    LostLink,
    FlatBattery,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScheduledFault {
    pub fault: Fault,
    #[serde(default)]
    pub after_seconds: f64,
    /// Without it, the fault stays.
    pub for_seconds: Option<f64>,
}

impl Default for LidarConfig {
    fn default() -> Self {
        Self {
            lidar_count: 1,
            min_range_meters: 0.05,
            max_range_meters: 10.0,
            stop_distance_meters: 0.5,
            warn_distance_meters: 1.5,
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            robot_id: String::new(),
            dialect: Dialect::V1,
            nats_url: None,
            display_name: None,
            vendor: None,
            model: None,
            capabilities: v1::Capabilities {
                has_hoist: true,
                has_telescope: true,
                has_rotate: true,
                has_grip: true,
            },
            limits: None,
            motors: None,
            io_config: None,
            start_pose: Pose::default(),
            map_version_id: None,
            telemetry_hz: 5.0,
            plc: PlcConfig::default(),
            lidar: LidarConfig::default(),
            qr_anchors: Vec::new(),
            state_file: None,
            odometry_drift: 0.0,
            faults: Vec::new(),
        }
    }
}

impl Config {
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let refuse = |reason: String| ConfigError {
            file: file.to_owned(),
            reason,
        };
        let bytes = std::fs::read(file).map_err(|error| refuse(error.to_string()))?;
        let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
        if damaged {
            return Err(refuse("the file is not UTF-8; save it as UTF-8".into()));
        }
        let mut config: Self = retrace_contracts::decode(text.as_bytes())
            .map_err(|error| refuse(error.to_string()))?;
        config.check().map_err(refuse)?;
        config.state_file = Some(
            file.with_file_name(
                config
                    .state_file
                    .take()
                    .unwrap_or_else(|| format!("{}.state.json", config.robot_id).into()),
            ),
        );
        Ok(config)
    }

    fn check(&self) -> Result<(), String> {
        let rules = [
            (
                retrace_contracts::is_robot_id(&self.robot_id),
                "robotId must be 1 to 64 of A-Z, a-z, 0-9, _ and -",
            ),
            (
                (0.5..=50.0).contains(&self.telemetry_hz),
                "telemetryHz must be from 0.5 to 50",
            ),
            (
                !self.plc.enabled || self.plc.endpoint.is_some(),
                "plc.endpoint is needed when plc.enabled is true",
            ),
            (
                self.plc
                    .poll_hz
                    .is_none_or(|hz| (1.0..=200.0).contains(&hz)),
                "plc.pollHz must be from 1 to 200",
            ),
            (
                (1..=2).contains(&self.lidar.lidar_count),
                "lidar.lidarCount must be 1 or 2",
            ),
        ];
        if let Some((_, broken)) = rules.into_iter().find(|(holds, _)| !holds) {
            return Err(broken.into());
        }
        Settings::factory(self).check()
    }
}
