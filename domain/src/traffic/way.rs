//! The best way for a robot if time played no part, which tells who has to move when no plan can be
//! found.
//!
//! It is an A* search over the nodes. Robots that drive are ignored, because they will be gone.
//! Each parked robot on a leg adds to its cost, so the way disturbs few of them. A way is never
//! driven, so it books nothing.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use rustc_hash::FxHashMap;

use super::{
    agent::AgentIndex,
    layout::Resource,
    leg::Leg,
    position::Position,
    scene::{Scene, Target},
};
use crate::map::{Graph, Seconds};

/// What it is taken to cost to move a robot aside.
const MOVING_ASIDE_SECONDS: f64 = 10.0;

/// Which parked robots a way may lead through.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Through {
    MovableRobots,
    AnyRobots,
}

pub(super) struct Way {
    robot: AgentIndex,
    start: Position,
    legs: Vec<Leg>,
}

impl Way {
    /// All that its robot holds at the start, or needs on the way.
    pub(super) fn resources(&self, scene: &Scene<'_>) -> BTreeSet<Resource> {
        let at_start = scene.needs(self.robot).standing(&self.start);
        at_start.chain(self.required(scene)).collect()
    }

    /// The other robots that are parked on it, in the order in which it meets them.
    pub(super) fn parked_robots(&self, scene: &Scene<'_>) -> Vec<AgentIndex> {
        let mut parked = Vec::new();
        for resource in self.required(scene) {
            for other in scene.windows.parked_on(resource) {
                if other != self.robot && !parked.contains(&other) {
                    parked.push(other);
                }
            }
        }
        parked
    }

    /// The robots that are parked on it, and those that are too near to its lines off the paths.
    pub(super) fn blockers(&self, scene: &Scene<'_>) -> Vec<AgentIndex> {
        let mut blockers = self.parked_robots(scene);
        for line in self.legs.iter().filter(|leg| !leg.is_edge()) {
            for other in scene.robots_near_line(self.robot, line) {
                if !blockers.contains(&other) {
                    blockers.push(other);
                }
            }
        }
        blockers
    }

    fn required<'a>(&'a self, scene: &'a Scene<'_>) -> impl Iterator<Item = Resource> + 'a {
        let needs = scene.needs(self.robot);
        self.legs.iter().flat_map(move |leg| needs.requiring(leg))
    }
}

pub(super) struct WaySearch<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) robot: AgentIndex,
    pub(super) target: &'a Target,
    pub(super) through: Through,
}

