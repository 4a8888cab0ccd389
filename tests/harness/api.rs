//! An HTTP client for a node's API. Every `path` is relative to `/api/v1`.

use reqwest::{RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use super::{eventually, has};

/// A client that is logged in as one user.
#[derive(Clone)]
pub(crate) struct Api {
    /// The node's address, such as `http://127.0.0.1:12345`.
    pub(crate) url: String,
    /// The bearer token that goes with each request.
    pub(crate) token: String,
    pub(crate) http: reqwest::Client,
}

/// An HTTP response that has been read to its end.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    /// A body that is not JSON is held as a string.
    pub(crate) body: Value,
}

impl Answer {
    /// The value of a header that must be there.
    pub(crate) fn header(&self, name: &str) -> &str {
        let Some(value) = self.headers.get(name) else {
            panic!("no {name} in {self:?}");
        };
        value.to_str().unwrap()
    }

    /// Asserts that the request succeeded, and returns the body.
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!(self.status < 300, "{} {:#}", self.status, self.body);
        self.body
    }

    /// Asserts that the body is a problem document with this status and code, and returns it.
    #[track_caller]
    pub(crate) fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!(self.status, status, "{:#}", self.body);
        assert_eq!(self.body["code"], code, "{:#}", self.body);
        assert_eq!(self.header("content-type"), "application/problem+json");
        self.body
    }
}

/// The text in a field that must be there, which is usually an id.
pub(crate) fn id_of(resource: &Value, field: &str) -> String {
    let Some(id) = resource[field].as_str() else {
        panic!("no {field} in {resource:#}");
    };
    id.to_owned()
}

impl Api {
    /// Logs in at the node with this address.
    pub(crate) async fn log_in(url: &str, username: &str, password: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0)
            .build()
            .unwrap();
        let mut api = Self {
            url: url.into(),
            token: String::new(),
            http,
        };

        let credentials = json!({"username": username, "password": password});
        let tokens = api.post("/auth/login", credentials).await;
        api.token = id_of(&tokens, "accessToken");
        api
    }

    /// Begins a request that needs more than a JSON body. [`Api::send`] sends it.
    pub(crate) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let method = method.parse().unwrap();
        let url = format!("{}/api/v1{path}", self.url);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// Sends a request, and returns the answer whatever its status.
    pub(crate) async fn send(request: RequestBuilder) -> Answer {
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let text = response.text().await.unwrap();
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Answer {
            status,
            headers,
            body,
        }
    }

    /// Sends JSON, or no body for `null`, and returns the answer whatever its status.
    pub(crate) async fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        let mut request = self.request(method, path);
        if !body.is_null() {
            request = request.json(&body);
        }
        Self::send(request).await
    }

    /// A `GET` that may be refused.
    pub(crate) async fn try_get(&self, path: &str) -> Answer {
        self.call("GET", path, Value::Null).await
    }

    /// A `POST` that may be refused.
    pub(crate) async fn try_post(&self, path: &str, body: Value) -> Answer {
        self.call("POST", path, body).await
    }

    /// A `GET` that must succeed. Returns the body of the answer.
    pub(crate) async fn get(&self, path: &str) -> Value {
        self.try_get(path).await.ok()
    }

    /// A `POST` that must succeed. Returns the body of the answer.
    pub(crate) async fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).await.ok()
    }

    /// A `PUT` that must succeed. Returns the body of the answer.
    pub(crate) async fn put(&self, path: &str, body: Value) -> Value {
        self.call("PUT", path, body).await.ok()
    }

    /// The items on every page of a list.
    pub(crate) async fn items(&self, path: &str) -> Vec<Value> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        let mut cursor = String::new();
        loop {
            let mut page = self.get(&format!("{path}{separator}cursor={cursor}")).await;
            items.append(page["items"].as_array_mut().unwrap());

            let Some(next_cursor) = page["nextCursor"].as_str() else {
                return items;
            };
            cursor = next_cursor.to_owned();
        }
    }

    /// The sum of the metric series whose name and labels begin with `name`. It is `None` if there
    /// is no such series, or if the node does not answer.
    pub(crate) async fn metric(&self, name: &str) -> Option<f64> {
        let url = format!("{}/metrics", self.url);
        let response = self.http.get(url).send().await.ok()?;
        let page = response.text().await.ok()?;
        page.lines()
            .filter(|line| line.starts_with(name))
            .filter_map(sample_value)
            .reduce(|sum, value| sum + value)
    }

    /// Reads a resource until `holds` is true of it, and returns it.
    pub(crate) async fn until_that(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(async || {
            let body = self.try_get(path).await.body;
            if holds(&body) {
                Ok(body)
            } else {
                Err((path, body.to_string()))
            }
        })
        .await
    }

    /// Reads a resource until it has all of `expected`, and returns it.
    pub(crate) async fn until(&self, path: &str, expected: Value) -> Value {
        self.until_that(path, |body| has(body, &expected)).await
    }
}

/// The number at the end of a line in Prometheus's text format.
fn sample_value(line: &str) -> Option<f64> {
    let last_word = line.rsplit(' ').next()?;
    last_word.parse().ok()
}
