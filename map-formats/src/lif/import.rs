//! VDMA's Layout Interchange Format, which is in m. Its edges are directed, and each becomes a one-way path.

use std::collections::{HashMap, HashSet};

use retrace_domain::{
    Refusal,
    map::{Anchor, Element, Node, Path, Point, PointType, Spot},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Builder, Layout, refuse};

/// Under this key our own exports keep what LIF has no place for.
pub(super) const OURS: &str = "retrace";
const CURVE_SAMPLES: usize = 16;

fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    object
        .as_object()
        .and_then(|object| {
            object
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
        })
        .map_or(&Value::Null, |(_, value)| value)
}

fn list<'a>(object: &'a Value, name: &str) -> &'a [Value] {
    field(object, name).as_array().map_or(&[], Vec::as_slice)
}

fn as_text(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or_else(|| value.as_number().map(ToString::to_string))
        .filter(|text| !text.is_empty())
}

fn text(object: &Value, name: &str) -> Option<String> {
    as_text(field(object, name))
}

/// Vehicles know an element by its id, so that is its name, unless it is a mere UUID.
fn name(object: &Value, kind: &str) -> String {
    let id = text(object, &format!("{kind}Id")).unwrap_or_default();
    text(object, &format!("{kind}Name"))
        .filter(|_| kind == "station" || id.parse::<uuid::Uuid>().is_ok())
        .unwrap_or(id)
}

fn with_ours<T: Serialize + DeserializeOwned>(element: T, source: &Value) -> T {
    let (mut merged, Some(ours)) = (json!(element), field(source, OURS).as_object()) else {
        return element;
    };
    ours.iter()
        .filter(|(key, _)| *key != "reverseOf")
        .for_each(|(key, value)| merged[key] = value.clone());
    serde_json::from_value(merged).unwrap_or(element)
}

impl Builder {
    fn value(&mut self, pointer: &str, object: &Value, name: &str) -> f64 {
        self.number(&format!("{pointer}/{name}"), text(object, name).as_deref())
    }

    fn spot(&mut self, pointer: &str, object: &Value) -> Spot {
        Spot {
            x: self.value(pointer, object, "x"),
            y: self.value(pointer, object, "y"),
        }
    }

