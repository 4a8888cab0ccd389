//! Robots that stand off the nodes: how they get onto the graph, and off it again to an exact
//! place.

use super::{Constraints, Graph, Place, Segment, Spot, geometry::ROUNDING_METERS, graph::no_route};
use crate::{ElementId, Refusal};

/// A robot that is this close to a node is at it.
pub const AT_NODE_METERS: f64 = 0.1;
/// A robot that is this close to a path drives on along it.
const ON_PATH_METERS: f64 = 0.25;
/// A robot off the paths returns by the nearest node, as it came, unless a path is this much
/// nearer.
const NODE_PREFERENCE_METERS: f64 = 1.0;

/// Where a robot stands on the graph.
pub(crate) enum Location {
    AtNode(usize),
    /// With each way by which it can get to a node.
    OffNode(Vec<Join>),
}

/// A way from a spot off the nodes to a node.
pub(crate) struct Join {
    pub(crate) node: usize,
    pub(crate) segment: Segment,
}

impl Graph {
    pub(super) fn location_of(
        &self,
        place: Place,
        constraints: &Constraints,
    ) -> Result<Location, Refusal> {
        match place {
            Place::Exactly(spot) => self.locate(spot, constraints),
            Place::Element(_) | Place::Near(_) => self.node_of(place).map(Location::AtNode),
        }
    }

    /// A robot is at a node, or drives straight to the nearest, or follows the nearest paths to
    /// their ends.
    pub(crate) fn locate(
        &self,
        spot: Spot,
        constraints: &Constraints,
    ) -> Result<Location, Refusal> {
        let nearest = self.node_near(spot)?;
        if let Some(node) = self.network.node_at(spot) {
            return Ok(Location::AtNode(node));
        }

        let to_node = spot.distance(self.network.nodes[nearest].spot);
        if !spot.is_level_with(self.network.nodes[nearest].spot) {
            return Err(no_route("the level of that place has no active node"));
        }
        let to_path = self.network.distance_to_edges(spot).unwrap_or(f64::MAX);
        let is_beside_node = to_node <= ON_PATH_METERS && to_path > to_node / 2.0;
        let returns_by_node =
            to_path > ON_PATH_METERS && to_node <= to_path + NODE_PREFERENCE_METERS;
        let joins = if is_beside_node || returns_by_node {
            vec![self.straight_join(spot, nearest, constraints)]
        } else {
            self.joins_along_paths(spot, constraints)
        };
        Ok(Location::OffNode(joins))
    }

    /// A straight line, at a speed that its zones allow.
    fn off_paths(&self, from: Spot, to: Spot, constraints: &Constraints) -> Segment {
        let mut segment = Segment::off_paths(from, to, constraints);
        let limit_mps = self.network.speed_limit_along(&segment.checkpoints);
        segment.speed_mps = segment.speed_mps.min(limit_mps);
        segment
    }

    fn straight_join(&self, spot: Spot, node: usize, constraints: &Constraints) -> Join {
        let end = self.network.nodes[node];
        let segment = Segment {
            to_node_id: end.id,
            ..self.off_paths(spot, end.spot, constraints)
        };
        Join { node, segment }
    }

    /// The ways from a spot onto the nearest paths, and along those to their ends.
    pub(crate) fn joins_along_paths(&self, spot: Spot, constraints: &Constraints) -> Vec<Join> {
        let Some(to_path) = self.network.distance_to_edges(spot) else {
            return Vec::new();
        };
        let mut nearest_edges = self.network.edges_within(spot, to_path + ROUNDING_METERS);
        // A robot that stands on a path that is not for it still has to get off that.
        let is_admitting = |edge: &usize| self.is_edge_admitting(*edge, constraints);
        if nearest_edges.iter().any(is_admitting) {
            nearest_edges.retain(is_admitting);
        }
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

        let meters_along_edge = (1.0 - projection.share) * edge.meters;
        let segment = Segment {
            checkpoints,
            length_meters: projection.distance + meters_along_edge,
            ..self.segment(index, constraints)
        };
        Join {
            node: edge.to,
            segment,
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
            ..self.off_paths(from.spot, to, constraints)
        })
    }

    /// Between two spots off the paths beside one node, a robot drives straight, as it was taught.
    /// The way is empty if the robot is there already, and `None` if it has to use the paths.
    pub(crate) fn direct_way(
        &self,
        from: Spot,
        location: &Location,
        to: Spot,
        constraints: &Constraints,
    ) -> Option<Vec<Segment>> {
        if from.distance(to) <= AT_NODE_METERS {
            return Some(Vec::new());
        }
        let Location::OffNode(joins) = location else {
            return None;
        };

        let goal_node = self.network.nearest_node(to)?;
        let starts_beside_node = joins
            .iter()
            .any(|join| join.node == goal_node && join.segment.path_id == ElementId::OFF_PATHS);
        if !starts_beside_node {
            return None;
        }

        let ends_beside_node = self.last_stretch(goal_node, to, constraints).is_some();
        ends_beside_node.then(|| vec![self.off_paths(from, to, constraints)])
    }
}
