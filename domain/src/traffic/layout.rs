//! A map as resources, each of which one robot holds at a time, and what a robot needs of them to
//! drive or to stand.
//!
//! All geometry of the edges is worked out here, once for each map version. Two robots on the graph
//! of the default size that could come too close to each other need a resource in common, so the
//! rest of the planner only has to share out resources.

use std::collections::{BTreeSet, HashMap};

use super::{PLANNED_GAP_METERS, STANDING_GAP_METERS, ground::Size, lanes::Lanes};
use crate::{
    ElementId,
    map::{Edge, Headings, MapVersion, Network, Spot, ZoneIndex, line_gap},
};

/// A robot stops for a turn that takes longer than this.
const GENTLE_TURN_SECONDS: f64 = 0.2;
/// What it loses by braking for that, and by getting up to speed again.
const STOPPING_SECONDS: f64 = 0.8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Resource {
    Node(usize),
    /// A place where two paths with no node in common come close, by its number.
    Crossing(usize),
    /// Driving along an edge, or off the paths close to it.
    Passage(usize),
    /// The room beside an edge. Robots that stand off the nodes can share it, and none can drive
    /// the edge meanwhile.
    Roadside(usize),
    // A large robot holds each of these three beside the plain one. That shows its size to those
    // whom only its size puts at risk.
    WideNode(usize, Size),
    WidePassage(usize, Size),
    WideRoadside(usize, Size),
    /// Room for one robot in a zone, by its number.
    Slot(ZoneIndex, u32),
}

impl Resource {
    /// What shows that a robot of this size stands at a node.
    pub(super) fn node_for(node: usize, size: Size) -> Self {
        if size == Size::DEFAULT {
            Self::Node(node)
        } else {
            Self::WideNode(node, size)
        }
    }

    /// What shows that a robot of this size drives an edge.
    pub(super) fn passage_for(edge: usize, size: Size) -> Self {
        if size == Size::DEFAULT {
            Self::Passage(edge)
        } else {
            Self::WidePassage(edge, size)
        }
    }

    /// The room that a robot of this size takes beside an edge.
    pub(super) fn roadside_for(edge: usize, size: Size) -> Self {
        if size == Size::DEFAULT {
            Self::Roadside(edge)
        } else {
            Self::WideRoadside(edge, size)
        }
    }

    /// What another robot must be done with before one may come to stay on this. Those that stand
    /// share a roadside, so there it is the passage.
    pub(super) fn rival(self) -> Self {
        match self {
            Self::Roadside(edge) => Self::Passage(edge),
            Self::WideRoadside(edge, size) => Self::WidePassage(edge, size),
            Self::Node(_)
            | Self::Crossing(_)
            | Self::Passage(_)
            | Self::WideNode(..)
            | Self::WidePassage(..)
            | Self::Slot(..) => self,
        }
    }
}

/// A rest path, as seen from one of its ends.
#[derive(Debug)]
pub(super) struct RestPath {
    pub(super) other_end: usize,
    /// How many robots may rest on it.
    pub(super) capacity: u32,
}

#[derive(Debug)]
pub(crate) struct Layout {
    /// For each edge: what it passes close to or would follow too closely, besides its own two
    /// nodes.
    conflicting_resources: Vec<Vec<Resource>>,
    /// Those of each edge.
    headings: Vec<Headings>,
    /// The nodes that only rest paths touch, each with those paths.
    pub(super) rest_nodes: HashMap<usize, Vec<RestPath>>,
}

impl Layout {
    pub(crate) fn new(map: &MapVersion, network: &Network) -> Self {
        let headings: Vec<Headings> = network.edges.iter().map(Edge::headings).collect();
        let lanes = Lanes {
            map,
            network,
            headings: &headings,
        };
        Self {
            conflicting_resources: conflicting_resources(network, &lanes),
            rest_nodes: rest_nodes(map, network),
            headings,
        }
    }

    pub(crate) fn is_rest_node(&self, node: usize) -> bool {
        let paths = self.rest_nodes.get(&node);
        paths.is_some_and(|paths| paths.iter().all(|path| path.capacity > 0))
    }

    /// What a robot holds while it drives an edge, besides the nodes at its ends.
    pub(super) fn passed_on(&self, edge: usize) -> impl Iterator<Item = Resource> {
        let own = [Resource::Passage(edge), Resource::Roadside(edge)];
        let conflicting = self.conflicting_resources[edge].iter().copied();
        own.into_iter().chain(conflicting)
    }

    pub(super) fn turn_degrees(&self, from_edge: usize, to_edge: usize) -> f64 {
        self.headings[from_edge].turn_degrees(self.headings[to_edge])
    }

