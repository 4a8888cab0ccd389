//! A map as resources, each of which one robot holds at a time, and what a robot needs of them to drive or to stand.

use std::{
    collections::{BTreeSet, HashMap},
    f64::consts::TAU,
};

use super::{PLANNED_GAP_METERS, STANDING_GAP_METERS};
use crate::{
    ElementId,
    map::{MapVersion, Network, Spot, ends_of, line_gap},
    robot::TURN_DEG_PER_SEC,
};

/// A following distance keeps at most this many nodes clear.
const FOLLOWED_NODES: usize = 64;
const STRAIGHT_ON_DEG: f64 = 45.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Resource {
    Node(usize),
    /// A place where two paths with no node in common come close.
    Crossing(usize),
    /// Driving along an edge, or off the paths close to it.
    Passage(usize),
    /// The room beside an edge. Robots that stand off the nodes can share it, and none can drive the edge meanwhile.
    Verge(usize),
}

/// A rest path, as seen from one of its ends.
#[derive(Debug)]
pub(super) struct RestPath {
    pub(super) other_end: usize,
    pub(super) capacity: u32,
}

#[derive(Debug, Clone, Copy)]
struct Headings {
    at_start: f64,
    at_end: f64,
}

#[derive(Debug)]
pub(crate) struct Layout {
    /// For each edge: what it passes close to or would follow too closely, besides its own two nodes.
    conflicting_resources: Vec<Vec<Resource>>,
    headings: Vec<Headings>,
    /// The nodes that only rest paths touch.
    pub(super) rests: HashMap<usize, Vec<RestPath>>,
}

impl Layout {
    pub(crate) fn new(map: &MapVersion, network: &Network) -> Self {
        let headings: Vec<Headings> = network
            .edges
            .iter()
            .map(|edge| Headings::of(&edge.line))
            .collect();
        let lanes = Lanes {
            map,
            network,
            headings: &headings,
        };
        let mut crossings = Crossings::default();
        let mut conflicting_resources = Vec::new();
        for (index, edge) in network.edges.iter().enumerate() {
            let mut nodes = network.nodes_approached_by(&edge.line, PLANNED_GAP_METERS);
            nodes.extend(lanes.nodes_too_near_ahead(index));
            nodes.retain(|&node| node != edge.from && node != edge.to);
            let resources = nodes
                .into_iter()
                .map(Resource::Node)
                .chain(crossings.on(network, index));
            conflicting_resources.push(resources.collect());
        }
        let rests = (0..network.nodes.len())
            .filter_map(|node| Some((node, rest_paths(map, network, node)?)));
        Self {
            conflicting_resources,
            rests: rests.collect(),
            headings,
        }
    }

    /// What a robot holds while it drives an edge, besides the nodes at its ends.
    pub(super) fn passed_on(&self, edge: usize) -> impl Iterator<Item = Resource> {
        let own = [Resource::Passage(edge), Resource::Verge(edge)];
        own.into_iter()
            .chain(self.conflicting_resources[edge].iter().copied())
    }

    pub(super) fn turn_seconds(&self, from_edge: usize, to_edge: usize) -> f64 {
        self.headings[from_edge].turn_degrees(self.headings[to_edge]) / TURN_DEG_PER_SEC
    }
}

/// What a robot holds while it drives a line that is no edge.
pub(super) fn passed_on_line(network: &Network, line: &[Spot]) -> BTreeSet<Resource> {
    let nodes = network.nodes_approached_by(line, PLANNED_GAP_METERS);
    let mut resources: BTreeSet<Resource> = nodes.into_iter().map(Resource::Node).collect();
    for ends in line.windows(2) {
        let around = network.pieces_around(ends, PLANNED_GAP_METERS);
        let close = around.filter(|piece| line_gap(ends, &ends_of(piece)) < PLANNED_GAP_METERS);
        resources.extend(close.map(|piece| Resource::Passage(piece.data)));
    }
    resources
}

/// The edges that nobody can drive while a robot stands at a spot.
pub(super) fn edges_blocked_from(network: &Network, spot: Spot) -> Vec<usize> {
    let close = network.edges_within(spot, STANDING_GAP_METERS).into_iter();
    close
        .filter(|&edge| spot.is_approached_by(&network.edges[edge].line, STANDING_GAP_METERS))
        .collect()
}

