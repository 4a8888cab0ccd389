//! A node's handle on NATS. The other modules each add their methods to it.

use std::sync::Arc;

use retrace_eventlog::{Lease, Log};
use tokio::sync::Mutex;

use crate::{
    Credentials, Presence, Result, connection::Connection, feed::Feeds, monitor::Monitor, nats,
    stop::Stops,
};

/// Clones share the connection and all that the link remembers.
#[derive(Clone)]
pub struct Link {
    pub(crate) log: Log,
    pub(crate) connection: Connection,
    /// Kept for opening further connections.
    pub(crate) credentials: Arc<Credentials>,
    /// How many replicas the streams have that we create.
    pub(crate) replicas: usize,
    /// This node bridges an MQTT broker, and so needs a stream for that.
    pub(crate) has_bridge: bool,
    pub(crate) stops: Arc<Mutex<Stops>>,
    pub(crate) presence: Arc<Presence>,
    pub(crate) feeds: Arc<Feeds>,
    pub(crate) monitor: Monitor,
}

impl Link {
    /// Connects, and makes sure that streams cover every subject. If NATS is away, it keeps trying
    /// in the background.
    pub async fn connect(
        log: Log,
        credentials: &Credentials,
        replicas: usize,
        has_bridge: bool,
    ) -> Result<Self> {
        let link = Self {
            log,
            connection: credentials.connect_to_jetstream().await?,
            credentials: Arc::new(credentials.clone()),
            replicas,
            has_bridge,
            stops: Arc::default(),
            presence: Arc::default(),
            feeds: Arc::default(),
            monitor: Monitor::default(),
        };
        if link.is_connected() {
            link.prepare_server().await?;
        }
        Ok(link)
    }

    async fn prepare_server(&self) -> Result<()> {
        match self.connection.list_streams().await {
            Ok(existing) => {
                self.complete_streams(&existing).await?;
                Ok(())
            }
            // A cluster does not answer while it elects a leader. Ingestion sets up the streams
            // later.
            Err(error) if self.connection.client.server_info().jetstream => {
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
        match self.connection.client.server_info().max_payload {
            0 => None,
            bytes => Some(bytes),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_connected()
    }

    /// Whether JetStream answers, and has a stream for tasks.
    pub async fn is_ready(&self) -> bool {
        if !self.is_connected() {
            return false;
        }
        let task_stream = self
            .connection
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
            self.send_durable(lease),
            self.record_full_store(lease)
        );
    }
}
