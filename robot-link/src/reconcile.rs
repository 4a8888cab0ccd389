//! Checks the saved cursor against its stream before ingestion carries on.
//!
//! Since we last followed it, a stream may have been made anew, lost its tail in a crash, or
//! dropped messages from its head. Sequences can't be trusted in the first two cases, so the cursor
//! is found again by time. Whatever may have been lost is recorded as a gap.

use async_nats::jetstream::stream::Stream;
use retrace_eventlog::{Append, CheckpointUpdate, Lease};

use crate::{
    Link, Result,
    cursor::{
        Cursor, creation_checkpoint, first_message_from, max_drift, sequence_checkpoint,
        time_checkpoint, to_micros,
    },
};

/// Creation times that are closer than this are those of the same stream.
const SAME_CREATION_US: i64 = 1000;

/// What the log remembers of a stream. All of it is 0 for a stream that was never followed.
#[derive(Clone, Copy)]
struct Saved {
    /// The last message that is stored.
    cursor: Cursor,
    created_us: i64,
}

/// Where to carry on in a stream.
struct Resumption {
    /// The last sequence that is not to be read.
    sequence: u64,
    gap: Option<Gap>,
}

struct Gap {
    reason: &'static str,
    /// How many messages were lost, if that is known.
    missing: Option<i64>,
}

impl Link {
    /// Notices what the stream has lost since we last followed it, and returns where to carry on.
    pub(crate) async fn reconcile(
        &self,
        name: &str,
        stream: &Stream,
        lease: &Lease,
    ) -> Result<Cursor> {
        let saved = self.load_saved(name).await?;
        let Resumption { sequence, gap } = find_resumption(stream, saved).await?;

        if let Some(Gap { reason, missing }) = gap {
            tracing::warn!(stream = name, reason, "gap in a stream");
            self.log.record_gap(name, reason, missing).await?;
        }

        let checkpoints = vec![
            lease.fence(),
            CheckpointUpdate {
                name: sequence_checkpoint(name),
                from: saved.cursor.sequence as i64,
                to: sequence as i64,
            },
            CheckpointUpdate {
                name: creation_checkpoint(name),
                from: saved.created_us,
                to: created_us(stream),
            },
        ];
        let append = Append {
            checkpoints,
            ..Append::default()
        };
        self.log.append(append).await?;

        Ok(Cursor {
            sequence,
            time_us: saved.cursor.time_us,
        })
    }

    async fn load_saved(&self, name: &str) -> Result<Saved> {
        let sequence = self.log.checkpoint(&sequence_checkpoint(name)).await?;
        let created_us = self.log.checkpoint(&creation_checkpoint(name)).await?;
        let time_us = self.log.checkpoint(&time_checkpoint(name)).await?;
        Ok(Saved {
            cursor: Cursor {
                sequence: sequence as u64,
                time_us,
            },
            created_us,
        })
    }
}

impl Saved {
    fn was_followed(self) -> bool {
        self.created_us != 0
    }

    fn has_creation_time_of(self, stream: &Stream) -> bool {
        (created_us(stream) - self.created_us).abs() < SAME_CREATION_US
    }
}

fn created_us(stream: &Stream) -> i64 {
    to_micros(stream.cached_info().created.unix_timestamp_nanos())
}

async fn find_resumption(stream: &Stream, saved: Saved) -> Result<Resumption> {
    let state = &stream.cached_info().state;

    let is_continuous = is_continuous(stream, saved).await?;
    let was_replaced = saved.was_followed() && !is_continuous;
    let ends_before_cursor = state.last_sequence < saved.cursor.sequence;
    let mut resumption = if was_replaced || ends_before_cursor {
        resume_by_time(stream, saved).await?
    } else {
        Resumption {
            sequence: saved.cursor.sequence,
            gap: None,
        }
    };

    let next_sequence = resumption.sequence + 1;
    if state.first_sequence > next_sequence {
        resumption.sequence = state.first_sequence - 1;
        if saved.was_followed() && resumption.gap.is_none() {
            resumption.gap = Some(Gap {
                reason: "messages expired or were removed before they were stored",
                missing: Some((state.first_sequence - next_sequence) as i64),
            });
        }
    }
    Ok(resumption)
}

/// Whether the saved sequence still means what it did.
///
/// A replicated stream may tell another creation time after a change of leader, but it still has
/// our last message. So the creation time decides only if that message is gone.
async fn is_continuous(stream: &Stream, saved: Saved) -> Result<bool> {
    let found = first_message_from(stream, saved.cursor.sequence.max(1)).await?;
    if let Some(found) = found
        && found.sequence == saved.cursor.sequence
    {
        return Ok(found.time_us == saved.cursor.time_us);
    }

    let is_older_than_our_last_message = created_us(stream) < saved.cursor.time_us;
    Ok(saved.has_creation_time_of(stream) || is_older_than_our_last_message)
}

/// Whatever is newer than our last message is news, wherever it now stands.
async fn resume_by_time(stream: &Stream, saved: Saved) -> Result<Resumption> {
    let time_us = saved.cursor.time_us;
    let last_sequence = stream.cached_info().state.last_sequence;
    let highest_candidate = last_sequence.min(saved.cursor.sequence + max_drift(stream));
    let sequence = last_sequence_until(stream, time_us, highest_candidate).await?;

    // If our last message is there under another sequence, nothing was lost.
    let found = first_message_from(stream, sequence.max(1)).await?;
    if found == Some(Cursor { sequence, time_us }) {
        return Ok(Resumption {
            sequence,
            gap: None,
        });
    }

    let reason = if saved.has_creation_time_of(stream) {
        "the stream lost its tail"
    } else {
        "the stream was made anew"
    };
    Ok(Resumption {
        sequence,
        gap: Some(Gap {
            reason,
            missing: None,
        }),
    })
}

/// A binary search for the last sequence, up to `high`, whose message is no newer than `time_us`.
async fn last_sequence_until(stream: &Stream, time_us: i64, mut high: u64) -> Result<u64> {
    let mut low = 0;
    while low < high {
        let middle = (low + high).div_ceil(2);
        let found = first_message_from(stream, middle).await?;
        if found.is_some_and(|found| found.time_us <= time_us) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    Ok(low)
}
