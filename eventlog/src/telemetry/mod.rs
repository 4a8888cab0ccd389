//! Periodic reports, kept as compressed chunks by robot shard and time.
//!
//! Samples are appended in batches. A batch has one row in the hash chain, and a chunk for each
//! shard of robots that reported, or a single one if it is small. The chunks expire and the row
//! stays, so the chain stays whole.

mod batch;
mod chunk;
mod query;
mod retention;

use chrono::{DateTime, Utc};

pub use batch::Batch;
pub(crate) use batch::BatchRow;
pub(crate) use chunk::Chunk;

/// One message from a robot, byte for byte.
#[derive(Debug, Clone, PartialEq, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_latest")]
pub struct Sample {
    pub robot_id: String,
    pub subject: String,
    pub received_at: DateTime<Utc>,
    pub body: Vec<u8>,
}

impl Sample {
    /// Whether it replaces the sample that was kept as the latest. On a tie in time, it does.
    pub(crate) fn supersedes(&self, kept: Option<&Self>) -> bool {
        kept.is_none_or(|kept| kept.received_at <= self.received_at)
    }
}

#[derive(Debug, Clone)]
pub struct StoredSample {
    /// Orders samples of the same microsecond.
    pub ordinal: i64,
    pub sample: Sample,
}
