//! Publishing and hearing literal JSON on NATS. Nothing here uses the product's types.

use std::sync::{Arc, Mutex};

use async_nats::{ConnectOptions, Subscriber};
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{eventually, has};

/// The subject and the body of each message, oldest first. A body that is not JSON is `null`.
type Heard = Arc<Mutex<Vec<(String, Value)>>>;

/// A connection to NATS that records all that is published on some subjects.
pub(crate) struct Tap {
    pub(crate) client: async_nats::Client,
    heard: Heard,
    recorders: JoinSet<()>,
}

impl Tap {
    /// Connects with the user and password in `url`, and returns once it is listening.
    pub(crate) async fn on(url: &str, subjects: &[&str]) -> Self {
        let parsed = url::Url::parse(url).unwrap();
        let user = parsed.username().to_owned();
        let password = parsed.password().unwrap_or_default().to_owned();
        let options = ConnectOptions::with_user_and_password(user, password);
        let client = options.connect(url).await.unwrap();

        let mut tap = Self {
            client,
            heard: Heard::default(),
            recorders: JoinSet::new(),
        };
        for subject in subjects {
            let messages = tap.client.subscribe(subject.to_string()).await.unwrap();
            tap.recorders.spawn(record(messages, tap.heard.clone()));
        }
        tap.sync().await;
        tap
    }

    /// Returns once the server has dealt with all that was sent before.
    pub(crate) async fn sync(&self) {
        // Only the round trip matters, not the answer.
        let _ = self.client.request("$JS.API.INFO", "".into()).await;
    }

    /// Publishes these bytes as they are.
    pub(crate) async fn publish(&self, subject: &str, body: impl Into<Vec<u8>>) {
        let body: Vec<u8> = body.into();
        self.client
            .publish(subject.to_owned(), body.into())
            .await
            .unwrap();
    }

    /// The subject and the body of each message so far, but for those that [`Tap::expect`] took.
    pub(crate) fn heard(&self) -> Vec<(String, Value)> {
        self.heard.lock().unwrap().clone()
    }

    /// Waits for a message that has all of `expected`, and takes it, so it is found only once.
    pub(crate) async fn expect(&self, subject: &str, expected: Value) -> Value {
        eventually(async || self.take(subject, &expected)).await
    }

    /// Takes the oldest message that matches. The error lists what has come on the subject.
    fn take(&self, subject: &str, expected: &Value) -> Result<Value, String> {
        let mut heard = self.heard.lock().unwrap();
        let found = heard
            .iter()
            .position(|(heard_on, body)| heard_on == subject && has(body, expected));
        if let Some(index) = found {
            let (_subject, body) = heard.remove(index);
            return Ok(body);
        }

        let others: Vec<_> = heard
            .iter()
            .filter(|(heard_on, _)| heard_on == subject)
            .collect();
        Err(format!("wanted {expected} on {subject}: {}", json!(others)))
    }
}

async fn record(mut messages: Subscriber, heard: Heard) {
    while let Some(message) = messages.next().await {
        let subject = message.subject.to_string();
        let body = serde_json::from_slice(&message.payload).unwrap_or_default();
        heard.lock().unwrap().push((subject, body));
    }
}
