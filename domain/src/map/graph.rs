//! A map version as a directed graph: which node serves a place, and which edges are closed.
//!
//! Within the crate, nodes and edges go by their indexes in the [`Network`].

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use super::{
    Constraints, MapStatus, MapVersion, Segment, Spot,
    network::{Edge, Network},
};
use crate::{
    ElementId, Refusal,
    robot::{MAX_MAGNITUDE, RobotState},
    traffic::{Layout, PLANNED_GAP_METERS},
};

const CLEARLY_NEARER_METERS: f64 = 1.0;

/// Where a route starts or ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    /// A node, or a point.
    Element(ElementId),
    /// The node that is nearest to a spot.
    Near(Spot),
    /// The spot itself. A route from or to it includes the way onto the paths, or off them.
    Exactly(Spot),
}

impl Place {
    /// The same coordinates on another level. An element has its own.
    pub fn at_elevation(self, elevation_meters: f64) -> Self {
        match self {
            Self::Element(_) => self,
            Self::Near(spot) => Self::Near(spot.at_elevation(elevation_meters)),
            Self::Exactly(spot) => Self::Exactly(spot.at_elevation(elevation_meters)),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Graph {
    pub map: MapVersion,
    /// The geometry, which all states of a published version share.
    pub(crate) network: Arc<Network>,
    /// For each edge: neither its path nor the node that it leads to is in maintenance.
    open_edges: Vec<bool>,
    /// Where each QR code is. One that is in several places says nothing, and has `None`.
    spots_by_code: HashMap<String, Option<Spot>>,
    /// The same for the nodes' names, once a robot is known by one.
    spots_by_node_name: OnceLock<HashMap<String, Option<Spot>>>,
}

pub(super) fn no_route(detail: impl Into<String>) -> Refusal {
    Refusal::invalid("", "no_route", detail)
}

fn spots_by_unique_name<'a>(
    named: impl Iterator<Item = (&'a String, Spot)>,
) -> HashMap<String, Option<Spot>> {
    let mut spots = HashMap::new();
    for (name, spot) in named.filter(|(name, _)| !name.is_empty()) {
        spots
            .entry(name.clone())
            .and_modify(|known| *known = None)
            .or_insert(Some(spot));
    }
    spots
}

impl Graph {
    pub fn new(map: MapVersion) -> Self {
        let network = Arc::new(Network::new(&map));
        Self::on_network(map, network)
    }

    /// The graph of a later state of the same version. Once that is published, only its closures
    /// can change.
    pub fn updated(&self, map: MapVersion) -> Self {
        match self.map.header.status {
            MapStatus::Published => Self::on_network(map, self.network.clone()),
            MapStatus::Draft => Self::new(map),
        }
    }

    fn on_network(map: MapVersion, network: Arc<Network>) -> Self {
        let closed: BTreeSet<ElementId> = map.closures().map(|(id, _)| id).collect();
        let is_open = |edge: &Edge| {
            !closed.contains(&edge.path_id) && !closed.contains(&network.nodes[edge.to].id)
        };
        let open_edges = network.edges.iter().map(is_open).collect();

        let codes = map
            .anchors()
            .map(|(_, anchor)| (&anchor.qr_code, anchor.spot()));

        Self {
            spots_by_code: spots_by_unique_name(codes),
            spots_by_node_name: OnceLock::new(),
            map,
            network,
            open_edges,
        }
    }

    /// Works out what traffic control needs of this map. That takes long for a large one, and is
    /// done once.
    pub fn prepare_for_traffic(&self) {
        self.layout();
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.network
            .layout
            .get_or_init(|| Layout::new(&self.map, &self.network))
    }

    pub(crate) fn is_edge_open(&self, edge: usize) -> bool {
        self.open_edges[edge]
    }

    /// Whether the constraints rule out the path of an edge, or the node that it leads to.
    pub(crate) fn is_edge_avoided(&self, index: usize, constraints: &Constraints) -> bool {
        let edge = &self.network.edges[index];
        let end = &self.network.nodes[edge.to];
        constraints.avoid_path_ids.contains(&edge.path_id)
            || constraints.avoid_node_ids.contains(&end.id)
            || !self.is_edge_admitting(index, constraints)
    }

    /// Whether an edge is for the type of the vehicle, and wide enough for it.
    pub(crate) fn is_edge_admitting(&self, edge: usize, constraints: &Constraints) -> bool {
        let vehicle = constraints.vehicle.as_ref();
        vehicle.is_none_or(|vehicle| self.network.admits(edge, vehicle))
    }

    /// The elevation of the level that is nearest to 0.
    pub fn ground_elevation(&self) -> f64 {
        let elevations = &self.network.building.elevations;
        elevations.first().copied().unwrap_or(0.0)
    }

    /// The elevation at which a robot is taken to be if nobody has said which level it is on. That
    /// is the one nearest to 0, unless it stands clearly nearer to the paths of another.
    pub(crate) fn likeliest_elevation(&self, spot: Spot) -> f64 {
        let building = &self.network.building;
        if building.has_unnamed_level {
            return 0.0;
        }
        let distance_at = |&elevation: &f64| self.distance_to_paths(spot.at_elevation(elevation));
        let least = building
            .elevations
            .iter()
            .map(distance_at)
            .fold(f64::MAX, f64::min);
        let mut nearest_to_0_first = building.elevations.iter().copied();
        nearest_to_0_first
            .find(|elevation| distance_at(elevation) <= least + CLEARLY_NEARER_METERS)
            .unwrap_or(0.0)
    }

    /// The segment that drives an edge from end to end.
    pub(crate) fn segment(&self, index: usize, constraints: &Constraints) -> Segment {
        let edge = &self.network.edges[index];
        Segment {
            path_id: edge.path_id,
            direction: edge.direction,
            from_node_id: self.network.nodes[edge.from].id,
            to_node_id: self.network.nodes[edge.to].id,
            length_meters: edge.meters,
            speed_mps: constraints.speed_on(edge),
            wait_seconds: edge.wait_seconds,
            checkpoints: edge.line.clone(),
        }
    }

    /// The edge that a segment drives from end to end, if this map has it with the same shape.
    pub(crate) fn edge_of(&self, segment: &Segment) -> Option<usize> {
        let from = self.network.node_index(segment.from_node_id)?;
        self.network.leaving[from].iter().copied().find(|&index| {
            let edge = &self.network.edges[index];
            edge.path_id == segment.path_id && edge.line == segment.checkpoints
        })
    }

    /// The node from which a place is served.
    pub(crate) fn node_of(&self, place: Place) -> Result<usize, Refusal> {
        match place {
            Place::Element(id) => self.node_of_element(id),
            Place::Near(spot) | Place::Exactly(spot) => self.node_near(spot),
        }
    }

    fn node_of_element(&self, id: ElementId) -> Result<usize, Refusal> {
        let Some(point) = self.map.point(id) else {
            let node = self.network.node_index(id);
            return node
                .ok_or_else(|| no_route(format!("the map has no point or active node {id}")));
        };
        if let Some(node_id) = point.attached_node_id
            && self.map.node(node_id).is_some()
        {
            return self.node_of_element(node_id);
        }
        self.node_near(self.map.spot_of_point(point))
    }

    pub(super) fn node_near(&self, spot: Spot) -> Result<usize, Refusal> {
        let is_in_range = spot.x.abs() <= MAX_MAGNITUDE && spot.y.abs() <= MAX_MAGNITUDE;
        if !is_in_range {
            return Err(no_route("that place is far off any map"));
        }
        self.network
            .nearest_node(spot)
            .ok_or_else(|| no_route("the map has no active node"))
    }

    /// Where a robot stands once it has driven to a place.
    pub fn spot_of(&self, place: Place) -> Result<Spot, Refusal> {
        match place {
            Place::Exactly(spot) => Ok(spot),
            Place::Element(_) | Place::Near(_) => {
                let node = self.node_of(place)?;
                Ok(self.network.nodes[node].spot)
            }
        }
    }

    /// Where a robot that reports no pose is: at the last node that it has named, or else at the
    /// last anchor that it has scanned.
    pub fn spot_by_landmark(&self, state: &RobotState) -> Option<Spot> {
        if let Some((_, status)) = &state.order {
            return self.spot_of_node_called(&status.last_node_id);
        }
        let (_, code) = state.qr_code.as_ref()?;
        *self.spots_by_code.get(code)?
    }

    fn spot_of_node_called(&self, name: &str) -> Option<Spot> {
        let spots = self.spots_by_node_name.get_or_init(|| {
            let nodes = self.network.nodes.iter();
            let named = nodes.filter_map(|node| Some((&self.map.node(node.id)?.name, node.spot)));
            spots_by_unique_name(named)
        });
        *spots.get(name)?
    }

    /// The nodes within a distance of a spot.
    pub fn nodes_around(&self, spot: Spot, meters: f64) -> impl Iterator<Item = ElementId> {
        self.network
            .nodes_within(spot, meters)
            .map(|node| self.network.nodes[node].id)
    }

    /// The node that is nearest to a spot.
    pub fn nearest(&self, spot: Spot) -> Option<ElementId> {
        let node = self.node_near(spot).ok()?;
        Some(self.network.nodes[node].id)
    }

    /// Whether a node of a route only cuts a long path into stretches.
    pub(crate) fn is_interim(&self, id: ElementId) -> bool {
        let node = self.network.node_index(id);
        node.is_some_and(|node| self.network.nodes[node].is_interim)
    }

    /// How far a spot is from the nearest path or node.
    pub fn distance_to_paths(&self, spot: Spot) -> f64 {
        let to_node = match self.node_near(spot) {
            Ok(node) => self.network.nodes[node].spot.distance(spot),
            Err(_) => f64::MAX,
        };
        match self.network.distance_to_edges(spot) {
            Some(to_edge) => to_edge.min(to_node),
            None => to_node,
        }
    }

    /// Places for robots to start at: plain nodes of the ground level that can be left, each clear
    /// of `taken` and of those before it. `choose` picks an index below the number that it is given.
    pub fn starting_spots(
        &self,
        count: usize,
        taken: &[Spot],
        mut choose: impl FnMut(usize) -> usize,
    ) -> Vec<Spot> {
        let network = &self.network;
        let mut candidates: Vec<usize> = (0..network.nodes.len())
            .filter(|&node| network.edges.is_empty() || !network.leaving[node].is_empty())
            .filter(|&node| network.nodes[node].spot.z == self.ground_elevation())
            .filter(|&node| network.is_place_to_stay(node))
            .filter(|&node| !network.building.is_in_limited_zone(node))
            .collect();

        let mut spots: Vec<Spot> = Vec::new();
        while spots.len() < count && !candidates.is_empty() {
            let chosen = choose(candidates.len());
            let node = candidates.swap_remove(chosen);
            let spot = network.nodes[node].spot;

            let mut others = taken.iter().chain(&spots);
            if others.all(|other| other.distance(spot) >= PLANNED_GAP_METERS) {
                spots.push(spot);
            }
        }
        spots
    }
}
