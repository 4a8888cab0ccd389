//! The `Robot` aggregate's state: its registry entry, whether it is online, and its settings as
//! desired and as reported. How it changes is in `lifecycle`.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{
    Capabilities, FeatureFlags, Footprint, Identity, ResetType, RobotState, RuntimeMode, Settings,
    motor::lower_limit,
};
use crate::{
    DateTime, Faults, MapVersionId, Refusal, RobotId, SimSessionId, TaskId, UnknownWord,
    map::{Constraints, Level},
    vehicle_order::Vehicle,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Robot {
    pub robot_id: RobotId,
    pub registration: Registration,
    pub created_at: DateTime,
    /// The simulation that it belongs to.
    pub simulation: Option<SimSessionId>,
    /// The map that it last said it is on.
    pub reported_map: Option<MapVersionId>,
    /// `None` until the robot has first spoken.
    pub identity: Option<Identity>,
    pub connected: bool,
    /// When it last came online or went offline.
    pub since: DateTime,
    /// Its state when it last went offline, which is kept here so that it outlives telemetry.
    pub last_state: RobotState,
    /// The settings that an Admin has asked for.
    pub desired: Settings,
    /// The settings that the robot has reported or acknowledged.
    pub reported: Settings,
    /// The settings messages that the robot has not answered, oldest first.
    pub pending: Vec<Pending>,
    /// Why the robot refused a settings message, until settings are next changed.
    pub rejection: Option<String>,
    #[serde(default)]
    pub service: Service,
    /// It was carried away while it was silent, and takes no space until it is back online.
    #[serde(default)]
    pub is_off_floor: bool,
    pub retired_at: Option<DateTime>,
    pub last_teaching: Option<TeachingSpan>,
    pub last_stop: Option<Stop>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<Load>,
    /// The last task that gave it a load, so that a late report can't give it the same one again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) last_loaded_by: Option<TaskId>,
    /// A robot reports only `x` and `y`, so the fleet keeps track of this itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<RobotLevel>,
}

/// The level of its map that a robot is on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RobotLevel {
    pub name: String,
    pub elevation_meters: f64,
}

impl From<&Level> for RobotLevel {
    fn from(level: &Level) -> Self {
        Self {
            name: level.name.clone(),
            elevation_meters: level.elevation_meters,
        }
    }
}

/// What a robot carries, from the pick to the drop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RobotLoad)]
pub struct Load {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load_id: Option<String>,
    /// The task that picked it, or the nil UUID if the robot reports a load that no task gave it.
    pub task_id: TaskId,
    pub since: DateTime,
}

/// What an Admin keeps about a robot.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub name: Option<String>,
    pub ip: Option<String>,
    pub site_id: Option<String>,
    pub map_version_id: Option<MapVersionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footprint: Option<Footprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loaded_footprint: Option<Footprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vehicle_type: Option<String>,
}

/// A robot that is `DRAINING` finishes its task, and takes no more. One that is `OUT_OF_SERVICE` is
/// never moved.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Service {
    #[default]
    InService,
    Draining,
    OutOfService,
}

/// A message on its way to a robot, and the settings that it carries.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    pub message_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<ResetType>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SettingsStatus {
    Applied,
    Pending,
    Rejected,
}

/// From when until when a teach session had a robot.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TeachingSpan {
    pub from: DateTime,
    pub until: DateTime,
}

/// A stop, as far as it voids the motion that was asked for before it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub at: DateTime,
    /// The `expiresAt` of the request. Motion that expires no later was asked for earlier, however
    /// late it arrives.
    pub expires_at: Option<DateTime>,
}

impl Registration {
    /// Checks the texts, and returns them without the space around them.
    pub(super) fn checked(self) -> Result<Self, Refusal> {
        let mut faults = Faults::default();
        let checked = Self {
            name: self.name.map(|name| faults.check_name("/name", &name)),
            ip: self.ip.map(|ip| faults.check_name("/ip", &ip)),
            site_id: self.site_id.map(|site| faults.check_name("/siteId", &site)),
            vehicle_type: self
                .vehicle_type
                .map(|name| faults.check_name("/vehicleType", &name)),
            ..self
        };
        if let Some(footprint) = checked.footprint {
            footprint.check("/footprint", &mut faults);
        }
        if let Some(footprint) = checked.loaded_footprint {
            footprint.check("/loadedFootprint", &mut faults);
        }
        faults.into_result(checked)
    }
}

