//! Planning for a crowded grid, a stretch at a time.
//!
//! A plan that reaches all the way to its goal is out of date long before it ends, and meanwhile it
//! keeps others from what it has booked. So on a crowded floor a robot books only the next few
//! seconds, and what it has not been granted is planned anew each second:
//!
//! 1. `flow` puts a toll on the edges that are busy, or lead against one of the `streets`.
//! 2. A `guide` tells the robot the cheapest way from anywhere to its goal, with those tolls.
//! 3. A `stretch` takes it as far along as it can get between the windows of the others.
//! 4. If that loses time, and the round has effort to spare, `precedence` tries whether it is
//!    better for a rival to give way.
//! 5. If it can't move at all, `jam` has others make way for it, as on any floor.
//!
//! **Invariant:** as on any floor, a plan overlaps no window and ends where its robot can stay.

mod flow;
mod guide;
mod jam;
mod precedence;
mod streets;
mod stretch;

use std::sync::Arc;

use super::{
    agent::{Agent, AgentIndex, Goal},
    making_way::{Attempt, Outcome},
    scene::Scene,
};
use crate::map::Graph;
pub(super) use flow::Flow;
pub(super) use guide::Guide;
pub(super) use stretch::Stretch;

/// Those that are due are planned together this often, because each round first has to book the
/// plans of all.
pub(super) const ROUND_SECONDS: f64 = 0.25;
/// A robot is due again after this long.
pub(super) const REVISION_SECONDS: f64 = 0.85;
/// Its guide is made anew this often, with the tolls as they are then.
const GUIDE_LIFETIME_SECONDS: f64 = 10.0;
/// On a large map it lasts longer, so that a robot's guides take no more edges a second than this.
const GUIDED_EDGES_PER_SECOND: f64 = 600.0;
/// Making a guide is so cheap that this many edges count as one state of a search.
const EDGES_PER_EFFORT: usize = 4;
/// Grants wait for the round, so no further robot is planned once it has taken this much effort.
pub(super) const EFFORT_PER_ROUND: usize = 70_000;
/// Plans are improved only while it takes less than this.
const EFFORT_WITH_IMPROVEMENTS: usize = 40_000;
/// A jam is broken within a few nodes, or not for now.
const EFFORT_FOR_MAKING_WAY: usize = 40_000;

const MIN_ROBOTS: usize = 16;
const MAX_NODES_PER_ROBOT: usize = 20;
/// Each robot's guide has 4 bytes for each edge, so all together take 100 MB at most.
const MAX_GUIDED_EDGES: usize = 25_000_000;

/// Whether so many robots crowd a floor. Where they have to take turns in a zone, at a door or in a
/// lift, they need whole plans however many they are.
pub(super) fn is_crowded(graph: &Graph, robots: usize) -> bool {
    let network = &graph.network;
    let has_limited_zone = network.building.zones.iter().any(|zone| zone.is_limited());
    robots >= MIN_ROBOTS
        && network.nodes.len() <= robots * MAX_NODES_PER_ROBOT
        && network.edges.len() * robots <= MAX_GUIDED_EDGES
        && !has_limited_zone
        && !network.building.has_gates()
}

/// What a round may spend on improving plans, when it has come to one of its robots. The allowance
/// grows from robot to robot, so that the first don't use it all.
pub(super) fn spare_effort(spent: usize, turn: usize, robots: usize) -> usize {
    let allowed = EFFORT_WITH_IMPROVEMENTS * (turn + 1) / robots;
    allowed.saturating_sub(spent)
}

/// One revision of one robot's plan.
pub(super) struct Revision<'a, 'scene> {
    scene: &'a mut Scene<'scene>,
    flow: &'a Flow,
    /// It seeks precedence only while its effort is below this.
    spare_effort: usize,
    /// How many states and nodes it has looked at.
    pub(super) effort: usize,
}

impl<'a, 'scene> Revision<'a, 'scene> {
    pub(super) fn new(scene: &'a mut Scene<'scene>, flow: &'a Flow, spare_effort: usize) -> Self {
        Self {
            scene,
            flow,
            spare_effort,
            effort: 0,
        }
    }

    pub(super) fn plan(&mut self, robot: AgentIndex, goal: Goal) -> Outcome {
        let scene = &*self.scene;
        let is_closed = scene.closures.closes_work_at(scene.graph, goal.node);
        let has_only_a_line_left = !self.agent(robot).plan_reaches_goal(scene.graph)
            && scene.direct_leg(robot, goal).is_some();
        if is_closed || has_only_a_line_left {
            return self.plan_whole_way(robot, goal);
        }

        self.renew_guide_if_due(robot, goal);
        let has_a_stretch = self.revise_or_extend(robot);
        if has_a_stretch {
            self.seek_precedence(robot);
        }

        let agent = self.agent(robot);
        if agent.plan_reaches_goal(self.scene.graph) {
            return Outcome::Planned;
        }
        let ends_at_goal_node = self.scene.final_position(robot).node() == Some(goal.node);
        if ends_at_goal_node || !has_a_stretch {
            return self.plan_whole_way(robot, goal);
        }
        if !agent.steps.is_empty() {
            return Outcome::Planned;
        }
        self.wait_or_break_jam(robot, goal)
    }

    fn agent(&self, robot: AgentIndex) -> &Agent {
        &self.scene.agents[robot]
    }

    fn renew_guide_if_due(&mut self, robot: AgentIndex, goal: Goal) {
        let edge_count = self.scene.graph.network.edges.len();
        let lifetime = GUIDE_LIFETIME_SECONDS.max(edge_count as f64 / GUIDED_EDGES_PER_SECOND);
        let guide = self.agent(robot).guide.as_ref();
        if guide.is_some_and(|guide| self.scene.now - guide.made_at <= lifetime) {
            return;
        }
        let guide = Guide::new(self.scene, self.flow, robot, goal.node);
        self.scene.agents[robot].guide = Some(Arc::new(guide));
        self.effort += edge_count / EDGES_PER_EFFORT;
    }

    /// Others may have planned to come where the robot's firm steps end. If it can't get out of
    /// their way in another manner, it keeps its tentative steps and goes on from those.
    fn revise_or_extend(&mut self, robot: AgentIndex) -> bool {
        let agent = self.agent(robot);
        let firm = agent.firm_steps();
        let planned = agent.steps.len();
        if firm < planned && self.plan_stretch_after(robot, firm) {
            return true;
        }
        self.plan_stretch_after(robot, planned)
    }

    /// Plans as on a floor that is not crowded. Those steps are firm.
    fn plan_whole_way(&mut self, robot: AgentIndex, goal: Goal) -> Outcome {
        let mut attempt = Attempt::new(self.scene).limited_to(EFFORT_FOR_MAKING_WAY);
        let outcome = attempt.plan(robot, goal);
        self.effort += attempt.effort;
        outcome
    }
}
