//! Who makes a request, and on what terms.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use retrace_domain::{DateTime, Refusal, RefusalKind, UserId};
use retrace_eventlog::Metadata;
use retrace_projections::Scope;
use uuid::Uuid;

use super::PendingAudit;

/// What a use case knows of the request that it serves.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// `None` when the backend acts on its own.
    pub user: Option<UserId>,
    /// The robots that the caller may see.
    pub scope: Scope,
    pub correlation_id: String,
    pub idempotency: Option<Idempotency>,
    pub if_match: Option<IfMatch>,
    /// Set to the log position that includes the command.
    pub position: Arc<AtomicI64>,
    /// When the request arrived.
    pub received_at: Option<DateTime>,
    pub audit: Option<Arc<PendingAudit>>,
}

/// Makes a request take effect once, however often it is sent.
#[derive(Debug, Clone)]
pub struct Idempotency {
    pub key: String,
    /// Tells a retry from another request under the same key.
    pub fingerprint: String,
}

/// Makes a request depend on an aggregate being as the caller last saw it.
#[derive(Debug, Clone)]
pub struct IfMatch {
    pub aggregate_id: String,
    /// The sequences at which the caller accepts the aggregate.
    pub sequences: Vec<i64>,
}

impl Context {
    /// The backend acting on its own.
    pub fn system() -> Self {
        Self {
            correlation_id: Uuid::now_v7().to_string(),
            ..Self::default()
        }
    }

    /// For the steps of a request that come before the one that takes effect. Only that one leaves
    /// a receipt.
    pub(crate) fn without_idempotency(&self) -> Self {
        Self {
            idempotency: None,
            ..self.clone()
        }
    }

    /// For a step that goes ahead whatever the caller last saw.
    pub(crate) fn without_if_match(&self) -> Self {
        Self {
            if_match: None,
            ..self.clone()
        }
    }

    /// Notes that the request's effects reach at least this far in the log.
    pub(crate) fn advance_position(&self, position: i64) {
        self.position.fetch_max(position, Ordering::Relaxed);
    }

    /// What is stored with each event of the request.
    pub(super) fn metadata(&self) -> Metadata {
        let actor = match self.user {
            Some(user) => format!("user:{user}"),
            None => "system".into(),
        };
        Metadata {
            actor,
            correlation_id: self.correlation_id.clone(),
            ..Metadata::default()
        }
    }

    /// Refuses if the caller expects this aggregate at another sequence.
    pub(super) fn check_if_match(&self, aggregate_id: &str, sequence: i64) -> Result<(), Refusal> {
        if let Some(if_match) = &self.if_match
            && if_match.aggregate_id.eq_ignore_ascii_case(aggregate_id)
            && !if_match.sequences.contains(&sequence)
        {
            let detail = format!("it has changed: its ETag is now \"{sequence}\"");
            return Err(Refusal::new(RefusalKind::Stale, "stale", detail));
        }
        Ok(())
    }
}
