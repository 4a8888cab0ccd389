//! The stored format of a chunk: the samples that one shard of robots has in a batch, or all the
//! samples of a small batch.
//!
//! The data is compressed with zstd. Within it the samples follow each other, by robot and then by
//! time, and each is laid out like this, with big-endian numbers:
//!
//! | Field | Size |
//! |---|---|
//! | The robot's index in `robots` | `u32` |
//! | Microseconds since `first_at` | `u32` |
//! | The subject | A `u32` length, then the bytes |
//! | The body | A `u32` length, then the bytes |

use std::io;

use bytes::{Buf, BufMut};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use zstd::bulk::Compressor;

use super::{Sample, StoredSample};
use crate::{Error, Result};

const SHARDS: u32 = 16;
/// The shard of a chunk that has robots of any shard.
pub(super) const MIXED_SHARD: i16 = SHARDS as i16;
const FNV_OFFSET_BASIS: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;
const ZSTD_LEVEL: i32 = 1;
/// A sample's ordinal has its number within the chunk in this many low bits, and its batch above.
const SAMPLE_NUMBER_BITS: u32 = 20;

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_chunk")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Chunk {
    /// The position of its batch. The writer sets it.
    pub(crate) batch: i64,
    pub(crate) shard: i16,
    pub(crate) first_at: DateTime<Utc>,
    /// That of the whole batch, so that all its chunks lie in one partition.
    pub(crate) last_at: DateTime<Utc>,
    pub(crate) robots: Vec<String>,
    #[serde(with = "hex")]
    pub(crate) data: Vec<u8>,
}

/// FNV-1a, because the shard is part of the stored format and must never change.
pub(super) fn shard_of(robot_id: &str) -> i16 {
    let mut hash = FNV_OFFSET_BASIS;
    for byte in robot_id.bytes() {
        hash = (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME);
    }
    (hash % SHARDS) as i16
}

/// Encodes chunks one after another, with the same compressor and buffer.
pub(super) struct ChunkEncoder {
    compressor: Compressor<'static>,
    uncompressed: Vec<u8>,
}

impl ChunkEncoder {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            compressor: Compressor::new(ZSTD_LEVEL)?,
            uncompressed: Vec::new(),
        })
    }

    /// Takes at least one sample, in order of time.
    pub(super) fn encode(
        &mut self,
        shard: i16,
        mut samples: Vec<&Sample>,
        batch_last_at: DateTime<Utc>,
    ) -> io::Result<Chunk> {
        let first_at = samples[0].received_at;
        // A robot's messages are much alike, and compress best side by side.
        samples.sort_by_key(|&sample| &sample.robot_id);

        let mut robots: Vec<String> = Vec::new();
        self.uncompressed.clear();
        for sample in samples {
            if robots.last() != Some(&sample.robot_id) {
                robots.push(sample.robot_id.clone());
            }
            let robot_index = robots.len() - 1;
            let offset_us = sample.received_at.timestamp_micros() - first_at.timestamp_micros();
            self.uncompressed.put_u32(robot_index as u32);
            self.uncompressed.put_u32(offset_us as u32);
            put_field(&mut self.uncompressed, sample.subject.as_bytes());
            put_field(&mut self.uncompressed, &sample.body);
        }

        Ok(Chunk {
            batch: 0,
            shard,
            first_at,
            last_at: batch_last_at,
            robots,
            data: self.compressor.compress(&self.uncompressed)?,
        })
    }
}

/// A sample that still lies in its chunk, so that passing over it copies nothing.
struct SampleRef<'a> {
    robot_id: &'a str,
    received_at: DateTime<Utc>,
    subject: &'a [u8],
    body: &'a [u8],
}

impl SampleRef<'_> {
    fn to_sample(&self) -> Sample {
        Sample {
            robot_id: self.robot_id.to_owned(),
            subject: String::from_utf8_lossy(self.subject).into_owned(),
            received_at: self.received_at,
            body: self.body.to_vec(),
        }
    }
}

impl Chunk {
    /// Calls `visit` with each sample that `is_wanted` accepts by robot and time.
    pub(crate) fn unpack(
        &self,
        is_wanted: impl Fn(&str, DateTime<Utc>) -> bool,
        mut visit: impl FnMut(StoredSample),
    ) -> Result<()> {
        let uncompressed = self.decompress()?;
        let mut rest = uncompressed.as_slice();
        let mut ordinal = self.batch << SAMPLE_NUMBER_BITS;
        while !rest.is_empty() {
            let next = self.take_sample(&mut rest).ok_or_else(|| self.damaged())?;
            ordinal += 1;
            if is_wanted(next.robot_id, next.received_at) {
                let sample = next.to_sample();
                visit(StoredSample { ordinal, sample });
            }
        }
        Ok(())
    }

    fn decompress(&self) -> Result<Vec<u8>> {
        zstd::decode_all(self.data.as_slice()).map_err(|_| self.damaged())
    }

    /// Takes a sample off the front of `rest`, unless the data is damaged.
    fn take_sample<'a>(&'a self, rest: &mut &'a [u8]) -> Option<SampleRef<'a>> {
        let robot_index = rest.try_get_u32().ok()?;
        let offset_us = rest.try_get_u32().ok()?;
        let subject = take_field(rest)?;
        let body = take_field(rest)?;
        Some(SampleRef {
            robot_id: self.robots.get(robot_index as usize)?,
            received_at: self.first_at + TimeDelta::microseconds(offset_us.into()),
            subject,
            body,
        })
    }

    fn damaged(&self) -> Error {
        Error::Unreadable(format!("telemetry batch {} is damaged", self.batch))
    }
}

fn put_field(buffer: &mut Vec<u8>, field: &[u8]) {
    buffer.put_u32(field.len() as u32);
    buffer.put_slice(field);
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = rest.try_get_u32().ok()?;
    rest.split_off(..length as usize)
}
