//! Aggregates as they were, folded from their events.

use std::collections::BTreeMap;

use cqrs_es::Aggregate;
use retrace_domain::{Entity, Root, control::Tracked};
use retrace_eventlog::{EventFilter, Follower};

use crate::{History, Result};

const AGGREGATES_PER_QUERY: usize = 100;
const EVENTS_PER_QUERY: usize = 5000;

impl History {
    /// Those of a type that were still going on at a position, in the order of their ids.
    pub async fn open_at<E: Tracked>(&self, position: i64) -> Result<Vec<E>> {
        let ids = self
            .log
            .open_streams_at(E::TYPE, E::CLOSING_EVENTS, position)
            .await?;
        let mut open: Vec<E> = Vec::new();
        for ids in ids.chunks(AGGREGATES_PER_QUERY) {
            open.extend(self.replay(ids, position, |_: &E| {}).await?);
        }
        open.retain(E::needs_attention);
        Ok(open)
    }

    /// Folds the events of some aggregates up to a position. `visit` sees each state on the way.
    pub(crate) async fn replay<E: Entity>(
        &self,
        ids: &[String],
        until: i64,
        mut visit: impl FnMut(&E),
    ) -> Result<Vec<E>> {
        let filter = EventFilter {
            until: Some(until),
            aggregate_ids: ids.to_vec(),
            ..EventFilter::of_type(E::TYPE, 0)
        };
        let mut follower = Follower::events(&self.log, &[], filter);
        let mut roots: BTreeMap<String, Root<E>> = BTreeMap::new();
        loop {
            let events = follower.next_batch(EVENTS_PER_QUERY).await?;
            for event in &events {
                let root = roots.entry(event.aggregate_id.clone()).or_default();
                root.apply(self.log.decode::<Root<E>>(event)?);
                root.0.iter().for_each(&mut visit);
            }
            if events.len() < EVENTS_PER_QUERY {
                return Ok(roots.into_values().filter_map(Root::into_entity).collect());
            }
        }
    }
}
