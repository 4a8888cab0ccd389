//! Turns what the domain has decided into one append to the log.

use std::collections::HashMap;

use retrace_domain::{
    Claim, Entity, Stamped,
    control::{Decision, Entry, Message, Origin, Record},
    user::{self, User},
};
use retrace_eventlog::{
    Append, Claim as ClaimChange, Fact, Metadata, NewEvent, PersonalNames, Stream,
};
use retrace_robot_link::{device::fact_of_request, fact_of};
use uuid::Uuid;

use super::audit::Target;
use crate::Result;

/// What a controller has decided, ready for the log. With no user to ask, each part belongs to the
/// request or the robot's message that it follows from.
pub fn append_for(decision: Decision) -> Result<Append> {
    let own_correlation_id = Uuid::now_v7().to_string();
    let mut builder = AppendBuilder::default();
    for (origin, entry) in decision.entries {
        builder.add_entry(entry, metadata_for(origin, &own_correlation_id))?;
    }
    Ok(builder.append)
}

fn metadata_for(origin: Origin, own_correlation_id: &str) -> Metadata {
    let correlation_id = origin
        .correlation_id
        .unwrap_or_else(|| own_correlation_id.to_owned());
    match origin.fact {
        Some((robot_id, position)) => Metadata {
            actor: format!("robot:{robot_id}"),
            cause: Some(format!("fact:{position}")),
            correlation_id,
            robot_id: None,
        },
        None => Metadata {
            actor: "system".into(),
            cause: None,
            correlation_id,
            robot_id: None,
        },
    }
}

/// Collects events, claims and messages in the order in which they were decided.
#[derive(Default)]
pub(super) struct AppendBuilder {
    pub(super) append: Append,
    /// By key, which is all that the log tells of a claim that another aggregate holds.
    pub(super) taken_claims: HashMap<String, Claim>,
    pub(super) targets: Vec<Target>,
    event_count: i64,
}

impl AppendBuilder {
    pub(super) fn add_entry(&mut self, entry: Entry, metadata: Metadata) -> Result<()> {
        match entry {
            Entry::Record(record) => self.add_record(record, metadata)?,
            Entry::Message(message) => self.add_message(message, metadata.correlation_id),
            Entry::DeviceMessage(message) => {
                self.add_outgoing(fact_of_request(&message), metadata.correlation_id);
            }
        }
        Ok(())
    }

    /// Adds the new events of one aggregate, with the claims that they release and take.
    pub(super) fn add_record(&mut self, mut record: Record, mut metadata: Metadata) -> Result<()> {
        if record.aggregate_type == User::TYPE {
            self.take_names_out_of(&mut record)?;
        }
        self.targets.push(Target {
            aggregate_type: record.aggregate_type,
            id: record.aggregate_id.clone(),
            robot_id: record.robot_id.clone(),
        });

        metadata.robot_id = record.robot_id.map(|id| id.to_string());
        let metadata = serde_json::to_string(&metadata)?;

        for claim in record.released_claims {
            let key = claim.key();
            self.append.claims.push(ClaimChange::Release { key });
        }
        for claim in record.taken_claims {
            self.append.claims.push(ClaimChange::Take {
                key: claim.key(),
                owner: record.aggregate_id.clone(),
            });
            self.taken_claims.insert(claim.key(), claim);
        }

        self.event_count += record.events.len() as i64;
        let events = record.events.into_iter().map(|event| NewEvent {
            event_type: event.event_type,
            event_version: event.event_version,
            payload: event.payload,
            metadata: metadata.clone(),
        });
        self.append.streams.push(Stream {
            aggregate_type: record.aggregate_type,
            aggregate_id: record.aggregate_id,
            expected: record.expected_sequence,
            events: events.collect(),
        });
        Ok(())
    }

    /// They are stored beside the log, so that they can be erased.
    fn take_names_out_of(&mut self, record: &mut Record) -> Result<()> {
        let user_id = serde_json::from_value(record.aggregate_id.as_str().into())?;
        for (sequence, event) in (record.expected_sequence + 1..).zip(&mut record.events) {
            let mut stamped: Stamped<user::Event> = serde_json::from_str(&event.payload)?;
            let Some(names) = stamped.change.take_names(user_id) else {
                continue;
            };
            event.payload = serde_json::to_string(&stamped)?;
            self.append.names.push(PersonalNames {
                user_id: record.aggregate_id.clone(),
                sequence,
                username: names.username,
                display_name: names.display_name,
                is_erased: names.are_erased,
            });
        }
        Ok(())
    }

    pub(super) fn add_message(&mut self, message: Message, request_id: String) {
        self.add_outgoing(fact_of(message), request_id);
    }

    /// Adds a message for a robot or a device. Its cause is the event before it, counted from 1
    /// within this append.
    fn add_outgoing(&mut self, fact: Fact, request_id: String) {
        let cause = (self.event_count > 0).then_some(self.event_count);
        self.append.facts.push(Fact {
            cause,
            request_id: Some(request_id),
            ..fact
        });
    }

    /// Makes the append fail unless an aggregate is still at this sequence.
    pub(super) fn expect_sequence(
        &mut self,
        aggregate_type: &'static str,
        aggregate_id: String,
        expected: i64,
    ) {
        self.append.streams.push(Stream {
            aggregate_type,
            aggregate_id,
            expected,
            events: Vec::new(),
        });
    }
}
