//! The active nodes and paths of a map, by index, with the R-trees that find those near a spot.

use std::{
    collections::{BTreeSet, HashMap},
    sync::OnceLock,
};

use rstar::{
    AABB, RTree,
    primitives::{GeomWithData, Line},
};

use super::{Direction, Element, ElementKind, MapVersion, Path, Spot};
use crate::{ElementId, traffic::Layout};

/// An active node.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vertex {
    pub(crate) id: ElementId,
    pub(crate) spot: Spot,
}

/// One direction of an active path.
#[derive(Debug, Clone)]
pub(crate) struct Edge {
    pub(crate) path_id: ElementId,
    /// The index of the node that it leaves.
    pub(crate) from: usize,
    /// The index of the node that it enters.
    pub(crate) to: usize,
    pub(crate) direction: Direction,
    pub(crate) meters: f64,
    pub(crate) speed_limit_mps: f64,
    /// The polyline, in the order of travel.
    pub(crate) line: Vec<Spot>,
}

/// A straight piece of an edge.
pub(crate) struct Piece {
    pub(crate) edge: usize,
    pub(crate) ends: [Spot; 2],
}

/// A node in an R-tree, with its index as the data.
type NodeEntry = GeomWithData<[f64; 2], usize>;
/// A piece in an R-tree, with the index of its edge as the data.
type PieceEntry = GeomWithData<Line<[f64; 2]>, usize>;

#[derive(Debug)]
pub(crate) struct Network {
    pub(crate) nodes: Vec<Vertex>,
    pub(crate) edges: Vec<Edge>,
    /// For each node, the edges that leave it.
    pub(crate) leaving: Vec<Vec<usize>>,
    /// For each node, the edges that enter it.
    pub(crate) entering: Vec<Vec<usize>>,
    node_indexes: HashMap<ElementId, usize>,
    node_tree: RTree<NodeEntry>,
    // These two are built on first use: they are costly, and only a map with robots on it needs
    // them.
    piece_tree: OnceLock<RTree<PieceEntry>>,
    pub(super) layout: OnceLock<Layout>,
}

impl Edge {
    /// Given the node at one end, the node at the other.
    pub(crate) fn other_end(&self, node: usize) -> usize {
        if self.from == node {
            self.to
        } else {
            self.from
        }
    }

    pub(crate) fn touches(&self, node: usize) -> bool {
        self.from == node || self.to == node
    }

    fn reversed(&self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            direction: Direction::Reverse,
            line: self.line.iter().rev().copied().collect(),
            ..*self
        }
    }
}

impl From<&PieceEntry> for Piece {
    fn from(entry: &PieceEntry) -> Self {
        let line = entry.geom();
        Self {
            edge: entry.data,
            ends: [
                Spot::from_coordinates(line.from),
                Spot::from_coordinates(line.to),
            ],
        }
    }
}

impl Network {
    pub(super) fn new(map: &MapVersion) -> Self {
        let mut network = Self::without_edges(active_nodes(map));
        for (&id, element) in map.of_kind(ElementKind::Path) {
            if let Element::Path(path) = element
                && path.is_active
            {
                network.add_path(map, id, path);
            }
        }
        network
    }

    fn without_edges(nodes: Vec<Vertex>) -> Self {
        let mut node_indexes = HashMap::with_capacity(nodes.len());
        let mut entries = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            node_indexes.insert(node.id, index);
            entries.push(NodeEntry::new(node.spot.coordinates(), index));
        }

