//! The `classic` messages that a robot sends, and the subject of each.

use schemars::Schema;
use serde::Serialize;

use super::{
    command::CommandAck,
    envelope::{Envelope, schema},
    presence::{Heartbeat, Hello},
    route::RouteProgress,
    state::{LogEvent, State, StateEvent},
    task::TaskEvent,
    telemetry::{Battery, Health, Motion, Pose, Qr, Radar},
};
use crate::json::DecodeError;

/// A message that a robot sends.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant)]
pub enum FromRobot {
    CommandAck(CommandAck),
    Hello(Hello),
    Heartbeat(Heartbeat),
    StateSnapshot(State),
    StateEvent(StateEvent),
    TaskEvent(TaskEvent),
    RouteProgress(RouteProgress),
    Battery(Battery),
    Health(Health),
    Pose(Pose),
    Motion(Motion),
    Radar(Radar),
    Qr(Qr),
    Log(LogEvent),
}

impl FromRobot {
    /// The kind in each subject of this direction.
    pub const KINDS: &[&str] = &[
        "cmd_ack",
        "presence.hello",
        "presence.heartbeat",
        "state.snapshot",
        "state.event",
        "task.event",
        "route.progress",
        "telemetry.battery",
        "telemetry.health",
        "telemetry.pose",
        "telemetry.motion",
        "telemetry.radar",
        "telemetry.qr",
        "log.event",
    ];

    /// The kind in this message's subject.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::CommandAck(_) => "cmd_ack",
            Self::Hello(_) => "presence.hello",
            Self::Heartbeat(_) => "presence.heartbeat",
            Self::StateSnapshot(_) => "state.snapshot",
            Self::StateEvent(_) => "state.event",
            Self::TaskEvent(_) => "task.event",
            Self::RouteProgress(_) => "route.progress",
            Self::Battery(_) => "telemetry.battery",
            Self::Health(_) => "telemetry.health",
            Self::Pose(_) => "telemetry.pose",
            Self::Motion(_) => "telemetry.motion",
            Self::Radar(_) => "telemetry.radar",
            Self::Qr(_) => "telemetry.qr",
            Self::Log(_) => "log.event",
        }
    }

    /// What names this message: its kind, unless several share that.
    pub fn message_type(&self) -> &'static str {
        self.kind()
    }

    /// Reads a message that came on a subject of this kind.
    pub fn decode(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, DecodeError> {
        match kind {
            "cmd_ack" => Envelope::decode_as(bytes, Self::CommandAck),
            "presence.hello" => Envelope::decode_as(bytes, Self::Hello),
            "presence.heartbeat" => Envelope::decode_as(bytes, Self::Heartbeat),
            "state.snapshot" => Envelope::decode_as(bytes, Self::StateSnapshot),
            "state.event" => Envelope::decode_as(bytes, Self::StateEvent),
            "task.event" => Envelope::decode_as(bytes, Self::TaskEvent),
            "route.progress" => Envelope::decode_as(bytes, Self::RouteProgress),
            "telemetry.battery" => Envelope::decode_as(bytes, Self::Battery),
            "telemetry.health" => Envelope::decode_as(bytes, Self::Health),
            "telemetry.pose" => Envelope::decode_as(bytes, Self::Pose),
            "telemetry.motion" => Envelope::decode_as(bytes, Self::Motion),
            "telemetry.radar" => Envelope::decode_as(bytes, Self::Radar),
            "telemetry.qr" => Envelope::decode_as(bytes, Self::Qr),
            "log.event" => Envelope::decode_as(bytes, Self::Log),
            _ => Err(DecodeError::unknown(kind)),
        }
    }

    /// The JSON Schema of each message with its envelope, by message type.
    pub fn schemas() -> Vec<(&'static str, Schema)> {
        vec![
            ("cmd_ack", schema::<CommandAck>()),
            ("presence.hello", schema::<Hello>()),
            ("presence.heartbeat", schema::<Heartbeat>()),
            ("state.snapshot", schema::<State>()),
            ("state.event", schema::<StateEvent>()),
            ("task.event", schema::<TaskEvent>()),
            ("route.progress", schema::<RouteProgress>()),
            ("telemetry.battery", schema::<Battery>()),
            ("telemetry.health", schema::<Health>()),
            ("telemetry.pose", schema::<Pose>()),
            ("telemetry.motion", schema::<Motion>()),
            ("telemetry.radar", schema::<Radar>()),
            ("telemetry.qr", schema::<Qr>()),
            ("log.event", schema::<LogEvent>()),
        ]
    }
}
