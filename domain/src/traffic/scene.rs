//! The floor as one tick of planning sees it, and the questions about it that both searches ask:
//! which legs a robot may drive, and where its plan may end.

use std::collections::BTreeSet;

use super::{
    STANDING_GAP_METERS,
    agent::{Agent, AgentIndex, Goal},
    closures::Closures,
    crowd::Stretch,
    ground::Ground,
    layout::{Resource, RestPath},
    leg::Leg,
    needs::Needs,
    position::Position,
    windows::{FOREVER, Windows},
};
use crate::map::{
    Constraints, Graph, Join, Location, Origin, Search, SearchDirection, Spot, TravelTimes,
    line_gap,
};

/// A place to rest is preferred to a free node that is at most this much nearer.
const REST_PREFERENCE_SECONDS: f64 = 20.0;

/// Where a search is to take a robot.
pub(super) enum Target {
    Goal {
        goal: Goal,
        /// The time from every node to the goal, if nobody else drove.
        times_to_goal: TravelTimes,
    },
    /// As far towards a goal as the robot can get for now.
    Ahead(Stretch),
    /// Out of another's way: to any free node that is not among these resources.
    Aside { kept_clear: BTreeSet<Resource> },
}

impl Target {
    /// The heuristic of both searches, which never overestimates. With none, the target can't be
    /// reached from there.
    pub(super) fn least_seconds_from(
        &self,
        graph: &Graph,
        node: usize,
        came_by: Option<usize>,
    ) -> Option<f64> {
        match self {
            Self::Goal { times_to_goal, .. } => times_to_goal.to(node),
            Self::Ahead(stretch) => stretch.seconds_left(graph, node, came_by),
            Self::Aside { .. } => Some(0.0),
        }
    }

    /// What some legs are taken to cost besides their time.
    pub(super) fn toll_seconds(&self, legs: &[Leg]) -> f64 {
        match self {
            Self::Ahead(stretch) => legs.iter().map(|leg| stretch.toll_seconds(leg)).sum(),
            Self::Goal { .. } | Self::Aside { .. } => 0.0,
        }
    }

    pub(super) fn goal_node(&self) -> Option<usize> {
        match self {
            Self::Goal { goal, .. } => Some(goal.node),
            Self::Ahead(stretch) => Some(stretch.goal_node()),
            Self::Aside { .. } => None,
        }
    }

    /// The goal that the steps have to reach.
    pub(super) fn goal(&self) -> Option<Goal> {
        match self {
            Self::Goal { goal, .. } => Some(*goal),
            Self::Ahead(_) | Self::Aside { .. } => None,
        }
    }
}

/// All that a search takes into account.
pub(super) struct Scene<'a> {
    ground: &'a Ground,
    pub(super) graph: &'a Graph,
    pub(super) closures: &'a Closures,
    pub(super) agents: &'a mut [Agent],
    pub(super) windows: Windows,
    pub(super) now: f64,
}

impl<'a> Scene<'a> {
    /// Books the plans of all agents.
    pub(super) fn new(
        ground: &'a Ground,
        closures: &'a Closures,
        agents: &'a mut [Agent],
        now: f64,
    ) -> Self {
        let mut scene = Self {
            ground,
            graph: &ground.graph,
            closures,
            agents,
            windows: Windows::default(),
            now,
        };
        for robot in 0..scene.agents.len() {
            scene.book(robot);
        }
        scene
    }

    pub(super) fn book(&mut self, robot: AgentIndex) {
        self.book_until(robot, FOREVER);
    }

    /// Books a plan as if its robot were gone from the end of it by some time.
    pub(super) fn book_until(&mut self, robot: AgentIndex, gone_at: f64) {
        self.windows
            .book(self.ground, robot, &self.agents[robot], gone_at);
    }

    pub(super) fn unbook(&mut self, robot: AgentIndex) {
        self.windows.unbook(self.ground, robot, &self.agents[robot]);
    }

