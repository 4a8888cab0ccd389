use reqwest::{RequestBuilder, header::HeaderMap};

use super::{Value, eventually, has, json};

#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) url: String,
    pub(crate) token: String,
    pub(crate) http: reqwest::Client,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"))
            .to_str()
            .unwrap()
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!(self.status < 300, "{} {:#}", self.status, self.body);
        self.body
    }

    #[track_caller]
    pub(crate) fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!(
            (self.status, self.body["code"].as_str()),
            (status, Some(code)),
            "{:#}",
            self.body
        );
        assert_eq!(self.header("content-type"), "application/problem+json");
        self.body
    }
}

pub(crate) fn id_of(resource: &Value, field: &str) -> String {
    resource[field]
        .as_str()
        .unwrap_or_else(|| panic!("no {field} in {resource:#}"))
        .to_owned()
}

pub(crate) fn wait_step(seconds: f64) -> Value {
    json!({"type": "wait", "payload": {"seconds": seconds}})
}

impl Api {
    pub(crate) async fn log_in(url: &str, username: &str, password: &str) -> Self {
        let nobody = Self {
            url: url.into(),
            token: String::new(),
            http: reqwest::Client::builder()
                .no_proxy()
                .pool_max_idle_per_host(0)
                .build()
                .unwrap(),
        };
        Self {
            token: id_of(
                &nobody
                    .post(
                        "/auth/login",
                        json!({"username": username, "password": password}),
                    )
                    .await,
                "accessToken",
            ),
            ..nobody
        }
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.http
            .request(
                method.parse().unwrap(),
                format!("{}/api/v1{path}", self.url),
            )
            .bearer_auth(&self.token)
    }

    pub(crate) async fn send(request: RequestBuilder) -> Answer {
        let response = request.send().await.unwrap();
        let (status, headers, text) = (
            response.status().as_u16(),
            response.headers().clone(),
            response.text().await.unwrap(),
        );
        Answer {
            status,
            headers,
            body: serde_json::from_str(&text).unwrap_or(text.into()),
        }
    }

    /// `null` sends no body.
    pub(crate) async fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        Self::send(if body.is_null() {
            self.request(method, path)
        } else {
            self.request(method, path).json(&body)
        })
        .await
    }

    pub(crate) async fn try_get(&self, path: &str) -> Answer {
        self.call("GET", path, Value::Null).await
    }

    pub(crate) async fn try_post(&self, path: &str, body: Value) -> Answer {
        self.call("POST", path, body).await
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.try_get(path).await.ok()
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).await.ok()
    }

    pub(crate) async fn put(&self, path: &str, body: Value) -> Value {
        self.call("PUT", path, body).await.ok()
    }

    /// The sum of a metric's series whose name and labels begin with this.
    pub(crate) async fn metric(&self, name: &str) -> Option<f64> {
        let page = self
            .http
            .get(format!("{}/metrics", self.url))
            .send()
            .await
            .ok()?
            .text()
            .await
            .ok()?;
        let values = page.lines().filter(|line| line.starts_with(name));
        values
            .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .reduce(|sum, value| sum + value)
    }

    /// Every page of a list.
    pub(crate) async fn items(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), json!(""));
        while let Some(after) = cursor.as_str() {
            let mut page = self
                .get(&format!(
                    "{path}{}cursor={after}",
                    if path.contains('?') { '&' } else { '?' }
                ))
                .await;
            items.append(page["items"].as_array_mut().unwrap());
            cursor = page["nextCursor"].take();
        }
        items
    }

    pub(crate) async fn until_that(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(async || {
            Some(self.try_get(path).await.body)
                .map(|body| {
                    if holds(&body) {
                        Ok(body)
                    } else {
                        Err((path, body.to_string()))
                    }
                })
                .unwrap()
        })
        .await
    }

    pub(crate) async fn until(&self, path: &str, expected: Value) -> Value {
        self.until_that(path, |body| has(body, &expected)).await
    }

    /// Waits until all that NATS has is stored.
    pub(crate) async fn until_ingested(&self) {
        let is_empty = |streams: &Vec<Value>| {
            !streams.is_empty() && streams.iter().all(|stream| stream["backlog"] == 0)
        };
        self.until_that("/ops/ingestion", |ingestion| {
            ingestion["streams"].as_array().is_some_and(is_empty)
        })
        .await;
    }

    /// Creates a mission, and returns its id.
    pub(crate) async fn draft(&self, name: &str, steps: Value) -> String {
        id_of(
            &self
                .post("/missions", json!({"name": name, "steps": steps}))
                .await,
            "missionId",
        )
    }

    pub(crate) async fn mission(&self, name: &str, steps: Value) -> String {
        let id = self.draft(name, steps).await;
        self.post(&format!("/missions/{id}/publish"), Value::Null)
            .await;
        id
    }

    /// Returns the execution's path.
    pub(crate) async fn run(&self, mission: &str, robot: &str) -> String {
        format!(
            "/executions/{}",
            id_of(
                &self
                    .post(
                        "/executions",
                        json!({"missionId": mission, "robotId": robot})
                    )
                    .await,
                "executionId"
            )
        )
    }

    pub(crate) async fn ended(&self, path: &str) -> Value {
        self.until_that(path, |work| work["finishedAt"].is_string())
            .await
    }

    /// Waits for an open alert of a kind, and returns its path.
    pub(crate) async fn alert(&self, kind: &str) -> String {
        eventually(async || {
            let open = self.items("/alerts?open=true").await;
            let found = open.iter().find(|alert| alert["kind"] == kind);
            found
                .map(|alert| format!("/alerts/{}", id_of(alert, "alertId")))
                .ok_or_else(|| json!(open).to_string())
        })
        .await
    }

    pub(crate) async fn until_waiting(&self, task: &str, code: &str) -> Value {
        self.until(task, json!({"waitingReason": {"code": code}}))
            .await
    }

    /// Returns the path of a new session.
    pub(crate) async fn session(&self, robot: &str) -> String {
        format!(
            "/teach/sessions/{}",
            id_of(
                &self
                    .post("/teach/sessions", json!({"robotId": robot}))
                    .await,
                "teachSessionId"
            )
        )
    }

    pub(crate) async fn recording(&self, robot: &str) -> String {
        let session = self.session(robot).await;
        self.post(&format!("{session}/start"), Value::Null).await;
        session
    }

    /// Adds a user, and returns their path and a client that is logged in as them.
    pub(crate) async fn user(&self, name: &str, role: &str) -> (String, Self) {
        let user = self
            .post(
                "/users",
                json!({"username": name, "displayName": name, "password": super::PASSWORD, "roles": [role]}),
            )
            .await;
        (
            format!("/users/{}", id_of(&user, "userId")),
            Self::log_in(&self.url, name, super::PASSWORD).await,
        )
    }
}
