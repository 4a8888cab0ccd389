//! The audit trail: who did what, and who was refused.

mod auditor;
mod entry;

use retrace_domain::{DateTime, UserId, user::Role};
use retrace_eventlog::Log;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::http::{Call, List, Param, Result, Routes};
pub(crate) use auditor::Auditor;
pub(crate) use entry::AuditEntry;

/// Each is named for the field of an entry that it has to match.
const FILTERS: [Param; 7] = [
    Param::exact("actorUserId"),
    Param::exact("action"),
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

    let pattern = Value::Object(pattern);
    let robots = call.scope().robots();
    let period = (page.from, page.to);
    let log = &call.fleet().log;
    let rows = log
        .audit_trail(&pattern, robots, page.cursor, period, page.limit)
        .await?;

    let rows = List::from_fetched(rows, page.limit, |row| row.position);
    Ok(rows.map(|row| AuditEvent {
        timestamp: row.at,
        entry: row.entry,
    }))
}

/// Records what was done to a user from the server's shell.
pub async fn audit_shell(log: &Log, action: &str, user: UserId, correlation_id: String) {
    let entry = AuditEntry::of_shell_command(action, user, correlation_id);
    Auditor::new(log.clone()).record(entry, None).await;
}
