//! Writes a map as LIF. A two-way path is two edges.
//!
//! A draft may refer to elements that it lacks. A path or an anchor that does so is left out.

use std::collections::HashMap;

use retrace_domain::{
    ElementId,
    map::{
        Anchor, Element, ElementKind, MapVersion, Node, Path, Point, PointType, REVERSE_SUFFIX,
        Spot,
    },
    robot::wrapped_rad,
};
use serde_json::{Value, json};

use super::{document as lif, service::Service};

const LIF_VERSION: &str = "1.0.0";
const CREATOR: &str = "Retrace";
/// LIF gives properties for each vehicle type, and a map treats all robots alike.
const VEHICLE_TYPE: &str = "Retrace";

pub fn export_lif(map: &MapVersion) -> Value {
    let writer = LayoutWriter {
        map,
        lif_ids: lif_ids(map),
        service: Service::on(map),
    };

    let header = &map.header;
    let file = lif::File {
        meta_information: lif::MetaInformation {
            project_identification: &header.name,
            creator: CREATOR,
            export_timestamp: header.published_at.unwrap_or(header.created_at),
            lif_version: LIF_VERSION,
        },
        layouts: [writer.layout()],
    };
    json!(file)
}

struct LayoutWriter<'a> {
    map: &'a MapVersion,
    /// The id that each element has in the file.
    lif_ids: HashMap<ElementId, String>,
    service: Service,
}

impl LayoutWriter<'_> {
    fn layout(&self) -> lif::Layout<'_> {
        let mut active = lif::Track::default();
        let mut inactive = lif::Track::default();
        let mut qr_anchors = Vec::new();
        for (&id, element) in self.map.elements() {
            let track = if self.is_active(id, element) {
                &mut active
            } else {
                &mut inactive
            };
            match element {
                Element::Node(node) => track.nodes.push(self.node(id, node)),
                Element::Path(path) => track.edges.extend(self.edges(id, path)),
                Element::Point(point) => track.stations.push(self.station(id, point)),
                Element::Anchor(anchor) => qr_anchors.extend(self.qr_anchor(anchor)),
            }
        }

        let header = &self.map.header;
        lif::Layout {
            layout_id: &header.name,
            layout_name: &header.name,
            layout_version: header.version.to_string(),
            track: active,
            retrace: lif::LayoutExtension {
                qr_anchors,
                inactive,
            },
        }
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
            Element::Anchor(_) => true,
        }
    }

    fn node<'a>(&'a self, id: ElementId, node: &'a Node) -> lif::Node<'a> {
        let mut actions = Vec::new();
        if self.service.offers(id, PointType::PickDrop) {
            actions.extend([action("pick"), action("drop")]);
        }
        if self.service.offers(id, PointType::Charge) {
            actions.extend([action("startCharging"), action("stopCharging")]);
        }
        lif::Node {
            node_id: &self.lif_ids[&id],
            node_name: &node.name,
            map_id: &self.map.header.name,
            node_position: node.spot(),
            vehicle_type_node_properties: [lif::NodeProperties {
                vehicle_type_id: VEHICLE_TYPE,
                actions,
            }],
            retrace: lif::NodeExtension {
                name: &node.name,
                is_active: node.is_active,
                is_maintenance: node.is_maintenance,
                is_parking: node.is_parking,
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
            vehicle_type_edge_properties: [edge_properties(path, &line)],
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
            vehicle_type_edge_properties: [edge_properties(path, &line)],
            retrace: lif::EdgeExtension::Reverse {
                reverse_of: edge_id,
            },
        };
        vec![forward, reverse]
    }

    fn station<'a>(&'a self, id: ElementId, point: &'a Point) -> lif::Station<'a> {
        let mut interaction_node_ids = Vec::new();
        if let Some(node_id) = self.service.node_of(id)
            && let Some(lif_id) = self.lif_ids.get(&node_id)
        {
            interaction_node_ids.push(lif_id.as_str());
        }

        lif::Station {
            station_id: &self.lif_ids[&id],
            station_name: &point.name,
            station_position: lif::StationPosition {
                x: point.x,
                y: point.y,
                theta: point.heading_rad.map(wrapped_rad),
            },
            interaction_node_ids,
            retrace: lif::StationExtension {
                attached_node_id: point.attached_node_id.is_none().then_some(()),
                name: &point.name,
                r#type: point.r#type,
                pick_mission: point.pick_mission.as_deref(),
                drop_mission: point.drop_mission.as_deref(),
                metadata: point.metadata.as_ref(),
            },
        }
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

fn action(action_type: &str) -> lif::Action<'_> {
    lif::Action {
        action_type,
        requirement_type: "CONDITIONAL",
        blocking_type: "HARD",
    }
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
        metadata: path.metadata.as_ref(),
    }
}

fn edge_properties(path: &Path, line: &[Spot]) -> lif::EdgeProperties<'static> {
    let has_corners = line.len() > 2;
    lif::EdgeProperties {
        vehicle_type_id: VEHICLE_TYPE,
        rotation_allowed: true,
        max_speed: path.speed_limit,
        trajectory: has_corners.then(|| trajectory(line)),
    }
}

/// A polyline is a curve of degree 1. Its knots run evenly from 0 to 1, with the first and the last
/// doubled.
fn trajectory(line: &[Spot]) -> lif::Trajectory {
    let pieces = line.len() - 1;
    let mut knot_vector = vec![0.0];
    for corner in 0..=pieces {
        knot_vector.push(corner as f64 / pieces as f64);
    }
    knot_vector.push(1.0);

    lif::Trajectory {
        degree: 1,
        knot_vector,
        control_points: line.to_vec(),
    }
}
