//! What a projection is made from, and how it reads that a batch at a time.

use retrace_eventlog::{Event, EventFilter, Events, Fact, Facts, Follower, Head, Log};

use crate::Result;

/// The most rows that a batch has.
pub(crate) const MAX_BATCH_SIZE: usize = 2000;
const MAX_FACTS_IN_BATCH: usize = MAX_BATCH_SIZE / 4;

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Events { aggregate_type: &'static str },
    AllEvents,
    Facts,
}

impl Source {
    /// The last position of the log that the source is part of.
    pub(crate) fn end(self, head: &Head) -> i64 {
        match self {
            Self::Events { .. } | Self::AllEvents => head.event_position,
            Self::Facts => head.fact_position,
        }
    }

    /// A query for the position of the last row after `projections.position`.
    pub(crate) fn last_unread_sql(self) -> String {
        match self {
            // Only the index by type fits this order, so the planner never walks the whole log.
            Self::Events { aggregate_type } => format!(
                "SELECT unread.position
                   FROM events unread
                  WHERE (unread.aggregate_type, unread.position)
                        > ('{aggregate_type}', projections.position)
                    AND unread.aggregate_type <= '{aggregate_type}'
                  ORDER BY unread.aggregate_type DESC, unread.position DESC
                  LIMIT 1"
            ),
            Self::AllEvents | Self::Facts => format!(
                "SELECT max(unread.position) FROM {}",
                self.unread_rows_sql()
            ),
        }
    }

    /// What to put after `FROM` to select, as `unread`, the rows after `projections.position`.
    pub(crate) fn unread_rows_sql(self) -> String {
        match self {
            Self::Events { aggregate_type } => format!(
                "events unread
                  WHERE unread.aggregate_type = '{aggregate_type}'
                    AND unread.position > projections.position"
            ),
            Self::AllEvents => {
                "events unread WHERE unread.position > projections.position".to_owned()
            }
            Self::Facts => "facts unread WHERE unread.position > projections.position".to_owned(),
        }
    }
}

/// Follows a source of either kind.
///
/// A projection's checkpoint commits with its rows, and any node may move it. So each read is told
/// where to start, and no position is carried over from the last.
pub(crate) enum SourceFollower {
    Events(Box<Follower<Events>>),
    Facts(Box<Follower<Facts>>),
}

impl SourceFollower {
    pub(crate) fn new(log: &Log, source: Source) -> Self {
        match source {
            Source::Events { aggregate_type } => {
                let filter = EventFilter::of_type(aggregate_type, 0);
                Self::Events(Box::new(Follower::events(log, &[aggregate_type], filter)))
            }
            // Nothing wakes it but the poll, so it takes a few large batches and not many small.
            Source::AllEvents => {
                Self::Events(Box::new(Follower::events(log, &[], EventFilter::default())))
            }
            Source::Facts => Self::Facts(Box::new(Follower::facts(log, 0))),
        }
    }

    /// Up to `limit` rows after one position and not past another.
    pub(crate) async fn read(&mut self, after: i64, until: i64, limit: usize) -> Result<Batch> {
        match self {
            Self::Events(follower) => {
                follower.move_to(after);
                follower.stop_at(until);
                let events = follower.peek(limit).await?;
                Ok(Batch::Events(events))
            }
            Self::Facts(follower) => {
                follower.move_to(after);
                follower.stop_at(until);
                let facts = follower.peek(limit.min(MAX_FACTS_IN_BATCH)).await?;
                Ok(Batch::Facts(facts))
            }
        }
    }

    /// Returns when the source may have new rows.
    pub(crate) async fn wait(&mut self) {
        match self {
            Self::Events(follower) => follower.wait().await,
            Self::Facts(follower) => follower.wait().await,
        }
    }
}

/// The next rows of a source.
pub(crate) enum Batch {
    Events(Vec<Event>),
    Facts(Vec<Fact>),
}

/// The row that a batch ends with.
pub(crate) struct LastRow {
    pub(crate) position: i64,
    /// Such as `event 12 (TaskCreated)`.
    pub(crate) description: String,
}

impl Batch {
    pub(crate) fn events(&self) -> &[Event] {
        match self {
            Self::Events(events) => events,
            Self::Facts(_) => &[],
        }
    }

    pub(crate) fn facts(&self) -> &[Fact] {
        match self {
            Self::Events(_) => &[],
            Self::Facts(facts) => facts,
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Events(events) => events.len(),
            Self::Facts(facts) => facts.len(),
        }
    }

    pub(crate) fn last(&self) -> Option<LastRow> {
        match self {
            Self::Events(events) => events.last().map(|event| LastRow {
                position: event.position,
                description: format!("event {} ({})", event.position, event.event_type),
            }),
            Self::Facts(facts) => facts.last().map(|fact| LastRow {
                position: fact.position,
                description: format!("fact {} ({})", fact.position, fact.subject),
            }),
        }
    }
}
