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
    map::{Element, Graph, Spot},
};

/// Robots' centres are kept this far apart.
pub const CLEARANCE_METERS: f64 = 0.7;

#[derive(Debug)]
pub(super) struct Floor {
    pub(super) graph: Arc<Graph>,
    /// Nodes come first, under their own indexes.
    pub(super) resources: usize,
    /// For each edge: what it passes close to, besides its own two nodes.
    pub(super) brushes: Vec<Vec<usize>>,
    /// The heading at its start and at its end.
    headings: Vec<[f64; 2]>,
    /// The nodes that only rest paths touch. Each has the other end and the capacity of its path.
    pub(super) rests: HashMap<usize, (usize, u32)>,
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

impl Floor {
    pub(super) fn new(graph: Arc<Graph>) -> Self {
        let lines = &graph.lines;
        let pieces = lines
            .iter()
            .enumerate()
            .flat_map(|(edge, line)| line.windows(2).map(move |pair| (edge, [pair[0], pair[1]])));
        let tree = RTree::bulk_load(
            pieces.map(|(edge, [a, b])| GeomWithData::new(Line::new([a.x, a.y], [b.x, b.y]), (edge, [a, b]))).collect(),
        );
        let (mut brushes, mut crossings) =
            (vec![BTreeSet::new(); lines.len()], HashMap::<[ElementId; 2], usize>::new());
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
                    brushes[index].insert(
                        *crossings.entry([edge.path.min(other.path), edge.path.max(other.path)]).or_insert(next),
                    );
                }
            }
        }
        let capacity = |edge: &usize| match graph.map.element(crate::map::ElementKind::Path, graph.edges[*edge].path) {
            Ok(Element::Path(path)) if path.is_rest_path => {
                Some((graph.edges[*edge].to, path.rest_capacity.unwrap_or(u32::MAX)))
            }
            _ => None,
        };
        let rests = (0..graph.nodes.len()).filter_map(|node| {
            let only_rest =
                graph.leaving[node].iter().chain(&graph.entering[node]).all(|edge| capacity(edge).is_some());
            Some((node, capacity(graph.leaving[node].first().filter(|_| only_rest)?)?))
        });
        Self {
            resources: graph.nodes.len() + crossings.len(),
            brushes: brushes.into_iter().map(Vec::from_iter).collect(),
            rests: rests.collect(),
            headings: lines
                .iter()
                .map(|line| {
                    [&line[..], &line[line.len() - 2..]]
                        .map(|pair| (pair[1].y - pair[0].y).atan2(pair[1].x - pair[0].x))
                })
                .collect(),
            graph,
        }
    }

    /// What a robot must hold to start along an edge, beyond the node that it is at.
    pub(super) fn needs(&self, edge: usize) -> impl Iterator<Item = usize> {
        self.brushes[edge].iter().copied().chain([self.graph.edges[edge].to])
    }

    /// The time to turn from one edge into the next.
    pub(super) fn turn_seconds(&self, from: usize, to: usize) -> f64 {
        let turn = (self.headings[from][1] - self.headings[to][0]).abs();
        turn.min(std::f64::consts::TAU - turn).to_degrees() / crate::robot::TURN_DEG_PER_SEC
    }
}
