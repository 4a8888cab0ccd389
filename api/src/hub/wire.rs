//! SignalR's JSON protocol.

use retrace_domain::DateTime;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) const SEPARATOR: char = '\x1e';
pub(super) const INVOCATION: u8 = 1;
pub(super) const CLOSE: u8 = 7;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Incoming {
    /// Only the handshake has it.
    pub(super) protocol: Option<String>,
    pub(super) r#type: u8,
    pub(super) invocation_id: Option<String>,
    pub(super) target: String,
    pub(super) arguments: Vec<Value>,
}

/// A `RealtimeMessage` but for its topic and payload.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Heading {
    pub(super) timestamp: DateTime,
    pub(super) correlation_id: Option<String>,
    pub(super) robot_id: Option<String>,
    pub(super) position: Option<i64>,
}

impl Heading {
    pub(super) fn now(robot_id: Option<String>, position: Option<i64>) -> Self {
        Self {
            timestamp: retrace_eventlog::now(),
            correlation_id: None,
            robot_id,
            position,
        }
    }

    /// Invokes the client's method that is named after the topic.
    pub(super) fn frame(&self, topic: &str, payload: &impl Serialize) -> String {
        frame(&Invocation {
            r#type: INVOCATION,
            target: topic,
            arguments: [Realtime {
                heading: self,
                topic,
                payload,
            }],
        })
    }
}

#[derive(Serialize)]
struct Invocation<'a, P> {
    r#type: u8,
    target: &'a str,
    arguments: [Realtime<'a, P>; 1],
}

#[derive(Serialize)]
struct Realtime<'a, P> {
    #[serde(flatten)]
    heading: &'a Heading,
    topic: &'a str,
    payload: P,
}

pub(super) fn frame(message: &impl Serialize) -> String {
    let mut text = serde_json::to_string(message).expect("our own types are JSON");
    text.push(SEPARATOR);
    text
}

pub(super) fn ping() -> String {
    frame(&json!({"type": 6}))
}

pub(super) fn completion(id: &str, error: Option<String>) -> String {
    frame(&match error {
        Some(error) => json!({"type": 3, "invocationId": id, "error": error}),
        None => json!({"type": 3, "invocationId": id}),
    })
}

pub(super) fn close(reason: &str) -> String {
    frame(&json!({"type": CLOSE, "error": reason, "allowReconnect": true}))
}
