//! The `v1` messages that the backend sends to a robot, and the subject of each.

use schemars::Schema;
use serde::Serialize;

use super::{
    command::{Actuate, ResetMotorError, SetMode},
    envelope::{Envelope, schema},
    route::RouteResponse,
    settings::{Settings, SettingsReset},
    task::{TaskAssign, TaskControl, TaskRef},
    teach::{Empty, Jog, ReplayMission, SessionRef},
    traffic::TrafficControl,
};
use crate::{
    json::{DecodeError, envelope_type},
    mission::Pose,
};

/// A message that the backend sends to a robot.
///
/// Teach commands share one subject, and so do `cmd` commands. The envelope's `type` tells them
/// apart.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant)]
pub enum ToRobot {
    TeachStart(SessionRef),
    TeachStop(SessionRef),
    TeachSetMode(SetMode),
    Jog(Jog),
    GoToPose(Pose),
    Halt(Empty),
    RequestSnapshot(Empty),
    ReplayMission(ReplayMission),
    ResetMotorError(ResetMotorError),
    Actuate(Actuate),
    SetMode(SetMode),
    SettingsApply(Settings),
    SettingsReset(SettingsReset),
    TaskAssign(TaskAssign),
    TaskCancel(TaskRef),
    TaskControl(TaskControl),
    RouteResponse(RouteResponse),
    TrafficControl(TrafficControl),
}

impl ToRobot {
    /// The kind in each subject of this direction.
    /// There is an entry for each variant, so a kind that several share is repeated.
    pub const KINDS: &[&str] = &[
        "teach.control",
        "teach.control",
        "teach.control",
        "teach.control",
        "teach.control",
        "teach.control",
        "teach.control",
        "teach.control",
        "cmd",
        "cmd",
        "cmd",
        "settings.apply",
        "settings.reset",
        "task.assign",
        "task.cancel",
        "task.control",
        "route.response",
        "traffic.control",
    ];

    /// The kind in this message's subject.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::TeachStart(_)
            | Self::TeachStop(_)
            | Self::TeachSetMode(_)
            | Self::Jog(_)
            | Self::GoToPose(_)
            | Self::Halt(_)
            | Self::RequestSnapshot(_)
            | Self::ReplayMission(_) => "teach.control",
            Self::ResetMotorError(_) | Self::Actuate(_) | Self::SetMode(_) => "cmd",
            Self::SettingsApply(_) => "settings.apply",
            Self::SettingsReset(_) => "settings.reset",
            Self::TaskAssign(_) => "task.assign",
            Self::TaskCancel(_) => "task.cancel",
            Self::TaskControl(_) => "task.control",
            Self::RouteResponse(_) => "route.response",
            Self::TrafficControl(_) => "traffic.control",
        }
    }

    /// What names this message: its kind, unless several share that.
    pub fn message_type(&self) -> &'static str {
        match self {
            Self::TeachStart(_) => "teach.start",
            Self::TeachStop(_) => "teach.stop",
            Self::TeachSetMode(_) => "teach.setMode",
            Self::Jog(_) => "teach.jog",
            Self::GoToPose(_) => "teach.goToPose",
            Self::Halt(_) => "teach.halt",
            Self::RequestSnapshot(_) => "teach.requestSnapshot",
            Self::ReplayMission(_) => "teach.replayMission",
            Self::ResetMotorError(_) => "cmd.resetMotorError",
            Self::Actuate(_) => "cmd.actuate",
            Self::SetMode(_) => "cmd.setMode",
            Self::SettingsApply(_) => "settings.apply",
            Self::SettingsReset(_) => "settings.reset",
            Self::TaskAssign(_) => "task.assign",
            Self::TaskCancel(_) => "task.cancel",
            Self::TaskControl(_) => "task.control",
            Self::RouteResponse(_) => "route.response",
            Self::TrafficControl(_) => "traffic.control",
        }
    }

    /// Reads a message that came on a subject of this kind.
    pub fn decode(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, DecodeError> {
        match kind {
            "teach.control" => Self::decode_teach_command(kind, bytes),
            "cmd" => Self::decode_command(kind, bytes),
            "settings.apply" => Envelope::decode_as(bytes, Self::SettingsApply),
            "settings.reset" => Envelope::decode_as(bytes, Self::SettingsReset),
            "task.assign" => Envelope::decode_as(bytes, Self::TaskAssign),
            "task.cancel" => Envelope::decode_as(bytes, Self::TaskCancel),
            "task.control" => Envelope::decode_as(bytes, Self::TaskControl),
            "route.response" => Envelope::decode_as(bytes, Self::RouteResponse),
            "traffic.control" => Envelope::decode_as(bytes, Self::TrafficControl),
            _ => Err(DecodeError::unknown(kind)),
        }
    }

    fn decode_teach_command(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, DecodeError> {
        let message_type = envelope_type(bytes).unwrap_or_default();
        match message_type.to_ascii_lowercase().as_str() {
            "teach.start" => Envelope::decode_as(bytes, Self::TeachStart),
            "teach.stop" => Envelope::decode_as(bytes, Self::TeachStop),
            "teach.setmode" => Envelope::decode_as(bytes, Self::TeachSetMode),
            "teach.jog" => Envelope::decode_as(bytes, Self::Jog),
            "teach.gotopose" => Envelope::decode_as(bytes, Self::GoToPose),
            "teach.halt" => Envelope::decode_as(bytes, Self::Halt),
            "teach.requestsnapshot" => Envelope::decode_as(bytes, Self::RequestSnapshot),
            "teach.replaymission" => Envelope::decode_as(bytes, Self::ReplayMission),
            _ => Err(DecodeError::unknown(kind)),
        }
    }

    fn decode_command(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, DecodeError> {
        let message_type = envelope_type(bytes).unwrap_or_default();
        match message_type.to_ascii_lowercase().as_str() {
            "cmd.resetmotorerror" => Envelope::decode_as(bytes, Self::ResetMotorError),
            "cmd.actuate" => Envelope::decode_as(bytes, Self::Actuate),
            "cmd.setmode" => Envelope::decode_as(bytes, Self::SetMode),
            _ => Err(DecodeError::unknown(kind)),
        }
    }

    /// The JSON Schema of each message with its envelope, by message type.
    pub fn schemas() -> Vec<(&'static str, Schema)> {
        vec![
            ("teach.start", schema::<SessionRef>()),
            ("teach.stop", schema::<SessionRef>()),
            ("teach.setMode", schema::<SetMode>()),
            ("teach.jog", schema::<Jog>()),
            ("teach.goToPose", schema::<Pose>()),
            ("teach.halt", schema::<Empty>()),
            ("teach.requestSnapshot", schema::<Empty>()),
            ("teach.replayMission", schema::<ReplayMission>()),
            ("cmd.resetMotorError", schema::<ResetMotorError>()),
            ("cmd.actuate", schema::<Actuate>()),
            ("cmd.setMode", schema::<SetMode>()),
            ("settings.apply", schema::<Settings>()),
            ("settings.reset", schema::<SettingsReset>()),
            ("task.assign", schema::<TaskAssign>()),
            ("task.cancel", schema::<TaskRef>()),
            ("task.control", schema::<TaskControl>()),
            ("route.response", schema::<RouteResponse>()),
            ("traffic.control", schema::<TrafficControl>()),
        ]
    }
}