    fn lose_the_rest(&mut self, object: &Value, kept: &[&str], of: &str) {
        let rest = object
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| {
                !value.is_null()
                    && **value != json!([])
                    && *key != OURS
                    && !kept.iter().any(|kept| kept.eq_ignore_ascii_case(key))
            });
        rest.for_each(|(key, _)| self.lose(key, of));
    }

    /// A NURBS curve as a polyline: exact if it is one, and else sampled.
    fn trajectory(&mut self, pointer: &str, curve: &Value) -> Vec<Spot> {
        let controls: Vec<(Spot, f64)> = list(curve, "controlPoints")
            .iter()
            .map(|point| {
                (
                    self.spot(pointer, point),
                    field(point, "weight").as_f64().unwrap_or(1.0),
                )
            })
            .collect();
        let (degree, knots) = (
            field(curve, "degree").as_f64().unwrap_or(1.0) as usize,
            list(curve, "knotVector")
                .iter()
                .filter_map(Value::as_f64)
                .collect::<Vec<_>>(),
        );
        if degree <= 1 {
            return controls.into_iter().map(|(spot, _)| spot).collect();
        }
        if degree > 10
            || controls.len() <= degree
            || knots.len() != controls.len() + degree + 1
            || !knots.is_sorted()
        {
            self.faults.add(
                pointer,
                "invalid_value",
                "the knots, the degree and the control points do not fit together",
            );
            return Vec::new();
        }
        (1..CURVE_SAMPLES)
            .map(|sample| {
                // De Boor's algorithm, on weighted points.
                let t = knots[degree]
                    + (knots[controls.len()] - knots[degree]) * sample as f64
                        / CURVE_SAMPLES as f64;
                let span = knots
                    .partition_point(|knot| *knot <= t)
                    .clamp(degree + 1, controls.len())
                    - 1;
                let mut points: Vec<[f64; 3]> = controls[span - degree..=span]
                    .iter()
                    .map(|(spot, weight)| [spot.x * weight, spot.y * weight, *weight])
                    .collect();
                for (round, at) in
                    (1..=degree).flat_map(|round| (round..=degree).rev().map(move |at| (round, at)))
                {
                    let (low, high) = (knots[at + span - degree], knots[at + 1 + span - round]);
                    let share = (t - low) / (high - low).max(1e-12);
                    points[at] = [0, 1, 2].map(|axis| {
                        (1.0 - share) * points[at - 1][axis] + share * points[at][axis]
                    });
                }
                Spot {
                    x: points[degree][0] / points[degree][2],
                    y: points[degree][1] / points[degree][2],
                }
            })
            .collect()
    }

    fn add_edges(
        &mut self,
        at: &str,
        edges: &[Value],
    ) -> HashMap<String, retrace_domain::ElementId> {
        let ids: HashSet<String> = edges
            .iter()
            .filter_map(|edge| text(edge, "edgeId"))
            .collect();
        let twin_of = |edge| text(field(edge, OURS), "reverseOf").filter(|id| ids.contains(id));
        let (two_way, mut paths): (HashSet<String>, _) =
            (edges.iter().filter_map(twin_of).collect(), HashMap::new());
        for (index, edge) in edges
            .iter()
            .enumerate()
            .filter(|(_, edge)| twin_of(edge).is_none())
        {
            let (pointer, name, id) = (
                format!("{at}/edges/{index}"),
                name(edge, "edge"),
                text(edge, "edgeId").unwrap_or_default(),
            );
            let [Some(from), Some(to)] =
                ["startNodeId", "endNodeId"].map(|end| Some(self.nodes.get(&text(edge, end)?)?.0))
            else {
                self.lose("edges that lead out of this layout", &name);
                continue;
            };
            if from == to {
                self.lose("edges from a node to itself", &name);
                continue;
            }
            let mut path = Path {
                two_way: two_way.contains(&id),
                ..Path::new(&name, from, to)
            };
            let by_vehicle = list(edge, "vehicleTypeEdgeProperties");
            for properties in by_vehicle {
                let limit = text(properties, "maxSpeed")
                    .map(|_| self.value(&pointer, properties, "maxSpeed"));
                path.speed_limit = path.speed_limit.into_iter().chain(limit).reduce(f64::min);
                if path.points.is_empty() {
                    path.points = self.trajectory(
                        &format!("{pointer}/trajectory"),
                        field(properties, "trajectory"),
                    );
                }
                self.lose_the_rest(
                    properties,
                    &["vehicleTypeId", "maxSpeed", "trajectory"],
                    &name,
                );
            }
            self.lose_the_rest(
                edge,
                &[
                    "edgeId",
                    "edgeName",
                    "startNodeId",
                    "endNodeId",
                    "vehicleTypeEdgeProperties",
                ],
                &name,
            );
            paths.insert(id, self.add(&pointer, Element::Path(with_ours(path, edge))));
        }
        paths
    }
}

