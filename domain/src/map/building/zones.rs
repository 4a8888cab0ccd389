//! Finds the nodes and edges that lie in each zone.

use std::collections::BTreeSet;

use super::{Building, ZoneRules, edges_of_path};
use crate::map::{Area, Element, ElementKind, MapVersion, Network, Zone};

#[derive(Default)]
struct Members {
    nodes: BTreeSet<usize>,
    edges: BTreeSet<usize>,
}

impl Building {
    pub(super) fn add_zones(&mut self, network: &mut Network, map: &MapVersion) {
        for (&id, element) in map.of_kind(ElementKind::Zone) {
            let Element::Zone(zone) = element else {
                continue;
            };
            let area = zone.area(map.elevation_of(zone.level.as_deref()));
            let members = match &area {
                Some(area) => Members::within(area, network),
                None => Members::listed_by(zone, network, map),
            };

            let index = self.zones.len();
            for node in members.nodes {
                self.node_mut(node).zones.push(index);
            }
            for edge in members.edges {
                self.edge_mut(edge).zones.push(index);
                let limit_mps = &mut network.edges[edge].speed_limit_mps;
                *limit_mps = limit_mps.min(zone.speed_limit.unwrap_or(f64::MAX));
            }
            self.zones.push(ZoneRules {
                id: Some(id),
                capacity: zone.capacity.map(|capacity| capacity as usize),
                is_single_direction: zone.single_direction,
                is_no_stopping: zone.no_stopping,
                speed_limit_mps: zone.speed_limit,
                area,
            });
        }
    }
}

impl Members {
    /// An edge belongs to an area if any part of it lies there.
    fn within(area: &Area, network: &Network) -> Self {
        let bounds = area.bounds();
        let mut members = Self::default();
        for node in network.nodes_between(&bounds) {
            if area.contains(network.nodes[node].spot) {
                members.add_node_with_its_edges(network, node);
            }
        }
        for piece in network.pieces_around(&bounds, 0.0) {
            if !members.edges.contains(&piece.edge) && area.is_touched_by(&piece.ends) {
                members.edges.insert(piece.edge);
            }
        }
        members
    }

    /// A node that only listed paths touch belongs to them.
    fn listed_by(zone: &Zone, network: &Network, map: &MapVersion) -> Self {
        let mut members = Self::default();
        for &id in &zone.element_ids {
            members.edges.extend(edges_of_path(network, map, id));
        }
        for &edge in &members.edges {
            for end in [network.edges[edge].from, network.edges[edge].to] {
                if network
                    .edges_at(end)
                    .all(|other| members.edges.contains(&other))
                {
                    members.nodes.insert(end);
                }
            }
        }

        for &id in &zone.element_ids {
            let of_point = || network.node_serving(map, map.point(id)?);
            if let Some(node) = network.node_index(id).or_else(of_point) {
                members.add_node_with_its_edges(network, node);
            }
        }
        members
    }

    fn add_node_with_its_edges(&mut self, network: &Network, node: usize) {
        self.nodes.insert(node);
        self.edges.extend(network.edges_at(node));
    }
}
