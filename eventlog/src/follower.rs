//! Follows the events or the facts: read what comes after a position, act on it, and wait for more.
//!
//! A [`Follower`] keeps its position in memory. One that must carry on after a restart starts from
//! a [`Checkpoint`], and commits the checkpoint's update in the same append as its effects, so that
//! each row takes effect exactly once.
//!
//! ```no_run
//! # use retrace_eventlog::{Append, Checkpoint, Fact, Follower, Log, Result};
//! # fn effects_of(_: &[Fact]) -> Append { Append::default() }
//! # async fn example(log: &Log) -> Result<()> {
//! let mut checkpoint = Checkpoint::load(log, "example").await?;
//! let mut follower = Follower::facts(log, checkpoint.position());
//! loop {
//!     let facts = follower.wait_for_batch(100).await?;
//!     let mut append = effects_of(&facts);
//!     append.checkpoints.push(checkpoint.update_to(follower.position()));
//!     log.append(append).await?;
//!     checkpoint.mark_saved(follower.position());
//! }
//! # }
//! ```

use futures::future::BoxFuture;

use crate::{CheckpointUpdate, Event, EventFilter, FACTS, Fact, Log, Result, Subscription};

/// Reads one log in order, a batch at a time.
///
/// It subscribes when it is made, so a row that commits between a read and a wait ends that wait
/// at once.
pub struct Follower<S> {
    log: Log,
    source: S,
    subscription: Subscription,
    position: i64,
    until: Option<i64>,
}

impl Follower<Events> {
    /// Follows the events that `filter` selects, from `filter.after`. New events of the aggregate
    /// types in `topics` wake it.
    pub fn events(log: &Log, topics: &[&str], filter: EventFilter) -> Self {
        Self {
            log: log.clone(),
            subscription: log.subscribe(topics),
            position: filter.after,
            until: filter.until,
            source: Events { filter },
        }
    }
}

impl Follower<Facts> {
    /// Follows every fact after a position.
    pub fn facts(log: &Log, after: i64) -> Self {
        Self {
            log: log.clone(),
            source: Facts,
            subscription: log.subscribe(&[FACTS]),
            position: after,
            until: None,
        }
    }
}

impl<S: Source> Follower<S> {
    /// The next batch begins after this position.
    pub fn position(&self) -> i64 {
        self.position
    }

    /// Makes the next batch begin after `position`.
    pub fn move_to(&mut self, position: i64) {
        self.position = position;
    }

    /// Keeps batches from going past `position`, until it is called again.
    pub fn stop_at(&mut self, position: i64) {
        self.until = Some(position);
    }

    /// Up to `limit` of the next rows, without moving past them. A caller that may have to try a
    /// batch again uses this, and calls [`Self::move_to`] once the batch has taken effect.
    pub async fn peek(&self, limit: usize) -> Result<Vec<S::Row>> {
        self.source
            .read(&self.log, self.position, self.until, limit)
            .await
    }

    /// Up to `limit` of the next rows, and moves past them. It is empty if there are none now.
    pub async fn next_batch(&mut self, limit: usize) -> Result<Vec<S::Row>> {
        let rows = self.peek(limit).await?;
        if let Some(last) = rows.last() {
            self.position = S::position_of(last);
        }
        Ok(rows)
    }

    /// Like [`Self::next_batch`], but waits until there is at least one row.
    pub async fn wait_for_batch(&mut self, limit: usize) -> Result<Vec<S::Row>> {
        loop {
            let rows = self.next_batch(limit).await?;
            if !rows.is_empty() {
                return Ok(rows);
            }
            self.wait().await;
        }
    }

    /// Returns when there may be new rows, and at the latest after the notifier's poll interval.
    /// It is safe to cancel.
    pub async fn wait(&mut self) {
        self.subscription.wait().await;
    }
}

/// A log that can be followed: [`Events`] or [`Facts`].
pub trait Source {
    type Row;

    /// Up to `limit` rows in order, after one position and not past another.
    fn read<'a>(
        &self,
        log: &'a Log,
        after: i64,
        until: Option<i64>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Self::Row>>>;

    fn position_of(row: &Self::Row) -> i64;
}

/// The events that a filter selects.
pub struct Events {
    filter: EventFilter,
}

impl Source for Events {
    type Row = Event;

    fn read<'a>(
        &self,
        log: &'a Log,
        after: i64,
        until: Option<i64>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Event>>> {
        let filter = EventFilter {
            after,
            until,
            ..self.filter.clone()
        };
        Box::pin(async move { log.events(&filter, limit).await })
    }

    fn position_of(event: &Event) -> i64 {
        event.position
    }
}

/// All the facts.
pub struct Facts;

impl Source for Facts {
    type Row = Fact;

    fn read<'a>(
        &self,
        log: &'a Log,
        after: i64,
        until: Option<i64>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Fact>>> {
        Box::pin(async move {
            let mut facts = log.facts_after(after, limit).await?;
            if let Some(until) = until {
                facts.retain(|fact| fact.position <= until);
            }
            Ok(facts)
        })
    }

    fn position_of(fact: &Fact) -> i64 {
        fact.position
    }
}

/// A follower's position as the database has it, under a name.
pub struct Checkpoint {
    name: &'static str,
    saved: i64,
}

impl Checkpoint {
    /// A checkpoint that was never saved is at 0.
    pub async fn load(log: &Log, name: &'static str) -> Result<Self> {
        let saved = log.checkpoint(name).await?;
        Ok(Self { name, saved })
    }

    /// The position that was last saved.
    pub fn position(&self) -> i64 {
        self.saved
    }

    /// The update to commit with the effects of the rows up to `position`. The append fails if
    /// another node has moved the checkpoint in the meantime.
    pub fn update_to(&self, position: i64) -> CheckpointUpdate {
        CheckpointUpdate {
            name: self.name.to_owned(),
            from: self.saved,
            to: position,
        }
    }

    /// Records that the update to `position` has committed.
    pub fn mark_saved(&mut self, position: i64) {
        self.saved = position;
    }
}
