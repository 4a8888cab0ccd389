//! Safe-interval search: the quickest steps for one robot between the other robots' windows, to
//! where it can stay.
//!
//! It is A* over pairs of a node and a *safe interval*, a gap between the windows on that node. A
//! robot can wait within an interval, so only its earliest arrival in each matters, and each pair
//! is expanded once. The steps that are found overlap no window, and end in an interval that lasts
//! for ever.

use std::{borrow::Cow, cmp::Reverse, collections::BinaryHeap};

use rustc_hash::FxHashSet;

use super::{
    HANDOVER_SECONDS,
    agent::{AgentIndex, Step},
    layout::Resource,
    leg::Leg,
    position::Position,
    scene::{Scene, Target},
    windows::{FOREVER, Window, first_gap},
};
use crate::map::Seconds;

/// What a step needs after its arrival. It is a little less than is booked, so that rounding does
/// not keep a robot from the very gap that it has just left.
const MARGIN_SECONDS: f64 = HANDOVER_SECONDS - 1e-6;

/// The steps that extend a robot's plan to the target. Its own windows must not be booked.
/// Each state that is looked at adds one to `effort`.
pub(super) fn find_steps(
    scene: &Scene<'_>,
    robot: AgentIndex,
    target: &Target,
    effort: &mut usize,
) -> Option<Vec<Step>> {
    let last_step = scene.agents[robot].steps.back();
    let ready_at = last_step.map_or(scene.now, |step| step.arrive);

    if let Some(goal) = target.goal() {
        if let Some(leg) = scene.direct_leg(robot, goal) {
            let step = step_off_the_paths(scene, robot, leg, ready_at)?;
            return Some(vec![step]);
        }
        if scene.windows.is_parked_at_node(goal.node) {
            return None;
        }
    }

    let mut search = IntervalSearch::new(scene, robot, target);
    let found = search.run(ready_at);
    *effort += search.states.len();
    let mut steps = found?;

    if let Some(leg) = scene.last_stretch(robot, target) {
        let at_last_node = steps.last().map_or(ready_at, |step| step.arrive);
        steps.push(step_off_the_paths(scene, robot, leg, at_last_node)?);
    }
    Some(steps)
}

/// Times a leg that ends off the nodes. It waits until everybody whom the robot would then block
/// has passed.
fn step_off_the_paths(
    scene: &Scene<'_>,
    robot: AgentIndex,
    leg: Leg,
    ready_at: f64,
) -> Option<Step> {
    let is_closed = scene.closures.closes_leg(scene.graph, &leg);
    if is_closed || !scene.robots_near_line(robot, &leg).is_empty() {
        return None;
    }

    let needs = scene.needs(robot);
    let mut earliest = ready_at;
    for resource in needs.standing(&leg.end(scene.graph)) {
        earliest = earliest.max(scene.windows.free_for_good_at(resource.rival()));
    }

    let taken: Vec<Window> = needs
        .passing(&leg)
        .chain(needs.awaited_on(&leg))
        .flat_map(|resource| scene.windows.on(resource))
        .copied()
        .collect();
    let seconds = leg.seconds(scene.graph, scene.constraints(robot), None);
    let depart = first_gap(&taken, earliest, seconds);
    if depart == FOREVER {
        return None;
    }
    Some(Step::new(leg, depart, depart + seconds))
}

/// A safe interval that the robot can get into, and how.
struct State {
    node: usize,
    /// The end of the interval: when the next robot comes for the node.
    leave_by: f64,
    /// The step that leads here. A robot that starts at the node has none.
    step: Option<Step>,
    /// The index of the state that the step starts from.
    previous: Option<usize>,
    /// What the steps so far are taken to cost besides their time.
    toll_seconds: f64,
}

/// A safe interval is known by its node and its end.
#[derive(PartialEq, Eq, Hash)]
struct IntervalKey {
    node: usize,
    end_bits: u64,
    /// Only a short search can afford to tell arrivals apart by this.
    came_by: Option<usize>,
}

/// The robot as it stands ready for another leg.
#[derive(Clone, Copy)]
struct Departure {
    /// The index of the state that it is in. It is in none while it stands off the nodes.
    state: Option<usize>,
    earliest: f64,
    /// The edge that it has come by, and has to turn from.
    previous_edge: Option<usize>,
}

/// What the search can do next with a state. Among equal estimates, finishing goes first.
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

struct IntervalSearch<'a> {
    scene: &'a Scene<'a>,
    robot: AgentIndex,
    target: &'a Target,
    states: Vec<State>,
    expanded: FxHashSet<IntervalKey>,
    /// By the estimated time at the target, the earliest first.
    frontier: BinaryHeap<Reverse<(Seconds, Candidate)>>,
    /// The windows that one leg has to fit between. It is a field only to save allocations.
    taken: Vec<Window>,
}

