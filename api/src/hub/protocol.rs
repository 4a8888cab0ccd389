//! SignalR's JSON protocol, as far as we speak it. A frame is one JSON object and a separator.

use retrace_domain::{DateTime, RobotId};
use retrace_eventlog::now;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) const SEPARATOR: char = '\x1e';
pub(super) const MAX_INCOMING_BYTES: usize = 32 * 1024;

// The types of message.
pub(super) const INVOCATION: u8 = 1;
const COMPLETION: u8 = 3;
const PING: u8 = 6;
pub(super) const CLOSE: u8 = 7;

/// Any message from a client.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Incoming {
    /// Only the handshake has it.
    pub(super) protocol: Option<String>,
    #[serde(rename = "type")]
    pub(super) message_type: u8,
    /// An invocation that has one waits for a completion.
    pub(super) invocation_id: Option<String>,
    /// The method that is invoked.
    pub(super) target: String,
    pub(super) arguments: Vec<Value>,
}

/// What every message that we push says besides its topic and its payload.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Envelope {
    pub(super) timestamp: DateTime,
    pub(super) correlation_id: Option<String>,
    pub(super) robot_id: Option<String>,
    /// Its place in the log. A message that a newer one replaces has none.
    pub(super) position: Option<i64>,
}

impl Envelope {
    pub(super) fn now() -> Self {
        Self {
            timestamp: now(),
            correlation_id: None,
            robot_id: None,
            position: None,
        }
    }

    pub(super) fn about(mut self, robot: &RobotId) -> Self {
        self.robot_id = Some(robot.to_string());
        self
    }

    pub(super) fn at_position(mut self, position: i64) -> Self {
        self.position = Some(position);
        self
    }

    /// A frame that invokes the client's method that is named after the topic.
    pub(super) fn frame(&self, topic: &str, payload: &impl Serialize) -> String {
        let message = RealtimeMessage {
            envelope: self,
            topic,
            payload,
        };
        frame_of(&Invocation {
            r#type: INVOCATION,
            target: topic,
            arguments: [message],
        })
    }
}

#[derive(Serialize)]
struct Invocation<'a, P> {
    r#type: u8,
    target: &'a str,
    arguments: [RealtimeMessage<'a, P>; 1],
}

#[derive(Serialize)]
struct RealtimeMessage<'a, P> {
    #[serde(flatten)]
    envelope: &'a Envelope,
    topic: &'a str,
    payload: P,
}

pub(super) fn handshake_accepted() -> String {
    frame_of(&json!({}))
}

pub(super) fn handshake_refused(reason: &str) -> String {
    frame_of(&json!({"error": reason}))
}

pub(super) fn ping() -> String {
    frame_of(&json!({"type": PING}))
}

pub(super) fn completion(invocation_id: &str, error: Option<String>) -> String {
    let mut message = json!({"type": COMPLETION, "invocationId": invocation_id});
    if let Some(error) = error {
        message["error"] = error.into();
    }
    frame_of(&message)
}

pub(super) fn close(reason: &str) -> String {
    frame_of(&json!({"type": CLOSE, "error": reason, "allowReconnect": true}))
}

fn frame_of(message: &impl Serialize) -> String {
    let mut text = serde_json::to_string(message).expect("our own types are JSON");
    text.push(SEPARATOR);
    text
}
