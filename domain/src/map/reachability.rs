//! Which parts of a map can be driven between.
//!
//! A *part* is a strongly connected component: a robot can drive from each of its nodes to every
//! other, and back.

use petgraph::{algo::kosaraju_scc, graph::NodeIndex};

use super::{Constraints, ElementKind, Graph, Origin, Place, Search, SearchDirection, TravelTimes};
use crate::Faults;

impl Graph {
    /// For each node, a number that it shares with all nodes that a robot can drive to and back
    /// from now.
    pub(crate) fn open_part_numbers(&self, constraints: &Constraints) -> Vec<usize> {
        let parts = self.parts(|edge| self.is_edge_usable(edge, constraints));

        let mut numbers = vec![0; self.network.nodes.len()];
        for (number, part) in parts.iter().enumerate() {
            for node in part {
                numbers[node.index()] = number;
            }
        }
        numbers
    }

    /// Warns of points that can't be reached from the largest part of the map, or left for it.
    pub(super) fn warn_of_stranded_points(&self, warnings: &mut Faults) {
        let parts = self.parts(|_| true);
        let Some(main_part) = parts.into_iter().max_by_key(Vec::len) else {
            return;
        };
        let main_node = main_part[0].index();
        let from_main_part = self.search_all_edges(main_node, SearchDirection::Forward);
        let to_main_part = self.search_all_edges(main_node, SearchDirection::Backward);

        // The main part may be a single node, which the searches reach though no edge does.
        let can_be_reached =
            |node| from_main_part.reaches(node) && !self.network.entering[node].is_empty();
        let can_be_left =
            |node| to_main_part.reaches(node) && !self.network.leaving[node].is_empty();

        for (&id, point) in self.map.of_kind(ElementKind::Point) {
            let pointer = format!("/points/{id}");
            let name = point.name();
            let node = self.node_of(Place::Element(id)).ok();
            if node.is_none_or(|node| !can_be_reached(node)) {
                let detail = format!("point \"{name}\" can't be reached from the rest of the map");
                warnings.add(&pointer, "point_unreachable", detail);
            }
            if node.is_some_and(|node| !can_be_left(node)) {
                let detail = format!("point \"{name}\" can't be left for the rest of the map");
                warnings.add(&pointer, "point_dead_end", detail);
            }
        }
    }

    /// The nodes of each part, over the edges whose index `is_usable` accepts.
    fn parts(&self, is_usable: impl Fn(usize) -> bool) -> Vec<Vec<NodeIndex>> {
        // Nodes are added in order, so each has the same index in both graphs.
        let mut graph = petgraph::Graph::<(), ()>::new();
        for _ in &self.network.nodes {
            graph.add_node(());
        }
        for (index, edge) in self.network.edges.iter().enumerate() {
            if is_usable(index) {
                graph.add_edge(NodeIndex::new(edge.from), NodeIndex::new(edge.to), ());
            }
        }
        kosaraju_scc(&graph)
    }

    fn search_all_edges(&self, origin: usize, direction: SearchDirection) -> TravelTimes {
        let search = Search {
            origins: vec![Origin::at(origin)],
            goal: None,
            direction,
            constraints: &Constraints::default(),
        };
        self.search(&search, |_| true)
    }
}
