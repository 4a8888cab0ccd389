//! The router's travel times, against a textbook Dijkstra that shares no code with it. That goes
//! from edge to edge, so that it can count the turns.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashSet},
};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::{
    ElementId,
    map::{Constraints, Element, ElementKind, Graph, Place, Spot},
    robot::TURN_DEG_PER_SEC,
};

use crate::harness::*;

const SAMPLED_STARTS: usize = 30;
const SAMPLED_GOALS_PER_START: usize = 10;

/// The speed of a robot where no limit is lower.
const TOP_SPEED_MPS: f64 = 1.0;
/// The paths of a grid give no length, and its cells are this far apart.
const GRID_SPACING_METERS: f64 = 1.0;
/// Each edge and each turn of a route is rounded by itself.
const ROUNDING_MICROS: i64 = 100;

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
            let expected = expected_micros[goal];
            let error = micros.unwrap_or(0) - expected.unwrap_or(0);
            assert_eq!(micros.is_some(), expected.is_some());
            assert!(error.abs() <= ROUNDING_MICROS, "{micros:?} {expected:?}");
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

    let mut seconds: f64 = segments.iter().map(|segment| segment.seconds()).sum();
    for pair in segments.windows(2) {
        seconds += turn_seconds(&pair[0].checkpoints, &pair[1].checkpoints);
    }
    Some(to_micros(seconds))
}

/// From the end of one line onto the beginning of the next.
fn turn_seconds(before: &[Spot], after: &[Spot]) -> f64 {
    let heading = |piece: &[Spot]| (piece[1].y - piece[0].y).atan2(piece[1].x - piece[0].x);
    let degrees = (heading(after) - heading(&before[before.len() - 2..]))
        .to_degrees()
        .abs();
    degrees.min(360.0 - degrees) / TURN_DEG_PER_SEC
}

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
    line: Vec<Spot>,
}

impl ReferenceGraph {
    fn of(graph: &Graph) -> Self {
        let nodes = graph.map.of_kind(ElementKind::Node);
        let node_ids: Vec<ElementId> = nodes.keys().copied().collect();

        let mut edges_from = vec![Vec::new(); node_ids.len()];
        for (id, element) in graph.map.elements() {
            let Element::Path(path) = element else {
                continue;
            };
            let from = node_ids.binary_search(&path.from_node_id).unwrap();
            let to = node_ids.binary_search(&path.to_node_id).unwrap();
            let meters = path.length_meters.unwrap_or(GRID_SPACING_METERS);
            let speed_mps = path.speed_limit.unwrap_or(TOP_SPEED_MPS).min(TOP_SPEED_MPS);
            let doors = graph
                .map
                .devices()
                .filter(|door| door.path_ids.contains(id));
            let wait_seconds: f64 = doors.map(|door| door.wait_seconds()).sum();
            let micros = to_micros(meters / speed_mps + wait_seconds);
            let line = graph.map.polyline(path);
            edges_from[from].push(Edge { to, micros, line });
        }

        Self {
            node_ids,
            edges_from,
        }
    }

    /// Dijkstra's algorithm: the least travel time to each node, or `None` if it is out of reach.
    fn travel_micros_from(&self, start: usize) -> Vec<Option<i64>> {
        let mut least = vec![None; self.node_ids.len()];
        least[start] = Some(0);

        // An edge goes by the node that it leaves, and its index there.
        let mut settled = HashSet::new();
        let mut frontier = BinaryHeap::new();
        for (index, edge) in self.edges_from[start].iter().enumerate() {
            frontier.push(Reverse((edge.micros, start, index)));
        }

        while let Some(Reverse((micros, from, index))) = frontier.pop() {
            if !settled.insert((from, index)) {
                continue;
            }
            let edge = &self.edges_from[from][index];
            least[edge.to].get_or_insert(micros);
            for (index, next) in self.edges_from[edge.to].iter().enumerate() {
                if !settled.contains(&(edge.to, index)) {
                    let turn = to_micros(turn_seconds(&edge.line, &next.line));
                    frontier.push(Reverse((micros + turn + next.micros, edge.to, index)));
                }
            }
        }
        least
    }
}