        Self {
            edges: Vec::new(),
            leaving: vec![Vec::new(); nodes.len()],
            entering: vec![Vec::new(); nodes.len()],
            node_indexes,
            node_tree: RTree::bulk_load(entries),
            piece_tree: OnceLock::new(),
            layout: OnceLock::new(),
            nodes,
        }
    }

    /// A path is left out unless both its nodes are active.
    fn add_path(&mut self, map: &MapVersion, path_id: ElementId, path: &Path) {
        let Some(from) = self.node_index(path.from_node_id) else {
            return;
        };
        let Some(to) = self.node_index(path.to_node_id) else {
            return;
        };

        let line = map.polyline(path);
        let forward = Edge {
            path_id,
            from,
            to,
            direction: Direction::Forward,
            meters: path.length(&line),
            speed_limit_mps: path.speed_limit.unwrap_or(f64::MAX),
            line,
        };
        let reverse = path.two_way.then(|| forward.reversed());

        self.add_edge(forward);
        if let Some(reverse) = reverse {
            self.add_edge(reverse);
        }
    }

    fn add_edge(&mut self, edge: Edge) {
        let index = self.edges.len();
        self.leaving[edge.from].push(index);
        self.entering[edge.to].push(index);
        self.edges.push(edge);
    }

    pub(crate) fn node_index(&self, id: ElementId) -> Option<usize> {
        self.node_indexes.get(&id).copied()
    }

    pub(crate) fn nearest_node(&self, spot: Spot) -> Option<usize> {
        let mut nearest_first = self.node_tree.nearest_neighbor_iter(spot.coordinates());
        nearest_first.next().map(|entry| entry.data)
    }

    pub(crate) fn nodes_within(&self, spot: Spot, meters: f64) -> impl Iterator<Item = usize> {
        self.node_tree
            .locate_within_distance(spot.coordinates(), meters * meters)
            .map(|entry| entry.data)
    }

    /// The nodes that a robot on the line comes within `margin` of.
    pub(crate) fn nodes_approached_by(&self, line: &[Spot], margin: f64) -> BTreeSet<usize> {
        let mut nodes = BTreeSet::new();
        for piece in line.windows(2) {
            let nearby = self
                .node_tree
                .locate_in_envelope(bounding_box(piece, margin));
            nodes.extend(nearby.map(|entry| entry.data));
        }
        nodes.retain(|&node| self.nodes[node].spot.is_approached_by(line, margin));
        nodes
    }

    /// The pieces that may lie within `margin` of the straight line between two ends.
    pub(crate) fn pieces_around(&self, ends: &[Spot], margin: f64) -> impl Iterator<Item = Piece> {
        self.piece_tree()
            .locate_in_envelope_intersecting(bounding_box(ends, margin))
            .map(Piece::from)
    }

    pub(crate) fn edges_within(&self, spot: Spot, meters: f64) -> BTreeSet<usize> {
        self.piece_tree()
            .locate_within_distance(spot.coordinates(), meters * meters)
            .map(|entry| entry.data)
            .collect()
    }

    /// How far a spot is from the nearest edge, if there is any.
    pub(crate) fn distance_to_edges(&self, spot: Spot) -> Option<f64> {
        let mut nearest_first = self.piece_tree().nearest_neighbor_iter(spot.coordinates());
        let nearest = Piece::from(nearest_first.next()?);
        Some(spot.project(&nearest.ends).distance)
    }

    fn piece_tree(&self) -> &RTree<PieceEntry> {
        self.piece_tree.get_or_init(|| {
            let mut entries = Vec::new();
            for (index, edge) in self.edges.iter().enumerate() {
                for ends in edge.line.windows(2) {
                    let line = Line::new(ends[0].coordinates(), ends[1].coordinates());
                    entries.push(PieceEntry::new(line, index));
                }
            }
            RTree::bulk_load(entries)
        })
    }
}

fn active_nodes(map: &MapVersion) -> Vec<Vertex> {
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
    nodes
}

/// The box around the two ends of a piece, with a margin on every side.
fn bounding_box(ends: &[Spot], margin: f64) -> AABB<[f64; 2]> {
    let from = ends[0];
    let to = ends[1];
    let lower = [from.x.min(to.x) - margin, from.y.min(to.y) - margin];
    let upper = [from.x.max(to.x) + margin, from.y.max(to.y) + margin];
    AABB::from_corners(lower, upper)
}
