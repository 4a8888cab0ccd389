//! Periodic reports, kept as compressed chunks by robot shard and time.

use std::collections::{BTreeMap, BTreeSet};

use bytes::{Buf, BufMut};
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{Error, Log, Result, chain::Link};

const SHARDS: u32 = 16;
/// No batch spans more time than this, which bounds how far a search by time has to look.
const MAX_SPAN: TimeDelta = TimeDelta::seconds(5);
const ZSTD_LEVEL: i32 = 1;

#[derive(Debug, Clone, PartialEq, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_latest")]
pub struct Sample {
    pub robot_id: String,
    pub subject: String,
    pub received_at: DateTime<Utc>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct StoredSample {
    /// Orders samples of the same microsecond.
    pub ordinal: i64,
    pub sample: Sample,
}

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_batch")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BatchRow {
    pub(crate) position: i64,
    pub(crate) last_at: DateTime<Utc>,
    pub(crate) messages: i32,
    #[serde(with = "hex")]
    pub(crate) digest: Vec<u8>,
    #[serde(with = "hex")]
    pub(crate) hash: Vec<u8>,
}

impl BatchRow {
    pub(crate) fn hash_after(&self, previous: &[u8]) -> Vec<u8> {
        Link::after(previous)
            .number(self.position)
            .time(self.last_at)
            .number(self.messages.into())
            .bytes(&self.digest)
            .finish()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_chunk")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Chunk {
    pub(crate) batch: i64,
    pub(crate) shard: i16,
    pub(crate) first_at: DateTime<Utc>,
    pub(crate) last_at: DateTime<Utc>,
    pub(crate) robots: Vec<String>,
    #[serde(with = "hex")]
    pub(crate) data: Vec<u8>,
}

/// Telemetry, compressed and ready to append.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub(crate) row: BatchRow,
    pub(crate) chunks: Vec<Chunk>,
}

/// FNV-1a, because the shard is part of the stored format and must never change.
fn shard_of(robot_id: &str) -> i16 {
    (robot_id.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    }) % SHARDS) as i16
}

pub(crate) fn digest(chunks: &[Chunk]) -> Vec<u8> {
    chunks
        .iter()
        .fold(Link::after(&[]), |link, chunk| {
            let link = link
                .number(chunk.shard.into())
                .time(chunk.first_at)
                .time(chunk.last_at)
                .bytes(&chunk.data);
            chunk
                .robots
                .iter()
                .fold(link.number(chunk.robots.len() as i64), Link::bytes)
        })
        .finish()
}

impl Batch {
    pub fn pack(mut samples: Vec<&Sample>) -> Result<Vec<Self>> {
        samples.sort_by_key(|sample| sample.received_at);
        let (mut batches, mut rest) = (Vec::new(), samples.as_slice());
        while let Some(first) = rest.first() {
            let (span, later) = rest.split_at(
                rest.partition_point(|sample| sample.received_at - first.received_at <= MAX_SPAN),
            );
            batches
                .push(Self::pack_span(span).map_err(|error| Error::Unreadable(error.to_string()))?);
            rest = later;
        }
        Ok(batches)
    }

    fn pack_span(samples: &[&Sample]) -> std::io::Result<Self> {
        let last_at = samples[samples.len() - 1].received_at;
        let mut shards: BTreeMap<i16, Vec<&Sample>> = BTreeMap::new();
        samples.iter().for_each(|sample| {
            shards
                .entry(shard_of(&sample.robot_id))
                .or_default()
                .push(sample)
        });
        let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
        let (mut chunks, mut plain) = (Vec::new(), Vec::new());
        for (shard, mut samples) in shards {
            let first_at = samples[0].received_at;
            // A robot's messages are much alike, and compress best side by side.
            samples.sort_by(|a, b| a.robot_id.cmp(&b.robot_id));
            let mut robots: Vec<String> = Vec::new();
            plain.clear();
            for sample in samples {
                if robots.last() != Some(&sample.robot_id) {
                    robots.push(sample.robot_id.clone());
                }
                plain.put_u32(robots.len() as u32 - 1);
                plain.put_u32(
                    (sample.received_at.timestamp_micros() - first_at.timestamp_micros()) as u32,
                );
                for field in [sample.subject.as_bytes(), &sample.body] {
                    plain.put_u32(field.len() as u32);
                    plain.put_slice(field);
                }
            }
            chunks.push(Chunk {
                batch: 0,
                shard,
                first_at,
                last_at,
                robots,
                data: compressor.compress(&plain)?,
            });
        }
        let row = BatchRow {
            position: 0,
            last_at,
            messages: samples.len() as i32,
            digest: digest(&chunks),
            hash: Vec::new(),
        };
        Ok(Self { row, chunks })
    }
}

impl Chunk {
    /// Calls `visit` with each sample that `wanted` accepts by robot and time.
    pub(crate) fn unpack(
        &self,
        wanted: impl Fn(&str, DateTime<Utc>) -> bool,
        mut visit: impl FnMut(StoredSample),
    ) -> Result<()> {
        fn field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
            let length = rest.try_get_u32().ok()?;
            rest.split_off(..length as usize)
        }
        let mut read = || {
            let plain = zstd::decode_all(self.data.as_slice()).ok()?;
            let (mut rest, mut ordinal) = (plain.as_slice(), self.batch << 20);
            while !rest.is_empty() {
                let robot_id = self.robots.get(rest.try_get_u32().ok()? as usize)?;
                let received_at =
                    self.first_at + TimeDelta::microseconds(rest.try_get_u32().ok()?.into());
                let (subject, body) = (field(&mut rest)?, field(&mut rest)?);
                ordinal += 1;
                if wanted(robot_id, received_at) {
                    let subject = String::from_utf8_lossy(subject).into_owned();
                    visit(StoredSample {
                        ordinal,
                        sample: Sample {
                            robot_id: robot_id.clone(),
                            subject,
                            received_at,
                            body: body.to_vec(),
                        },
                    });
                }
            }
            Some(())
        };
        read()
            .ok_or_else(|| Error::Unreadable(format!("telemetry batch {} is damaged", self.batch)))
    }
}

