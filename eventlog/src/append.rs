//! What one command writes: all of it or nothing.

use cqrs_es::DomainEvent;

use crate::{Batch, Fact, Metadata, Result, Sample};

#[derive(Default)]
pub struct Append {
    pub streams: Vec<Stream>,
    pub claims: Vec<Claim>,
    pub receipt: Option<Receipt>,
    /// An outgoing fact's `cause` counts this append's events from 1. It is stored as that event's position.
    pub facts: Vec<Fact>,
    pub telemetry: Vec<Batch>,
    /// The newest report of a state on each subject, be it telemetry or a fact.
    pub latest: Vec<Sample>,
    pub checkpoints: Vec<CheckpointUpdate>,
    pub secrets: Vec<(String, String)>,
}

impl Append {
    pub fn changes_nothing(&self) -> bool {
        let counts = [
            self.claims.len(),
            self.facts.len(),
            self.telemetry.len(),
            self.latest.len(),
            self.checkpoints.len(),
            self.secrets.len(),
        ];
        counts == [0; 6]
            && self.receipt.is_none()
            && self.streams.iter().all(|stream| stream.events.is_empty())
    }
}

/// Events for one aggregate. With none, it only checks that the aggregate is still at `expected`.
/// An aggregate may appear again later in an append, expecting the sequence that it has by then.
pub struct Stream {
    pub aggregate_type: &'static str,
    pub aggregate_id: String,
    pub expected: i64,
    pub events: Vec<NewEvent>,
}

pub struct NewEvent {
    pub event_type: String,
    pub event_version: String,
    /// Both as JSON.
    pub payload: String,
    pub metadata: String,
}

impl NewEvent {
    pub fn new(event: &impl DomainEvent, metadata: &Metadata) -> Result<Self> {
        Ok(Self {
            event_type: event.event_type(),
            event_version: event.event_version(),
            payload: serde_json::to_string(event)?,
            metadata: serde_json::to_string(metadata)?,
        })
    }
}

/// A key that one owner holds at a time. Claims apply in order.
pub enum Claim {
    Take { key: String, owner: String },
    Release { key: String },
}

impl Claim {
    pub(crate) fn key(&self) -> &String {
        let (Self::Take { key, .. } | Self::Release { key }) = self;
        key
    }
}

/// What a command answered, kept under its idempotency key.
#[derive(Clone, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_receipt")]
pub struct Receipt {
    pub key: String,
    pub fingerprint: String,
    pub result: String,
    pub position: i64,
}

/// Moves a checkpoint, and fails the append unless it stood at `from`. A checkpoint starts at 0.
#[derive(Debug, Clone)]
pub struct CheckpointUpdate {
    pub name: String,
    pub from: i64,
    pub to: i64,
}