pub(super) fn read(source: &str, wanted: Option<&str>) -> Result<Layout, Refusal> {
    if source.contains("\\u0000") {
        return Err(refuse("malformed", "text must not hold NUL"));
    }
    let file: Value = serde_json::from_str(source)
        .map_err(|error| refuse("malformed", format!("the JSON can't be read: {error}")))?;
    let layouts = list(&file, "layouts");
    let ids: Vec<String> = layouts
        .iter()
        .map(|layout| text(layout, "layoutId").unwrap_or_default())
        .collect();
    let chosen = match (wanted, ids.len()) {
        (_, 0) => {
            return Err(refuse(
                "unknown_format",
                "the JSON is not LIF: it has no layouts",
            ));
        }
        (None, 1) => 0,
        (None, _) => {
            return Err(Refusal::invalid(
                "/layout",
                "layout_required",
                format!("choose one of the file's layouts: {}", ids.join(", ")),
            ));
        }
        (Some(wanted), _) => ids
            .iter()
            .position(|id| id == wanted)
            .or_else(|| ids.iter().position(|id| id.eq_ignore_ascii_case(wanted)))
            .ok_or_else(|| {
                Refusal::invalid(
                    "/layout",
                    "layout_not_found",
                    format!("the file's layouts are: {}", ids.join(", ")),
                )
            })?,
    };
    let (layout, at, mut builder) = (
        &layouts[chosen],
        format!("/layouts/{chosen}"),
        Builder::default(),
    );
    ids.iter()
        .filter(|id| **id != ids[chosen])
        .for_each(|id| builder.lose("other layouts", id));

    let (mut uses, mut vehicle_types) = (HashMap::new(), std::collections::BTreeSet::new());
    for (index, node) in list(layout, "nodes").iter().enumerate() {
        let (pointer, name, id) = (
            format!("{at}/nodes/{index}"),
            name(node, "node"),
            text(node, "nodeId").unwrap_or_default(),
        );
        let Spot { x, y } = builder.spot(
            &format!("{pointer}/nodePosition"),
            field(node, "nodePosition"),
        );
        builder.add_node(&pointer, &id, with_ours(Node::new(&name, x, y), node))?;
        builder.lose_the_rest(
            node,
            &[
                "nodeId",
                "nodeName",
                "mapId",
                "nodePosition",
                "vehicleTypeNodeProperties",
            ],
            &name,
        );
        for properties in list(node, "vehicleTypeNodeProperties") {
            vehicle_types.extend(text(properties, "vehicleTypeId"));
            builder.lose_the_rest(properties, &["vehicleTypeId"], &name);
            let charges = list(properties, "actions")
                .iter()
                .filter_map(|action| text(action, "actionType"))
                .any(|action| action.to_lowercase().contains("charg"));
            if charges {
                uses.insert(id.clone(), PointType::Charge);
            }
        }
    }
    if vehicle_types.len() > 1 {
        vehicle_types.iter().for_each(|name| {
            builder.lose(
                "differences between vehicle types, so every robot may use every path",
                name,
            )
        });
    }
    let paths = builder.add_edges(&at, list(layout, "edges"));
    for (index, station) in list(layout, "stations").iter().enumerate() {
        let (pointer, name) = (format!("{at}/stations/{index}"), name(station, "station"));
        let nodes: Vec<String> = list(station, "interactionNodeIds")
            .iter()
            .filter_map(as_text)
            .collect();
        let attached = nodes
            .iter()
            .find_map(|id| builder.nodes.get(id))
            .map(|(id, node)| (*id, node.spot()));
        let position = Some(field(station, "stationPosition"))
            .filter(|position| position.is_object())
            .map(|position| builder.spot(&format!("{pointer}/stationPosition"), position));
        let Some(Spot { x, y }) = position.or(attached.map(|(_, spot)| spot)) else {
            builder.lose("stations with no node in this layout", &name);
            continue;
        };
        if nodes.len() > 1 {
            builder.lose("interaction nodes beyond the first", &name);
        }
        builder.lose_the_rest(
            station,
            &[
                "stationId",
                "stationName",
                "interactionNodeIds",
                "stationPosition",
            ],
            &name,
        );
        let r#type = nodes
            .iter()
            .find_map(|id| uses.get(id))
            .copied()
            .unwrap_or(PointType::PickDrop);
        let point = Point {
            name,
            r#type,
            x,
            y,
            attached_node_id: attached.map(|(id, _)| id),
            metadata: Some(json!({"stationId": text(station, "stationId")})),
        };
        builder.add(&pointer, Element::Point(with_ours(point, station)));
    }
    for anchor in list(field(layout, OURS), "qrAnchors") {
        let mut anchor = anchor.clone();
        if let Some(path) = text(&anchor, "pathId").and_then(|edge| paths.get(&edge)) {
            anchor["pathId"] = json!(path);
        }
        if let Some(anchor) = builder.faults.read::<Anchor>(&at, anchor) {
            builder.add(&at, Element::Anchor(anchor));
        }
    }
    builder.finish(&text(layout, "layoutName").unwrap_or_else(|| ids[chosen].clone()))
}
