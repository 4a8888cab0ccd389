//! Follows each stream into the log. The cursor commits with the messages, so each is stored once.

use std::{collections::HashMap, time::Duration};

use async_nats::jetstream::stream::Stream;
use retrace_eventlog::{Append, Batch, CheckpointUpdate, Lease, Sample};
use serde::Serialize;
use tokio::{
    task::{JoinSet, spawn_blocking},
    time::{Instant, sleep},
};

use crate::{
    Link, Result,
    cursor::{Cursor, cursor_name, time_name},
    intake::{IngestBatch, Intake},
    nats,
    reader::{Last, Reach, Reader},
    restart_on_failure,
    streams::kept_after_storing,
};

/// What is stored is purged from our own streams this often. On NATS 2.9, each purge holds up whoever publishes to
/// that stream, and a small one takes as long as a large one.
const PURGE_EVERY: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamStatus {
    pub stream: String,
    /// The sequence of the last message that is stored.
    pub cursor: u64,
    pub last_sequence: u64,
    pub backlog: u64,
}

impl Link {
    pub(crate) async fn ingest(&self, lease: &Lease) {
        restart_on_failure("ingestion", || async {
            self.presence.expect([]);
            self.require_connected()?;
            let streams = self.streams().await?;
            self.presence.expect(&streams);
            let mut followers = JoinSet::new();
            for stream in streams {
                let (link, lease) = (self.clone(), lease.clone());
                followers.spawn(async move { link.follow(&stream, &lease).await });
            }
            let outcome = followers.join_next().await.transpose().map_err(nats);
            self.presence.expect([]);
            outcome?.unwrap_or(Ok(()))
        })
        .await;
    }

    /// Returns when anything is amiss. Starting over from the cursor mends every such case.
    async fn follow(&self, name: &str, lease: &Lease) -> Result<()> {
        let stream = self.jetstream.get_stream(name).await.map_err(nats)?;
        let cursor = self.reconcile(name, &stream, lease).await?;
        let purge_at = Instant::now() + PURGE_EVERY;
        let mut store = Store {
            link: self,
            lease,
            name,
            stream: &stream,
            cursor,
            purge_at,
        };
        let (mut reader, mut intake) = (
            Reader::open(self, &stream, cursor).await?,
            Intake::default(),
        );
        let mut reach = reader.read(&mut intake).await?;
        loop {
            reach = match reach {
                Reach::Quiet(until) => {
                    self.presence.stored_until(name, until);
                    reader.read(&mut intake).await?
                }
                // One batch is stored while the next is read.
                Reach::Until(last) => {
                    let batch = self.take_batch(&mut intake).await?;
                    tokio::try_join!(biased; store.keep(batch, last), reader.read(&mut intake))?.1
                }
            };
        }
    }

    /// The batch before must be stored, or its messages would not count as seen.
    async fn take_batch(&self, intake: &mut Intake) -> Result<IngestBatch> {
        let (message_ids, since) = intake.message_ids();
        let stored = self.log.facts_with_ids(&message_ids, since).await?;
        let batch = intake.take(stored, &mut self.presence.observations());
        let dead_letters = batch.facts.iter().filter(|fact| fact.fault.is_some());
        metrics::counter!("retrace_ingested_total", "class" => "fact")
            .increment(batch.facts.len() as u64);
        metrics::counter!("retrace_ingested_total", "class" => "telemetry")
            .increment(batch.samples.len() as u64);
        metrics::counter!("retrace_dead_letters_total").increment(dead_letters.count() as u64);
        Ok(batch)
    }

    pub async fn stream_statuses(&self) -> Result<Vec<StreamStatus>> {
        self.require_connected()?;
        let mut statuses = Vec::new();
        for stream in self.streams().await? {
            let last_sequence = self
                .jetstream
                .get_stream(&stream)
                .await
                .map_err(nats)?
                .cached_info()
                .state
                .last_sequence;
            let cursor = self.log.checkpoint(&cursor_name(&stream)).await? as u64;
            statuses.push(StreamStatus {
                stream,
                cursor,
                last_sequence,
                backlog: last_sequence.saturating_sub(cursor),
            });
        }
        Ok(statuses)
    }

    /// Waits until all that NATS has received so far is in the log.
    pub async fn settle(&self, within: Duration) -> Result<()> {
        let deadline = Instant::now() + within;
        for status in self
            .stream_statuses()
            .await?
            .into_iter()
            .filter(|status| status.backlog > 0)
        {
            while (self.log.checkpoint(&cursor_name(&status.stream)).await? as u64)
                < status.last_sequence
            {
                if Instant::now() > deadline {
                    return Err(nats("ingestion is behind"));
                }
                sleep(Duration::from_millis(25)).await;
            }
        }
        Ok(())
    }
}

fn pack(
    IngestBatch {
        facts,
        samples,
        states,
    }: IngestBatch,
) -> Result<Append> {
    let by_subject: HashMap<&str, &Sample> = samples
        .iter()
        .map(|sample| (sample.subject.as_str(), sample))
        .collect();
    let latest = by_subject.into_values().cloned().chain(states).collect();
    Ok(Append {
        facts,
        telemetry: Batch::pack(samples.iter().collect())?,
        latest,
        ..Append::default()
    })
}

/// A stream's place in the log.
struct Store<'a> {
    link: &'a Link,
    lease: &'a Lease,
    name: &'a str,
    stream: &'a Stream,
    /// The last message that is stored.
    cursor: Cursor,
    purge_at: Instant,
}

impl Store<'_> {
    async fn keep(&mut self, batch: IngestBatch, last: Last) -> Result<()> {
        let Self { link, name, .. } = *self;
        let Last {
            sequence,
            at,
            pending,
            unacknowledged,
        } = last;
        let cursor = Cursor {
            sequence,
            time: at.timestamp_micros(),
        };
        // Compressing takes long enough to be worth a thread.
        let mut append = spawn_blocking(|| pack(batch)).await.map_err(nats)??;
        append.checkpoints = vec![
            self.lease.fence(),
            CheckpointUpdate {
                name: cursor_name(name),
                from: self.cursor.sequence as i64,
                to: sequence as i64,
            },
            CheckpointUpdate {
                name: time_name(name),
                from: self.cursor.time,
                to: cursor.time,
            },
        ];
        link.log.append(append).await?;
        self.cursor = cursor;
        link.presence.stored_until(name, at);
        metrics::gauge!("retrace_ingestion_backlog", "stream" => name.to_owned())
            .set(pending as f64);
        if let Some(message) = unacknowledged {
            message.ack().await.map_err(nats)?;
        }
        // NATS takes a sequence of 0 or 1 to mean all.
        let first_kept = kept_after_storing(name).map_or(0, |kept| sequence.saturating_sub(kept));
        if first_kept > 1 && Instant::now() > self.purge_at {
            self.stream
                .purge()
                .sequence(first_kept)
                .await
                .map_err(nats)?;
            self.purge_at = Instant::now() + PURGE_EVERY;
        }
        Ok(())
    }
}
