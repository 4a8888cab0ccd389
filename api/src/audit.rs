//! The audit trail: who did what, and who was refused.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use retrace_domain::{
    DateTime, RobotId, UserId,
    user::{Role, User},
};
use retrace_eventlog::{Log, now};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use crate::http::{Call, List, Param, Problem, Result, Route, Routes};

/// Requests from nobody get this many entries at once, and then one a minute. The rest are counted.
const ANONYMOUS_BURST: NonZeroU32 = NonZeroU32::new(200).unwrap();
const ANONYMOUS_PER_HOUR: NonZeroU32 = NonZeroU32::new(60).unwrap();
/// An answer waits this long for its entry to be on disk.
const PATIENCE: Duration = Duration::from_millis(500);
/// This many entries wait in memory while Postgres is away. Further ones go to the server's log.
const MAX_UNSTORED: usize = 10_000;
const FILTERS: [&str; 6] = [
    "actorUserId",
    "action",
    "targetType",
    "targetId",
    "robotId",
    "correlationId",
];

pub(crate) fn routes(routes: &mut Routes) {
    routes
        .plain(
            Role::Admin,
            "GET /audit listAudit The audit trail, newest first",
            list,
        )
        .paged()
        .takes(FILTERS.map(|name| Param::text(name, "An exact match")))
        .takes([Param::word("outcome", &["OK", "DENIED", "ERROR"])]);
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = AuditEntry)]
pub(crate) struct Entry {
    audit_event_id: String,
    actor_user_id: Option<UserId>,
    actor_username: Option<String>,
    actor_roles: Vec<Role>,
    /// The operation's id, or `hub.` and the method.
    pub(crate) action: String,
    pub(crate) target_type: String,
    pub(crate) target_id: Option<String>,
    pub(crate) robot_id: Option<RobotId>,
    /// `OK`, `DENIED` or `ERROR`.
    outcome: String,
    pub(crate) correlation_id: String,
    #[schema(value_type = Object)]
    details: Map<String, Value>,
    /// For such a user, what is hidden answers as what is missing.
    #[serde(skip)]
    actor_is_limited: bool,
}

#[derive(Serialize, ToSchema)]
struct AuditEvent {
    timestamp: DateTime,
    #[serde(flatten)]
    entry: Entry,
}

impl Entry {
    pub(crate) fn begin(&mut self, route: &Route, call: &Call) {
        let area = route.path.split('/').nth(1).unwrap_or_default();
        self.target_type = match area {
            "auth" | "users" => "User",
            "missions" => "Mission",
            "teach" => "TeachSession",
            "executions" => "Execution",
            "tasks" => "Task",
            "robots" => "Robot",
            "replay" => "ReplaySession",
            "maps" => "MapVersion",
            other => other,
        }
        .into();
        self.action.clone_from(&route.name);
        self.correlation_id.clone_from(&call.context.correlation_id);
        self.target_id = call
            .id::<String>()
            .ok()
            .filter(|id| !id.is_empty())
            .map(|id| id.chars().filter(|c| !c.is_control()).take(200).collect());
        self.robot_id = call.id().ok().filter(|_| area == "robots");
        self.details
            .insert("client".into(), call.client.to_string().into());
    }

    pub(crate) fn hub(method: &str, target: Option<&str>) -> Self {
        Self {
            action: format!("hub.{method}"),
            target_type: "Hub".into(),
            target_id: target.map(str::to_owned),
            ..Self::default()
        }
    }

    pub(crate) fn by(&mut self, user: &User) {
        (
            self.actor_user_id,
            self.actor_username,
            self.actor_is_limited,
        ) = (
            Some(user.user_id),
            Some(user.username.clone()),
            !user.access.is_unlimited(),
        );
        self.actor_roles = user.roles.iter().copied().collect();
    }
}

pub(crate) struct Auditor {
    anonymous: DefaultDirectRateLimiter,
    unrecorded: AtomicU64,
    unstored: Arc<Semaphore>,
}

impl Default for Auditor {
    fn default() -> Self {
        Self {
            anonymous: RateLimiter::direct(
                Quota::per_hour(ANONYMOUS_PER_HOUR).allow_burst(ANONYMOUS_BURST),
            ),
            unrecorded: AtomicU64::new(0),
            unstored: Arc::new(Semaphore::new(MAX_UNSTORED)),
        }
    }
}

impl Auditor {
    /// A good outcome has the id of what was created, if anything.
    pub(crate) async fn conclude(
        &self,
        log: &Log,
        mut entry: Entry,
        reads_only: bool,
        outcome: Result<Option<String>, &Problem>,
    ) {
        entry.target_id = entry.target_id.or(outcome.clone().unwrap_or_default());
        if !reads_only
            || outcome.as_ref().is_err_and(|problem| {
                matches!(problem.status, 401 | 403)
                    || (problem.status == 404 && entry.actor_is_limited)
            })
        {
            self.record(log, entry, outcome.err()).await;
        }
    }

    pub(crate) async fn record(&self, log: &Log, mut entry: Entry, problem: Option<&Problem>) {
        if entry.actor_user_id.is_none() {
            if self.anonymous.check().is_err() {
                self.unrecorded.fetch_add(1, Ordering::Relaxed);
                return;
            }
            entry.details.insert(
                "unrecordedBefore".into(),
                self.unrecorded.swap(0, Ordering::Relaxed).into(),
            );
        }
        entry.audit_event_id = uuid::Uuid::now_v7().to_string();
        entry.outcome = match problem.map(|problem| problem.status) {
            None => "OK",
            Some(401 | 403 | 429) => "DENIED",
            Some(404) if entry.actor_is_limited => "DENIED",
            Some(_) => "ERROR",
        }
        .into();
        if let Some(problem) = problem {
            entry.details.extend([
                ("status".into(), problem.status.into()),
                ("code".into(), problem.code.into()),
            ]);
        }
        let is_reachable = !log.is_away();
        let (log, at, entry, place) = (
            log.clone(),
            now(),
            json!(entry),
            self.unstored.clone().try_acquire_owned(),
        );
        let written = tokio::spawn(async move {
            while let Err(error) = log.audit(at, entry.clone()).await {
                if place.is_err() || !error.is_transient() {
                    return tracing::error!(%error, %entry, "an audit entry could not be stored");
                }
                tokio::time::sleep(PATIENCE).await;
            }
        });
        if is_reachable {
            let _ = tokio::time::timeout(PATIENCE, written).await;
        }
    }
}

/// Records what was done to a user from the server's shell.
pub async fn audit_shell(log: &Log, action: &str, user: UserId, correlation_id: String) {
    let entry = Entry {
        action: action.into(),
        target_type: "User".into(),
        target_id: Some(user.to_string()),
        correlation_id,
        ..Entry::default()
    };
    Auditor::default().record(log, entry, None).await;
}

async fn list(call: Call) -> Result<List<AuditEvent>> {
    let page = call.page()?;
    let pattern: Value = FILTERS
        .into_iter()
        .chain(["outcome"])
        .filter_map(|name| Some((name, call.text(name)?)))
        .collect();
    let rows = call
        .fleet()
        .log
        .audit_trail(
            &pattern,
            call.scope().robots(),
            page.cursor,
            (page.from, page.to),
            page.limit,
        )
        .await?;
    Ok(
        List::page(rows, page.limit, |row| row.position).map(|row| AuditEvent {
            timestamp: row.at,
            entry: serde_json::from_value(row.entry).unwrap_or_default(),
        }),
    )
}
