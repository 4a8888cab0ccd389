//! A bounded cache of the aggregates that this node has loaded, of any type.

use std::{any::Any, sync::Arc};

use quick_cache::{
    DefaultHashBuilder, OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};

/// The cache holds aggregates made from about this much JSON.
const CAPACITY_BYTES: u64 = 48 << 20;
const EXPECTED_ENTRIES: usize = 10_000;
/// Each shard has its share of the bytes. By default their number grows with the cores, until a
/// large map fits in none.
const SHARDS: usize = 8;
/// What an entry weighs besides its JSON.
const ENTRY_OVERHEAD_BYTES: u64 = 1024;
/// No entry counts for more. That lets the largest aggregates, which gain the most, stay in.
const MAX_ENTRY_BYTES: u64 = CAPACITY_BYTES / 64;

/// Names one aggregate's stream of events.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct StreamId {
    pub(crate) aggregate_type: &'static str,
    pub(crate) aggregate_id: String,
}

impl StreamId {
    pub(crate) fn new(aggregate_type: &'static str, aggregate_id: &str) -> Self {
        Self {
            aggregate_type,
            aggregate_id: aggregate_id.to_owned(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct CacheEntry {
    /// A `Loaded<A>`, for the stream's type of aggregate.
    pub(crate) loaded: Arc<dyn Any + Send + Sync>,
    /// How much JSON it was made from.
    pub(crate) json_bytes: u64,
}

pub(crate) struct AggregateCache {
    entries: Cache<StreamId, CacheEntry, ByJsonBytes>,
}

impl AggregateCache {
    pub(crate) fn new() -> Self {
        let options = OptionsBuilder::new()
            .estimated_items_capacity(EXPECTED_ENTRIES)
            .weight_capacity(CAPACITY_BYTES)
            .shards(SHARDS)
            .build()
            .expect("both capacities are set");
        let entries = Cache::with_options(
            options,
            ByJsonBytes,
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        );
        Self { entries }
    }

    pub(crate) fn get(&self, stream: &StreamId) -> Option<CacheEntry> {
        self.entries.get(stream)
    }

    pub(crate) fn insert(&self, stream: StreamId, entry: CacheEntry) {
        self.entries.insert(stream, entry);
    }
}

#[derive(Clone)]
struct ByJsonBytes;

impl Weighter<StreamId, CacheEntry> for ByJsonBytes {
    fn weight(&self, _: &StreamId, entry: &CacheEntry) -> u64 {
        (entry.json_bytes + ENTRY_OVERHEAD_BYTES).min(MAX_ENTRY_BYTES)
    }
}
