//! A *stretch* is the tentative part of a plan: the steps that get a robot nearest to its goal by
//! the horizon. It costs the time at which it ends, its tolls, and what the guide has left to go.

use std::sync::Arc;

use super::{Revision, guide::Guide};
use crate::{
    map::Graph,
    traffic::{
        agent::{Agent, AgentIndex},
        leg::Leg,
        scene::Target,
        search::find_steps,
    },
};

/// A stretch reaches this far into the future.
const HORIZON_SECONDS: f64 = 18.0;
/// An edge that the robot had planned already costs this much less. Each change of way takes a new
/// route, so it has to be worth something.
const KEPT_EDGE_REBATE_SECONDS: f64 = 0.05;

/// What a search for a stretch aims at.
pub(in crate::traffic) struct Stretch {
    guide: Arc<Guide>,
    horizon: f64,
    former_edges: Vec<usize>,
}

impl Stretch {
    pub(in crate::traffic) fn goal_node(&self) -> usize {
        self.guide.goal_node
    }

    pub(in crate::traffic) fn seconds_left(
        &self,
        graph: &Graph,
        node: usize,
        came_by: Option<usize>,
    ) -> Option<f64> {
        self.guide.seconds_left(graph, node, came_by)
    }

    pub(in crate::traffic) fn toll_seconds(&self, leg: &Leg) -> f64 {
        let is_kept = leg
            .edge()
            .is_some_and(|edge| self.former_edges.contains(&edge));
        let rebate = if is_kept {
            KEPT_EDGE_REBATE_SECONDS
        } else {
            0.0
        };
        self.guide.toll_seconds(leg) - rebate
    }

    /// The time that is lost if the stretch ends with this arrival. Short of its goal, the robot is
    /// taken to stand there until the horizon.
    pub(in crate::traffic) fn idle_seconds(&self, node: usize, arrival: f64) -> f64 {
        if node == self.goal_node() {
            return 0.0;
        }
        (self.horizon - arrival).max(0.0)
    }
}

impl Agent {
    /// How many of its first steps no revision may take back.
    pub(in crate::traffic) fn firm_steps(&self) -> usize {
        let last_firm = self.steps.iter().rposition(|step| !step.is_tentative);
        last_firm.map_or(0, |index| index + 1).max(self.reserved)
    }

    /// What it has planned becomes the beginning of a whole plan.
    pub(in crate::traffic) fn leave_the_crowd(&mut self) {
        self.guide = None;
        for step in &mut self.steps {
            step.is_tentative = false;
        }
    }
}

impl Revision<'_, '_> {
    /// Replaces all but the first steps of a plan by the best stretch. If there is none, the plan
    /// stays as it is.
    pub(super) fn plan_stretch_after(&mut self, robot: AgentIndex, kept_steps: usize) -> bool {
        let Some(guide) = self.agent(robot).guide.clone() else {
            return false;
        };
        self.scene.unbook(robot);
        let former_steps = self.scene.agents[robot].steps.split_off(kept_steps);
        let former_edges = former_steps.iter().filter_map(|step| step.leg.edge());
        let target = Target::Ahead(Stretch {
            guide,
            horizon: self.scene.now + HORIZON_SECONDS,
            former_edges: former_edges.collect(),
        });

        let found = find_steps(self.scene, robot, &target, &mut self.effort);
        let is_found = found.is_some();
        let plan = &mut self.scene.agents[robot].steps;
        match found {
            Some(mut steps) => {
                // Others have been planned around a line off the paths, with no windows to show it.
                for step in &mut steps {
                    step.is_tentative = step.leg.is_edge();
                }
                plan.extend(steps);
            }
            None => plan.extend(former_steps),
        }
        self.scene.book(robot);
        is_found
    }

    /// What a robot's plan costs, as the search for its stretch counts it.
    pub(super) fn cost_of_plan(&self, robot: AgentIndex) -> Option<f64> {
        let agent = self.agent(robot);
        let graph = self.scene.graph;
        let guide = agent.guide.as_ref()?;
        let node = agent.final_position(graph).node()?;

        let mut ends_at = agent
            .steps
            .back()
            .map_or(self.scene.now, |last| last.arrive);
        if node != guide.goal_node {
            ends_at = ends_at.max(self.scene.now + HORIZON_SECONDS);
        }
        let tolls = agent.steps.iter().map(|step| guide.toll_seconds(&step.leg));
        Some(ends_at + tolls.sum::<f64>() + guide.seconds_left(graph, node, agent.final_edge())?)
    }
}
