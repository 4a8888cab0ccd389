//! How far ingestion is behind NATS, as any node can see it.

use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep};
use utoipa::ToSchema;

use crate::{
    Link, Result,
    cursor::{first_message_from, sequence_checkpoint},
    nats,
};

const POLL_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamStatus {
    pub stream: String,
    /// The sequence of the last message that is stored.
    pub cursor: u64,
    pub last_sequence: u64,
    pub backlog: u64,
}

impl Link {
    /// The status of each stream that ingestion follows.
    pub async fn stream_statuses(&self) -> Result<Vec<StreamStatus>> {
        self.require_connected()?;
        let names = self.ensure_streams().await?;

        let mut statuses = Vec::new();
        for name in names {
            let cursor = self.last_stored_sequence(&name).await?;
            statuses.push(self.status_of(&name, cursor).await?);
        }
        Ok(statuses)
    }

    /// `cursor` is the sequence of the last message that is stored.
    pub(crate) async fn status_of(&self, name: &str, cursor: u64) -> Result<StreamStatus> {
        let jetstream = &self.connection.jetstream;
        let stream = jetstream.get_stream(name).await.map_err(nats)?;
        let info = stream.cached_info();
        let last_sequence = info.state.last_sequence;

        // What was taken out of the stream before we read it is not waiting.
        let mut backlog = last_sequence.saturating_sub(cursor);
        if backlog > 0 && first_message_from(&stream, cursor + 1).await?.is_none() {
            backlog = 0;
        }
        Ok(StreamStatus {
            stream: info.config.name.clone(),
            cursor,
            last_sequence,
            backlog,
        })
    }

    /// Waits until all that NATS has received so far is in the log.
    pub async fn wait_for_ingestion(&self, within: Duration) -> Result<()> {
        let deadline = Instant::now() + within;
        let statuses = self.stream_statuses().await?;
        for status in statuses {
            if status.backlog > 0 {
                self.wait_until_stored(&status.stream, status.last_sequence, deadline)
                    .await?;
            }
        }
        Ok(())
    }

    async fn wait_until_stored(
        &self,
        stream: &str,
        sequence: u64,
        deadline: Instant,
    ) -> Result<()> {
        while self.last_stored_sequence(stream).await? < sequence {
            if Instant::now() > deadline {
                return Err(nats("ingestion is behind"));
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    pub(crate) async fn last_stored_sequence(&self, stream: &str) -> Result<u64> {
        let sequence = self.log.checkpoint(&sequence_checkpoint(stream)).await?;
        Ok(sequence as u64)
    }
}
