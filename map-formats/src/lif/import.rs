//! Reads one layout of a LIF file. Each edge becomes a one-way path, and each station a point.

use std::collections::{BTreeSet, HashMap, HashSet};

use retrace_domain::{
    ElementId, Refusal,
    map::{Anchor, Element, Node, Path, Point, PointType, Spot},
};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{
    actions,
    choice::{choose_floor, choose_layout},
    extension::{self, EXTENSION_KEY, with_extension},
    json::Json,
    unparsed::{Fields, Unparsed},
};
use crate::{
    Layout, LayoutChoice,
    builder::{LayoutBuilder, require_room_for},
    invalid_file,
    nurbs::{ControlPoint, Curve},
};

// The keys of each kind of object that give no warning.
const NODE_KEYS: &[&str] = &[
    "nodeId",
    "nodeName",
    "mapId",
    "nodePosition",
    "vehicleTypeNodeProperties",
];
const NODE_PROPERTY_KEYS: &[&str] = &["vehicleTypeId"];
const EDGE_KEYS: &[&str] = &[
    "edgeId",
    "edgeName",
    "startNodeId",
    "endNodeId",
    "vehicleTypeEdgeProperties",
];
const EDGE_PROPERTY_KEYS: &[&str] = &["vehicleTypeId", "maxSpeed", "trajectory"];
const STATION_KEYS: &[&str] = &[
    "stationId",
    "stationName",
    "interactionNodeIds",
    "stationPosition",
];

pub(crate) fn read(text: &str, choice: &LayoutChoice) -> Result<Layout, Refusal> {
    // Postgres can't store NUL in JSON.
    if text.contains("\\u0000") {
        return Err(invalid_file("malformed", "text must not hold NUL"));
    }
    let layouts = Unparsed::new(text)?.fields().list("layouts");
    let layouts: Vec<Fields<'_>> = layouts.into_iter().map(Unparsed::fields).collect();
    let layout_ids: Vec<String> = layouts
        .iter()
        .map(|layout| layout.text("layoutId").unwrap_or_default())
        .collect();

    let index = choose_layout(&layout_ids, choice.layout_id.as_deref())?;
    let layout = &layouts[index];
    let layout_id = &layout_ids[index];

    let nodes = extension::with_inactive(layout, "nodes");
    let floor = choose_floor(&nodes, choice.map_id.as_deref())?;
    let mut name = layout.text("layoutName").unwrap_or(layout_id.clone());
    match &floor {
        Some(floor) => name = format!("{name} {floor}"),
        None => require_room_for(nodes.len())?,
    }

    let mut reader = LayoutReader {
        floor,
        ..LayoutReader::default()
    };
    for other_id in layout_ids.iter().filter(|&id| id != layout_id) {
        reader
            .builder
            .warn("The other layouts were left out", other_id);
    }
    reader.add_layout(&format!("/layouts/{index}"), layout, &nodes)?;
    reader.builder.finish(&name)
}

/// Reads nodes before what refers to them, and keeps what the later steps need to know of the
/// earlier.
#[derive(Default)]
struct LayoutReader {
    builder: LayoutBuilder,
    /// The `mapId` to keep to, if the layout has several.
    floor: Option<String>,
    /// The ids of the vehicle types that the nodes name.
    vehicle_types: BTreeSet<String>,
    /// The file's ids of the nodes that have a charging action.
    charging_nodes: HashSet<String>,
    /// By the file's id of the node: the parameters of each of its types of action.
    action_parameters: HashMap<String, Map<String, Value>>,
    /// The path that each edge has become, by the file's id of the edge.
    paths: HashMap<String, ElementId>,
}

