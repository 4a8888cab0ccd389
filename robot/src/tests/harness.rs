//! A `v1` robot with a clock of its own, and a record of all that it has published.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Config, Runtime, TICK_SECONDS};

const START: DateTime<Utc> = DateTime::UNIX_EPOCH;
const TICK: TimeDelta = TimeDelta::milliseconds(20);
/// A message expires this long after its time of sending, or after the start if it has none.
const MESSAGE_LIFETIME: TimeDelta = TimeDelta::seconds(100);

pub(super) struct TestRobot {
    pub(super) runtime: Runtime,
    now: DateTime<Utc>,
    published: Vec<Published>,
}

struct Published {
    subject: String,
    payload: Value,
}

impl TestRobot {
    pub(super) fn new() -> Self {
        Self::with_config(json!({}))
    }

    pub(super) fn with_config(config: Value) -> Self {
        let mut config: Config = serde_json::from_value(config).unwrap();
        config.robot_id = "r1".into();
        Self {
            runtime: Runtime::new(config, START).unwrap(),
            now: START,
            published: Vec::new(),
        }
    }

    pub(super) fn send(&mut self, message_type: &str, payload: Value) {
        self.deliver(message_type, payload, None);
    }

    /// Sends a message that the backend was asked for at this second.
    pub(super) fn send_as_of(&mut self, second: i64, message_type: &str, payload: Value) {
        let sent_at = START + TimeDelta::seconds(second);
        self.deliver(message_type, payload, Some(sent_at));
    }

    fn deliver(&mut self, message_type: &str, payload: Value, sent_at: Option<DateTime<Utc>>) {
        let kind = match message_type.split_once('.') {
            Some(("teach", _)) => "teach.control",
            Some(("cmd", _)) => "cmd",
            _ => message_type,
        };
        let envelope = json!({
            "type": message_type,
            "messageId": Uuid::now_v7(),
            "ts": sent_at,
            "expiresAt": sent_at.unwrap_or(START) + MESSAGE_LIFETIME,
            "payload": payload,
        });
        self.runtime
            .receive(&subject(kind), envelope.to_string().as_bytes(), self.now);
    }

    /// Assigns the task `t1`, with no map.
    pub(super) fn assign(&mut self, steps: &[Value]) {
        self.send("task.assign", mission_task(steps));
    }

    /// Steps through this much time, and records what was published.
    pub(super) fn run_for(&mut self, seconds: f64) {
        let ticks = (seconds / TICK_SECONDS).round() as usize;
        for _ in 0..ticks {
            self.now += TICK;
            self.runtime.step(self.now);
        }

        for message in self.runtime.take_outgoing() {
            let mut envelope: Value = serde_json::from_slice(&message.body).unwrap();
            self.published.push(Published {
                subject: message.subject,
                payload: envelope["payload"].take(),
            });
        }
    }

    /// The payloads that it has published of this kind.
    pub(super) fn all(&self, kind: &str) -> Vec<&Value> {
        let subject = subject(kind);
        self.published
            .iter()
            .filter(|message| message.subject == subject)
            .map(|message| &message.payload)
            .collect()
    }

    pub(super) fn last(&self, kind: &str) -> &Value {
        self.all(kind).pop().unwrap()
    }
}

fn subject(kind: &str) -> String {
    format!("robots.{kind}.r1")
}

/// The assignment of the task `t1`, whose steps get the ids `s0`, `s1` and so on.
pub(super) fn mission_task(steps: &[Value]) -> Value {
    let mut steps = steps.to_vec();
    for (index, step) in steps.iter_mut().enumerate() {
        step["stepId"] = json!(format!("s{index}"));
    }
    json!({
        "taskId": "t1",
        "taskType": "MISSION",
        "mission": {"missionId": "m", "version": 1, "steps": steps},
    })
}

pub(super) fn step(step_type: &str, payload: Value) -> Value {
    json!({"type": step_type, "payload": payload})
}

pub(super) fn move_to(x: f64, y: f64) -> Value {
    step("moveToPoint", json!({"x": x, "y": y}))
}

pub(super) fn hoist_to(target_mm: f64) -> Value {
    step("hoist", json!({"targetMm": target_mm}))
}
