//! Plans one robot all the way to its goal or not at all, and moves aside those who stand in that way.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use rustc_hash::FxHashMap;

use super::{
    agent::Goal,
    layout::Resource,
    leg::{Leg, Position},
    search::{Scene, Target},
};
use crate::map::Seconds;

/// What one robot's plan may take, with all the making way that it needs: searches, and states looked at in them.
const MAX_SEARCHES: usize = 200;
const MAX_EFFORT: usize = 200_000;
/// How often one robot's way is cleared, and how many robots may make way for each other in a chain.
const MAX_ROUNDS: usize = 24;
const MAX_CHAIN: usize = 4;
/// What it is taken to cost to move a robot aside.
const EVICTION_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Through {
    MovableRobots,
    AnyRobots,
}

/// The best way if time played no part.
struct Way {
    start: Position,
    legs: Vec<Leg>,
}

/// A plan that an attempt has made longer.
struct Extension {
    who: usize,
    steps_before: usize,
}

pub(super) struct Attempt<'a, 'b> {
    scene: &'a mut Scene<'b>,
    extensions: Vec<Extension>,
    searches: usize,
    /// How many states and nodes it has looked at.
    pub(super) effort: usize,
}

impl<'a, 'b> Attempt<'a, 'b> {
    pub(super) fn new(scene: &'a mut Scene<'b>) -> Self {
        Self {
            scene,
            extensions: Vec::new(),
            searches: 0,
            effort: 0,
        }
    }

    /// Without a plan, it returns who is in the way.
    pub(super) fn plan(&mut self, who: usize, goal: Goal) -> Result<(), Vec<usize>> {
        let scene = &*self.scene;
        let stays_put =
            |other: &usize| *other != who && !scene.agents[*other].can_make_way(scene.graph);
        let occupant = scene
            .windows
            .parked_on(Resource::Node(goal.node))
            .find(stays_put);
        if let Some(occupant) = occupant.filter(|_| scene.direct_leg_to(who, goal).is_none()) {
            return Err(vec![occupant]);
        }
        let target = scene.goal_target(who, goal);
        if self.reach(who, &target, &mut Vec::new()) {
            return Ok(());
        }
        self.undo();
        let Some(way) = self.best_way(who, &target, Through::AnyRobots) else {
            return Err(Vec::new());
        };
        let blockers = self.robots_in(who, &way);
        for &blocker in &blockers {
            self.send_back_to_the_paths(blocker, &way, 0);
        }
        Err(blockers)
    }

    /// Extends a robot's plan to the target. `askers` are those that it makes way for.
    fn reach(&mut self, who: usize, target: &Target, askers: &mut Vec<usize>) -> bool {
        for _ in 0..MAX_ROUNDS {
            if self.searches >= MAX_SEARCHES || self.effort >= MAX_EFFORT {
                return false;
            }
            if self.extend_plan(who, target) {
                return true;
            }
            if askers.len() >= MAX_CHAIN {
                return false;
            }
            let Some(way) = self.best_way(who, target, Through::MovableRobots) else {
                return false;
            };
            askers.push(who);
            let is_cleared = self.clear(who, &way, target, askers);
            askers.pop();
            if !is_cleared {
                return false;
            }
        }
        false
    }

    fn clear(&mut self, who: usize, way: &Way, target: &Target, askers: &mut Vec<usize>) -> bool {
        let blockers = self.robots_parked_on(who, way);
        let on_way = self.resources_of(way);
        // The farthest goes first, so that it is not in the way of the others.
        for &blocker in blockers.iter().rev() {
            let position = self.scene.agents[blocker].final_position(self.scene.graph);
            if !position
                .resources()
                .any(|resource| on_way.contains(&resource))
            {
                continue;
            }
            let mut kept_clear = on_way.clone();
            if let Target::Aside(inherited) = target
                && !askers.contains(&blocker)
            {
                kept_clear.extend(inherited);
            }
            if !self.reach(blocker, &Target::Aside(kept_clear), askers) {
                return false;
            }
        }
        !blockers.is_empty()
    }

    /// A robot off the nodes has to be gone before another's line is planned, so its move stands by itself.
    /// `chain` is how many robots are already waiting for each other to do so.
    fn send_back_to_the_paths(&mut self, who: usize, asked_for: &Way, chain: usize) {
        let agent = &self.scene.agents[who];
        let stands_off_node = agent.position.node().is_none() && agent.steps.is_empty();
        if !stands_off_node || !agent.can_make_way(self.scene.graph) || chain >= MAX_CHAIN {
            return;
        }
        let target = Target::Aside(self.resources_of(asked_for));
        if self.reach(who, &target, &mut Vec::new()) {
            self.extensions.clear();
            return;
        }
        self.undo();
        let Some(own_way) = self.best_way(who, &target, Through::AnyRobots) else {
            return;
        };
        for neighbour in self.robots_in(who, &own_way) {
            self.send_back_to_the_paths(neighbour, &own_way, chain + 1);
        }
    }

    fn extend_plan(&mut self, who: usize, target: &Target) -> bool {
        let scene = &mut *self.scene;
        self.searches += 1;
        scene.windows.unbook(scene.graph, who, &scene.agents[who]);
        let found = scene.find_steps(who, target, &mut self.effort);
        let is_found = found.is_some();
        if let Some(steps) = found {
            self.extensions.push(Extension {
                who,
                steps_before: scene.agents[who].steps.len(),
            });
            scene.agents[who].steps.extend(steps);
        }
        scene.windows.book(scene.graph, who, &scene.agents[who]);
        is_found
    }

