//! Reads the feed from a position on.

use futures::{StreamExt, TryStreamExt, stream};
use retrace_eventlog::{EventFilter, Subscription};
use retrace_projections::Scope;
use retrace_workflows::Fleet;

use super::item::{self, AGGREGATE_TYPES, Item};
use crate::http::Result;

/// One read looks at no more positions than this, so a rare type never makes a long query.
const POSITIONS_PER_READ: i64 = 50_000;
const CONCURRENT_LOADS: usize = 16;

pub(crate) struct Reader {
    fleet: Fleet,
    event_types: Vec<String>,
    subscription: Subscription,
    /// Every item up to here has been read.
    position: i64,
    is_at_the_end: bool,
}

impl Reader {
    pub(crate) fn new(fleet: &Fleet, event_types: Vec<String>, after: i64) -> Self {
        Self {
            fleet: fleet.clone(),
            event_types,
            subscription: fleet.log.subscribe(&AGGREGATE_TYPES),
            position: after,
            is_at_the_end: false,
        }
    }

    pub(crate) fn position(&self) -> i64 {
        self.position
    }

    pub(super) fn is_at_the_end(&self) -> bool {
        self.is_at_the_end
    }

    /// Up to `limit` of the next items. There may be none although it has moved on.
    pub(crate) async fn read(&mut self, scope: &Scope, limit: usize) -> Result<Vec<Item>> {
        let fleet = &self.fleet;
        let head = fleet.log.head().await?.event_position;
        let until = head.min(self.position + POSITIONS_PER_READ);
        let filter = EventFilter {
            after: self.position,
            until: Some(until),
            aggregate_types: AGGREGATE_TYPES.map(str::to_owned).into(),
            event_types: self.event_types.clone(),
            ..EventFilter::default()
        };
        let events = fleet.log.events(&filter, limit).await?;

        let pending: Vec<_> = events
            .iter()
            .map(|event| item::of_event(fleet, scope, event))
            .collect();
        let items: Vec<Option<Item>> = stream::iter(pending)
            .buffered(CONCURRENT_LOADS)
            .try_collect()
            .await?;

        self.position = match events.last() {
            Some(last) if events.len() == limit => last.position,
            Some(_) | None => until.max(self.position),
        };
        self.is_at_the_end = self.position >= head;
        Ok(items.into_iter().flatten().collect())
    }

    /// Returns when there may be more to read. It is safe to cancel.
    pub(crate) async fn wait(&mut self) {
        if self.is_at_the_end {
            self.subscription.wait().await;
        }
    }
}
