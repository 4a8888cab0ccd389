//! Safe-interval search: the quickest steps for one robot between the other robots' windows, to where it can stay.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use rustc_hash::FxHashSet;

use super::{
    STANDING_GAP_METERS,
    agent::{Agent, Goal, Step},
    layout::Resource,
    leg::{Leg, Position},
    planner::Closures,
    windows::{FOREVER, Window, Windows, first_gap},
};
use crate::map::{Graph, Heading, Location, Search, Seconds, TravelTimes, line_gap};

/// A place to rest is preferred to a free node that is at most this much nearer.
const REST_SECONDS: f64 = 20.0;

pub(super) enum Target {
    /// With the time from every node to the goal, if nobody else drove.
    Goal(Goal, TravelTimes),
    /// Any node but these.
    Aside(BTreeSet<Resource>),
}

impl Target {
    /// With none, the target can't be reached from that node.
    pub(super) fn least_seconds_from(&self, node: usize) -> Option<f64> {
        match self {
            Self::Goal(_, times) => times.to(node),
            Self::Aside(_) => Some(0.0),
        }
    }
}

/// All that a search takes into account.
pub(super) struct Scene<'a> {
    pub(super) graph: &'a Graph,
    pub(super) closures: &'a Closures,
    pub(super) agents: &'a mut [Agent],
    pub(super) windows: Windows,
    pub(super) now: f64,
}

/// A node that the robot can be at, and for how long.
struct State {
    node: usize,
    /// When the next robot comes for the node.
    leave_by: f64,
    /// The step that leads here. A robot that starts at the node has none.
    step: Option<Step>,
    previous: Option<usize>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Candidate {
    Finish {
        state: usize,
    },
    /// Among equals the newest goes first, which is the one that has come farthest.
    Expand {
        state: Reverse<usize>,
    },
}

struct Exploration<'a> {
    scene: &'a Scene<'a>,
    who: usize,
    target: &'a Target,
    states: Vec<State>,
    settled: FxHashSet<(usize, u64)>,
    frontier: BinaryHeap<Reverse<(Seconds, Candidate)>>,
    /// Room for the windows that one leg has to fit between.
    taken: Vec<Window>,
}

