//! The one way to run a command: load, decide, and append all of it or nothing, again if another got there first.

use std::{
    any::Any,
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use cqrs_es::{Aggregate, event_sink::EventSink};
use retrace_domain::{
    Claim, DateTime, Entity, Refusal, RefusalKind, Request, Root, Stamp, UserId,
    control::{Decision, Entry, Message, Origin, Record},
};
use retrace_eventlog::{
    self as eventlog, Append, Conflict, Fact, Loaded, Log, Metadata, NewEvent, Receipt, Stream,
};
use retrace_projections::Scope;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Result};

/// How long a command keeps losing races before it gives up.
const PATIENCE: Duration = Duration::from_secs(5);

/// Who asks, and on what terms.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub user: Option<UserId>,
    pub scope: Scope,
    pub correlation_id: String,
    pub idempotency: Option<Idempotency>,
    /// An aggregate's id, and the sequences at which the caller accepts it.
    pub if_match: Option<(String, Vec<i64>)>,
    /// Set to the log position that includes the command.
    pub position: Arc<AtomicI64>,
    /// When the request arrived.
    pub received_at: Option<DateTime>,
}

#[derive(Debug, Clone)]
pub struct Idempotency {
    pub key: String,
    /// Tells a retry from another request under the same key.
    pub fingerprint: String,
}

impl Context {
    /// The backend acting on its own.
    pub fn system() -> Self {
        Self {
            correlation_id: uuid::Uuid::now_v7().to_string(),
            ..Self::default()
        }
    }

    /// For the steps of a request that come before the one that takes effect.
    pub(crate) fn preparatory(&self) -> Self {
        Self {
            idempotency: None,
            ..self.clone()
        }
    }

