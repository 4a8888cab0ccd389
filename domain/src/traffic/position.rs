//! Where a robot can stand, and what it holds by standing there.

use std::sync::Arc;

use super::layout::{Resource, edges_blocked_from};
use crate::map::{Graph, Guard, Spot, Surroundings, ZoneIndex};

#[derive(Debug, Clone)]
pub(super) enum Position {
    Node(usize),
    /// On a path between two nodes, or off the paths.
    OffNode(Arc<OffNode>),
}

#[derive(Debug)]
pub(super) struct OffNode {
    spot: Spot,
    blocked_edges: Vec<usize>,
    surroundings: Surroundings,
}

impl Position {
    /// The node at a spot, or else the spot itself.
    pub(super) fn at(graph: &Graph, spot: Spot) -> Self {
        match graph.network.node_at(spot) {
            Some(node) => Self::Node(node),
            None => Self::off_node(graph, spot),
        }
    }

    pub(super) fn off_node(graph: &Graph, spot: Spot) -> Self {
        let blocked_edges = edges_blocked_from(&graph.network, spot, 0.0);
        Self::OffNode(Arc::new(OffNode {
            spot,
            blocked_edges,
            surroundings: graph.network.surroundings_of_spot(spot),
        }))
    }

    pub(super) fn node(&self) -> Option<usize> {
        match self {
            Self::Node(node) => Some(*node),
            Self::OffNode(_) => None,
        }
    }

    pub(super) fn is_off_node(&self) -> bool {
        self.node().is_none()
    }

    pub(super) fn spot(&self, graph: &Graph) -> Spot {
        match self {
            Self::Node(node) => graph.network.nodes[*node].spot,
            Self::OffNode(off_node) => off_node.spot,
        }
    }

    /// The edges that a robot off the nodes stands too near to. On a node, holding that is enough
    /// to keep others off.
    fn blocked_edges(&self) -> &[usize] {
        match self {
            Self::Node(_) => &[],
            Self::OffNode(off_node) => &off_node.blocked_edges,
        }
    }

    pub(super) fn zones<'a>(&'a self, graph: &'a Graph) -> &'a [ZoneIndex] {
        match self {
            Self::Node(node) => graph.network.building.zones_of_node(*node),
            Self::OffNode(off_node) => &off_node.surroundings.zones,
        }
    }

    /// The devices whose doorway a robot here may be in. A node is clear of all.
    pub(super) fn guards(&self) -> &[Guard] {
        match self {
            Self::Node(_) => &[],
            Self::OffNode(off_node) => &off_node.surroundings.guards,
        }
    }

    /// What a robot of the default size holds while it stands here, zones aside.
    pub(super) fn resources(&self) -> impl Iterator<Item = Resource> {
        let node = self.node().map(Resource::Node);
        let roadsides = self
            .blocked_edges()
            .iter()
            .map(|&edge| Resource::Roadside(edge));
        node.into_iter().chain(roadsides)
    }
}
