//! Cuts grants back where a robot really is in the way, whatever was planned: one that has
//! appeared, has drifted, or is driven by hand.
//!
//! It looks only at reported poses, never at resources. So no permitted step takes a robot towards
//! another's last pose and within the reported gap of it, even if a plan is wrong.

use rstar::{RTree, primitives::GeomWithData};

use super::{
    REPORTED_GAP_METERS,
    agent::{Agent, AgentIndex},
    ground::Size,
};
use crate::map::{Graph, Spot, line_length};

/// For each agent, how many of its reserved steps keep clear of every other robot's last pose.
pub(super) fn clear_steps(graph: &Graph, agents: &[Agent]) -> Vec<usize> {
    let poses = Poses::new(agents);

    let mut counts = Vec::with_capacity(agents.len());
    for (robot, agent) in agents.iter().enumerate() {
        let lines = lines_ahead(graph, agent);
        let clear_lines = lines.iter().take_while(|line| !poses.obstruct(robot, line));
        counts.push(clear_lines.count());
    }
    counts
}

/// Where all robots last reported to be.
struct Poses<'a> {
    agents: &'a [Agent],
    tree: RTree<GeomWithData<[f64; 3], AgentIndex>>,
    largest: Size,
}

impl<'a> Poses<'a> {
    fn new(agents: &'a [Agent]) -> Self {
        let entries = agents
            .iter()
            .enumerate()
            .map(|(robot, agent)| GeomWithData::new(agent.pose.coordinates(), robot))
            .collect();
        Self {
            agents,
            tree: RTree::bulk_load(entries),
            largest: agents
                .iter()
                .map(|agent| agent.size)
                .max()
                .unwrap_or_default(),
        }
    }

    /// Whether a robot that drives the line comes too near to another.
    fn obstruct(&self, robot: AgentIndex, line: &[Spot]) -> bool {
        let size = self.agents[robot].size;
        let gap_to = |other: Size| REPORTED_GAP_METERS + size.extra_gap_meters(other);
        let radius = line_length(line) + gap_to(self.largest);
        self.tree
            .locate_within_distance(line[0].coordinates(), radius * radius)
            .filter(|entry| entry.data != robot)
            .map(|entry| &self.agents[entry.data])
            .any(|other| other.pose.is_approached_by(line, gap_to(other.size)))
    }
}

/// The line of each reserved step. The first begins where the robot is.
fn lines_ahead(graph: &Graph, agent: &Agent) -> Vec<Vec<Spot>> {
    let mut lines: Vec<Vec<Spot>> = agent
        .reserved_steps()
        .map(|step| step.leg.line(graph).to_vec())
        .collect();
    if let Some(first) = lines.first_mut() {
        let corners_ahead = agent.pose.project(first).corners_ahead(first);
        *first = [&[agent.pose], corners_ahead].concat();
    }
    lines
}