impl<'a> IntervalSearch<'a> {
    fn new(scene: &'a Scene<'a>, robot: AgentIndex, target: &'a Target) -> Self {
        Self {
            scene,
            robot,
            target,
            states: Vec::new(),
            expanded: FxHashSet::default(),
            frontier: BinaryHeap::new(),
            taken: Vec::new(),
        }
    }

    fn run(&mut self, ready_at: f64) -> Option<Vec<Step>> {
        self.add_first_states(ready_at);
        while let Some(Reverse((Seconds(estimate), candidate))) = self.frontier.pop() {
            match candidate {
                Candidate::Finish { state } => return Some(self.steps_to(state)),
                Candidate::Expand {
                    state: Reverse(state),
                } => self.expand(state, estimate, ready_at),
            }
        }
        None
    }

    fn add_first_states(&mut self, ready_at: f64) {
        let scene = self.scene;
        match scene.final_position(self.robot) {
            Position::Node(node) => {
                let came_by = scene.agents[self.robot].final_edge();
                let Some(seconds_left) = self.target.least_seconds_from(scene.graph, node, came_by)
                else {
                    return;
                };
                let state = State {
                    node,
                    leave_by: next_visit_to(scene, self.robot, node, ready_at),
                    step: None,
                    previous: None,
                    toll_seconds: 0.0,
                };
                self.add_state(state, ready_at + seconds_left);
            }
            Position::OffNode(_) => {
                let departure = Departure {
                    state: None,
                    earliest: ready_at,
                    previous_edge: None,
                };
                for join in scene.joins(self.robot) {
                    if scene.robots_near_line(self.robot, &join).is_empty() {
                        self.try_run(&[join], departure);
                    }
                }
            }
        }
    }

    fn expand(&mut self, index: usize, estimate: f64, ready_at: f64) {
        let scene = self.scene;
        let State { node, leave_by, .. } = self.states[index];
        let departure = self.departure_from(index, ready_at);
        let key = self.key_of(node, leave_by, departure.previous_edge);
        let is_first_arrival = self.expanded.insert(key);
        if !is_first_arrival {
            return;
        }

        // Ending here has a cost of its own, so it has to compete with going on.
        if leave_by == FOREVER
            && let Some(cost) =
                scene.cost_of_ending_at(self.robot, self.target, node, departure.earliest)
        {
            self.enqueue(Candidate::Finish { state: index }, estimate + cost);
            if cost == 0.0 {
                return;
            }
        }

        for &edge in &scene.graph.network.leaving[node] {
            if !scene.is_usable(self.robot, edge) {
                continue;
            }
            if scene.may_stop_at(self.robot, self.target, scene.graph.network.edges[edge].to) {
                self.try_run(&[Leg::Edge(edge)], departure);
            } else {
                for run in scene.runs_beginning_with(self.robot, self.target, edge) {
                    self.try_run(&run, departure);
                }
            }
        }
    }

    fn key_of(&self, node: usize, end: f64, came_by: Option<usize>) -> IntervalKey {
        IntervalKey {
            node,
            end_bits: end.to_bits(),
            came_by: came_by.filter(|_| matches!(self.target, Target::Ahead(_))),
        }
    }

    fn departure_from(&self, index: usize, ready_at: f64) -> Departure {
        match &self.states[index].step {
            Some(step) => Departure {
                state: Some(index),
                earliest: step.arrive,
                previous_edge: step.leg.edge(),
            },
            // The robot gets here by the plan that it has already.
            None => Departure {
                state: Some(index),
                earliest: ready_at,
                previous_edge: self.scene.agents[self.robot].final_edge(),
            },
        }
    }