impl WaySearch<'_> {
    /// The best way from where the robot's plan ends. Each node that is looked at adds one to
    /// `effort`.
    pub(super) fn run(&self, effort: &mut usize) -> Option<Way> {
        let start = self.scene.final_position(self.robot);
        let legs = self.legs_to_target(&start, effort)?;

        // A direct leg or a last stretch is not found by the search, so nothing has checked it yet.
        if let Some(last) = legs.last()
            && self.cost_of(last).is_none()
        {
            return None;
        }
        Some(Way {
            robot: self.robot,
            start,
            legs,
        })
    }

    fn legs_to_target(&self, start: &Position, effort: &mut usize) -> Option<Vec<Leg>> {
        if let Some(goal) = self.target.goal()
            && let Some(leg) = self.scene.direct_leg(self.robot, goal)
        {
            return Some(vec![leg]);
        }

        let mut legs = self.legs_to_last_node(start, effort)?;
        if let Some(leg) = self.scene.last_stretch(self.robot, self.target) {
            legs.push(leg);
        }
        Some(legs)
    }

    /// Searches for the nearest node at which the target can be met.
    fn legs_to_last_node(&self, start: &Position, effort: &mut usize) -> Option<Vec<Leg>> {
        let mut frontier = Frontier::new(self.scene.graph, self.target);
        match start {
            Position::Node(node) => frontier.push(Arrival {
                node: *node,
                cost: 0.0,
                leg: None,
            }),
            Position::OffNode(_) => self.push_joins(&mut frontier),
        }

        let mut reached_by: FxHashMap<usize, Option<Leg>> = FxHashMap::default();
        while let Some(Arrival { node, cost, leg }) = frontier.pop() {
            if reached_by.contains_key(&node) {
                continue;
            }
            reached_by.insert(node, leg);
            *effort += 1;

            if self
                .scene
                .cost_of_ending_at(self.robot, self.target, node, self.scene.now)
                .is_some()
            {
                return Some(trace_back(self.scene.graph, &reached_by, node));
            }
            self.push_edges(node, cost, &mut frontier);
        }
        None
    }

    fn push_joins(&self, frontier: &mut Frontier<'_>) {
        for join in self.scene.joins(self.robot) {
            let Some(cost) = self.cost_of(&join) else {
                continue;
            };
            let Some(node) = join.end(self.scene.graph).node() else {
                continue;
            };
            let robots_near = self.scene.robots_near_line(self.robot, &join).len();
            frontier.push(Arrival {
                node,
                cost: cost + robots_near as f64 * MOVING_ASIDE_SECONDS,
                leg: Some(join),
            });
        }
    }

    fn push_edges(&self, node: usize, cost_so_far: f64, frontier: &mut Frontier<'_>) {
        let network = &self.scene.graph.network;
        for &edge in &network.leaving[node] {
            let leg = Leg::Edge(edge);
            if self.scene.is_usable(self.robot, edge)
                && let Some(cost) = self.cost_of(&leg)
            {
                frontier.push(Arrival {
                    node: network.edges[edge].to,
                    cost: cost_so_far + cost,
                    leg: Some(leg),
                });
            }
        }
    }

    /// What a leg is taken to cost with the robots that are parked on it, if it can be driven at
    /// all.
    fn cost_of(&self, leg: &Leg) -> Option<f64> {
        let scene = self.scene;
        let parked = scene
            .needs(self.robot)
            .requiring(leg)
            .flat_map(|resource| scene.windows.parked_on(resource));

        let mut cost = leg.seconds(scene.graph, scene.constraints(self.robot), None);
        for other in parked.filter(|&other| other != self.robot) {
            if self.through == Through::MovableRobots && !scene.can_make_way(other) {
                return None;
            }
            cost += MOVING_ASIDE_SECONDS;
        }
        Some(cost)
    }
}

/// The legs from the start to a node.
fn trace_back(
    graph: &Graph,
    reached_by: &FxHashMap<usize, Option<Leg>>,
    last_node: usize,
) -> Vec<Leg> {
    let mut legs = Vec::new();
    let mut node = last_node;
    while let Some(leg) = &reached_by[&node] {
        legs.push(leg.clone());
        match leg {
            Leg::Edge(edge) => node = graph.network.edges[*edge].from,
            // Only the join at the start is a line.
            Leg::Line(_) => break,
        }
    }
    legs.reverse();
    legs
}

/// One way of getting to a node.
#[derive(Clone)]
struct Arrival {
    node: usize,
    /// The cost from the start, in seconds.
    cost: f64,
    /// The last leg. A robot that starts at the node has none.
    leg: Option<Leg>,
}

/// Gives out arrivals by their estimated cost at the target, the lowest first.
struct Frontier<'a> {
    graph: &'a Graph,
    target: &'a Target,
    arrivals: Vec<Arrival>,
    /// Estimates, with indexes into `arrivals`. Among equals the newest goes first, which has come
    /// farthest.
    queue: BinaryHeap<(Reverse<Seconds>, usize)>,
}

impl<'a> Frontier<'a> {
    fn new(graph: &'a Graph, target: &'a Target) -> Self {
        Self {
            graph,
            target,
            arrivals: Vec::new(),
            queue: BinaryHeap::new(),
        }
    }

    /// Ignores an arrival at a node from which the target can't be reached.
    fn push(&mut self, arrival: Arrival) {
        let Some(seconds_left) = self
            .target
            .least_seconds_from(self.graph, arrival.node, None)
        else {
            return;
        };
        let estimate = Seconds(arrival.cost + seconds_left);
        self.queue.push((Reverse(estimate), self.arrivals.len()));
        self.arrivals.push(arrival);
    }

    fn pop(&mut self) -> Option<Arrival> {
        let (_, index) = self.queue.pop()?;
        Some(self.arrivals[index].clone())
    }
}
