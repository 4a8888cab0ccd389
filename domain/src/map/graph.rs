//! A map as a graph, and the quickest ways through it.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashMap},
};

use rstar::{RTree, primitives::GeomWithData};
use rustc_hash::FxHashMap;

use super::{Direction, Element, ElementKind, MapVersion, Path, Route, Segment, Spot, seconds_after};
use crate::{ElementId, Fault, Faults, Refusal, RouteId, Stamp, robot::HUGE};

const DEFAULT_SPEED_MPS: f64 = 1.0;
/// A robot that is this close to a node or a path is on it.
const ON_METERS: f64 = 0.1;

records! {
    #[derive(Default)]
    #[serde(default)]
    #[schema(as = RouteConstraints)]
    pub struct Constraints { max_speed_mps?: f64, avoid_node_ids: BTreeSet<ElementId>, avoid_path_ids: BTreeSet<ElementId> }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    /// A node, or a point.
    Element(ElementId),
    /// Snaps to the nearest node.
    Near(Spot),
    /// Where a robot is. One that stands on a path leaves it in a direction that the path allows.
    Robot(Spot),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) path: ElementId,
    pub(crate) from: usize,
    pub(crate) to: usize,
    direction: Direction,
    pub(crate) meters: f64,
    speed_limit: f64,
    /// Neither the path nor the node that it leads to is in maintenance.
    pub(crate) open: bool,
}

/// The active nodes and paths of a map.
#[derive(Debug)]
pub struct Graph {
    pub map: MapVersion,
    pub(crate) nodes: Vec<(ElementId, Spot)>,
    pub(crate) index: HashMap<ElementId, usize>,
    pub(crate) tree: RTree<GeomWithData<[f64; 2], usize>>,
    pub(crate) edges: Vec<Edge>,
    /// Each edge's polyline, in the order of travel.
    pub(crate) lines: Vec<Vec<Spot>>,
    /// For each node, the edges that leave it and those that enter it.
    pub(crate) leaving: Vec<Vec<usize>>,
    pub(crate) entering: Vec<Vec<usize>>,
}

/// For each node that was reached: the seconds to it, and the edge by which.
type Reached = FxHashMap<usize, (f64, Option<usize>)>;

fn no_route(detail: impl Into<String>) -> Refusal {
    Refusal::invalid("", "no_route", detail)
}

impl Constraints {
    pub(crate) fn speed(&self, edge: &Edge) -> f64 {
        edge.speed_limit.min(self.max_speed_mps.unwrap_or(DEFAULT_SPEED_MPS))
    }
}

impl Graph {
    pub fn new(map: MapVersion) -> Self {
        let active = map
            .of_kind(ElementKind::Node)
            .keys()
            .filter_map(|&id| Some((id, map.node(id).filter(|node| node.is_active)?.spot())));
        let nodes: Vec<(ElementId, Spot)> = active.collect();
        let index: HashMap<ElementId, usize> = nodes.iter().enumerate().map(|(at, (id, _))| (*id, at)).collect();
        let (mut edges, mut lines, mut leaving, mut entering) =
            (Vec::new(), Vec::new(), vec![Vec::new(); nodes.len()], vec![Vec::new(); nodes.len()]);
        for (&id, element) in map.of_kind(ElementKind::Path) {
            let Element::Path(path @ Path { is_active: true, .. }) = element else { continue };
            let Some((&a, &b)) = index.get(&path.from_node_id).zip(index.get(&path.to_node_id)) else { continue };
            let mut line = map.polyline(path);
            let meters = path.length(&line);
            for (from, to, direction) in
                [(a, b, Direction::Forward)].into_iter().chain(path.two_way.then_some((b, a, Direction::Reverse)))
            {
                let open = !path.is_maintenance && map.node(nodes[to].0).is_some_and(|node| !node.is_maintenance);
                leaving[from].push(edges.len());
                entering[to].push(edges.len());
                lines.push(line.clone());
                line.reverse();
                edges.push(Edge {
                    path: id,
                    from,
                    to,
                    direction,
                    meters,
                    speed_limit: path.speed_limit.unwrap_or(f64::MAX),
                    open,
                });
            }
        }
        let tree = RTree::bulk_load(
            nodes.iter().enumerate().map(|(at, (_, spot))| GeomWithData::new([spot.x, spot.y], at)).collect(),
        );
        Self { map, nodes, index, tree, edges, lines, leaving, entering }
    }

