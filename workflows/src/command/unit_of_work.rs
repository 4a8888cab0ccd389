//! One attempt at a command: the aggregates that it has loaded, and the changes that it wants to
//! append.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use cqrs_es::{Aggregate, event_sink::EventSink};
use retrace_domain::{
    Claim, DateTime, Entity, Refusal, Request, Root, Stamp,
    control::{Decision, Message, Record},
};
use retrace_eventlog::{Loaded, Log};
use serde::{Deserialize, Serialize};

use super::{Context, append::AppendBuilder};
use crate::{Error, Result};

/// A value, with the number of events that its aggregate had. That sequence is the ETag.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Versioned<T> {
    pub value: T,
    pub sequence: i64,
}

/// Loads each aggregate once, and sees its own changes. Clones are handles on the same unit.
///
/// Use `get`, `get_versioned` and `find` for what the caller is told about: an aggregate outside
/// their scope does not exist for them. `peek` and `peek_versioned` ignore the scope, so they are
/// for rules, never for answers.
#[derive(Clone)]
pub(crate) struct UnitOfWork {
    pub(crate) log: Log,
    /// The time of all its events.
    pub(crate) now: DateTime,
    pub(crate) context: Arc<Context>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each is a `Loaded<Root<E>>`, for the `E` that its key names.
    aggregates: HashMap<AggregateKey, Box<dyn Any + Send>>,
    changes: AppendBuilder,
    /// The claims of the aggregates that it has created, each with its aggregate's id.
    new_owners: HashMap<Claim, String>,
}

#[derive(PartialEq, Eq, Hash)]
struct AggregateKey {
    aggregate_type: &'static str,
    id: String,
}

impl AggregateKey {
    fn of<E: Entity>(id: &E::Id) -> Self {
        Self {
            aggregate_type: E::TYPE,
            id: id.to_string(),
        }
    }
}

impl UnitOfWork {
    /// A unit that is never committed serves for reading.
    pub(crate) fn new(log: &Log, context: &Context) -> Self {
        Self {
            log: log.clone(),
            now: retrace_eventlog::now(),
            context: Arc::new(context.clone()),
            state: Arc::default(),
        }
    }

    /// A unit for reading, in which every aggregate can be seen.
    pub(crate) fn unscoped(log: &Log) -> Self {
        Self::new(log, &Context::system())
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp {
            at: self.now,
            by: self.context.user,
        }
    }

    /// When the request arrived, which may be well before this attempt.
    pub(crate) fn requested_at(&self) -> DateTime {
        self.context.received_at.unwrap_or(self.now)
    }

    pub(crate) fn correlation_id(&self) -> String {
        self.context.correlation_id.clone()
    }

    /// An aggregate that the caller may see, or else `not_found`.
    pub(crate) async fn get<E: Entity>(&self, id: &E::Id) -> Result<E> {
        Ok(self.get_versioned(id).await?.value)
    }

    pub(crate) async fn get_versioned<E: Entity>(&self, id: &E::Id) -> Result<Versioned<E>> {
        match self.peek_versioned::<E>(id).await? {
            Some(found) if self.context.scope.admits(&found.value) => Ok(found),
            _ => Err(Refusal::not_found(E::TYPE, id).into()),
        }
    }

    /// An aggregate, if it exists and the caller may see it.
    pub(crate) async fn find<E: Entity>(&self, id: &E::Id) -> Result<Option<E>> {
        let found = self.peek::<E>(id).await?;
        Ok(found.filter(|entity| self.context.scope.admits(entity)))
    }

    /// An aggregate, if it exists, whoever asks.
    pub(crate) async fn peek<E: Entity>(&self, id: &E::Id) -> Result<Option<E>> {
        let Root(entity) = self.load::<E>(id).await?.aggregate;
        Ok(entity)
    }

    pub(crate) async fn peek_versioned<E: Entity>(
        &self,
        id: &E::Id,
    ) -> Result<Option<Versioned<E>>> {
        let Loaded {
            aggregate: Root(entity),
            sequence,
        } = self.load::<E>(id).await?;
        Ok(entity.map(|value| Versioned { value, sequence }))
    }

    /// The id of the aggregate that holds a claim in the log, or that the unit has created with it.
    /// It does not see the unit's other changes.
    pub(crate) async fn claim_owner(&self, claim: Claim) -> Result<Option<String>> {
        if let Some(owner) = self.state().new_owners.get(&claim) {
            return Ok(Some(owner.clone()));
        }
        Ok(self.log.claim_owner(&claim.key()).await?)
    }

