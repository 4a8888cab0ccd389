//! Takes a stream's messages from NATS in batches, and makes sure that none is left out or comes twice.

use std::time::Duration;

use async_nats::jetstream::{
    Message,
    consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull},
    stream::Stream,
};
use futures::{FutureExt, StreamExt};
use retrace_domain::DateTime;
use retrace_eventlog::now;
use tokio::time::{Instant, timeout_at};

use crate::{
    Link, Result,
    cursor::{Cursor, drift, micros, require_none_between},
    intake::Intake,
    nats,
};

const CONSUMER: &str = "retrace";
const BATCH_MESSAGES: usize = 10_000;
const BATCH_BYTES: usize = 8 << 20;
/// Telemetry gathers for this long, because larger chunks compress better. A fact is stored at once.
const GATHER: Duration = Duration::from_millis(500);
/// NATS 2.9 can drop a pull without a word just as it expires. That is noticed, but costs seconds, so it is made rare.
const PULL_LIFETIME: Duration = Duration::from_secs(3600);
/// A consumer that has messages for us and delivers none for this many batches is given up.
const EMPTY_BATCHES: usize = 5;

/// How far a batch reaches.
pub(crate) enum Reach {
    /// It is empty, and NATS had nothing more at this time.
    Quiet(DateTime),
    Until(Last),
}

/// A batch's last message.
pub(crate) struct Last {
    pub(crate) sequence: u64,
    pub(crate) at: DateTime,
    pub(crate) pending: u64,
    /// If its stream waits for an ack.
    pub(crate) unacknowledged: Option<Box<Message>>,
}

pub(crate) struct Reader<'a> {
    link: &'a Link,
    stream: &'a Stream,
    consumer: PullConsumer,
    messages: pull::Stream,
    /// The last message's sequence in the stream, and in the consumer.
    seen: u64,
    delivered: u64,
    /// While it reads what is already stored: the last of that.
    overlap: Option<Cursor>,
}

impl<'a> Reader<'a> {
    /// The consumer may read another replica than the one that `cursor` counts in. It then starts early, and goes by time.
    pub(crate) async fn open(link: &'a Link, stream: &'a Stream, cursor: Cursor) -> Result<Self> {
        let after = cursor.sequence.saturating_sub(drift(stream));
        let overlap = (after < cursor.sequence).then_some(cursor);
        let _ = stream.delete_consumer(CONSUMER).await;
        // Without acks the server tracks nothing for each message. Only a stream that waits for them needs them.
        let waits = stream.cached_info().config.retention != Default::default();
        let config = pull::Config {
            durable_name: Some(CONSUMER.into()),
            deliver_policy: DeliverPolicy::ByStartSequence {
                start_sequence: after + 1,
            },
            ack_policy: if waits {
                AckPolicy::All
            } else {
                AckPolicy::None
            },
            ..pull::Config::default()
        };
        let consumer = stream.create_consumer(config).await.map_err(nats)?;
        let pulls = consumer
            .stream()
            .max_messages_per_batch(BATCH_MESSAGES)
            .expires(PULL_LIFETIME);
        Ok(Self {
            messages: pulls.messages().await.map_err(nats)?,
            link,
            stream,
            consumer,
            seen: after,
            delivered: 0,
            overlap,
        })
    }

    /// Adds the next batch to the intake.
    pub(crate) async fn read(&mut self, intake: &mut Intake) -> Result<Reach> {
        for _ in 0..EMPTY_BATCHES {
            let started = now();
            if let Some(last) = self.gather(intake).await? {
                return Ok(Reach::Until(last));
            }
            if self.is_drained().await? {
                return Ok(Reach::Quiet(started));
            }
        }
        Err(nats("deliveries have stalled"))
    }

    async fn gather(&mut self, intake: &mut Intake) -> Result<Option<Last>> {
        let (deadline, mut last) = (Instant::now() + GATHER, None);
        let acks = self.consumer.cached_info().config.ack_policy == AckPolicy::All;
        for _ in 0..BATCH_MESSAGES {
            let next = match self.messages.next().now_or_never() {
                Some(next) => next,
                None if intake.has_facts() => break,
                None => match timeout_at(deadline, self.messages.next()).await {
                    Ok(next) => next,
                    Err(_) => break,
                },
            };
            let message = next
                .ok_or_else(|| nats("the consumer is gone"))?
                .map_err(nats)?;
            let info = message.info().map_err(nats)?;
            let (sequence, pending) = (info.stream_sequence, info.pending);
            if info.consumer_sequence != self.delivered + 1 || sequence <= self.seen {
                return Err(nats("a delivery was lost or repeated"));
            }
            if sequence > self.seen + 1 {
                require_none_between(self.stream, self.seen, sequence).await?;
            }
            (self.seen, self.delivered) = (sequence, info.consumer_sequence);
            let time = micros(info.published.unix_timestamp_nanos());
            if let Some(stored) = self.overlap.take().filter(|stored| time <= stored.time) {
                self.overlap = (stored != Cursor { sequence, time }).then_some(stored);
                continue;
            }
            let at = DateTime::from_timestamp_nanos(time * 1000);
            intake.add(
                &message.subject,
                at,
                &message.payload,
                &mut self.link.presence.observations(),
            );
            last = Some(Last {
                sequence,
                at,
                pending,
                unacknowledged: acks.then(|| Box::new(message)),
            });
            if intake.bytes() >= BATCH_BYTES {
                break;
            }
        }
        Ok(last)
    }

    /// Silence is only good news if the consumer is still ours, and has nothing on its way.
    async fn is_drained(&self) -> Result<bool> {
        self.link.require_connected()?;
        let info = self.consumer.get_info().await.map_err(nats)?;
        if info.created != self.consumer.cached_info().created {
            return Err(nats("the consumer was replaced"));
        }
        let is_drained =
            info.num_pending == 0 && info.delivered.consumer_sequence == self.delivered;
        if is_drained && info.delivered.stream_sequence > self.seen {
            require_none_between(self.stream, self.seen, info.delivered.stream_sequence + 1)
                .await?;
        }
        Ok(is_drained)
    }
}
