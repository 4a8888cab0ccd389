//! Everything that followed from one request: its events, the commands that they sent, and the
//! robots' answers.
//!
//! A trace is made in four steps: search the log for the related rows, arrange them in trees by
//! cause, name the request at the root of each tree, and explain each node.

mod explanation;
mod search;
mod tree;

use std::collections::{BTreeMap, HashMap};

use futures::future::BoxFuture;
use retrace_domain::{DateTime, Root, user::User};
use retrace_eventlog::AuditFilter;
use retrace_projections::Scope;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{History, Result};
use search::Search;

/// How many of a request's audit rows are read, newest first, to find its earliest.
const MAX_AUDIT_ROWS: usize = 100;

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    pub id: String,
    /// It had more than 5,000 events or messages, and shows the first.
    pub truncated: bool,
    pub roots: Vec<TraceNode>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TraceNode {
    /// `request:CORRELATION`, `event:POSITION` or `fact:POSITION`.
    pub id: String,
    /// `request`, `event`, `command` (to a robot) or `message` (from one).
    pub kind: &'static str,
    /// An event type, a subject, or what was asked for.
    pub name: String,
    pub at: DateTime,
    pub actor: String,
    pub data: Value,
    /// Why something failed, waited or was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the ids in it stand for, by their fields, such as `toPointId`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    #[schema(no_recursion)]
    pub children: Vec<TraceNode>,
}

impl History {
    /// `id` is a correlation id, or that of an execution, a task, a session or any other aggregate.
    /// Only an Admin is shown events of users. There is no trace if nothing mentions the id.
    pub fn trace<'a>(
        &'a self,
        scope: &'a Scope,
        is_admin: bool,
        id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Trace>>> {
        Box::pin(async move {
            let search = Search {
                history: self,
                scope,
                includes_user_events: is_admin,
            };
            let rows = search.rows_related_to(id).await?;
            if rows.is_empty() {
                return Ok(None);
            }

            let truncated = rows.is_full();
            let mut roots = tree::arrange(rows);

            let mut usernames = HashMap::new();
            for request in &mut roots {
                self.name_request(request).await?;
                self.add_username(request, &mut usernames).await?;
            }
            self.explain(&mut roots).await;
            Ok(Some(Trace {
                id: id.to_owned(),
                truncated,
                roots,
            }))
        })
    }

    /// The audit trail knows what was asked for and by whom, also where that led to no event.
    async fn name_request(&self, request: &mut TraceNode) -> Result<()> {
        let filter = AuditFilter {
            patterns: vec![json!({"correlationId": request.data["correlationId"]})],
            ..AuditFilter::default()
        };
        let newest_first = self.log.audit_trail(&filter, MAX_AUDIT_ROWS).await?;
        let Some(earliest) = newest_first.last() else {
            return Ok(());
        };

        let action = earliest.entry["action"].as_str();
        request.name = action.unwrap_or("request").to_owned();
        if let Some(verb) = earliest.entry.get("verb") {
            request.data["verb"] = verb.clone();
        }
        if let Some(user_id) = earliest.entry["actorUserId"].as_str() {
            request.actor = format!("user:{user_id}");
        }
        Ok(())
    }

    /// Says who made the request, if a user did. `usernames` caches the names by user id.
    async fn add_username(
        &self,
        request: &mut TraceNode,
        usernames: &mut HashMap<String, String>,
    ) -> Result<()> {
        let Some(user_id) = request.actor.strip_prefix("user:") else {
            return Ok(());
        };
        if !usernames.contains_key(user_id) {
            let loaded = self.log.load::<Root<User>>(user_id).await?;
            let username = loaded.aggregate.into_entity().map(|user| user.username);
            usernames.insert(user_id.to_owned(), username.unwrap_or_default());
        }
        request.data["username"] = usernames[user_id].as_str().into();
        Ok(())
    }
}
