//! A *run* is a row of edges through nodes at which a robot may not stop. It is planned, ordered
//! and granted as a whole, so a robot starts on one only when its way out is free.

use std::ops::Range;

use pathfinding::directed::dijkstra::{build_path, dijkstra_all};

use super::{
    agent::{Agent, AgentIndex},
    leg::Leg,
    scene::{Scene, Target},
};

impl Agent {
    /// Whether one of its steps has yet to be granted together with the one before.
    fn continues_run(&self, index: usize) -> bool {
        index > self.reserved && self.steps[index].follows_with_no_stop
    }

    /// The steps that have to be granted together with this one, which is the first of them.
    pub(super) fn run_from(&self, index: usize) -> Range<usize> {
        let mut end = index + 1;
        if !self.continues_run(index) {
            while end < self.steps.len() && self.continues_run(end) {
                end += 1;
            }
        }
        index..end
    }

    /// When the robot commits itself to one of its steps, which is when that step's run begins.
    pub(super) fn committed_at(&self, mut index: usize) -> f64 {
        while self.continues_run(index) {
            index -= 1;
        }
        self.steps[index].depart
    }
}

impl Scene<'_> {
    /// A robot may always stop at its goal.
    pub(super) fn may_stop_at(&self, robot: AgentIndex, target: &Target, node: usize) -> bool {
        let network = &self.graph.network;
        let knows_only_the_maps_nodes = self.agents[robot].intent.is_line_guided;
        let is_forbidden = network.building.is_no_stopping(node)
            || (knows_only_the_maps_nodes && network.nodes[node].is_interim);
        !is_forbidden || target.goal_node() == Some(node)
    }

    /// The quickest run that begins with an edge, to each place where the robot can stop again.
    pub(super) fn runs_beginning_with(
        &self,
        robot: AgentIndex,
        target: &Target,
        first_edge: usize,
    ) -> Vec<Vec<Leg>> {
        let network = &self.graph.network;
        let start = network.edges[first_edge].from;
        let ends_run = |edge: usize| self.may_stop_at(robot, target, network.edges[edge].to);

        let onward = |&edge: &usize| {
            let node = network.edges[edge].to;
            let goes_on = !ends_run(edge) && !self.windows.is_parked_at_node(node);
            let leaving = if goes_on {
                &network.leaving[node][..]
            } else {
                &[]
            };
            leaving
                .iter()
                .filter(|&&next| network.edges[next].to != start && self.is_usable(robot, next))
                .map(|&next| (next, self.milliseconds_on(robot, next)))
        };
        let reached = dijkstra_all(&first_edge, onward);

        let mut last_edges: Vec<usize> = reached.keys().copied().collect();
        last_edges.retain(|&edge| ends_run(edge));
        last_edges.sort_unstable();
        let run_to = |last| {
            build_path(&last, &reached)
                .into_iter()
                .map(Leg::Edge)
                .collect()
        };
        last_edges.into_iter().map(run_to).collect()
    }

    fn milliseconds_on(&self, robot: AgentIndex, edge: usize) -> u64 {
        let seconds = Leg::Edge(edge).seconds(self.graph, self.constraints(robot), None);
        (seconds * 1000.0) as u64
    }
}
