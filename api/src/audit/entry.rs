//! One entry of the audit trail. It is filled in as its request goes through the pipeline.

use axum::http::StatusCode;
use retrace_domain::{
    RobotId, UserId,
    user::{Role, User},
};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::http::{Call, Problem, Route};

/// An id in a path is the caller's own text, so only so much of it is kept.
const MAX_TARGET_ID_CHARS: usize = 200;

#[derive(Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditEntry {
    audit_event_id: String,
    actor_user_id: Option<UserId>,
    actor_username: Option<String>,
    actor_roles: Vec<Role>,
    /// The operation's id, or `hub.` and the method.
    action: String,
    target_type: String,
    pub(crate) target_id: Option<String>,
    pub(crate) robot_id: Option<RobotId>,
    /// `OK`, `DENIED` or `ERROR`.
    #[schema(value_type = String)]
    outcome: Outcome,
    pub(crate) correlation_id: String,
    #[schema(value_type = Object)]
    details: Map<String, Value>,
    /// For such a user, what is hidden answers as what is missing.
    #[serde(skip)]
    actor_is_limited: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Outcome {
    #[default]
    Ok,
    Denied,
    Error,
}

impl AuditEntry {
    pub(crate) fn of_request(route: &Route, call: &Call) -> Self {
        let mut entry = Self {
            action: route.operation_id.clone(),
            target_type: target_type_of(route.area()).to_owned(),
            target_id: target_id_of(call),
            correlation_id: call.context.correlation_id.clone(),
            ..Self::default()
        };
        if route.area() == "robots" {
            entry.robot_id = call.id().ok();
        }
        entry.add_detail("client", call.client_address.to_string());
        entry
    }

    pub(crate) fn of_hub_method(method: &str) -> Self {
        Self {
            action: format!("hub.{method}"),
            target_type: "Hub".to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn of_shell_command(action: &str, target: UserId, correlation_id: String) -> Self {
        Self {
            action: action.to_owned(),
            target_type: "User".to_owned(),
            target_id: Some(target.to_string()),
            correlation_id,
            ..Self::default()
        }
    }

    pub(crate) fn set_actor(&mut self, user: &User) {
        self.actor_user_id = Some(user.user_id);
        self.actor_username = Some(user.username.clone());
        self.actor_roles = user.roles.iter().copied().collect();
        self.actor_is_limited = !user.access.is_unlimited();
    }

    pub(super) fn is_anonymous(&self) -> bool {
        self.actor_user_id.is_none()
    }

    pub(super) fn add_detail(&mut self, name: &str, value: impl Into<Value>) {
        self.details.insert(name.to_owned(), value.into());
    }

    /// Whether a problem means that the actor may not do or see what they asked for.
    pub(crate) fn is_denied_access(&self, problem: &Problem) -> bool {
        match problem.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => true,
            StatusCode::NOT_FOUND => self.actor_is_limited,
            _ => false,
        }
    }

    /// Gives the entry its id and its outcome. No problem means success.
    pub(super) fn conclude(&mut self, problem: Option<&Problem>) {
        self.audit_event_id = uuid::Uuid::now_v7().to_string();
        let Some(problem) = problem else {
            self.outcome = Outcome::Ok;
            return;
        };
        let is_throttled = problem.status == StatusCode::TOO_MANY_REQUESTS;
        self.outcome = if is_throttled || self.is_denied_access(problem) {
            Outcome::Denied
        } else {
            Outcome::Error
        };
        self.add_detail("status", problem.status.as_u16());
        self.add_detail("code", problem.code);
    }
}

/// What the routes in an area, which is the first segment of their paths, act on.
fn target_type_of(area: &str) -> &str {
    match area {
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
}

fn target_id_of(call: &Call) -> Option<String> {
    let id: String = call.id().ok()?;
    if id.is_empty() {
        return None;
    }
    let printable = id.chars().filter(|character| !character.is_control());
    Some(printable.take(MAX_TARGET_ID_CHARS).collect())
}
