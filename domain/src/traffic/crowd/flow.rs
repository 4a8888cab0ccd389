//! Where the robots of a crowded floor are heading, and the tolls that follow from it.
//!
//! A toll is what an edge is taken to cost besides its driving time, in seconds.

use std::sync::Arc;

use super::streets::edges_against_their_street;
use crate::{map::Graph, traffic::agent::Agent};

/// How often the tolls are worked out.
const UPDATE_SECONDS: f64 = 1.0;
/// How much each count weighs in the running average. Tolls that changed quickly would send all
/// robots one way, and then all the other.
const SMOOTHING: f32 = 0.05;
/// A robot counts as heading for so many edges. What it meets beyond those can't be told yet.
const EDGES_AHEAD: usize = 32;

const WRONG_WAY_TOLL: f32 = 3.0;
/// For each robot that is heading for the edge from its other end.
const ONCOMING_TOLL: f32 = 1.2;
/// For each robot that is heading for the node at its end.
const CONGESTION_TOLL: f32 = 0.1;
/// For each second that a robot has stood at that node, between the two times below.
const STANDING_TOLL: f64 = 0.5;
const ORDINARY_STOP_SECONDS: f64 = 3.0;
const LONGEST_COUNTED_STOP_SECONDS: f64 = 33.0;

/// A floor is a grid if at least this share of its edges has a parallel street to go by instead.
const MIN_GRID_SHARE: f64 = 0.5;

/// All lists have an entry for each edge.
#[derive(Debug)]
pub(in crate::traffic) struct Flow {
    is_wrong_way: Vec<bool>,
    is_grid: bool,
    /// The edges that lead up to it.
    pub(super) turns_into: Vec<Vec<Turn>>,
    /// How many robots are heading for it, on average.
    robots_heading_for: Vec<f32>,
    pub(super) tolls: Arc<[f32]>,
    updated_at: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Turn {
    pub(super) from_edge: u32,
    pub(super) seconds: f32,
}

impl Flow {
    pub(in crate::traffic) fn new(graph: &Graph) -> Self {
        let edge_count = graph.network.edges.len();
        let is_wrong_way = edges_against_their_street(graph);
        // Each of those has an opposite, which belongs to the same street.
        let edges_in_streets = 2 * is_wrong_way.iter().filter(|&&is_wrong| is_wrong).count();
        Self {
            is_wrong_way,
            is_grid: edges_in_streets as f64 >= MIN_GRID_SHARE * edge_count as f64,
            turns_into: (0..edge_count)
                .map(|edge| turns_into(graph, edge))
                .collect(),
            robots_heading_for: vec![0.0; edge_count],
            tolls: vec![0.0; edge_count].into(),
            updated_at: None,
        }
    }

    /// Without parallel streets, robots that look only a stretch ahead would meet head-on.
    pub(in crate::traffic) fn is_grid(&self) -> bool {
        self.is_grid
    }

    pub(in crate::traffic) fn update_if_due(&mut self, graph: &Graph, agents: &[Agent], now: f64) {
        if self.updated_at.is_some_and(|at| now - at < UPDATE_SECONDS) {
            return;
        }
        self.updated_at = Some(now);
        self.count_robots(graph, agents);

        let node_tolls = self.node_tolls(graph, agents, now);
        let edges = graph.network.edges.iter().enumerate();
        self.tolls = edges
            .map(|(index, edge)| self.direction_toll(graph, index) + node_tolls[edge.to])
            .collect();
    }

    fn count_robots(&mut self, graph: &Graph, agents: &[Agent]) {
        for average in &mut self.robots_heading_for {
            *average *= 1.0 - SMOOTHING;
        }
        for agent in agents {
            let planned = agent.steps.iter().filter_map(|step| step.leg.edge());
            for edge in planned.chain(agent.onward_edges(graph)).take(EDGES_AHEAD) {
                self.robots_heading_for[edge] += SMOOTHING;
            }
        }
    }

    fn node_tolls(&self, graph: &Graph, agents: &[Agent], now: f64) -> Vec<f32> {
        let mut tolls = vec![0.0; graph.network.nodes.len()];
        for (edge, robots) in graph.network.edges.iter().zip(&self.robots_heading_for) {
            tolls[edge.to] += CONGESTION_TOLL * robots;
        }
        for agent in agents {
            if let Some(node) = agent.position.node() {
                let stood_seconds = (now - agent.standing_since)
                    .clamp(ORDINARY_STOP_SECONDS, LONGEST_COUNTED_STOP_SECONDS);
                tolls[node] += (STANDING_TOLL * (stood_seconds - ORDINARY_STOP_SECONDS)) as f32;
            }
        }
        tolls
    }

    fn direction_toll(&self, graph: &Graph, edge: usize) -> f32 {
        let opposite = graph.network.opposite_of(edge);
        let oncoming_robots = opposite.map_or(0.0, |back| self.robots_heading_for[back]);
        let wrong_way_toll = if self.is_wrong_way[edge] {
            WRONG_WAY_TOLL
        } else {
            0.0
        };
        wrong_way_toll + ONCOMING_TOLL * oncoming_robots
    }
}

fn turns_into(graph: &Graph, edge: usize) -> Vec<Turn> {
    let network = &graph.network;
    let turn_from = |&from_edge: &usize| Turn {
        from_edge: from_edge as u32,
        seconds: graph.layout().turn_seconds(from_edge, edge) as f32,
    };
    let entering = &network.entering[network.edges[edge].from];
    entering.iter().map(turn_from).collect()
}
