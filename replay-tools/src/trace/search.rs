//! Finds the events and facts of a trace.
//!
//! It is a breadth-first search over ids. The rows that mention an id lead to further ids, and each
//! id is looked up once.

use std::collections::{BTreeMap, BTreeSet};

use retrace_domain::{
    Entity, activity::RobotActivity, execution::Execution, task::Task, teach::TeachSession,
    user::User,
};
use retrace_eventlog::{EventFilter, Fact, FactFilter};
use retrace_projections::Scope;

use crate::{EventRecord, History, Result};

/// The search stops once it has this many events, or this many facts.
const MAX_ROWS: usize = 5000;
/// The aggregates that are one piece of work from their first event to their last.
const WORK_TYPES: [&str; 3] = [Execution::TYPE, Task::TYPE, TeachSession::TYPE];

/// The rows that were found, each by its position.
#[derive(Default)]
pub(super) struct Rows {
    pub(super) events: BTreeMap<i64, EventRecord>,
    pub(super) facts: BTreeMap<i64, Fact>,
}

impl Rows {
    pub(super) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.facts.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.events.len() >= MAX_ROWS || self.facts.len() >= MAX_ROWS
    }
}

pub(super) struct Search<'a> {
    pub(super) history: &'a History,
    pub(super) scope: &'a Scope,
    pub(super) includes_user_events: bool,
}

impl Search<'_> {
    pub(super) async fn rows_related_to(&self, id: &str) -> Result<Rows> {
        let mut rows = Rows::default();
        let mut seen = BTreeSet::from([id.to_owned()]);
        let mut frontier = vec![id.to_owned()];

        while !frontier.is_empty() && !rows.is_full() {
            let mut related_ids = Vec::new();
            for event in self.events_mentioning(&frontier).await? {
                if begins_work(&event) {
                    related_ids.push(event.aggregate_id.clone());
                }
                related_ids.push(event.correlation_id.clone());
                rows.events.insert(event.position, event);
            }
            for fact in self.facts_mentioning(&frontier).await? {
                // A command leads on to its answers, and back to the request that sent it.
                if fact.outgoing {
                    related_ids.extend(fact.message_id.clone());
                    related_ids.extend(fact.request_id.clone());
                }
                rows.facts.insert(fact.position, fact);
            }

            frontier.clear();
            for related_id in related_ids {
                if !related_id.is_empty() && seen.insert(related_id.clone()) {
                    frontier.push(related_id);
                }
            }
        }
        Ok(rows)
    }

    /// The events that have one of the ids as their aggregate's id or as their correlation id.
    async fn events_mentioning(&self, ids: &[String]) -> Result<Vec<EventRecord>> {
        let by_aggregate = EventFilter {
            aggregate_ids: ids.to_vec(),
            ..EventFilter::default()
        };
        let by_correlation = EventFilter {
            correlation_ids: ids.to_vec(),
            ..EventFilter::default()
        };

        let mut events = Vec::new();
        for filter in [by_aggregate, by_correlation] {
            let found = self.history.events(self.scope, filter, MAX_ROWS).await?;
            events.extend(found);
        }
        // A note of activity causes nothing, and there are very many.
        events.retain(|event| event.aggregate_type != RobotActivity::TYPE);
        if !self.includes_user_events {
            events.retain(|event| event.aggregate_type != User::TYPE);
        }
        Ok(events)
    }

    async fn facts_mentioning(&self, ids: &[String]) -> Result<Vec<Fact>> {
        let filter = FactFilter {
            mentioning: ids.to_vec(),
            robots: self.scope.robots().map(|robots| robots.to_vec()),
            ..FactFilter::default()
        };
        let facts = self.history.log.facts(&filter, MAX_ROWS).await?;
        Ok(facts)
    }
}

/// Whether the event is the first of a piece of work, all of which then belongs to the trace.
fn begins_work(event: &EventRecord) -> bool {
    event.sequence == 1 && WORK_TYPES.contains(&event.aggregate_type.as_str())
}
