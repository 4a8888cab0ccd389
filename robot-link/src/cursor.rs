//! Where ingestion stands in a stream, and whether the stream still agrees.

use async_nats::jetstream::stream::{RawMessageErrorKind, Stream};
use retrace_eventlog::{Append, CheckpointUpdate, Lease};

use crate::{Link, Result, nats};

/// After a crash, the replicas of a NATS 2.9 stream can number one message differently. We allow for this many off.
const DRIFT: u64 = 100;

/// How far a sequence may be off in this stream.
pub(crate) fn drift(stream: &Stream) -> u64 {
    if stream.cached_info().config.num_replicas > 1 {
        DRIFT
    } else {
        0
    }
}

/// A time of NATS, in the microseconds that the log keeps.
pub(crate) fn micros(nanoseconds: i128) -> i64 {
    (nanoseconds / 1000) as i64
}

/// Where a message stands in its stream.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cursor {
    pub(crate) sequence: u64,
    /// In microseconds.
    pub(crate) time: i64,
}

pub(crate) fn cursor_name(stream: &str) -> String {
    format!("stream:{stream}")
}

/// The checkpoint with the time, in microseconds, of the last message that is stored.
pub(crate) fn time_name(stream: &str) -> String {
    format!("stream:{stream}:time")
}

/// Fails if the stream has a message between two sequences, both left out. A consumer should pass over only those that
/// were removed, but a purge by subject makes that of NATS 2.9 skip others too.
pub(crate) async fn require_none_between(stream: &Stream, after: u64, before: u64) -> Result<()> {
    match first_from(stream, after + 1).await? {
        Some(next) if next.sequence < before => Err(nats("the consumer skipped a message")),
        Some(_) | None => Ok(()),
    }
}

/// The first message at or after a sequence. A server that does not answer
/// is an error: taken for a missing message, it would move the cursor back, and store messages twice.
async fn first_from(stream: &Stream, sequence: u64) -> Result<Option<Cursor>> {
    match stream.get_first_raw_message_by_subject(">", sequence).await {
        Ok(message) => Ok(Some(Cursor {
            sequence: message.sequence,
            time: micros(message.time.unix_timestamp_nanos()),
        })),
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(nats(error)),
    }
}

impl Link {
    /// Notices what the stream has lost since we last followed it, and returns where to carry on.
    pub(crate) async fn reconcile(
        &self,
        name: &str,
        stream: &Stream,
        lease: &Lease,
    ) -> Result<Cursor> {
        let (info, born_name) = (stream.cached_info(), format!("stream:{name}:created"));
        let (stored, known_birth) = (
            self.log.checkpoint(&cursor_name(name)).await?,
            self.log.checkpoint(&born_name).await?,
        );
        let stored_at = self.log.checkpoint(&time_name(name)).await?;
        let birth = micros(info.created.unix_timestamp_nanos());
        let (mut cursor, first, last) = (
            stored as u64,
            info.state.first_sequence,
            info.state.last_sequence,
        );
        // A replicated stream may tell another creation time after a change of leader, but it still has our last message.
        let continuous = match first_from(stream, cursor.max(1)).await? {
            Some(found) if found.sequence == cursor => found.time == stored_at,
            Some(_) | None => {
                known_birth == 0 || (birth - known_birth).abs() < 1000 || birth < stored_at
            }
        };
        let mut gap = None;
        if (!continuous && known_birth != 0) || last < cursor {
            // Whatever is newer than our last message is news, wherever it now stands.
            let reason = if (birth - known_birth).abs() >= 1000 {
                "the stream was made anew"
            } else {
                "the stream lost its tail"
            };
            cursor = Self::last_stored(stream, stored_at, last.min(cursor + drift(stream))).await?;
            let is_renumbered = first_from(stream, cursor.max(1)).await?
                == Some(Cursor {
                    sequence: cursor,
                    time: stored_at,
                });
            gap = (!is_renumbered).then_some((reason, None));
        }
        if first > cursor + 1 {
            gap = gap.or((known_birth != 0).then_some((
                "messages expired or were removed before they were stored",
                Some((first - cursor - 1) as i64),
            )));
            cursor = first - 1;
        }
        if let Some((reason, missing)) = gap {
            tracing::warn!(stream = name, reason, "gap in a stream");
            self.log.record_gap(name, reason, missing).await?;
        }
        let checkpoints = vec![
            lease.fence(),
            CheckpointUpdate {
                name: cursor_name(name),
                from: stored,
                to: cursor as i64,
            },
            CheckpointUpdate {
                name: born_name,
                from: known_birth,
                to: birth,
            },
        ];
        self.log
            .append(Append {
                checkpoints,
                ..Append::default()
            })
            .await?;
        Ok(Cursor {
            sequence: cursor,
            time: stored_at,
        })
    }

    /// The last sequence, up to `high`, whose message is no newer than the last one stored.
    async fn last_stored(stream: &Stream, stored_at: i64, mut high: u64) -> Result<u64> {
        let mut low = 0;
        while low < high {
            let middle = (low + high).div_ceil(2);
            if first_from(stream, middle)
                .await?
                .is_some_and(|found| found.time <= stored_at)
            {
                low = middle
            } else {
                high = middle - 1
            }
        }
        Ok(low)
    }
}
