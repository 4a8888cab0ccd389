//! The robots on one floor, their plans and their grants. Times are seconds on any clock that runs
//! forward.
//!
//! On each tick, the caller reports poses and intents, calls [`Planner::plan`] and
//! [`Planner::grant`], and reads each robot's [`PlanStatus`]. Robots are planned one after the
//! other, each around the plans that exist. Calls about a robot that has not been placed do
//! nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    agent::{Agent, AgentIndex, Goal, Intent, NoWay, Step},
    berths, clearance,
    closures::Closures,
    crowd::{self, Flow, Revision},
    gates::{Demand, Gates, Opening},
    ground::{Ground, Size},
    leg::Leg,
    making_way::{Attempt, Outcome},
    scene::Scene,
    timetable,
};
use crate::{
    ElementId, RobotId,
    map::{DeviceIndex, Graph, Seconds, Segment, Spot},
};

/// A robot that makes no use of its grant for this long is halted, and planned around.
const STALL_SECONDS: f64 = 10.0;
/// So is one whose grant has been cut back by another robot for this long.
const OBSTRUCTION_SECONDS: f64 = 1.0;
/// A robot with no way is planned again after this long.
const RETRY_SECONDS: f64 = 1.0;
/// No further robot is planned in a tick once this many states and nodes have been looked at.
const EFFORT_PER_TICK: usize = 150_000;
/// So much is done even when time is up, so that a busy machine still gets every robot planned.
const LEAST_EFFORT_PER_TICK: usize = 10_000;
/// A route has to follow this many tentative steps, so that grants need not wait for it.
const IMMINENT_STEPS: usize = 4;

