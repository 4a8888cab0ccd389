//! Literal JSON on NATS. Nothing here uses the product's types.

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use tokio::task::JoinSet;

use super::{Node, Value, eventually, has, json};

type Heard = Arc<Mutex<Vec<(String, Value)>>>;

/// Hears all that is published on some subjects.
pub(crate) struct Tap {
    pub(crate) client: async_nats::Client,
    heard: Heard,
    tasks: JoinSet<()>,
}

impl Tap {
    pub(crate) async fn on(url: &str, subjects: &[&str]) -> Self {
        let parsed = url::Url::parse(url).unwrap();
        let options = async_nats::ConnectOptions::with_user_and_password(
            parsed.username().into(),
            parsed.password().unwrap_or_default().into(),
        );
        let mut tap = Self {
            client: options.connect(url).await.unwrap(),
            heard: Heard::default(),
            tasks: JoinSet::new(),
        };
        for subject in subjects {
            let (mut messages, heard) = (
                tap.client.subscribe(subject.to_string()).await.unwrap(),
                tap.heard.clone(),
            );
            tap.tasks.spawn(async move {
                while let Some(message) = messages.next().await {
                    heard.lock().unwrap().push((
                        message.subject.to_string(),
                        serde_json::from_slice(&message.payload).unwrap_or_default(),
                    ));
                }
            });
        }
        tap.sync().await;
        tap
    }

    /// Returns once the server has dealt with all that was sent before.
    pub(crate) async fn sync(&self) {
        let _ = self.client.request("$JS.API.INFO", "".into()).await;
    }

    pub(crate) async fn publish(&self, subject: &str, body: impl Into<Vec<u8>>) {
        self.client
            .publish(subject.to_owned(), body.into().into())
            .await
            .unwrap();
    }

    pub(crate) fn heard(&self) -> Vec<(String, Value)> {
        self.heard.lock().unwrap().clone()
    }

    /// Waits for a message that has all of `expected`, and takes it.
    pub(crate) async fn expect(&self, subject: &str, expected: Value) -> Value {
        eventually(async || {
            let mut heard = self.heard.lock().unwrap();
            let found = heard
                .iter()
                .position(|(own, body)| own == subject && has(body, &expected));
            found.map(|at| heard.remove(at).1).ok_or_else(|| {
                format!(
                    "wanted {expected} on {subject}: {}",
                    json!(
                        heard
                            .iter()
                            .filter(|(own, _)| own == subject)
                            .collect::<Vec<_>>()
                    )
                )
            })
        })
        .await
    }
}

/// A `v1` robot whose every answer the test gives. By itself it only reports that it is there.
pub(crate) struct WireRobot {
    pub(crate) tap: Tap,
    id: String,
    spot: (f64, f64),
    beats: JoinSet<()>,
}

fn envelope(id: &str, correlation_id: &Value, payload: Value) -> String {
    json!({"schemaVersion": 1, "type": "any", "robotId": id, "messageId": uuid::Uuid::now_v7(), "ts": chrono::Utc::now(), "correlationId": correlation_id, "payload": payload}).to_string()
}

impl WireRobot {
    pub(crate) async fn connect(node: &Node, id: &str) -> Self {
        Self::connect_at(node, id, (7.0, 8.0)).await
    }

    pub(crate) async fn connect_at(node: &Node, id: &str, spot: (f64, f64)) -> Self {
        let tap = Tap::on(
            &node.nats_url(),
            &[&format!("robots.*.*.{id}"), &format!("robots.cmd.{id}")],
        )
        .await;
        let mut robot = Self {
            tap,
            id: id.into(),
            spot,
            beats: JoinSet::new(),
        };
        robot.say("identity", json!({"displayName": id, "capabilities": {"hasHoist": true, "hasTelescope": false, "hasRotate": false, "hasGrip": true}})).await;
        robot.come_back();
        node.until(&format!("/robots/{id}"), json!({"connected": true}))
            .await;
        robot
    }

    pub(crate) fn come_back(&mut self) {
        let (client, id) = (self.tap.client.clone(), self.id.clone());
        let (x, y) = self.spot;
        self.beats.spawn(async move {
            loop {
                let telemetry =
                    json!({"pose": {"x": x, "y": y, "headingRad": 0.5}, "velocity": {"linearMps": 0, "angularRps": 0}});
                let _ = client
                    .publish(format!("robots.telemetry.{id}"), envelope(&id, &Value::Null, telemetry).into())
                    .await;
                tokio::time::sleep(std::time::Duration::from_millis(250)).await;
            }
        });
    }

    pub(crate) fn fall_silent(&mut self) {
        self.beats.abort_all();
    }

    pub(crate) async fn say(&self, kind: &str, payload: Value) {
        self.answer(&Value::Null, kind, payload).await;
    }

    pub(crate) async fn answer(&self, command: &Value, kind: &str, payload: Value) {
        self.tap
            .publish(
                &format!("robots.{kind}.{}", self.id),
                envelope(&self.id, &command["correlationId"], payload),
            )
            .await;
    }

    pub(crate) async fn expect(&self, kind: &str, r#type: &str) -> Value {
        self.tap
            .expect(
                &format!("robots.{kind}.{}", self.id),
                json!({"type": r#type}),
            )
            .await
    }

    pub(crate) async fn ack(&self, command: &Value, status: &str) {
        self.say("cmd.ack", json!({"commandId": command["messageId"], "status": status, "error": (status == "ERROR").then_some("the door is open")})).await;
    }

    /// Acknowledges the next teach control of each of these types.
    pub(crate) async fn accept(&self, types: &[&str]) {
        for r#type in types {
            self.ack(&self.expect("teach.control", r#type).await, "OK")
                .await;
        }
    }

    pub(crate) async fn recording(&self, node: &Node) -> String {
        tokio::join!(
            node.recording(&self.id),
            self.accept(&["teach.start", "teach.setMode"])
        )
        .0
    }

    /// Waits for an assignment, and returns its payload.
    pub(crate) async fn assignment(&self) -> Value {
        self.expect("task.assign", "task.assign").await["payload"].take()
    }
}