    /// Adds a state for each safe interval that the robot can get into in time, at the end of some
    /// legs that it drives with no stop.
    fn try_run(&mut self, legs: &[Leg], departure: Departure) {
        let scene = self.scene;
        let Some(node) = legs.last().and_then(|leg| leg.end(scene.graph).node()) else {
            return;
        };
        let came_by = legs.last().and_then(Leg::edge);
        let Some(seconds_left) = self.target.least_seconds_from(scene.graph, node, came_by) else {
            return;
        };
        let paid = departure
            .state
            .map_or(0.0, |state| self.states[state].toll_seconds);
        let toll_seconds = paid + self.target.toll_seconds(legs);

        let seconds: f64 = self.seconds_of_each(legs, departure).sum();
        // The robot holds the node that it leaves until it has reached the next.
        let latest_arrival = departure
            .state
            .map_or(FOREVER, |state| self.states[state].leave_by);
        self.gather_windows_on_the_way(legs);

        // Each visit of another robot to the node ends one interval, and the next begins when that
        // robot has left.
        let visits = visits_to(scene, self.robot, node);
        let mut free_from = departure.earliest;
        for visit in visits.iter().chain([&Window::END_OF_TIME]) {
            let depart = first_gap(&self.taken, free_from, seconds + MARGIN_SECONDS);
            let arrive = depart + seconds;
            if arrive + MARGIN_SECONDS > latest_arrival || arrive == FOREVER {
                return;
            }

            let key = self.key_of(node, visit.start, came_by);
            if arrive < visit.start && !self.expanded.contains(&key) {
                let state = self.push_steps(legs, departure, depart, visit.start);
                self.states[state].toll_seconds = toll_seconds;
                self.enqueue(
                    Candidate::Expand {
                        state: Reverse(state),
                    },
                    arrive + toll_seconds + seconds_left,
                );
            }
            free_from = free_from.max(visit.end);
        }
    }

    fn seconds_of_each<'legs>(
        &self,
        legs: &'legs [Leg],
        departure: Departure,
    ) -> impl Iterator<Item = f64> + use<'a, 'legs> {
        let scene = self.scene;
        let constraints = scene.constraints(self.robot);
        let mut previous_edge = departure.previous_edge;
        legs.iter().map(move |leg| {
            let seconds = leg.seconds(scene.graph, constraints, previous_edge);
            previous_edge = leg.edge();
            seconds
        })
    }

    /// Fills `taken` with the windows on all that some legs require, but for their last node.
    fn gather_windows_on_the_way(&mut self, legs: &[Leg]) {
        let scene = self.scene;
        let needs = scene.needs(self.robot);
        self.taken.clear();
        for (index, leg) in legs.iter().enumerate() {
            let resources = needs.passing(leg).chain(needs.awaited_on(leg));
            self.taken
                .extend(resources.flat_map(|resource| scene.windows.on(resource)));
            if index + 1 < legs.len()
                && let Some(node) = leg.end(scene.graph).node()
            {
                self.taken.extend(visits_to(scene, self.robot, node).iter());
            }
        }
    }

    /// Adds a state for the end of each leg, and returns the index of the last.
    fn push_steps(
        &mut self,
        legs: &[Leg],
        departure: Departure,
        mut depart: f64,
        leave_by: f64,
    ) -> usize {
        let mut previous = departure.state;
        for (leg, seconds) in legs.iter().zip(self.seconds_of_each(legs, departure)) {
            let step = Step {
                follows_with_no_stop: previous != departure.state,
                ..Step::new(leg.clone(), depart, depart + seconds)
            };
            depart = step.arrive;
            self.states.push(State {
                node: leg.end(self.scene.graph).node().unwrap_or_default(),
                leave_by,
                step: Some(step),
                previous,
                toll_seconds: 0.0,
            });
            previous = Some(self.states.len() - 1);
        }
        self.states.len() - 1
    }

    fn add_state(&mut self, state: State, estimate: f64) {
        let index = self.states.len();
        self.states.push(state);
        self.enqueue(
            Candidate::Expand {
                state: Reverse(index),
            },
            estimate,
        );
    }

    fn enqueue(&mut self, candidate: Candidate, estimate: f64) {
        self.frontier.push(Reverse((Seconds(estimate), candidate)));
    }

    fn steps_to(&self, last: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut current = Some(last);
        while let Some(index) = current {
            let state = &self.states[index];
            if let Some(step) = &state.step {
                steps.push(step.clone());
            }
            current = state.previous;
        }
        steps.reverse();
        steps
    }
}

/// When another robot next comes for a node at which this one is at some time. One does only if
/// the plan of this one went on from there before it was cut back.
fn next_visit_to(scene: &Scene<'_>, robot: AgentIndex, node: usize, at: f64) -> f64 {
    let visits = visits_to(scene, robot, node);
    let next = visits.iter().find(|visit| visit.start > at);
    next.map_or(FOREVER, |visit| visit.start)
}

/// The times at which a robot can't stand at a node, in the order of their starts.
fn visits_to<'a>(scene: &'a Scene<'_>, robot: AgentIndex, node: usize) -> Cow<'a, [Window]> {
    let mut visits = Cow::Borrowed(scene.windows.on(Resource::Node(node)));
    let others = scene.needs(robot).kept_free_at(node);
    if !others.is_empty() {
        let visits = visits.to_mut();
        visits.extend(others.into_iter().flat_map(|other| scene.windows.on(other)));
        visits.sort_by_key(|visit| Seconds(visit.start));
    }
    visits
}
