//! Loads aggregates: from a bounded cache or a snapshot, plus the events since, many streams to a query.

use std::{any::Any, sync::Arc};

use cqrs_es::Aggregate;
use sqlx::PgConnection;

use crate::{Log, Result, queue::Worker};

/// The cache holds aggregates made from about this much JSON.
const CACHE_BYTES: u64 = 48 << 20;
/// Each shard has its share of the bytes. By default their number grows with the cores, until a large map fits in none.
const CACHE_SHARDS: usize = 8;
/// A load that had to apply this many events leaves a snapshot for the next.
const SNAPSHOT_AFTER: usize = 500;

#[derive(Debug, Clone, Default)]
pub struct Loaded<A> {
    pub aggregate: A,
    /// How many events it has. 0 if it does not exist.
    pub sequence: i64,
}

type Key = (&'static str, String);
type Cached = (Arc<dyn Any + Send + Sync>, u64);
pub(crate) type Cache = quick_cache::sync::Cache<Key, Cached, ByBytes>;

#[derive(Clone)]
pub(crate) struct ByBytes;

impl quick_cache::Weighter<Key, Cached> for ByBytes {
    /// The cap lets the largest aggregates, which gain the most, stay in.
    fn weight(&self, _: &Key, (_, bytes): &Cached) -> u64 {
        (bytes + 1024).min(CACHE_BYTES / 64)
    }
}

pub(crate) fn cache() -> Cache {
    let mut options = quick_cache::OptionsBuilder::new();
    options
        .estimated_items_capacity(10_000)
        .weight_capacity(CACHE_BYTES)
        .shards(CACHE_SHARDS);
    Cache::with_options(
        options.build().expect("both capacities are set"),
        ByBytes,
        Default::default(),
        Default::default(),
    )
}

pub(crate) struct Tail {
    key: Key,
    after: i64,
}

/// The request's ordinal, then sequence, event type, event version and payload.
pub(crate) type TailRow = (i64, i64, Option<String>, Option<String>, String);

pub(crate) struct Loader;

impl Worker for Loader {
    type Request = Tail;
    type Answer = Vec<TailRow>;

    async fn serve(
        &mut self,
        connection: &mut PgConnection,
        tails: &[Tail],
    ) -> Result<Vec<Result<Vec<TailRow>>>> {
        let rows: Vec<TailRow> = sqlx::query_as(include_str!("sql/load.sql"))
            .bind(tails.iter().map(|tail| tail.key.0).collect::<Vec<_>>())
            .bind(
                tails
                    .iter()
                    .map(|tail| tail.key.1.as_str())
                    .collect::<Vec<_>>(),
            )
            .bind(tails.iter().map(|tail| tail.after).collect::<Vec<_>>())
            .fetch_all(connection)
            .await?;
        let mut answers = vec![Vec::new(); tails.len()];
        rows.into_iter()
            .for_each(|row| answers[row.0 as usize - 1].push(row));
        Ok(answers
            .into_iter()
            .map(|mut rows| {
                rows.sort_by_key(|row| row.1);
                Ok(rows)
            })
            .collect())
    }
}

impl Log {
    /// The aggregate with every event that had committed, on any node, when the call began.
    pub async fn load<A: Aggregate + Clone + 'static>(&self, id: &str) -> Result<Loaded<A>> {
        let key = (A::TYPE, id.to_owned());
        let (mut loaded, mut bytes) = self.recall::<A>(&key).unwrap_or_default();
        let rows = self
            .loader
            .submit(Tail {
                key: key.clone(),
                after: loaded.sequence,
            })
            .await?;
        for (_, sequence, event_type, version, payload) in &rows {
            if let (Some(event_type), Some(version)) = (event_type, version) {
                loaded
                    .aggregate
                    .apply(self.decode_payload::<A>(event_type, version, payload)?);
            } else if let Ok(snapshot) = serde_json::from_str(payload) {
                loaded.aggregate = snapshot;
            } else {
                self.forget_snapshots().await?;
                return self.load_at(id, i64::MAX).await;
            }
            loaded.sequence = *sequence;
            bytes += payload.len() as u64;
        }
        if !rows.is_empty() {
            self.cache.insert(key, (Arc::new(loaded.clone()), bytes));
        }
        if rows.len() >= SNAPSHOT_AFTER {
            self.snapshot(id, &loaded).await?;
        }
        Ok(loaded)
    }

    /// The aggregate as this node last loaded it, without asking the database.
    pub fn cached<A: Aggregate + Clone + 'static>(&self, id: &str) -> Option<Loaded<A>> {
        self.recall(&(A::TYPE, id.to_owned()))
            .map(|(loaded, _)| loaded)
    }

    fn recall<A: Clone + 'static>(&self, key: &Key) -> Option<(Loaded<A>, u64)> {
        let (any, bytes) = self.cache.get(key)?;
        Some((any.downcast_ref::<Loaded<A>>()?.clone(), bytes))
    }

    async fn snapshot<A: Aggregate>(&self, id: &str, loaded: &Loaded<A>) -> Result<()> {
        sqlx::query(
            "INSERT INTO stream_snapshots VALUES ($1, $2, $3, $4)
             ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET sequence = $3, state = $4",
        )
        .bind(A::TYPE)
        .bind(id)
        .bind(loaded.sequence)
        .bind(serde_json::to_string(&loaded.aggregate)?)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn forget_snapshots(&self) -> Result<()> {
        sqlx::query("DELETE FROM stream_snapshots")
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
