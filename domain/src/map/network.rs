//! The active nodes and paths of a map, by index, with the R-trees that find those near a spot.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::OnceLock,
};

use rstar::{
    AABB, RTree,
    primitives::{GeomWithData, Line},
};

use super::{
    AT_NODE_METERS, Building, Direction, Element, ElementKind, MapVersion, Path, Point, Spot,
    headings::Headings, interim::split_for_following, line_gap,
};
use crate::{ElementId, traffic::Layout};

/// An active node.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vertex {
    pub(crate) id: ElementId,
    pub(crate) spot: Spot,
    /// It is not on the map, and only [cuts a long path](super::interim) into stretches.
    pub(crate) is_interim: bool,
}

/// One direction of an active path, or of a stretch of one.
#[derive(Debug, Clone)]
pub(crate) struct Edge {
    pub(crate) path_id: ElementId,
    /// The index of the node that it leaves.
    pub(crate) from: usize,
    /// The index of the node that it enters.
    pub(crate) to: usize,
    pub(crate) direction: Direction,
    pub(crate) meters: f64,
    /// The lowest of its path and its zones.
    pub(crate) speed_limit_mps: f64,
    /// What its devices are expected to add to the time that it takes.
    pub(crate) wait_seconds: f64,
    /// The polyline, in the order of travel.
    pub(crate) line: Vec<Spot>,
}

/// A straight piece of an edge.
pub(crate) struct Piece {
    pub(crate) edge: usize,
    pub(crate) ends: [Spot; 2],
}

/// A node in an R-tree, with its index as the data.
type NodeEntry = GeomWithData<[f64; 3], usize>;
/// A piece in an R-tree, with the index of its edge and its index in that as the data.
type PieceEntry = GeomWithData<Line<[f64; 3]>, (u32, u32)>;

#[derive(Debug, Default)]
pub(crate) struct Network {
    pub(crate) nodes: Vec<Vertex>,
    pub(crate) edges: Vec<Edge>,
    /// For each node, the edges that leave it.
    pub(crate) leaving: Vec<Vec<usize>>,
    /// For each node, the edges that enter it.
    pub(crate) entering: Vec<Vec<usize>>,
    pub(crate) building: Building,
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

    pub(crate) fn changes_level(&self) -> bool {
        !self.line[0].is_level_with(self.line[self.line.len() - 1])
    }