impl Scene<'_> {
    pub(super) fn is_usable(&self, who: usize, edge: usize) -> bool {
        let constraints = &self.agents[who].intent.constraints;
        !self.closures.closes_edge(edge)
            && !self
                .graph
                .avoids(&self.graph.network.edges[edge], constraints)
    }

    pub(super) fn goal_target(&self, who: usize, goal: Goal) -> Target {
        let constraints = &self.agents[who].intent.constraints;
        let search = Search {
            origins: vec![(goal.node, 0.0)],
            goal: None,
            heading: Heading::AgainstEdges,
            constraints,
        };
        Target::Goal(
            goal,
            self.graph.search(&search, |edge| self.is_usable(who, edge)),
        )
    }

    /// The legs by which a robot gets from where its plan ends onto a node that is open.
    pub(super) fn joins(&self, who: usize) -> Vec<Leg> {
        let agent = &self.agents[who];
        let spot = agent.final_position(self.graph).spot(self.graph);
        let Ok(Location::OffNode(mut joins)) = self.graph.locate(spot, &agent.intent.constraints)
        else {
            return Vec::new();
        };
        // The robot on the nearest node may be unable to leave until this one has gone.
        if joins.iter().all(|join| {
            self.windows
                .parked_on(Resource::Node(join.node))
                .any(|other| other != who)
        }) {
            joins.extend(
                self.graph
                    .joins_along_paths(spot, &agent.intent.constraints),
            );
        }
        let open = joins
            .into_iter()
            .filter(|join| !self.closures.closes_node(join.node));
        open.map(|join| Leg::along(self.graph, join.segment))
            .collect()
    }

    pub(super) fn direct_leg(&self, who: usize, target: &Target) -> Option<Leg> {
        match target {
            Target::Goal(goal, _) => self.direct_leg_to(who, *goal),
            Target::Aside(_) => None,
        }
    }

    /// The one leg to a goal off the paths, if the robot already stands beside the same node.
    pub(super) fn direct_leg_to(&self, who: usize, goal: Goal) -> Option<Leg> {
        let to = goal.beyond?;
        let constraints = &self.agents[who].intent.constraints;
        let from = self.agents[who].final_position(self.graph).spot(self.graph);
        let location = self.graph.locate(from, constraints).ok()?;
        let segment = self
            .graph
            .direct_way(from, &location, to, constraints)?
            .pop()?;
        Some(Leg::along(self.graph, segment))
    }

    pub(super) fn last_stretch(&self, who: usize, target: &Target) -> Option<Leg> {
        let Target::Goal(goal, _) = target else {
            return None;
        };
        let segment = self.graph.last_stretch(
            goal.node,
            goal.beyond?,
            &self.agents[who].intent.constraints,
        )?;
        Some(Leg::along(self.graph, segment))
    }

    /// Off the nodes there are no resources to take turns on. So a line has to keep clear of every robot that stands
    /// off the nodes, and of every line that another has planned.
    pub(super) fn robots_near_line(&self, who: usize, leg: &Leg) -> Vec<usize> {
        let line = leg.line(self.graph);
        let is_near = |other: &Agent| {
            let stands_off_node = other.position.node().is_none() || other.strayed_to.is_some();
            let mut own_lines = other.steps.iter().filter(|step| step.leg.edge().is_none());
            (stands_off_node && other.body.is_approached_by(line, STANDING_GAP_METERS))
                || own_lines
                    .any(|step| line_gap(line, step.leg.line(self.graph)) < STANDING_GAP_METERS)
        };
        (0..self.agents.len())
            .filter(|&other| other != who && is_near(&self.agents[other]))
            .collect()
    }

    /// Whether a plan may end at a node, and what it is taken to cost that it does.
    pub(super) fn cost_of_ending_at(&self, target: &Target, node: usize) -> Option<f64> {
        let kept_clear = match target {
            Target::Goal(goal, _) => return (node == goal.node).then_some(0.0),
            Target::Aside(kept_clear) => kept_clear,
        };
        let is_taken = kept_clear.contains(&Resource::Node(node))
            || self.windows.is_parked_on(Resource::Node(node));
        if is_taken || self.graph.network.leaving[node].is_empty() {
            return None;
        }
        let rests = &self.graph.layout().rests;
        let Some(paths) = rests.get(&node) else {
            return Some(if rests.is_empty() { 0.0 } else { REST_SECONDS });
        };
        let is_rested_at =
            |node| rests.contains_key(&node) && self.windows.is_parked_on(Resource::Node(node));
        let has_room = paths
            .iter()
            .all(|path| u32::from(is_rested_at(path.other_end)) < path.capacity);
        has_room.then_some(0.0)
    }

    /// The steps that extend a robot's plan to the target. Its own windows must not be booked.
    /// Each state that is looked at adds one to `effort`.
    pub(super) fn find_steps(
        &self,
        who: usize,
        target: &Target,
        effort: &mut usize,
    ) -> Option<Vec<Step>> {
        let ready_at = self.agents[who]
            .steps
            .back()
            .map_or(self.now, |step| step.arrive);
        if let Some(leg) = self.direct_leg(who, target) {
            return Some(vec![self.step_off_the_paths(who, leg, ready_at)?]);
        }
        if let Target::Goal(goal, _) = target
            && self.windows.is_parked_on(Resource::Node(goal.node))
        {
            return None;
        }
        let mut exploration = Exploration {
            scene: self,
            who,
            target,
            states: Vec::new(),
            settled: FxHashSet::default(),
            frontier: BinaryHeap::new(),
            taken: Vec::new(),
        };
        let steps = exploration.run(ready_at);
        *effort += exploration.states.len();
        let mut steps = steps?;
        if let Some(leg) = self.last_stretch(who, target) {
            let at_last_node = steps.last().map_or(ready_at, |step| step.arrive);
            steps.push(self.step_off_the_paths(who, leg, at_last_node)?);
        }
        Some(steps)
    }

    /// A leg that ends off the nodes. It waits until everybody whom the robot would then block has passed.
    fn step_off_the_paths(&self, who: usize, leg: Leg, ready_at: f64) -> Option<Step> {
        if !self.robots_near_line(who, &leg).is_empty() {
            return None;
        }
        let end = leg.end(self.graph);
        let passages = end
            .blocked_edges()
            .iter()
            .map(|&edge| Resource::Passage(edge));
        let earliest = passages
            .map(|passage| self.windows.free_for_good_at(passage))
            .fold(ready_at, f64::max);
        let taken: Vec<Window> = leg
            .passed(self.graph)
            .flat_map(|resource| self.windows.on(resource))
            .copied()
            .collect();
        let seconds = leg.seconds(self.graph, &self.agents[who].intent.constraints, None);
        let depart = first_gap(&taken, earliest, seconds);
        (depart < FOREVER).then_some(Step {
            leg,
            depart,
            arrive: depart + seconds,
        })
    }
}

