//! Whether a robot can make the moves of a plan, and how soon it would be at the first.
//!
//! The searches behind that are cached, so comparing a robot with a whole queue takes one of them.

use std::{collections::BTreeMap, sync::Arc};

use super::{eligibility::TaskMap, range::Range};
use crate::{
    Reason, Refusal, RobotId,
    control::{Inputs, working_set::lading_for},
    map::{Constraints, DEFAULT_SPEED_MPS, Graph, Place, Spot, TravelTimes, VehicleProfile},
    mission::{Plan, PlannedMove},
    robot::Robot,
    task::{Task, TaskType},
};

/// A robot that has moved less than this is where it was.
pub(super) const SAME_PLACE_METERS: f64 = 0.25;
/// Only so many moves of a plan are checked. Later ones fail when the robot comes to them.
const MAX_CHECKED_MOVES: usize = 20;
/// The cached searches cover at most this many nodes in all.
const MAX_CACHED_NODES: usize = 4_000_000;
/// Components are kept for this many pairs of a map and a kind of vehicle.
const MAX_CACHED_COMPONENTS: usize = 32;
/// A tick takes up no further task once its searches have covered this many nodes.
const SEARCHED_NODES_PER_TICK: usize = 2_000_000;
/// Ranks a robot whose travel time is not known behind all others.
const UNKNOWN_SECONDS: f64 = f64::MAX;

/// The travel times from where a robot stood to every node.
struct RobotSearch {
    graph: Arc<Graph>,
    start: Spot,
    constraints: Constraints,
    times: TravelTimes,
}

impl RobotSearch {
    fn is_valid_for(&self, graph: &Arc<Graph>, spot: Spot, constraints: &Constraints) -> bool {
        Arc::ptr_eq(&self.graph, graph)
            && self.constraints == *constraints
            && self.start.distance(spot) < SAME_PLACE_METERS
    }
}

/// The strongly connected components of the open paths that are for one kind of vehicle.
struct Components {
    graph: Arc<Graph>,
    vehicle: Option<VehicleProfile>,
    /// Nodes with the same number can be driven between in both directions.
    number_by_node: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Reachability {
    searches: BTreeMap<RobotId, RobotSearch>,
    components: Vec<Components>,
    /// How many nodes the searches of this tick have covered.
    searched_nodes: usize,
    pub(super) range: Range,
}

impl Reachability {
    pub(super) fn renew_budget(&mut self) {
        self.searched_nodes = 0;
    }

    pub(super) fn has_budget_left(&self) -> bool {
        self.searched_nodes < SEARCHED_NODES_PER_TICK
    }

    /// Drops what is cached for robots that are not free, and for maps that have changed.
    pub(super) fn forget_stale_searches(
        &mut self,
        inputs: &Inputs,
        is_free: impl Fn(&RobotId) -> bool,
    ) {
        self.searches.retain(|robot, _| is_free(robot));
        self.components.retain(|components| {
            let current = inputs
                .fleet
                .graph(components.graph.map.header.map_version_id);
            current.is_some_and(|graph| Arc::ptr_eq(graph, &components.graph))
        });
    }

    /// How long the robot would take from `start` to the goal of the plan's first move.
    pub(super) fn seconds_to_start(
        &mut self,
        inputs: &Inputs,
        robot: &Robot,
        start: Option<Spot>,
        task: &Task,
        plan: &Plan,
        map: Option<&TaskMap>,
    ) -> Result<f64, Reason> {
        let Some(first_move) = plan.moves().next() else {
            return Ok(0.0);
        };
        let constraints = robot.constrain(Constraints::default(), lading_for(robot, task));
        if let Some(map) = map {
            let elevation_meters = start.map_or(robot.elevation_meters(), |spot| spot.z);
            let nodes = nodes_of_moves(inputs, plan, map, elevation_meters)?;
            self.require_connected(&map.graph, &nodes, &constraints)?;
        }
        let Some(spot) = start else {
            return Ok(UNKNOWN_SECONDS);
        };

        let Some(map) = map else {
            return Ok(seconds_in_a_straight_line(
                spot,
                first_move.goal,
                &constraints,
            ));
        };
        let goal = node_of(inputs, map, &first_move, spot.z)?;
        let times = self.travel_times(robot, spot, &map.graph, &constraints)?;
        times.to(goal).ok_or_else(|| {
            Reason::new(
                "no_route",
                "no open paths lead from the robot to the task's first place",
            )
        })
    }