    pub(crate) fn headings(&self) -> Headings {
        Headings::of(&self.line)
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

impl Network {
    pub(super) fn new(map: &MapVersion) -> Self {
        let mut network = Self::with_nodes_of(map);
        let devices = map.devices();
        let guarded: HashSet<&ElementId> = devices.flat_map(|device| &device.path_ids).collect();
        for (id, element) in map.of_kind(ElementKind::Path) {
            if let Element::Path(path) = element
                && path.is_active
            {
                network.add_path(map, *id, path, guarded.contains(id));
            }
        }

        let nodes = network.nodes.iter().enumerate();
        let entries = nodes.map(|(index, node)| NodeEntry::new(node.spot.coordinates(), index));
        network.node_tree = RTree::bulk_load(entries.collect());
        Building::add_to(&mut network, map);
        network
    }

    /// The edge that leads straight back from the end of an edge to its start.
    pub(crate) fn opposite_of(&self, edge: usize) -> Option<usize> {
        let Edge { from, to, .. } = self.edges[edge];
        let mut leaving = self.leaving[to].iter().copied();
        leaving.find(|&back| self.edges[back].to == from)
    }

    fn with_nodes_of(map: &MapVersion) -> Self {
        let mut network = Self::default();
        for (&id, element) in map.of_kind(ElementKind::Node) {
            if let Element::Node(node) = element
                && node.is_active
            {
                network.add_node(Vertex {
                    id,
                    spot: map.spot_of_node(node),
                    is_interim: false,
                });
            }
        }
        network
    }

    pub(super) fn add_node(&mut self, node: Vertex) -> usize {
        let index = self.nodes.len();
        self.node_indexes.insert(node.id, index);
        self.nodes.push(node);
        self.leaving.push(Vec::new());
        self.entering.push(Vec::new());
        index
    }

    /// A path is left out unless both its nodes are active.
    fn add_path(&mut self, map: &MapVersion, path_id: ElementId, path: &Path, is_guarded: bool) {
        let Some(from) = self.node_index(path.from_node_id) else {
            return;
        };
        let Some(to) = self.node_index(path.to_node_id) else {
            return;
        };

        let line = self.on_levels(map.polyline(path), from, to);
        let whole = Edge {
            path_id,
            from,
            to,
            direction: Direction::Forward,
            meters: path.length(&line),
            speed_limit_mps: path.speed_limit.unwrap_or(f64::MAX),
            wait_seconds: 0.0,
            line,
        };
        let following_meters = path.min_following_distance_meters.filter(|_| !is_guarded);

        for forward in split_for_following(self, whole, following_meters) {
            let reverse = path.two_way.then(|| forward.reversed());
            self.add_edge(forward);
            if let Some(reverse) = reverse {
                self.add_edge(reverse);
            }
        }
    }

    /// A path to another level lies on that of its start, and changes level at its end.
    fn on_levels(&self, mut line: Vec<Spot>, from: usize, to: usize) -> Vec<Spot> {
        let start = self.nodes[from].spot;
        let end = self.nodes[to].spot;
        for spot in &mut line {
            spot.z = start.z;
        }
        if !start.is_level_with(end) {
            line.push(end);
        }
        line
    }

    fn add_edge(&mut self, edge: Edge) {
        let index = self.edges.len();
        self.leaving[edge.from].push(index);
        self.entering[edge.to].push(index);
        self.edges.push(edge);
    }

    /// The edges that leave a node, and those that enter it.
    pub(crate) fn edges_at(&self, node: usize) -> impl Iterator<Item = usize> {
        let edges = self.leaving[node].iter().chain(&self.entering[node]);
        edges.copied()
    }

    pub(crate) fn node_index(&self, id: ElementId) -> Option<usize> {
        self.node_indexes.get(&id).copied()
    }

    /// The nearest node of the map's own.
    pub(crate) fn nearest_node(&self, spot: Spot) -> Option<usize> {
        self.nodes_by_distance(spot)
            .find(|&node| !self.nodes[node].is_interim)
    }

    /// A point is served from its attached node, or else from the nearest.
    pub(crate) fn node_serving(&self, map: &MapVersion, point: &Point) -> Option<usize> {
        match point.attached_node_id.filter(|&id| map.node(id).is_some()) {
            Some(id) => self.node_index(id),
            None => self.nearest_node(map.spot_of_point(point)),
        }
    }

    /// The node that a robot at a spot is at. It may be an interim one.
    pub(crate) fn node_at(&self, spot: Spot) -> Option<usize> {
        let nearest = self.nodes_by_distance(spot).next();
        nearest.filter(|&node| self.nodes[node].spot.distance(spot) <= AT_NODE_METERS)
    }

    fn nodes_by_distance(&self, spot: Spot) -> impl Iterator<Item = usize> {
        let nearest_first = self.node_tree.nearest_neighbor_iter(spot.coordinates());
        nearest_first.map(|entry| entry.data)
    }

    /// The nodes in the box that has these opposite corners.
    pub(super) fn nodes_between(&self, corners: &[Spot]) -> impl Iterator<Item = usize> {
        let inside = self
            .node_tree
            .locate_in_envelope(bounding_box(corners, 0.0));
        inside.map(|entry| entry.data)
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
            .map(|entry| self.piece(entry))
    }

    pub(crate) fn edges_within(&self, spot: Spot, meters: f64) -> BTreeSet<usize> {
        self.piece_tree()
            .locate_within_distance(spot.coordinates(), meters * meters)
            .map(|entry| self.piece(entry).edge)
            .collect()
    }

    /// How far a spot is from the nearest edge, if there is any.
    pub(crate) fn distance_to_edges(&self, spot: Spot) -> Option<f64> {
        let mut nearest_first = self.piece_tree().nearest_neighbor_iter(spot.coordinates());
        let nearest = self.piece(nearest_first.next()?);
        Some(spot.project(&nearest.ends).distance)
    }

    /// The edges that come closer to a line than `margin`.
    pub(crate) fn edges_near_line(&self, line: &[Spot], margin: f64) -> BTreeSet<usize> {
        let mut edges = BTreeSet::new();
        for ends in line.windows(2) {
            let pieces = self.pieces_around(ends, margin);
            let near = pieces.filter(|piece| line_gap(ends, &piece.ends) < margin);
            edges.extend(near.map(|piece| piece.edge));
        }
        edges
    }

    fn piece(&self, entry: &PieceEntry) -> Piece {
        let (edge, index) = entry.data;
        let line = &self.edges[edge as usize].line;
        Piece {
            edge: edge as usize,
            ends: [line[index as usize], line[index as usize + 1]],
        }
    }

    /// It has only the pieces that lie on a level.
    fn piece_tree(&self) -> &RTree<PieceEntry> {
        self.piece_tree.get_or_init(|| {
            let mut entries = Vec::new();
            for (edge_index, edge) in (0..).zip(&self.edges) {
                for (index, ends) in (0..).zip(edge.line.windows(2)) {
                    if ends[0].is_level_with(ends[1]) {
                        let line = Line::new(ends[0].coordinates(), ends[1].coordinates());
                        entries.push(PieceEntry::new(line, (edge_index, index)));
                    }
                }
            }
            RTree::bulk_load(entries)
        })
    }
}

/// The box around the two ends of a piece, with a margin on every side. It is on the level of the
/// first.
fn bounding_box(ends: &[Spot], margin: f64) -> AABB<[f64; 3]> {
    let from = ends[0];
    let to = ends[1];
    let [_, _, level] = from.coordinates();
    let lower = [from.x.min(to.x) - margin, from.y.min(to.y) - margin, level];
    let upper = [from.x.max(to.x) + margin, from.y.max(to.y) + margin, level];
    AABB::from_corners(lower, upper)
}