impl Exploration<'_> {
    fn run(&mut self, ready_at: f64) -> Option<Vec<Step>> {
        let scene = self.scene;
        let last_edge = scene.agents[self.who]
            .steps
            .back()
            .and_then(|step| step.leg.edge());
        self.begin(ready_at);
        while let Some(Reverse((Seconds(estimate), candidate))) = self.frontier.pop() {
            let index = match candidate {
                Candidate::Finish { state } => return Some(self.steps_to(state)),
                Candidate::Expand {
                    state: Reverse(state),
                } => state,
            };
            let State {
                node,
                leave_by,
                ref step,
                ..
            } = self.states[index];
            let arrival = step.as_ref().map_or(ready_at, |step| step.arrive);
            let came_by = step.as_ref().map_or(last_edge, |step| step.leg.edge());
            if !self.settled.insert((node, leave_by.to_bits())) {
                continue;
            }
            if leave_by == FOREVER
                && let Some(cost) = scene.cost_of_ending_at(self.target, node)
            {
                self.frontier.push(Reverse((
                    Seconds(estimate + cost),
                    Candidate::Finish { state: index },
                )));
            }
            for &edge in &scene.graph.network.leaving[node] {
                if scene.is_usable(self.who, edge) {
                    self.try_leg(Leg::Edge(edge), Some(index), arrival, came_by);
                }
            }
        }
        None
    }

    fn begin(&mut self, ready_at: f64) {
        let scene = self.scene;
        match scene.agents[self.who].final_position(scene.graph) {
            Position::Node(node) => self.add(
                State {
                    node,
                    leave_by: FOREVER,
                    step: None,
                    previous: None,
                },
                ready_at,
            ),
            Position::OffNode(_) => {
                for join in scene.joins(self.who) {
                    if scene.robots_near_line(self.who, &join).is_empty() {
                        self.try_leg(join, None, ready_at, None);
                    }
                }
            }
        }
    }

    fn add(&mut self, state: State, estimate: f64) {
        self.frontier.push(Reverse((
            Seconds(estimate),
            Candidate::Expand {
                state: Reverse(self.states.len()),
            },
        )));
        self.states.push(state);
    }

    /// Adds a state for each free interval of the leg's end node that the robot can get into in time.
    fn try_leg(
        &mut self,
        leg: Leg,
        previous: Option<usize>,
        ready_at: f64,
        came_by: Option<usize>,
    ) {
        let Scene {
            graph,
            windows,
            agents,
            ..
        } = self.scene;
        let Some(node) = leg.end(graph).node() else {
            return;
        };
        let Some(seconds_left) = self.target.least_seconds_from(node) else {
            return;
        };
        let seconds = leg.seconds(graph, &agents[self.who].intent.constraints, came_by);
        let must_have_left_by = previous.map_or(FOREVER, |state| self.states[state].leave_by);
        self.taken.clear();
        self.taken
            .extend(leg.passed(graph).flat_map(|resource| windows.on(resource)));

        let visits = windows
            .on(Resource::Node(node))
            .iter()
            .map(|window| (window.start, window.end));
        let mut free_from = ready_at;
        for (taken_from, taken_until) in visits.chain([(FOREVER, FOREVER)]) {
            let depart = first_gap(&self.taken, free_from, seconds);
            let arrive = depart + seconds;
            if arrive > must_have_left_by || arrive == FOREVER {
                return;
            }
            if arrive < taken_from && !self.settled.contains(&(node, taken_from.to_bits())) {
                let step = Some(Step {
                    leg: leg.clone(),
                    depart,
                    arrive,
                });
                self.add(
                    State {
                        node,
                        leave_by: taken_from,
                        step,
                        previous,
                    },
                    arrive + seconds_left,
                );
            }
            free_from = free_from.max(taken_until);
        }
    }

    fn steps_to(&self, last: usize) -> Vec<Step> {
        let backwards = std::iter::successors(Some(last), |&state| self.states[state].previous);
        let mut steps: Vec<Step> = backwards
            .filter_map(|state| self.states[state].step.clone())
            .collect();
        steps.reverse();
        steps
    }
}
