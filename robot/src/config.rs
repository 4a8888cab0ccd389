//! The config of a robot, which is read from `robot_config.json`.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use retrace_contracts::{is_robot_id, mission::Pose, v1};
use retrace_vda5050::{Address, Topic, Version};
use serde::Deserialize;

use crate::{settings::Settings, tick::TICK_SECONDS};

const DEFAULT_POLL_HZ: f64 = 50.0;
const DEFAULT_UNIT_ID: u8 = 1;
const DEFAULT_CONNECT_TIMEOUT_MS: u64 = 1000;
/// A real PLC hears of a reading one poll later, and keeps that speed for another. Such a loop
/// settles without overshoot if it looks this many polls ahead.
const REAL_PLC_LAG_POLLS: f64 = 4.0;
/// The mock answers within the tick.
const MOCK_LAG_TICKS: f64 = 1.5;

/// Why the config file or the state file can't be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", file.display())]
pub struct ConfigError {
    file: PathBuf,
    reason: String,
}

impl ConfigError {
    pub(crate) fn new(file: &Path, reason: impl Display) -> Self {
        Self {
            file: file.to_owned(),
            reason: reason.to_string(),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Config {
    pub robot_id: String,
    pub dialect: Protocol,
    pub nats_url: Option<String>,
    pub mqtt_url: Option<String>,
    pub vda5050: VehicleConfig,
    pub display_name: Option<String>,
    pub vendor: Option<String>,
    pub model: Option<String>,
    pub capabilities: v1::Capabilities,
    /// `limits`, `motors` and `io_config` are laid over the built-in settings, and a reset returns
    /// to them.
    pub limits: Option<v1::Limits>,
    pub motors: Option<v1::MotorTuning>,
    pub io_config: Option<serde_json::Value>,
    pub start_pose: Pose,
    /// The map that the robot reports it is on.
    pub map_version_id: Option<String>,
    pub telemetry_hz: f64,
    pub(crate) plc: PlcConfig,
    pub(crate) lidar: LidarConfig,
    pub(crate) qr_anchors: Vec<QrAnchor>,
    /// Where settings and recent tasks are kept over a restart. By default beside the config.
    pub state_file: Option<PathBuf>,
    /// For the mock PLC: the share by which its odometry overstates a distance.
    pub odometry_drift: f64,
    /// For the mock PLC.
    pub battery: BatteryConfig,
    /// For the mock PLC: the faults that it will have.
    pub faults: Vec<ScheduledFault>,
}

/// The dialect that a robot speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    V1,
    Classic,
    Vda5050,
}

/// For the dialect `vda5050`, in which `robotId` is the serial number.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct VehicleConfig {
    pub manufacturer: String,
    pub version: String,
    /// By default the usual one of the version.
    pub interface: Option<String>,
    /// The name of the map that it is on.
    pub map_id: String,
}

impl Default for VehicleConfig {
    fn default() -> Self {
        Self {
            manufacturer: "Retrace".into(),
            version: Version::V2_1.number().into(),
            interface: None,
            map_id: String::new(),
        }
    }
}

impl VehicleConfig {
    pub(crate) fn version(&self) -> Version {
        Version::parse(&self.version).unwrap_or(Version::V2_1)
    }

