//! Writes a map as LIF. Each level is a layout, and a two-way path is two edges.
//!
//! A draft may refer to elements that it lacks. A path or an anchor that does so is left out.

use std::collections::HashMap;

use retrace_domain::{
    ElementId,
    map::{
        Anchor, Element, ElementKind, Level, MapVersion, Node, Path, Point, PointType,
        REVERSE_SUFFIX,
    },
    robot::wrapped_rad,
};
use serde_json::{Value, json};

use super::{
    document as lif, kept::Kept, properties::PropertyWriter, resources::Resources, service::Service,
};

const LIF_VERSION: &str = "1.0.0";
const CREATOR: &str = "Retrace";

pub fn export_lif(map: &MapVersion) -> Value {
    let writer = LayoutWriter {
        map,
        lif_ids: lif_ids(map),
        active_nodes: active_nodes_by_name(map),
        service: Service::on(map),
        properties: PropertyWriter::of(map),
    };

    let header = &map.header;
    let file = lif::File {
        meta_information: lif::MetaInformation {
            project_identification: &header.name,
            creator: CREATOR,
            export_timestamp: header.published_at.unwrap_or(header.created_at),
            lif_version: LIF_VERSION,
        },
        layouts: writer.layouts(),
        retrace: Resources::of(map, &writer.lif_ids),
    };
    json!(file)
}

struct LayoutWriter<'a> {
    map: &'a MapVersion,
    /// The id that each element has in the file.
    lif_ids: HashMap<ElementId, String>,
    /// By their names.
    active_nodes: HashMap<&'a str, ElementId>,
    service: Service,
    properties: PropertyWriter,
}

impl LayoutWriter<'_> {
    /// The lowest comes first. What is on no level has a layout too.
    fn layouts(&self) -> Vec<lif::Layout<'_>> {
        let mut levels: Vec<&Level> = self.map.levels().collect();
        levels.sort_by(|one, other| one.elevation_meters.total_cmp(&other.elevation_meters));

        let mut layouts = Vec::new();
        let mut elements = self.map.elements();
        let has_unnamed_level = elements.any(|(_, element)| self.is_on(element, None));
        if has_unnamed_level || levels.is_empty() {
            layouts.push(self.layout(None));
        }
        for (storey, level) in levels.into_iter().enumerate() {
            layouts.push(lif::Layout {
                layout_level_id: Some(storey.to_string()),
                ..self.layout(Some(level))
            });
        }
        layouts
    }

    fn layout<'a>(&'a self, level: Option<&'a Level>) -> lif::Layout<'a> {
        let header = &self.map.header;
        let name = level.map_or(&header.name, |level| &level.name);
        let map_id = level.map_or(name.as_str(), Level::map_id);

        let mut active = lif::Track::default();
        let mut inactive = lif::Track::default();
        let mut qr_anchors = Vec::new();
        let elements = self.map.elements();
        for (&id, element) in elements.filter(|(_, element)| self.is_on(element, level)) {
            let track = if self.is_active(id, element) {
                &mut active
            } else {
                &mut inactive
            };
            match element {
                Element::Node(node) => track.nodes.push(self.node(id, node, map_id)),
                Element::Path(path) => track.edges.extend(self.edges(id, path)),
                Element::Point(point) => track.stations.push(self.station(id, point)),
                Element::Anchor(anchor) => qr_anchors.extend(self.qr_anchor(anchor)),
                Element::Level(_) | Element::Zone(_) | Element::Device(_) => {}
            }
        }

        lif::Layout {
            layout_id: name,
            layout_name: name,
            layout_version: header.version.to_string(),
            layout_level_id: None,
            track: active,
            retrace: lif::LayoutExtension {
                level,
                qr_anchors,
                inactive,
            },
        }
    }

    /// Whether an element goes into the layout of a level. A path goes where it starts.
    fn is_on(&self, element: &Element, level: Option<&Level>) -> bool {
        let map = self.map;
        let where_starts = |path: &Path| map.node(path.from_node_id)?.level.as_deref();
        let own_name = match element {
            Element::Node(node) => node.level.as_deref(),
            Element::Path(path) => where_starts(path),
            Element::Point(point) => map.level_of_point(point),
            Element::Anchor(anchor) => map.path(anchor.path_id).and_then(where_starts),
            Element::Level(_) | Element::Zone(_) | Element::Device(_) => return false,
        };
        own_name.and_then(|name| map.level_named(name)) == level
    }

    /// An element is no more active than the nodes that it needs.
    fn is_active(&self, id: ElementId, element: &Element) -> bool {
        let is_active_node = |id| self.map.node(id).is_some_and(|node| node.is_active);
        match element {
            Element::Node(node) => node.is_active,
            Element::Path(path) => {
                path.is_active
                    && is_active_node(path.from_node_id)
                    && is_active_node(path.to_node_id)
            }
            Element::Point(_) => self.service.node_of(id).is_some_and(is_active_node),
            Element::Anchor(_) | Element::Level(_) | Element::Zone(_) | Element::Device(_) => true,
        }
    }

    fn node<'a>(&'a self, id: ElementId, node: &'a Node, map_id: &'a str) -> lif::Node<'a> {
        let mut action_types = Vec::new();
        if self.service.offers(id, PointType::PickDrop) {
            action_types.extend(["pick", "drop"]);
        }
        if self.service.offers(id, PointType::Charge) {
            action_types.extend(["startCharging", "stopCharging"]);
        }
        lif::Node {
            node_id: &self.lif_ids[&id],
            node_name: &node.name,
            map_id,
            node_position: node.spot(),
            vehicle_type_node_properties: self.properties.of_node(node, &action_types),
            retrace: lif::NodeExtension {
                name: &node.name,
                is_active: node.is_active,
                is_maintenance: node.is_maintenance,
                is_parking: node.is_parking,
                allows_untyped: node.allows_untyped,
                metadata: node.metadata.as_ref(),
            },
        }
    }

    fn edges<'a>(&'a self, id: ElementId, path: &'a Path) -> Vec<lif::Edge<'a>> {
        let Some(from) = self.lif_ids.get(&path.from_node_id) else {
            return Vec::new();
        };
        let Some(to) = self.lif_ids.get(&path.to_node_id) else {
            return Vec::new();
        };
        let edge_id = &self.lif_ids[&id];
        let mut line = self.map.polyline(path);

        let forward = lif::Edge {
            edge_id: edge_id.clone(),
            edge_name: &path.name,
            start_node_id: from,
            end_node_id: to,
            vehicle_type_edge_properties: self.properties.of_edge(path, &line),
            retrace: path_extension(path),
        };
        if !path.two_way {
            return vec![forward];
        }

        line.reverse();
        let reverse = lif::Edge {
            edge_id: format!("{edge_id}{REVERSE_SUFFIX}"),
            edge_name: &path.name,
            start_node_id: to,
            end_node_id: from,
            vehicle_type_edge_properties: self.properties.of_edge(path, &line),
            retrace: lif::EdgeExtension::Reverse {
                reverse_of: edge_id,
            },
        };
        vec![forward, reverse]
    }

    fn station<'a>(&'a self, id: ElementId, point: &'a Point) -> lif::Station<'a> {
        let metadata = point.metadata.as_ref();
        let kept = Kept::from_metadata(metadata);
        lif::Station {
            station_id: &self.lif_ids[&id],
            station_name: &point.name,
            station_description: kept.get("stationDescription").cloned(),
            station_height: metadata.and_then(|metadata| metadata["stationHeight"].as_f64()),
            station_position: lif::StationPosition {
                x: point.x,
                y: point.y,
                theta: point.heading_rad.map(wrapped_rad),
            },
            interaction_node_ids: self.interaction_node_ids(id, &kept),
            retrace: lif::StationExtension {
                attached_node_id: point.attached_node_id.is_none().then_some(()),
                name: &point.name,
                r#type: point.r#type,
                level: point.level.as_deref(),
                pick_mission: point.pick_mission.as_deref(),
                drop_mission: point.drop_mission.as_deref(),
                metadata: point.metadata.as_ref(),
            },
        }
    }

    /// The node that serves a point, and then the others that it was imported with.
    fn interaction_node_ids(&self, point_id: ElementId, kept: &Kept) -> Vec<&str> {
        let serving = self.service.node_of(point_id);
        let mut node_ids = Vec::from_iter(serving);

        let imported = kept.get("interactionNodeIds").and_then(Value::as_array);
        for name in imported.into_iter().flatten() {
            if let Some(&id) = name.as_str().and_then(|name| self.active_nodes.get(name))
                && !node_ids.contains(&id)
            {
                node_ids.push(id);
            }
        }
        let lif_ids = node_ids.iter().filter_map(|id| self.lif_ids.get(id));
        lif_ids.map(String::as_str).collect()
    }

    fn qr_anchor<'a>(&'a self, anchor: &'a Anchor) -> Option<lif::QrAnchor<'a>> {
        let edge_id = self.lif_ids.get(&anchor.path_id)?;
        Some(lif::QrAnchor {
            qr_code: &anchor.qr_code,
            x: anchor.x,
            y: anchor.y,
            path_id: edge_id,
            distance_along_path: anchor.distance_along_path,
            metadata: anchor.metadata.as_ref(),
        })
    }
}