    /// The time that a robot loses between two edges.
    pub(super) fn turn_seconds(&self, from_edge: usize, to_edge: usize) -> f64 {
        let turning = self.headings[from_edge].turn_seconds(self.headings[to_edge]);
        if turning > GENTLE_TURN_SECONDS {
            turning + STOPPING_SECONDS
        } else {
            turning
        }
    }
}

/// What a robot holds while it drives a line that is no edge, to keep clear of those of one size.
/// `extra_meters` is how much more room the two need than two of the default size.
pub(super) fn passed_on_line(
    network: &Network,
    line: &[Spot],
    others_size: Size,
    extra_meters: f64,
) -> BTreeSet<Resource> {
    let gap_meters = PLANNED_GAP_METERS + extra_meters;
    let nodes = network.nodes_approached_by(line, gap_meters).into_iter();
    let edges = network.edges_near_line(line, gap_meters).into_iter();
    nodes
        .map(|node| Resource::node_for(node, others_size))
        .chain(edges.map(|edge| Resource::passage_for(edge, others_size)))
        .collect()
}

/// The edges that nobody can drive while a robot stands at a spot off the nodes.
pub(super) fn edges_blocked_from(network: &Network, spot: Spot, extra_meters: f64) -> Vec<usize> {
    edges_approaching(network, spot, STANDING_GAP_METERS + extra_meters)
}

pub(super) fn edges_approaching(network: &Network, spot: Spot, gap_meters: f64) -> Vec<usize> {
    network
        .edges_within(spot, gap_meters)
        .into_iter()
        .filter(|&edge| spot.is_approached_by(&network.edges[edge].line, gap_meters))
        .collect()
}

fn conflicting_resources(network: &Network, lanes: &Lanes<'_>) -> Vec<Vec<Resource>> {
    let mut crossings = Crossings::default();
    let mut by_edge = Vec::new();
    for (index, edge) in network.edges.iter().enumerate() {
        let mut nodes = network.nodes_approached_by(&edge.line, PLANNED_GAP_METERS);
        nodes.extend(lanes.nodes_too_near_ahead(index));
        nodes.retain(|&node| !edge.touches(node));

        let nodes = nodes.into_iter().map(Resource::Node);
        let crossed = crossings.on_edge(network, index);
        by_edge.push(nodes.chain(crossed).collect());
    }
    by_edge
}

/// Numbers each pair of paths that come close to each other.
#[derive(Default)]
struct Crossings {
    /// By the ids of the two paths, the lower first.
    numbers: HashMap<(ElementId, ElementId), usize>,
}

impl Crossings {
    fn on_edge(&mut self, network: &Network, index: usize) -> BTreeSet<Resource> {
        let edge = &network.edges[index];
        let mut crossings = BTreeSet::new();
        for ends in edge.line.windows(2) {
            for piece in network.pieces_around(ends, PLANNED_GAP_METERS) {
                let other = &network.edges[piece.edge];
                // Paths with a node in common already exclude each other.
                let shares_a_node = edge.touches(other.from) || edge.touches(other.to);
                if shares_a_node || line_gap(ends, &piece.ends) >= PLANNED_GAP_METERS {
                    continue;
                }
                crossings.insert(self.between(edge.path_id, other.path_id));
            }
        }
        crossings
    }

    fn between(&mut self, one_path: ElementId, other_path: ElementId) -> Resource {
        let pair = (one_path.min(other_path), one_path.max(other_path));
        let next_number = self.numbers.len();
        let number = self.numbers.entry(pair).or_insert(next_number);
        Resource::Crossing(*number)
    }
}

fn rest_nodes(map: &MapVersion, network: &Network) -> HashMap<usize, Vec<RestPath>> {
    let mut rest_nodes = HashMap::new();
    for node in 0..network.nodes.len() {
        if let Some(paths) = rest_paths_at(map, network, node)
            && !paths.is_empty()
        {
            rest_nodes.insert(node, paths);
        }
    }
    rest_nodes
}

/// The paths of a node, if all of them are rest paths.
fn rest_paths_at(map: &MapVersion, network: &Network, node: usize) -> Option<Vec<RestPath>> {
    let mut paths = Vec::new();
    for &index in network.leaving[node].iter().chain(&network.entering[node]) {
        let edge = &network.edges[index];
        let path = map.path(edge.path_id)?;
        if !path.is_rest_path {
            return None;
        }
        paths.push(RestPath {
            other_end: edge.other_end(node),
            capacity: path.rest_capacity.unwrap_or(u32::MAX),
        });
    }
    Some(paths)
}