    pub(super) fn needs(&self, robot: AgentIndex) -> Needs<'_> {
        Needs::of(self.ground, &self.agents[robot])
    }

    pub(super) fn constraints(&self, robot: AgentIndex) -> &Constraints {
        &self.agents[robot].intent.constraints
    }

    pub(super) fn final_position(&self, robot: AgentIndex) -> Position {
        self.agents[robot].final_position(self.graph)
    }

    pub(super) fn can_make_way(&self, robot: AgentIndex) -> bool {
        self.agents[robot].can_make_way(self.graph)
    }

    pub(super) fn is_usable(&self, robot: AgentIndex, edge: usize) -> bool {
        !self.closures.closes_edge(edge)
            && !self.graph.is_edge_avoided(edge, self.constraints(robot))
            && !self.agents[robot].berths.rule_out(self.graph, edge)
    }

    /// Works out the times to a goal, which takes a search of the whole map.
    pub(super) fn goal_target(&self, robot: AgentIndex, goal: Goal) -> Target {
        let search = Search {
            origins: vec![Origin::at(goal.node)],
            goal: None,
            direction: SearchDirection::Backward,
            constraints: self.constraints(robot),
        };
        let times_to_goal = self
            .graph
            .search(&search, |edge| self.is_usable(robot, edge));
        Target::Goal {
            goal,
            times_to_goal,
        }
    }

    /// The legs by which a robot gets from where its plan ends onto a node that is open.
    pub(super) fn joins(&self, robot: AgentIndex) -> Vec<Leg> {
        let constraints = self.constraints(robot);
        let spot = self.final_position(robot).spot(self.graph);
        let Ok(Location::OffNode(mut joins)) = self.graph.locate(spot, constraints) else {
            return Vec::new();
        };

        // The robot on the nearest node may be unable to leave until this one has gone.
        let leads_to_another_robot = |join: &Join| {
            let mut parked = self.windows.parked_on(Resource::Node(join.node));
            parked.any(|other| other != robot)
        };
        if joins.iter().all(leads_to_another_robot) {
            joins.extend(self.graph.joins_along_paths(spot, constraints));
        }

        joins
            .into_iter()
            .map(|join| Leg::along(self.graph, join.segment))
            .filter(|join| !self.closures.closes_leg(self.graph, join))
            .collect()
    }

    /// The one leg to a goal off the paths, if the robot already stands beside the same node.
    pub(super) fn direct_leg(&self, robot: AgentIndex, goal: Goal) -> Option<Leg> {
        let to = goal.exact_spot?;
        let from = self.final_position(robot).spot(self.graph);
        let constraints = self.constraints(robot);

        let location = self.graph.locate(from, constraints).ok()?;
        let mut segments = self.graph.direct_way(from, &location, to, constraints)?;
        let segment = segments.pop()?;
        Some(Leg::along(self.graph, segment))
    }

    /// The leg from the node of a goal to its exact spot, if the target has one.
    pub(super) fn last_stretch(&self, robot: AgentIndex, target: &Target) -> Option<Leg> {
        let goal = target.goal()?;
        let to = goal.exact_spot?;
        let segment = self
            .graph
            .last_stretch(goal.node, to, self.constraints(robot))?;
        Some(Leg::along(self.graph, segment))
    }

    /// Off the nodes there are no resources to take turns on. So a line has to keep clear of every
    /// robot that stands off the nodes, and of every line that another has planned.
    pub(super) fn robots_near_line(&self, robot: AgentIndex, leg: &Leg) -> Vec<AgentIndex> {
        let line = leg.line(self.graph);
        let size = self.agents[robot].size;
        let is_near = |&other: &AgentIndex| {
            let agent = &self.agents[other];
            let gap_meters = STANDING_GAP_METERS + size.extra_gap_meters(agent.size);
            other != robot && self.is_near_line(agent, line, gap_meters)
        };
        (0..self.agents.len()).filter(is_near).collect()
    }

    fn is_near_line(&self, agent: &Agent, line: &[Spot], gap_meters: f64) -> bool {
        let stands_off_node = agent.position.is_off_node() || agent.strayed_to.is_some();
        if stands_off_node && agent.pose.is_approached_by(line, gap_meters) {
            return true;
        }
        let mut own_lines = agent.steps.iter().filter(|step| !step.leg.is_edge());
        own_lines.any(|step| line_gap(line, step.leg.line(self.graph)) < gap_meters)
    }

    /// What it is taken to cost, in seconds, that a robot's plan ends at a node. With none, it may
    /// not end there.
    pub(super) fn cost_of_ending_at(
        &self,
        robot: AgentIndex,
        target: &Target,
        node: usize,
        arrival: f64,
    ) -> Option<f64> {
        match target {
            Target::Goal { goal, .. } => (node == goal.node).then_some(0.0),
            Target::Ahead(stretch) => {
                let may_end =
                    node == stretch.goal_node() || self.graph.network.is_place_to_stay(node);
                may_end.then(|| stretch.idle_seconds(node, arrival))
            }
            Target::Aside { kept_clear }
                if self.stands_on_any(robot, &Position::Node(node), kept_clear) =>
            {
                None
            }
            Target::Aside { .. } => self.cost_of_parking_at(node),
        }
    }

    /// Whether a robot would hold any of these resources if it stood at a position.
    pub(super) fn stands_on_any(
        &self,
        robot: AgentIndex,
        position: &Position,
        resources: &BTreeSet<Resource>,
    ) -> bool {
        let mut held = self.needs(robot).standing(position);
        held.any(|resource| resources.contains(&resource))
    }

    fn cost_of_parking_at(&self, node: usize) -> Option<f64> {
        let network = &self.graph.network;
        let is_dead_end = network.leaving[node].is_empty();
        let is_unfit =
            !network.is_place_to_stay(node) || !network.building.stations_at(node).is_empty();
        if self.windows.is_parked_at_node(node) || is_dead_end || is_unfit {
            return None;
        }

        let rest_nodes = &self.graph.layout().rest_nodes;
        match rest_nodes.get(&node) {
            Some(paths) if paths.iter().all(|path| self.has_room(path)) => Some(0.0),
            Some(_) => None,
            None if rest_nodes.is_empty() => Some(0.0),
            None => Some(REST_PREFERENCE_SECONDS),
        }
    }

    /// Robots stop only at nodes, so the only one that can be resting on the path already is at its
    /// other end.
    fn has_room(&self, path: &RestPath) -> bool {
        let is_rest_node = self.graph.layout().rest_nodes.contains_key(&path.other_end);
        let is_in_use = is_rest_node && self.windows.is_parked_at_node(path.other_end);
        let resting_robots = if is_in_use { 1 } else { 0 };
        resting_robots < path.capacity
    }
}
