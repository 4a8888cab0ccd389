//! The aggregates of one type that need attention, kept in memory and up with the log.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use retrace_domain::Root;
use retrace_eventlog::{EventFilter, Log};
use retrace_projections::{Listed, Query};

use crate::{Fleet, Result};

const BATCH: usize = 1000;

pub(super) struct Mirror<E> {
    entities: BTreeMap<String, E>,
    position: i64,
    matters: fn(&E) -> bool,
}

impl<E: Listed> Mirror<E> {
    /// The queries must together find all that `matters`.
    pub(super) async fn open(
        fleet: &Fleet,
        queries: impl IntoIterator<Item = Query>,
        matters: fn(&E) -> bool,
    ) -> Result<Self> {
        let (position, mut entities) = (fleet.log.head().await?.event_position, BTreeMap::new());
        for query in queries {
            entities.extend(
                fleet.views.all::<E>(query).await?.into_iter().map(|row| (row.entity.id().to_string(), row.entity)),
            );
        }
        Ok(Self { entities, position, matters })
    }

    /// Takes in the events up to `head`, and says whether there were any.
    pub(super) async fn refresh(&mut self, log: &Log, head: i64) -> Result<bool> {
        let mut changed = false;
        while self.position < head {
            let events = log.events(&EventFilter::of_type(E::TYPE, self.position), BATCH).await?;
            let ids: BTreeSet<&str> = events.iter().map(|event| event.aggregate_id.as_str()).collect();
            for (id, loaded) in ids.iter().zip(try_join_all(ids.iter().map(|id| log.load::<Root<E>>(id))).await?) {
                match loaded.aggregate.0.filter(self.matters) {
                    Some(entity) => self.entities.insert((*id).to_owned(), entity),
                    None => self.entities.remove(*id),
                };
            }
            changed |= !events.is_empty();
            let last = events.last().map_or(head, |event| event.position);
            self.position = if events.len() == BATCH { last } else { last.max(head) };
        }
        Ok(changed)
    }

    pub(super) fn get(&self, id: &str) -> Option<&E> {
        self.entities.get(id)
    }

    /// By id, which for UUIDv7 is by age.
    pub(super) fn iter(&self) -> impl Iterator<Item = &E> {
        self.entities.values()
    }
}
