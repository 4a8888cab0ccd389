//! What maintenance, holds and faulty devices close to new plans.

use std::collections::BTreeSet;

use super::leg::Leg;
use crate::{
    ElementId,
    map::{DeviceIndex, Graph, Guard, ZoneIndex},
};

#[derive(Debug)]
pub(super) struct Closures {
    /// The nodes, paths and zones that holds close.
    pub(super) held: BTreeSet<ElementId>,
    pub(super) faulty_devices: BTreeSet<DeviceIndex>,
    /// Only the ways in are closed, so that robots can leave.
    held_zones: Vec<ZoneIndex>,
    /// For each node, whether it is closed.
    nodes: Vec<bool>,
    /// For each edge, whether its path, the node that it leads to, a zone that it enters or one of
    /// its devices is closed.
    edges: Vec<bool>,
}

impl Closures {
    pub(super) fn new(
        graph: &Graph,
        held: BTreeSet<ElementId>,
        faulty_devices: BTreeSet<DeviceIndex>,
    ) -> Self {
        let in_maintenance = graph.map.closures().map(|(id, _)| id);
        let closed: BTreeSet<ElementId> = in_maintenance.chain(held.iter().copied()).collect();

        let network = &graph.network;
        let zones = &network.building.zones;
        let is_held = |&zone: &ZoneIndex| zones[zone].id.is_some_and(|id| held.contains(&id));
        let mut closures = Self {
            held_zones: (0..zones.len()).filter(is_held).collect(),
            held,
            faulty_devices,
            nodes: network
                .nodes
                .iter()
                .map(|node| closed.contains(&node.id))
                .collect(),
            edges: Vec::new(),
        };

        for (index, edge) in network.edges.iter().enumerate() {
            let is_closed = closures.nodes[edge.to]
                || closed.contains(&edge.path_id)
                || closures.closes_by_building(graph, &Leg::Edge(index));
            closures.edges.push(is_closed);
        }
        closures
    }

    pub(super) fn closes_edge(&self, edge: usize) -> bool {
        self.edges[edge]
    }

    pub(super) fn closes_leg(&self, graph: &Graph, leg: &Leg) -> bool {
        match leg {
            Leg::Edge(edge) => self.closes_edge(*edge),
            Leg::Line(_) => {
                let end_node = leg.end(graph).node();
                end_node.is_some_and(|node| self.nodes[node]) || self.closes_by_building(graph, leg)
            }
        }
    }

    /// Whether a station at a node is out of order. Robots may still pass it.
    pub(super) fn closes_work_at(&self, graph: &Graph, node: usize) -> bool {
        let mut stations = graph.network.building.stations_at(node).iter();
        stations.any(|station| self.faulty_devices.contains(station))
    }

    fn closes_by_building(&self, graph: &Graph, leg: &Leg) -> bool {
        let is_faulty = |guard: &Guard| self.faulty_devices.contains(&guard.device);
        let is_entered = |zone: &ZoneIndex| {
            leg.zones(graph).contains(zone) && !leg.is_ride(graph) && leg.enters(graph, *zone)
        };
        leg.guards(graph).iter().any(is_faulty) || self.held_zones.iter().any(is_entered)
    }
}