    /// Makes the command depend on an aggregate staying as it was read.
    pub(crate) async fn rely_on<E: Entity>(&self, id: &E::Id) -> Result<()> {
        let sequence = self.load::<E>(id).await?.sequence;
        self.state()
            .changes
            .expect_sequence(E::TYPE, id.to_string(), sequence);
        Ok(())
    }

    /// Begins an aggregate with its first event. The id must be new, or have been found free.
    pub(crate) async fn create<E: Entity>(
        &self,
        id: &E::Id,
        event: E::Event,
    ) -> Result<Versioned<E>> {
        let created = self
            .handle::<E>(id, Loaded::default(), Request::Create(event))
            .await?;
        for claim in created.value.claims() {
            self.state().new_owners.insert(claim, id.to_string());
        }
        Ok(created)
    }

    /// Has an aggregate that the caller may see decide on a command, and gives it as it then
    /// stands.
    pub(crate) async fn execute<E: Entity>(
        &self,
        id: &E::Id,
        command: E::Command,
    ) -> Result<Versioned<E>> {
        let current = self.get_versioned::<E>(id).await?;
        let loaded = Loaded {
            aggregate: Root(Some(current.value)),
            sequence: current.sequence,
        };
        self.handle(id, loaded, Request::Change(command)).await
    }

    /// Stores a message with the command, to be sent once that has committed.
    pub(crate) fn send(&self, message: Message) {
        let request_id = self.correlation_id();
        self.state().changes.add_message(message, request_id);
    }

    /// Stores a secret with the command, outside the logs.
    pub(crate) fn store_secret(&self, name: String, value: String) {
        self.state().changes.append.secrets.push((name, value));
    }

    /// Takes over what a transaction has decided. It all belongs to this request, whatever its
    /// origin.
    pub(super) fn add_decision(&self, decision: Decision) -> Result<()> {
        let mut state = self.state();
        for (_origin, entry) in decision.entries {
            state.changes.add_entry(entry, self.context.metadata())?;
        }
        Ok(())
    }

    /// Ends the attempt, and gives what is to be appended.
    pub(super) fn take_changes(&self) -> AppendBuilder {
        std::mem::take(&mut *self.state()).changes
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn load<E: Entity>(&self, id: &E::Id) -> Result<Loaded<Root<E>>> {
        let key = AggregateKey::of::<E>(id);
        if let Some(loaded) = self.cached(&key) {
            return Ok(loaded);
        }

        let loaded = self.log.load::<Root<E>>(&key.id).await?;
        // A caller who may not see the aggregate must not learn of it from a failed `If-Match`.
        if let Root(Some(entity)) = &loaded.aggregate
            && self.context.scope.admits(entity)
        {
            self.context.check_if_match(&key.id, loaded.sequence)?;
        }

        self.cache(key, Box::new(loaded.clone()));
        Ok(loaded)
    }

    fn cached<E: Entity>(&self, key: &AggregateKey) -> Option<Loaded<Root<E>>> {
        self.state().aggregates.get(key)?.downcast_ref().cloned()
    }

    fn cache(&self, key: AggregateKey, loaded: Box<dyn Any + Send>) {
        self.state().aggregates.insert(key, loaded);
    }

    /// Applies a request to an aggregate, and adds the events that follow from it to the unit's
    /// changes.
    async fn handle<E: Entity>(
        &self,
        id: &E::Id,
        mut loaded: Loaded<Root<E>>,
        request: Request<E>,
    ) -> Result<Versioned<E>> {
        let Root(before) = loaded.aggregate.clone();
        let stamp = self.stamp();
        let sink = EventSink::default();
        loaded.aggregate.handle(request, &stamp, &sink).await?;
        let events = sink.collect().await;
        let Root(Some(after)) = loaded.aggregate.clone() else {
            return Err(not_a_first_event(E::TYPE));
        };

        let record = Record::new(before.as_ref(), loaded.sequence, &events, &after);
        self.add_record(record)?;

        loaded.sequence += events.len() as i64;
        let changed = Versioned {
            value: after,
            sequence: loaded.sequence,
        };
        self.cache(AggregateKey::of::<E>(id), Box::new(loaded));
        Ok(changed)
    }

    fn add_record(&self, record: Record) -> Result<()> {
        let metadata = self.context.metadata();
        self.state().changes.add_record(record, metadata)
    }
}

fn not_a_first_event(aggregate_type: &str) -> Error {
    Error::Broken(format!("that event can't begin a {aggregate_type}"))
}
