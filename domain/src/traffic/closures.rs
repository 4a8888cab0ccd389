//! The nodes and edges that maintenance and holds close to new plans.

use std::collections::BTreeSet;

use super::leg::Leg;
use crate::{ElementId, map::Graph};

#[derive(Debug)]
pub(super) struct Closures {
    /// The nodes and paths that holds close.
    pub(super) held: BTreeSet<ElementId>,
    /// For each node, whether it is closed.
    nodes: Vec<bool>,
    /// For each edge, whether its path or the node that it leads to is closed.
    edges: Vec<bool>,
}

impl Closures {
    pub(super) fn new(graph: &Graph, held: BTreeSet<ElementId>) -> Self {
        let in_maintenance = graph.map.closures().map(|(id, _)| id);
        let closed: BTreeSet<ElementId> = in_maintenance.chain(held.iter().copied()).collect();

        let network = &graph.network;
        let nodes: Vec<bool> = network
            .nodes
            .iter()
            .map(|node| closed.contains(&node.id))
            .collect();
        let edges = network
            .edges
            .iter()
            .map(|edge| nodes[edge.to] || closed.contains(&edge.path_id))
            .collect();
        Self { held, nodes, edges }
    }

    pub(super) fn closes_edge(&self, edge: usize) -> bool {
        self.edges[edge]
    }

    pub(super) fn closes_node(&self, node: usize) -> bool {
        self.nodes[node]
    }

    pub(super) fn closes_leg(&self, graph: &Graph, leg: &Leg) -> bool {
        match leg {
            Leg::Edge(edge) => self.closes_edge(*edge),
            Leg::Line(_) => {
                let end_node = leg.end(graph).node();
                end_node.is_some_and(|node| self.closes_node(node))
            }
        }
    }
}