    /// Whether the robot can finish the task and then reach a charger. It goes by the search that
    /// `seconds_to_start` has just made.
    pub(super) fn has_charge_for(
        &mut self,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
        plan: &Plan,
        map: Option<&TaskMap>,
    ) -> bool {
        let Some((meters_left, map)) = self.range.meters_left(inputs, robot).zip(map) else {
            return true;
        };
        let first_move = plan.moves().next();
        let elevation_meters = robot.elevation_meters();
        let first_node =
            first_move.and_then(|planned| node_of(inputs, map, &planned, elevation_meters).ok());
        let Some((search, first_node)) = self.searches.get(&robot.robot_id).zip(first_node) else {
            return true;
        };
        if task.task_type == TaskType::Charge || !Arc::ptr_eq(&search.graph, &map.graph) {
            return true;
        }
        let meters_to_start = map.graph.meters_to(&search.times, first_node);
        meters_to_start
            + self
                .range
                .task_meters(task, plan, map, &mut self.searched_nodes)
            <= meters_left
    }

    /// Searches only if no cached search still holds.
    fn travel_times(
        &mut self,
        robot: &Robot,
        spot: Spot,
        graph: &Arc<Graph>,
        constraints: &Constraints,
    ) -> Result<&TravelTimes, Reason> {
        let cached = self.searches.get(&robot.robot_id);
        if !cached.is_some_and(|search| search.is_valid_for(graph, spot, constraints)) {
            let node_count = graph.network.nodes.len();
            if self.searches.len() * node_count > MAX_CACHED_NODES {
                self.searches.pop_last();
            }
            self.searched_nodes += node_count;

            let search = RobotSearch {
                graph: graph.clone(),
                start: spot,
                constraints: constraints.clone(),
                times: graph.travel_times(Place::Exactly(spot), constraints)?,
            };
            self.searches.insert(robot.robot_id.clone(), search);
        }
        Ok(&self.searches[&robot.robot_id].times)
    }

    /// Refuses a plan whose moves no robot can make one after the other.
    pub(super) fn require_moves_connected(
        &mut self,
        inputs: &Inputs,
        plan: &Plan,
        map: &TaskMap,
    ) -> Result<(), Reason> {
        let nodes = nodes_of_moves(inputs, plan, map, map.graph.ground_elevation())?;
        Ok(self.require_connected(&map.graph, &nodes, &Constraints::default())?)
    }

    /// Refuses nodes that can't be driven to one after the other.
    fn require_connected(
        &mut self,
        graph: &Arc<Graph>,
        nodes: &[usize],
        constraints: &Constraints,
    ) -> Result<(), Refusal> {
        for pair in nodes.windows(2) {
            let number_by_node = &self.components_of(graph, constraints).number_by_node;
            if number_by_node[pair[0]] == number_by_node[pair[1]] {
                continue;
            }

            // One-way paths may still lead from one component to the other.
            let vertices = &graph.network.nodes;
            self.searched_nodes += vertices.len();
            let start = Place::Element(vertices[pair[0]].id);
            let goal = Place::Element(vertices[pair[1]].id);
            graph.quickest_way(start, goal, constraints)?;
        }
        Ok(())
    }

    fn components_of(&mut self, graph: &Arc<Graph>, constraints: &Constraints) -> &Components {
        let is_wanted = |components: &Components| {
            Arc::ptr_eq(&components.graph, graph) && components.vehicle == constraints.vehicle
        };
        if let Some(index) = self.components.iter().position(is_wanted) {
            return &self.components[index];
        }

        if self.components.len() >= MAX_CACHED_COMPONENTS {
            self.components.remove(0);
        }
        self.searched_nodes += graph.network.nodes.len();
        self.components.push(Components {
            graph: graph.clone(),
            vehicle: constraints.vehicle.clone(),
            number_by_node: graph.open_part_numbers(constraints),
        });
        &self.components[self.components.len() - 1]
    }
}

/// The node of each of a plan's first moves, for a robot that sets out at this elevation.
fn nodes_of_moves(
    inputs: &Inputs,
    plan: &Plan,
    map: &TaskMap,
    mut elevation_meters: f64,
) -> Result<Vec<usize>, Refusal> {
    let mut nodes = Vec::new();
    for planned in plan.moves().take(MAX_CHECKED_MOVES) {
        let node = node_of(inputs, map, &planned, elevation_meters)?;
        elevation_meters = map.graph.network.nodes[node].spot.z;
        nodes.push(node);
    }
    Ok(nodes)
}

/// The index of the node from which the goal of a move is served.
fn node_of(
    inputs: &Inputs,
    map: &TaskMap,
    planned: &PlannedMove<'_>,
    elevation_meters: f64,
) -> Result<usize, Refusal> {
    planned.require_level_on(&map.graph.map)?;
    let goal = planned.goal_on(&map.graph.map, elevation_meters);
    let place = inputs.fleet.place_on(&map.graph, goal, Some(map.version));
    map.graph.node_of(place)
}

/// The estimate for a robot that is on no map.
fn seconds_in_a_straight_line(start: Spot, goal: Place, constraints: &Constraints) -> f64 {
    let speed_mps = constraints.max_speed_mps.unwrap_or(DEFAULT_SPEED_MPS);
    match goal {
        Place::Exactly(goal) => start.distance_from_above(goal) / speed_mps,
        Place::Element(_) | Place::Near(_) => UNKNOWN_SECONDS,
    }
}
