//! Arranges the rows of a trace in trees, one for each request.
//!
//! A row is the child of its cause, or of its request if the cause is not in the trace. Siblings
//! are in order of time.

use std::collections::{BTreeMap, HashMap};

use retrace_domain::device::SENDER_PREFIX;
use retrace_eventlog::Fact;
use serde_json::json;

use super::{TraceNode, search::Rows};
use crate::{EventRecord, Message};

/// Deeper rows become children of their request, so that no client has to recurse without bound.
const MAX_DEPTH: usize = 24;

/// A node that has no parent yet.
struct UnplacedNode {
    node: TraceNode,
    /// The id of the node that caused it.
    cause: Option<String>,
    /// The correlation id of the request that it belongs to.
    request_id: String,
}

/// Returns the requests, each with all that followed from it.
pub(super) fn arrange(rows: Rows) -> Vec<TraceNode> {
    let nodes = nodes_in_order_of_time(rows);
    let causes = Causes::of(&nodes);

    let mut roots = Vec::new();
    let mut children_by_parent: HashMap<String, Vec<TraceNode>> = HashMap::new();
    for unplaced in nodes {
        let parent_id = match &unplaced.cause {
            Some(cause) if causes.can_be_parent(cause) => cause.clone(),
            Some(_) | None => {
                let root_id = format!("request:{}", unplaced.request_id);
                if !children_by_parent.contains_key(&root_id) {
                    roots.push(request_node(root_id.clone(), &unplaced));
                }
                root_id
            }
        };
        let siblings = children_by_parent.entry(parent_id).or_default();
        siblings.push(unplaced.node);
    }

    for root in &mut roots {
        attach_descendants(root, &mut children_by_parent);
    }
    roots
}

fn attach_descendants(
    node: &mut TraceNode,
    children_by_parent: &mut HashMap<String, Vec<TraceNode>>,
) {
    node.children = children_by_parent.remove(&node.id).unwrap_or_default();
    for child in &mut node.children {
        attach_descendants(child, children_by_parent);
    }
}

/// Of the same time, facts come before events.
fn nodes_in_order_of_time(rows: Rows) -> Vec<UnplacedNode> {
    let commands = Commands::among(&rows.facts);

    let mut nodes = Vec::new();
    for fact in rows.facts.values() {
        nodes.push(fact_node(fact, commands.answered_by(fact)));
    }
    for event in rows.events.into_values() {
        nodes.push(event_node(event));
    }
    nodes.sort_by_key(|unplaced| unplaced.node.at);
    nodes
}

fn fact_node(fact: &Fact, answered_command: Option<&Fact>) -> UnplacedNode {
    let cause = match answered_command {
        Some(command) => Some(fact_node_id(command.position)),
        None => fact.cause.map(event_node_id),
    };
    // An answer belongs to the request that sent the command.
    let sent_by = answered_command.unwrap_or(fact).request_id.as_ref();
    let request_id = sent_by.or(fact.correlation_id.as_ref());

    let (kind, actor) = if fact.outgoing {
        ("command", "system".to_owned())
    } else if fact.robot_id.starts_with(SENDER_PREFIX) {
        ("message", fact.robot_id.clone())
    } else {
        ("message", format!("robot:{}", fact.robot_id))
    };
    let node = TraceNode {
        id: fact_node_id(fact.position),
        kind,
        name: fact.subject.clone(),
        at: fact.received_at,
        actor,
        data: json!(Message::from(fact.clone())),
        reason: None,
        names: BTreeMap::new(),
        children: Vec::new(),
    };
    UnplacedNode {
        node,
        cause,
        request_id: request_id.cloned().unwrap_or_default(),
    }
}

fn event_node(event: EventRecord) -> UnplacedNode {
    let node = TraceNode {
        id: event_node_id(event.position),
        kind: "event",
        name: event.event_type.clone(),
        at: event.recorded_at,
        actor: event.actor.clone(),
        data: json!(event),
        reason: None,
        names: BTreeMap::new(),
        children: Vec::new(),
    };
    UnplacedNode {
        node,
        cause: event.cause,
        request_id: event.correlation_id,
    }
}

/// A request has no row of its own, so it takes its time and its actor from its first child.
fn request_node(id: String, first_child: &UnplacedNode) -> TraceNode {
    TraceNode {
        id,
        kind: "request",
        name: "request".into(),
        at: first_child.node.at,
        actor: first_child.node.actor.clone(),
        data: json!({"correlationId": first_child.request_id}),
        reason: None,
        names: BTreeMap::new(),
        children: Vec::new(),
    }
}

fn fact_node_id(position: i64) -> String {
    format!("fact:{position}")
}

fn event_node_id(position: i64) -> String {
    format!("event:{position}")
}

/// The commands of a trace, by each id that an answer can refer to them by.
struct Commands<'a> {
    by_id: HashMap<&'a str, &'a Fact>,
}

impl<'a> Commands<'a> {
    /// Of several commands about the same task or session, the first counts.
    fn among(facts: &'a BTreeMap<i64, Fact>) -> Self {
        let mut by_id = HashMap::new();
        for command in facts.values().filter(|fact| fact.outgoing) {
            for id in [&command.message_id, &command.about].into_iter().flatten() {
                by_id.entry(id.as_str()).or_insert(command);
            }
        }
        Self { by_id }
    }

    /// The command that a robot's message answers.
    fn answered_by(&self, fact: &Fact) -> Option<&'a Fact> {
        if fact.outgoing {
            return None;
        }
        let mut ids = [&fact.correlation_id, &fact.about].into_iter().flatten();
        ids.find_map(|id| self.by_id.get(id.as_str()).copied())
    }
}

/// The cause of every node of a trace.
struct Causes {
    by_node_id: HashMap<String, Option<String>>,
}

impl Causes {
    fn of(nodes: &[UnplacedNode]) -> Self {
        let by_node_id = nodes
            .iter()
            .map(|unplaced| (unplaced.node.id.clone(), unplaced.cause.clone()))
            .collect();
        Self { by_node_id }
    }

    fn can_be_parent(&self, node_id: &str) -> bool {
        self.by_node_id.contains_key(node_id) && self.depth(node_id) < MAX_DEPTH
    }

    /// The length of the chain of causes that ends with a node, counted up to [`MAX_DEPTH`].
    fn depth(&self, node_id: &str) -> usize {
        let mut depth = 1;
        let mut current = node_id;
        while depth < MAX_DEPTH
            && let Some(Some(cause)) = self.by_node_id.get(current)
        {
            current = cause;
            depth += 1;
        }
        depth
    }
}
