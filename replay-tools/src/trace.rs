//! Everything that followed from one request: its events, the commands they sent, and the robots' answers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use retrace_domain::{
    DateTime, Entity, Root, execution::Execution, task::Task, teach::TeachSession, user::User,
};
use retrace_eventlog::{EventFilter, Fact, FactFilter};
use retrace_projections::Scope;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{EventRecord, History, Message, Result};

const MAX_ROWS: usize = 5000;
/// Deeper causes hang from the request, so that no client has to recurse without bound.
const MAX_DEPTH: usize = 24;
/// The aggregates that are one piece of work from their first event to their last.
const WORK: [&str; 3] = [Execution::TYPE, Task::TYPE, TeachSession::TYPE];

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
    #[schema(no_recursion)]
    pub children: Vec<TraceNode>,
}

impl History {
    /// `id` is a correlation id, or that of an execution, a task, a session or any other aggregate.
    /// Only an Admin is shown events of users.
    pub async fn trace(&self, scope: &Scope, is_admin: bool, id: &str) -> Result<Option<Trace>> {
        let (mut events, mut facts) = (BTreeMap::new(), BTreeMap::new());
        let (mut wanted, mut seen) = (vec![id.to_owned()], BTreeSet::from([id.to_owned()]));
        while !wanted.is_empty() && events.len().max(facts.len()) < MAX_ROWS {
            let mut leads = Vec::new();
            for filter in [
                EventFilter {
                    aggregate_ids: wanted.clone(),
                    ..EventFilter::default()
                },
                EventFilter {
                    correlation_ids: wanted.clone(),
                    ..EventFilter::default()
                },
            ] {
                for event in self
                    .events(scope, filter, MAX_ROWS)
                    .await?
                    .into_iter()
                    .filter(|event| is_admin || event.aggregate_type != User::TYPE)
                {
                    if event.sequence == 1 && WORK.contains(&event.aggregate_type.as_str()) {
                        leads.push(event.aggregate_id.clone());
                    }
                    leads.push(event.correlation_id.clone());
                    events.insert(event.position, event);
                }
            }
            for fact in self
                .log
                .facts(
                    &FactFilter {
                        mentioning: wanted,
                        robots: scope.robots().map(<[_]>::to_vec),
                        ..FactFilter::default()
                    },
                    MAX_ROWS,
                )
                .await?
            {
                if fact.outgoing {
                    leads.extend(fact.message_id.iter().chain(&fact.request_id).cloned());
                }
                facts.insert(fact.position, fact);
            }
            wanted = leads
                .into_iter()
                .filter(|lead| !lead.is_empty() && seen.insert(lead.clone()))
                .collect();
        }
        if events.is_empty() && facts.is_empty() {
            return Ok(None);
        }
        let truncated = events.len().max(facts.len()) >= MAX_ROWS;
        let mut roots = grow(events, facts);
        let mut names = HashMap::new();
        for root in &mut roots {
            self.name_request(root, &mut names).await?;
        }
        Ok(Some(Trace {
            id: id.to_owned(),
            truncated,
            roots,
        }))
    }

    /// The audit trail knows what was asked for and by whom, also where that led to no event.
    async fn name_request(
        &self,
        request: &mut TraceNode,
        names: &mut HashMap<String, String>,
    ) -> Result<()> {
        let pattern = json!({"correlationId": request.data["correlationId"]});
        if let Some(row) = self
            .log
            .audit_trail(&pattern, None, None, (None, None), 100)
            .await?
            .pop()
        {
            request.name = row.entry["action"].as_str().unwrap_or("request").to_owned();
            request.actor = row.entry["actorUserId"]
                .as_str()
                .map_or(request.actor.clone(), |user| format!("user:{user}"));
        }
        if let Some(user) = request.actor.strip_prefix("user:") {
            if !names.contains_key(user) {
                names.insert(
                    user.to_owned(),
                    self.log
                        .load::<Root<User>>(user)
                        .await?
                        .aggregate
                        .0
                        .map(|user| user.username)
                        .unwrap_or_default(),
                );
            }
            request.data["username"] = names[user].as_str().into();
        }
        Ok(())
    }
}

/// Hangs each row from its cause, or else from its request.
fn grow(events: BTreeMap<i64, EventRecord>, facts: BTreeMap<i64, Fact>) -> Vec<TraceNode> {
    let mut commands: HashMap<&String, &Fact> = HashMap::new();
    for fact in facts.values().filter(|fact| fact.outgoing) {
        for key in fact.message_id.iter().chain(&fact.about) {
            commands.entry(key).or_insert(fact);
        }
    }
    // Each node with its cause and its request.
    let mut nodes: Vec<(TraceNode, Option<String>, String)> = Vec::new();
    for fact in facts.values() {
        let answered = fact
            .correlation_id
            .iter()
            .chain(&fact.about)
            .find_map(|key| commands.get(key))
            .filter(|_| !fact.outgoing);
        let cause = answered
            .map(|command| format!("fact:{}", command.position))
            .or(fact.cause.map(|position| format!("event:{position}")));
        let request = answered
            .unwrap_or(&fact)
            .request_id
            .clone()
            .or(fact.correlation_id.clone())
            .unwrap_or_default();
        let (kind, actor) = if fact.outgoing {
            ("command", "system".into())
        } else {
            ("message", format!("robot:{}", fact.robot_id))
        };
        let data = json!(Message::from(fact.clone()));
        nodes.push((
            TraceNode {
                id: format!("fact:{}", fact.position),
                kind,
                name: fact.subject.clone(),
                at: fact.received_at,
                actor,
                data,
                children: Vec::new(),
            },
            cause,
            request,
        ));
    }
    for event in events.into_values() {
        let node = TraceNode {
            id: format!("event:{}", event.position),
            kind: "event",
            name: event.event_type.clone(),
            at: event.recorded_at,
            actor: event.actor.clone(),
            data: json!(event),
            children: Vec::new(),
        };
        nodes.push((node, event.cause, event.correlation_id));
    }
    nodes.sort_by_key(|(node, ..)| node.at);

    let causes: HashMap<String, Option<String>> = nodes
        .iter()
        .map(|(node, cause, _)| (node.id.clone(), cause.clone()))
        .collect();
    let depth = |id: &String| {
        std::iter::successors(Some(id), |id| causes.get(*id)?.as_ref())
            .take(MAX_DEPTH)
            .count()
    };
    let (mut roots, mut children): (Vec<TraceNode>, HashMap<String, Vec<TraceNode>>) =
        Default::default();
    for (node, cause, request) in nodes {
        let parent = cause
            .filter(|cause| causes.contains_key(cause) && depth(cause) < MAX_DEPTH)
            .unwrap_or_else(|| format!("request:{request}"));
        if parent.starts_with("request:") && !children.contains_key(&parent) {
            roots.push(TraceNode {
                id: parent.clone(),
                kind: "request",
                name: "request".into(),
                at: node.at,
                actor: node.actor.clone(),
                data: json!({"correlationId": request}),
                children: Vec::new(),
            });
        }
        children.entry(parent).or_default().push(node);
    }
    fn adopt(node: &mut TraceNode, children: &mut HashMap<String, Vec<TraceNode>>) {
        node.children = children.remove(&node.id).unwrap_or_default();
        node.children
            .iter_mut()
            .for_each(|child| adopt(child, children));
    }
    roots.iter_mut().for_each(|root| adopt(root, &mut children));
    roots
}
