//! Plans one robot all the way to its goal or not at all, and moves aside those who stand in that
//! way.
//!
//! When the search finds no steps, the robots that are parked on the best way are planned to
//! somewhere off it, and the search is tried again. They may have others make way for them in turn.
//!
//! Plans only ever get longer at their ends, so a failed attempt is undone by cutting them back.
//! The one thing that outlasts it is the return of a blocker from off the nodes.

use std::collections::BTreeSet;

use super::{
    agent::{AgentIndex, Goal},
    layout::Resource,
    scene::{Scene, Target},
    search::find_steps,
    way::{Through, Way, WaySearch},
};

/// How many searches one robot's plan may take, with all the making way that it needs.
const MAX_SEARCHES: usize = 200;
/// How many states and nodes those searches may look at.
const MAX_EFFORT: usize = 200_000;
/// How often one robot's way is cleared.
const MAX_ROUNDS: usize = 24;
/// How many robots may make way for each other in a chain.
const MAX_CHAIN: usize = 4;
/// The search for the times to a goal covers the map, but is so cheap that this many nodes count as
/// one state.
const MAP_NODES_PER_EFFORT: usize = 4;

pub(super) enum Outcome {
    Planned,
    /// With no blockers, the way is closed.
    Blocked {
        blockers: Vec<AgentIndex>,
    },
}

/// An attempt to plan one robot to its goal.
pub(super) struct Attempt<'a, 'scene> {
    scene: &'a mut Scene<'scene>,
    /// What has to be undone if it fails.
    extensions: Vec<Extension>,
    searches: usize,
    /// How many states and nodes it has looked at.
    pub(super) effort: usize,
    max_effort: usize,
}

/// A plan that an attempt has made longer.
struct Extension {
    robot: AgentIndex,
    steps_before: usize,
}

impl<'a, 'scene> Attempt<'a, 'scene> {
    pub(super) fn new(scene: &'a mut Scene<'scene>) -> Self {
        Self {
            scene,
            extensions: Vec::new(),
            searches: 0,
            effort: 0,
            max_effort: MAX_EFFORT,
        }
    }

    /// The same attempt, but one that gives up sooner.
    pub(super) fn limited_to(self, max_effort: usize) -> Self {
        Self { max_effort, ..self }
    }

    pub(super) fn plan(&mut self, robot: AgentIndex, goal: Goal) -> Outcome {
        let is_there = self.scene.final_position(robot).node() == Some(goal.node);
        if !is_there
            && self
                .scene
                .closures
                .closes_work_at(self.scene.graph, goal.node)
        {
            return Outcome::Blocked {
                blockers: Vec::new(),
            };
        }
        if let Some(occupant) = self.immovable_robot_at(goal.node, robot)
            && self.scene.direct_leg(robot, goal).is_none()
        {
            return Outcome::Blocked {
                blockers: vec![occupant],
            };
        }

        let agent = &mut self.scene.agents[robot];
        if agent.no_way.is_some() {
            agent.berths.forget_entries();
        }
        let target = self.scene.goal_target(robot, goal);
        self.effort += self.scene.graph.network.nodes.len() / MAP_NODES_PER_EFFORT;
        if self.reach(robot, &target, &mut Vec::new()) {
            return Outcome::Planned;
        }
        self.undo();

        let Some(way) = self.best_way(robot, &target, Through::AnyRobots) else {
            return Outcome::Blocked {
                blockers: Vec::new(),
            };
        };
        let blockers = way.blockers(self.scene);
        for &blocker in &blockers {
            self.send_back_to_the_paths(blocker, &way, 0);
        }
        Outcome::Blocked { blockers }
    }

    /// Plans an idle robot to the nearest place where it can stay, if there is a way to one.
    pub(super) fn move_out_of_the_way(&mut self, robot: AgentIndex) {
        let target = Target::Aside {
            kept_clear: BTreeSet::new(),
        };
        if !self.reach(robot, &target, &mut Vec::new()) {
            self.undo();
        }
    }

    /// A robot other than `except` that is parked at a node and can't make way.
    fn immovable_robot_at(&self, node: usize, except: AgentIndex) -> Option<AgentIndex> {
        let mut parked = self.scene.windows.parked_on(Resource::Node(node));
        parked.find(|&other| other != except && !self.scene.can_make_way(other))
    }

