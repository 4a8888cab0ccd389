//! Packs samples into batches, the unit in which telemetry is appended and chained.

use std::{collections::BTreeMap, io};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{
    Chunk, Sample,
    chunk::{ChunkEncoder, MIXED_SHARD, shard_of},
};
use crate::{Error, Result, chain::RowHasher};

/// No batch spans more time than this, which bounds how far a search by time has to look.
pub(super) const MAX_SPAN: TimeDelta = TimeDelta::seconds(5);
/// A batch of up to this many samples is one chunk. Split by shard, it would hardly compress.
const MAX_MIXED_SAMPLES: usize = 1000;

/// Telemetry, compressed and ready to append.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub(crate) row: BatchRow,
    /// In the order of their shards.
    pub(crate) chunks: Vec<Chunk>,
}

/// A batch's row in the hash chain. The writer sets its position and its hash.
#[derive(Debug, Clone, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_batch")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BatchRow {
    pub(crate) position: i64,
    pub(crate) last_at: DateTime<Utc>,
    /// How many samples it has.
    pub(crate) messages: i32,
    /// The hash of its chunks.
    #[serde(with = "hex")]
    pub(crate) digest: Vec<u8>,
    #[serde(with = "hex")]
    pub(crate) hash: Vec<u8>,
}

impl BatchRow {
    pub(crate) fn hash_after(&self, previous_hash: &[u8]) -> Vec<u8> {
        RowHasher::after(previous_hash)
            .number(self.position)
            .time(self.last_at)
            .number(self.messages.into())
            .bytes(&self.digest)
            .finish()
    }
}

impl Batch {
    /// Packs the samples by time, into as many batches as their span needs.
    pub fn pack(mut samples: Vec<&Sample>) -> Result<Vec<Self>> {
        samples.sort_by_key(|sample| sample.received_at);

        let mut batches = Vec::new();
        let mut rest = samples.as_slice();
        while let Some(first) = rest.first() {
            let count =
                rest.partition_point(|sample| sample.received_at - first.received_at <= MAX_SPAN);
            let (span, later) = rest.split_at(count);
            let batch =
                Self::pack_span(span).map_err(|error| Error::Unreadable(error.to_string()))?;
            batches.push(batch);
            rest = later;
        }
        Ok(batches)
    }

    /// Takes at least one sample, in order of time.
    fn pack_span(samples: &[&Sample]) -> io::Result<Self> {
        let last_at = samples[samples.len() - 1].received_at;
        let mut by_shard: BTreeMap<i16, Vec<&Sample>> = BTreeMap::new();
        let is_small = samples.len() <= MAX_MIXED_SAMPLES;
        for sample in samples {
            let shard = if is_small {
                MIXED_SHARD
            } else {
                shard_of(&sample.robot_id)
            };
            by_shard.entry(shard).or_default().push(sample);
        }

        let mut encoder = ChunkEncoder::new()?;
        let mut chunks = Vec::new();
        for (shard, samples) in by_shard {
            chunks.push(encoder.encode(shard, samples, last_at)?);
        }

        let row = BatchRow {
            position: 0,
            last_at,
            messages: samples.len() as i32,
            digest: digest_of(&chunks),
            hash: Vec::new(),
        };
        Ok(Self { row, chunks })
    }

    /// Whether the chunks are exactly those that the row was written with.
    pub(crate) fn has_its_chunks(&self) -> bool {
        let belongs_here = |chunk: &Chunk| chunk.batch == self.row.position;
        digest_of(&self.chunks) == self.row.digest && self.chunks.iter().all(belongs_here)
    }
}

fn digest_of(chunks: &[Chunk]) -> Vec<u8> {
    let mut hasher = RowHasher::after(&[]);
    for chunk in chunks {
        hasher = hasher
            .number(chunk.shard.into())
            .time(chunk.first_at)
            .time(chunk.last_at)
            .bytes(&chunk.data)
            .number(chunk.robots.len() as i64);
        for robot in &chunk.robots {
            hasher = hasher.text(robot);
        }
    }
    hasher.finish()
}
