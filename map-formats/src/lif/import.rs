//! Reads a LIF file. Each edge becomes a one-way path, and each station a point.

use std::collections::{HashMap, HashSet};

use retrace_domain::{
    ElementId, Refusal,
    map::{Anchor, Element, Node, Path, Point, PointType, Spot},
};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{
    actions,
    choice::{Chosen, SourceLayout, choose},
    extension::{self, EXTENSION_KEY, with_extension},
    json::Json,
    kept::{self, EDGE_PROPERTIES, Kept, NODE_PROPERTIES},
    levels::Levels,
    resources::{Member, Resources},
    unparsed::{Fields, Unparsed},
};
use crate::{
    Layout, LayoutChoice,
    builder::LayoutBuilder,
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
const NODE_PROPERTY_KEYS: &[&str] = &["vehicleTypeId", "actions"];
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
    "stationHeight",
    "stationDescription",
];

pub(crate) fn read(text: &str, choice: &LayoutChoice) -> Result<Layout, Refusal> {
    // Postgres can't store NUL in JSON.
    if text.contains("\\u0000") {
        return Err(invalid_file("malformed", "text must not hold NUL"));
    }
    let file = Unparsed::new(text)?.fields();
    let chosen = choose(&file, choice)?;

    let mut reader = LayoutReader {
        floor: chosen.floor.clone(),
        ..LayoutReader::default()
    };
    for other_id in &chosen.left_out {
        reader
            .builder
            .warn("The other layouts were left out", other_id);
    }
    reader.add_levels(&chosen.layouts)?;
    // An edge may lead into another layout.
    for layout in &chosen.layouts {
        reader.add_nodes(layout)?;
    }
    for layout in &chosen.layouts {
        reader.add_all_but_nodes(layout)?;
    }
    reader.add_resources(&file)?;
    reader.builder.finish(&name_of_map(&file, &chosen))
}

/// That of its project if it is a whole building, and otherwise that of its layout.
fn name_of_map(file: &Fields<'_>, chosen: &Chosen<'_>) -> String {
    let first = &chosen.layouts[0];
    let is_building = chosen.layouts.len() > 1
        || (chosen.left_out.is_empty() && extension::level(&first.fields).is_some());
    let project = file.object("metaInformation").text("projectIdentification");

    let name = project
        .filter(|_| is_building)
        .or_else(|| first.fields.text("layoutName"))
        .unwrap_or(first.id.clone());
    match &chosen.floor {
        Some(floor) => format!("{name} {floor}"),
        None => name,
    }
}

/// Reads nodes before what refers to them, and keeps what the later steps need to know of the
/// earlier.
#[derive(Default)]
struct LayoutReader {
    builder: LayoutBuilder,
    /// The `mapId` to keep to, if the layout has several.
    floor: Option<String>,
    levels: Levels,
    /// The name of the level of each node that has one.
    node_levels: HashMap<ElementId, String>,
    /// The file's ids of the nodes that have a charging action.
    charging_nodes: HashSet<String>,
    /// By the file's id of the node: the parameters of each of its types of action.
    action_parameters: HashMap<String, Map<String, Value>>,
    /// The path that each edge has become, by the file's id of the edge.
    paths: HashMap<String, ElementId>,
    /// The point that each station has become, by the file's id of the station.
    points: HashMap<String, ElementId>,
}

