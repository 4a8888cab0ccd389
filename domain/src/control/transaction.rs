//! One decision in the making: events for any aggregates and messages for robots, to commit as a whole or not at all.

use std::collections::HashSet;

use uuid::Uuid;

use super::{Abilities, Adapters, Message, Sending, Settings, Tracked, WorkingSet};
use crate::{
    Claim, DateTime, Entity, IdSource, Refusal, RobotId, Stamp, Stamped,
    alert::{self, Alert, Cause},
    robot::{Robot, RobotCommand},
};

/// A broker counts these many bytes of headers towards its limit, at most.
const HEADER_BYTES: usize = 200;

/// What a part of a decision follows from.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The robot and the position of the fact that it reacts to.
    pub fact: Option<(RobotId, i64)>,
    /// The request that began the work.
    pub correlation_id: Option<String>,
}

#[derive(Debug, Clone)]
pub struct RecordedEvent {
    pub event_type: String,
    pub event_version: String,
    /// As it is stored.
    pub payload: String,
}

/// New events of one aggregate. They commit only if it still stands at `expected_sequence`.
#[derive(Debug, Clone)]
pub struct Record {
    pub aggregate_type: &'static str,
    pub aggregate_id: String,
    pub expected_sequence: i64,
    pub events: Vec<RecordedEvent>,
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
        let held: HashSet<Claim> = before.into_iter().flat_map(E::claims).collect();
        let holds: HashSet<Claim> = after.claims().into_iter().collect();
        let record = |event: &Stamped<E::Event>| RecordedEvent {
            event_type: cqrs_es::DomainEvent::event_type(event),
            event_version: cqrs_es::DomainEvent::event_version(event),
            payload: serde_json::to_string(event)
                .expect("events have text keys alone, and so are JSON"),
        };
        Self {
            aggregate_type: E::TYPE,
            aggregate_id: after.id().to_string(),
            expected_sequence,
            events: events.iter().map(record).collect(),
            robot_id: after.audience().0.cloned(),
            released_claims: held.difference(&holds).cloned().collect(),
            taken_claims: holds.difference(&held).cloned().collect(),
        }
    }
}

#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Entry {
    Record(Record),
    Message(Message),
}

#[derive(Debug, Clone, Default)]
pub struct Decision {
    pub entries: Vec<(Origin, Entry)>,
}

impl Decision {
    pub fn is_empty(&self) -> bool {
        self.entries
            .iter()
            .all(|(_, entry)| matches!(entry, Entry::Record(record) if record.events.is_empty()))
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.entries.iter().filter_map(|(_, entry)| match entry {
            Entry::Record(record) => Some(record),
            Entry::Message(_) => None,
        })
    }

    pub fn drop_messages(&mut self) {
        self.entries
            .retain(|(_, entry)| matches!(entry, Entry::Record(_)));
    }
}

/// It sees its own changes.
pub struct Transaction {
    pub(super) fleet: WorkingSet,
    pub(super) settings: Settings,
    pub(super) stamp: Stamp,
    pub(super) origin: Origin,
    adapters: Adapters,
    ids: IdSource,
    decision: Decision,
}

impl Transaction {
    pub(super) fn new(
        fleet: WorkingSet,
        settings: Settings,
        adapters: Adapters,
        stamp: Stamp,
        ids: IdSource,
    ) -> Self {
        Self {
            fleet,
            settings,
            stamp,
            origin: Origin::default(),
            adapters,
            ids,
            decision: Decision::default(),
        }
    }

    pub fn finish(self) -> Decision {
        self.decision
    }

    pub fn fleet(&self) -> &WorkingSet {
        &self.fleet
    }

    pub(super) fn now(&self) -> DateTime {
        self.stamp.at
    }

    pub fn new_id<T: From<Uuid>>(&mut self) -> T {
        self.ids.next(self.stamp.at)
    }

    /// What follows belongs to the request that began this work.
    pub(super) fn continuing(&mut self, correlation_id: &str) {
        self.origin.correlation_id = Some(correlation_id.to_owned());
    }

    /// A copy, so that the transaction can go on changing while it is in use.
    pub(super) fn load<E: Tracked>(&self, id: &E::Id) -> Result<E, Refusal> {
        self.fleet.require(id).cloned()
    }

    /// For an id that was made for it, or that was found free.
    pub fn create<E: Tracked>(&mut self, event: E::Event) -> Result<E, Refusal> {
        let first = self.stamped(event.clone());
        let entity = E::begin(event, self.stamp)
            .ok_or_else(|| Refusal::not_found(E::TYPE, "to add that event to"))?;
        self.add(Entry::Record(Record::new(None, 0, &[first], &entity)));
        self.fleet.include(entity.clone(), 1);
        Ok(entity)
    }