impl Stop {
    /// Whether a motion request was made before this stop.
    fn voids(self, asked_at: DateTime, expires_at: Option<DateTime>) -> bool {
        if asked_at <= self.at {
            return true;
        }
        match (expires_at, self.expires_at) {
            (Some(motion_expires_at), Some(stop_expires_at)) => {
                motion_expires_at <= stop_expires_at
            }
            (None, _) | (_, None) => false,
        }
    }
}

impl Robot {
    /// The name that an Admin gave it, or else the one that it gives itself, or else its id.
    pub fn name(&self) -> &str {
        if let Some(name) = &self.registration.name {
            return name;
        }
        if let Some(identity) = &self.identity
            && let Some(name) = &identity.display_name
        {
            return name;
        }
        self.robot_id.as_str()
    }

    /// The map that an Admin put it on, or else the one that it says it is on.
    pub fn map(&self) -> Option<MapVersionId> {
        self.registration.map_version_id.or(self.reported_map)
    }

    /// That of its level, or 0.
    pub fn elevation_meters(&self) -> f64 {
        self.level
            .as_ref()
            .map_or(0.0, |level| level.elevation_meters)
    }

    /// Present if it takes orders.
    pub fn vehicle(&self) -> Option<&Vehicle> {
        self.identity.as_ref()?.vehicle.as_deref()
    }

    /// A robot that has never connected has none.
    pub fn capabilities(&self) -> Capabilities {
        match &self.identity {
            Some(identity) => identity.capabilities,
            None => Capabilities::default(),
        }
    }

    /// The settings in effect: the limits that the robot reported, and the flags that an Admin set.
    pub fn settings(&self) -> Settings {
        Settings {
            limits: self.reported.limits,
            motors: self.reported.motors,
            io_config: None,
            runtime_mode: self.desired.runtime_mode.or(self.reported.runtime_mode),
            feature_flags: self.desired.feature_flags.or(self.reported.feature_flags),
        }
    }

    /// Lowers the speed limit of a route to the robot's own.
    pub(super) fn within_speed_limit(&self, constraints: Constraints) -> Constraints {
        let own_limit = self.settings().drive().speed.filter(|speed| *speed > 0.0);
        Constraints {
            max_speed_mps: lower_limit(constraints.max_speed_mps, own_limit),
            ..constraints
        }
    }

    /// Unless flags are set, every feature that the robot has is on.
    pub fn feature_flags(&self) -> FeatureFlags {
        self.settings().feature_flags.unwrap_or(FeatureFlags {
            telescope_enabled: self.capabilities().has_telescope,
        })
    }

    pub fn runtime_mode(&self) -> RuntimeMode {
        if self.simulation.is_some() {
            return RuntimeMode::Sim;
        }
        self.settings().runtime_mode.unwrap_or(RuntimeMode::Live)
    }

    pub fn settings_status(&self) -> SettingsStatus {
        if self.rejection.is_some() {
            SettingsStatus::Rejected
        } else if self.pending.is_empty() {
            SettingsStatus::Applied
        } else {
            SettingsStatus::Pending
        }
    }

    pub fn require_online(&self) -> Result<(), Refusal> {
        if !self.connected {
            let detail = format!("robot {} is offline", self.robot_id);
            return Err(Refusal::conflict("robot_offline", detail));
        }
        Ok(())
    }

    /// Refuses a robot that is retired.
    pub fn require_in_fleet(&self) -> Result<(), Refusal> {
        if self.retired_at.is_some() {
            let detail = format!("robot {} is retired", self.robot_id);
            return Err(Refusal::conflict("robot_retired", detail));
        }
        Ok(())
    }

    /// Refuses motion that was asked for before the last stop.
    pub fn require_no_stop_since(
        &self,
        asked_at: DateTime,
        expires_at: Option<DateTime>,
    ) -> Result<(), Refusal> {
        if let Some(stop) = self.last_stop
            && stop.voids(asked_at, expires_at)
        {
            return Err(Refusal::overtaken_by_stop());
        }
        Ok(())
    }
}
