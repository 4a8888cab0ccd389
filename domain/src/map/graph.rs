//! A map as a graph: where places and robots are on it, and what is closed.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Direction, MapStatus, MapVersion, Segment, Spot,
    geometry::line_length,
    network::{Edge, Network},
};
use crate::{ElementId, Refusal, robot::HUGE, traffic::Layout};

pub(crate) const DEFAULT_SPEED_MPS: f64 = 1.0;
/// A robot that is this close to a node is at it.
pub const AT_NODE_METERS: f64 = 0.1;
/// A robot that is this close to a path drives on along it.
const ON_PATH_METERS: f64 = 0.25;
/// A robot off the paths returns by the nearest node, as it came, unless a path is this much nearer.
const NODE_PREFERENCE_METERS: f64 = 1.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schema(as = RouteConstraints)]
pub struct Constraints {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_speed_mps: Option<f64>,
    pub avoid_node_ids: BTreeSet<ElementId>,
    pub avoid_path_ids: BTreeSet<ElementId>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    /// A node, or a point.
    Element(ElementId),
    /// The node that is nearest to a spot.
    Near(Spot),
    /// The spot itself. A route from or to it includes the way onto the paths, or off them.
    Exactly(Spot),
}

/// Where a robot stands on the graph.
pub(crate) enum Location {
    AtNode(usize),
    /// With each way by which it can get to a node.
    OffNode(Vec<Join>),
}

pub(crate) struct Join {
    pub(crate) node: usize,
    pub(crate) segment: Segment,
}

#[derive(Debug, Clone)]
pub struct Graph {
    pub map: MapVersion,
    pub(crate) network: Arc<Network>,
    /// For each edge: neither its path nor the node that it leads to is in maintenance.
    open: Vec<bool>,
}

pub(super) fn no_route(detail: impl Into<String>) -> Refusal {
    Refusal::invalid("", "no_route", detail)
}

impl Constraints {
    pub(crate) fn top_speed(&self) -> f64 {
        self.max_speed_mps.unwrap_or(DEFAULT_SPEED_MPS)
    }

    pub(crate) fn speed(&self, edge: &Edge) -> f64 {
        edge.speed_limit.min(self.top_speed())
    }
}

impl Graph {
    pub fn new(map: MapVersion) -> Self {
        let network = Arc::new(Network::new(&map));
        Self::on_network(map, network)
    }

    /// The graph of a later state of the same version. Once that is published, only its closures can change.
    pub fn updated(&self, map: MapVersion) -> Self {
        match self.map.header.status {
            MapStatus::Published => Self::on_network(map, self.network.clone()),
            MapStatus::Draft => Self::new(map),
        }
    }

    fn on_network(map: MapVersion, network: Arc<Network>) -> Self {
        let closed: BTreeSet<ElementId> = map.closures().map(|(id, _)| id).collect();
        let is_open = |edge: &Edge| {
            !closed.contains(&edge.path) && !closed.contains(&network.nodes[edge.to].id)
        };
        let open = network.edges.iter().map(is_open).collect();
        Self { map, network, open }
    }

    /// Works out what traffic control needs of this map. That takes long for a large one, and is done once.
    pub fn prepare_for_traffic(&self) {
        self.layout();
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.network
            .layout
            .get_or_init(|| Layout::new(&self.map, &self.network))
    }

    pub(crate) fn is_edge_open(&self, edge: usize) -> bool {
        self.open[edge]
    }

    pub(crate) fn avoids(&self, edge: &Edge, constraints: &Constraints) -> bool {
        constraints.avoid_path_ids.contains(&edge.path)
            || constraints
                .avoid_node_ids
                .contains(&self.network.nodes[edge.to].id)
    }

    /// The edge that a segment drives from end to end, if this map has it with the same shape.
    pub(crate) fn edge_of(&self, segment: &Segment) -> Option<usize> {
        let from = self.network.node_index(segment.from_node_id)?;
        self.network.leaving[from].iter().copied().find(|&index| {
            let edge = &self.network.edges[index];
            edge.path == segment.path_id && edge.line == segment.checkpoints
        })
    }

    /// The node from which a place is served.
    pub(crate) fn node_of(&self, place: Place) -> Result<usize, Refusal> {
        match place {
            Place::Element(id) => self.node_of_element(id),
            Place::Near(spot) | Place::Exactly(spot) => {
                if !(spot.x.abs() <= HUGE && spot.y.abs() <= HUGE) {
                    return Err(no_route("that place is far off any map"));
                }
                self.network
                    .nearest_node(spot)
                    .ok_or_else(|| no_route("the map has no active node"))
            }
        }
    }

    fn node_of_element(&self, id: ElementId) -> Result<usize, Refusal> {
        let Some(point) = self.map.point(id) else {
            let node = self.network.node_index(id);
            return node
                .ok_or_else(|| no_route(format!("the map has no point or active node {id}")));
        };
        match point
            .attached_node_id
            .filter(|&node| self.map.node(node).is_some())
        {
            Some(node) => self.node_of_element(node),
            None => self.node_of(Place::Near(Spot {
                x: point.x,
                y: point.y,
            })),
        }
    }

    /// Where a robot stands once it has driven to a place.
    pub fn spot_of(&self, place: Place) -> Result<Spot, Refusal> {
        match place {
            Place::Exactly(spot) => Ok(spot),
            Place::Element(_) | Place::Near(_) => Ok(self.network.nodes[self.node_of(place)?].spot),
        }
    }

