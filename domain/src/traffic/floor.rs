//! A map as things that one robot holds at a time: its nodes, and the places where paths come close.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use rstar::{
    AABB, RTree,
    primitives::{GeomWithData, Line},
};

use crate::{
    ElementId,
    map::{Graph, Spot},
};

/// Robots' centres are kept this far apart.
pub const CLEARANCE_METERS: f64 = 0.7;
/// A following distance keeps at most this many nodes clear.
const FOLLOWED_NODES: usize = 64;
const STRAIGHT_ON_DEG: f64 = 45.0;

/// A rest path, as seen from one of its ends.
#[derive(Debug)]
pub(super) struct RestPath {
    pub(super) other_end: usize,
    pub(super) capacity: u32,
}

#[derive(Debug)]
pub(super) struct Floor {
    pub(super) graph: Arc<Graph>,
    /// Nodes come first, under their own indexes.
    pub(super) resources: usize,
    /// For each edge: what it passes close to or would follow too closely, besides its own two nodes.
    pub(super) brushes: Vec<Vec<usize>>,
    /// The heading at its start and at its end.
    headings: Vec<[f64; 2]>,
    /// The nodes that only rest paths touch.
    pub(super) rests: HashMap<usize, Vec<RestPath>>,
}

fn gap([a, b]: [Spot; 2], [c, d]: [Spot; 2]) -> f64 {
    let side =
        |from: Spot, to: Spot, spot: Spot| (to.x - from.x) * (spot.y - from.y) - (to.y - from.y) * (spot.x - from.x);
    if side(a, b, c) * side(a, b, d) < 0.0 && side(c, d, a) * side(c, d, b) < 0.0 {
        return 0.0;
    }
    [a.project(&[c, d]), b.project(&[c, d]), c.project(&[a, b]), d.project(&[a, b])]
        .into_iter()
        .map(|(off, _)| off)
        .fold(f64::MAX, f64::min)
}

/// For each edge, the nodes and crossings that it passes close to. Then the number of resources, crossings included.
fn brushes(graph: &Graph) -> (Vec<BTreeSet<usize>>, usize) {
    let lines = &graph.lines;
    let pieces =
        lines.iter().enumerate().flat_map(|(edge, line)| line.windows(2).map(move |pair| (edge, [pair[0], pair[1]])));
    let tree = RTree::bulk_load(
        pieces.map(|(edge, [a, b])| GeomWithData::new(Line::new([a.x, a.y], [b.x, b.y]), (edge, [a, b]))).collect(),
    );
    let (mut brushes, mut crossings) = (vec![BTreeSet::new(); lines.len()], HashMap::<[ElementId; 2], usize>::new());
    for piece in &tree {
        let (index, [a, b]) = piece.data;
        let (edge, margin) = (&graph.edges[index], CLEARANCE_METERS);
        let around = AABB::from_corners(
            [a.x.min(b.x) - margin, a.y.min(b.y) - margin],
            [a.x.max(b.x) + margin, a.y.max(b.y) + margin],
        );
        let near = graph
            .tree
            .locate_in_envelope(around)
            .map(|node| node.data)
            .filter(|&node| graph.nodes[node].1.project(&[a, b]).0 < margin);
        brushes[index].extend(near.filter(|node| ![edge.from, edge.to].contains(node)));
        for (other, ends) in
            tree.locate_in_envelope_intersecting(around).map(|other| (&graph.edges[other.data.0], other.data.1))
        {
            // Paths with a node in common already exclude each other.
            if ![other.from, other.to].iter().any(|node| [edge.from, edge.to].contains(node))
                && gap([a, b], ends) < margin
            {
                let next = graph.nodes.len() + crossings.len();
                brushes[index]
                    .insert(*crossings.entry([edge.path.min(other.path), edge.path.max(other.path)]).or_insert(next));
            }
        }
    }
    (brushes, graph.nodes.len() + crossings.len())
}

/// The paths of a node that only rest paths touch.
fn rest_paths(graph: &Graph, node: usize) -> Option<Vec<RestPath>> {
    let touching = graph.leaving[node].iter().chain(&graph.entering[node]).map(|&edge| &graph.edges[edge]);
    let paths = touching.map(|edge| {
        let capacity = graph.map.path(edge.path).filter(|path| path.is_rest_path)?.rest_capacity.unwrap_or(u32::MAX);
        Some(RestPath { other_end: if edge.from == node { edge.to } else { edge.from }, capacity })
    });
    paths.collect::<Option<Vec<_>>>().filter(|paths| !paths.is_empty())
}

impl Floor {
    pub(super) fn new(graph: Arc<Graph>) -> Self {
        let (close, resources) = brushes(&graph);
        let heading = |pair: &[Spot]| (pair[1].y - pair[0].y).atan2(pair[1].x - pair[0].x);
        let floor = Self {
            resources,
            brushes: Vec::new(),
            rests: (0..graph.nodes.len()).filter_map(|node| Some((node, rest_paths(&graph, node)?))).collect(),
            headings: graph.lines.iter().map(|line| [heading(line), heading(&line[line.len() - 2..])]).collect(),
            graph,
        };
        let brushes = close.iter().enumerate().map(|(edge, close)| Vec::from_iter(close | &floor.too_near_ahead(edge)));
        Self { brushes: brushes.collect(), ..floor }
    }

    fn following_meters(&self, edge: usize) -> f64 {
        let path = self.graph.map.path(self.graph.edges[edge].path);
        path.and_then(|path| path.min_following_distance_meters).unwrap_or(0.0)
    }

    /// How a lane goes on: by the only path onward that has a following distance, or else by one that leads straight on.
    fn next_in_lane(&self, edge: usize) -> Option<usize> {
        let (edges, along) = (&self.graph.edges, &self.graph.edges[edge]);
        let onward = self.graph.leaving[along.to].iter().copied();
        let onward =
            Vec::from_iter(onward.filter(|&next| edges[next].to != along.from && self.following_meters(next) > 0.0));
        let turn = |next: &usize| self.turn_degrees(edge, *next);
        let straightest = onward.iter().min_by(|a, b| turn(a).total_cmp(&turn(b)))?;
        (onward.len() == 1 || turn(straightest) < STRAIGHT_ON_DEG).then_some(*straightest)
    }

    /// The nodes of its lane at which a robot would be nearer to the end of an edge than its following distance.
    fn too_near_ahead(&self, edge: usize) -> BTreeSet<usize> {
        let (along, mut meters_left) = (&self.graph.edges[edge], self.following_meters(edge));
        let lane = std::iter::successors((meters_left > 0.0).then_some(edge), |&last| self.next_in_lane(last))
            .skip(1)
            .take(FOLLOWED_NODES);
        lane.map(|next| &self.graph.edges[next])
            .map_while(|next| {
                meters_left -= next.meters;
                (meters_left > 0.0 && ![along.from, along.to].contains(&next.to)).then_some(next.to)
            })
            .collect()
    }

    /// What a robot must hold to start along an edge, beyond the node that it is at.
    pub(super) fn needs(&self, edge: usize) -> impl Iterator<Item = usize> {
        self.brushes[edge].iter().copied().chain([self.graph.edges[edge].to])
    }

    fn turn_degrees(&self, from: usize, to: usize) -> f64 {
        let turn = (self.headings[from][1] - self.headings[to][0]).abs();
        turn.min(std::f64::consts::TAU - turn).to_degrees()
    }

    /// The time to turn from one edge into the next.
    pub(super) fn turn_seconds(&self, from: usize, to: usize) -> f64 {
        self.turn_degrees(from, to) / crate::robot::TURN_DEG_PER_SEC
    }
}
