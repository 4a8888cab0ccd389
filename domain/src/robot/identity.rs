//! What a robot is and what it can do, by its own account.

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString};
use utoipa::ToSchema;

use super::Actuator;
use crate::vehicle_order::Vehicle;

/// What a robot says of itself when it connects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Which protocol to speak to it. Only the robot link looks inside.
    #[schema(value_type = String)]
    pub dialect: RobotDialect,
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
    /// Present if it takes orders in the place of tasks, routes and grants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vehicle: Option<Box<Vehicle>>,
}

/// The protocol that a robot speaks.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Display, EnumString, SerializeDisplay, DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum RobotDialect {
    /// The robot has never connected.
    #[default]
    #[strum(to_string = "")]
    Unknown,
    #[strum(to_string = "v1")]
    V1,
    Classic,
    #[strum(to_string = "vda5050")]
    Vda5050,
    /// A stored name that this version has no adapter for.
    #[strum(default)]
    Other(String),
}

impl From<String> for RobotDialect {
    fn from(name: String) -> Self {
        name.parse().unwrap_or(Self::Other(name))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Capabilities {
    pub has_hoist: bool,
    pub has_telescope: bool,
    pub has_rotate: bool,
    pub has_grip: bool,
    pub has_cam_toggle: bool,
}

impl Capabilities {
    pub fn has(self, actuator: Actuator) -> bool {
        match actuator {
            Actuator::Hoist => self.has_hoist,
            Actuator::Telescope => self.has_telescope,
            Actuator::Rotate => self.has_rotate,
            Actuator::Grip => self.has_grip,
        }
    }

    /// The field that says whether the robot has this actuator.
    pub(crate) fn flag(&mut self, actuator: Actuator) -> &mut bool {
        match actuator {
            Actuator::Hoist => &mut self.has_hoist,
            Actuator::Telescope => &mut self.has_telescope,
            Actuator::Rotate => &mut self.has_rotate,
            Actuator::Grip => &mut self.has_grip,
        }
    }
}
