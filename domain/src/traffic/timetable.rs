//! Goes through all planned steps in their order. It moves each to the earliest time that is now possible, grants
//! those that nobody comes before, and drops the plans that counted on a robot moving on which no longer does.

use rustc_hash::FxHashMap;

use super::{LOOK_AHEAD_METERS, agent::Agent, layout::Resource, leg::Position};
use crate::map::{Graph, Seconds};

/// Who has used a resource so far in the order, or holds it now.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    Nobody,
    One(usize),
    Several,
}

#[derive(Debug, Clone, Copy, Default)]
struct Usage {
    users: Users,
    /// How many robots stand on it at this point in the order.
    occupants: u32,
    free_at: Option<f64>,
}

#[derive(Default)]
struct Timetable {
    usages: FxHashMap<Resource, Usage>,
}

/// One step of one agent. Steps that are reserved come first, and the others by their planned departure.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    departure: Option<Seconds>,
    agent: usize,
    step: usize,
}

/// Brings all times up to date, and returns for each agent how many steps it can have reserved.
pub(super) fn advance(graph: &Graph, agents: &mut [Agent], now: f64) -> Vec<usize> {
    loop {
        let outcome = run_through(graph, agents, now);
        if outcome.broken_plans.is_empty() {
            return outcome.reserved;
        }
        for who in outcome.broken_plans {
            agents[who].drop_plan();
        }
    }
}

struct Outcome {
    reserved: Vec<usize>,
    /// The agents whose plans lead through a robot that will not have left.
    broken_plans: Vec<usize>,
}

fn run_through(graph: &Graph, agents: &mut [Agent], now: f64) -> Outcome {
    let mut timetable = Timetable::default();
    for (who, agent) in agents.iter().enumerate() {
        timetable.occupy(who, agent.position.resources());
        timetable.occupy(who, agent.strayed_to.iter().flat_map(Position::resources));
    }
    let mut outcome = Outcome {
        reserved: agents.iter().map(|agent| agent.reserved).collect(),
        broken_plans: Vec::new(),
    };
    for Turn {
        agent: who,
        step: index,
        ..
    } in turns_in_order(agents)
    {
        let agent = &mut agents[who];
        let leg = agent.steps[index].leg.clone();
        if outcome.broken_plans.contains(&who) {
            continue;
        }
        if agent.halted {
            timetable.occupy(who, leg.needs(graph).chain(leg.end(graph).resources()));
            continue;
        }
        let start = start_of(graph, agent, index);
        timetable.vacate(start.resources());
        if index >= agent.reserved && timetable.is_occupied(leg.needs(graph)) {
            outcome.broken_plans.push(who);
            continue;
        }
        let is_next = index == outcome.reserved[who];
        if is_next
            && may_be_granted(graph, agent, index)
            && timetable.is_left_to(who, leg.needs(graph))
        {
            outcome.reserved[who] += 1;
        }
        let arrival = retime(
            graph,
            agent,
            index,
            timetable.earliest_free(leg.needs(graph), now),
        );
        timetable.use_until(who, leg.needs(graph).chain(start.resources()), arrival);
        timetable.occupy(who, leg.end(graph).resources());
    }
    outcome
}

fn turns_in_order(agents: &[Agent]) -> Vec<Turn> {
    let mut turns = Vec::new();
    for (who, agent) in agents.iter().enumerate() {
        for (index, step) in agent.steps.iter().enumerate() {
            let departure = (index >= agent.reserved).then_some(Seconds(step.depart));
            turns.push(Turn {
                departure,
                agent: who,
                step: index,
            });
        }
    }
    turns.sort_unstable();
    turns
}

fn start_of(graph: &Graph, agent: &Agent, index: usize) -> Position {
    match index.checked_sub(1) {
        Some(before) => agent.steps[before].leg.end(graph),
        None => agent.position.clone(),
    }
}

fn may_be_granted(graph: &Graph, agent: &Agent, index: usize) -> bool {
    // A grant never comes back to a node, so that a pose tells how far along it the robot is.
    let end = agent.steps[index].leg.end(graph).node();
    let comes_back =
        end.is_some() && (0..index).any(|earlier| start_of(graph, agent, earlier).node() == end);
    index < agent.grantable && agent.meters_through(graph, index) < LOOK_AHEAD_METERS && !comes_back
}

/// Moves a step to the earliest time at which the robot and the resources are ready, and returns its arrival.
fn retime(graph: &Graph, agent: &mut Agent, index: usize, resources_free_at: f64) -> f64 {
    let before = index.checked_sub(1).map(|before| &agent.steps[before]);
    let departure = before.map_or(resources_free_at, |before| {
        before.arrive.max(resources_free_at)
    });
    let after_edge = before.and_then(|before| before.leg.edge());
    let seconds = agent.steps[index]
        .leg
        .seconds(graph, &agent.intent.constraints, after_edge);
    let share_left = if index == 0 {
        (1.0 - agent.share).max(0.01)
    } else {
        1.0
    };

    let step = &mut agent.steps[index];
    step.depart = departure;
    step.arrive = departure + share_left * seconds;
    step.arrive
}

impl Usage {
    fn add_user(&mut self, who: usize) {
        self.users = match self.users {
            Users::Nobody => Users::One(who),
            Users::One(user) if user == who => Users::One(who),
            Users::One(_) | Users::Several => Users::Several,
        };
    }
}

impl Timetable {
    fn usage(&self, resource: Resource) -> Usage {
        self.usages.get(&resource).copied().unwrap_or_default()
    }

    fn occupy(&mut self, who: usize, resources: impl Iterator<Item = Resource>) {
        for resource in resources {
            let usage = self.usages.entry(resource).or_default();
            usage.occupants += 1;
            usage.add_user(who);
        }
    }

    fn vacate(&mut self, resources: impl Iterator<Item = Resource>) {
        for resource in resources {
            self.usages.entry(resource).or_default().occupants -= 1;
        }
    }

    fn use_until(&mut self, who: usize, resources: impl Iterator<Item = Resource>, until: f64) {
        for resource in resources {
            let usage = self.usages.entry(resource).or_default();
            usage.free_at = Some(usage.free_at.map_or(until, |known| known.max(until)));
            usage.add_user(who);
        }
    }

    fn is_occupied(&self, mut resources: impl Iterator<Item = Resource>) -> bool {
        resources.any(|resource| self.usage(resource).occupants > 0)
    }

    fn is_left_to(&self, who: usize, mut resources: impl Iterator<Item = Resource>) -> bool {
        resources
            .all(|resource| [Users::Nobody, Users::One(who)].contains(&self.usage(resource).users))
    }

    fn earliest_free(&self, resources: impl Iterator<Item = Resource>, now: f64) -> f64 {
        resources
            .filter_map(|resource| self.usage(resource).free_at)
            .fold(now, f64::max)
    }
}
