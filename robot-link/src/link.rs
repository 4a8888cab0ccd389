//! A node's handle on NATS. The other modules each add their methods to it.

use std::{sync::Arc, time::Duration};

use async_nats::{Client, connection::State, jetstream};
use retrace_eventlog::{Lease, Log};
use tokio::sync::Mutex;

use crate::{Credentials, Presence, Result, feed::Feeds, nats, stop::Stops};

const JETSTREAM_TIMEOUT: Duration = Duration::from_secs(2);

/// Clones share the connection and all that the link remembers.
#[derive(Clone)]
pub struct Link {
    pub(crate) log: Log,
    pub(crate) client: Client,
    pub(crate) jetstream: jetstream::Context,
    /// Kept for opening further connections.
    pub(crate) credentials: Arc<Credentials>,
    /// How many replicas the streams have that we create.
    pub(crate) replicas: usize,
    pub(crate) stops: Arc<Mutex<Stops>>,
    pub(crate) presence: Arc<Presence>,
    pub(crate) feeds: Arc<Feeds>,
}

impl Link {
    /// Connects, and makes sure that streams cover every subject. If NATS is away, it keeps trying
    /// in the background.
    pub async fn connect(log: Log, credentials: &Credentials, replicas: usize) -> Result<Self> {
        let client = credentials.connect().await?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(JETSTREAM_TIMEOUT);

        let link = Self {
            log,
            client,
            jetstream,
            credentials: Arc::new(credentials.clone()),
            replicas,
            stops: Arc::default(),
            presence: Arc::default(),
            feeds: Arc::default(),
        };
        if link.is_connected() {
            link.prepare_server().await?;
        }
        Ok(link)
    }

    async fn prepare_server(&self) -> Result<()> {
        if self.replicas > 1 && !self.client.is_server_compatible(2, 10, 0) {
            tracing::warn!(
                "a cluster of NATS 2.9 can lose or repeat messages after a crash; use 2.10 or later"
            );
        }

        match self.list_streams().await {
            Ok(existing) => {
                self.complete_streams(&existing).await?;
                Ok(())
            }
            // A cluster does not answer while it elects a leader. Ingestion sets up the streams
            // later.
            Err(error) if self.client.server_info().jetstream => {
                tracing::warn!(%error, "JetStream is not ready");
                Ok(())
            }
            Err(error) => Err(error),
        }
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
        match self.client.server_info().max_payload {
            0 => None,
            bytes => Some(bytes),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Whether JetStream answers, and has a stream for tasks.
    pub async fn is_ready(&self) -> bool {
        if !self.is_connected() {
            return false;
        }
        let task_stream = self
            .jetstream
            .stream_by_subject("robots.task.assign.any")
            .await;
        task_stream.is_ok()
    }

    pub fn require_connected(&self) -> Result<()> {
        if !self.is_connected() {
            return Err(nats("not connected"));
        }
        Ok(())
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