/// How one robot stands with the planner.
#[derive(Debug, Clone)]
pub struct PlanStatus {
    /// How many steps it has finished in all.
    pub finished: usize,
    /// How many steps its plan has left.
    pub planned: usize,
    /// How many of those its route must have by now. The others may yet be revised.
    pub imminent: usize,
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
    ground: Ground,
    closures: Closures,
    gates: Gates,
    /// In the order of their ids.
    agents: Vec<Agent>,
    /// There is none unless the floor is crowded.
    flow: Option<Flow>,
    /// When a crowd is next planned.
    next_round_at: f64,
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
            closures: Closures::new(&graph, BTreeSet::new(), BTreeSet::new()),
            ground: Ground::new(graph),
            gates: Gates::default(),
            agents: Vec::new(),
            flow: None,
            next_round_at: 0.0,
            now: 0.0,
        }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.ground.graph
    }

    /// Takes the map as it now stands, which may be another version, and the nodes, paths and zones
    /// that holds close.
    pub fn update(&mut self, graph: &Arc<Graph>, held: BTreeSet<ElementId>) {
        let old_graph = self.ground.graph.clone();
        if Arc::ptr_eq(graph, &old_graph) && held == self.closures.held {
            return;
        }

        let mut faulty_devices = self.closures.faulty_devices.clone();
        if Arc::ptr_eq(&graph.network, &old_graph.network) {
            self.ground.graph = graph.clone();
        } else {
            for agent in &mut self.agents {
                agent.carry_over(&old_graph, graph);
            }
            // Another version numbers its devices in its own way.
            self.ground = Ground::new(graph.clone());
            self.flow = None;
            self.gates.openings.clear();
            faulty_devices.clear();
        }
        self.close(held, faulty_devices);
    }

    /// Takes in what each device is ready for, and which ones robots have to go round.
    pub(crate) fn set_devices(
        &mut self,
        openings: BTreeMap<DeviceIndex, Opening>,
        faulty_devices: BTreeSet<DeviceIndex>,
    ) {
        self.gates.openings = openings;
        if faulty_devices != self.closures.faulty_devices {
            self.close(self.closures.held.clone(), faulty_devices);
        }
    }

    /// From now on every device counts as ready, and a lift arrives at once.
    pub(crate) fn imagine_devices(&mut self) {
        self.gates.are_imagined = true;
    }

    /// Robots finish what they were granted, even if that is closed now.
    fn close(&mut self, held: BTreeSet<ElementId>, faulty_devices: BTreeSet<DeviceIndex>) {
        let graph = &self.ground.graph;
        let closures = Closures::new(graph, held, faulty_devices);
        for agent in &mut self.agents {
            agent.guide = None;
            let mut ungranted = agent.steps.iter().skip(agent.reserved);
            let is_goal_closed = agent
                .goal
                .is_some_and(|goal| closures.closes_work_at(graph, goal.node));
            if is_goal_closed || ungranted.any(|step| closures.closes_leg(graph, &step.leg)) {
                agent.drop_plan();
            }
        }
        self.closures = closures;
    }

    /// Puts a robot that is at rest where it is, and frees all else that it held.
    pub fn place(&mut self, id: &RobotId, spot: Spot) {
        match self.index_of(id) {
            Ok(index) => self.agents[index].settle_at(&self.ground.graph, spot),
            Err(index) => {
                let agent = Agent::new(id.clone(), &self.ground.graph, spot, self.now);
                self.agents.insert(index, agent);
            }
        }
    }

    /// Keeps these segments for a robot that may have been granted them by somebody else, until it
    /// is placed anew.
    pub fn assume_granted(&mut self, id: &RobotId, segments: &[Segment]) {
        let Ok(index) = self.index_of(id) else { return };
        let untimed_step = |segment: &Segment| {
            Step::new(Leg::along(&self.ground.graph, segment.clone()), 0.0, 0.0)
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
            self.agents[index].observe(&self.ground.graph, spot, self.now);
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
            Some(place) if !intent.pinned => Goal::at(&self.ground.graph, place),
            Some(_) | None => None,
        };

        let goal_changes = agent.goal != goal;
        let gives_up_goal = goal_changes && agent.goal.is_some();
        if gives_up_goal || intent.pinned {
            agent.halt();
        }
        if goal_changes {
            agent.no_way = None;
            agent.guide = None;
            agent.retry_at = self.now;
            agent.standing_since = self.now;
        }

        // Its plan may lead where it no longer fits.
        if agent.intent.constraints.vehicle != intent.constraints.vehicle {
            agent.drop_plan();
            agent.guide = None;
        }

        agent.size = Size::with_radius(intent.radius_meters);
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

    /// Plans for those who wait, as far as one tick's effort and its time go.
    pub fn plan(&mut self, now: f64, is_time_up: &dyn Fn() -> bool) {
        self.now = now;
        self.halt_stalled_robots();
        self.watch_the_flow();
        if self.flow_of_crowd().is_some() {
            if now < self.next_round_at {
                return;
            }
            self.next_round_at = now + crowd::ROUND_SECONDS;
        }
        let requests = self.requests_oldest_first();
        let left_in_the_way = self.robots_left_in_the_way();
        if requests.is_empty() && left_in_the_way.is_empty() {
            return;
        }

        // New plans must fit between the times that the others can still keep.
        self.take_stock();
        timetable::advance(&self.ground, &mut self.agents, now);
        let mut scene = Scene::new(&self.ground, &self.closures, &mut self.agents, now);

        let flow_of_crowd = self.flow.as_ref().filter(|flow| flow.is_grid());
        plan_in_turn(&mut scene, &requests, flow_of_crowd, now, is_time_up);
        for robot in left_in_the_way {
            Attempt::new(&mut scene).move_out_of_the_way(robot);
            scene.agents[robot].retry_at = now + RETRY_SECONDS;
        }
    }

    /// Grants what is next in order, and cuts back what leads into another robot or a device that
    /// is not ready.
    pub fn grant(&mut self) {
        self.take_stock();
        let graph = &self.ground.graph;
        if graph.network.building.has_gates() {
            for agent in &mut self.agents {
                agent.passable = self.gates.reservable_steps(graph, agent);
            }
        }

        let reserved = timetable::advance(&self.ground, &mut self.agents, self.now);
        for (agent, reserved) in self.agents.iter_mut().zip(reserved) {
            agent.reserved = reserved;
        }

        let clear_steps = clearance::clear_steps(graph, &self.agents);
        for (agent, clear) in self.agents.iter_mut().zip(clear_steps) {
            let permission = self.gates.permission(graph, agent);
            agent.permitted = if agent.halted {
                0
            } else {
                clear.min(permission.steps)
            };

            let is_obstructed = clear < agent.reserved || permission.is_withdrawn;
            if !is_obstructed {
                agent.obstructed_since = None;
            } else if agent.obstructed_since.is_none() {
                agent.obstructed_since = Some(self.now);
            }
        }
    }

    /// Brings up to date what follows from all robots together: the sizes that there are, and who
    /// has which room in each zone.
    fn take_stock(&mut self) {
        self.ground
            .set_sizes(self.agents.iter().map(|agent| agent.size));
        berths::settle(&self.ground.graph, &mut self.agents);
    }

    /// Which robots need each device.
    pub(crate) fn demands(&self) -> BTreeMap<DeviceIndex, Vec<Demand>> {
        let mut demands: BTreeMap<DeviceIndex, Vec<Demand>> = BTreeMap::new();
        for agent in &self.agents {
            for (device, demand) in agent.demands(&self.ground.graph, self.now) {
                demands.entry(device).or_default().push(demand);
            }
        }
        demands
    }

    /// The device that a robot's next step waits for.
    pub(crate) fn awaited_device(&self, id: &RobotId) -> Option<DeviceIndex> {
        self.gates.awaited_by(&self.ground.graph, self.agent(id)?)
    }

    /// The robot that has to pass before this one can have its first step.
    pub(crate) fn goes_after(&self, id: &RobotId) -> Option<RobotId> {
        self.agent(id)?.goes_after.clone()
    }

    /// The lift in whose cabin a robot stands, with no grant to leave that.
    pub(crate) fn lift_around(&self, id: &RobotId) -> Option<DeviceIndex> {
        self.agent(id)?.lift_around(&self.ground.graph)
    }

    /// The elevation of the level that a robot has driven to by a path with no real lift.
    pub(crate) fn elevation_driven_to(&self, id: &RobotId) -> Option<f64> {
        let agent = self.agent(id)?;
        let is_in_lift = agent.steps.front()?.leg.is_ride(&self.ground.graph);
        if is_in_lift && !self.gates.are_imagined {
            return None;
        }
        agent.next_elevation(&self.ground.graph)
    }

    pub fn plan_status(&self, id: &RobotId) -> Option<PlanStatus> {
        let agent = self.agent(id)?;
        let plan_reaches_goal = agent.plan_reaches_goal(&self.ground.graph);
        // Making way for another may have taken it to its goal since its own attempt failed.
        let no_way = if plan_reaches_goal {
            None
        } else {
            agent.no_way.clone()
        };

        Some(PlanStatus {
            finished: agent.finished,
            planned: agent.steps.len(),
            imminent: agent.steps.len().min(agent.firm_steps() + IMMINENT_STEPS),
            reserved: agent.reserved,
            permitted: agent.permitted,
            permitted_meters: agent.meters_through(&self.ground.graph, agent.permitted),
            destination: agent
                .final_position(&self.ground.graph)
                .spot(&self.ground.graph),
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
            .map(|step| {
                step.leg
                    .segment(&self.ground.graph, &agent.intent.constraints)
            })
            .collect()
    }

    /// The way that a robot in a crowd means to take from the end of its plan to its goal's node.
    pub(crate) fn onward_segments(&self, id: &RobotId) -> Vec<Segment> {
        let Some(agent) = self.agent(id) else {
            return Vec::new();
        };
        let graph = &self.ground.graph;
        let segment = |edge| graph.segment(edge, &agent.intent.constraints);
        agent.onward_edges(graph).map(segment).collect()
    }

    /// How many steps of a robot's plan are the same as these segments, from the first on.
    pub fn steps_in_common(&self, id: &RobotId, segments: &[Segment]) -> usize {
        let Some(agent) = self.agent(id) else {
            return 0;
        };
        let pairs = agent.steps.iter().zip(segments);
        pairs
            .take_while(|(step, segment)| step.leg.is_driven_by(&self.ground.graph, segment))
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

    fn flow_of_crowd(&self) -> Option<&Flow> {
        self.flow.as_ref().filter(|flow| flow.is_grid())
    }

    fn watch_the_flow(&mut self) {
        let graph = &self.ground.graph;
        if crowd::is_crowded(graph, self.agents.len()) {
            let flow = self.flow.get_or_insert_with(|| Flow::new(graph));
            flow.update_if_due(graph, &self.agents, self.now);
        } else if self.flow.is_some() {
            self.flow = None;
            for agent in &mut self.agents {
                agent.leave_the_crowd();
            }
        }
    }

    fn halt_stalled_robots(&mut self) {
        for agent in &mut self.agents {
            // Waiting for a grant is no stall, and nor is riding a lift.
            if agent.reserved == 0 || agent.next_elevation(&self.ground.graph).is_some() {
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

    fn robots_left_in_the_way(&self) -> Vec<AgentIndex> {
        let is_due = |agent: &Agent| {
            agent.retry_at <= self.now && agent.is_left_in_the_way(&self.ground.graph)
        };
        let robots = 0..self.agents.len();
        robots
            .filter(|&robot| is_due(&self.agents[robot]))
            .collect()
    }

    /// Those whose turn has been due longest go first, so that robots with no way can't use up
    /// every tick.
    fn requests_oldest_first(&self) -> Vec<Request> {
        let mut requests = Vec::new();
        for (robot, agent) in self.agents.iter().enumerate() {
            let is_settled = agent.plan_reaches_goal(&self.ground.graph)
                && agent.firm_steps() == agent.steps.len();
            if let Some(goal) = agent.goal
                && !agent.halted
                && agent.retry_at <= self.now
                && !is_settled
            {
                requests.push(Request { robot, goal });
            }
        }
        requests.sort_by_key(|request| Seconds(self.agents[request.robot].retry_at));
        requests
    }
}

/// Plans one request after the other, until the effort or the time is used up.
fn plan_in_turn(
    scene: &mut Scene<'_>,
    requests: &[Request],
    flow_of_crowd: Option<&Flow>,
    now: f64,
    is_time_up: &dyn Fn() -> bool,
) {
    let max_effort = match flow_of_crowd {
        Some(_) => crowd::EFFORT_PER_ROUND,
        None => EFFORT_PER_TICK,
    };
    let mut effort = 0;
    for (turn, &Request { robot, goal }) in requests.iter().enumerate() {
        let must_hurry = effort >= LEAST_EFFORT_PER_TICK && is_time_up();
        if effort >= max_effort || must_hurry {
            break;
        }
        if let Some(flow) = flow_of_crowd {
            let spare_effort = crowd::spare_effort(effort, turn, requests.len());
            let mut revision = Revision::new(scene, flow, spare_effort);
            let outcome = revision.plan(robot, goal);
            effort += revision.effort;
            record_outcome(scene.agents, robot, outcome, now);
            scene.agents[robot].retry_at = now + crowd::REVISION_SECONDS;
        } else {
            let mut attempt = Attempt::new(scene);
            let outcome = attempt.plan(robot, goal);
            effort += attempt.effort;
            record_outcome(scene.agents, robot, outcome, now);
        }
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
