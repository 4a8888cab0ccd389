//! Loads aggregates: from the cache or a snapshot, plus the events since, many streams to a query.
//!
//! The generic functions are compiled for each type of aggregate in each crate that loads it, so
//! they only decode and apply. The SQL is in functions that are not generic.

use std::sync::Arc;

use cqrs_es::{Aggregate, persist::PersistedEventRepository};
use futures::future::BoxFuture;
use postgres_es::PostgresEventRepository;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::{
    Log, Result,
    cache::{CacheEntry, StreamId},
    queue::Worker,
};

/// A load that had to apply this many events leaves a snapshot for the next.
const SNAPSHOT_AFTER_EVENTS: usize = 500;
/// Raise this when the state of any aggregate changes. A snapshot from a node with another format
/// may lack what that node passed over, and would still read.
const SNAPSHOT_FORMAT: u32 = 4;

#[derive(Serialize, Deserialize)]
struct Snapshot<A> {
    format: u32,
    aggregate: A,
}

#[derive(Debug, Clone, Default)]
pub struct Loaded<A> {
    pub aggregate: A,
    /// How many events it has. 0 if it does not exist.
    pub sequence: i64,
}

/// An aggregate with the size that the cache counts for it.
#[derive(Default)]
struct WeightedAggregate<A> {
    loaded: Loaded<A>,
    json_bytes: u64,
}

#[derive(PartialEq)]
enum TailOutcome {
    Applied,
    /// The snapshot was taken of another shape of the aggregate's state.
    UnreadableSnapshot,
}

impl Log {
    /// The aggregate with every event that had committed, on any node, when the call began.
    pub async fn load<A: Aggregate + Clone + 'static>(&self, id: &str) -> Result<Loaded<A>> {
        let stream = StreamId::new(A::TYPE, id);
        let mut current = self.read_cache::<A>(&stream).unwrap_or_default();
        let tail = self.read_tail(&stream, current.loaded.sequence).await?;

        let outcome = self.apply_tail(&mut current, &tail)?;
        if outcome == TailOutcome::UnreadableSnapshot {
            self.forget_snapshots().await?;
            return self.load_at(id, i64::MAX).await;
        }

