//! Where ingestion stands in a stream, and the checkpoints that keep that in the log.

use async_nats::jetstream::stream::{RawMessageErrorKind, Stream};
use retrace_domain::DateTime;

use crate::{Result, nats};

/// After a crash, the replicas of a NATS 2.9 stream can number one message differently. We allow
/// for this many off.
const MAX_REPLICA_DRIFT: u64 = 100;
const NANOS_PER_MICRO: i64 = 1000;

/// Where a message stands in its stream.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cursor {
    pub(crate) sequence: u64,
    /// When NATS received it, in microseconds since 1970.
    pub(crate) time_us: i64,
}

impl Cursor {
    pub(crate) fn received_at(self) -> DateTime {
        DateTime::from_timestamp_nanos(self.time_us * NANOS_PER_MICRO)
    }
}

/// The checkpoint with the sequence of the last message that is stored.
pub(crate) fn sequence_checkpoint(stream: &str) -> String {
    format!("stream:{stream}")
}

/// The checkpoint with the time, in microseconds, of the last message that is stored.
pub(crate) fn time_checkpoint(stream: &str) -> String {
    format!("stream:{stream}:time")
}

/// The checkpoint with the time, in microseconds, at which the stream was created.
pub(crate) fn creation_checkpoint(stream: &str) -> String {
    format!("stream:{stream}:created")
}

/// A time of NATS, in the microseconds that the log keeps.
pub(crate) fn to_micros(nanoseconds: i128) -> i64 {
    (nanoseconds / i128::from(NANOS_PER_MICRO)) as i64
}

/// How far a sequence may be off in this stream.
pub(crate) fn max_drift(stream: &Stream) -> u64 {
    let is_replicated = stream.cached_info().config.num_replicas > 1;
    if is_replicated { MAX_REPLICA_DRIFT } else { 0 }
}

/// The first message at or after a sequence.
///
/// A server that does not answer is an error. Taken for a missing message, it would move the cursor
/// back, and messages would be stored twice.
pub(crate) async fn first_message_from(stream: &Stream, sequence: u64) -> Result<Option<Cursor>> {
    match stream.get_first_raw_message_by_subject(">", sequence).await {
        Ok(message) => Ok(Some(Cursor {
            sequence: message.sequence,
            time_us: to_micros(message.time.unix_timestamp_nanos()),
        })),
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(nats(error)),
    }
}