    /// Runs a command, and returns the aggregate as it then stands.
    pub fn execute<E: Tracked>(&mut self, id: &E::Id, command: E::Command) -> Result<E, Refusal> {
        let mut entity = self.load::<E>(id)?;
        let sequence = self.fleet.sequence::<E>(id);
        let new_sequence = self.execute_on(&mut entity, sequence, command)?;
        if new_sequence > sequence {
            self.fleet.include(entity.clone(), new_sequence);
        }
        Ok(entity)
    }

    /// Runs a command on an aggregate that the caller keeps, and returns its new sequence. The decision depends on
    /// the aggregate's state even if the command changes nothing.
    pub(super) fn execute_on<E: Entity>(
        &mut self,
        entity: &mut E,
        sequence: i64,
        command: E::Command,
    ) -> Result<i64, Refusal> {
        let changes = entity.decide(command, self.stamp.at)?;
        let before = entity.clone();
        let events: Vec<_> = changes
            .iter()
            .map(|change| self.stamped(change.clone()))
            .collect();
        for change in changes {
            entity.evolve(change, self.stamp);
        }
        self.add(Entry::Record(Record::new(
            Some(&before),
            sequence,
            &events,
            entity,
        )));
        Ok(sequence + events.len() as i64)
    }

    /// Makes the decision depend on an aggregate staying as it was read.
    pub(super) fn rely_on<E: Tracked>(&mut self, id: &E::Id) -> Result<(), Refusal> {
        let entity = self.fleet.require::<E>(id)?;
        let record = Record::new(Some(entity), self.fleet.sequence::<E>(id), &[], entity);
        self.add(Entry::Record(record));
        Ok(())
    }

    fn stamped<C>(&self, change: C) -> Stamped<C> {
        Stamped {
            at: self.stamp.at,
            by: self.stamp.by,
            change,
        }
    }

    fn add(&mut self, entry: Entry) {
        self.decision.entries.push((self.origin.clone(), entry));
    }

    pub(super) fn abilities(&self, robot: &Robot) -> Abilities {
        (self.adapters)(robot).abilities()
    }

    /// The messages for an order. `repeats` is the id of an earlier one that they are to have.
    pub(super) fn encode(
        &mut self,
        robot: &Robot,
        order: &RobotCommand,
        repeats: Option<&str>,
    ) -> Result<Vec<Message>, Refusal> {
        let mut sending = Sending {
            robot,
            now: self.stamp.at,
            lifetime: self.settings.ack_timeout,
            repeats,
            ids: &mut self.ids,
        };
        let messages = (self.adapters)(robot).encode(order, &mut sending)?;
        messages
            .iter()
            .try_for_each(|message| self.settings.require_sendable(message))?;
        Ok(messages)
    }

    /// The message for an order that always takes exactly one.
    pub(super) fn encode_one(
        &mut self,
        robot: &Robot,
        order: &RobotCommand,
    ) -> Result<Message, Refusal> {
        self.encode(robot, order, None)?
            .pop()
            .ok_or_else(|| Refusal::unsupported("such command"))
    }

    /// Stores a message with the decision, to be sent once that has committed.
    pub(super) fn send(&mut self, message: Message) {
        // Several facts in one batch may each call for the same reminder.
        let is_same = |sent: &Message| sent.subject == message.subject && sent.body == message.body;
        if !self
            .decision
            .entries
            .iter()
            .any(|(_, entry)| matches!(entry, Entry::Message(sent) if is_same(sent)))
        {
            self.add(Entry::Message(message));
        }
    }

    pub(super) fn tell(&mut self, robot: &Robot, order: &RobotCommand) -> Result<(), Refusal> {
        self.tell_again(robot, order, None)
    }

    pub(super) fn tell_again(
        &mut self,
        robot: &Robot,
        order: &RobotCommand,
        repeats: Option<&str>,
    ) -> Result<(), Refusal> {
        for message in self.encode(robot, order, repeats)? {
            self.send(message);
        }
        Ok(())
    }

    /// Raises an alert, unless one is open for the cause.
    pub(super) fn raise(&mut self, cause: Cause, message: String) -> Result<(), Refusal> {
        if self.fleet.open_alert(&cause).is_some() {
            return Ok(());
        }
        let task = cause
            .task_id
            .and_then(|id| self.fleet.get::<crate::task::Task>(&id));
        let task_creator = task.and_then(|task| task.created_by);
        let alert_id = self.new_id();
        self.create::<Alert>(alert::Event::AlertRaised {
            alert_id,
            cause,
            message,
            task_creator,
        })?;
        Ok(())
    }
}

impl Settings {
    /// The broker would drop a message that is too large without a word to the robot.
    pub fn require_sendable(&self, message: &Message) -> Result<(), Refusal> {
        let bytes = message.body.len() + HEADER_BYTES;
        if bytes <= self.max_message_bytes {
            return Ok(());
        }
        let limit = self.max_message_bytes;
        let detail = format!(
            "its {} has {bytes} bytes, and NATS takes {limit} in one message",
            message.kind
        );
        Err(Refusal::invalid("", "message_too_large", detail))
    }
}
