//! Where a robot can stand, and what it holds by standing there.

use std::sync::Arc;

use super::layout::{Resource, edges_blocked_from};
use crate::map::{AT_NODE_METERS, Graph, Spot};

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
}

impl Position {
    /// The node at a spot, or else the spot itself.
    pub(super) fn at(graph: &Graph, spot: Spot) -> Self {
        if let Some(node) = graph.network.nearest_node(spot)
            && graph.network.nodes[node].spot.distance(spot) <= AT_NODE_METERS
        {
            return Self::Node(node);
        }
        Self::off_node(graph, spot)
    }

    pub(super) fn off_node(graph: &Graph, spot: Spot) -> Self {
        let blocked_edges = edges_blocked_from(&graph.network, spot);
        Self::OffNode(Arc::new(OffNode {
            spot,
            blocked_edges,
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
    pub(super) fn blocked_edges(&self) -> &[usize] {
        match self {
            Self::Node(_) => &[],
            Self::OffNode(off_node) => &off_node.blocked_edges,
        }
    }

    /// What a robot holds while it stands here.
    pub(super) fn resources(&self) -> impl Iterator<Item = Resource> {
        let node = self.node().map(Resource::Node);
        let roadsides = self
            .blocked_edges()
            .iter()
            .map(|&edge| Resource::Roadside(edge));
        node.into_iter().chain(roadsides)
    }
}
