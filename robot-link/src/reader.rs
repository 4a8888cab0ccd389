//! Takes a stream's messages from NATS in batches, and makes sure that none is left out or comes
//! twice.

use std::time::Duration;

use async_nats::jetstream::{
    Message,
    consumer::{AckPolicy, PullConsumer, pull},
    message::Info,
    stream::{RetentionPolicy, Stream},
};
use futures::{FutureExt, StreamExt};
use retrace_domain::DateTime;
use retrace_eventlog::now;
use tokio::time::{Instant, timeout_at};

use crate::{
    Link, Result, consumer,
    cursor::{Cursor, first_message_from, max_drift, to_micros},
    intake::Intake,
    nats,
};

const MAX_BATCH_MESSAGES: usize = 10_000;
const MAX_BATCH_BYTES: usize = 8 * 1024 * 1024;
/// Telemetry gathers for this long, because larger chunks compress better. A fact is stored at
/// once.
const GATHER_TIME: Duration = Duration::from_millis(500);
/// NATS 2.9 can silently drop a pull just as it expires. That is noticed, but costs seconds, so it
/// is made rare.
const PULL_LIFETIME: Duration = Duration::from_secs(3600);
/// A consumer that has messages for us and delivers none for this many batches is given up.
const MAX_EMPTY_BATCHES: usize = 5;

/// What came of reading a batch.
pub(crate) enum ReadOutcome {
    /// It is empty, and NATS had nothing more at this time.
    Drained(DateTime),
    /// It is in the intake.
    Batch(BatchEnd),
}

/// A batch's last message.
pub(crate) struct BatchEnd {
    pub(crate) cursor: Cursor,
    /// The messages to acknowledge once the batch is stored.
    pub(crate) unacknowledged: Vec<Message>,
}

pub(crate) struct Reader<'a> {
    link: &'a Link,
    stream: &'a Stream,
    consumer: PullConsumer,
    messages: pull::Stream,
    /// The last delivered message's sequence in the stream.
    stream_sequence: u64,
    /// The same message's sequence in the consumer, which counts deliveries.
    consumer_sequence: u64,
    /// The last message that is already stored, until the consumer has passed it.
    skip_until: Option<Cursor>,
}

impl<'a> Reader<'a> {
    /// The consumer may read another replica than the one that `cursor` counts in. It therefore
    /// starts early in a replicated stream, and skips by time. So it does in a work queue, which
    /// still has what was stored and not acknowledged.
    pub(crate) async fn open(link: &'a Link, stream: &'a Stream, cursor: Cursor) -> Result<Self> {
        let start_after = match stream.cached_info().config.retention {
            RetentionPolicy::WorkQueue => 0,
            RetentionPolicy::Limits | RetentionPolicy::Interest => {
                cursor.sequence.saturating_sub(max_drift(stream))
            }
        };
        let starts_early = start_after < cursor.sequence;

        let consumer = consumer::recreate(stream, start_after + 1).await?;
        let max_pull = consumer.cached_info().config.max_batch;
        let pulls = consumer
            .stream()
            .max_messages_per_batch(at_most(MAX_BATCH_MESSAGES, max_pull))
            .expires(PULL_LIFETIME);
        let messages = pulls.messages().await.map_err(nats)?;

        Ok(Self {
            link,
            stream,
            consumer,
            messages,
            stream_sequence: start_after,
            consumer_sequence: 0,
            skip_until: starts_early.then_some(cursor),
        })
    }

    /// Adds the next batch to the intake.
    pub(crate) async fn read(&mut self, intake: &mut Intake) -> Result<ReadOutcome> {
        for _ in 0..MAX_EMPTY_BATCHES {
            let started_at = now();
            if let Some(end) = self.gather(intake).await? {
                return Ok(ReadOutcome::Batch(end));
            }
            if self.is_drained().await? {
                return Ok(ReadOutcome::Drained(started_at));
            }
        }
        Err(nats("deliveries have stalled"))
    }