    /// Extends a robot's plan to the target, and says whether it could. `requesters` are those that
    /// it makes way for.
    fn reach(
        &mut self,
        robot: AgentIndex,
        target: &Target,
        requesters: &mut Vec<AgentIndex>,
    ) -> bool {
        for _ in 0..MAX_ROUNDS {
            if self.searches >= MAX_SEARCHES || self.effort >= self.max_effort {
                return false;
            }
            if self.extend_plan(robot, target) {
                return true;
            }

            if requesters.len() >= MAX_CHAIN {
                return false;
            }
            let Some(way) = self.best_way(robot, target, Through::MovableRobots) else {
                return false;
            };

            requesters.push(robot);
            let is_cleared = self.clear(&way, target, requesters);
            requesters.pop();
            if !is_cleared {
                return false;
            }
        }
        false
    }

    /// Moves all robots that are parked on a way off it. It fails if one can't be moved, and also
    /// if there is none, because another search would then fail like the last.
    fn clear(&mut self, way: &Way, target: &Target, requesters: &mut Vec<AgentIndex>) -> bool {
        let blockers = way.parked_robots(self.scene);
        if blockers.is_empty() {
            return false;
        }
        let on_way = way.resources(self.scene);

        // The farthest goes first, so that it is not in the way of the others.
        for &blocker in blockers.iter().rev() {
            let position = self.scene.final_position(blocker);
            if !self.scene.stands_on_any(blocker, &position, &on_way) {
                continue;
            }

            // It also keeps off the ways that are being cleared farther up the chain, unless it is
            // in that chain.
            let mut kept_clear = on_way.clone();
            if let Target::Aside {
                kept_clear: inherited,
            } = target
                && !requesters.contains(&blocker)
            {
                kept_clear.extend(inherited);
            }
            if !self.reach(blocker, &Target::Aside { kept_clear }, requesters) {
                return false;
            }
        }
        true
    }

    /// A robot off the nodes has to be gone before another's line is planned, so its move stands by
    /// itself. `chain` is how many robots are already waiting for each other to do so.
    fn send_back_to_the_paths(&mut self, robot: AgentIndex, blocked_way: &Way, chain: usize) {
        let agent = &self.scene.agents[robot];
        let stands_off_node = agent.position.is_off_node() && agent.steps.is_empty();
        if !stands_off_node || !self.scene.can_make_way(robot) || chain >= MAX_CHAIN {
            return;
        }

        let target = Target::Aside {
            kept_clear: blocked_way.resources(self.scene),
        };
        if self.reach(robot, &target, &mut Vec::new()) {
            self.commit();
            return;
        }
        self.undo();

        let Some(own_way) = self.best_way(robot, &target, Through::AnyRobots) else {
            return;
        };
        for blocker in own_way.blockers(self.scene) {
            self.send_back_to_the_paths(blocker, &own_way, chain + 1);
        }
    }

    /// Searches once, with the others' plans as they are, and says whether it found steps.
    fn extend_plan(&mut self, robot: AgentIndex, target: &Target) -> bool {
        self.searches += 1;
        self.scene.unbook(robot);
        self.scene.choose_berths(robot, target);

        let found = find_steps(self.scene, robot, target, &mut self.effort);
        let is_found = found.is_some();
        if let Some(steps) = found {
            let plan = &mut self.scene.agents[robot].steps;
            self.extensions.push(Extension {
                robot,
                steps_before: plan.len(),
            });
            plan.extend(steps);
        }

        self.scene.book(robot);
        is_found
    }

    fn best_way(&mut self, robot: AgentIndex, target: &Target, through: Through) -> Option<Way> {
        let search = WaySearch {
            scene: self.scene,
            robot,
            target,
            through,
        };
        search.run(&mut self.effort)
    }

    /// Keeps the extensions so far, whatever is undone later.
    fn commit(&mut self) {
        self.extensions.clear();
    }

    fn undo(&mut self) {
        while let Some(Extension {
            robot,
            steps_before,
        }) = self.extensions.pop()
        {
            self.scene.unbook(robot);
            self.scene.agents[robot].steps.truncate(steps_before);
            self.scene.book(robot);
        }
    }
}
