//! A map as LIF. A two-way path is two edges.

use std::collections::HashMap;

use retrace_domain::{
    ElementId,
    map::{Element, MapVersion, PointType, Spot},
};
use serde_json::{Value, json};

use super::lif::OURS;

const VEHICLE_TYPE: &str = "Retrace";

/// The named fields of an element, `null` where it has none.
fn pick(element: &impl serde::Serialize, fields: &[&str]) -> Value {
    let all = json!(element);
    fields
        .iter()
        .map(|&field| (field, all[field].clone()))
        .collect()
}

fn edge(
    id: &str,
    name: &str,
    [start, end]: [&String; 2],
    speed_limit: Option<f64>,
    line: &[Spot],
    ours: Value,
) -> Value {
    let mut properties = json!({"vehicleTypeId": VEHICLE_TYPE, "rotationAllowed": true});
    if let Some(limit) = speed_limit {
        properties["maxSpeed"] = limit.into();
    }
    if line.len() > 2 {
        let last = line.len() - 1;
        let knots: Vec<f64> = [0]
            .into_iter()
            .chain(0..=last)
            .chain([last])
            .map(|knot| knot as f64 / last as f64)
            .collect();
        properties["trajectory"] = json!({"degree": 1, "knotVector": knots, "controlPoints": line});
    }
    json!({"edgeId": id, "edgeName": name, "startNodeId": start, "endNodeId": end, "vehicleTypeEdgeProperties": [properties], OURS: ours})
}

pub fn export_lif(map: &MapVersion) -> Value {
    let mut uses: HashMap<_, usize> = HashMap::new();
    map.elements()
        .for_each(|(_, element)| *uses.entry((element.kind(), element.name())).or_default() += 1);
    // A name serves as the id where it can.
    let ids: HashMap<ElementId, String> = map
        .elements()
        .map(|(id, element)| {
            (
                *id,
                Some(element.name())
                    .filter(|name| !name.is_empty() && uses[&(element.kind(), *name)] == 1)
                    .map_or_else(|| id.to_string(), str::to_owned),
            )
        })
        .collect();
    let mut actions: HashMap<ElementId, &[&str]> = HashMap::new();
    for (_, element) in map.elements() {
        if let Element::Point(point) = element
            && let Some(node) = point.attached_node_id
        {
            actions.insert(
                node,
                match point.r#type {
                    PointType::PickDrop => &["pick", "drop"],
                    PointType::Charge => &["startCharging"],
                    PointType::Other => &[],
                },
            );
        }
    }
    let [mut nodes, mut edges, mut stations, mut anchors] = [const { Vec::new() }; 4];
    for (id, element) in map.elements() {
        let own = &ids[id];
        match element {
            Element::Node(node) => {
                let actions: Vec<Value> = actions.get(id).into_iter().copied().flatten().map(|action| json!({"actionType": action, "requirementType": "CONDITIONAL", "blockingType": "HARD"})).collect();
                nodes.push(json!({"nodeId": own, "nodeName": node.name, "mapId": map.header.name, "nodePosition": node.spot(),
                    "vehicleTypeNodeProperties": [{"vehicleTypeId": VEHICLE_TYPE, "actions": actions}], OURS: pick(node, &["name", "isActive", "isMaintenance", "metadata"])}));
            }
            Element::Path(path) => {
                let (Some(from), Some(to), mut line) = (ids.get(&path.from_node_id), ids.get(&path.to_node_id), map.polyline(path)) else { continue };
                let ours = pick(path, &["name", "isActive", "isMaintenance", "lengthMeters", "isRestPath", "restCapacity", "restDwellPolicy", "minFollowingDistanceMeters", "metadata"]);
                edges.push(edge(own, &path.name, [from, to], path.speed_limit, &line, ours));
                line.reverse();
                edges.extend(path.two_way.then(|| edge(&format!("{own} (reverse)"), &path.name, [to, from], path.speed_limit, &line, json!({"reverseOf": own}))));
            }
            Element::Point(point) => stations.push(json!({"stationId": own, "stationName": point.name, "stationPosition": {"x": point.x, "y": point.y},
                "interactionNodeIds": Vec::from_iter(point.attached_node_id.and_then(|node| ids.get(&node))), OURS: pick(point, &["name", "type", "metadata"])})),
            Element::Anchor(anchor) => anchors.extend(ids.get(&anchor.path_id).map(|edge| { let mut anchor = json!(anchor); anchor["pathId"] = json!(edge); anchor })),
        }
    }
    let header = &map.header;
    json!({
        "metaInformation": {"projectIdentification": header.name, "creator": "Retrace", "exportTimestamp": header.published_at.unwrap_or(header.created_at), "lifVersion": "1.0.0"},
        "layouts": [{"layoutId": header.name, "layoutName": header.name, "layoutVersion": header.version.to_string(), "nodes": nodes, "edges": edges, "stations": stations, OURS: {"qrAnchors": anchors}}],
    })
}
