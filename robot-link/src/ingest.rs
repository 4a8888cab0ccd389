//! Follows each stream into the log. The cursor commits with the messages, so each is stored once.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use chrono::SubsecRound;
use futures::{FutureExt, StreamExt};
use retrace_domain::DateTime;
use retrace_eventlog::{Lease, Move, now};
use serde::Serialize;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    Link, Result,
    cursor::{cursor_name, require_none_between, time_name},
    intake::Intake,
    nats, persevere,
    streams::TELEMETRY,
};

const CONSUMER: &str = "retrace";
const BATCH_MESSAGES: usize = 10_000;
const BATCH_BYTES: usize = 8 << 20;
/// Telemetry gathers for this long, because larger chunks compress better. A fact is stored at once.
const GATHER: Duration = Duration::from_millis(500);
/// NATS 2.9 can drop a pull without a word just as it expires. That is noticed, but costs seconds, so it is made rare.
const PULL_LIFETIME: Duration = Duration::from_secs(3600);
/// Stored telemetry is purged from our own stream this often, so that NATS holds only a backlog.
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
        persevere("ingestion", || async {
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
        let mut cursor = self.reconcile(name, &stream, lease).await?;
        let mut stored_at = self.log.checkpoint(&time_name(name)).await?;
        let _ = stream.delete_consumer(CONSUMER).await;
        let consumer = stream
            .create_consumer(pull::Config {
                durable_name: Some(CONSUMER.into()),
                deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: cursor + 1 },
                // Without acks the server tracks nothing for each message. Only a stream that waits for them needs them.
                ack_policy: if stream.cached_info().config.retention == Default::default() {
                    AckPolicy::None
                } else {
                    AckPolicy::All
                },
                ..pull::Config::default()
            })
            .await
            .map_err(nats)?;
        let (born, acks) = (consumer.cached_info().created, consumer.cached_info().config.ack_policy == AckPolicy::All);
        let mut messages = consumer
            .stream()
            .max_messages_per_batch(BATCH_MESSAGES)
            .expires(PULL_LIFETIME)
            .messages()
            .await
            .map_err(nats)?;
        let (mut intake, mut delivered, mut purge_at) = (Intake::default(), 0, Instant::now() + PURGE_EVERY);
        let (mut waiting_since, mut seen) = (None, cursor);
        loop {
            let (deadline, started, mut count, mut last) = (Instant::now() + GATHER, now(), 0, None);
            while count < BATCH_MESSAGES && intake.bytes() < BATCH_BYTES {
                let next = match messages.next().now_or_never() {
                    Some(next) => next,
                    None if intake.has_facts() => break,
                    None => match timeout_at(deadline, messages.next()).await {
                        Ok(next) => next,
                        Err(_) => break,
                    },
                };
                let message = next.ok_or_else(|| nats("the consumer is gone"))?.map_err(nats)?;
                let info = message.info().map_err(nats)?;
                delivered += 1;
                if info.consumer_sequence != delivered || info.stream_sequence <= seen {
                    return Err(nats("a delivery was lost or repeated"));
                }
                let at = DateTime::from_timestamp_nanos(info.published.unix_timestamp_nanos() as i64).trunc_subsecs(6);
                let (sequence, pending) = (info.stream_sequence, info.pending);
                require_none_between(&stream, std::mem::replace(&mut seen, sequence), sequence).await?;
                intake.add(&message.subject, at, &message.payload);
                (count, last) = (count + 1, Some((sequence, at, pending, message)));
            }
            let Some((sequence, at, pending, message)) = last else {
                // Silence is only good news if the consumer is still ours and has nothing on its way.
                self.require_connected()?;
                let info = consumer.get_info().await.map_err(nats)?;
                if info.created != born {
                    return Err(nats("the consumer was replaced"));
                }
                if info.num_pending == 0 && info.delivered.consumer_sequence == delivered {
                    require_none_between(&stream, seen, info.delivered.stream_sequence + 1).await?;
                    self.presence.stored_until(name, started);
                    waiting_since = None;
                } else if waiting_since.get_or_insert_with(Instant::now).elapsed() > GATHER * 3 {
                    return Err(nats("deliveries have stalled"));
                }
                continue;
            };
            let (mut append, heard) = intake.take(&self.log).await?;
            append.checkpoints = vec![
                lease.fence(),
                Move { name: cursor_name(name), from: cursor as i64, to: sequence as i64 },
                Move { name: time_name(name), from: stored_at, to: at.timestamp_micros() },
            ];
            self.log.append(append).await?;
            (cursor, stored_at, waiting_since) = (sequence, at.timestamp_micros(), None);
            self.presence.hear(heard);
            self.presence.stored_until(name, at);
            metrics::gauge!("retrace_ingestion_backlog", "stream" => name.to_owned()).set(pending as f64);
            if acks {
                message.ack().await.map_err(nats)?;
            }
            if name == TELEMETRY && Instant::now() > purge_at {
                stream.purge().sequence(cursor).await.map_err(nats)?;
                purge_at = Instant::now() + PURGE_EVERY;
            }
        }
    }

    pub async fn stream_statuses(&self) -> Result<Vec<StreamStatus>> {
        self.require_connected()?;
        let mut statuses = Vec::new();
        for stream in self.streams().await? {
            let last_sequence =
                self.jetstream.get_stream(&stream).await.map_err(nats)?.cached_info().state.last_sequence;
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
        for status in self.stream_statuses().await?.into_iter().filter(|status| status.backlog > 0) {
            while (self.log.checkpoint(&cursor_name(&status.stream)).await? as u64) < status.last_sequence {
                if Instant::now() > deadline {
                    return Err(nats("ingestion is behind"));
                }
                sleep(Duration::from_millis(25)).await;
            }
        }
        Ok(())
    }
}
