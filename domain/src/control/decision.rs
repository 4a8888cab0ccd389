//! What a controller or a request decides: events for any aggregates and messages for robots, which
//! commit as a whole or not at all.

use std::collections::HashSet;

use cqrs_es::DomainEvent;

use super::Message;
use crate::{Claim, DateTime, Entity, RobotId, Stamped, device::DeviceRequest};

#[derive(Debug, Clone, Default)]
pub struct Decision {
    /// In the order in which they are to be stored.
    pub entries: Vec<(Origin, Entry)>,
}

impl Decision {
    /// Whether it has no event and no message. It may still rely on some aggregates.
    pub fn is_empty(&self) -> bool {
        self.entries.iter().all(|(_, entry)| match entry {
            Entry::Record(record) => record.events.is_empty(),
            Entry::Message(_) | Entry::DeviceMessage(_) => false,
        })
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.entries.iter().filter_map(|(_, entry)| match entry {
            Entry::Record(record) => Some(record),
            Entry::Message(_) | Entry::DeviceMessage(_) => None,
        })
    }

    pub(super) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.entries.iter().filter_map(|(_, entry)| match entry {
            Entry::Record(_) | Entry::DeviceMessage(_) => None,
            Entry::Message(message) => Some(message),
        })
    }

    pub fn drop_messages(&mut self) {
        self.entries
            .retain(|(_, entry)| matches!(entry, Entry::Record(_)));
    }
}

/// What an entry of a decision follows from.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The robot and the position of the fact that it reacts to.
    pub fact: Option<(RobotId, i64)>,
    /// The request that began the work.
    pub correlation_id: Option<String>,
}

#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Entry {
    Record(Record),
    Message(Message),
    DeviceMessage(DeviceMessage),
}

/// One sending of a device's request.
#[derive(Debug, Clone)]
pub struct DeviceMessage {
    pub request: DeviceRequest,
    pub sent_at: DateTime,
}

/// New events of one aggregate. They commit only if it still stands at `expected_sequence`.
#[derive(Debug, Clone)]
pub struct Record {
    pub aggregate_type: &'static str,
    pub aggregate_id: String,
    pub expected_sequence: i64,
    /// With none, the record only makes the decision depend on the aggregate.
    pub events: Vec<RecordedEvent>,
    /// The robot that the aggregate concerns.
    pub robot_id: Option<RobotId>,
    pub released_claims: Vec<Claim>,
    pub taken_claims: Vec<Claim>,
}

impl Record {
    /// `before` is the aggregate without the events, if it existed, and `after` is with them.
    pub fn new<E: Entity>(
        before: Option<&E>,
        expected_sequence: i64,
        events: &[Stamped<E::Event>],
        after: &E,
    ) -> Self {
        let claims_before = before.map(E::claims).unwrap_or_default();
        let claims = ClaimChanges::between(claims_before, after.claims());
        let robot_id = after.audience().robot_id;
        Self {
            aggregate_type: E::TYPE,
            aggregate_id: after.id().to_string(),
            expected_sequence,
            events: events.iter().map(RecordedEvent::of).collect(),
            robot_id: robot_id.cloned(),
            released_claims: claims.released,
            taken_claims: claims.taken,
        }
    }
}

struct ClaimChanges {
    released: Vec<Claim>,
    taken: Vec<Claim>,
}

impl ClaimChanges {
    fn between(before: Vec<Claim>, after: Vec<Claim>) -> Self {
        let before: HashSet<Claim> = before.into_iter().collect();
        let after: HashSet<Claim> = after.into_iter().collect();
        Self {
            released: before.difference(&after).cloned().collect(),
            taken: after.difference(&before).cloned().collect(),
        }
    }
}

/// An event, as it is stored.
#[derive(Debug, Clone)]
pub struct RecordedEvent {
    pub event_type: String,
    pub event_version: String,
    /// In JSON.
    pub payload: String,
}

impl RecordedEvent {
    fn of(event: &impl DomainEvent) -> Self {
        Self {
            event_type: event.event_type(),
            event_version: event.event_version(),
            payload: serde_json::to_string(event)
                .expect("events have text keys alone, and so are JSON"),
        }
    }
}
