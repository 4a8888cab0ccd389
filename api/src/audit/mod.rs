//! The audit trail: who did what, and who was refused.

mod auditor;
mod entry;

use retrace_domain::{DateTime, UserId, user::Role};
use retrace_eventlog::{AuditFilter, Log};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::http::{Call, List, Param, Result, Routes};
pub(crate) use auditor::Auditor;
pub(crate) use entry::AuditEntry;

/// Each is named for the field of an entry that it has to match.
const FILTERS: [Param; 6] = [
    Param::exact("actorUserId"),
    Param::exact("targetType"),
    Param::exact("targetId"),
    Param::exact("robotId"),
    Param::exact("correlationId"),
    Param::words("outcome", &["OK", "DENIED", "ERROR"]),
];

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/audit", Role::Admin, list_audit)
        .operation("listAudit", "The audit trail, newest first")
        .paged()
        .takes(&[
            Param::text("actor", "A user's name or id"),
            Param::text(
                "action",
                "An `action` such as `controlTask`, or a `verb` such as `cancel`",
            ),
        ])
        .takes(&FILTERS);
}

#[derive(Serialize, ToSchema)]
struct AuditEvent {
    timestamp: DateTime,
    // It is shown as it was stored.
    #[serde(flatten)]
    #[schema(value_type = AuditEntry)]
    entry: Value,
}

async fn list_audit(call: Call) -> Result<List<AuditEvent>> {
    let page = call.page()?;
    let mut pattern = Map::new();
    for filter in FILTERS {
        if let Some(wanted) = call.query_text(filter.name) {
            pattern.insert(filter.name.to_owned(), wanted.into());
        }
    }

    if let Some(actor) = call.query_text("actor") {
        let named = call.fleet().users.named(actor).await?;
        let id = named.map_or(actor.to_owned(), |user| user.user_id.to_string());
        pattern.insert("actorUserId".into(), id.into());
    }

    let filter = AuditFilter {
        patterns: with_action(pattern.into(), call.query_text("action")),
        robots: call.scope().robots().map(<[String]>::to_vec),
        before: page.cursor,
        from: page.from,
        to: page.to,
    };
    let rows = call.fleet().log.audit_trail(&filter, page.limit).await?;
    let rows = List::from_fetched(rows, page.limit, |row| row.position);
    Ok(rows.map(|row| AuditEvent {
        timestamp: row.at,
        entry: row.entry,
    }))
}

/// The patterns of the entries that have this as their action, or as their verb.
fn with_action(pattern: Value, action: Option<&str>) -> Vec<Value> {
    let Some(action) = action else {
        return vec![pattern];
    };
    let mut by_action = pattern.clone();
    by_action["action"] = action.into();
    let mut by_verb = pattern;
    by_verb["verb"] = action.to_lowercase().into();
    vec![by_action, by_verb]
}

/// Records what was done to a user from the server's shell.
pub async fn audit_shell(log: &Log, action: &str, user: UserId, correlation_id: String) {
    let entry = AuditEntry::of_shell_command(action, user, correlation_id);
    Auditor::new(log.clone()).record(entry, None).await;
}