impl Headings {
    fn of(line: &[Spot]) -> Self {
        let heading = |from: Spot, to: Spot| (to.y - from.y).atan2(to.x - from.x);
        let last = line.len() - 1;
        Self {
            at_start: heading(line[0], line[1]),
            at_end: heading(line[last - 1], line[last]),
        }
    }

    fn turn_degrees(self, next: Self) -> f64 {
        let turn = (self.at_end - next.at_start).abs();
        turn.min(TAU - turn).to_degrees()
    }
}

/// Numbers each pair of paths that come close to each other.
#[derive(Default)]
struct Crossings {
    numbers: HashMap<(ElementId, ElementId), usize>,
}

impl Crossings {
    fn on(&mut self, network: &Network, index: usize) -> BTreeSet<Resource> {
        let edge = &network.edges[index];
        let mut crossings = BTreeSet::new();
        for ends in edge.line.windows(2) {
            for piece in network.pieces_around(ends, PLANNED_GAP_METERS) {
                let other = &network.edges[piece.data];
                // Paths with a node in common already exclude each other.
                let shares_a_node = [other.from, other.to]
                    .iter()
                    .any(|&node| node == edge.from || node == edge.to);
                if shares_a_node || line_gap(ends, &ends_of(piece)) >= PLANNED_GAP_METERS {
                    continue;
                }
                let next_number = self.numbers.len();
                let pair = (edge.path.min(other.path), edge.path.max(other.path));
                crossings.insert(Resource::Crossing(
                    *self.numbers.entry(pair).or_insert(next_number),
                ));
            }
        }
        crossings
    }
}

/// Paths with a following distance, one after the other.
struct Lanes<'a> {
    map: &'a MapVersion,
    network: &'a Network,
    headings: &'a [Headings],
}

impl Lanes<'_> {
    fn following_meters(&self, edge: usize) -> f64 {
        let path = self.map.path(self.network.edges[edge].path);
        path.and_then(|path| path.min_following_distance_meters)
            .unwrap_or(0.0)
    }

    /// A lane goes on by the only path onward that has a following distance, or else by one that leads straight on.
    fn next_in_lane(&self, index: usize) -> Option<usize> {
        let edge = &self.network.edges[index];
        let leads_on = |next: &usize| {
            self.network.edges[*next].to != edge.from && self.following_meters(*next) > 0.0
        };
        let onward: Vec<usize> = self.network.leaving[edge.to]
            .iter()
            .copied()
            .filter(leads_on)
            .collect();
        let turn = |next: usize| self.headings[index].turn_degrees(self.headings[next]);
        let straightest = onward
            .iter()
            .copied()
            .min_by(|&a, &b| turn(a).total_cmp(&turn(b)))?;
        (onward.len() == 1 || turn(straightest) < STRAIGHT_ON_DEG).then_some(straightest)
    }

    /// The nodes of its lane at which a robot would be nearer to the end of an edge than its following distance.
    fn nodes_too_near_ahead(&self, index: usize) -> Vec<usize> {
        let edge = &self.network.edges[index];
        let mut nodes = Vec::new();
        let mut meters_left = self.following_meters(index);
        let mut last = index;
        while meters_left > 0.0 && nodes.len() < FOLLOWED_NODES {
            let Some(next) = self.next_in_lane(last) else {
                break;
            };
            let reached = self.network.edges[next].to;
            meters_left -= self.network.edges[next].meters;
            if meters_left <= 0.0 || reached == edge.from || reached == edge.to {
                break;
            }
            nodes.push(reached);
            last = next;
        }
        nodes
    }
}

/// The paths of a node that only rest paths touch.
fn rest_paths(map: &MapVersion, network: &Network, node: usize) -> Option<Vec<RestPath>> {
    let mut paths = Vec::new();
    for &index in network.leaving[node].iter().chain(&network.entering[node]) {
        let edge = &network.edges[index];
        let path = map.path(edge.path).filter(|path| path.is_rest_path)?;
        paths.push(RestPath {
            other_end: if edge.from == node {
                edge.to
            } else {
                edge.from
            },
            capacity: path.rest_capacity.unwrap_or(u32::MAX),
        });
    }
    (!paths.is_empty()).then_some(paths)
}
