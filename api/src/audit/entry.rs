//! One entry of the audit trail. It is filled in as its request goes through the pipeline.

use axum::http::StatusCode;
use retrace_domain::{
    RobotId, UserId,
    study::Study,
    user::{Role, User},
};
use retrace_workflows::PendingAudit;
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{
    http::{Call, Problem, Route},
    resource::Resource,
};

/// An id in a path is the caller's own text, so only so much of it is kept.
const MAX_TARGET_ID_CHARS: usize = 200;
const MAX_VERB_CHARS: usize = 20;

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditEntry {
    audit_event_id: String,
    actor_user_id: Option<UserId>,
    actor_username: Option<String>,
    actor_roles: Vec<Role>,
    /// The operation's id, or `hub.` and the method.
    action: String,
    /// What was done, such as `cancel`.
    #[schema(required = false)]
    verb: String,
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

#[derive(Debug, Clone, Default, Serialize)]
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
            verb: first_word_of(&route.operation_id),
            target_type: target_type_of(route).to_owned(),
            target_id: target_id_of(call),
            correlation_id: call.context.correlation_id.clone(),
            ..Self::default()
        };
        if route.area() == "robots" {
            entry.robot_id = call.id().ok();
        }
        // What is no id may be somebody's name, which must not get into the chain.
        if route.area() == "users" && call.id::<UserId>().is_err() {
            entry.target_id = None;
        }
        entry.add_detail("client", call.client_address.to_string());
        entry
    }

    pub(crate) fn of_hub_method(method: &str) -> Self {
        Self {
            action: format!("hub.{method}"),
            verb: first_word_of(method),
            target_type: "Hub".to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn of_shell_command(action: &str, target: UserId, correlation_id: String) -> Self {
        Self {
            action: action.to_owned(),
            verb: first_word_of(action.trim_start_matches("cli.user")),
            target_type: "User".to_owned(),
            target_id: Some(target.to_string()),
            correlation_id,
            ..Self::default()
        }
    }

    /// A route such as `controlTask` is told in its body what to do.
    pub(crate) fn note_asked_action(&mut self, action: &str) {
        if action.len() <= MAX_VERB_CHARS && action.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            self.verb = action.to_lowercase();
        }
    }

    /// The entry as it is to commit with its command.
    pub(crate) fn if_successful(&self) -> PendingAudit {
        let mut entry = self.clone();
        entry.conclude(None);
        PendingAudit::new(json!(entry))
    }

    /// Who has joined, and by which method, if it is a join of the hub.
    pub(super) fn hub_join(&self) -> Option<(UserId, String)> {
        let user_id = self
            .actor_user_id
            .filter(|_| self.action.starts_with("hub."))?;
        Some((user_id, self.action.clone()))
    }

    pub(crate) fn set_actor(&mut self, user: &User) {
        self.actor_user_id = Some(user.user_id);
        self.actor_username = Some(user.username.clone());
        self.actor_roles = user.roles.iter().copied().collect();
        self.actor_is_limited = !user.access.is_unlimited();
    }

    /// The request's address is then that user's, and is erased with them.
    pub(crate) fn note_void_token_of(&mut self, user_id: UserId) {
        self.add_detail("voidTokenOf", user_id.to_string());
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

/// Of a name in camel case, in lower case.
fn first_word_of(name: &str) -> String {
    let mut letters = name.chars();
    let first = letters.next().map(|first| first.to_ascii_lowercase());
    first
        .into_iter()
        .chain(letters.take_while(char::is_ascii_lowercase))
        .collect()
}

/// What a route acts on, by the first segment of its path.
fn target_type_of(route: &Route) -> &str {
    match route.area() {
        _ if route.path.starts_with(Study::PATH) => "Study",
        "alerts" => "Alert",
        "schedules" => "Schedule",
        "webhooks" => "Webhook",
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
