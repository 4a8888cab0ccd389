//! A robot that is written from the protocol alone. Nothing here uses the product's types.
//!
//! A `kind` is the middle of a subject: the kind of `robots.task.assign.ID` is `task.assign`.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{Node, Tap};

const TELEMETRY_INTERVAL: Duration = Duration::from_millis(250);
const DEFAULT_POSITION: (f64, f64) = (7.0, 8.0);

/// A `v1` robot whose every answer the test gives. By itself it only reports where it stands.
pub(crate) struct WireRobot {
    /// Hears the commands that are sent to this robot.
    pub(crate) tap: Tap,
    id: String,
    /// The `(x, y)` that it reports, in metres.
    position: (f64, f64),
    telemetry: JoinSet<()>,
}

impl WireRobot {
    /// Announces a robot with a hoist and a grip, and waits until the node shows it as connected.
    pub(crate) async fn connect(node: &Node, id: &str) -> Self {
        Self::connect_at(node, id, DEFAULT_POSITION).await
    }

    /// Like [`WireRobot::connect`], for a robot that stands at `(x, y)` in metres.
    pub(crate) async fn connect_at(node: &Node, id: &str, position: (f64, f64)) -> Self {
        let two_word_kinds = format!("robots.*.*.{id}");
        let manual_commands = format!("robots.cmd.{id}");
        let tap = Tap::on(&node.nats_url(), &[&two_word_kinds, &manual_commands]).await;
        let mut robot = Self {
            tap,
            id: id.into(),
            position,
            telemetry: JoinSet::new(),
        };

        let identity = json!({
            "displayName": id,
            "capabilities": {
                "hasHoist": true,
                "hasTelescope": false,
                "hasRotate": false,
                "hasGrip": true,
            },
        });
        robot.say("identity", identity).await;
        robot.come_back();

        node.until(&format!("/robots/{id}"), json!({"connected": true}))
            .await;
        robot
    }

    /// Stops sending telemetry, as a robot that has lost its connection would.
    pub(crate) fn fall_silent(&mut self) {
        self.telemetry.abort_all();
    }

    /// Sends telemetry again, after [`WireRobot::fall_silent`].
    pub(crate) fn come_back(&mut self) {
        let client = self.tap.client.clone();
        let reports = send_telemetry(client, self.id.clone(), self.position);
        self.telemetry.spawn(reports);
    }

    /// Publishes a message that answers no command.
    pub(crate) async fn say(&self, kind: &str, payload: Value) {
        self.answer(&Value::Null, kind, payload).await;
    }

    /// Publishes a message that carries the correlation id of `command`.
    pub(crate) async fn answer(&self, command: &Value, kind: &str, payload: Value) {
        let message = envelope(&self.id, &command["correlationId"], payload);
        self.tap.publish(&self.subject(kind), message).await;
    }

    /// Waits for a message of this kind and type, and takes it. Returns it with its envelope.
    pub(crate) async fn expect(&self, kind: &str, message_type: &str) -> Value {
        let expected = json!({"type": message_type});
        self.tap.expect(&self.subject(kind), expected).await
    }

    /// Acknowledges a command. With the status `ERROR`, the reason is "the door is open".
    pub(crate) async fn ack(&self, command: &Value, status: &str) {
        let error = (status == "ERROR").then_some("the door is open");
        let ack = json!({"commandId": command["messageId"], "status": status, "error": error});
        self.say("cmd.ack", ack).await;
    }

    /// Acknowledges the next teach control of each of these types, in order.
    pub(crate) async fn accept(&self, types: &[&str]) {
        for message_type in types {
            let command = self.expect("teach.control", message_type).await;
            self.ack(&command, "OK").await;
        }
    }

    /// Starts a teach session, plays the robot's part in that, and returns the session's path.
    pub(crate) async fn recording(&self, node: &Node) -> String {
        let start = node.recording(&self.id);
        let acknowledge = self.accept(&["teach.start", "teach.setMode"]);
        let (session, ()) = tokio::join!(start, acknowledge);
        session
    }

    /// Waits for a task assignment, and returns its payload.
    pub(crate) async fn assignment(&self) -> Value {
        let mut message = self.expect("task.assign", "task.assign").await;
        message["payload"].take()
    }

    fn subject(&self, kind: &str) -> String {
        format!("robots.{kind}.{}", self.id)
    }
}

/// Reports a robot that stands still, until the task is aborted.
async fn send_telemetry(client: async_nats::Client, robot_id: String, (x, y): (f64, f64)) {
    loop {
        let telemetry = json!({
            "pose": {"x": x, "y": y, "headingRad": 0.5},
            "velocity": {"linearMps": 0, "angularRps": 0},
        });
        let subject = format!("robots.telemetry.{robot_id}");
        let message = envelope(&robot_id, &Value::Null, telemetry);
        let _ = client.publish(subject, message.into()).await;

        tokio::time::sleep(TELEMETRY_INTERVAL).await;
    }
}

fn envelope(robot_id: &str, correlation_id: &Value, payload: Value) -> String {
    let message = json!({
        "schemaVersion": 1,
        "type": "any",
        "robotId": robot_id,
        "messageId": uuid::Uuid::now_v7(),
        "ts": chrono::Utc::now(),
        "correlationId": correlation_id,
        "payload": payload,
    });
    message.to_string()
}