impl LayoutReader {
    fn add_levels(&mut self, layouts: &[SourceLayout<'_>]) -> Result<(), Refusal> {
        self.levels = Levels::of(layouts, &mut self.builder)?;
        for level in &self.levels.all {
            self.builder.add("/layouts", Element::Level(level.clone()));
        }
        Ok(())
    }

    fn add_nodes(&mut self, layout: &SourceLayout<'_>) -> Result<(), Refusal> {
        for (index, node) in layout.nodes.iter().enumerate() {
            let pointer = format!("{}/nodes/{index}", layout.pointer());
            self.add_node(&pointer, layout, Json::new(&node.parse()?))?;
        }
        Ok(())
    }

    fn add_all_but_nodes(&mut self, layout: &SourceLayout<'_>) -> Result<(), Refusal> {
        let pointer = layout.pointer();
        self.add_edges(&pointer, &extension::with_inactive(&layout.fields, "edges"))?;

        let stations = extension::with_inactive(&layout.fields, "stations");
        for (index, station) in stations.iter().enumerate() {
            let pointer = format!("{pointer}/stations/{index}");
            self.add_station(&pointer, layout, Json::new(&station.parse()?));
        }
        for anchor in extension::qr_anchors(&layout.fields) {
            self.add_anchor(&pointer, Json::new(&anchor.parse()?));
        }
        Ok(())
    }

    fn add_resources(&mut self, file: &Fields<'_>) -> Result<(), Refusal> {
        let resources = Resources::read(file, &mut self.builder)?;
        resources.add_to(
            &mut self.builder,
            &self.levels,
            |builder, member| match member {
                Member::Node(id) => builder.node(id).map(|node| node.id),
                Member::Edge(id) => self.paths.get(id).copied(),
                Member::Station(id) => self.points.get(id).copied(),
            },
        );
        Ok(())
    }

    fn add_node(
        &mut self,
        pointer: &str,
        layout: &SourceLayout<'_>,
        source: Json<'_>,
    ) -> Result<(), Refusal> {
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
        let Spot { x, y, .. } = self.spot(&format!("{pointer}/nodePosition"), position);
        let mut kept = Kept::default();
        kept.keep_properties(source, NODE_PROPERTIES);
        let vehicle_types = kept::vehicle_types(source, NODE_PROPERTIES);
        let level = self.levels.name_for(layout, source.text("mapId"));
        let node = Node {
            level: level.clone(),
            allows_untyped: !vehicle_types.is_empty(),
            vehicle_types,
            metadata: kept.into_metadata(),
            ..Node::new(&name, x, y)
        };
        let node_id = self
            .builder
            .add_node(pointer, &id, with_extension(node, source))?;
        self.node_levels.extend(level.map(|level| (node_id, level)));
        self.leave_out_other_keys(source, NODE_KEYS, &name);

        for properties in source.list(NODE_PROPERTIES) {
            if actions::has_charging(properties) {
                self.charging_nodes.insert(id.clone());
            }
            for (action_type, parameters) in actions::parameters_by_type(properties) {
                let of_node = self.action_parameters.entry(id.clone()).or_default();
                of_node.entry(action_type).or_insert(parameters);
            }
            self.warn_of_idle_keys(properties, NODE_PROPERTY_KEYS, &name);
        }
        Ok(())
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

        let is_our_own = source.field(EXTENSION_KEY).value().is_object();
        if self.node_levels.get(&from) != self.node_levels.get(&to) && !is_our_own {
            let warning = "An edge to another level is driven as a ramp, until a lift guards it";
            self.builder.warn(warning, &name);
        }

        let mut kept = Kept::default();
        kept.keep_properties(source, EDGE_PROPERTIES);
        let vehicle_types = kept::vehicle_types(source, EDGE_PROPERTIES);
        let mut path = Path {
            two_way: two_way_ids.contains(&id),
            allows_untyped: !vehicle_types.is_empty(),
            vehicle_types,
            metadata: kept.into_metadata(),
            ..Path::new(&name, from, to)
        };
        for properties in source.list(EDGE_PROPERTIES) {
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
        self.warn_of_idle_keys(properties, EDGE_PROPERTY_KEYS, &path.name);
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

    /// A station is attached to the first of its interaction nodes that is on this map.
    fn add_station(&mut self, pointer: &str, layout: &SourceLayout<'_>, source: Json<'_>) {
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
        let Spot { x, y, .. } = if position.value().is_object() && !is_elsewhere {
            self.spot(&format!("{pointer}/stationPosition"), position)
        } else if let Some(node) = attached_node {
            node.spot
        } else {
            let warning = "A station with no node on this map was left out";
            self.builder.warn(warning, &name);
            return;
        };

        let mut kept = Kept::default();
        kept.keep(source, "stationDescription");
        if node_ids.len() > 1 {
            kept.keep(source, "interactionNodeIds");
            self.builder.warn(
                "A station is served only from its first interaction node",
                &name,
            );
        }
        self.leave_out_other_keys(source, STATION_KEYS, &name);

        // A vehicle's pick, drop and charge there are given these parameters.
        let mut actions = node_ids
            .iter()
            .filter_map(|id| self.action_parameters.get(id));
        let mut metadata = actions.next().cloned().unwrap_or_default();
        metadata.insert("stationId".into(), json!(id));
        if source.text("stationHeight").is_some() {
            let meters = self.number(pointer, source, "stationHeight");
            metadata.insert("stationHeight".into(), meters.into());
        }
        kept.add_to(&mut metadata);

        let own_level = self.levels.name_for(layout, None);

        let point = Point {
            heading_rad: position.field("theta").as_number(),
            attached_node_id: attached_node.map(|node| node.id),
            level: own_level.filter(|_| attached_node.is_none()),
            metadata: Some(metadata.into()),
            ..Point::new(name, self.station_type(&node_ids), Spot::new(x, y))
        };
        let point = with_extension(point, source);
        let point_id = self.builder.add(pointer, Element::Point(point));
        self.points.extend(id.map(|id| (id, point_id)));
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
        Spot::new(
            self.number(pointer, position, "x"),
            self.number(pointer, position, "y"),
        )
    }

    /// A number that must be there, also if it is written as text.
    fn number(&mut self, pointer: &str, object: Json<'_>, key: &str) -> f64 {
        let text = object.text(key);
        self.builder
            .parse_number(&format!("{pointer}/{key}"), text.as_deref())
    }

    fn leave_out_other_keys(&mut self, object: Json<'_>, known_keys: &[&str], element_name: &str) {
        for key in other_keys(object, known_keys) {
            let warning = format!("A map has no place for the field `{key}`, so it was left out");
            self.builder.warn(&warning, element_name);
        }
    }

    fn warn_of_idle_keys(&mut self, object: Json<'_>, known_keys: &[&str], element_name: &str) {
        for key in other_keys(object, known_keys) {
            let warning = format!("The field `{key}` is kept for an export, and has no effect");
            self.builder.warn(&warning, element_name);
        }
    }
}

fn other_keys<'a>(object: Json<'a>, known_keys: &[&str]) -> Vec<&'a str> {
    let is_known = |key: &str| {
        known_keys
            .iter()
            .any(|known| known.eq_ignore_ascii_case(key))
    };
    let keys = object.keys_in_use();
    keys.filter(|&key| !is_known(key) && key != EXTENSION_KEY)
        .collect()
}

/// Vehicles know a node or an edge by its id, so that is its name, unless it is a mere UUID.
fn element_name(id: &str, stated_name: Option<String>) -> String {
    match stated_name {
        Some(name) if id.parse::<Uuid>().is_ok() => name,
        Some(_) | None => id.to_owned(),
    }
}
