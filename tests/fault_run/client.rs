//! An HTTP client that sends random commands, and retries each until it has a definite answer.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use reqwest::StatusCode;
use tokio::time::sleep;

use super::{
    floor::STATIONS,
    ledger::{AcknowledgedCommand, Shared, WrongAnswer},
    workload::{MANUAL_ROBOTS, MISSION_ROBOTS},
};
use crate::harness::*;

/// It is short, so that commands are repeated while they are still under way.
const FIRST_TIMEOUT: Duration = Duration::from_secs(1);
/// Each attempt that times out waits twice as long, or on a busy machine none would ever succeed.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(8);
const RETRY_DELAY: Duration = Duration::from_millis(100);
const PAUSE_BETWEEN_COMMANDS_MS: Range<u64> = 20..300;
const CANCEL_PROBABILITY: f64 = 0.2;
const PAUSE_BEFORE_CANCEL_MS: Range<u64> = 0..400;
const HOIST_TARGETS: Range<i32> = 0..200;
const TRANSPORT_POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Client {
    pub(super) nodes: [Api; 2],
    pub(super) random: SmallRng,
    pub(super) shared: Arc<Shared>,
}

struct Request {
    method: &'static str,
    path: String,
    /// `null` sends no body.
    body: Value,
    /// The refusals that are correct answers to this request, and end its retries.
    allowed_refusals: &'static [StatusCode],
}

#[derive(Debug)]
struct Response {
    status: StatusCode,
    body: Value,
}

impl Client {
    /// Sends commands until the workload stops. `mission` is the id of the one that robots run.
    pub(super) async fn work(mut self, mission: String) {
        let mut draft = self.create_mission().await;
        while !self.shared.is_stopping() {
            match self.random.random_range(0..10) {
                0..=2 => draft = self.create_mission().await,
                3..=5 => self.edit_draft(&draft).await,
                6..=7 => self.run_mission(&mission).await,
                _ => self.move_hoist().await,
            }
            self.pause(PAUSE_BETWEEN_COMMANDS_MS).await;
        }
    }

    /// Creates a mission, reads it back from either node, and returns its path.
    async fn create_mission(&mut self) -> String {
        let create = Request {
            method: "POST",
            path: "/missions".into(),
            body: json!({"name": uuid::Uuid::now_v7()}),
            allowed_refusals: &[],
        };
        let created = self.command(&create, Some("MissionCreated")).await;

        let path = format!("/missions/{}", id_of(&created, "missionId"));
        self.read(&path).await;
        path
    }

    /// Orders one transport after the other, as a WMS does, until the workload stops.
    pub(super) async fn have_loads_carried(mut self, map_id: String) {
        while !self.shared.is_stopping() {
            let ends: Vec<&&str> = STATIONS.sample(&mut self.random, 2).collect();
            let order = Request {
                method: "POST",
                path: "/tasks".into(),
                body: transport(&map_id, ends[0], ends[1]),
                allowed_refusals: &[],
            };
            self.have_delivered(order).await;
        }
    }

    /// Retries a transport for as long as it fails.
    async fn have_delivered(&mut self, mut order: Request) {
        loop {
            let task = self.command(&order, Some("TaskCreated")).await;
            let path = format!("/tasks/{}", id_of(&task, "taskId"));
            if self.until_ended(&path).await["status"] != "FAILED" {
                return;
            }
            order.path = format!("{path}/retry");
            order.body = Value::Null;
        }
    }

    /// Once the workload has stopped it gives up after a while, and the checker finds the task open.
    async fn until_ended(&mut self, task_path: &str) -> Value {
        let mut working_at = Instant::now();
        loop {
            let task = self.read(task_path).await;
            if !self.shared.is_stopping() {
                working_at = Instant::now();
            }
            if task["finishedAt"].is_string() || working_at.elapsed() > 2 * PATIENCE {
                return task;
            }
            sleep(TRANSPORT_POLL_INTERVAL).await;
        }
    }

    async fn read(&mut self, path: &str) -> Value {
        let read = Request {
            method: "GET",
            path: path.into(),
            body: Value::Null,
            allowed_refusals: &[],
        };
        self.send_until_answered(&read, "read").await.unwrap()
    }

    async fn edit_draft(&mut self, mission_path: &str) {
        let seconds = self.random.random();
        let edit = Request {
            method: "PUT",
            path: format!("{mission_path}/draft"),
            body: json!({"steps": [wait_step(seconds)]}),
            allowed_refusals: &[],
        };
        self.command(&edit, Some("DraftEdited")).await;
    }