    fn undo(&mut self) {
        let scene = &mut *self.scene;
        while let Some(Extension { who, steps_before }) = self.extensions.pop() {
            scene.windows.unbook(scene.graph, who, &scene.agents[who]);
            scene.agents[who].steps.truncate(steps_before);
            scene.windows.book(scene.graph, who, &scene.agents[who]);
        }
    }

    fn resources_of(&self, way: &Way) -> BTreeSet<Resource> {
        let needed = way.legs.iter().flat_map(|leg| leg.needs(self.scene.graph));
        way.start.resources().chain(needed).collect()
    }

    /// In the order in which the way meets them.
    fn robots_parked_on(&self, who: usize, way: &Way) -> Vec<usize> {
        let needed = way.legs.iter().flat_map(|leg| leg.needs(self.scene.graph));
        let mut parked = Vec::new();
        for other in needed.flat_map(|resource| self.scene.windows.parked_on(resource)) {
            if other != who && !parked.contains(&other) {
                parked.push(other);
            }
        }
        parked
    }

    /// Those that stand on a way, and those that are too near to its lines off the paths.
    fn robots_in(&self, who: usize, way: &Way) -> Vec<usize> {
        let mut robots = self.robots_parked_on(who, way);
        let lines = way.legs.iter().filter(|leg| leg.edge().is_none());
        for other in lines.flat_map(|leg| self.scene.robots_near_line(who, leg)) {
            if !robots.contains(&other) {
                robots.push(other);
            }
        }
        robots
    }

    /// What a leg is taken to cost with the robots that stand on it, if it can be driven at all.
    fn cost_of(&self, who: usize, leg: &Leg, through: Through) -> Option<f64> {
        let scene = &*self.scene;
        let mut cost = leg.seconds(scene.graph, &scene.agents[who].intent.constraints, None);
        let parked = leg
            .needs(scene.graph)
            .flat_map(|resource| scene.windows.parked_on(resource));
        for other in parked.filter(|&other| other != who) {
            if through == Through::MovableRobots && !scene.agents[other].can_make_way(scene.graph) {
                return None;
            }
            cost += EVICTION_SECONDS;
        }
        Some(cost)
    }

    fn best_way(&mut self, who: usize, target: &Target, through: Through) -> Option<Way> {
        let start = self.scene.agents[who].final_position(self.scene.graph);
        let legs = match self.scene.direct_leg(who, target) {
            Some(leg) => vec![leg],
            None => {
                let mut legs = self.legs_to(who, &start, target, through)?;
                legs.extend(self.scene.last_stretch(who, target));
                legs
            }
        };
        let ends_passably = legs
            .last()
            .is_none_or(|last| self.cost_of(who, last, through).is_some());
        ends_passably.then_some(Way { start, legs })
    }

    /// An A* search for the nearest node at which the target can be met.
    fn legs_to(
        &mut self,
        who: usize,
        start: &Position,
        target: &Target,
        through: Through,
    ) -> Option<Vec<Leg>> {
        let graph = self.scene.graph;
        let mut offers = Offers {
            target,
            all: Vec::new(),
            by_estimate: BinaryHeap::new(),
        };
        match start.node() {
            Some(node) => offers.add(0.0, node, None),
            None => {
                for join in self.scene.joins(who) {
                    let cost = self.cost_of(who, &join, through);
                    let crowding =
                        self.scene.robots_near_line(who, &join).len() as f64 * EVICTION_SECONDS;
                    if let Some((cost, node)) = cost.zip(join.end(graph).node()) {
                        offers.add(cost + crowding, node, Some(join));
                    }
                }
            }
        }
        let mut reached_by: FxHashMap<usize, Option<Leg>> = FxHashMap::default();
        while let Some(Offer { cost, node, leg }) = offers.take_best() {
            if reached_by.contains_key(&node) {
                continue;
            }
            reached_by.insert(node, leg);
            self.effort += 1;
            if self.scene.cost_of_ending_at(target, node).is_some() {
                let before = |leg: &Leg| reached_by[&graph.network.edges[leg.edge()?].from].clone();
                let mut legs: Vec<Leg> =
                    std::iter::successors(reached_by[&node].clone(), before).collect();
                legs.reverse();
                return Some(legs);
            }
            for &edge in graph.network.leaving[node]
                .iter()
                .filter(|&&edge| self.scene.is_usable(who, edge))
            {
                if let Some(more) = self.cost_of(who, &Leg::Edge(edge), through) {
                    offers.add(
                        cost + more,
                        graph.network.edges[edge].to,
                        Some(Leg::Edge(edge)),
                    );
                }
            }
        }
        None
    }
}

/// A node can be reached at a cost, by a leg.
#[derive(Clone)]
struct Offer {
    cost: f64,
    node: usize,
    leg: Option<Leg>,
}

struct Offers<'a> {
    target: &'a Target,
    all: Vec<Offer>,
    /// Among equals the newest goes first, which is the one that has come farthest.
    by_estimate: BinaryHeap<(Reverse<Seconds>, usize)>,
}

impl Offers<'_> {
    fn add(&mut self, cost: f64, node: usize, leg: Option<Leg>) {
        let Some(seconds_left) = self.target.least_seconds_from(node) else {
            return;
        };
        self.by_estimate
            .push((Reverse(Seconds(cost + seconds_left)), self.all.len()));
        self.all.push(Offer { cost, node, leg });
    }

    fn take_best(&mut self) -> Option<Offer> {
        let (_, index) = self.by_estimate.pop()?;
        Some(self.all[index].clone())
    }
}
