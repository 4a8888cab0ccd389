//! The `v1` messages that a robot sends, and the subject of each.

use schemars::Schema;
use serde::Serialize;

use super::{
    command::Ack,
    envelope::{Envelope, schema},
    route::RouteRequest,
    settings::Settings,
    status::{AlarmEvent, IdentityReport, StatusReport},
    task::{TaskDelayed, TaskFailed, TaskProgress, TaskRef},
    teach::TeachState,
    telemetry::TelemetryReport,
    traffic::TrafficState,
};
use crate::json::DecodeError;

/// A message that a robot sends.
///
/// The subject gives the message. The envelope's `type` is not checked.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant)]
pub enum FromRobot {
    Identity(IdentityReport),
    Status(StatusReport),
    Telemetry(TelemetryReport),
    Alarm(AlarmEvent),
    CommandAck(Ack),
    SettingsReport(Settings),
    SettingsAck(Ack),
    TaskProgress(TaskProgress),
    TaskDelayed(TaskDelayed),
    TaskFailed(TaskFailed),
    TaskDone(TaskRef),
    RouteRequest(RouteRequest),
    TrafficState(TrafficState),
    TeachState(TeachState),
}

impl FromRobot {
    /// The kind in each subject of this direction.
    pub const KINDS: &[&str] = &[
        "identity",
        "status",
        "telemetry",
        "alarm",
        "cmd.ack",
        "settings.report",
        "settings.ack",
        "task.progress",
        "task.delayed",
        "task.failed",
        "task.done",
        "route.request",
        "traffic.state",
        "teach.state",
    ];

    /// The kind in this message's subject.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Identity(_) => "identity",
            Self::Status(_) => "status",
            Self::Telemetry(_) => "telemetry",
            Self::Alarm(_) => "alarm",
            Self::CommandAck(_) => "cmd.ack",
            Self::SettingsReport(_) => "settings.report",
            Self::SettingsAck(_) => "settings.ack",
            Self::TaskProgress(_) => "task.progress",
            Self::TaskDelayed(_) => "task.delayed",
            Self::TaskFailed(_) => "task.failed",
            Self::TaskDone(_) => "task.done",
            Self::RouteRequest(_) => "route.request",
            Self::TrafficState(_) => "traffic.state",
            Self::TeachState(_) => "teach.state",
        }
    }

    /// What names this message: its kind, unless several share that.
    pub fn message_type(&self) -> &'static str {
        self.kind()
    }

    /// Reads a message that came on a subject of this kind.
    pub fn decode(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, DecodeError> {
        match kind {
            "identity" => Envelope::decode_as(bytes, Self::Identity),
            "status" => Envelope::decode_as(bytes, Self::Status),
            "telemetry" => Envelope::decode_as(bytes, Self::Telemetry),
            "alarm" => Envelope::decode_as(bytes, Self::Alarm),
            "cmd.ack" => Envelope::decode_as(bytes, Self::CommandAck),
            "settings.report" => Envelope::decode_as(bytes, Self::SettingsReport),
            "settings.ack" => Envelope::decode_as(bytes, Self::SettingsAck),
            "task.progress" => Envelope::decode_as(bytes, Self::TaskProgress),
            "task.delayed" => Envelope::decode_as(bytes, Self::TaskDelayed),
            "task.failed" => Envelope::decode_as(bytes, Self::TaskFailed),
            "task.done" => Envelope::decode_as(bytes, Self::TaskDone),
            "route.request" => Envelope::decode_as(bytes, Self::RouteRequest),
            "traffic.state" => Envelope::decode_as(bytes, Self::TrafficState),
            "teach.state" => Envelope::decode_as(bytes, Self::TeachState),
            _ => Err(DecodeError::unknown(kind)),
        }
    }

    /// The JSON Schema of each message with its envelope, by message type.
    pub fn schemas() -> Vec<(&'static str, Schema)> {
        vec![
            ("identity", schema::<IdentityReport>()),
            ("status", schema::<StatusReport>()),
            ("telemetry", schema::<TelemetryReport>()),
            ("alarm", schema::<AlarmEvent>()),
            ("cmd.ack", schema::<Ack>()),
            ("settings.report", schema::<Settings>()),
            ("settings.ack", schema::<Ack>()),
            ("task.progress", schema::<TaskProgress>()),
            ("task.delayed", schema::<TaskDelayed>()),
            ("task.failed", schema::<TaskFailed>()),
            ("task.done", schema::<TaskRef>()),
            ("route.request", schema::<RouteRequest>()),
            ("traffic.state", schema::<TrafficState>()),
            ("teach.state", schema::<TeachState>()),
        ]
    }
}
