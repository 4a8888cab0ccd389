//! What one command writes: all of it or nothing.

use cqrs_es::DomainEvent;

use crate::{
    Batch, CheckpointUpdate, Claim, Fact, Log, Metadata, NewAuditRow, PersonalNames, Receipt,
    Result, Sample,
};

/// Everything that commits together.
#[derive(Default)]
pub struct Append {
    pub streams: Vec<Stream>,
    pub claims: Vec<Claim>,
    pub receipt: Option<Receipt>,
    /// An outgoing fact's `cause` counts this append's events from 1. It is stored as that event's
    /// position.
    pub facts: Vec<Fact>,
    pub telemetry: Vec<Batch>,
    /// The newest report of a state on each subject, be it telemetry or a fact.
    pub latest: Vec<Sample>,
    pub checkpoints: Vec<CheckpointUpdate>,
    /// Each is a name and the value to keep under it.
    pub secrets: Vec<(String, String)>,
    pub names: Vec<PersonalNames>,
    pub audit: Option<NewAuditRow>,
}

impl Append {
    /// Whether it holds nothing but checks of where streams stand.
    pub fn changes_nothing(&self) -> bool {
        self.streams.iter().all(|stream| stream.events.is_empty())
            && self.claims.is_empty()
            && self.receipt.is_none()
            && self.facts.is_empty()
            && self.telemetry.is_empty()
            && self.latest.is_empty()
            && self.checkpoints.is_empty()
            && self.secrets.is_empty()
            && self.audit.is_none()
    }
}

/// Events for one aggregate. With none, it only checks that the aggregate is still at `expected`.
///
/// An aggregate may appear again later in an append, expecting the sequence that it has by then.
pub struct Stream {
    pub aggregate_type: &'static str,
    pub aggregate_id: String,
    /// The sequence of the aggregate's last event, or 0 for a new aggregate.
    pub expected: i64,
    pub events: Vec<NewEvent>,
}

/// An event that has no place in the log yet. `payload` and `metadata` are JSON.
pub struct NewEvent {
    pub event_type: String,
    pub event_version: String,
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

impl Log {
    /// Commits all of `append` or none of it, and returns the event position that includes it.
    pub async fn append(&self, append: Append) -> Result<i64> {
        self.writer.submit(append).await
    }
}
