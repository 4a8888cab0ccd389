//! The robots on one floor, their plans and their grants. Times are seconds on any clock that runs forward.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    agent::{Agent, Goal, Intent, NoWay, Step},
    clearance,
    leg::{Leg, Position},
    making_way::Attempt,
    search::Scene,
    timetable,
    windows::Windows,
};
use crate::{
    ElementId, RobotId,
    map::{Graph, Seconds, Segment, Spot},
};

/// A robot that makes no use of its grant for this long is halted, and planned around.
const STALL_SECONDS: f64 = 10.0;
/// So is one whose grant has been cut back by another robot for this long.
const OBSTRUCTION_SECONDS: f64 = 1.0;
const RETRY_SECONDS: f64 = 1.0;
/// No further robot is planned in a tick once this many states and nodes have been looked at.
const EFFORT_PER_TICK: usize = 150_000;

/// What maintenance and holds close.
#[derive(Debug, Default)]
pub(super) struct Closures {
    held: BTreeSet<ElementId>,
    edges: Vec<bool>,
    nodes: Vec<bool>,
}

impl Closures {
    fn new(graph: &Graph, held: BTreeSet<ElementId>) -> Self {
        let in_maintenance = graph.map.closures().map(|(id, _)| id);
        let closed: BTreeSet<ElementId> = in_maintenance.chain(held.iter().copied()).collect();
        let nodes: Vec<bool> = graph
            .network
            .nodes
            .iter()
            .map(|node| closed.contains(&node.id))
            .collect();
        let edges = graph
            .network
            .edges
            .iter()
            .map(|edge| nodes[edge.to] || closed.contains(&edge.path))
            .collect();
        Self { held, edges, nodes }
    }

    pub(super) fn closes_edge(&self, edge: usize) -> bool {
        self.edges[edge]
    }

    pub(super) fn closes_node(&self, node: usize) -> bool {
        self.nodes[node]
    }

    fn closes(&self, graph: &Graph, leg: &Leg) -> bool {
        match leg.edge() {
            Some(edge) => self.closes_edge(edge),
            None => leg
                .end(graph)
                .node()
                .is_some_and(|node| self.closes_node(node)),
        }
    }
}

/// How one robot stands with the planner.
#[derive(Debug, Clone)]
pub struct Standing {
    /// How many steps it has finished in all.
    pub finished: usize,
    /// How many steps are planned, how many of those it holds, and how many of those it may drive now.
    pub planned: usize,
    pub reserved: usize,
    pub permitted: usize,
    /// How far it may drive from where it was last seen.
    pub permitted_meters: f64,
    /// Where its plan ends.
    pub destination: Spot,
    pub plan_reaches_goal: bool,
    /// It keeps what it has reserved until it is placed anew.
    pub halted: bool,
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

    fn index_of(&self, id: &RobotId) -> Result<usize, usize> {
        self.agents.binary_search_by(|agent| agent.id.cmp(id))
    }

    fn agent(&self, id: &RobotId) -> Option<&Agent> {
        Some(&self.agents[self.index_of(id).ok()?])
    }

    /// Takes the map as it now stands, which may be another version, and the nodes and paths that holds close.
    pub fn update(&mut self, graph: &Arc<Graph>, held: BTreeSet<ElementId>) {
        if Arc::ptr_eq(graph, &self.graph) && held == self.closures.held {
            return;
        }
        if !Arc::ptr_eq(&graph.network, &self.graph.network) {
            for agent in &mut self.agents {
                carry_over(agent, &self.graph, graph);
            }
        }
        self.graph = graph.clone();
        self.closures = Closures::new(graph, held);
        for agent in &mut self.agents {
            let mut ungranted = agent.steps.iter().skip(agent.reserved);
            if ungranted.any(|step| self.closures.closes(graph, &step.leg)) {
                agent.drop_plan();
            }
        }
    }

    /// Puts a robot that is at rest where it is, and frees all else that it held.
    pub fn place(&mut self, id: &RobotId, spot: Spot) {
        match self.index_of(id) {
            Ok(index) => self.agents[index].settle_at(&self.graph, spot),
            Err(index) => self
                .agents
                .insert(index, Agent::new(id.clone(), &self.graph, spot, self.now)),
        }
    }

    /// Keeps these segments for a robot that may have been granted them by somebody else, until it is placed anew.
    pub fn assume_granted(&mut self, id: &RobotId, segments: &[Segment]) {
        let Ok(index) = self.index_of(id) else { return };
        let step = |segment: &Segment| Step {
            leg: Leg::along(&self.graph, segment.clone()),
            depart: 0.0,
            arrive: 0.0,
        };
        let agent = &mut self.agents[index];
        agent.steps = segments.iter().map(step).collect();
        agent.reserved = agent.steps.len();
        agent.halt();
    }

    pub fn remove(&mut self, id: &RobotId) {
        if let Ok(index) = self.index_of(id) {
            self.agents.remove(index);
        }
    }

