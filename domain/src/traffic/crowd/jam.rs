//! What a robot does when its best stretch is to stand still.
//!
//! In a queue that is right. But robots may wait for each other in a circle, or for an idle one
//! that has no reason to move. Then the robot gets firm steps to a junction farther along its way,
//! and the others make way for that. So does one that has stood for long, whatever the reason.

use super::Revision;
use crate::traffic::{
    agent::{AgentIndex, Goal},
    leg::Leg,
    making_way::Outcome,
};

const LONGEST_WAIT_SECONDS: f64 = 20.0;
/// A node with more ways out than this is a junction, where robots can get past each other.
const EXITS_IN_A_LANE: usize = 2;

impl Revision<'_, '_> {
    pub(super) fn wait_or_break_jam(&mut self, robot: AgentIndex, goal: Goal) -> Outcome {
        let has_waited_long =
            self.scene.now - self.agent(robot).standing_since > LONGEST_WAIT_SECONDS;
        if has_waited_long || self.waits_in_vain(robot) {
            let waypoint = self.next_free_junction(robot, goal);
            return self.plan_whole_way(robot, waypoint);
        }
        match self.awaited_by(robot) {
            Some(blocker) => Outcome::Blocked {
                blockers: vec![blocker],
            },
            None => Outcome::Planned,
        }
    }

    /// Follows who waits for whom, until that comes back or comes to the head of the queue.
    fn waits_in_vain(&self, robot: AgentIndex) -> bool {
        let mut queue = vec![robot];
        let mut head = robot;
        while let Some(next) = self.awaited_by(head) {
            if queue.contains(&next) {
                // A circle that the robot only leads up to is broken by one that is in it.
                return next == robot;
            }
            queue.push(next);
            head = next;
        }
        self.agent(head).goal.is_none() && self.scene.can_make_way(head)
    }

    /// The robot that is parked on what this one would take next.
    fn awaited_by(&self, robot: AgentIndex) -> Option<AgentIndex> {
        let scene = &*self.scene;
        let leg = Leg::Edge(self.agent(robot).onward_edges(scene.graph).next()?);
        let required = scene.needs(robot).requiring(&leg);
        let mut parked = required.flat_map(|resource| scene.windows.parked_on(resource));
        parked.find(|&other| other != robot)
    }

    /// It lies beyond the next node. If there is none before the goal, it is the goal.
    fn next_free_junction(&self, robot: AgentIndex, goal: Goal) -> Goal {
        let network = &self.scene.graph.network;
        let is_free_junction = |&node: &usize| {
            network.leaving[node].len() > EXITS_IN_A_LANE
                && network.is_place_to_stay(node)
                && !self.scene.windows.is_parked_at_node(node)
        };
        let onward_edges = self.agent(robot).onward_edges(self.scene.graph);
        let mut nodes = onward_edges.skip(1).map(|edge| network.edges[edge].to);
        match nodes.find(is_free_junction) {
            Some(node) if node != goal.node => Goal {
                node,
                exact_spot: None,
            },
            Some(_) | None => goal,
        }
    }
}
