//! Safe-interval search between the other robots' windows, and moving aside those who stand in the way.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Agent, RETRY_SECONDS, Step, Traffic};
use crate::RobotId;

const FOREVER: f64 = f64::INFINITY;
/// How many searches one robot's plan may take, with all the making way that it needs.
const SEARCHES: usize = 200;
const ROUNDS: usize = 24;
const DEPTH: usize = 4;
/// What it is taken to cost to move a robot aside, and how much farther a rest path may be than the nearest free node.
const EVICTION_SECONDS: f64 = 10.0;
const REST_SECONDS: f64 = 20.0;

enum Target {
    Node(usize),
    /// Any node but these.
    Off(BTreeSet<usize>),
}

struct Planner<'a> {
    traffic: &'a Traffic,
    agents: Vec<Agent>,
    /// For each resource, its windows by start, with whose they are.
    windows: Vec<Vec<(f64, f64, usize)>>,
    /// The robots whose plans this attempt has extended, with the length that each had.
    undo: Vec<(usize, usize)>,
    budget: usize,
}

/// Plans for each waiting robot in turn: all the way to its goal, or not at all.
pub(super) fn plan(traffic: &mut Traffic, waiting: Vec<(f64, RobotId)>) {
    let (ids, agents): (Vec<RobotId>, Vec<Agent>) = std::mem::take(&mut traffic.agents).into_iter().unzip();
    let mut planner =
        Planner { windows: vec![Vec::new(); traffic.floor.resources], traffic, agents, undo: Vec::new(), budget: 0 };
    (0..ids.len()).for_each(|who| planner.book(who));
    for (since, id) in waiting {
        let Some((who, goal)) = ids.binary_search(&id).ok().and_then(|who| Some((who, planner.agents[who].goal?)))
        else {
            continue;
        };
        (planner.undo, planner.budget) = (Vec::new(), SEARCHES);
        let occupant = planner.parked(goal).filter(|&other| other != who && !planner.is_movable(other));
        if occupant.is_none() && planner.route(who, &Target::Node(goal), &mut Vec::new()) {
            planner.agents[who].stuck = None;
            continue;
        }
        for (moved, length) in std::mem::take(&mut planner.undo).into_iter().rev() {
            planner.unbook(moved);
            planner.agents[moved].steps.truncate(length);
            planner.book(moved);
        }
        let blockers = occupant.map_or_else(
            || planner.way(who, &Target::Node(goal), true).map(|way| planner.blockers(who, &way)).unwrap_or_default(),
            |other| vec![other],
        );
        let agent = &mut planner.agents[who];
        (agent.stuck, agent.retry_at) = (
            Some((since, blockers.into_iter().map(|other| ids[other].clone()).collect())),
            planner.traffic.now + RETRY_SECONDS,
        );
    }
    traffic.agents = ids.into_iter().zip(planner.agents).collect();
}