    pub fn observe(&mut self, id: &RobotId, spot: Spot) {
        if let Ok(index) = self.index_of(id) {
            self.agents[index].observe(&self.graph, spot, self.now);
        }
    }

    /// A robot that gets another goal while it has a grant is halted first.
    pub fn direct(&mut self, id: &RobotId, intent: Intent) {
        let Ok(index) = self.index_of(id) else { return };
        let agent = &mut self.agents[index];
        let goal = intent
            .goal
            .filter(|_| !intent.pinned)
            .and_then(|place| Goal::at(&self.graph, place));
        let gives_up_goal = agent.goal.is_some() && agent.goal != goal;
        if gives_up_goal || intent.pinned {
            agent.halt();
        }
        if agent.goal != goal {
            agent.no_way = None;
            agent.retry_at = self.now;
        }
        agent.goal = goal;
        agent.intent = intent;
    }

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
        self.halt_the_stalled();
        let waiting = self.waiting_longest_first();
        if waiting.is_empty() {
            return;
        }
        timetable::advance(&self.graph, &mut self.agents, now);
        let mut windows = Windows::default();
        for (who, agent) in self.agents.iter().enumerate() {
            windows.book(&self.graph, who, agent);
        }
        let mut scene = Scene {
            graph: &self.graph,
            closures: &self.closures,
            agents: &mut self.agents,
            windows,
            now,
        };
        let mut effort = 0;
        for (who, goal) in waiting {
            if effort >= EFFORT_PER_TICK {
                break;
            }
            let mut attempt = Attempt::new(&mut scene);
            let outcome = attempt.plan(who, goal);
            // The search for the times to the goal covers the map, but each node of it is cheap.
            effort += attempt.effort + self.graph.network.nodes.len() / 4;
            let blockers = outcome.err().map(|blockers| {
                blockers
                    .iter()
                    .map(|&other| scene.agents[other].id.clone())
                    .collect()
            });
            let agent = &mut scene.agents[who];
            let since = agent.no_way.as_ref().map_or(now, |no_way| no_way.since);
            agent.no_way = blockers.map(|blockers| NoWay { since, blockers });
            agent.retry_at = if agent.no_way.is_some() {
                now + RETRY_SECONDS
            } else {
                now
            };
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
            agent.obstructed_since =
                is_obstructed.then(|| agent.obstructed_since.unwrap_or(self.now));
        }
    }

    fn halt_the_stalled(&mut self) {
        for agent in &mut self.agents {
            if agent.reserved == 0 {
                agent.moved_at = self.now;
            }
            let is_obstructed = agent
                .obstructed_since
                .is_some_and(|since| self.now - since > OBSTRUCTION_SECONDS);
            if is_obstructed || self.now - agent.moved_at > STALL_SECONDS {
                agent.halt();
            }
        }
    }

    /// Those whose turn has been due longest go first, so that robots with no way can't use up every tick.
    fn waiting_longest_first(&self) -> Vec<(usize, Goal)> {
        let mut waiting = Vec::new();
        for (who, agent) in self.agents.iter().enumerate() {
            if let Some(goal) = agent.goal
                && !agent.halted
                && agent.retry_at <= self.now
                && !agent.plan_reaches_goal(&self.graph)
            {
                waiting.push((who, goal));
            }
        }
        waiting.sort_by_key(|&(who, _)| Seconds(self.agents[who].retry_at));
        waiting
    }

    pub fn standing(&self, id: &RobotId) -> Option<Standing> {
        let agent = self.agent(id)?;
        Some(Standing {
            finished: agent.finished,
            planned: agent.steps.len(),
            reserved: agent.reserved,
            permitted: agent.permitted,
            permitted_meters: agent.meters_through(&self.graph, agent.permitted),
            destination: agent.final_position(&self.graph).spot(&self.graph),
            plan_reaches_goal: agent.plan_reaches_goal(&self.graph),
            halted: agent.halted,
            no_way: agent
                .no_way
                .clone()
                .filter(|_| !agent.plan_reaches_goal(&self.graph)),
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
}

/// Moves a robot to another version of the map. It keeps the space that it was granted, and its plan as far as the
/// new version has the same paths. Where a granted path has changed, it is halted.
fn carry_over(agent: &mut Agent, old: &Graph, new: &Graph) {
    let mut first_changed = None;
    for (index, step) in agent.steps.iter_mut().enumerate() {
        let leg = Leg::along(new, step.leg.segment(old, &agent.intent.constraints));
        if step.leg.edge().is_some() && leg.edge().is_none() {
            first_changed.get_or_insert(index);
        }
        step.leg = leg;
    }
    match first_changed {
        Some(index) if index < agent.reserved => agent.halt(),
        Some(_) => agent.drop_plan(),
        None => {}
    }
    agent.position = Position::at(new, agent.position.spot(old));
    agent.strayed_to = agent
        .strayed_to
        .as_ref()
        .map(|_| Position::off_node(new, agent.body));
    agent.goal = agent
        .goal
        .and(agent.intent.goal)
        .and_then(|place| Goal::at(new, place));
}
