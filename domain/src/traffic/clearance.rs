//! Cuts grants back where a robot really is in the way, whatever was planned: one that has appeared, has drifted, or
//! is driven by hand.

use rstar::{RTree, primitives::GeomWithData};

use super::{REPORTED_GAP_METERS, agent::Agent};
use crate::map::{Graph, Spot, line_length};

/// For each agent, how many of its reserved steps keep clear of every other robot's last pose.
pub(super) fn clear_steps(graph: &Graph, agents: &[Agent]) -> Vec<usize> {
    let located = agents
        .iter()
        .enumerate()
        .map(|(who, agent)| GeomWithData::new([agent.body.x, agent.body.y], who));
    let bodies = RTree::bulk_load(located.collect());
    let is_clear = |who: usize, line: &[Spot]| {
        let reach = line_length(line) + REPORTED_GAP_METERS;
        let nearby = bodies.locate_within_distance([line[0].x, line[0].y], reach * reach);
        let mut others = nearby
            .filter(|other| other.data != who)
            .map(|other| agents[other.data].body);
        !others.any(|body| body.is_approached_by(line, REPORTED_GAP_METERS))
    };
    let count = |(who, agent)| {
        lines_ahead(graph, agent)
            .iter()
            .take_while(|line| is_clear(who, line))
            .count()
    };
    agents.iter().enumerate().map(count).collect()
}

/// The line of each reserved step. The first begins where the robot is.
fn lines_ahead(graph: &Graph, agent: &Agent) -> Vec<Vec<Spot>> {
    let mut lines: Vec<Vec<Spot>> = agent
        .reserved_steps()
        .map(|step| step.leg.line(graph).to_vec())
        .collect();
    if let Some(first) = lines.first_mut() {
        let ahead = agent.body.project(first).corners_ahead(first);
        *first = [&[agent.body], ahead].concat();
    }
    lines
}
