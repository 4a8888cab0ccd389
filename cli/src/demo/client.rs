//! The demo's HTTP client. It uses the public API, like any frontend.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use retrace_api::Tokens;
use retrace_domain::user::User;
use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Client {
    pub(super) http: reqwest::Client,
    pub(super) url: String,
    pub(super) tokens: Tokens,
    pub(super) user: User,
}

impl Client {
    pub(super) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value> {
        let mut request = self
            .http
            .request(method, format!("{}/api/v1{path}", self.url))
            .bearer_auth(self.tokens.issue(&self.user, PATIENCE)?.token);
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response = request.send().await?;
        let (status, answer): (_, Value) = (response.status(), response.json().await?);
        ensure!(
            status.is_success(),
            "{path} answered {status}: {}",
            answer["detail"]
        );
        Ok(answer)
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        self.call(Method::GET, path, None).await
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.call(Method::POST, path, Some(body)).await
    }

    pub(super) async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        let wait = async {
            loop {
                if let Some(answer) = self.get(path).await.ok().filter(&holds) {
                    return answer;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::time::timeout(PATIENCE, wait)
            .await
            .with_context(|| format!("gave up waiting for {path}"))
    }
}

pub(super) fn text<'a>(answer: &'a Value, field: &str) -> &'a str {
    answer[field].as_str().unwrap_or_default()
}
