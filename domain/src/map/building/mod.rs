//! What a map has beyond its nodes and paths, by the indexes of its [`Network`]: which zones each
//! node and edge lies in, which devices guard it, and whom it is for.
//!
//! A lift's *cabin* is a node on each level that it serves, and a *ride* is an edge from one of
//! those to another. Each lift is also a zone for one robot.

mod devices;
mod lookup;
mod zones;

use rustc_hash::FxHashMap;

use super::{Area, Device, MapVersion, Network, constraints::Admission};
use crate::ElementId;
pub(crate) use lookup::Surroundings;

/// The place of a zone among the zones of a [`Building`].
pub(crate) type ZoneIndex = usize;
/// The place of a device among the devices of a [`Building`].
pub(crate) type DeviceIndex = usize;

/// Most nodes and edges are plain, and are in none of its tables.
#[derive(Debug, Default)]
pub(crate) struct Building {
    pub(crate) zones: Vec<ZoneRules>,
    pub(crate) devices: Vec<Device>,
    /// The elevations at which there are nodes, the nearest to 0 first.
    pub(crate) elevations: Vec<f64>,
    /// Some node names no level.
    pub(crate) has_unnamed_level: bool,
    of_nodes: FxHashMap<usize, NodeTraits>,
    of_edges: FxHashMap<usize, EdgeTraits>,
    /// The edges of each path that has any traits.
    edges_by_path: FxHashMap<ElementId, Vec<usize>>,
}

#[derive(Debug, Default)]
pub(crate) struct ZoneRules {
    /// That of a lift has none.
    pub(crate) id: Option<ElementId>,
    pub(crate) capacity: Option<usize>,
    pub(crate) is_single_direction: bool,
    is_no_stopping: bool,
    speed_limit_mps: Option<f64>,
    area: Option<Area>,
}

/// A device that has to be ready before a robot may pass.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Guard {
    pub(crate) device: DeviceIndex,
    /// Where a lift has to be. Other devices don't move.
    pub(crate) elevation_meters: Option<f64>,
}

#[derive(Debug, Default)]
struct NodeTraits {
    zones: Vec<ZoneIndex>,
    /// The lift whose cabin it is.
    lift: Option<DeviceIndex>,
    /// The devices of the points that are served from it.
    stations: Vec<DeviceIndex>,
    admission: Option<Admission>,
}

#[derive(Debug, Default)]
struct EdgeTraits {
    zones: Vec<ZoneIndex>,
    guards: Vec<Guard>,
    is_ride: bool,
    admission: Option<Admission>,
}

impl Guard {
    /// Of a device wherever that is.
    pub(crate) fn in_place(device: DeviceIndex) -> Self {
        Self {
            device,
            elevation_meters: None,
        }
    }
}

impl ZoneRules {
    /// Whether it matters to a robot who else is in it.
    pub(crate) fn is_limited(&self) -> bool {
        self.capacity.is_some() || self.is_single_direction
    }
}

impl Building {
    /// Also gives the network's edges the speed limits of their zones, and the waits at their
    /// devices.
    pub(super) fn add_to(network: &mut Network, map: &MapVersion) {
        let mut building = Self::default();
        building.add_levels(network, map);
        building.add_admissions(network, map);
        building.add_devices(network, map);
        building.add_zones(network, map);

        for &edge in building.of_edges.keys() {
            let path_id = network.edges[edge].path_id;
            building
                .edges_by_path
                .entry(path_id)
                .or_default()
                .push(edge);
        }
        network.building = building;
    }

    fn add_levels(&mut self, network: &Network, map: &MapVersion) {
        for vertex in &network.nodes {
            if !self.elevations.contains(&vertex.spot.z) {
                self.elevations.push(vertex.spot.z);
            }
            let node = map.node(vertex.id);
            self.has_unnamed_level |= node.is_some_and(|node| node.level.is_none());
        }
        self.elevations
            .sort_by(|one, other| one.abs().total_cmp(&other.abs()));
    }

    fn add_admissions(&mut self, network: &Network, map: &MapVersion) {
        for (index, vertex) in network.nodes.iter().enumerate() {
            if let Some(node) = map.node(vertex.id)
                && let Some(admission) =
                    Admission::new(&node.vehicle_types, node.allows_untyped, None)
            {
                self.node_mut(index).admission = Some(admission);
            }
        }
        for (index, edge) in network.edges.iter().enumerate() {
            if let Some(path) = map.path(edge.path_id)
                && let Some(admission) = Admission::new(
                    &path.vehicle_types,
                    path.allows_untyped,
                    path.max_width_meters,
                )
            {
                self.edge_mut(index).admission = Some(admission);
            }
        }
    }

    fn node_mut(&mut self, node: usize) -> &mut NodeTraits {
        self.of_nodes.entry(node).or_default()
    }

    fn edge_mut(&mut self, edge: usize) -> &mut EdgeTraits {
        self.of_edges.entry(edge).or_default()
    }
}

/// The edges of a path, in both directions.
fn edges_of_path(network: &Network, map: &MapVersion, path_id: ElementId) -> Vec<usize> {
    let start = map.path(path_id).map(|path| path.from_node_id);
    let mut nodes = Vec::from_iter(start.and_then(|id| network.node_index(id)));
    let mut edges = Vec::new();
    while let Some(node) = nodes.pop() {
        for index in network.edges_at(node) {
            let edge = &network.edges[index];
            if edge.path_id == path_id && !edges.contains(&index) {
                edges.push(index);
                nodes.push(edge.other_end(node));
            }
        }
    }
    edges
}
