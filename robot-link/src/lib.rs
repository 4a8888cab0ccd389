//! The only backend code that touches NATS: ingestion, delivery, presence and dialect mapping.

mod allowance;
mod connection;
mod cursor;
mod dialect;
mod feed;
mod ingest;
mod intake;
mod live;
mod outbox;
mod presence;
mod reader;
mod repeats;
mod stop;
mod streams;

use std::{sync::Arc, time::Duration};

use async_nats::{Client, jetstream};
use retrace_eventlog::{Lease, Log};

pub use connection::Credentials;
pub use dialect::{adapter_for, fact_of, news_of, read};
pub use feed::Feed;
pub use ingest::StreamStatus;
pub use intake::{IngestBatch, Intake};
pub use live::{LiveChannel, preview};
pub use outbox::CHECKPOINTS as OUTBOXES;
pub use presence::Presence;

pub type Result<T, E = Error> = std::result::Result<T, E>;

const RETRY: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    #[error("NATS: {0}")]
    Nats(String),
    #[error("{0}")]
    Clash(String),
}

fn nats(error: impl std::fmt::Display) -> Error {
    Error::Nats(error.to_string())
}

#[derive(Clone)]
pub struct Link {
    log: Log,
    client: Client,
    jetstream: jetstream::Context,
    credentials: Arc<Credentials>,
    replicas: usize,
    stops: Arc<tokio::sync::Mutex<stop::Stops>>,
    presence: Arc<Presence>,
    feeds: feed::Feeds,
}

impl Link {
    /// Connects, and makes sure that streams cover every subject. If NATS is away, it keeps trying in the background.
    pub async fn connect(log: Log, credentials: &Credentials, replicas: usize) -> Result<Self> {
        let client = credentials.connect().await?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(Duration::from_secs(2));
        let link = Self {
            log,
            client,
            jetstream,
            credentials: Arc::new(credentials.clone()),
            replicas,
            stops: Arc::default(),
            presence: Arc::default(),
            feeds: feed::Feeds::default(),
        };
        if link.is_connected() {
            if replicas > 1 && !link.client.is_server_compatible(2, 10, 0) {
                tracing::warn!(
                    "a cluster of NATS 2.9 can lose or repeat messages after a crash; use 2.10 or later"
                );
            }
            match link.list_streams().await {
                // A cluster does not answer while it elects a leader.
                Err(error) if link.client.server_info().jetstream => {
                    tracing::warn!(%error, "JetStream is not ready")
                }
                listed => drop(link.complete(listed?).await?),
            }
        }
        Ok(link)
    }

    /// The same link, reading the log through another handle.
    pub fn with_log(&self, log: Log) -> Self {
        Self {
            log,
            ..self.clone()
        }
    }

    /// The most that NATS takes in one message, once it has said so.
    pub fn max_message_bytes(&self) -> Option<usize> {
        Some(self.client.server_info().max_payload).filter(|&bytes| bytes > 0)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// Whether JetStream answers, and has a stream for tasks.
    pub async fn is_ready(&self) -> bool {
        self.is_connected()
            && self
                .jetstream
                .stream_by_subject("robots.task.assign.any")
                .await
                .is_ok()
    }

    pub fn require_connected(&self) -> Result<()> {
        if self.is_connected() {
            Ok(())
        } else {
            Err(nats("not connected"))
        }
    }

    /// What ingestion has seen. It has news only on the node that runs [`Self::run`].
    pub fn presence(&self) -> &Presence {
        &self.presence
    }

    /// Stores what robots send, and sends what was stored for them. Never returns.
    pub async fn run(&self, lease: &Lease) {
        tokio::join!(
            self.ingest(lease),
            self.send_motion(lease),
            self.send_durable(lease)
        );
    }
}

/// Runs a job again whenever it ends, and logs each new reason once.
pub async fn restart_on_failure<E: std::fmt::Display, F: Future<Output = Result<(), E>>>(
    name: &str,
    job: impl Fn() -> F,
) {
    let mut complaint = String::new();
    loop {
        if let Err(error) = job().await.map_err(|error| error.to_string())
            && error != complaint
        {
            tracing::warn!(job = name, %error, "interrupted, and will carry on");
            complaint = error;
        }
        tokio::time::sleep(RETRY).await;
    }
}
