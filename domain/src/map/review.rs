//! Warns of what a map may have, and what is most often a slip of whoever drew it.

use std::collections::{HashMap, HashSet};

use super::{
    Element, ElementKind, Graph, MapVersion, Spot, geometry::ROUNDING_METERS, line_length,
};
use crate::{ElementId, Fault, Faults};

impl Graph {
    pub fn warnings(&self) -> Vec<Fault> {
        let mut warnings = Faults::default();
        self.warn_of_stranded_points(&mut warnings);
        warn_of_shared_names(&self.map, ElementKind::Point, &mut warnings);
        warn_of_shared_names(&self.map, ElementKind::Anchor, &mut warnings);
        warn_of_nodes_on_one_spot(&self.map, &mut warnings);
        warn_of_doubled_paths(&self.map, &mut warnings);
        warn_of_unconnected_nodes(&self.map, &mut warnings);
        warn_of_idle_devices(&self.map, &mut warnings);
        warnings.into_list()
    }
}

/// In any letter case.
fn warn_of_shared_names(map: &MapVersion, kind: ElementKind, warnings: &mut Faults) {
    let mut seen = HashSet::new();
    for (id, element) in map.of_kind(kind) {
        let name = element.name();
        if !name.is_empty() && !seen.insert(name.to_lowercase()) {
            let detail = format!("more than one {kind} is named \"{name}\"");
            warnings.add(&format!("/{kind}s/{id}"), "duplicate_name", detail);
        }
    }
}

fn warn_of_nodes_on_one_spot(map: &MapVersion, warnings: &mut Faults) {
    let mut names_by_spot = HashMap::new();
    for (id, element) in map.of_kind(ElementKind::Node) {
        let Element::Node(node) = element else {
            continue;
        };
        let Spot { x, y, z } = map.spot_of_node(node);
        let spot = [x, y, z].map(centimeters);
        if let Some(other) = names_by_spot.insert(spot, &node.name) {
            let detail = format!("nodes \"{other}\" and \"{}\" are on one spot", node.name);
            warnings.add(&format!("/nodes/{id}"), "nodes_coincide", detail);
        }
    }
}

/// Ways between the same nodes that differ in length, or in who drives them, are two ways.
fn warn_of_doubled_paths(map: &MapVersion, warnings: &mut Faults) {
    let mut names_by_way = HashMap::new();
    for (id, element) in map.of_kind(ElementKind::Path) {
        let Element::Path(path) = element else {
            continue;
        };
        let length = centimeters(line_length(&map.polyline(path)));
        let types = &path.vehicle_types;
        let forward = (path.from_node_id, path.to_node_id, length, types);
        let backward = (path.to_node_id, path.from_node_id, length, types);

        let mut other = names_by_way.insert(forward, &path.name);
        if path.two_way {
            other = other.or(names_by_way.insert(backward, &path.name));
        }
        if let Some(other) = other {
            let detail = format!("paths \"{other}\" and \"{}\" are the same way", path.name);
            warnings.add(&format!("/paths/{id}"), "path_doubled", detail);
        }
    }
}

fn warn_of_unconnected_nodes(map: &MapVersion, warnings: &mut Faults) {
    let mut connected: HashSet<ElementId> = HashSet::new();
    for element in map.of_kind(ElementKind::Path).values() {
        connected.extend(element.references().iter().map(|end| end.id));
    }
    for (id, node) in map.of_kind(ElementKind::Node) {
        if !connected.contains(id) {
            let detail = format!("no path leads to node \"{}\", or from it", node.name());
            warnings.add(&format!("/nodes/{id}"), "node_unconnected", detail);
        }
    }
}

fn warn_of_idle_devices(map: &MapVersion, warnings: &mut Faults) {
    for (id, device) in map.of_kind(ElementKind::Device) {
        if device.references().is_empty() {
            let detail = format!("device \"{}\" guards no path and no point", device.name());
            warnings.add(&format!("/devices/{id}"), "device_unused", detail);
        }
    }
}

fn centimeters(meters: f64) -> i64 {
    (meters / ROUNDING_METERS).round() as i64
}