    pub fn check(&self) -> Result<(), String> {
        if Version::parse(&self.version).is_none() {
            return Err("the version of VDA 5050 must be 2.0, 2.1 or 3.0".into());
        }
        let mut levels = self.interface.iter().chain([&self.manufacturer]);
        if !levels.all(|level| Topic::is_level(level)) {
            return Err("a manufacturer or an interface can't be empty, or hold / + # $".into());
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct BatteryConfig {
    pub start_pct: f64,
    pub drain_pct_per_meter: f64,
    pub charge_pct_per_second: f64,
}

impl BatteryConfig {
    fn is_valid(&self) -> bool {
        let values = [
            self.start_pct,
            self.drain_pct_per_meter,
            self.charge_pct_per_second,
        ];
        values.iter().all(|value| (0.0..=100.0).contains(value))
    }
}

impl Default for BatteryConfig {
    fn default() -> Self {
        Self {
            start_pct: 100.0,
            drain_pct_per_meter: 0.01,
            charge_pct_per_second: 10.0,
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            robot_id: String::new(),
            dialect: Protocol::V1,
            nats_url: None,
            mqtt_url: None,
            vda5050: VehicleConfig::default(),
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
            battery: BatteryConfig::default(),
            faults: Vec::new(),
        }
    }
}

impl Config {
    /// Reads and checks a config file. A relative `stateFile` is taken from the folder of that
    /// file.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let mut config = Self::read(file).map_err(|reason| ConfigError::new(file, reason))?;
        config
            .check()
            .map_err(|reason| ConfigError::new(file, reason))?;

        let default_name = PathBuf::from(format!("{}.state.json", config.robot_id));
        let state_file = config.state_file.unwrap_or(default_name);
        config.state_file = Some(file.with_file_name(state_file));
        Ok(config)
    }

    fn read(file: &Path) -> Result<Self, String> {
        let bytes = fs::read(file).map_err(|error| error.to_string())?;
        let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err("the file is not UTF-8; save it as UTF-8".into());
        }
        retrace_contracts::decode(text.as_bytes()).map_err(|error| error.to_string())
    }

    fn check(&self) -> Result<(), String> {
        if !is_robot_id(&self.robot_id) {
            return Err("robotId must be 1 to 64 of A-Z, a-z, 0-9, _ and -".into());
        }
        if !(0.5..=50.0).contains(&self.telemetry_hz) {
            return Err("telemetryHz must be from 0.5 to 50".into());
        }
        if self.plc.enabled && self.plc.endpoint.is_none() {
            return Err("plc.endpoint is needed when plc.enabled is true".into());
        }
        if !(1.0..=200.0).contains(&self.plc.poll_hz()) {
            return Err("plc.pollHz must be from 1 to 200".into());
        }
        if !(1..=2).contains(&self.lidar.lidar_count) {
            return Err("lidar.lidarCount must be 1 or 2".into());
        }
        if !self.battery.is_valid() {
            return Err("each value of battery must be from 0 to 100".into());
        }
        self.vda5050.check()?;
        self.factory_settings().check()
    }

    /// Its topics, if it speaks `vda5050`.
    pub(crate) fn address(&self) -> Address {
        let version = self.vda5050.version();
        let interface = self.vda5050.interface.as_deref();
        Address {
            interface: interface.unwrap_or(version.usual_interface()).to_owned(),
            major_version: version.topic_level().to_owned(),
            manufacturer: self.vda5050.manufacturer.clone(),
            serial_number: self.robot_id.clone(),
        }
    }

    /// The settings before the backend has applied any.
    pub(crate) fn factory_settings(&self) -> Settings {
        Settings::built_in().with(v1::Settings {
            limits: self.limits.clone(),
            motors: self.motors.clone(),
            io_config: self.io_config.clone(),
            ..v1::Settings::default()
        })
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct PlcConfig {
    /// Without a real PLC, the robot runs on the mock.
    pub(crate) enabled: bool,
    /// `HOST:PORT`.
    pub(crate) endpoint: Option<String>,
    connect_timeout_ms: Option<u64>,
    poll_hz: Option<f64>,
    unit_id: Option<u8>,
    pub(crate) word_order: WordOrder,
    pub(crate) use_mock_when_disconnected: bool,
}

/// Which half of a value that takes two registers is in the first.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum WordOrder {
    #[default]
    HighFirst,
    LowFirst,
}

impl PlcConfig {
    pub(crate) fn unit_id(&self) -> u8 {
        self.unit_id.unwrap_or(DEFAULT_UNIT_ID)
    }

    pub(crate) fn connect_timeout(&self) -> Duration {
        Duration::from_millis(
            self.connect_timeout_ms
                .unwrap_or(DEFAULT_CONNECT_TIMEOUT_MS),
        )
    }

    fn poll_hz(&self) -> f64 {
        self.poll_hz.unwrap_or(DEFAULT_POLL_HZ)
    }

    pub(crate) fn poll_seconds(&self) -> f64 {
        1.0 / self.poll_hz()
    }

    /// How far ahead the motors must look, because readings and speeds take time to pass the PLC.
    pub(crate) fn lag_seconds(&self) -> f64 {
        if self.enabled {
            REAL_PLC_LAG_POLLS * self.poll_seconds().max(TICK_SECONDS)
        } else {
            MOCK_LAG_TICKS * TICK_SECONDS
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

/// A QR code whose pose on the map is known.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct QrAnchor {
    pub(crate) code: u32,
    pub(crate) pose: Pose,
}

/// A fault that a simulated robot can be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Estop,
    Obstacle,
    /// An error of the drive.
    MotorError,
    HoistError,
    /// The robot neither hears nor reaches NATS.
    LostLink,
    FlatBattery,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScheduledFault {
    pub fault: Fault,
    /// Counted from the start of the robot.
    #[serde(default)]
    pub after_seconds: f64,
    /// Without it, the fault stays.
    pub for_seconds: Option<f64>,
}