    /// The nodes within a distance of a spot.
    pub fn around(&self, spot: Spot, meters: f64) -> impl Iterator<Item = ElementId> {
        self.network
            .nodes_within(spot, meters)
            .map(|node| self.network.nodes[node].id)
    }

    pub fn nearest(&self, spot: Spot) -> Option<ElementId> {
        let node = self.node_of(Place::Near(spot)).ok()?;
        Some(self.network.nodes[node].id)
    }

    /// How far a spot is from the nearest path or node.
    pub fn distance_to_paths(&self, spot: Spot) -> f64 {
        let to_node = self
            .spot_of(Place::Near(spot))
            .map_or(f64::MAX, |node| node.distance(spot));
        self.network
            .distance_to_edges(spot)
            .map_or(to_node, |to_edge| to_edge.min(to_node))
    }

    pub(crate) fn locate(
        &self,
        spot: Spot,
        constraints: &Constraints,
    ) -> Result<Location, Refusal> {
        let nearest = self.node_of(Place::Near(spot))?;
        let to_node = spot.distance(self.network.nodes[nearest].spot);
        if to_node <= AT_NODE_METERS {
            return Ok(Location::AtNode(nearest));
        }
        let to_path = self.network.distance_to_edges(spot).unwrap_or(f64::MAX);
        let is_beside_node = to_node <= ON_PATH_METERS && to_path > to_node / 2.0;
        let returns_by_node =
            to_path > ON_PATH_METERS && to_node <= to_path + NODE_PREFERENCE_METERS;
        if is_beside_node || returns_by_node {
            let node = self.network.nodes[nearest];
            let segment = Segment {
                to_node_id: node.id,
                ..Segment::off_paths(spot, node.spot, constraints)
            };
            return Ok(Location::OffNode(vec![Join {
                node: nearest,
                segment,
            }]));
        }
        Ok(Location::OffNode(self.joins_along_paths(spot, constraints)))
    }

    /// The ways from a spot onto the nearest paths, and along those to their ends.
    pub(crate) fn joins_along_paths(&self, spot: Spot, constraints: &Constraints) -> Vec<Join> {
        let Some(to_path) = self.network.distance_to_edges(spot) else {
            return Vec::new();
        };
        let nearest_edges = self.network.edges_within(spot, to_path + 0.01);
        nearest_edges
            .into_iter()
            .map(|edge| self.join_along(edge, spot, constraints))
            .collect()
    }

    /// From a spot onto an edge, and on to its end.
    fn join_along(&self, index: usize, spot: Spot, constraints: &Constraints) -> Join {
        let edge = &self.network.edges[index];
        let projection = spot.project(&edge.line);
        let mut checkpoints = vec![spot];
        if projection.distance > AT_NODE_METERS {
            checkpoints.push(projection.foot);
        }
        checkpoints.extend(projection.corners_ahead(&edge.line));
        let length_meters = projection.distance + (1.0 - projection.share) * edge.meters;
        Join {
            node: edge.to,
            segment: Segment {
                checkpoints,
                length_meters,
                ..self.segment(index, constraints)
            },
        }
    }

    /// The way from a node to an exact place, unless that is the node.
    pub(crate) fn last_stretch(
        &self,
        node: usize,
        to: Spot,
        constraints: &Constraints,
    ) -> Option<Segment> {
        let from = self.network.nodes[node];
        let is_elsewhere = from.spot.distance(to) > AT_NODE_METERS;
        is_elsewhere.then(|| Segment {
            from_node_id: from.id,
            ..Segment::off_paths(from.spot, to, constraints)
        })
    }

    pub(crate) fn segment(&self, index: usize, constraints: &Constraints) -> Segment {
        let edge = &self.network.edges[index];
        Segment {
            path_id: edge.path,
            direction: edge.direction,
            from_node_id: self.network.nodes[edge.from].id,
            to_node_id: self.network.nodes[edge.to].id,
            length_meters: edge.meters,
            speed_mps: constraints.speed(edge),
            checkpoints: edge.line.clone(),
        }
    }

    /// Places for robots to start at: nodes that can be left, each clear of `taken` and of those before it.
    /// `choose` picks an index below the number that it is given.
    pub fn starting_spots(
        &self,
        count: usize,
        taken: &[Spot],
        mut choose: impl FnMut(usize) -> usize,
    ) -> Vec<Spot> {
        let network = &self.network;
        let mut free: Vec<usize> = (0..network.nodes.len())
            .filter(|&node| network.edges.is_empty() || !network.leaving[node].is_empty())
            .collect();
        let mut spots: Vec<Spot> = Vec::new();
        while spots.len() < count && !free.is_empty() {
            let spot = network.nodes[free.swap_remove(choose(free.len()))].spot;
            if taken
                .iter()
                .chain(&spots)
                .all(|other| other.distance(spot) >= crate::traffic::PLANNED_GAP_METERS)
            {
                spots.push(spot);
            }
        }
        spots
    }
}

impl Segment {
    /// A straight line that lies on no path.
    pub(crate) fn off_paths(from: Spot, to: Spot, constraints: &Constraints) -> Self {
        let checkpoints = vec![from, to];
        Self {
            path_id: ElementId::OFF_PATHS,
            direction: Direction::Forward,
            from_node_id: ElementId::OFF_PATHS,
            to_node_id: ElementId::OFF_PATHS,
            length_meters: line_length(&checkpoints),
            speed_mps: constraints.top_speed(),
            checkpoints,
        }
    }
}
