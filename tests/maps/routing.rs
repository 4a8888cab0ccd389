//! The router's travel times, against a textbook Dijkstra that shares no code with it.

use std::{cmp::Reverse, collections::BinaryHeap};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::{
    ElementId,
    map::{Constraints, Element, ElementKind, Graph, Place},
};

use crate::harness::*;

const SAMPLED_STARTS: usize = 100;
const SAMPLED_GOALS_PER_START: usize = 10;

/// The speed of a robot where no limit is lower.
const TOP_SPEED_MPS: f64 = 1.0;
/// The paths of a grid give no length, and its cells are this far apart.
const GRID_SPACING_METERS: f64 = 1.0;

/// Which routes of a map are compared.
#[derive(Clone, Copy)]
enum Coverage {
    AllPairs,
    Sample,
}

impl Coverage {
    /// The indices of the nodes to try as starts or as goals.
    fn pick(self, node_count: usize, sample_size: usize, random: &mut SmallRng) -> Vec<usize> {
        match self {
            Self::AllPairs => (0..node_count).collect(),
            Self::Sample => (0..sample_size)
                .map(|_| random.random_range(0..node_count))
                .collect(),
        }
    }
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn routes_cost_what_an_independent_dijkstra_says() {
    let mut random = SmallRng::seed_from_u64(7);
    let demo = public_map("opentcs/Demo-01.xml");
    let kiva = public_grid("grid/kiva-21x35.map");
    let warehouse = public_grid("grid/warehouse-10-20-10-2-1.map");

    compare_routes(&demo, Coverage::AllPairs, &mut random);
    compare_routes(&kiva, Coverage::Sample, &mut random);
    compare_routes(&warehouse, Coverage::Sample, &mut random);
}

fn compare_routes(file: &str, coverage: Coverage, random: &mut SmallRng) {
    let graph = graph_of(file);
    let reference = ReferenceGraph::of(&graph);
    let nodes = &reference.node_ids;

    for start in coverage.pick(nodes.len(), SAMPLED_STARTS, random) {
        let expected_micros = reference.travel_micros_from(start);

        for goal in coverage.pick(nodes.len(), SAMPLED_GOALS_PER_START, random) {
            let micros = routed_micros(&graph, nodes[start], nodes[goal]);
            assert_eq!(micros, expected_micros[goal]);
        }
    }
}

/// The travel time of the route that the product finds, if it finds one.
fn routed_micros(graph: &Graph, start: ElementId, goal: ElementId) -> Option<i64> {
    let start = Place::Element(start);
    let goal = Place::Element(goal);
    let segments = graph
        .quickest_way(start, goal, &Constraints::default())
        .ok()?;

    let seconds = segments.iter().map(|segment| segment.seconds()).sum();
    Some(to_micros(seconds))
}

/// Times are compared in whole microseconds, which add up exactly in any order.
fn to_micros(seconds: f64) -> i64 {
    (seconds * 1e6).round() as i64
}

/// A map as adjacency lists. A node is known by its index in `node_ids`, which is sorted.
struct ReferenceGraph {
    node_ids: Vec<ElementId>,
    edges_from: Vec<Vec<Edge>>,
}

#[derive(Clone)]
struct Edge {
    to: usize,
    micros: i64,
}

impl ReferenceGraph {
    fn of(graph: &Graph) -> Self {
        let nodes = graph.map.of_kind(ElementKind::Node);
        let node_ids: Vec<ElementId> = nodes.keys().copied().collect();

        let mut edges_from = vec![Vec::new(); node_ids.len()];
        for (_, element) in graph.map.elements() {
            let Element::Path(path) = element else {
                continue;
            };
            let from = node_ids.binary_search(&path.from_node_id).unwrap();
            let to = node_ids.binary_search(&path.to_node_id).unwrap();
            let meters = path.length_meters.unwrap_or(GRID_SPACING_METERS);
            let speed_mps = path.speed_limit.unwrap_or(TOP_SPEED_MPS).min(TOP_SPEED_MPS);
            let micros = to_micros(meters / speed_mps);
            edges_from[from].push(Edge { to, micros });
        }

        Self {
            node_ids,
            edges_from,
        }
    }

    /// Dijkstra's algorithm: the least travel time to each node, or `None` if it is out of reach.
    fn travel_micros_from(&self, start: usize) -> Vec<Option<i64>> {
        let mut settled = vec![None; self.node_ids.len()];
        let mut frontier = BinaryHeap::from([Reverse((0, start))]);

        while let Some(Reverse((micros, node))) = frontier.pop() {
            if settled[node].is_some() {
                continue;
            }
            settled[node] = Some(micros);
            for edge in &self.edges_from[node] {
                frontier.push(Reverse((micros + edge.micros, edge.to)));
            }
        }
        settled
    }
}
