//! Answers what applies to a node, to an edge, and to a line that is no edge.

use super::{Building, DeviceIndex, Guard, ZoneIndex};
use crate::{
    ElementId,
    map::{Network, Spot, VehicleProfile, constraints::Admission, line_length},
};

/// A robot that is this close to an edge is on it, unless it is as close to one of its ends.
const ON_EDGE_METERS: f64 = 0.35;
/// A robot that is this close to a cabin's node, and closer to no other, may be in the cabin.
const CABIN_METERS: f64 = 1.5;

/// The zones and the guards of a place off the nodes, or of a line off the edges.
#[derive(Debug, Default)]
pub(crate) struct Surroundings {
    pub(crate) zones: Vec<ZoneIndex>,
    pub(crate) guards: Vec<Guard>,
}

impl Building {
    /// Whether anything but other robots can hold a grant back.
    pub(crate) fn has_gates(&self) -> bool {
        !self.devices.is_empty() || self.elevations.len() > 1
    }

    pub(crate) fn zones_of_node(&self, node: usize) -> &[ZoneIndex] {
        self.of_nodes.get(&node).map_or(&[], |traits| &traits.zones)
    }

    pub(crate) fn zones_of_edge(&self, edge: usize) -> &[ZoneIndex] {
        self.of_edges.get(&edge).map_or(&[], |traits| &traits.zones)
    }

    pub(crate) fn guards_of_edge(&self, edge: usize) -> &[Guard] {
        self.of_edges
            .get(&edge)
            .map_or(&[], |traits| &traits.guards)
    }

    /// The devices that have to be ready before a robot may come to work at a node.
    pub(crate) fn stations_at(&self, node: usize) -> &[DeviceIndex] {
        self.of_nodes
            .get(&node)
            .map_or(&[], |traits| &traits.stations)
    }

    /// The lift whose cabin a node is.
    pub(crate) fn lift_at(&self, node: usize) -> Option<DeviceIndex> {
        self.of_nodes.get(&node)?.lift
    }

    pub(crate) fn is_ride(&self, edge: usize) -> bool {
        self.of_edges
            .get(&edge)
            .is_some_and(|traits| traits.is_ride)
    }

    /// A robot has to stop in a cabin, whichever zone that is in.
    pub(crate) fn is_no_stopping(&self, node: usize) -> bool {
        let mut zones = self.zones_of_node(node).iter();
        zones.any(|&zone| self.zones[zone].is_no_stopping) && self.lift_at(node).is_none()
    }

    /// Whether a robot that stands at a node takes up room in a zone.
    pub(crate) fn is_in_limited_zone(&self, node: usize) -> bool {
        let mut zones = self.zones_of_node(node).iter();
        zones.any(|&zone| self.zones[zone].is_limited())
    }
}

impl Network {
    /// Whether a vehicle may drive an edge, and enter the node at its end.
    pub(crate) fn admits(&self, edge: usize, vehicle: &VehicleProfile) -> bool {
        let building = &self.building;
        let of_edge = building.of_edges.get(&edge);
        let of_end = building.of_nodes.get(&self.edges[edge].to);
        let admits = |admission: &Admission| admission.admits(vehicle);
        of_edge.is_none_or(|traits| traits.admission.as_ref().is_none_or(admits))
            && of_end.is_none_or(|traits| traits.admission.as_ref().is_none_or(admits))
    }

    /// Whether an edge leads into a zone from a node outside it.
    pub(crate) fn enters(&self, edge: usize, zone: ZoneIndex) -> bool {
        let building = &self.building;
        let start = self.edges[edge].from;
        building.zones_of_edge(edge).contains(&zone)
            && !building.zones_of_node(start).contains(&zone)
    }

    /// Whether a robot that has nothing to do may be left at a node.
    pub(crate) fn is_place_to_stay(&self, node: usize) -> bool {
        let building = &self.building;
        !self.nodes[node].is_interim
            && building.lift_at(node).is_none()
            && !building.is_no_stopping(node)
    }

    pub(crate) fn surroundings_of_spot(&self, spot: Spot) -> Surroundings {
        self.surroundings_of_line(&[spot, spot], ElementId::OFF_PATHS)
    }

    /// `path_id` is the path that the line is known to follow.
    pub(crate) fn surroundings_of_line(&self, line: &[Spot], path_id: ElementId) -> Surroundings {
        let building = &self.building;
        let mut found = Surroundings::default();
        if building.zones.is_empty() && building.devices.is_empty() {
            return found;
        }

        for (index, zone) in building.zones.iter().enumerate() {
            if zone
                .area
                .as_ref()
                .is_some_and(|area| area.is_touched_by(line))
            {
                found.add_zones(&[index]);
            }
        }
        for piece in line.windows(2) {
            let middle = Spot {
                x: piece[0].x.midpoint(piece[1].x),
                y: piece[0].y.midpoint(piece[1].y),
                z: piece[0].z,
            };
            for spot in [piece[0], middle, piece[1]] {
                self.add_surroundings(spot, &mut found);
            }
        }

        let leaves_its_node = line_length(line) > ON_EDGE_METERS;
        if leaves_its_node && let Some(edges) = building.edges_by_path.get(&path_id) {
            for &edge in edges.iter().filter(|&&edge| !building.is_ride(edge)) {
                found.add_edge(building, edge);
            }
        }
        found
    }

    fn add_surroundings(&self, spot: Spot, found: &mut Surroundings) {
        let building = &self.building;
        for index in self.edges_within(spot, ON_EDGE_METERS) {
            let edge = &self.edges[index];
            let is_at = |end: usize| self.nodes[end].spot.distance(spot) <= ON_EDGE_METERS;
            if !is_at(edge.from) && !is_at(edge.to) {
                found.add_edge(building, index);
            }
        }

        let Some(node) = self.nearest_node(spot) else {
            return;
        };
        if self.nodes[node].spot.distance(spot) > CABIN_METERS {
            return;
        }
        found.add_zones(building.zones_of_node(node));
        if let Some(device) = building.lift_at(node) {
            found.add_guard(Guard {
                device,
                elevation_meters: Some(spot.z),
            });
        }
    }

    /// The lowest speed limit of the zones that a line off the edges leads through.
    pub(crate) fn speed_limit_along(&self, line: &[Spot]) -> f64 {
        let zones = self.surroundings_of_line(line, ElementId::OFF_PATHS).zones;
        let limits = zones
            .into_iter()
            .filter_map(|zone| self.building.zones[zone].speed_limit_mps);
        limits.fold(f64::MAX, f64::min)
    }
}

impl Surroundings {
    fn add_edge(&mut self, building: &Building, edge: usize) {
        self.add_zones(building.zones_of_edge(edge));
        for &guard in building.guards_of_edge(edge) {
            self.add_guard(guard);
        }
    }

    fn add_zones(&mut self, zones: &[ZoneIndex]) {
        for zone in zones {
            if !self.zones.contains(zone) {
                self.zones.push(*zone);
            }
        }
    }

    fn add_guard(&mut self, guard: Guard) {
        if !self.guards.contains(&guard) {
            self.guards.push(guard);
        }
    }
}
