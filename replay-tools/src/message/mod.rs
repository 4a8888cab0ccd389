//! A robot's messages in one form, whether they were stored as facts or as telemetry.

mod cursor;
mod query;

use base64::{Engine, prelude::BASE64_STANDARD};
use retrace_contracts::{Subject, classic, v1};
use retrace_domain::DateTime;
use retrace_eventlog::{Fact, Sample, StoredSample};
use retrace_vda5050::BridgedSubject;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::without_byte_order_mark;

pub use cursor::Cursor;
pub use query::MessageQuery;

// As seen from the backend: `In` comes from a robot, and `Out` goes to one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schema(as = MessageDirection)]
pub enum Direction {
    In,
    Out,
}

impl Direction {
    fn of_fact(fact: &Fact) -> Self {
        if fact.outgoing { Self::Out } else { Self::In }
    }

    /// Telemetry is stored without its direction, which follows from its kind.
    fn of_kind(kind: &str) -> Self {
        if v1::ToRobot::KINDS.contains(&kind) || classic::ToRobot::KINDS.contains(&kind) {
            Self::Out
        } else {
            Self::In
        }
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RobotMessage)]
pub struct Message {
    /// When NATS received it, or when we stored it for sending.
    pub timestamp: DateTime,
    pub robot_id: String,
    pub direction: Direction,
    pub kind: String,
    pub subject: String,
    /// In the log of facts. Telemetry has none.
    pub position: Option<i64>,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    /// What the robot's own clock said.
    pub robot_time: Option<DateTime>,
    /// The robot had sent it before, so it took no effect.
    pub repeated: bool,
    /// Why it is a dead letter.
    pub reason: Option<String>,
    /// The whole message, if it is JSON.
    pub payload: Option<Value>,
    /// Its bytes, if it is not.
    pub payload_base64: Option<String>,
    #[serde(skip)]
    pub cursor: Cursor,
    #[serde(skip)]
    pub body: Vec<u8>,
}

impl From<Fact> for Message {
    fn from(fact: Fact) -> Self {
        let direction = Direction::of_fact(&fact);
        let payload = Payload::read(&fact.body);
        Self {
            timestamp: fact.received_at,
            robot_id: fact.robot_id,
            direction,
            kind: fact.kind,
            subject: fact.subject,
            position: Some(fact.position),
            message_id: fact.message_id,
            correlation_id: fact.correlation_id,
            robot_time: fact.robot_time,
            repeated: fact.repeated,
            reason: fact.fault,
            payload: payload.json,
            payload_base64: payload.base64,
            cursor: Cursor::of_fact(fact.received_at, fact.position),
            body: fact.body,
        }
    }
}

impl From<StoredSample> for Message {
    /// Telemetry has no columns for its ids and its time, so they are read from its body.
    fn from(StoredSample { ordinal, sample }: StoredSample) -> Self {
        let kind = kind_of(&sample).to_owned();
        let payload = Payload::read(&sample.body);
        let robot_time = payload
            .text_field("ts")
            .or_else(|| payload.text_field("timestamp"));
        Self {
            timestamp: sample.received_at,
            robot_id: sample.robot_id,
            direction: Direction::of_kind(&kind),
            kind,
            subject: sample.subject,
            position: None,
            message_id: payload.text_field("messageId").map(str::to_owned),
            correlation_id: payload.text_field("correlationId").map(str::to_owned),
            robot_time: robot_time.and_then(|time| time.parse().ok()),
            repeated: false,
            reason: None,
            payload: payload.json,
            payload_base64: payload.base64,
            cursor: Cursor::of_sample(sample.received_at, ordinal),
            body: sample.body,
        }
    }
}

/// Telemetry is stored without its kind, which is part of its subject.
fn kind_of(sample: &Sample) -> &str {
    if let Some(subject) = Subject::parse(&sample.subject) {
        return subject.kind;
    }
    BridgedSubject::parse(&sample.subject).map_or("", |subject| subject.topic.kind.name())
}

/// A message's body as it is shown: as JSON if it is that, and otherwise in Base64.
struct Payload {
    json: Option<Value>,
    base64: Option<String>,
}

impl Payload {
    fn read(body: &[u8]) -> Self {
        match serde_json::from_slice(without_byte_order_mark(body)) {
            Ok(json) => Self {
                json: Some(json),
                base64: None,
            },
            Err(_) => Self {
                json: None,
                base64: Some(BASE64_STANDARD.encode(body)),
            },
        }
    }

    /// A string at the top level. Robots write keys in any letter case.
    fn text_field(&self, name: &str) -> Option<&str> {
        let fields = self.json.as_ref()?.as_object()?;
        let (_, value) = fields
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        value.as_str()
    }
}
