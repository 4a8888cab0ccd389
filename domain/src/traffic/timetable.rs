//! Goes through all planned steps in their order. It moves each to the earliest time that is now
//! possible, grants those that nobody comes before, and drops the plans that counted on a robot
//! moving on which no longer does.
//!
//! A step starts only when every earlier step that needs one of its resources has ended. So times
//! change, but the order in which robots use a resource never does.

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    HANDOVER_SECONDS, LOOK_AHEAD_METERS,
    agent::{Agent, AgentIndex},
    ground::Ground,
    layout::Resource,
    needs::Needs,
};
use crate::map::{Graph, Seconds};

/// A step that is under way has at least this share left, so that it still takes time.
const MIN_SHARE_LEFT: f64 = 0.01;
/// A step takes three or more, and shares some with other steps. It is only a guess at the room.
const RESOURCES_PER_STEP: usize = 2;

/// Brings all times up to date, and returns for each agent how many steps it can have reserved.
pub(super) fn advance(ground: &Ground, agents: &mut [Agent], now: f64) -> Vec<usize> {
    // A robot whose plan is dropped stays where it is, which may break the plans of others in turn.
    loop {
        let mut pass = Pass::new(ground, agents, now);
        for turn in turns_in_order(agents) {
            pass.take_turn(turn.robot, &mut agents[turn.robot], turn.step);
        }

        if pass.broken_plans.is_empty() {
            for (robot, other) in pass.goes_after.into_iter().enumerate() {
                agents[robot].goes_after = other.map(|other| agents[other].id.clone());
            }
            return pass.reserved;
        }
        for robot in pass.broken_plans {
            agents[robot].drop_plan();
        }
    }
}

/// One step of one agent. Steps that are reserved come first, and the others by their planned
/// departure.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// A reserved step has none.
    departure: Option<Seconds>,
    robot: AgentIndex,
    step: usize,
}

fn turns_in_order(agents: &[Agent]) -> Vec<Turn> {
    let mut turns = Vec::new();
    for (robot, agent) in agents.iter().enumerate() {
        for index in 0..agent.steps.len() {
            let departure = if index < agent.reserved {
                None
            } else {
                Some(Seconds(agent.committed_at(index)))
            };
            turns.push(Turn {
                departure,
                robot,
                step: index,
            });
        }
    }
    turns.sort_unstable();
    turns
}

/// One run through all turns.
struct Pass<'a> {
    ground: &'a Ground,
    now: f64,
    timetable: Timetable,
    /// For each agent, how many steps it can have reserved.
    reserved: Vec<usize>,
    /// For each agent that can't have its first step, one that comes before it.
    goes_after: Vec<Option<AgentIndex>>,
    /// The agents whose plans lead through a robot that will not have left.
    broken_plans: Vec<AgentIndex>,
}

impl<'a> Pass<'a> {
    fn new(ground: &'a Ground, agents: &[Agent], now: f64) -> Self {
        let steps: usize = agents.iter().map(|agent| agent.steps.len()).sum();
        let mut timetable = Timetable::with_capacity(agents.len() + RESOURCES_PER_STEP * steps);
        for (robot, agent) in agents.iter().enumerate() {
            for position in agent.positions() {
                timetable.occupy(robot, Needs::of(ground, agent).standing(position));
            }
        }
        Self {
            ground,
            now,
            timetable,
            reserved: agents.iter().map(|agent| agent.reserved).collect(),
            goes_after: vec![None; agents.len()],
            broken_plans: Vec::new(),
        }
    }

    fn take_turn(&mut self, robot: AgentIndex, agent: &mut Agent, index: usize) {
        if self.broken_plans.contains(&robot) {
            return;
        }
        let graph = &*self.ground.graph;
        let needs = Needs::of(self.ground, agent);
        let leg = agent.steps[index].leg.clone();
        let end = leg.end(graph);

        // A halted robot may stop anywhere on its steps, so it leaves none of them.
        if agent.halted {
            let anywhere = needs.taking(&leg).chain(needs.standing(&end));
            self.timetable.occupy(robot, anywhere);
            return;
        }

        let start = agent.position_before(graph, index);
        self.timetable.vacate(needs.standing(&start));
        let Some(resources_free_at) = self.wait_for_resources(robot, agent, index) else {
            self.broken_plans.push(robot);
            return;
        };

        let arrival = retime(graph, agent, index, resources_free_at);
        let needs = Needs::of(self.ground, agent);
        let used = needs.taking(&leg).chain(needs.standing(&start));
        self.timetable.use_until(robot, used, arrival);
        self.timetable.occupy(robot, needs.standing(&end));
    }