    fn snap(&self, place: Place) -> Result<usize, Refusal> {
        match place {
            Place::Element(id) => match self.map.point(id) {
                Some(point) => self.snap(
                    point
                        .attached_node_id
                        .filter(|node| self.map.node(*node).is_some())
                        .map_or(Place::Near(Spot { x: point.x, y: point.y }), Place::Element),
                ),
                None => self
                    .index
                    .get(&id)
                    .copied()
                    .ok_or_else(|| no_route(format!("the map has no point or active node {id}"))),
            },
            Place::Near(spot) | Place::Robot(spot) if !(spot.x.abs() <= HUGE && spot.y.abs() <= HUGE) => {
                Err(no_route("that place is far off any map"))
            }
            Place::Near(spot) | Place::Robot(spot) => self
                .tree
                .nearest_neighbor_iter([spot.x, spot.y])
                .next()
                .map(|node| node.data)
                .ok_or_else(|| no_route("the map has no active node")),
        }
    }

    /// The nodes from which a search starts, with the time to each and the edge that leads there.
    pub(crate) fn origins(&self, start: Place, constraints: &Constraints) -> Result<Reached, Refusal> {
        let nearest = self.snap(start)?;
        let mut origins = Reached::default();
        if let Place::Robot(spot) = start
            && spot.distance(self.nodes[nearest].1) > ON_METERS
        {
            for (at, edge) in self.edges.iter().enumerate() {
                let (off, share) = spot.project(&self.lines[at]);
                if off <= ON_METERS && self.map.node(self.nodes[edge.to].0).is_some_and(|node| !node.is_maintenance) {
                    origins.insert(edge.to, ((1.0 - share) * edge.meters / constraints.speed(edge), Some(at)));
                }
            }
        }
        if origins.is_empty() {
            origins.insert(nearest, (0.0, None));
        }
        Ok(origins)
    }

    pub(crate) fn avoids(&self, edge: &Edge, constraints: &Constraints) -> bool {
        constraints.avoid_path_ids.contains(&edge.path) || constraints.avoid_node_ids.contains(&self.nodes[edge.to].0)
    }

    pub(crate) fn segment(&self, at: usize, constraints: &Constraints) -> Segment {
        let edge = &self.edges[at];
        Segment {
            path_id: edge.path,
            direction: edge.direction,
            from_node_id: self.nodes[edge.from].0,
            to_node_id: self.nodes[edge.to].0,
            length_meters: edge.meters,
            speed_mps: constraints.speed(edge),
            checkpoints: self.lines[at].clone(),
        }
    }

    /// The nodes within a distance of a spot.
    pub fn around(&self, spot: Spot, meters: f64) -> impl Iterator<Item = ElementId> {
        self.tree.locate_within_distance([spot.x, spot.y], meters * meters).map(|node| self.nodes[node.data].0)
    }

    pub fn nearest(&self, spot: Spot) -> Option<ElementId> {
        self.snap(Place::Near(spot)).ok().map(|node| self.nodes[node].0)
    }

    /// Dijkstra's search by time, until `goal` is settled or all is. With `backwards`, it goes against the edges.
    pub(crate) fn search(
        &self,
        mut reached: Reached,
        goal: Option<usize>,
        backwards: bool,
        constraints: &Constraints,
        usable: impl Fn(&Edge) -> bool,
    ) -> Reached {
        // The bits of times that are not negative are in the order of the times.
        let mut frontier: BinaryHeap<_> =
            reached.iter().map(|(&node, (seconds, _))| Reverse((seconds.to_bits(), node))).collect();
        while let Some(Reverse((bits, node))) = frontier.pop().filter(|next| Some(next.0.1) != goal) {
            if bits > reached[&node].0.to_bits() {
                continue;
            }
            for &at in (if backwards { &self.entering } else { &self.leaving })[node]
                .iter()
                .filter(|&&at| usable(&self.edges[at]))
            {
                let edge = &self.edges[at];
                let (next, seconds) = (
                    if backwards { edge.from } else { edge.to },
                    f64::from_bits(bits) + edge.meters / constraints.speed(edge),
                );
                if reached.get(&next).is_none_or(|(known, _)| seconds < *known) {
                    reached.insert(next, (seconds, Some(at)));
                    frontier.push(Reverse((seconds.to_bits(), next)));
                }
            }
        }
        reached
    }