impl LayoutReader {
    fn add_layout(
        &mut self,
        pointer: &str,
        layout: &Fields<'_>,
        nodes: &[Unparsed<'_>],
    ) -> Result<(), Refusal> {
        for (index, node) in nodes.iter().enumerate() {
            let node = node.parse()?;
            self.add_node(&format!("{pointer}/nodes/{index}"), Json::new(&node))?;
        }
        self.leave_out_vehicle_types();

        self.add_edges(pointer, &extension::with_inactive(layout, "edges"))?;

        let stations = extension::with_inactive(layout, "stations");
        for (index, station) in stations.iter().enumerate() {
            let station = station.parse()?;
            self.add_station(&format!("{pointer}/stations/{index}"), Json::new(&station));
        }
        for anchor in extension::qr_anchors(layout) {
            self.add_anchor(pointer, Json::new(&anchor.parse()?));
        }
        Ok(())
    }

    fn add_node(&mut self, pointer: &str, source: Json<'_>) -> Result<(), Refusal> {
        let id = source.text("nodeId").unwrap_or_default();
        let name = element_name(&id, source.text("nodeName"));

        if let Some(map_id) = source.text("mapId")
            && self.floor.as_ref().is_some_and(|floor| *floor != map_id)
        {
            let warning = "The nodes with another mapId were left out, and can be imported apart";
            self.builder.warn(warning, &map_id);
            return Ok(());
        }

        let position = source.field("nodePosition");
        let Spot { x, y } = self.spot(&format!("{pointer}/nodePosition"), position);
        let node = with_extension(Node::new(&name, x, y), source);
        self.builder.add_node(pointer, &id, node)?;
        self.leave_out_other_keys(source, NODE_KEYS, &name);

        for properties in source.list("vehicleTypeNodeProperties") {
            if let Some(vehicle_type) = properties.text("vehicleTypeId") {
                self.vehicle_types.insert(vehicle_type);
            }
            if actions::has_charging(properties) {
                self.charging_nodes.insert(id.clone());
            }
            for (action_type, parameters) in actions::parameters_by_type(properties) {
                let of_node = self.action_parameters.entry(id.clone()).or_default();
                of_node.entry(action_type).or_insert(parameters);
            }
            self.leave_out_other_keys(properties, NODE_PROPERTY_KEYS, &name);
        }
        Ok(())
    }

    fn leave_out_vehicle_types(&mut self) {
        if self.vehicle_types.len() <= 1 {
            return;
        }
        let warning = "Vehicle types are not told apart, so every robot may use every path";
        for vehicle_type in &self.vehicle_types {
            self.builder.warn(warning, vehicle_type);
        }
    }

    /// Our exports write a two-way path as an edge and its reverse. Those two become one path
    /// again.
    fn add_edges(&mut self, pointer: &str, edges: &[Unparsed<'_>]) -> Result<(), Refusal> {
        let mut edge_ids = HashSet::new();
        let mut forward_ids = Vec::new();
        for edge in edges {
            let edge = edge.fields();
            edge_ids.extend(edge.text("edgeId"));
            forward_ids.push(extension::reverse_of(&edge));
        }
        let two_way_ids: HashSet<String> = forward_ids.iter().flatten().cloned().collect();

        for (index, (edge, forward_id)) in edges.iter().zip(forward_ids).enumerate() {
            let is_reverse = forward_id.is_some_and(|id| edge_ids.contains(&id));
            if !is_reverse {
                let pointer = format!("{pointer}/edges/{index}");
                self.add_edge(&pointer, Json::new(&edge.parse()?), &two_way_ids);
            }
        }
        Ok(())
    }

    fn add_edge(&mut self, pointer: &str, source: Json<'_>, two_way_ids: &HashSet<String>) {
        let id = source.text("edgeId").unwrap_or_default();
        let name = element_name(&id, source.text("edgeName"));

        let start = self.edge_end(source, "startNodeId");
        let end = self.edge_end(source, "endNodeId");
        let (Some(from), Some(to)) = (start, end) else {
            self.builder
                .warn("An edge that leads off this map was left out", &name);
            return;
        };
        if from == to {
            self.builder
                .warn("An edge from a node to itself was left out", &name);
            return;
        }

        let mut path = Path::new(&name, from, to);
        path.two_way = two_way_ids.contains(&id);
        for properties in source.list("vehicleTypeEdgeProperties") {
            self.apply_edge_properties(pointer, properties, &mut path);
        }
        self.leave_out_other_keys(source, EDGE_KEYS, &name);

        let path = with_extension(path, source);
        let path_id = self.builder.add(pointer, Element::Path(path));
        self.paths.insert(id, path_id);
    }

    fn edge_end(&self, edge: Json<'_>, key: &str) -> Option<ElementId> {
        let node_id = edge.text(key)?;
        self.builder.node(&node_id).map(|node| node.id)
    }

    /// A path gets the lowest speed limit of all vehicle types, and the first trajectory.
    fn apply_edge_properties(&mut self, pointer: &str, properties: Json<'_>, path: &mut Path) {
        if properties.text("maxSpeed").is_some() {
            let limit = self.number(pointer, properties, "maxSpeed");
            let lowest = path.speed_limit.map_or(limit, |earlier| earlier.min(limit));
            path.speed_limit = Some(lowest);
        }
        if path.points.is_empty() {
            let trajectory = properties.field("trajectory");
            path.points = self.polyline(&format!("{pointer}/trajectory"), trajectory);
        }
        self.leave_out_other_keys(properties, EDGE_PROPERTY_KEYS, &path.name);
    }

    /// The polyline of a trajectory, which is empty if that is absent.
    fn polyline(&mut self, pointer: &str, trajectory: Json<'_>) -> Vec<Spot> {
        let mut control_points = Vec::new();
        for point in trajectory.list("controlPoints") {
            control_points.push(ControlPoint {
                spot: self.spot(pointer, point),
                weight: point.field("weight").as_number().unwrap_or(1.0),
            });
        }
        let degree = trajectory.field("degree").as_number().unwrap_or(1.0);
        let knots = trajectory.list("knotVector");
        let curve = Curve {
            degree: degree as usize,
            knots: knots.into_iter().filter_map(Json::as_number).collect(),
            control_points,
        };

        let Some(polyline) = curve.polyline() else {
            let detail = "the knots, the degree and the control points do not fit together";
            self.builder.faults.add(pointer, "invalid_value", detail);
            return Vec::new();
        };
        polyline
    }

    /// A station is attached to the first of its interaction nodes that is in this layout.
    fn add_station(&mut self, pointer: &str, source: Json<'_>) {
        let id = source.text("stationId");
        let name = source
            .text("stationName")
            .or(id.clone())
            .unwrap_or_default();
        let node_ids: Vec<String> = source
            .list("interactionNodeIds")
            .into_iter()
            .filter_map(Json::as_text)
            .collect();
        let attached_node = node_ids.iter().find_map(|id| self.builder.node(id));

        let position = source.field("stationPosition");
        let is_elsewhere = attached_node.is_none() && !node_ids.is_empty();
        let Spot { x, y } = if position.value().is_object() && !is_elsewhere {
            self.spot(&format!("{pointer}/stationPosition"), position)
        } else if let Some(node) = attached_node {
            node.spot
        } else {
            let warning = "A station with no node on this map was left out";
            self.builder.warn(warning, &name);
            return;
        };

        if node_ids.len() > 1 {
            self.builder
                .warn("A station keeps only its first interaction node", &name);
        }
        self.leave_out_other_keys(source, STATION_KEYS, &name);

        // A vehicle's pick, drop and charge there are given these parameters.
        let mut actions = node_ids
            .iter()
            .filter_map(|id| self.action_parameters.get(id));
        let mut metadata = actions.next().cloned().unwrap_or_default();
        metadata.insert("stationId".into(), json!(id));

        let point = Point {
            heading_rad: position.field("theta").as_number(),
            attached_node_id: attached_node.map(|node| node.id),
            metadata: Some(metadata.into()),
            ..Point::new(name, self.station_type(&node_ids), Spot { x, y })
        };
        let point = with_extension(point, source);
        self.builder.add(pointer, Element::Point(point));
    }

    fn station_type(&self, node_ids: &[String]) -> PointType {
        if node_ids.iter().any(|id| self.charging_nodes.contains(id)) {
            PointType::Charge
        } else {
            PointType::PickDrop
        }
    }

    /// An exported anchor has the fields of our own, but its `pathId` is the id of an edge.
    fn add_anchor(&mut self, pointer: &str, source: Json<'_>) {
        let mut fields = source.value().clone();
        if let Some(edge_id) = source.text("pathId")
            && let Some(path_id) = self.paths.get(&edge_id)
        {
            fields["pathId"] = json!(path_id);
        }

        if let Some(anchor) = self.builder.faults.read::<Anchor>(pointer, fields) {
            self.builder.add(pointer, Element::Anchor(anchor));
        }
    }

    fn spot(&mut self, pointer: &str, position: Json<'_>) -> Spot {
        Spot {
            x: self.number(pointer, position, "x"),
            y: self.number(pointer, position, "y"),
        }
    }

    /// A number that must be there, also if it is written as text.
    fn number(&mut self, pointer: &str, object: Json<'_>, key: &str) -> f64 {
        let text = object.text(key);
        self.builder
            .parse_number(&format!("{pointer}/{key}"), text.as_deref())
    }

    fn leave_out_other_keys(&mut self, object: Json<'_>, known_keys: &[&str], element_name: &str) {
        for key in object.keys_in_use() {
            let is_known = known_keys
                .iter()
                .any(|known| known.eq_ignore_ascii_case(key));
            if !is_known && key != EXTENSION_KEY {
                let warning =
                    format!("A map has no place for the field `{key}`, so it was left out");
                self.builder.warn(&warning, element_name);
            }
        }
    }
}

/// Vehicles know a node or an edge by its id, so that is its name, unless it is a mere UUID.
fn element_name(id: &str, stated_name: Option<String>) -> String {
    match stated_name {
        Some(name) if id.parse::<Uuid>().is_ok() => name,
        Some(_) | None => id.to_owned(),
    }
}
