//! The demo's HTTP client. It uses the public API, like any frontend.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use retrace_api::Tokens;
use retrace_domain::user::User;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::node::Node;

const TOKEN_LIFETIME: Duration = Duration::from_secs(120);
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Client {
    http: reqwest::Client,
    base_url: String,
    tokens: Tokens,
    user: User,
}

impl Client {
    /// It signs its own tokens, because the password is known only on the first start.
    pub(super) async fn as_admin(node: &Node) -> Result<Self> {
        let admin = node.fleet.users.named("admin").await?;
        let user = admin.context("the demo needs the user admin")?;
        let http = reqwest::Client::builder().no_proxy().build()?;
        let tokens = Tokens::load(&node.fleet.log).await?;
        Ok(Self {
            http,
            base_url: format!("{}/api/v1", node.url),
            tokens,
            user,
        })
    }

    /// The items on the first page of a list.
    pub(super) async fn list(&self, path: &str) -> Result<Vec<Value>> {
        let page = self.get(path).await?;
        Ok(page["items"].as_array().cloned().unwrap_or_default())
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, Some(body)).await
    }

    pub(super) async fn post_empty(&self, path: &str) -> Result<Value> {
        self.post(path, json!({})).await
    }

    pub(super) async fn put(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::PUT, path, Some(body)).await
    }

    pub(super) async fn patch(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::PATCH, path, Some(body)).await
    }

    /// Reads a resource until it exists and meets the condition, and returns it.
    pub(super) async fn wait_until(
        &self,
        path: &str,
        condition: &dyn Fn(&Value) -> bool,
    ) -> Result<Value> {
        let poll = async {
            loop {
                if let Ok(resource) = self.get(path).await
                    && condition(&resource)
                {
                    return resource;
                }
                sleep(POLL_INTERVAL).await;
            }
        };
        timeout(WAIT_TIMEOUT, poll)
            .await
            .with_context(|| format!("gave up waiting for {path}"))
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let url = format!("{}{path}", self.base_url);
        let token = self.tokens.issue(&self.user, TOKEN_LIFETIME)?.token;
        let mut request = self.http.request(method, url).bearer_auth(token);
        if let Some(body) = body {
            request = request.json(&body);
        }

        let response = request.send().await?;
        let status = response.status();
        let answer: Value = response.json().await?;
        ensure!(
            status.is_success(),
            "{path} answered {status}: {}",
            answer["detail"]
        );
        Ok(answer)
    }
}

/// It is empty if the resource has no such text.
pub(super) fn text_field<'a>(resource: &'a Value, field: &str) -> &'a str {
    resource[field].as_str().unwrap_or_default()
}