    /// `None` if no new message came in time.
    async fn gather(&mut self, intake: &mut Intake) -> Result<Option<BatchEnd>> {
        let deadline = Instant::now() + GATHER_TIME;
        let config = &self.consumer.cached_info().config;
        let ack_policy = config.ack_policy;
        // The server sends only so many before an ack, and two batches are under way at once.
        let max_messages = at_most(2 * MAX_BATCH_MESSAGES, config.max_ack_pending).div_ceil(2);

        let mut last_added = None;
        let mut unacknowledged = Vec::new();
        for _ in 0..max_messages {
            let Some(message) = self.next_message(intake, deadline).await? else {
                break;
            };
            let info = message.info().map_err(nats)?;
            let cursor = self.advance_to(&info).await?;
            if self.skip_if_stored(cursor) {
                if ack_policy != AckPolicy::None {
                    message.ack().await.map_err(nats)?;
                }
                continue;
            }

            intake.add(
                &message.subject,
                cursor.received_at(),
                &message.payload,
                &mut self.link.presence.observations(),
            );
            last_added = Some(cursor);
            match ack_policy {
                AckPolicy::None => {}
                AckPolicy::All => unacknowledged = vec![message],
                AckPolicy::Explicit => unacknowledged.push(message),
            }
            if intake.bytes() >= MAX_BATCH_BYTES {
                break;
            }
        }
        Ok(last_added.map(|cursor| BatchEnd {
            cursor,
            unacknowledged,
        }))
    }

    /// Takes a message that has already arrived. It waits for one, until the deadline, only if no
    /// fact is held up.
    async fn next_message(
        &mut self,
        intake: &Intake,
        deadline: Instant,
    ) -> Result<Option<Message>> {
        let delivery = match self.messages.next().now_or_never() {
            Some(delivery) => delivery,
            None if intake.has_facts() => return Ok(None),
            None => match timeout_at(deadline, self.messages.next()).await {
                Ok(delivery) => delivery,
                Err(_elapsed) => return Ok(None),
            },
        };
        match delivery {
            Some(Ok(message)) => Ok(Some(message)),
            Some(Err(error)) => Err(nats(error)),
            None => Err(nats("the consumer is gone")),
        }
    }

    /// Checks that a delivery is the next one, and returns its place in the stream.
    async fn advance_to(&mut self, delivery: &Info<'_>) -> Result<Cursor> {
        let is_next_delivery = delivery.consumer_sequence == self.consumer_sequence + 1;
        if !is_next_delivery || delivery.stream_sequence <= self.stream_sequence {
            return Err(nats("a delivery was lost or repeated"));
        }
        if delivery.stream_sequence > self.stream_sequence + 1 {
            self.require_none_skipped_before(delivery.stream_sequence)
                .await?;
        }

        self.stream_sequence = delivery.stream_sequence;
        self.consumer_sequence = delivery.consumer_sequence;
        Ok(Cursor {
            sequence: delivery.stream_sequence,
            time_us: to_micros(delivery.published.unix_timestamp_nanos()),
        })
    }

    /// Whether a message is already stored. Skipping ends with the last stored message, or with any
    /// newer one.
    fn skip_if_stored(&mut self, message: Cursor) -> bool {
        let Some(last_stored) = self.skip_until else {
            return false;
        };
        let is_stored = message.time_us <= last_stored.time_us;
        if !is_stored || message == last_stored {
            self.skip_until = None;
        }
        is_stored
    }

    /// Silence is only good news if the consumer is still ours, and has nothing on its way.
    async fn is_drained(&self) -> Result<bool> {
        self.link.require_connected()?;
        let info = self.consumer.get_info().await.map_err(nats)?;
        if info.created != self.consumer.cached_info().created {
            return Err(nats("the consumer was replaced"));
        }

        let is_drained =
            info.num_pending == 0 && info.delivered.consumer_sequence == self.consumer_sequence;
        if is_drained && info.delivered.stream_sequence > self.stream_sequence {
            self.require_none_skipped_before(info.delivered.stream_sequence + 1)
                .await?;
        }
        Ok(is_drained)
    }

    /// Fails if the stream has a message after the last delivered one and before `sequence`. A
    /// consumer should pass over only those that were removed, but a purge by subject makes that of
    /// NATS 2.9 skip others too.
    async fn require_none_skipped_before(&self, sequence: u64) -> Result<()> {
        let next = first_message_from(self.stream, self.stream_sequence + 1).await?;
        if next.is_some_and(|next| next.sequence < sequence) {
            return Err(nats("the consumer skipped a message"));
        }
        Ok(())
    }
}

/// A limit of the consumer, which the server fills in from its own. There is none below 1.
fn at_most(wanted: usize, limit: i64) -> usize {
    match usize::try_from(limit) {
        Ok(limit) if limit > 0 => wanted.min(limit),
        Ok(_) | Err(_) => wanted,
    }
}
