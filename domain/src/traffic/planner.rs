//! The robots on one floor, their plans and their grants. Times are seconds on any clock that runs
//! forward.
//!
//! On each tick, the caller reports poses and intents, calls [`Planner::plan`] and
//! [`Planner::grant`], and reads each robot's [`PlanStatus`]. Robots are planned one after the
//! other, each around the plans that exist. Calls about a robot that has not been placed do
//! nothing.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    agent::{Agent, AgentIndex, Goal, Intent, NoWay, Step},
    clearance,
    closures::Closures,
    leg::Leg,
    making_way::{Attempt, Outcome},
    scene::Scene,
    timetable,
};
use crate::{
    ElementId, RobotId,
    map::{Graph, Seconds, Segment, Spot},
};

/// A robot that makes no use of its grant for this long is halted, and planned around.
const STALL_SECONDS: f64 = 10.0;
/// So is one whose grant has been cut back by another robot for this long.
const OBSTRUCTION_SECONDS: f64 = 1.0;
/// A robot with no way is planned again after this long.
const RETRY_SECONDS: f64 = 1.0;
/// No further robot is planned in a tick once this many states and nodes have been looked at.
const EFFORT_PER_TICK: usize = 150_000;
/// The search for the times to a goal covers the map, but is so cheap that this many nodes count as
/// one state.
const MAP_NODES_PER_EFFORT: usize = 4;

/// How one robot stands with the planner.
#[derive(Debug, Clone)]
pub struct PlanStatus {
    /// How many steps it has finished in all.
    pub finished: usize,
    /// How many steps its plan has left.
    pub planned: usize,
    /// How many of those it holds.
    pub reserved: usize,
    /// How many of those it may drive now.
    pub permitted: usize,
    /// How far it may drive from where it was last seen.
    pub permitted_meters: f64,
    /// Where its plan ends.
    pub destination: Spot,
    pub plan_reaches_goal: bool,
    /// It keeps what it has reserved until it is placed anew.
    pub halted: bool,
    /// It has left what it holds, or another robot stands on that.
    pub is_endangered: bool,
    pub no_way: Option<NoWay>,
}

#[derive(Debug)]
pub struct Planner {
    graph: Arc<Graph>,
    closures: Closures,
    /// In the order of their ids.
    agents: Vec<Agent>,
    now: f64,
}

/// A robot that is due to be planned.
struct Request {
    robot: AgentIndex,
    goal: Goal,
}

