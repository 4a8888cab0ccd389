//! Traffic control. Each robot gets time windows on what it needs, between those of the others. Only the *order*
//! of the windows is enforced, so a delay costs time and never safety. A plan always ends where its robot can stay,
//! and time only runs forward, so no robots wait for each other in a circle.

mod floor;
pub mod hold;
pub mod incident;
mod search;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use crate::{
    ElementId, RobotId,
    map::{Constraints, Graph, Place, Segment, Spot},
};
pub use floor::CLEARANCE_METERS;
use floor::Floor;

/// Grants reach this far ahead, so that a robot need not brake between them.
pub const LOOK_AHEAD_METERS: f64 = 3.0;
/// A robot that makes no use of its grant for this long is planned around.
const STALL_SECONDS: f64 = 10.0;
const RETRY_SECONDS: f64 = 1.0;
const AT_NODE_METERS: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
struct Step {
    edge: usize,
    depart: f64,
    arrive: f64,
}

#[derive(Debug, Clone, Default)]
struct Agent {
    /// The last node that it reached.
    at: usize,
    steps: VecDeque<Step>,
    /// How many of the steps it may take, how much of the first it has, and how many before that.
    granted: usize,
    share: f64,
    done: usize,
    goal: Option<usize>,
    constraints: Constraints,
    /// It is at work or out of reach, so it can't be asked to make way.
    pinned: bool,
    stalled: bool,
    moved_at: f64,
    retry_at: f64,
    /// Since when it has had a goal and no plan, and who is in its way.
    stuck: Option<(f64, Vec<RobotId>)>,
}

/// What a robot is to do.
#[derive(Debug, Clone)]
pub struct Orders {
    /// The node that it last reached, and how many segments it has driven in all.
    pub at: ElementId,
    pub done: usize,
    /// The path and the end node of each segment that is planned.
    pub planned: Vec<(ElementId, ElementId)>,
    /// How many of those it may drive, and how far that is from where it was last seen.
    pub granted: usize,
    pub granted_meters: f64,
    pub pinned: bool,
    /// It is not using its grant.
    pub stalled: bool,
    /// Since when it has had no way to its goal, and who stands in it.
    pub stuck: Option<(f64, Vec<RobotId>)>,
}

/// The robots on one map. Times are seconds on any clock that runs forward.
#[derive(Debug)]
pub struct Traffic {
    floor: Floor,
    agents: BTreeMap<RobotId, Agent>,
    /// For each edge, whether maintenance or a hold closes it.
    closed: Vec<bool>,
    now: f64,
}

impl Traffic {
    pub fn new(graph: Arc<Graph>) -> Self {
        Self {
            closed: graph.edges.iter().map(|edge| !edge.open).collect(),
            floor: Floor::new(graph),
            agents: BTreeMap::new(),
            now: 0.0,
        }
    }

    /// Closes what is in maintenance on `current`, a later state of the same map, and these nodes and paths.
    pub fn close(&mut self, current: &Graph, held: &BTreeSet<ElementId>) {
        self.closed = current
            .edges
            .iter()
            .map(|edge| !edge.open || held.contains(&edge.path) || held.contains(&current.nodes[edge.to].0))
            .collect();
        let cut: Vec<RobotId> = self
            .agents
            .iter()
            .filter(|(_, agent)| agent.steps.iter().skip(agent.granted).any(|step| self.closed[step.edge]))
            .map(|(id, _)| id.clone())
            .collect();
        self.cut_back(cut);
    }

