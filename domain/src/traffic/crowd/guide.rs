//! The cheapest way from anywhere to one robot's goal, counting driving, turning and tolls.
//!
//! It comes from Dijkstra's search, backwards from the goal. That is over edges and not over nodes,
//! because what a turn costs depends on the edge that a robot has come by.

use std::{cmp::Reverse, collections::BinaryHeap, iter, sync::Arc};

use super::flow::Flow;
use crate::{
    map::Graph,
    traffic::{
        agent::{Agent, AgentIndex},
        leg::Leg,
        scene::Scene,
    },
};

const UNREACHABLE: f32 = f32::INFINITY;

#[derive(Debug)]
pub(in crate::traffic) struct Guide {
    pub(super) goal_node: usize,
    pub(super) made_at: f64,
    /// Those that it was made with.
    tolls: Arc<[f32]>,
    /// From the start of each edge, along that edge and on to the goal.
    seconds_by_edge: Vec<f32>,
}

/// The best edge by which to leave a node.
struct Exit {
    edge: usize,
    seconds_left: f64,
}

/// An edge that the search has reached. Positive floats are in the order of their bits.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reached {
    seconds_bits: u32,
    edge: u32,
}

impl Guide {
    pub(super) fn new(scene: &Scene<'_>, flow: &Flow, robot: AgentIndex, goal_node: usize) -> Self {
        let cost_of = |edge: usize| {
            if !scene.is_usable(robot, edge) {
                return UNREACHABLE;
            }
            let driving = Leg::Edge(edge).seconds(scene.graph, scene.constraints(robot), None);
            driving as f32 + flow.tolls[edge]
        };
        let network = &scene.graph.network;
        let costs: Vec<f32> = (0..network.edges.len()).map(cost_of).collect();

        Self {
            goal_node,
            made_at: scene.now,
            tolls: flow.tolls.clone(),
            seconds_by_edge: search_back_from(&network.entering[goal_node], &costs, flow),
        }
    }

    /// There is none if the goal can't be reached from that node.
    pub(super) fn seconds_left(
        &self,
        graph: &Graph,
        node: usize,
        came_by: Option<usize>,
    ) -> Option<f64> {
        if node == self.goal_node {
            return Some(0.0);
        }
        Some(self.exit_from(graph, node, came_by)?.seconds_left)
    }

    pub(super) fn toll_seconds(&self, leg: &Leg) -> f64 {
        leg.edge().map_or(0.0, |edge| f64::from(self.tolls[edge]))
    }

    /// The cheapest way from a node to the goal.
    pub(super) fn edges_from(
        &self,
        graph: &Graph,
        mut node: usize,
        mut came_by: Option<usize>,
    ) -> impl Iterator<Item = usize> {
        let edges = iter::from_fn(move || {
            if node == self.goal_node {
                return None;
            }
            let edge = self.exit_from(graph, node, came_by)?.edge;
            node = graph.network.edges[edge].to;
            came_by = Some(edge);
            Some(edge)
        });
        // Rounding could make a loop of very short edges look free.
        edges.take(graph.network.edges.len())
    }

    fn exit_from(&self, graph: &Graph, node: usize, came_by: Option<usize>) -> Option<Exit> {
        let exit_by = |&edge: &usize| {
            let turning = came_by.map_or(0.0, |from| graph.layout().turn_seconds(from, edge));
            Exit {
                edge,
                seconds_left: turning + f64::from(self.seconds_by_edge[edge]),
            }
        };
        let exits = graph.network.leaving[node].iter().map(exit_by);
        exits
            .filter(|exit| exit.seconds_left.is_finite())
            .min_by(|one, other| one.seconds_left.total_cmp(&other.seconds_left))
    }
}

impl Agent {
    /// The way that its guide shows from the end of its plan. It is empty if it has no guide.
    pub(in crate::traffic) fn onward_edges(&self, graph: &Graph) -> impl Iterator<Item = usize> {
        let start = self.guide.as_ref().zip(self.final_position(graph).node());
        start
            .into_iter()
            .flat_map(move |(guide, node)| guide.edges_from(graph, node, self.final_edge()))
    }
}

/// For each edge, the cost of the cheapest way that begins with it and ends with a last edge.
fn search_back_from(last_edges: &[usize], costs: &[f32], flow: &Flow) -> Vec<f32> {
    let mut seconds_by_edge = vec![UNREACHABLE; costs.len()];
    let mut frontier = BinaryHeap::new();
    for &edge in last_edges {
        seconds_by_edge[edge] = costs[edge];
        frontier.push(Reverse(Reached {
            seconds_bits: costs[edge].to_bits(),
            edge: edge as u32,
        }));
    }

    while let Some(Reverse(reached)) = frontier.pop() {
        let seconds_left = f32::from_bits(reached.seconds_bits);
        if seconds_left > seconds_by_edge[reached.edge as usize] {
            continue;
        }
        for turn in &flow.turns_into[reached.edge as usize] {
            let before = turn.from_edge as usize;
            let seconds = costs[before] + turn.seconds + seconds_left;
            if seconds < seconds_by_edge[before] {
                seconds_by_edge[before] = seconds;
                frontier.push(Reverse(Reached {
                    seconds_bits: seconds.to_bits(),
                    edge: turn.from_edge,
                }));
            }
        }
    }
    seconds_by_edge
}
