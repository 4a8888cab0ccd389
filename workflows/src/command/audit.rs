//! A request's audit entry, which commits together with its command.

use std::sync::atomic::{AtomicBool, Ordering};

use retrace_domain::RobotId;
use retrace_eventlog::{NewAuditRow, now};
use serde_json::{Value, json};

/// The entry as it will be if the command commits. What the command has made is filled in then.
#[derive(Debug)]
pub struct PendingAudit {
    entry: Value,
    /// It is stored, or the request has ended without that.
    is_settled: AtomicBool,
}

/// An aggregate that a command was given to, or has made.
pub(super) struct Target {
    pub(super) aggregate_type: &'static str,
    pub(super) id: String,
    pub(super) robot_id: Option<RobotId>,
}

impl PendingAudit {
    pub fn new(entry: Value) -> Self {
        Self {
            entry,
            is_settled: AtomicBool::new(false),
        }
    }

    /// Says whether the entry is stored already. No later commit stores it.
    pub fn settle(&self) -> bool {
        self.is_settled.swap(true, Ordering::Relaxed)
    }

    /// A request that commits several times has its entry with the first.
    pub(super) fn row_for(
        &self,
        correlation_id: &str,
        targets: &[Target],
        addressee: Option<&str>,
    ) -> Option<NewAuditRow> {
        if self.is_settled.load(Ordering::Relaxed) {
            return None;
        }
        let mut entry = self.entry.clone();
        let is_of_its_type = |target: &&Target| entry["targetType"] == target.aggregate_type;
        let target = targets.iter().find(is_of_its_type).or(targets.first());
        let robot_id = target.and_then(|target| target.robot_id.as_ref());

        if entry["targetId"].is_null() {
            entry["targetId"] = json!(target.map(|target| &target.id));
        }
        if let Some(robot_id) = robot_id.map(RobotId::as_str).or(addressee) {
            entry["robotId"] = robot_id.into();
        }
        entry["correlationId"] = correlation_id.into();
        Some(NewAuditRow { at: now(), entry })
    }
}