        if !tail.is_empty() {
            self.write_cache(stream, &current);
        }
        let loaded = current.loaded;
        if tail.len() >= SNAPSHOT_AFTER_EVENTS {
            let state = serde_json::to_string(&Snapshot {
                format: SNAPSHOT_FORMAT,
                aggregate: &loaded.aggregate,
            })?;
            self.save_snapshot(A::TYPE, id, loaded.sequence, state)
                .await?;
        }
        Ok(loaded)
    }

    /// An aggregate as it stood at a position, from its events alone, read through `postgres-es`.
    pub async fn load_at<A: Aggregate>(&self, id: &str, position: i64) -> Result<Loaded<A>> {
        let sequence = self.sequence_at(A::TYPE, id, position).await?;
        let mut aggregate = A::default();
        if sequence > 0 {
            let repository = PostgresEventRepository::new(self.pool.clone())
                .with_tables("readable_events", "snapshots");
            let events = repository
                .get_events::<A>(id)
                .await
                .map_err(|error| sqlx::Error::Protocol(error.to_string()))?;
            for event in events.into_iter().take(sequence as usize) {
                let payload = self.upcast(event);
                aggregate.apply(serde_json::from_value(payload)?);
            }
        }
        Ok(Loaded {
            aggregate,
            sequence,
        })
    }

    /// The aggregate as this node last loaded it, without asking the database.
    pub fn cached<A: Aggregate + Clone + 'static>(&self, id: &str) -> Option<Loaded<A>> {
        let cached = self.read_cache(&StreamId::new(A::TYPE, id))?;
        Some(cached.loaded)
    }

    /// Deletes every snapshot. They are only a cache, so nothing is lost.
    pub fn forget_snapshots(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            sqlx::query("DELETE FROM stream_snapshots")
                .execute(&self.pool)
                .await?;
            Ok(())
        })
    }

    /// Brings an aggregate up to the end of the tail, unless that starts with an unreadable
    /// snapshot.
    fn apply_tail<A: Aggregate>(
        &self,
        current: &mut WeightedAggregate<A>,
        tail: &[TailRow],
    ) -> Result<TailOutcome> {
        for row in tail {
            if let Some(event_type) = &row.event_type
                && let Some(version) = &row.event_version
            {
                let event = self.decode_payload::<A>(event_type, version, &row.json)?;
                current.loaded.aggregate.apply(event);
            } else {
                let Ok(Snapshot {
                    format: SNAPSHOT_FORMAT,
                    aggregate,
                }) = serde_json::from_str(&row.json)
                else {
                    return Ok(TailOutcome::UnreadableSnapshot);
                };
                current.loaded.aggregate = aggregate;
            }
            current.loaded.sequence = row.sequence;
            current.json_bytes += row.json.len() as u64;
        }
        Ok(TailOutcome::Applied)
    }

    fn read_cache<A: Clone + 'static>(&self, stream: &StreamId) -> Option<WeightedAggregate<A>> {
        let entry = self.cache.get(stream)?;
        let loaded = entry.loaded.downcast_ref::<Loaded<A>>()?;
        Some(WeightedAggregate {
            loaded: loaded.clone(),
            json_bytes: entry.json_bytes,
        })
    }

    fn write_cache<A: Aggregate + Clone + 'static>(
        &self,
        stream: StreamId,
        current: &WeightedAggregate<A>,
    ) {
        let entry = CacheEntry {
            loaded: Arc::new(current.loaded.clone()),
            json_bytes: current.json_bytes,
        };
        self.cache.insert(stream, entry);
    }

    /// What a stream has after a sequence, in order. From 0, it starts at the snapshot if there is
    /// one.
    async fn read_tail(&self, stream: &StreamId, after: i64) -> Result<Vec<TailRow>> {
        let request = TailRequest {
            stream: stream.clone(),
            after,
        };
        self.loader.submit(request).await
    }

    /// How many events an aggregate had at a position.
    fn sequence_at<'a>(
        &'a self,
        aggregate_type: &'static str,
        id: &'a str,
        position: i64,
    ) -> BoxFuture<'a, Result<i64>> {
        Box::pin(async move {
            let sequence: Option<i64> = sqlx::query_scalar(
                "SELECT max(sequence) FROM events
                  WHERE aggregate_type = $1 AND aggregate_id = $2 AND position <= $3",
            )
            .bind(aggregate_type)
            .bind(id)
            .bind(position)
            .fetch_one(&self.pool)
            .await?;
            Ok(sequence.unwrap_or(0))
        })
    }

    fn save_snapshot<'a>(
        &'a self,
        aggregate_type: &'static str,
        id: &'a str,
        sequence: i64,
        state: String,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            sqlx::query(
                "INSERT INTO stream_snapshots VALUES ($1, $2, $3, $4)
                     ON CONFLICT (aggregate_type, aggregate_id)
                     DO UPDATE SET sequence = $3, state = $4",
            )
            .bind(aggregate_type)
            .bind(id)
            .bind(sequence)
            .bind(state)
            .execute(&self.pool)
            .await?;
            Ok(())
        })
    }
}

/// Asks for what a stream has after a sequence.
pub(crate) struct TailRequest {
    stream: StreamId,
    after: i64,
}

/// An event, or with no event type and version, a snapshot.
#[derive(Clone, sqlx::FromRow)]
pub(crate) struct TailRow {
    /// Which request of the group it answers, counted from 1.
    request_number: i64,
    sequence: i64,
    event_type: Option<String>,
    event_version: Option<String>,
    /// The event's payload, or the snapshot's state.
    json: String,
}

/// Reads the tails that have queued, with one query.
pub(crate) struct Loader;

impl Worker for Loader {
    type Request = TailRequest;
    type Answer = Vec<TailRow>;

    async fn serve(
        &mut self,
        connection: &mut PgConnection,
        requests: &[TailRequest],
    ) -> Result<Vec<Result<Vec<TailRow>>>> {
        let mut types = Vec::with_capacity(requests.len());
        let mut ids = Vec::with_capacity(requests.len());
        let mut known_sequences = Vec::with_capacity(requests.len());
        for request in requests {
            types.push(request.stream.aggregate_type);
            ids.push(request.stream.aggregate_id.as_str());
            known_sequences.push(request.after);
        }
        let rows: Vec<TailRow> = sqlx::query_as(include_str!("sql/load.sql"))
            .bind(types)
            .bind(ids)
            .bind(known_sequences)
            .fetch_all(connection)
            .await?;

        let mut tails = vec![Vec::new(); requests.len()];
        for row in rows {
            let index = row.request_number as usize - 1;
            tails[index].push(row);
        }
        for tail in &mut tails {
            tail.sort_by_key(|row| row.sequence);
        }
        Ok(tails.into_iter().map(Ok).collect())
    }
}