impl Log {
    /// A robot's first `limit` samples that `keep` accepts, in order, after a time and ordinal and up to `to`.
    pub async fn samples(
        &self,
        robot_id: &str,
        after: (DateTime<Utc>, i64),
        to: DateTime<Utc>,
        limit: usize,
        keep: impl Fn(&Sample) -> bool,
    ) -> Result<Vec<StoredSample>> {
        const CHUNKS_AT_ONCE: usize = 64;
        let key = |stored: &StoredSample| (stored.sample.received_at, stored.ordinal);
        let (mut found, mut cursor, mut to) = (Vec::new(), (after.0, 0), to);
        loop {
            let chunks: Vec<Chunk> = sqlx::query_as(
                "SELECT * FROM telemetry_chunks
                  WHERE shard = $1 AND last_at BETWEEN $2 AND $4 AND (last_at, batch) > ($2, $3) AND first_at <= $5
                    AND $6 = ANY(robots) ORDER BY last_at, batch LIMIT $7",
            )
            .bind(shard_of(robot_id))
            .bind(cursor.0)
            .bind(cursor.1)
            .bind(to + MAX_SPAN)
            .bind(to)
            .bind(robot_id)
            .bind(CHUNKS_AT_ONCE as i64)
            .fetch_all(&self.pool)
            .await?;
            for chunk in &chunks {
                chunk.unpack(
                    |robot, at| robot == robot_id && at <= to,
                    |stored| {
                        if key(&stored) > after && keep(&stored.sample) {
                            found.push(stored);
                        }
                    },
                )?;
                cursor = (chunk.last_at, chunk.batch);
            }
            found.sort_by_key(key);
            found.truncate(limit);
            if let Some(last) = found.last().filter(|_| found.len() == limit) {
                to = last.sample.received_at;
            }
            if chunks.len() < CHUNKS_AT_ONCE {
                return Ok(found);
            }
        }
    }

    /// The last sample on each subject of these robots between two times.
    pub async fn last_samples(
        &self,
        robots: &[String],
        from: DateTime<Utc>,
        to: DateTime<Utc>,
    ) -> Result<Vec<Sample>> {
        let shards: BTreeSet<i16> = robots.iter().map(|robot| shard_of(robot)).collect();
        let wanted: BTreeSet<&str> = robots.iter().map(String::as_str).collect();
        let mut chunks = sqlx::query_as::<_, Chunk>(
            "SELECT * FROM telemetry_chunks
              WHERE shard = ANY($1) AND last_at BETWEEN $2 AND $3 AND first_at <= $4 AND robots && $5",
        )
        .bind(Vec::from_iter(shards))
        .bind(from)
        .bind(to + MAX_SPAN)
        .bind(to)
        .bind(robots)
        .fetch(&self.pool);
        let mut last: BTreeMap<String, Sample> = BTreeMap::new();
        while let Some(chunk) = chunks.try_next().await? {
            chunk.unpack(
                |robot, at| from <= at && at <= to && wanted.contains(robot),
                |StoredSample { sample, .. }| {
                    if last
                        .get(&sample.subject)
                        .is_none_or(|kept| kept.received_at <= sample.received_at)
                    {
                        last.insert(sample.subject.clone(), sample);
                    }
                },
            )?;
        }
        Ok(last.into_values().collect())
    }

    /// The newest sample on each subject of these robots.
    pub async fn latest_samples(&self, robots: &[String]) -> Result<Vec<Sample>> {
        Ok(
            sqlx::query_as("SELECT * FROM latest_telemetry WHERE robot_id = ANY($1)")
                .bind(robots)
                .fetch_all(&self.pool)
                .await?,
        )
    }

    /// Telemetry from before this time is gone.
    pub async fn telemetry_horizon(&self) -> Result<Option<DateTime<Utc>>> {
        Ok(sqlx::query_scalar("SELECT expired_before FROM log_head")
            .fetch_one(&self.pool)
            .await?)
    }

    /// Drops each whole day of chunks that ended by `cutoff`.
    pub async fn expire_telemetry(&self, cutoff: DateTime<Utc>) -> Result<()> {
        let partitions: Vec<String> = sqlx::query_scalar(
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = 'telemetry_chunks'::regclass ORDER BY 1",
        ).fetch_all(&self.pool).await?;
        for partition in partitions {
            let Ok(day) = NaiveDate::parse_from_str(&partition, "telemetry_chunks_%Y%m%d") else {
                continue;
            };
            let end = day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::days(1);
            if end <= cutoff {
                // Appends wait behind this, so it gives way to a long reader and is tried again later.
                let mut transaction = self
                    .pool
                    .begin_with("BEGIN; SET LOCAL lock_timeout = '200ms'")
                    .await?;
                sqlx::query("UPDATE log_head SET expired_before = greatest(expired_before, $1)")
                    .bind(end)
                    .execute(&mut *transaction)
                    .await?;
                sqlx::query(&format!("DROP TABLE {partition}"))
                    .execute(&mut *transaction)
                    .await?;
                transaction.commit().await?;
                tracing::info!(%day, "telemetry expired");
            }
        }
        Ok(())
    }
}
