//! Finds samples by robot and time.
//!
//! Chunks are indexed by the time at which their batch ends. A sample lies at most [`MAX_SPAN`]
//! before that, so a search looks that much further than the last time that it wants.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use futures::{TryStreamExt, future::BoxFuture};

use super::{
    Chunk, Sample, StoredSample,
    batch::MAX_SPAN,
    chunk::{MIXED_SHARD, shard_of},
};
use crate::{Log, Result};

const CHUNKS_PER_PAGE: usize = 64;

/// The last chunk that a search has read.
#[derive(Clone, Copy)]
struct ChunkCursor {
    last_at: DateTime<Utc>,
    batch: i64,
}

/// Samples are in order of time, and then of ordinal.
fn sort_key(stored: &StoredSample) -> (DateTime<Utc>, i64) {
    (stored.sample.received_at, stored.ordinal)
}

impl Log {
    /// A robot's first `limit` samples that `keep` accepts, in order, after a time and ordinal and
    /// up to `to`.
    pub async fn samples(
        &self,
        robot_id: &str,
        after: (DateTime<Utc>, i64),
        mut to: DateTime<Utc>,
        limit: usize,
        keep: impl Fn(&Sample) -> bool,
    ) -> Result<Vec<StoredSample>> {
        let (after_time, _) = after;
        let mut cursor = ChunkCursor {
            last_at: after_time,
            batch: 0,
        };
        let mut found = Vec::new();
        loop {
            let chunks = self.next_chunks(robot_id, cursor, to).await?;
            for chunk in &chunks {
                let is_wanted = |robot: &str, at| robot == robot_id && at <= to;
                chunk.unpack(is_wanted, |stored| {
                    if sort_key(&stored) > after && keep(&stored.sample) {
                        found.push(stored);
                    }
                })?;
                cursor = ChunkCursor {
                    last_at: chunk.last_at,
                    batch: chunk.batch,
                };
            }
            found.sort_by_key(sort_key);
            found.truncate(limit);
            if chunks.len() < CHUNKS_PER_PAGE {
                return Ok(found);
            }

            // Batches overlap in time, so a later chunk may still hold an earlier sample. With
            // enough found, only those are left to look for.
            if found.len() == limit
                && let Some(last) = found.last()
            {
                to = last.sample.received_at;
            }
        }
    }

    /// The next page of the chunks that may hold a robot's samples up to `to`.
    fn next_chunks<'a>(
        &'a self,
        robot_id: &'a str,
        after: ChunkCursor,
        to: DateTime<Utc>,
    ) -> BoxFuture<'a, Result<Vec<Chunk>>> {
        Box::pin(async move {
            let chunks = sqlx::query_as(
                "SELECT chunk.*
                   FROM unnest($1::smallint[]) wanted_shard,
                        LATERAL (SELECT * FROM telemetry_chunks
                                  WHERE shard = wanted_shard
                                    AND last_at BETWEEN $2 AND $4
                                    AND (last_at, batch) > ($2, $3)
                                    AND first_at <= $5
                                    AND $6 = ANY(robots)
                                  ORDER BY last_at, batch
                                  LIMIT $7) chunk
                  ORDER BY last_at, batch
                  LIMIT $7",
            )
            .bind([shard_of(robot_id), MIXED_SHARD])
            .bind(after.last_at)
            .bind(after.batch)
            .bind(to + MAX_SPAN)
            .bind(to)
            .bind(robot_id)
            .bind(CHUNKS_PER_PAGE as i64)
            .fetch_all(&self.pool)
            .await?;
            Ok(chunks)
        })
    }

    /// The last sample on each subject of these robots between two times.
    pub async fn last_samples(
        &self,
        robots: &[String],
        from: DateTime<Utc>,
        to: DateTime<Utc>,
    ) -> Result<Vec<Sample>> {
        let shards: BTreeSet<i16> = robots.iter().map(|robot| shard_of(robot)).collect();
        let shards: Vec<i16> = shards.into_iter().chain([MIXED_SHARD]).collect();
        let mut chunks = sqlx::query_as::<_, Chunk>(
            "SELECT * FROM telemetry_chunks
              WHERE shard = ANY($1)
                AND last_at BETWEEN $2 AND $3
                AND first_at <= $4
                AND robots && $5",
        )
        .bind(shards)
        .bind(from)
        .bind(to + MAX_SPAN)
        .bind(to)
        .bind(robots)
        .fetch(&self.pool);

        let wanted_robots: BTreeSet<&str> = robots.iter().map(String::as_str).collect();
        let is_wanted = |robot: &str, at| from <= at && at <= to && wanted_robots.contains(robot);
        let mut last_by_subject = BTreeMap::new();
        while let Some(chunk) = chunks.try_next().await? {
            chunk.unpack(is_wanted, |StoredSample { sample, .. }| {
                if sample.supersedes(last_by_subject.get(&sample.subject)) {
                    last_by_subject.insert(sample.subject.clone(), sample);
                }
            })?;
        }
        Ok(last_by_subject.into_values().collect())
    }

    /// The newest sample on each subject of these robots.
    pub fn latest_samples<'a>(
        &'a self,
        robots: &'a [String],
    ) -> BoxFuture<'a, Result<Vec<Sample>>> {
        Box::pin(async move {
            let samples = sqlx::query_as("SELECT * FROM latest_telemetry WHERE robot_id = ANY($1)")
                .bind(robots)
                .fetch_all(&self.pool)
                .await?;
            Ok(samples)
        })
    }
}