    /// The quickest route. It begins with `prefix`, which must end at `start`.
    pub fn plan(
        &self,
        route_id: RouteId,
        prefix: Vec<Segment>,
        start: Place,
        goal: Place,
        constraints: Constraints,
        stamp: Stamp,
    ) -> Result<Route, Refusal> {
        let mut faults = Faults::default();
        faults.within("/constraints/maxSpeedMps", constraints.max_speed_mps, 0.001..=HUGE);
        faults.or(())?;
        let (origins, goal) = (self.origins(start, &constraints)?, self.snap(goal)?);
        let reached = self.search(origins.clone(), Some(goal), false, &constraints, |edge| {
            edge.open && !self.avoids(edge, &constraints)
        });
        if !reached.contains_key(&goal) {
            return Err(self.explain(origins, goal, &constraints));
        }
        let (mut node, mut segments) = (goal, Vec::new());
        while let Some(at) = reached[&node].1 {
            segments.push(self.segment(at, &constraints));
            if origins.get(&node) == Some(&reached[&node]) {
                break;
            }
            node = self.edges[at].from;
        }
        let segments: Vec<Segment> = prefix.into_iter().chain(segments.into_iter().rev()).collect();
        let (eta_seconds_total, (goal_node_id, goal)) =
            (segments.iter().fold(0.0, |sum, segment| sum + segment.seconds()), self.nodes[goal]);
        Ok(Route {
            map_version_id: self.map.header.map_version_id,
            robot_id: None,
            task_id: None,
            start: segments.first().map_or(goal, |first| first.checkpoints[0]),
            length_meters: segments.iter().fold(0.0, |sum, segment| sum + segment.length_meters),
            created_by: stamp.by,
            estimated_start_time: stamp.at,
            estimated_arrival_time: seconds_after(stamp.at, eta_seconds_total),
            route_id,
            goal,
            goal_node_id,
            segments,
            constraints,
            eta_seconds_total,
        })
    }

    fn explain(&self, origins: Reached, goal: usize, constraints: &Constraints) -> Refusal {
        let reaches = |usable: fn(&Edge) -> bool| {
            self.search(origins.clone(), Some(goal), false, constraints, usable).contains_key(&goal)
        };
        let name = self.map.node(self.nodes[goal].0).map_or("", |node| &node.name);
        no_route(match (reaches(|edge| edge.open), reaches(|_| true)) {
            (true, _) => format!("every way to node \"{name}\" uses something that is to be avoided"),
            (false, true) => format!("every way to node \"{name}\" is closed for maintenance"),
            (false, false) => format!("no active paths lead to node \"{name}\" in the directions that they allow"),
        })
    }

    /// How long it takes to a goal from anywhere, found with one search.
    pub fn times_to(&self, goal: Place, max_speed_mps: Option<f64>) -> Result<impl Fn(Spot) -> Option<f64>, Refusal> {
        let constraints = Constraints { max_speed_mps, ..Constraints::default() };
        let reached =
            self.search(Reached::from_iter([(self.snap(goal)?, (0.0, None))]), None, true, &constraints, |edge| {
                edge.open
            });
        Ok(move |spot: Spot| {
            let origins = self.origins(Place::Robot(spot), &constraints).ok()?;
            let ways = origins.into_iter().filter_map(|(node, (seconds, edge))| {
                let approach = if edge.is_some() {
                    seconds
                } else {
                    spot.distance(self.nodes[node].1) / max_speed_mps.unwrap_or(DEFAULT_SPEED_MPS)
                };
                Some(approach + reached.get(&node)?.0)
            });
            ways.reduce(f64::min)
        })
    }

    pub fn is_open(&self, segment: &Segment) -> bool {
        let leaving = self.index.get(&segment.from_node_id).into_iter().flat_map(|&node| &self.leaving[node]);
        leaving.map(|&at| &self.edges[at]).any(|edge| edge.path == segment.path_id && edge.open)
    }

    /// Points that can't be reached from the main part of the map, or left for it. That part is the largest
    /// within which one can drive both ways.
    pub fn stranded_points(&self) -> Vec<Fault> {
        let mut graph = petgraph::Graph::<(), ()>::new();
        let handles: Vec<_> = self.nodes.iter().map(|_| graph.add_node(())).collect();
        graph.extend_with_edges(self.edges.iter().map(|edge| (handles[edge.from], handles[edge.to])));
        let Some(hub) =
            petgraph::algo::kosaraju_scc(&graph).into_iter().max_by_key(Vec::len).map(|part| part[0].index())
        else {
            return Vec::new();
        };
        let [reachable, leavable] = [false, true].map(|backwards| {
            self.search(Reached::from_iter([(hub, (0.0, None))]), None, backwards, &Constraints::default(), |_| true)
        });
        let mut warnings = Faults::default();
        for (&id, point) in self.map.of_kind(ElementKind::Point) {
            let (pointer, node) = (format!("/points/{id}"), self.snap(Place::Element(id)).ok());
            if node.is_none_or(|node| !reachable.contains_key(&node) || self.entering[node].is_empty()) {
                warnings.add(
                    &pointer,
                    "point_unreachable",
                    format!("point \"{}\" can't be reached from the rest of the map", point.name()),
                );
            }
            if node.is_some_and(|node| !leavable.contains_key(&node) || self.leaving[node].is_empty()) {
                warnings.add(
                    &pointer,
                    "point_dead_end",
                    format!("point \"{}\" can't be left for the rest of the map", point.name()),
                );
            }
        }
        warnings.into_list()
    }
}
