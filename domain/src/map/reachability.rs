//! Which parts of a map can be driven between.

use super::{
    Constraints, ElementKind, Graph, Place,
    routing::{Heading, Search},
};
use crate::{Fault, Faults};

impl Graph {
    /// The largest sets of nodes within which one can drive both ways, over the edges that are `usable`.
    fn parts(&self, usable: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut graph = petgraph::Graph::<(), ()>::new();
        let handles: Vec<_> = self
            .network
            .nodes
            .iter()
            .map(|_| graph.add_node(()))
            .collect();
        for (index, edge) in self.network.edges.iter().enumerate() {
            if usable(index) {
                graph.add_edge(handles[edge.from], handles[edge.to], ());
            }
        }
        let parts = petgraph::algo::kosaraju_scc(&graph);
        parts
            .into_iter()
            .map(|part| part.into_iter().map(|handle| handle.index()).collect())
            .collect()
    }

    /// For each node, a number that it shares with all nodes that it can drive to and back from now.
    pub(crate) fn open_part_numbers(&self) -> Vec<usize> {
        let mut numbers = vec![0; self.network.nodes.len()];
        for (number, part) in self
            .parts(|edge| self.is_edge_open(edge))
            .into_iter()
            .enumerate()
        {
            for node in part {
                numbers[node] = number;
            }
        }
        numbers
    }

    /// Points that can't be reached from the largest part of the map, or left for it.
    pub fn stranded_points(&self) -> Vec<Fault> {
        let Some(main_part) = self.parts(|_| true).into_iter().max_by_key(Vec::len) else {
            return Vec::new();
        };
        let constraints = &Constraints::default();
        let search = |heading| Search {
            origins: vec![(main_part[0], 0.0)],
            goal: None,
            heading,
            constraints,
        };
        let from_main_part = self.search(&search(Heading::WithEdges), |_| true);
        let to_main_part = self.search(&search(Heading::AgainstEdges), |_| true);

        let mut warnings = Faults::default();
        for (&id, point) in self.map.of_kind(ElementKind::Point) {
            let pointer = format!("/points/{id}");
            let name = point.name();
            let node = self.node_of(Place::Element(id)).ok();
            if node.is_none_or(|node| {
                from_main_part.to(node).is_none() || self.network.entering[node].is_empty()
            }) {
                let detail = format!("point \"{name}\" can't be reached from the rest of the map");
                warnings.add(&pointer, "point_unreachable", detail);
            }
            if node.is_some_and(|node| {
                to_main_part.to(node).is_none() || self.network.leaving[node].is_empty()
            }) {
                let detail = format!("point \"{name}\" can't be left for the rest of the map");
                warnings.add(&pointer, "point_dead_end", detail);
            }
        }
        warnings.into_list()
    }
}