impl Planner<'_> {
    /// A robot holds a node from when it starts towards it until it has reached the next.
    fn claims(&self, who: usize) -> Vec<(usize, f64, f64)> {
        let (agent, floor) = (&self.agents[who], &self.traffic.floor);
        let arrival =
            |index: usize| agent.steps.get(index).filter(|_| !agent.stalled).map_or(FOREVER, |step| step.arrive);
        let mut claims = vec![(agent.at, -FOREVER, arrival(0))];
        for (index, step) in agent.steps.iter().enumerate() {
            let start = if index < agent.granted { -FOREVER } else { step.depart };
            claims.push((floor.graph.edges[step.edge].to, start, arrival(index + 1)));
            claims.extend(floor.brushes[step.edge].iter().map(|&brushed| (brushed, start, arrival(index))));
        }
        claims
    }

    fn book(&mut self, who: usize) {
        for (resource, start, end) in self.claims(who) {
            let place = self.windows[resource].partition_point(|window| window.0 < start);
            self.windows[resource].insert(place, (start, end, who));
        }
    }

    fn unbook(&mut self, who: usize) {
        self.claims(who).into_iter().for_each(|(resource, ..)| self.windows[resource].retain(|window| window.2 != who));
    }

    /// Who stays there for good.
    fn parked(&self, resource: usize) -> Option<usize> {
        self.windows[resource].iter().find(|window| window.1 == FOREVER).map(|window| window.2)
    }

    fn is_movable(&self, who: usize) -> bool {
        let agent = &self.agents[who];
        !agent.pinned && !agent.stalled && agent.goal != Some(self.traffic.last_node(agent))
    }

    fn is_usable(&self, who: usize, edge: usize) -> bool {
        let along = &self.traffic.floor.graph.edges[edge];
        !self.traffic.closed[edge] && !self.traffic.floor.graph.avoids(along, &self.agents[who].constraints)
    }

    /// Whether a plan may end at a node, and what it is taken to cost that it does.
    fn ends_at(&self, target: &Target, node: usize) -> Option<f64> {
        let floor = &self.traffic.floor;
        match target {
            Target::Node(goal) => (node == *goal).then_some(0.0),
            Target::Off(kept)
                if kept.contains(&node) || self.parked(node).is_some() || floor.graph.leaving[node].is_empty() =>
            {
                None
            }
            Target::Off(_) => match floor.rests.get(&node) {
                Some(paths) => {
                    let is_rested_at = |node| floor.rests.contains_key(&node) && self.parked(node).is_some();
                    paths.iter().all(|path| u32::from(is_rested_at(path.other_end)) < path.capacity).then_some(0.0)
                }
                None => Some(if floor.rests.is_empty() { 0.0 } else { REST_SECONDS }),
            },
        }
    }

    /// Extends a robot's plan to the target, after moving aside whoever has to. `askers` are those it makes way for.
    fn route(&mut self, who: usize, target: &Target, askers: &mut Vec<usize>) -> bool {
        for _ in 0..ROUNDS {
            if self.budget == 0 {
                return false;
            }
            self.budget -= 1;
            if self.drive(who, target) {
                return true;
            }
            let Some(way) = self.way(who, target, false).filter(|_| askers.len() < DEPTH) else { return false };
            let blockers = self.blockers(who, &way);
            askers.push(who);
            // The farthest goes first, so that it is not in the way of the others.
            let cleared = !blockers.is_empty()
                && blockers.into_iter().rev().all(|blocker| {
                    let mut kept: BTreeSet<usize> = way.iter().copied().collect();
                    if let (Target::Off(inherited), false) = (target, askers.contains(&blocker)) {
                        kept.extend(inherited);
                    }
                    !way.contains(&self.traffic.last_node(&self.agents[blocker]))
                        || self.route(blocker, &Target::Off(kept), askers)
                });
            askers.pop();
            if !cleared {
                return false;
            }
        }
        false
    }

    fn blockers(&self, who: usize, way: &[usize]) -> Vec<usize> {
        let mut blockers: Vec<usize> =
            way.iter().skip(1).filter_map(|&resource| self.parked(resource)).filter(|&other| other != who).collect();
        blockers.dedup();
        blockers
    }

    /// The resources along the best way if time played no part. It leads through robots that can move, or through `any`.
    fn way(&self, who: usize, target: &Target, any: bool) -> Option<Vec<usize>> {
        let (floor, agent) = (&self.traffic.floor, &self.agents[who]);
        let start = self.traffic.last_node(agent);
        let (mut reached, mut frontier) = (FxHashMap::default(), BinaryHeap::from([Reverse((0, start, None))]));
        while let Some(Reverse((bits, node, via))) = frontier.pop() {
            if reached.contains_key(&node) {
                continue;
            }
            reached.insert(node, via);
            if self.ends_at(target, node).is_some() {
                let edges: Vec<usize> =
                    std::iter::successors(via, |&edge: &usize| reached[&floor.graph.edges[edge].from]).collect();
                return Some(
                    [start].into_iter().chain(edges.into_iter().rev().flat_map(|edge| floor.needs(edge))).collect(),
                );
            }
            for &edge in floor.graph.leaving[node].iter().filter(|&&edge| self.is_usable(who, edge)) {
                let mut others =
                    floor.needs(edge).filter_map(|needed| self.parked(needed)).filter(|&other| other != who);
                let Some(penalty) = others
                    .try_fold(0.0, |sum, other| (any || self.is_movable(other)).then_some(sum + EVICTION_SECONDS))
                else {
                    continue;
                };
                frontier.push(Reverse((
                    (f64::from_bits(bits) + self.traffic.seconds(agent, None, edge) + penalty).to_bits(),
                    floor.graph.edges[edge].to,
                    Some(edge),
                )));
            }
        }
        None
    }

    fn drive(&mut self, who: usize, target: &Target) -> bool {
        self.unbook(who);
        let found = self.search(who, target);
        self.undo.push((who, self.agents[who].steps.len()));
        self.agents[who].steps.extend(found.iter().flatten());
        self.book(who);
        found.is_some()
    }

    /// The first time from `depart` on at which all that an edge passes close to is free for long enough.
    fn first_clear(&self, edge: usize, mut depart: f64, seconds: f64) -> f64 {
        let windows = || self.traffic.floor.brushes[edge].iter().flat_map(|&brushed| &self.windows[brushed]);
        while let Some(clash) = windows().find(|window| window.0 < depart + seconds && depart < window.1) {
            depart = clash.1;
        }
        depart
    }

    /// The quickest steps between the others' windows, to where the robot can then stay.
    fn search(&self, who: usize, target: &Target) -> Option<Vec<Step>> {
        let (traffic, agent) = (self.traffic, &self.agents[who]);
        let (graph, start) = (&traffic.floor.graph, traffic.last_node(agent));
        let to_goal = match target {
            Target::Node(goal) if self.parked(*goal).is_some() && *goal != start => return None,
            Target::Node(goal) => Some(graph.search(
                FxHashMap::from_iter([(*goal, (0.0, None))]),
                None,
                true,
                &agent.constraints,
                |edge| edge.open,
            )),
            Target::Off(_) => None,
        };
        // Each state: the step that led to it, the state before, and when its node must have been left.
        let last = agent.steps.back().copied();
        let mut states: Vec<(Option<Step>, usize, f64)> = vec![(last, 0, FOREVER)];
        let (mut settled, mut frontier) = (FxHashSet::default(), BinaryHeap::from([(Reverse(0), false, 0)]));
        while let Some((Reverse(bits), is_end, mut index)) = frontier.pop() {
            let (step, _, until) = states[index];
            if is_end {
                let mut steps = Vec::new();
                while index != 0 {
                    steps.extend(states[index].0);
                    index = states[index].1;
                }
                steps.reverse();
                return Some(steps);
            }
            let (node, time) = step.map_or((start, traffic.now), |step| (graph.edges[step.edge].to, step.arrive));
            if !settled.insert((node, until.to_bits())) {
                continue;
            }
            if let Some(extra) = self.ends_at(target, node).filter(|_| until == FOREVER) {
                frontier.push((Reverse((f64::from_bits(bits) + extra).to_bits()), true, index));
            }
            for &edge in graph.leaving[node].iter().filter(|&&edge| self.is_usable(who, edge)) {
                let (next, seconds) = (graph.edges[edge].to, traffic.seconds(agent, step.map(|step| step.edge), edge));
                let Some(rest) = to_goal.as_ref().map_or(Some(0.0), |times| times.get(&next).map(|(rest, _)| *rest))
                else {
                    continue;
                };
                let mut opens = time;
                for &(closes, reopens, _) in self.windows[next].iter().chain([&(FOREVER, FOREVER, 0)]) {
                    let depart = self.first_clear(edge, opens, seconds);
                    let arrive = depart + seconds;
                    if arrive > until || arrive == FOREVER {
                        break;
                    }
                    if arrive < closes && !settled.contains(&(next, closes.to_bits())) {
                        frontier.push((Reverse((arrive - traffic.now + rest).to_bits()), false, states.len()));
                        states.push((Some(Step { edge, depart, arrive }), index, closes));
                    }
                    opens = opens.max(reopens);
                }
            }
        }
        None
    }
}