impl Planner {
    pub fn new(graph: Arc<Graph>) -> Self {
        Self {
            closures: Closures::new(&graph, BTreeSet::new()),
            graph,
            agents: Vec::new(),
            now: 0.0,
        }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    /// Takes the map as it now stands, which may be another version, and the nodes and paths that
    /// holds close.
    pub fn update(&mut self, graph: &Arc<Graph>, held: BTreeSet<ElementId>) {
        if Arc::ptr_eq(graph, &self.graph) && held == self.closures.held {
            return;
        }

        let has_same_geometry = Arc::ptr_eq(&graph.network, &self.graph.network);
        if !has_same_geometry {
            for agent in &mut self.agents {
                agent.carry_over(&self.graph, graph);
            }
        }
        self.graph = graph.clone();
        self.closures = Closures::new(graph, held);

        // Robots finish what they were granted, even if that is closed now.
        for agent in &mut self.agents {
            let mut ungranted = agent.steps.iter().skip(agent.reserved);
            if ungranted.any(|step| self.closures.closes_leg(graph, &step.leg)) {
                agent.drop_plan();
            }
        }
    }

    /// Puts a robot that is at rest where it is, and frees all else that it held.
    pub fn place(&mut self, id: &RobotId, spot: Spot) {
        match self.index_of(id) {
            Ok(index) => self.agents[index].settle_at(&self.graph, spot),
            Err(index) => {
                let agent = Agent::new(id.clone(), &self.graph, spot, self.now);
                self.agents.insert(index, agent);
            }
        }
    }

    /// Keeps these segments for a robot that may have been granted them by somebody else, until it
    /// is placed anew.
    pub fn assume_granted(&mut self, id: &RobotId, segments: &[Segment]) {
        let Ok(index) = self.index_of(id) else { return };
        let untimed_step = |segment: &Segment| Step {
            leg: Leg::along(&self.graph, segment.clone()),
            depart: 0.0,
            arrive: 0.0,
        };

        let agent = &mut self.agents[index];
        agent.steps = segments.iter().map(untimed_step).collect();
        agent.reserved = agent.steps.len();
        agent.halt();
    }

    pub fn remove(&mut self, id: &RobotId) {
        if let Ok(index) = self.index_of(id) {
            self.agents.remove(index);
        }
    }

    /// Takes in a robot's pose. What it has left behind is free again.
    pub fn observe(&mut self, id: &RobotId, spot: Spot) {
        if let Ok(index) = self.index_of(id) {
            self.agents[index].observe(&self.graph, spot, self.now);
        }
    }

    /// Notes that a robot says it drives. It is then not stalled, however old its pose is.
    pub fn note_driving(&mut self, id: &RobotId) {
        if let Ok(index) = self.index_of(id) {
            self.agents[index].moved_at = self.now;
        }
    }

    /// Sets what a robot is to do. One that gets another goal while it has a grant is halted first.
    pub fn set_intent(&mut self, id: &RobotId, intent: Intent) {
        let Ok(index) = self.index_of(id) else { return };
        let agent = &mut self.agents[index];
        let goal = match intent.goal {
            Some(place) if !intent.pinned => Goal::at(&self.graph, place),
            Some(_) | None => None,
        };

        let goal_changes = agent.goal != goal;
        let gives_up_goal = goal_changes && agent.goal.is_some();
        if gives_up_goal || intent.pinned {
            agent.halt();
        }
        if goal_changes {
            agent.no_way = None;
            agent.retry_at = self.now;
        }

        agent.goal = goal;
        agent.intent = intent;
    }

    /// Lets a robot drive no farther. It keeps what it has reserved, because it may not stop at
    /// once.
    pub fn halt(&mut self, id: &RobotId) {
        if let Ok(index) = self.index_of(id) {
            self.agents[index].halt();
        }
    }

    /// Lets a robot be granted only the first so many steps of its plan.
    pub fn limit_grant(&mut self, id: &RobotId, steps: usize) {
        if let Ok(index) = self.index_of(id) {
            self.agents[index].grantable = steps;
        }
    }

    /// Plans for those who wait, as far as one tick's effort goes.
    pub fn plan(&mut self, now: f64) {
        self.now = now;
        self.halt_stalled_robots();
        let requests = self.requests_oldest_first();
        if requests.is_empty() {
            return;
        }

        // New plans must fit between the times that the others can still keep.
        timetable::advance(&self.graph, &mut self.agents, now);
        let mut scene = Scene::new(&self.graph, &self.closures, &mut self.agents, now);

        let effort_per_goal = self.graph.network.nodes.len() / MAP_NODES_PER_EFFORT;
        let mut effort = 0;
        for Request { robot, goal } in requests {
            if effort >= EFFORT_PER_TICK {
                break;
            }
            let mut attempt = Attempt::new(&mut scene);
            let outcome = attempt.plan(robot, goal);
            effort += attempt.effort + effort_per_goal;
            record_outcome(scene.agents, robot, outcome, now);
        }
    }

    /// Grants what is next in order, and cuts back what leads into another robot.
    pub fn grant(&mut self) {
        let reserved = timetable::advance(&self.graph, &mut self.agents, self.now);
        for (agent, reserved) in self.agents.iter_mut().zip(reserved) {
            agent.reserved = reserved;
        }

        let clear_steps = clearance::clear_steps(&self.graph, &self.agents);
        for (agent, clear) in self.agents.iter_mut().zip(clear_steps) {
            agent.permitted = if agent.halted { 0 } else { clear };

            let is_obstructed = clear < agent.reserved;
            if !is_obstructed {
                agent.obstructed_since = None;
            } else if agent.obstructed_since.is_none() {
                agent.obstructed_since = Some(self.now);
            }
        }
    }

    pub fn plan_status(&self, id: &RobotId) -> Option<PlanStatus> {
        let agent = self.agent(id)?;
        let plan_reaches_goal = agent.plan_reaches_goal(&self.graph);
        // Making way for another may have taken it to its goal since its own attempt failed.
        let no_way = if plan_reaches_goal {
            None
        } else {
            agent.no_way.clone()
        };

        Some(PlanStatus {
            finished: agent.finished,
            planned: agent.steps.len(),
            reserved: agent.reserved,
            permitted: agent.permitted,
            permitted_meters: agent.meters_through(&self.graph, agent.permitted),
            destination: agent.final_position(&self.graph).spot(&self.graph),
            plan_reaches_goal,
            halted: agent.halted,
            is_endangered: agent.strayed_to.is_some() || agent.obstructed_since.is_some(),
            no_way,
        })
    }

    /// A robot's plan.
    pub fn segments(&self, id: &RobotId) -> Vec<Segment> {
        let Some(agent) = self.agent(id) else {
            return Vec::new();
        };
        agent
            .steps
            .iter()
            .map(|step| step.leg.segment(&self.graph, &agent.intent.constraints))
            .collect()
    }

    /// How many steps of a robot's plan are the same as these segments, from the first on.
    pub fn steps_in_common(&self, id: &RobotId, segments: &[Segment]) -> usize {
        let Some(agent) = self.agent(id) else {
            return 0;
        };
        let pairs = agent.steps.iter().zip(segments);
        pairs
            .take_while(|(step, segment)| step.leg.is_driven_by(&self.graph, segment))
            .count()
    }

    /// The index of a robot, or else the index at which it would be inserted.
    fn index_of(&self, id: &RobotId) -> Result<AgentIndex, AgentIndex> {
        self.agents.binary_search_by(|agent| agent.id.cmp(id))
    }

    fn agent(&self, id: &RobotId) -> Option<&Agent> {
        let index = self.index_of(id).ok()?;
        Some(&self.agents[index])
    }

    fn halt_stalled_robots(&mut self) {
        for agent in &mut self.agents {
            // Waiting for a grant is no stall.
            if agent.reserved == 0 {
                agent.moved_at = self.now;
            }

            let is_stalled = self.now - agent.moved_at > STALL_SECONDS;
            let is_obstructed = agent
                .obstructed_since
                .is_some_and(|since| self.now - since > OBSTRUCTION_SECONDS);
            if is_stalled || is_obstructed {
                agent.halt();
            }
        }
    }

    /// Those whose turn has been due longest go first, so that robots with no way can't use up
    /// every tick.
    fn requests_oldest_first(&self) -> Vec<Request> {
        let mut requests = Vec::new();
        for (robot, agent) in self.agents.iter().enumerate() {
            if let Some(goal) = agent.goal
                && !agent.halted
                && agent.retry_at <= self.now
                && !agent.plan_reaches_goal(&self.graph)
            {
                requests.push(Request { robot, goal });
            }
        }
        requests.sort_by_key(|request| Seconds(self.agents[request.robot].retry_at));
        requests
    }
}

/// Notes who blocks a robot, if anybody does, and when it is next due to be planned.
fn record_outcome(agents: &mut [Agent], robot: AgentIndex, outcome: Outcome, now: f64) {
    match outcome {
        Outcome::Planned => {
            let agent = &mut agents[robot];
            agent.no_way = None;
            agent.retry_at = now;
        }
        Outcome::Blocked { blockers } => {
            let blockers = blockers
                .iter()
                .map(|&other| agents[other].id.clone())
                .collect();
            let agent = &mut agents[robot];
            let since = agent.no_way.as_ref().map_or(now, |no_way| no_way.since);
            agent.no_way = Some(NoWay { since, blockers });
            agent.retry_at = now + RETRY_SECONDS;
        }
    }
}
