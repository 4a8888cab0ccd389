//! Lets a robot go before a rival, where the two together lose less time that way.
//!
//! Whoever is planned first has the right of way, which is often the wrong one. So a robot that is
//! held up takes back its own tentative steps and those of one rival, and is planned first. The new
//! plans stand only if they cost less than the old.

use std::collections::VecDeque;

use super::Revision;
use crate::traffic::{
    agent::{AgentIndex, Step},
    layout::Resource,
    leg::Leg,
};

/// How many rivals a robot tries in one revision.
const MAX_TRIES: usize = 4;
/// A robot that loses less than this to others tries none.
const TOLERATED_DELAY_SECONDS: f64 = 0.5;
/// Rivals are looked for along this many edges of the robot's best way.
const EDGES_AHEAD: usize = 12;
/// One that comes for a node this long after the robot could be there is a rival too.
const RIVALRY_SECONDS: f64 = 3.0;
/// While the robot is planned, its rival is taken to leave this long after its firm steps end.
const GETAWAY_SECONDS: f64 = 1.5;
const MIN_GAIN_SECONDS: f64 = 0.1;

/// Where and when a robot's firm steps end.
struct Outset {
    node: usize,
    came_by: Option<usize>,
    at: f64,
}

impl Revision<'_, '_> {
    pub(super) fn seek_precedence(&mut self, robot: AgentIndex) {
        let Some(outset) = self.outset_of(robot) else {
            return;
        };
        for tries in 0..MAX_TRIES {
            if self.effort >= self.spare_effort {
                return;
            }
            let delay = self.delay_by_others(robot, &outset);
            if delay.is_none_or(|seconds| seconds < TOLERATED_DELAY_SECONDS) {
                return;
            }
            let Some(&rival) = self.rivals_of(robot, &outset).get(tries) else {
                return;
            };
            self.try_in_this_order([robot, rival]);
        }
    }

    fn outset_of(&self, robot: AgentIndex) -> Option<Outset> {
        let agent = self.agent(robot);
        let firm_steps = agent.firm_steps();
        let last_firm = agent.steps.range(..firm_steps).next_back();
        Some(Outset {
            node: agent.position_before(self.scene.graph, firm_steps).node()?,
            came_by: last_firm.map_or(agent.came_by, |step| step.leg.edge()),
            at: last_firm.map_or(self.scene.now, |step| step.arrive),
        })
    }

    /// How much more its plan costs than if it were alone.
    fn delay_by_others(&self, robot: AgentIndex, outset: &Outset) -> Option<f64> {
        let agent = self.agent(robot);
        let guide = agent.guide.as_ref()?;
        let firm_steps = agent.steps.range(..agent.firm_steps());
        let tolls: f64 = firm_steps.map(|step| guide.toll_seconds(&step.leg)).sum();
        let seconds_left = guide.seconds_left(self.scene.graph, outset.node, outset.came_by)?;
        Some(self.cost_of_plan(robot)? - (outset.at + tolls + seconds_left))
    }

    /// Those that have windows on its best way when it could be there, the nearest first.
    fn rivals_of(&self, robot: AgentIndex, outset: &Outset) -> Vec<AgentIndex> {
        let scene = &*self.scene;
        let Some(guide) = &self.agent(robot).guide else {
            return Vec::new();
        };

        let mut rivals = Vec::new();
        let mut came_by = outset.came_by;
        let mut depart = outset.at;
        let best_way = guide.edges_from(scene.graph, outset.node, outset.came_by);
        for edge in best_way.take(EDGES_AHEAD) {
            let node = scene.graph.network.edges[edge].to;
            let seconds = Leg::Edge(edge).seconds(scene.graph, scene.constraints(robot), came_by);
            let arrive = depart + seconds;
            for window in scene.windows.on(Resource::Node(node)) {
                let comes_soon = window.start < arrive + RIVALRY_SECONDS;
                let is_in_the_way = window.end > depart && (comes_soon || node == guide.goal_node);
                let is_new = window.owner != robot && !rivals.contains(&window.owner);
                if is_in_the_way && is_new && self.can_give_way(window.owner) {
                    rivals.push(window.owner);
                }
            }
            came_by = Some(edge);
            depart = arrive;
        }
        rivals
    }

    /// One that is firmly on its way to its goal has to end there.
    fn can_give_way(&self, robot: AgentIndex) -> bool {
        let agent = self.agent(robot);
        let is_done =
            agent.firm_steps() == agent.steps.len() && agent.plan_reaches_goal(self.scene.graph);
        agent.guide.is_some() && !agent.halted && !is_done
    }

    fn try_in_this_order(&mut self, pair: [AgentIndex; 2]) {
        let Some(former_cost) = self.cost_of_pair(pair) else {
            return;
        };
        let former_plans = pair.map(|robot| self.take_back_tentative_steps(robot));

        let are_planned = pair.into_iter().all(|robot| {
            let firm_steps = self.agent(robot).steps.len();
            self.plan_stretch_after(robot, firm_steps)
        });
        let is_cheaper = |cost: f64| cost < former_cost - MIN_GAIN_SECONDS;
        if are_planned && self.cost_of_pair(pair).is_some_and(is_cheaper) {
            return;
        }

        for (robot, plan) in pair.into_iter().zip(former_plans) {
            self.scene.unbook(robot);
            self.scene.agents[robot].steps = plan;
            self.scene.book(robot);
        }
    }

    fn cost_of_pair(&self, [robot, rival]: [AgentIndex; 2]) -> Option<f64> {
        Some(self.cost_of_plan(robot)? + self.cost_of_plan(rival)?)
    }

    /// Returns the whole plan as it was.
    fn take_back_tentative_steps(&mut self, robot: AgentIndex) -> VecDeque<Step> {
        self.scene.unbook(robot);
        let agent = &mut self.scene.agents[robot];
        let former_plan = agent.steps.clone();
        agent.steps.truncate(agent.firm_steps());

        let ready_at = agent
            .steps
            .back()
            .map_or(self.scene.now, |last| last.arrive);
        self.scene.book_until(robot, ready_at + GETAWAY_SECONDS);
        former_plan
    }
}
