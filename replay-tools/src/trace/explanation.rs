//! Gives the nodes of a trace their reasons, and the names that their ids stand for.

use std::collections::{BTreeSet, HashMap};

use retrace_domain::{ElementId, map::MapHeader, mission::Mission};
use retrace_projections::Scope;
use serde_json::Value;

use super::TraceNode;
use crate::{History, Result};

const ELEMENT_FIELDS: [&str; 6] = [
    "pointId",
    "fromPointId",
    "toPointId",
    "nodeId",
    "pathId",
    "zoneId",
];
const MISSION_FIELD: &str = "missionId";
const MAP_FIELD: &str = "mapVersionId";

/// An id in an event.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    field: &'static str,
    id: String,
}

impl History {
    pub(super) async fn explain(&self, roots: &mut [TraceNode]) {
        let mut mentions = BTreeSet::new();
        visit_all(roots, &mut |node| mentions.extend(mentions_in(node)));
        // A trace is needed most when things are broken, so it does without a read model that is.
        let names = self.names_of(&mentions).await.unwrap_or_default();

        visit_all(roots, &mut |node| {
            node.reason = reason_in(node);
            for Mention { field, id } in mentions_in(node) {
                if let Some(name) = names.get(&id).filter(|name| !name.is_empty()) {
                    node.names.insert(field.to_owned(), name.clone());
                }
            }
        });
    }

    /// By id. They are the names of today.
    async fn names_of(&self, mentions: &BTreeSet<Mention>) -> Result<HashMap<String, String>> {
        let views = &self.views;
        let mut names = HashMap::new();
        let mut element_ids: Vec<ElementId> = Vec::new();
        for Mention { field, id } in mentions {
            let Ok(ElementId(uuid)) = id.parse() else {
                continue;
            };
            let name = match *field {
                MISSION_FIELD => {
                    let row = views.get::<Mission>(&Scope::All, &uuid.into()).await?;
                    row.map(|row| row.entity.details.name)
                }
                MAP_FIELD => {
                    let row = views.get::<MapHeader>(&Scope::All, &uuid.into()).await?;
                    row.map(|row| format!("{} v{}", row.entity.name, row.entity.version))
                }
                _ => {
                    element_ids.push(uuid.into());
                    None
                }
            };
            names.extend(name.map(|name| (id.clone(), name)));
        }

        let of_elements = views.element_names(&element_ids).await?.into_iter();
        names.extend(of_elements.map(|(id, name)| (id.to_string(), name)));
        Ok(names)
    }
}

fn visit_all(nodes: &mut [TraceNode], visit: &mut dyn FnMut(&mut TraceNode)) {
    for node in nodes {
        visit(node);
        visit_all(&mut node.children, visit);
    }
}

fn mentions_in(node: &TraceNode) -> Vec<Mention> {
    if node.kind != "event" {
        return Vec::new();
    }
    let payload = &node.data["payload"];
    let mut mentions = Vec::new();
    for field in ELEMENT_FIELDS.into_iter().chain([MISSION_FIELD, MAP_FIELD]) {
        if let Some(id) = payload[field]
            .as_str()
            .or(payload["parameters"][field].as_str())
        {
            let id = id.to_owned();
            mentions.push(Mention { field, id });
        }
    }
    mentions
}

/// Events and both dialects of NATS give a reason as a code, a message or both.
fn reason_in(node: &TraceNode) -> Option<String> {
    if let Some(fault) = node.data["fault"].as_str() {
        return Some(fault.to_owned());
    }
    let payload = &node.data["payload"];
    let holders = [
        payload,
        &payload["reason"],
        &payload["error"],
        &payload["payload"],
    ];
    holders.into_iter().find_map(reason_of)
}

fn reason_of(holder: &Value) -> Option<String> {
    let first_text = |fields: &[&str]| fields.iter().find_map(|&field| holder[field].as_str());
    let code = first_text(&["code", "errorCode"]);
    let message = first_text(&["message", "errorMessage", "reason"]);
    let parts: Vec<&str> = code.into_iter().chain(message).collect();
    (!parts.is_empty()).then(|| parts.join(": "))
}