    /// Runs `decide` and commits what it did. A retry under the same key gets the first result, and does nothing.
    pub(crate) async fn run<T, F>(&self, log: &Log, decide: impl Fn(UnitOfWork) -> F) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T>>,
    {
        let (started, mut attempts) = (Instant::now(), 0);
        loop {
            if let Some(result) = self.replay(log).await? {
                return Ok(result);
            }
            let unit = UnitOfWork::new(log, self);
            let result = match decide(unit.clone()).await {
                // The refusal may be due to a twin of this request that has just committed.
                Err(Error::Refused(refusal)) => {
                    return self.replay(log).await?.ok_or(refusal.into());
                }
                result => result?,
            };
            let Draft {
                mut append, claims, ..
            } = std::mem::take(&mut *unit.draft());
            if let Some(Idempotency { key, fingerprint }) = self.idempotency.clone() {
                append.receipt = Some(Receipt {
                    key,
                    fingerprint,
                    result: serde_json::to_string(&result)?,
                    position: 0,
                });
            }
            match log.append(append).await {
                Ok(position) => {
                    self.position.fetch_max(position, Ordering::Relaxed);
                    return Ok(result);
                }
                Err(eventlog::Error::Conflict(Conflict::Claim { key, .. })) => {
                    return Err(claims[&key].refusal().into());
                }
                Err(eventlog::Error::Conflict(Conflict::Stream(_) | Conflict::Receipt))
                    if started.elapsed() < PATIENCE =>
                {
                    tokio::time::sleep(Duration::from_micros(rand::random_range(
                        0..=attempts.min(20) * 1000,
                    )))
                    .await;
                    attempts += 1;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// What this request answered when it was first made, if it was.
    pub(crate) async fn replay<T: DeserializeOwned>(&self, log: &Log) -> Result<Option<T>> {
        let Some(Idempotency { key, fingerprint }) = &self.idempotency else {
            return Ok(None);
        };
        let Some(receipt) = log.receipt(key).await? else {
            return Ok(None);
        };
        if receipt.fingerprint != *fingerprint {
            return Err(Refusal::invalid(
                "",
                "idempotency_key_reused",
                "this Idempotency-Key was used for another request",
            )
            .into());
        }
        self.position.fetch_max(receipt.position, Ordering::Relaxed);
        Ok(Some(serde_json::from_str(&receipt.result)?))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Versioned<T> {
    pub value: T,
    pub sequence: i64,
}

#[derive(Default)]
struct Draft {
    loaded: HashMap<(&'static str, String), Box<dyn Any + Send>>,
    append: Append,
    claims: HashMap<String, Claim>,
    events: i64,
    origin: Metadata,
}

impl Draft {
    fn add_decision(
        &mut self,
        decision: Decision,
        metadata_for: impl Fn(Origin) -> Metadata,
    ) -> Result<()> {
        for (origin, entry) in decision.entries {
            let metadata = metadata_for(origin);
            match entry {
                Entry::Record(record) => self.add_record(record, metadata)?,
                Entry::Message(message) => self.add_message(message, metadata.correlation_id),
            }
        }
        Ok(())
    }

    fn add_record(&mut self, record: Record, metadata: Metadata) -> Result<()> {
        let robot_id = record.robot_id.map(|id| id.to_string());
        let metadata = serde_json::to_string(&Metadata {
            robot_id,
            ..metadata
        })?;
        for claim in record.released_claims {
            self.append
                .claims
                .push(eventlog::Claim::Release { key: claim.key() });
        }
        for claim in record.taken_claims {
            self.append.claims.push(eventlog::Claim::Take {
                key: claim.key(),
                owner: record.aggregate_id.clone(),
            });
            self.claims.insert(claim.key(), claim);
        }
        self.events += record.events.len() as i64;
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

    /// Its cause is the event before it.
    fn add_message(&mut self, message: Message, request_id: String) {
        let cause = Some(self.events).filter(|nth| *nth > 0);
        self.append.facts.push(Fact {
            cause,
            request_id: Some(request_id),
            ..retrace_robot_link::fact_of(message)
        });
    }
}

/// What a controller has decided, ready for the log. With no user to ask, each part belongs to the request or the
/// robot's message that it follows from.
pub fn append_for(decision: Decision) -> Result<Append> {
    let own_correlation_id = Context::system().correlation_id;
    let mut draft = Draft::default();
    draft.add_decision(decision, |origin| Metadata {
        actor: origin
            .fact
            .as_ref()
            .map_or("system".into(), |(robot, _)| format!("robot:{robot}")),
        cause: origin.fact.map(|(_, position)| format!("fact:{position}")),
        correlation_id: origin
            .correlation_id
            .unwrap_or_else(|| own_correlation_id.clone()),
        robot_id: None,
    })?;
    Ok(draft.append)
}

/// One attempt at a command. It sees its own changes.
#[derive(Clone)]
pub(crate) struct UnitOfWork {
    pub(crate) log: Log,
    pub(crate) now: DateTime,
    context: Arc<Context>,
    draft: Arc<Mutex<Draft>>,
}

impl UnitOfWork {
    /// A unit that is never committed serves for reading.
    pub(crate) fn new(log: &Log, context: &Context) -> Self {
        let actor = context
            .user
            .map_or("system".into(), |user| format!("user:{user}"));
        let origin = Metadata {
            actor,
            correlation_id: context.correlation_id.clone(),
            ..Metadata::default()
        };
        Self {
            log: log.clone(),
            now: eventlog::now(),
            context: Arc::new(context.clone()),
            draft: Arc::new(Mutex::new(Draft {
                origin,
                ..Draft::default()
            })),
        }
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        self.draft.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp {
            at: self.now,
            by: self.context.user,
        }
    }

    /// When the request arrived, which may be well before this attempt.
    pub(crate) fn asked_at(&self) -> DateTime {
        self.context.received_at.unwrap_or(self.now)
    }

    pub(crate) fn correlation_id(&self) -> String {
        self.draft().origin.correlation_id.clone()
    }

    async fn root<E: Entity>(&self, id: &str) -> Result<Loaded<Root<E>>> {
        let key = (E::TYPE, id.to_owned());
        if let Some(loaded) = self
            .draft()
            .loaded
            .get(&key)
            .and_then(|any| any.downcast_ref::<Loaded<Root<E>>>())
        {
            return Ok(loaded.clone());
        }
        let loaded = self.log.load::<Root<E>>(id).await?;
        if let Some((_, accepted)) = self
            .context
            .if_match
            .as_ref()
            .filter(|(target, _)| target.eq_ignore_ascii_case(id))
            && loaded
                .aggregate
                .0
                .as_ref()
                .is_some_and(|entity| self.context.scope.admits(entity))
            && !accepted.contains(&loaded.sequence)
        {
            return Err(Refusal::new(
                RefusalKind::Stale,
                "stale",
                format!("it has changed: its ETag is now \"{}\"", loaded.sequence),
            )
            .into());
        }
        self.draft().loaded.insert(key, Box::new(loaded.clone()));
        Ok(loaded)
    }

    /// Finds an aggregate whoever asks. For rules, never for answers.
    pub(crate) async fn peek<E: Entity>(&self, id: &E::Id) -> Result<Option<E>> {
        Ok(self.root::<E>(&id.to_string()).await?.aggregate.0)
    }

    pub(crate) async fn peek_versioned<E: Entity>(
        &self,
        id: &E::Id,
    ) -> Result<Option<Versioned<E>>> {
        let Loaded {
            aggregate,
            sequence,
        } = self.root::<E>(&id.to_string()).await?;
        Ok(aggregate.0.map(|value| Versioned { value, sequence }))
    }

    pub(crate) async fn find<E: Entity>(&self, id: &E::Id) -> Result<Option<E>> {
        Ok(self
            .peek(id)
            .await?
            .filter(|entity| self.context.scope.admits(entity)))
    }

    /// An aggregate outside the caller's scope does not exist for them.
    pub(crate) async fn versioned<E: Entity>(&self, id: &E::Id) -> Result<Versioned<E>> {
        let Loaded {
            aggregate,
            sequence,
        } = self.root::<E>(&id.to_string()).await?;
        let value = aggregate
            .0
            .filter(|entity| self.context.scope.admits(entity))
            .ok_or_else(|| Refusal::not_found(E::TYPE, id))?;
        Ok(Versioned { value, sequence })
    }

    pub(crate) async fn get<E: Entity>(&self, id: &E::Id) -> Result<E> {
        Ok(self.versioned(id).await?.value)
    }

    /// Makes the command depend on an aggregate staying as it was read.
    pub(crate) async fn rely_on<E: Entity>(&self, id: &E::Id) -> Result<()> {
        let aggregate_id = id.to_string();
        let expected = self.root::<E>(&aggregate_id).await?.sequence;
        self.draft().append.streams.push(Stream {
            aggregate_type: E::TYPE,
            aggregate_id,
            expected,
            events: Vec::new(),
        });
        Ok(())
    }

    /// For an id that was made for it, or that was found free.
    pub(crate) async fn create<E: Entity>(
        &self,
        id: &E::Id,
        event: E::Event,
    ) -> Result<Versioned<E>> {
        self.handle(id, Loaded::default(), Request::Create(event))
            .await
    }

    pub(crate) async fn execute<E: Entity>(
        &self,
        id: &E::Id,
        command: E::Command,
    ) -> Result<Versioned<E>> {
        let Versioned { value, sequence } = self.versioned::<E>(id).await?;
        self.handle(
            id,
            Loaded {
                aggregate: Root(Some(value)),
                sequence,
            },
            Request::Change(command),
        )
        .await
    }

    async fn handle<E: Entity>(
        &self,
        id: &E::Id,
        mut loaded: Loaded<Root<E>>,
        request: Request<E>,
    ) -> Result<Versioned<E>> {
        let before = loaded.aggregate.0.clone();
        let sink = EventSink::default();
        loaded
            .aggregate
            .handle(request, &self.stamp(), &sink)
            .await?;
        let events = sink.collect().await;
        let after = loaded.aggregate.0.clone();
        let value =
            after.ok_or_else(|| Error::Broken(format!("that event can't begin a {}", E::TYPE)))?;
        let record = Record::new(before.as_ref(), loaded.sequence, &events, &value);
        loaded.sequence += events.len() as i64;
        let sequence = loaded.sequence;

        let mut draft = self.draft();
        let metadata = draft.origin.clone();
        draft.add_record(record, metadata)?;
        draft
            .loaded
            .insert((E::TYPE, id.to_string()), Box::new(loaded));
        Ok(Versioned { value, sequence })
    }

    /// Stores a message with the command, to be sent once that has committed.
    pub(crate) fn send(&self, message: Message) {
        let mut draft = self.draft();
        let request_id = draft.origin.correlation_id.clone();
        draft.add_message(message, request_id);
    }

    /// Takes over what a transaction has decided. It all belongs to this request.
    pub(crate) fn record(&self, decision: Decision) -> Result<()> {
        let mut draft = self.draft();
        let metadata = draft.origin.clone();
        draft.add_decision(decision, |_| metadata.clone())
    }

    pub(crate) fn keep_secret(&self, name: String, value: String) {
        self.draft().append.secrets.push((name, value));
    }
}

impl crate::Fleet {
    /// Runs a command that concerns one aggregate alone.
    pub(crate) async fn execute<E: Entity>(
        &self,
        context: &Context,
        id: &E::Id,
        command: impl Fn() -> E::Command + Sync,
    ) -> Result<Versioned<E>> {
        let command = &command;
        context
            .run(&self.log, |unit| async move {
                unit.execute(id, command()).await
            })
            .await
    }
}
