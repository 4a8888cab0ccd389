//! A [`Decision`] in the making.
//!
//! This file has the basic operations: running commands on aggregates, and sending messages to
//! robots. The modules `tasks`, `sessions`, `settings` and `activation` add those of each feature.

use uuid::Uuid;

use super::{
    Abilities, Adapters, Decision, Entry, Message, Origin, Record, SendContext, Settings, Tracked,
    WorkingSet,
};
use crate::{
    DateTime, Entity, IdSource, Refusal, Stamp, Stamped,
    alert::{self, Alert, Cause},
    robot::{Robot, RobotCommand},
    task::Task,
};

/// A broker counts at most this many bytes of headers towards its limit.
const HEADER_BYTES: usize = 200;

/// Collects events and messages. It has its own copy of the working set, so it sees its changes.
pub struct Transaction {
    pub(super) fleet: WorkingSet,
    pub(super) settings: Settings,
    pub(super) stamp: Stamp,
    /// That of the entries which are added next.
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

    /// Marks the entries that follow as part of the request that began this work.
    pub(super) fn correlate_with(&mut self, correlation_id: &str) {
        self.origin.correlation_id = Some(correlation_id.to_owned());
    }

    /// A copy, so that the transaction can go on changing while it is in use.
    pub(super) fn load<E: Tracked>(&self, id: &E::Id) -> Result<E, Refusal> {
        self.fleet.require(id).cloned()
    }

    /// Begins an aggregate. Its id must have been made for it, or have been found free.
    pub fn create<E: Tracked>(&mut self, event: E::Event) -> Result<E, Refusal> {
        let first = self.stamped(event.clone());
        let entity = E::begin(event, self.stamp)
            .ok_or_else(|| Refusal::not_found(E::TYPE, "to add that event to"))?;

        let record = Record::new(None, 0, &[first], &entity);
        self.add(Entry::Record(record));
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

    /// Runs a command on an aggregate that the caller keeps, and returns its new sequence. The
    /// decision depends on the aggregate's state even if the command changes nothing.
    pub(super) fn execute_on<E: Entity>(
        &mut self,
        entity: &mut E,
        sequence: i64,
        command: E::Command,
    ) -> Result<i64, Refusal> {
        let changes = entity.decide(command, self.stamp.at)?;
        let before = entity.clone();

        let mut events = Vec::with_capacity(changes.len());
        for change in changes {
            events.push(self.stamped(change.clone()));
            entity.evolve(change, self.stamp);
        }

        let record = Record::new(Some(&before), sequence, &events, entity);
        self.add(Entry::Record(record));
        Ok(sequence + events.len() as i64)
    }

    /// Makes the decision depend on an aggregate staying as it was read.
    pub(super) fn rely_on<E: Tracked>(&mut self, id: &E::Id) -> Result<(), Refusal> {
        let entity = self.fleet.require::<E>(id)?;
        let sequence = self.fleet.sequence::<E>(id);
        let record = Record::new(Some(entity), sequence, &[], entity);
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

    pub(super) fn add(&mut self, entry: Entry) {
        self.decision.entries.push((self.origin.clone(), entry));
    }

    pub(super) fn abilities(&self, robot: &Robot) -> Abilities {
        (self.adapters)(robot).abilities()
    }

    /// The messages for a command. `repeats` is the id of an earlier one that they are to have.
    pub(super) fn encode(
        &mut self,
        robot: &Robot,
        command: &RobotCommand,
        repeats: Option<&str>,
    ) -> Result<Vec<Message>, Refusal> {
        let adapter = (self.adapters)(robot);
        let mut context = SendContext {
            robot,
            now: self.stamp.at,
            lifetime: self.settings.ack_timeout,
            repeats,
            ids: &mut self.ids,
        };
        let messages = adapter.encode(command, &mut context)?;

        for message in &messages {
            self.settings.require_sendable(message)?;
        }
        Ok(messages)
    }

    /// The message for a command that always takes exactly one.
    pub(super) fn encode_one(
        &mut self,
        robot: &Robot,
        command: &RobotCommand,
    ) -> Result<Message, Refusal> {
        let mut messages = self.encode(robot, command, None)?;
        messages
            .pop()
            .ok_or_else(|| Refusal::unsupported("such command"))
    }

    /// Stores a message with the decision, to be sent once that has committed.
    pub(super) fn send(&mut self, message: Message) {
        // Several facts in one batch may each call for the same reminder.
        let is_duplicate = self
            .decision
            .messages()
            .any(|sent| sent.subject == message.subject && sent.body == message.body);
        if !is_duplicate {
            self.add(Entry::Message(message));
        }
    }

    pub(super) fn send_all(&mut self, messages: Vec<Message>) {
        for message in messages {
            self.send(message);
        }
    }

    /// Encodes a command and sends it.
    pub(super) fn tell(&mut self, robot: &Robot, command: &RobotCommand) -> Result<(), Refusal> {
        let messages = self.encode(robot, command, None)?;
        self.send_all(messages);
        Ok(())
    }

    /// Sends a command again, under the id that its message had the first time.
    pub(super) fn tell_again(
        &mut self,
        robot: &Robot,
        command: &RobotCommand,
        message_id: &str,
    ) -> Result<(), Refusal> {
        let messages = self.encode(robot, command, Some(message_id))?;
        self.send_all(messages);
        Ok(())
    }

    /// Raises an alert, unless one is open for the cause.
    pub fn raise_alert(&mut self, cause: Cause, message: String) -> Result<(), Refusal> {
        if self.fleet.open_alert(&cause).is_some() {
            return Ok(());
        }

        let task = cause.task_id.and_then(|id| self.fleet.get::<Task>(&id));
        let task_creator = task.and_then(|task| task.created_by);
        let raised = alert::Event::AlertRaised {
            alert_id: self.new_id(),
            cause,
            message,
            task_creator,
        };
        self.create::<Alert>(raised)?;
        Ok(())
    }
}

impl Settings {
    /// Refuses a message that is too large. The broker would drop it without a word to the robot.
    pub fn require_sendable(&self, message: &Message) -> Result<(), Refusal> {
        let bytes = message.body.len() + HEADER_BYTES;
        let limit = self.max_message_bytes;
        if bytes <= limit {
            return Ok(());
        }
        let kind = message.kind;
        let detail = format!("its {kind} has {bytes} bytes, and NATS takes {limit} in one message");
        Err(Refusal::invalid("", "message_too_large", detail))
    }
}
