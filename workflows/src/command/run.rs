//! Runs a command until it commits, and makes it take effect once.
//!
//! Under an idempotency key, a command's result commits with it as JSON, in a receipt. A retry
//! reads that receipt, also after an upgrade, so the JSON shape of what a command returns must
//! never change.

use std::time::{Duration, Instant};

use retrace_domain::{Entity, Refusal};
use retrace_eventlog::{Conflict, Error as LogError, Log, Receipt};
use serde::{Serialize, de::DeserializeOwned};

use super::{Context, UnitOfWork, Versioned, append::AppendBuilder};
use crate::{Error, Result};

/// How long a command keeps losing races before it gives up.
const RETRY_WINDOW: Duration = Duration::from_secs(5);
/// The longest pause before a retry grows by this with each retry, up to `MAX_BACKOFF_MICROS`.
const BACKOFF_STEP_MICROS: u64 = 1_000;
const MAX_BACKOFF_MICROS: u64 = 20_000;

enum Commit {
    Done,
    /// Another command got there first.
    TryAgain,
}

impl Context {
    /// Runs `attempt` and commits what it did. A retry under the same key gets the first result,
    /// and does nothing.
    // This is compiled once for each use case, so its steps are not generic.
    pub(crate) async fn run<T, F>(&self, log: &Log, attempt: impl Fn(UnitOfWork) -> F) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T>>,
    {
        let mut backoff = Backoff::start();
        let stored_result = loop {
            if let Some(stored_result) = self.stored_result(log).await? {
                break stored_result;
            }

            let unit = UnitOfWork::new(log, self);
            let result = match attempt(unit.clone()).await {
                Ok(result) => result,
                Err(error) => break self.result_of_duplicate(log, error).await?,
            };

            let receipt = self.receipt_for(&result)?;
            match self.commit(&unit, receipt, &mut backoff).await? {
                Commit::Done => return Ok(result),
                Commit::TryAgain => {}
            }
        };
        Ok(serde_json::from_str(&stored_result)?)
    }

    /// Runs a command that concerns one aggregate alone. `command` makes it anew for each attempt.
    pub(crate) async fn execute<E: Entity>(
        &self,
        log: &Log,
        id: &E::Id,
        command: &(dyn Fn() -> E::Command + Sync),
    ) -> Result<Versioned<E>> {
        self.run(log, |unit| async move { unit.execute(id, command()).await })
            .await
    }

    /// What this request answered when it was first made, if it was.
    pub(crate) async fn earlier_result<T: DeserializeOwned>(&self, log: &Log) -> Result<Option<T>> {
        let Some(stored_result) = self.stored_result(log).await? else {
            return Ok(None);
        };
        Ok(Some(serde_json::from_str(&stored_result)?))
    }

    /// The JSON in this request's receipt, if it has one.
    async fn stored_result(&self, log: &Log) -> Result<Option<String>> {
        let Some(idempotency) = &self.idempotency else {
            return Ok(None);
        };
        let Some(receipt) = log.receipt(&idempotency.key).await? else {
            return Ok(None);
        };
        if receipt.fingerprint != idempotency.fingerprint {
            let detail = "this Idempotency-Key was used for another request";
            return Err(Refusal::invalid("", "idempotency_key_reused", detail).into());
        }

        self.advance_position(receipt.position);
        Ok(Some(receipt.result))
    }

    /// A refusal may be due to a duplicate of this request that has just committed. Gives that
    /// duplicate's stored result, or else the error back.
    async fn result_of_duplicate(&self, log: &Log, error: Error) -> Result<String> {
        if !matches!(error, Error::Refused(_)) {
            return Err(error);
        }
        self.stored_result(log).await?.ok_or(error)
    }

    fn receipt_for<T: Serialize>(&self, result: &T) -> Result<Option<Receipt>> {
        let Some(idempotency) = &self.idempotency else {
            return Ok(None);
        };
        Ok(Some(Receipt {
            key: idempotency.key.clone(),
            fingerprint: idempotency.fingerprint.clone(),
            result: serde_json::to_string(result)?,
            // The log fills this in.
            position: 0,
        }))
    }

    /// Appends the unit's changes. After a lost race, it returns when it is time for the next
    /// attempt.
    async fn commit(
        &self,
        unit: &UnitOfWork,
        receipt: Option<Receipt>,
        backoff: &mut Backoff,
    ) -> Result<Commit> {
        let AppendBuilder {
            mut append,
            taken_claims,
            targets,
            ..
        } = unit.take_changes();
        append.receipt = receipt;
        if let Some(audit) = &self.audit {
            let addressee = append.facts.first().map(|fact| fact.robot_id.as_str());
            append.audit = audit.row_for(&self.correlation_id, &targets, addressee);
        }

        match unit.log.append(append).await {
            Ok(position) => {
                self.advance_position(position);
                if let Some(audit) = &self.audit {
                    audit.settle();
                }
                Ok(Commit::Done)
            }
            Err(LogError::Conflict(Conflict::Claim { key, .. })) => {
                Err(taken_claims[&key].refusal().into())
            }
            Err(LogError::Conflict(Conflict::Stream(_) | Conflict::Receipt))
                if backoff.has_time_left() =>
            {
                backoff.pause().await;
                Ok(Commit::TryAgain)
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Random pauses between attempts, so that commands which collide drift apart.
struct Backoff {
    started: Instant,
    retries: u64,
}

impl Backoff {
    fn start() -> Self {
        Self {
            started: Instant::now(),
            retries: 0,
        }
    }

    fn has_time_left(&self) -> bool {
        self.started.elapsed() < RETRY_WINDOW
    }

    async fn pause(&mut self) {
        let longest_micros = (self.retries * BACKOFF_STEP_MICROS).min(MAX_BACKOFF_MICROS);
        let pause_micros = rand::random_range(0..=longest_micros);
        tokio::time::sleep(Duration::from_micros(pause_micros)).await;
        self.retries += 1;
    }
}
