//! The one way to run a command: load, decide, and append all of it or nothing, again if another got there first.

use std::{
    any::Any,
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use cqrs_es::{Aggregate, event_sink::EventSink};
use retrace_domain::{Claim, DateTime, Entity, Refusal, RefusalKind, Request, Root, Stamp, UserId};
use retrace_eventlog::{
    self as eventlog, Append, Conflict, Fact, Loaded, Log, Metadata, Move, NewEvent, Receipt, Stream,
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
    pub fence: Option<Move>,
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
        Self { correlation_id: uuid::Uuid::now_v7().to_string(), ..Self::default() }
    }

    /// For the steps of a request that come before the one that takes effect.
    pub(crate) fn preparatory(&self) -> Self {
        Self { idempotency: None, ..self.clone() }
    }

    /// Runs `decide` and commits what it did. A retry under the same key gets the first result, and does nothing.
    pub(crate) async fn run<T, F>(&self, log: &Log, decide: impl Fn(Unit) -> F) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T>>,
    {
        let (started, mut attempts) = (Instant::now(), 0);
        loop {
            if let Some(result) = self.replay(log).await? {
                return Ok(result);
            }
            let unit = Unit::new(log, self);
            let result = match decide(unit.clone()).await {
                // The refusal may be due to a twin of this request that has just committed.
                Err(Error::Refused(refusal)) => return self.replay(log).await?.ok_or(refusal.into()),
                result => result?,
            };
            let Draft { mut append, claims, .. } = std::mem::take(&mut *unit.draft());
            if let Some(Idempotency { key, fingerprint }) = self.idempotency.clone() {
                append.receipt =
                    Some(Receipt { key, fingerprint, result: serde_json::to_string(&result)?, position: 0 });
            }
            if self.fence.is_some() && append.changes_nothing() {
                return Ok(result);
            }
            append.checkpoints.extend(self.fence.clone());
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
                    tokio::time::sleep(Duration::from_micros(rand::random_range(0..=attempts.min(20) * 1000))).await;
                    attempts += 1;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// What this request answered when it was first made, if it was.
    pub(crate) async fn replay<T: DeserializeOwned>(&self, log: &Log) -> Result<Option<T>> {
        let Some(Idempotency { key, fingerprint }) = &self.idempotency else { return Ok(None) };
        let Some(receipt) = log.receipt(key).await? else { return Ok(None) };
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

/// One attempt at a command. It sees its own changes.
#[derive(Clone)]
pub(crate) struct Unit {
    pub(crate) log: Log,
    pub(crate) now: DateTime,
    context: Arc<Context>,
    draft: Arc<Mutex<Draft>>,
}

impl Unit {
    /// A unit that is never committed serves for reading.
    pub(crate) fn new(log: &Log, context: &Context) -> Self {
        let actor = context.user.map_or("system".into(), |user| format!("user:{user}"));
        let origin = Metadata { actor, correlation_id: context.correlation_id.clone(), ..Metadata::default() };
        Self {
            log: log.clone(),
            now: eventlog::now(),
            context: Arc::new(context.clone()),
            draft: Arc::new(Mutex::new(Draft { origin, ..Draft::default() })),
        }
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        self.draft.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp { at: self.now, by: self.context.user }
    }

    pub(crate) fn correlation_id(&self) -> String {
        self.draft().origin.correlation_id.clone()
    }

    /// What follows is caused by this message of a robot.
    pub(crate) fn because_of(&self, fact: &Fact) {
        let (actor, cause) = (format!("robot:{}", fact.robot_id), Some(format!("fact:{}", fact.position)));
        let correlation_id = fact
            .correlation_id
            .clone()
            .or(fact.message_id.clone())
            .unwrap_or_else(|| format!("fact-{}", fact.position));
        self.draft().origin = Metadata { actor, correlation_id, cause, robot_id: None };
    }

    /// When no user asks, what follows belongs to the request that began the work.
    pub(crate) fn continuing(&self, correlation_id: &str) {
        if self.context.user.is_none() {
            correlation_id.clone_into(&mut self.draft().origin.correlation_id);
        }
    }

    async fn root<E: Entity>(&self, id: &str) -> Result<Loaded<Root<E>>> {
        let key = (E::TYPE, id.to_owned());
        if let Some(loaded) = self.draft().loaded.get(&key).and_then(|any| any.downcast_ref::<Loaded<Root<E>>>()) {
            return Ok(loaded.clone());
        }
        let loaded = self.log.load::<Root<E>>(id).await?;
        if let Some((_, accepted)) =
            self.context.if_match.as_ref().filter(|(target, _)| target.eq_ignore_ascii_case(id))
            && loaded.aggregate.0.as_ref().is_some_and(|entity| self.context.scope.admits(entity))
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

    pub(crate) async fn find<E: Entity>(&self, id: &E::Id) -> Result<Option<E>> {
        Ok(self.peek(id).await?.filter(|entity| self.context.scope.admits(entity)))
    }

    /// An aggregate outside the caller's scope does not exist for them.
    pub(crate) async fn versioned<E: Entity>(&self, id: &E::Id) -> Result<Versioned<E>> {
        let Loaded { aggregate, sequence } = self.root::<E>(&id.to_string()).await?;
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
    pub(crate) async fn create<E: Entity>(&self, id: &E::Id, event: E::Event) -> Result<Versioned<E>> {
        self.handle(id, Loaded::default(), Request::Create(event)).await
    }

    pub(crate) async fn execute<E: Entity>(&self, id: &E::Id, command: E::Command) -> Result<Versioned<E>> {
        let Versioned { value, sequence } = self.versioned::<E>(id).await?;
        self.handle(id, Loaded { aggregate: Root(Some(value)), sequence }, Request::Change(command)).await
    }

    async fn handle<E: Entity>(
        &self,
        id: &E::Id,
        mut loaded: Loaded<Root<E>>,
        request: Request<E>,
    ) -> Result<Versioned<E>> {
        let claims = |root: &Root<E>| -> HashMap<String, Claim> {
            root.0.iter().flat_map(E::claims).map(|claim| (claim.key(), claim)).collect()
        };
        let (before, sink, aggregate_id) = (claims(&loaded.aggregate), EventSink::default(), id.to_string());
        loaded.aggregate.handle(request, &self.stamp(), &sink).await?;
        let (events, after) = (sink.collect().await, claims(&loaded.aggregate));
        let value =
            loaded.aggregate.0.clone().ok_or_else(|| Error::Broken(format!("that event can't begin a {}", E::TYPE)))?;

        let mut draft = self.draft();
        let metadata = Metadata { robot_id: value.audience().0.map(ToString::to_string), ..draft.origin.clone() };
        let events: Vec<NewEvent> =
            events.iter().map(|event| NewEvent::new(event, &metadata)).collect::<Result<_, _>>()?;
        let kept: HashSet<&String> = before.keys().filter(|key| after.contains_key(*key)).collect();
        draft.append.claims.extend(
            before.keys().filter(|key| !kept.contains(key)).map(|key| eventlog::Claim::Release { key: key.clone() }),
        );
        for (key, claim) in after.into_iter().filter(|(key, _)| !kept.contains(key)) {
            draft.append.claims.push(eventlog::Claim::Take { key: key.clone(), owner: aggregate_id.clone() });
            draft.claims.insert(key, claim);
        }
        let expected = loaded.sequence;
        loaded.sequence += events.len() as i64;
        draft.events += events.len() as i64;
        draft.append.streams.push(Stream {
            aggregate_type: E::TYPE,
            aggregate_id: aggregate_id.clone(),
            expected,
            events,
        });
        let sequence = loaded.sequence;
        draft.loaded.insert((E::TYPE, aggregate_id), Box::new(loaded));
        Ok(Versioned { value, sequence })
    }

    /// Stores a message with the command, to be sent once that has committed. Its cause is the event before it.
    pub(crate) fn send(&self, fact: Fact) {
        let mut draft = self.draft();
        let fact = Fact {
            cause: Some(draft.events).filter(|nth| *nth > 0),
            request_id: Some(draft.origin.correlation_id.clone()),
            ..fact
        };
        draft.append.facts.push(fact);
    }

    /// Drops the messages that the command would have sent.
    pub(crate) fn send_nothing(&self) {
        self.draft().append.facts.clear();
    }

    pub(crate) fn keep_secret(&self, name: String, value: String) {
        self.draft().append.secrets.push((name, value));
    }

    pub(crate) fn advance(&self, checkpoint: &str, from: i64, to: i64) {
        self.draft().append.checkpoints.push(Move { name: checkpoint.into(), from, to });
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
        context.run(&self.log, |unit| async move { unit.execute(id, command()).await }).await
    }
}