    /// Puts a robot that is at rest where it is. On a path, it holds both ends.
    pub fn place(&mut self, id: &RobotId, spot: Spot) {
        let Ok(origins) = self.floor.graph.origins(Place::Robot(spot), &Constraints::default()) else { return };
        let Some((node, (_, edge))) = origins.into_iter().min_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.0.cmp(&b.0)))
        else {
            return;
        };
        let agent = self.agents.entry(id.clone()).or_default();
        agent.at = edge.map_or(node, |edge| self.floor.graph.edges[edge].from);
        agent.steps = edge.map(|edge| Step { edge, depart: self.now, arrive: self.now }).into_iter().collect();
        (agent.granted, agent.stalled, agent.moved_at) = (agent.steps.len(), edge.is_some(), self.now);
        agent.share = edge.map_or(0.0, |edge| spot.project(&self.floor.graph.lines[edge]).1);
        self.cut_back(vec![id.clone()]);
    }

    pub fn remove(&mut self, id: &RobotId) {
        self.agents.remove(id);
    }

    /// Notes how far along its grant a robot has come. What it has left behind is free again.
    pub fn observe(&mut self, id: &RobotId, spot: Spot) {
        let Some(agent) = self.agents.get_mut(id) else { return };
        let granted = agent
            .steps
            .iter()
            .take(agent.granted)
            .map(|step| spot.project(&self.floor.graph.lines[step.edge]))
            .enumerate();
        let Some((index, (_, share))) =
            granted.filter(|(_, (off, _))| *off < CLEARANCE_METERS / 2.0).min_by(|a, b| a.1.0.total_cmp(&b.1.0))
        else {
            return;
        };
        let arrived = spot.distance(self.floor.graph.nodes[self.floor.graph.edges[agent.steps[index].edge].to].1)
            <= AT_NODE_METERS;
        let (passed, share) = if arrived { (index + 1, 0.0) } else { (index, share) };
        if passed > 0 || share > agent.share + 0.001 {
            (agent.moved_at, agent.stalled, agent.share) = (self.now, false, share);
        }
        for step in agent.steps.drain(..passed) {
            agent.at = self.floor.graph.edges[step.edge].to;
        }
        (agent.granted, agent.done) = (agent.granted - passed, agent.done + passed);
    }

    /// Says where a robot wants to go. With no goal, it stays, or makes way unless it is `pinned`.
    pub fn direct(&mut self, id: &RobotId, goal: Option<ElementId>, constraints: &Constraints, pinned: bool) {
        let Some(agent) = self.agents.get_mut(id) else { return };
        let node = goal.and_then(|node| self.floor.graph.index.get(&node).copied());
        let abandoned = (agent.goal.is_some() && agent.goal != node) || pinned;
        // One that stands on a path and now has somewhere to go will move again.
        if agent.goal.is_none() && node.is_some() {
            (agent.stalled, agent.moved_at) = (false, self.now);
        }
        if agent.goal != node {
            (agent.stuck, agent.retry_at) = (None, self.now);
        }
        if agent.steps.is_empty() || node.is_some() {
            agent.constraints.clone_from(constraints);
        }
        (agent.goal, agent.pinned) = (node, pinned);
        if abandoned && agent.steps.len() > agent.granted {
            self.cut_back(vec![id.clone()]);
        }
    }

    fn last_node(&self, agent: &Agent) -> usize {
        agent.steps.back().map_or(agent.at, |step| self.floor.graph.edges[step.edge].to)
    }

    /// Takes back all that these robots were not yet granted, and so also the plans that counted on their moving on.
    fn cut_back(&mut self, mut robots: Vec<RobotId>) {
        while let Some(id) = robots.pop() {
            let Some(agent) = self.agents.get_mut(&id) else { continue };
            agent.steps.truncate(agent.granted);
            let agent = &self.agents[&id];
            let mut kept = BTreeSet::from([self.last_node(agent)]);
            if agent.stalled {
                kept.extend(agent.steps.iter().flat_map(|step| self.floor.needs(step.edge)).chain([agent.at]));
            }
            let counted_on_it = |other: &Agent| {
                other
                    .steps
                    .iter()
                    .skip(other.granted)
                    .any(|step| self.floor.needs(step.edge).any(|needed| kept.contains(&needed)))
            };
            robots.extend(self.agents.iter().filter(|(_, other)| counted_on_it(other)).map(|(id, _)| id.clone()));
        }
    }

    /// Plans for those who wait, and grants what is next in order.
    pub fn tick(&mut self, now: f64) {
        self.now = now;
        let mut stalled = Vec::new();
        for (id, agent) in &mut self.agents {
            if agent.granted == 0 {
                (agent.moved_at, agent.stalled) = (now, false);
            }
            if now - agent.moved_at > STALL_SECONDS && !std::mem::replace(&mut agent.stalled, true) {
                stalled.push(id.clone());
            }
        }
        self.cut_back(stalled);
        self.sweep();
        let wants_plan = |agent: &Agent| {
            agent.goal.is_some_and(|goal| goal != self.last_node(agent)) && !agent.stalled && agent.retry_at <= now
        };
        let mut waiting: Vec<(f64, RobotId)> = self
            .agents
            .iter()
            .filter(|(_, agent)| wants_plan(agent))
            .map(|(id, agent)| (agent.stuck.as_ref().map_or(now, |stuck| stuck.0), id.clone()))
            .collect();
        if waiting.is_empty() {
            return;
        }
        waiting.sort_by(|a, b| a.0.total_cmp(&b.0));
        search::plan(self, waiting);
        self.sweep();
    }

    fn seconds(&self, agent: &Agent, before: Option<usize>, edge: usize) -> f64 {
        let along = &self.floor.graph.edges[edge];
        (along.meters / agent.constraints.speed(along)).max(0.01)
            + before.map_or(0.0, |before| self.floor.turn_seconds(before, edge))
    }

    /// Goes through all steps in their order. It moves each to the earliest time that is now possible, and grants
    /// it if nobody comes before it at anything that it needs.
    fn sweep(&mut self) {
        let mut agents = std::mem::take(&mut self.agents);
        let mut list: Vec<&mut Agent> = agents.values_mut().collect();
        let (mut free_at, mut last_user) = (vec![self.now; self.floor.resources], vec![None; self.floor.resources]);
        let mut order = Vec::new();
        for (who, agent) in list.iter().enumerate() {
            // Where two robots stand at one node, neither is alone in holding it.
            last_user[agent.at] = Some(if last_user[agent.at].is_some() { usize::MAX } else { who });
            order.extend(
                agent
                    .steps
                    .iter()
                    .enumerate()
                    .map(|(index, step)| (if index < agent.granted { f64::MIN } else { step.depart }, who, index)),
            );
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, who, index) in order {
            let agent = &mut *list[who];
            let (edge, before) = (agent.steps[index].edge, index.checked_sub(1).map(|before| agent.steps[before]));
            let depart = self
                .floor
                .needs(edge)
                .map(|needed| free_at[needed])
                .fold(before.map_or(self.now, |step| step.arrive), f64::max);
            let left = if index == 0 { (1.0 - agent.share).max(0.01) } else { 1.0 };
            let arrive = depart + left * self.seconds(agent, before.map(|step| step.edge), edge);
            (agent.steps[index].depart, agent.steps[index].arrive) = (depart, arrive);
            let (from, to) = (self.floor.graph.edges[edge].from, self.floor.graph.edges[edge].to);
            if index == agent.granted
                && self.granted_meters(agent) < LOOK_AHEAD_METERS
                && self.floor.needs(edge).all(|needed| last_user[needed].is_none_or(|user| user == who))
            {
                // A grant never comes back to a node, so a position tells how far along it the robot is.
                let comes_back =
                    agent.steps.iter().take(index).any(|step| self.floor.graph.edges[step.edge].from == to);
                agent.granted += usize::from(!comes_back);
            }
            self.floor.needs(edge).chain([from]).for_each(|used| free_at[used] = arrive);
            self.floor.needs(edge).for_each(|used| last_user[used] = Some(who));
        }
        self.agents = agents;
    }

    fn granted_meters(&self, agent: &Agent) -> f64 {
        let lengths = agent.steps.iter().take(agent.granted).map(|step| self.floor.graph.edges[step.edge].meters);
        lengths.enumerate().map(|(index, meters)| if index == 0 { meters * (1.0 - agent.share) } else { meters }).sum()
    }

    pub fn orders(&self, id: &RobotId) -> Option<Orders> {
        let (agent, graph) = (self.agents.get(id)?, &self.floor.graph);
        let planned = agent
            .steps
            .iter()
            .map(|step| &graph.edges[step.edge])
            .map(|edge| (edge.path, graph.nodes[edge.to].0))
            .collect();
        Some(Orders {
            at: graph.nodes[agent.at].0,
            done: agent.done,
            planned,
            granted: agent.granted,
            granted_meters: self.granted_meters(agent),
            pinned: agent.pinned,
            stalled: agent.stalled,
            stuck: agent.stuck.clone(),
        })
    }

    /// The first `count` segments of a robot's plan.
    pub fn segments(&self, id: &RobotId, count: usize) -> Vec<Segment> {
        let (Some(agent), graph) = (self.agents.get(id), &self.floor.graph) else { return Vec::new() };
        agent.steps.iter().take(count).map(|step| graph.segment(step.edge, &agent.constraints)).collect()
    }
}
