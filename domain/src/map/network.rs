//! The active nodes and paths of a map, by index, with what is needed to find those near a spot.

use std::{
    collections::{BTreeSet, HashMap},
    sync::OnceLock,
};

use rstar::{
    AABB, RTree,
    primitives::{GeomWithData, Line},
};

use super::{Direction, Element, ElementKind, MapVersion, Spot};
use crate::{ElementId, traffic::Layout};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Vertex {
    pub(crate) id: ElementId,
    pub(crate) spot: Spot,
}

/// One direction of a path.
#[derive(Debug, Clone)]
pub(crate) struct Edge {
    pub(crate) path: ElementId,
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) direction: Direction,
    pub(crate) meters: f64,
    pub(crate) speed_limit: f64,
    /// In the order of travel.
    pub(crate) line: Vec<Spot>,
}

/// A straight piece of an edge, with the edge's index.
pub(crate) type Piece = GeomWithData<Line<[f64; 2]>, usize>;

#[derive(Debug)]
pub(crate) struct Network {
    pub(crate) nodes: Vec<Vertex>,
    pub(crate) edges: Vec<Edge>,
    /// For each node, the edges that leave it and those that enter it.
    pub(crate) leaving: Vec<Vec<usize>>,
    pub(crate) entering: Vec<Vec<usize>>,
    node_indexes: HashMap<ElementId, usize>,
    node_tree: RTree<GeomWithData<[f64; 2], usize>>,
    /// These two are costly, and only a map with robots on it needs them.
    piece_tree: OnceLock<RTree<Piece>>,
    pub(super) layout: OnceLock<Layout>,
}

fn coordinates(spot: Spot) -> [f64; 2] {
    [spot.x, spot.y]
}

fn surroundings(piece: &[Spot], margin: f64) -> AABB<[f64; 2]> {
    let lower = [
        piece[0].x.min(piece[1].x) - margin,
        piece[0].y.min(piece[1].y) - margin,
    ];
    let upper = [
        piece[0].x.max(piece[1].x) + margin,
        piece[0].y.max(piece[1].y) + margin,
    ];
    AABB::from_corners(lower, upper)
}

pub(crate) fn ends_of(piece: &Piece) -> [Spot; 2] {
    [piece.geom().from, piece.geom().to].map(|[x, y]| Spot { x, y })
}

impl Network {
    pub(super) fn new(map: &MapVersion) -> Self {
        let mut nodes = Vec::new();
        for (&id, element) in map.of_kind(ElementKind::Node) {
            if let Element::Node(node) = element
                && node.is_active
            {
                nodes.push(Vertex {
                    id,
                    spot: node.spot(),
                });
            }
        }
        let located = nodes
            .iter()
            .enumerate()
            .map(|(index, node)| GeomWithData::new(coordinates(node.spot), index));
        let mut network = Self {
            edges: Vec::new(),
            leaving: vec![Vec::new(); nodes.len()],
            entering: vec![Vec::new(); nodes.len()],
            node_indexes: nodes
                .iter()
                .enumerate()
                .map(|(index, node)| (node.id, index))
                .collect(),
            node_tree: RTree::bulk_load(located.collect()),
            piece_tree: OnceLock::new(),
            layout: OnceLock::new(),
            nodes,
        };
        network.add_paths(map);
        network
    }

    fn add_paths(&mut self, map: &MapVersion) {
        for (&id, element) in map.of_kind(ElementKind::Path) {
            let Element::Path(path) = element else {
                continue;
            };
            let Some(from) = self.node_index(path.from_node_id) else {
                continue;
            };
            let Some(to) = self.node_index(path.to_node_id) else {
                continue;
            };
            if !path.is_active {
                continue;
            }
            let line = map.polyline(path);
            let forward = Edge {
                path: id,
                from,
                to,
                direction: Direction::Forward,
                meters: path.length(&line),
                speed_limit: path.speed_limit.unwrap_or(f64::MAX),
                line,
            };
            self.add_edge(forward.clone());
            if path.two_way {
                let line = forward.line.iter().rev().copied().collect();
                self.add_edge(Edge {
                    from: to,
                    to: from,
                    direction: Direction::Reverse,
                    line,
                    ..forward
                });
            }
        }
    }

    fn add_edge(&mut self, edge: Edge) {
        self.leaving[edge.from].push(self.edges.len());
        self.entering[edge.to].push(self.edges.len());
        self.edges.push(edge);
    }

    pub(crate) fn node_index(&self, id: ElementId) -> Option<usize> {
        self.node_indexes.get(&id).copied()
    }

    pub(crate) fn nearest_node(&self, spot: Spot) -> Option<usize> {
        self.node_tree
            .nearest_neighbor_iter(coordinates(spot))
            .next()
            .map(|node| node.data)
    }

    pub(crate) fn nodes_within(&self, spot: Spot, meters: f64) -> impl Iterator<Item = usize> {
        self.node_tree
            .locate_within_distance(coordinates(spot), meters * meters)
            .map(|node| node.data)
    }

    /// The nodes that a robot on the line comes within `margin` of.
    pub(crate) fn nodes_approached_by(&self, line: &[Spot], margin: f64) -> BTreeSet<usize> {
        let around = line.windows(2).flat_map(|piece| {
            self.node_tree
                .locate_in_envelope(surroundings(piece, margin))
        });
        let candidates: BTreeSet<usize> = around.map(|node| node.data).collect();
        candidates
            .into_iter()
            .filter(|&node| self.nodes[node].spot.is_approached_by(line, margin))
            .collect()
    }

    fn piece_tree(&self) -> &RTree<Piece> {
        self.piece_tree.get_or_init(|| {
            let mut pieces = Vec::new();
            for (index, edge) in self.edges.iter().enumerate() {
                for ends in edge.line.windows(2) {
                    pieces.push(Piece::new(
                        Line::new(coordinates(ends[0]), coordinates(ends[1])),
                        index,
                    ));
                }
            }
            RTree::bulk_load(pieces)
        })
    }

    /// The pieces that may lie within `margin` of a straight line.
    pub(crate) fn pieces_around(&self, ends: &[Spot], margin: f64) -> impl Iterator<Item = &Piece> {
        self.piece_tree()
            .locate_in_envelope_intersecting(surroundings(ends, margin))
    }

    pub(crate) fn edges_within(&self, spot: Spot, meters: f64) -> BTreeSet<usize> {
        let pieces = self
            .piece_tree()
            .locate_within_distance(coordinates(spot), meters * meters);
        pieces.map(|piece| piece.data).collect()
    }

    pub(crate) fn distance_to_edges(&self, spot: Spot) -> Option<f64> {
        let nearest = self
            .piece_tree()
            .nearest_neighbor_iter(coordinates(spot))
            .next()?;
        Some(spot.project(&ends_of(nearest)).distance)
    }
}