    /// Has a robot run the mission, and sometimes cancels the execution soon after.
    async fn run_mission(&mut self, mission: &str) {
        let robot = MISSION_ROBOTS.choose(&mut self.random).unwrap();
        let run = Request {
            method: "POST",
            path: "/executions".into(),
            body: json!({"missionId": mission, "robotId": robot}),
            allowed_refusals: &[],
        };
        let execution = self.command(&run, Some("ExecutionRequested")).await;

        if self.random.random_bool(CANCEL_PROBABILITY) {
            self.pause(PAUSE_BEFORE_CANCEL_MS).await;
            let cancel = Request {
                method: "POST",
                path: format!("/executions/{}/cancel", id_of(&execution, "executionId")),
                body: Value::Null,
                // The execution may have ended by now.
                allowed_refusals: &[StatusCode::CONFLICT],
            };
            self.command(&cancel, Some("ExecutionCanceled")).await;
        }
    }

    async fn move_hoist(&mut self) {
        let robot = MANUAL_ROBOTS.choose(&mut self.random).unwrap();
        let target = self.random.random_range(HOIST_TARGETS);
        let hoist = Request {
            method: "POST",
            path: format!("/robots/{robot}/commands/hoist"),
            body: json!({"target": target}),
            allowed_refusals: &[StatusCode::CONFLICT, StatusCode::GATEWAY_TIMEOUT],
        };
        self.command(&hoist, None).await;
    }

    async fn pause(&mut self, range_ms: Range<u64>) {
        let pause_ms = self.random.random_range(range_ms);
        sleep(Duration::from_millis(pause_ms)).await;
    }

    /// Sends a command, and enters it in the ledger if it succeeds. Returns the answer's body, or
    /// `null` if it was refused.
    async fn command(&mut self, request: &Request, event_type: Option<&'static str>) -> Value {
        let key = uuid::Uuid::now_v7().to_string();
        let Some(body) = self.send_until_answered(request, &key).await else {
            return Value::Null;
        };
        self.shared.ledger().commands.push(AcknowledgedCommand {
            correlation_id: key,
            event_type,
        });
        body
    }

    /// Tries either node under one idempotency key. Returns the body of a success, or `None` after
    /// an allowed refusal.
    async fn send_until_answered(&mut self, request: &Request, key: &str) -> Option<Value> {
        let Request { method, path, .. } = request;
        let started = Instant::now();
        let mut timeout = FIRST_TIMEOUT;
        loop {
            let outcome = self.attempt(request, key, timeout).await;
            if outcome.as_ref().is_err_and(reqwest::Error::is_timeout) {
                timeout = LONGEST_TIMEOUT.min(2 * timeout);
            }
            match &outcome {
                Ok(response) if response.status.is_success() => return Some(response.body.clone()),
                Ok(response) if request.allowed_refusals.contains(&response.status) => return None,
                Ok(response) if response.status != StatusCode::SERVICE_UNAVAILABLE => {
                    let answer = WrongAnswer {
                        correlation_id: key.to_owned(),
                        description: format!("{method} {path}: {}", response.body),
                    };
                    self.shared.ledger().wrong_answers.push(answer);
                }
                // A fault excuses a 503, and no answer at all.
                Ok(_) | Err(_) => self.shared.ledger().retries += 1,
            }

            assert!(
                started.elapsed() < PATIENCE,
                "{method} {path} never got through: {outcome:?}"
            );
            sleep(RETRY_DELAY).await;
        }
    }

    /// Sends the request once, to a node chosen at random.
    async fn attempt(
        &mut self,
        request: &Request,
        key: &str,
        timeout: Duration,
    ) -> reqwest::Result<Response> {
        let node = self.nodes.choose(&mut self.random).unwrap();
        let mut builder = node
            .request(request.method, &request.path)
            .timeout(timeout)
            .header("idempotency-key", key)
            .header("x-correlation-id", key);
        if !request.body.is_null() {
            builder = builder.json(&request.body);
        }

        let response = builder.send().await?;
        let status = response.status();
        let body = response.json().await?;
        Ok(Response { status, body })
    }
}

/// An order to carry a new load.
pub(super) fn transport(map_id: &str, from: &str, to: &str) -> Value {
    json!({
        "taskType": "PICK_DROP",
        "mapVersionId": map_id,
        "loadId": uuid::Uuid::now_v7(),
        "parameters": {"from": from, "to": to},
    })
}