/// A name serves as the id, unless it is empty or could be the id of another element of its kind.
fn lif_ids(map: &MapVersion) -> HashMap<ElementId, String> {
    let mut name_counts: HashMap<(ElementKind, &str), usize> = HashMap::new();
    for (_, element) in map.elements() {
        *name_counts
            .entry((element.kind(), element.name()))
            .or_default() += 1;
    }

    let mut lif_ids = HashMap::new();
    for (&id, element) in map.elements() {
        let name = element.name();
        let is_unique = name_counts[&(element.kind(), name)] == 1;
        let lif_id = if is_unique && !name.is_empty() && !name.ends_with(REVERSE_SUFFIX) {
            name.to_owned()
        } else {
            id.to_string()
        };
        lif_ids.insert(id, lif_id);
    }
    lif_ids
}

fn active_nodes_by_name(map: &MapVersion) -> HashMap<&str, ElementId> {
    let mut ids = HashMap::new();
    for (&id, element) in map.of_kind(ElementKind::Node) {
        if let Element::Node(node) = element
            && node.is_active
        {
            ids.insert(node.name.as_str(), id);
        }
    }
    ids
}

fn path_extension(path: &Path) -> lif::EdgeExtension<'_> {
    lif::EdgeExtension::Forward {
        name: &path.name,
        is_active: path.is_active,
        is_maintenance: path.is_maintenance,
        length_meters: path.length_meters,
        is_rest_path: path.is_rest_path,
        rest_capacity: path.rest_capacity,
        rest_dwell_policy: path.rest_dwell_policy.as_ref(),
        min_following_distance_meters: path.min_following_distance_meters,
        allows_untyped: path.allows_untyped,
        max_width_meters: path.max_width_meters,
        metadata: path.metadata.as_ref(),
    }
}
