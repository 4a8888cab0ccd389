//! The steps that many tests take through the API, each as one call.
//!
//! Most return the path of what they made, such as `/executions/ID`, which is ready for
//! [`Api::get`] and [`Api::until`].

use serde_json::{Value, json};

use super::{Api, PASSWORD, eventually, has, id_of};

/// A mission step in which the robot stands still for this long.
pub(crate) fn wait_step(seconds: f64) -> Value {
    json!({"type": "wait", "payload": {"seconds": seconds}})
}

impl Api {
    /// Places an order, and returns its task's path.
    pub(crate) async fn order(&self, order: Value) -> String {
        let task = self.post("/tasks", order).await;
        format!("/tasks/{}", id_of(&task, "taskId"))
    }

    /// Creates a mission without publishing it, and returns its id.
    pub(crate) async fn draft(&self, name: &str, steps: Value) -> String {
        let request = json!({"name": name, "steps": steps});
        let mission = self.post("/missions", request).await;
        id_of(&mission, "missionId")
    }

    /// Creates and publishes a mission, and returns its id.
    pub(crate) async fn mission(&self, name: &str, steps: Value) -> String {
        let id = self.draft(name, steps).await;
        self.post(&format!("/missions/{id}/publish"), Value::Null)
            .await;
        id
    }

    /// Asks for a robot to run a mission, and returns the execution's path.
    pub(crate) async fn run(&self, mission: &str, robot: &str) -> String {
        let request = json!({"missionId": mission, "robotId": robot});
        let execution = self.post("/executions", request).await;
        format!("/executions/{}", id_of(&execution, "executionId"))
    }

    /// Creates a teach session without starting it, and returns its path.
    pub(crate) async fn session(&self, robot: &str) -> String {
        let request = json!({"robotId": robot});
        let session = self.post("/teach/sessions", request).await;
        format!("/teach/sessions/{}", id_of(&session, "teachSessionId"))
    }

    /// Creates and starts a teach session, and returns its path.
    pub(crate) async fn recording(&self, robot: &str) -> String {
        let session = self.session(robot).await;
        self.post(&format!("{session}/start"), Value::Null).await;
        session
    }

    /// Adds a user, and returns their path and a client that is logged in as them.
    pub(crate) async fn user(&self, name: &str, role: &str) -> (String, Self) {
        let request = json!({
            "username": name,
            "displayName": name,
            "password": PASSWORD,
            "roles": [role],
        });
        let user = self.post("/users", request).await;

        let path = format!("/users/{}", id_of(&user, "userId"));
        let client = Self::log_in(&self.url, name, PASSWORD).await;
        (path, client)
    }

    /// Waits until the task or execution at `path` has ended in any way, and returns it.
    pub(crate) async fn ended(&self, path: &str) -> Value {
        self.until_that(path, |work| work["finishedAt"].is_string())
            .await
    }

    /// Waits until the task at this path is held up for the reason `code`, and returns it.
    pub(crate) async fn until_waiting(&self, task: &str, code: &str) -> Value {
        self.until(task, json!({"waitingReason": {"code": code}}))
            .await
    }

    /// Waits for an open alert of a kind, and returns its path.
    pub(crate) async fn alert(&self, kind: &str) -> String {
        eventually(async || {
            let open = self.items("/alerts?open=true").await;
            match open.iter().find(|alert| alert["kind"] == kind) {
                Some(alert) => Ok(format!("/alerts/{}", id_of(alert, "alertId"))),
                None => Err(json!(open).to_string()),
            }
        })
        .await
    }

    /// Waits until `/readyz` has all of `expected`, with status 200 if and only if that says
    /// "ready". Returns its body.
    pub(crate) async fn until_readiness(&self, expected: Value) -> Value {
        let should_be_ready = expected["ready"] == true;
        eventually(async || {
            let request = self.http.get(format!("{}/readyz", self.url));
            let answer = Self::send(request).await;
            let is_ready = answer.status == 200;
            if has(&answer.body, &expected) && is_ready == should_be_ready {
                Ok(answer.body)
            } else {
                Err(answer)
            }
        })
        .await
    }

    /// Waits until every message that NATS has is stored.
    pub(crate) async fn until_ingested(&self) {
        self.until_that("/ops/ingestion", has_no_backlog).await;
    }
}

fn has_no_backlog(ingestion: &Value) -> bool {
    let Some(streams) = ingestion["streams"].as_array() else {
        return false;
    };
    !streams.is_empty() && streams.iter().all(|stream| stream["backlog"] == 0)
}
