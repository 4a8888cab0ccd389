//! Commits a stream's batches to the log together with its cursor, and then lets NATS drop what is
//! stored.

use std::{collections::HashMap, time::Duration};

use async_nats::jetstream::stream::Stream;
use retrace_domain::DateTime;
use retrace_eventlog::{Append, Batch, CheckpointUpdate, Lease, Sample};
use tokio::{task::spawn_blocking, time::Instant};

use crate::{
    Link, Result,
    cursor::{Cursor, sequence_checkpoint, time_checkpoint},
    intake::IngestBatch,
    nats,
    reader::BatchEnd,
    streams::StreamSpec,
};

/// What is stored is purged from our own streams this often. On NATS 2.9, each purge holds up
/// whoever publishes to that stream, and a small one takes as long as a large one.
const PURGE_INTERVAL: Duration = Duration::from_secs(60);
/// The same, while JetStream's store is short of room.
const PURGE_INTERVAL_WHEN_SHORT: Duration = Duration::from_secs(1);

pub(crate) struct BatchWriter<'a> {
    link: &'a Link,
    lease: &'a Lease,
    stream_name: &'a str,
    stream: &'a Stream,
    /// The last message that is stored.
    cursor: Cursor,
    purged_at: Instant,
    /// The stream has no message before this sequence.
    first_sequence: u64,
}

impl<'a> BatchWriter<'a> {
    pub(crate) fn new(
        link: &'a Link,
        lease: &'a Lease,
        stream_name: &'a str,
        stream: &'a Stream,
        cursor: Cursor,
    ) -> Self {
        Self {
            link,
            lease,
            stream_name,
            stream,
            cursor,
            purged_at: Instant::now(),
            first_sequence: stream.cached_info().state.first_sequence,
        }
    }

    pub(crate) async fn store(&mut self, batch: IngestBatch, end: BatchEnd) -> Result<()> {
        // Compressing takes long enough to be worth a thread.
        let packed = spawn_blocking(|| pack(batch)).await.map_err(nats)?;
        let mut append = packed?;
        append.checkpoints = self.checkpoint_updates(end.cursor);
        self.link.log.append(append).await?;
        self.cursor = end.cursor;

        for message in end.unacknowledged {
            message.ack().await.map_err(nats)?;
        }
        self.stored_until(end.cursor.received_at()).await
    }

    /// Acts on the news that all which the stream received up to this time is in the log.
    pub(crate) async fn stored_until(&mut self, time: DateTime) -> Result<()> {
        let presence = &self.link.presence;
        // A full store drops what robots say, so their silence means nothing.
        if self.link.health().is_store_full {
            presence.restart_watch(self.stream_name);
        } else {
            presence.stored_until(self.stream_name, time);
        }
        self.purge_if_due().await
    }

    fn checkpoint_updates(&self, next: Cursor) -> Vec<CheckpointUpdate> {
        vec![
            self.lease.fence(),
            CheckpointUpdate {
                name: sequence_checkpoint(self.stream_name),
                from: self.cursor.sequence as i64,
                to: next.sequence as i64,
            },
            CheckpointUpdate {
                name: time_checkpoint(self.stream_name),
                from: self.cursor.time_us,
                to: next.time_us,
            },
        ]
    }

    async fn purge_if_due(&mut self) -> Result<()> {
        let Some(spec) = StreamSpec::named(self.stream_name) else {
            return Ok(());
        };
        let (kept, interval) = match spec.kept {
            _ if self.link.health().is_store_short => {
                (spec.kept_when_short, PURGE_INTERVAL_WHEN_SHORT)
            }
            Some(kept) => (kept, PURGE_INTERVAL),
            None => return Ok(()),
        };

        // NATS takes a sequence of 0 or 1 to mean all.
        let first_kept = self.cursor.sequence.saturating_sub(kept);
        if first_kept > self.first_sequence.max(1) && self.purged_at.elapsed() > interval {
            let purge = self.stream.purge().sequence(first_kept);
            purge.await.map_err(nats)?;
            self.first_sequence = first_kept;
            self.purged_at = Instant::now();
        }
        Ok(())
    }
}

/// Compresses the telemetry, and picks out what is now the latest on each subject.
fn pack(batch: IngestBatch) -> Result<Append> {
    let mut last_by_subject: HashMap<&str, &Sample> = HashMap::with_capacity(batch.samples.len());
    for sample in &batch.samples {
        last_by_subject.insert(&sample.subject, sample);
    }
    let mut latest: Vec<Sample> = last_by_subject.into_values().cloned().collect();
    latest.extend(batch.states);

    let telemetry = Batch::pack(batch.samples.iter().collect())?;
    Ok(Append {
        facts: batch.facts,
        telemetry,
        latest,
        ..Append::default()
    })
}
