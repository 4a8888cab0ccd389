//! The `classic` messages that the backend sends to a robot, and the subject of each.

use schemars::Schema;
use serde::Serialize;

use super::{
    command::{Actuate, CamToggle, Grip, SetMode},
    config::{FeatureFlags, MotionLimits, RuntimeModeConfig},
    envelope::{Envelope, schema},
    route::{RouteAssign, RouteUpdate, TrafficSchedule},
    task::{TaskAssignment, TaskControl},
};
use crate::json::DecodeError;

/// A message that the backend sends to a robot.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant)]
pub enum ToRobot {
    Grip(Grip),
    Hoist(Actuate),
    Telescope(Actuate),
    Rotate(Actuate),
    CamToggle(CamToggle),
    Mode(SetMode),
    TaskAssign(TaskAssignment),
    TaskControl(TaskControl),
    RouteAssign(RouteAssign),
    RouteUpdate(RouteUpdate),
    MotionLimits(MotionLimits),
    RuntimeMode(RuntimeModeConfig),
    Features(FeatureFlags),
    TrafficSchedule(TrafficSchedule),
}

impl ToRobot {
    /// The kind in each subject of this direction.
    pub const KINDS: &[&str] = &[
        "cmd.grip",
        "cmd.hoist",
        "cmd.telescope",
        "cmd.rotate",
        "cmd.cam_toggle",
        "cmd.mode",
        "task.assign",
        "task.control",
        "route.assign",
        "route.update",
        "cfg.motion_limits",
        "cfg.runtime_mode",
        "cfg.features",
        "traffic.schedule",
    ];

    /// The kind in this message's subject.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Grip(_) => "cmd.grip",
            Self::Hoist(_) => "cmd.hoist",
            Self::Telescope(_) => "cmd.telescope",
            Self::Rotate(_) => "cmd.rotate",
            Self::CamToggle(_) => "cmd.cam_toggle",
            Self::Mode(_) => "cmd.mode",
            Self::TaskAssign(_) => "task.assign",
            Self::TaskControl(_) => "task.control",
            Self::RouteAssign(_) => "route.assign",
            Self::RouteUpdate(_) => "route.update",
            Self::MotionLimits(_) => "cfg.motion_limits",
            Self::RuntimeMode(_) => "cfg.runtime_mode",
            Self::Features(_) => "cfg.features",
            Self::TrafficSchedule(_) => "traffic.schedule",
        }
    }

    /// What names this message: its kind, unless several share that.
    pub fn message_type(&self) -> &'static str {
        self.kind()
    }

    /// Reads a message that came on a subject of this kind.
    pub fn decode(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, DecodeError> {
        match kind {
            "cmd.grip" => Envelope::decode_as(bytes, Self::Grip),
            "cmd.hoist" => Envelope::decode_as(bytes, Self::Hoist),
            "cmd.telescope" => Envelope::decode_as(bytes, Self::Telescope),
            "cmd.rotate" => Envelope::decode_as(bytes, Self::Rotate),
            "cmd.cam_toggle" => Envelope::decode_as(bytes, Self::CamToggle),
            "cmd.mode" => Envelope::decode_as(bytes, Self::Mode),
            "task.assign" => Envelope::decode_as(bytes, Self::TaskAssign),
            "task.control" => Envelope::decode_as(bytes, Self::TaskControl),
            "route.assign" => Envelope::decode_as(bytes, Self::RouteAssign),
            "route.update" => Envelope::decode_as(bytes, Self::RouteUpdate),
            "cfg.motion_limits" => Envelope::decode_as(bytes, Self::MotionLimits),
            "cfg.runtime_mode" => Envelope::decode_as(bytes, Self::RuntimeMode),
            "cfg.features" => Envelope::decode_as(bytes, Self::Features),
            "traffic.schedule" => Envelope::decode_as(bytes, Self::TrafficSchedule),
            _ => Err(DecodeError::unknown(kind)),
        }
    }

    /// The JSON Schema of each message with its envelope, by message type.
    pub fn schemas() -> Vec<(&'static str, Schema)> {
        vec![
            ("cmd.grip", schema::<Grip>()),
            ("cmd.hoist", schema::<Actuate>()),
            ("cmd.telescope", schema::<Actuate>()),
            ("cmd.rotate", schema::<Actuate>()),
            ("cmd.cam_toggle", schema::<CamToggle>()),
            ("cmd.mode", schema::<SetMode>()),
            ("task.assign", schema::<TaskAssignment>()),
            ("task.control", schema::<TaskControl>()),
            ("route.assign", schema::<RouteAssign>()),
            ("route.update", schema::<RouteUpdate>()),
            ("cfg.motion_limits", schema::<MotionLimits>()),
            ("cfg.runtime_mode", schema::<RuntimeModeConfig>()),
            ("cfg.features", schema::<FeatureFlags>()),
            ("traffic.schedule", schema::<TrafficSchedule>()),
        ]
    }
}