    /// When all that a step and its run require is free, if it ever is. They are granted if they
    /// are next, and nobody comes before them.
    fn wait_for_resources(
        &mut self,
        robot: AgentIndex,
        agent: &Agent,
        index: usize,
    ) -> Option<f64> {
        let needs = Needs::of(self.ground, agent);
        let run = agent.run_from(index);

        let mut free_at = self.now;
        let mut other_user = None;
        for step in agent.steps.range(run.clone()) {
            for resource in needs.requiring(&step.leg) {
                let usage = self.timetable.usage(resource);
                if index >= agent.reserved && usage.occupants > 0 {
                    return None;
                }
                other_user = other_user.or(usage.other_user(robot));
                free_at = usage.free_for(robot).map_or(free_at, |at| at.max(free_at));
            }
        }

        let is_next_to_grant = index == self.reserved[robot];
        if is_next_to_grant && index == 0 {
            self.goes_after[robot] = other_user;
        }
        if is_next_to_grant
            && other_user.is_none()
            && may_be_granted(&self.ground.graph, agent, &run)
        {
            self.reserved[robot] = run.end;
        }
        Some(free_at)
    }
}

/// Whether a grant may reach to the end of a run, leaving other robots aside.
fn may_be_granted(graph: &Graph, agent: &Agent, run: &Range<usize>) -> bool {
    let reach_meters = LOOK_AHEAD_METERS + agent.intent.braking_meters;
    run.end <= agent.grantable.min(agent.passable)
        && agent.meters_through(graph, run.start) < reach_meters
        && !run
            .clone()
            .any(|index| comes_back_to_a_node(graph, agent, index))
}

/// A grant never comes back to a node, so that a pose tells how far along it the robot is.
fn comes_back_to_a_node(graph: &Graph, agent: &Agent, index: usize) -> bool {
    let Some(end) = agent.steps[index].leg.end(graph).node() else {
        return false;
    };
    (0..index).any(|earlier| agent.position_before(graph, earlier).node() == Some(end))
}

/// Moves a step to the earliest time at which the robot and the resources are ready, and returns
/// its arrival.
fn retime(graph: &Graph, agent: &mut Agent, index: usize, resources_free_at: f64) -> f64 {
    let leg = &agent.steps[index].leg;
    let constraints = &agent.intent.constraints;

    let departure;
    let seconds;
    if index == 0 {
        let share_left = (1.0 - agent.share_driven).max(MIN_SHARE_LEFT);
        departure = resources_free_at;
        let turns_from = agent.came_by.filter(|_| agent.share_driven == 0.0);
        seconds = share_left * leg.seconds(graph, constraints, turns_from);
    } else {
        let previous = &agent.steps[index - 1];
        departure = previous.arrive.max(resources_free_at);
        seconds = leg.seconds(graph, constraints, previous.leg.edge());
    }

    let step = &mut agent.steps[index];
    step.depart = departure;
    step.arrive = departure + seconds;
    step.arrive
}

/// The state of every resource after the turns so far.
struct Timetable {
    usages: FxHashMap<Resource, Usage>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    users: Users,
    /// How many robots stand on it at this point in the order.
    occupants: u32,
    /// When the last step that has used it ends.
    free_at: Option<f64>,
}

/// Of those that have used a resource so far in the order or hold it now, the last two.
#[derive(Clone, Copy, Default)]
struct Users {
    last: Option<AgentIndex>,
    before_last: Option<AgentIndex>,
}

impl Usage {
    fn add_user(&mut self, robot: AgentIndex) {
        self.users = Users {
            last: Some(robot),
            before_last: self.other_user(robot),
        };
    }

    /// There is none if no step has used it.
    fn free_for(&self, robot: AgentIndex) -> Option<f64> {
        if self.users.last == Some(robot) {
            return self.free_at;
        }
        Some(self.free_at? + HANDOVER_SECONDS)
    }

    fn other_user(&self, robot: AgentIndex) -> Option<AgentIndex> {
        let Users { last, before_last } = self.users;
        if last == Some(robot) {
            before_last
        } else {
            last
        }
    }
}

impl Timetable {
    fn with_capacity(resources: usize) -> Self {
        Self {
            usages: FxHashMap::with_capacity_and_hasher(resources, FxBuildHasher),
        }
    }

    fn usage(&self, resource: Resource) -> Usage {
        self.usages.get(&resource).copied().unwrap_or_default()
    }

    fn occupy(&mut self, robot: AgentIndex, resources: impl Iterator<Item = Resource>) {
        for resource in resources {
            let usage = self.usages.entry(resource).or_default();
            usage.occupants += 1;
            usage.add_user(robot);
        }
    }

    fn vacate(&mut self, resources: impl Iterator<Item = Resource>) {
        for resource in resources {
            self.usages.entry(resource).or_default().occupants -= 1;
        }
    }

    fn use_until(
        &mut self,
        robot: AgentIndex,
        resources: impl Iterator<Item = Resource>,
        until: f64,
    ) {
        for resource in resources {
            let usage = self.usages.entry(resource).or_default();
            let latest = usage.free_at.map_or(until, |known| known.max(until));
            usage.free_at = Some(latest);
            usage.add_user(robot);
        }
    }
}
