//! Whether a robot can make the moves of a plan, and how soon it would be at the first. The searches behind that are
//! kept, so that comparing a robot with a whole queue takes one of them.

use std::{collections::BTreeMap, sync::Arc};

use super::eligibility::Ground;
use crate::{
    MapVersionId, Reason, RobotId,
    control::Inputs,
    map::{Constraints, DEFAULT_SPEED_MPS, Graph, Place, Spot, TravelTimes},
    mission::Plan,
    robot::Robot,
};

/// Later moves are found impossible when the robot comes to them.
const VETTED_MOVES: usize = 20;
/// The searches that are kept cover at most this many nodes in all.
const KEPT_NODES: usize = 4_000_000;
/// A robot that has moved less than this is where it was.
pub(super) const SAME_PLACE_METERS: f64 = 0.25;

struct FromRobot {
    graph: Arc<Graph>,
    spot: Spot,
    times: TravelTimes,
}

/// Nodes with the same number can be driven between in both directions.
struct Parts {
    graph: Arc<Graph>,
    numbers: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Reach {
    from_robots: BTreeMap<RobotId, FromRobot>,
    parts: BTreeMap<MapVersionId, Parts>,
    /// How many nodes its searches have covered.
    pub(super) effort: usize,
}

impl Reach {
    /// Lets go of the searches for other robots than these, and on maps that have changed.
    pub(super) fn keep_only(&mut self, inputs: &Inputs, is_free: impl Fn(&RobotId) -> bool) {
        self.from_robots.retain(|robot, _| is_free(robot));
        let is_current = |version, graph: &Arc<Graph>| {
            inputs
                .fleet
                .graph(version)
                .is_some_and(|own| Arc::ptr_eq(own, graph))
        };
        self.parts
            .retain(|&version, parts| is_current(version, &parts.graph));
    }

    /// A robot that has not said where it is comes last.
    pub(super) fn seconds_to_start(
        &mut self,
        inputs: &Inputs,
        robot: &Robot,
        plan: &Plan,
        ground: Option<&Ground>,
    ) -> Result<f64, Reason> {
        let Some(first) = plan.moves().next() else {
            return Ok(0.0);
        };
        if let Some(ground) = ground {
            self.require_moves_connected(inputs, plan, ground)?;
        }
        let Some(spot) = inputs.observation(robot).spot() else {
            return Ok(f64::MAX);
        };
        let constraints = robot.within_speed_limit(Constraints::default());
        let Some(Ground { version, graph }) = ground else {
            let Place::Exactly(goal) = first.goal else {
                return Ok(f64::MAX);
            };
            return Ok(spot.distance(goal) / constraints.max_speed_mps.unwrap_or(DEFAULT_SPEED_MPS));
        };
        let goal = graph.node_of(inputs.fleet.place_on(graph, first.goal, Some(*version)))?;
        let seconds = self.times_from(robot, spot, graph, &constraints)?.to(goal);
        seconds.ok_or_else(|| {
            Reason::new(
                "no_route",
                "no open paths lead from the robot to the task's first place",
            )
        })
    }

    fn times_from(
        &mut self,
        robot: &Robot,
        spot: Spot,
        graph: &Arc<Graph>,
        constraints: &Constraints,
    ) -> Result<&TravelTimes, Reason> {
        let holds = |kept: &FromRobot| {
            Arc::ptr_eq(&kept.graph, graph) && kept.spot.distance(spot) < SAME_PLACE_METERS
        };
        if !self.from_robots.get(&robot.robot_id).is_some_and(holds) {
            let nodes = graph.network.nodes.len();
            if self.from_robots.len() * nodes > KEPT_NODES {
                self.from_robots.pop_last();
            }
            self.effort += nodes;
            let times = graph.travel_times(Place::Exactly(spot), constraints)?;
            self.from_robots.insert(
                robot.robot_id.clone(),
                FromRobot {
                    graph: graph.clone(),
                    spot,
                    times,
                },
            );
        }
        Ok(&self.from_robots[&robot.robot_id].times)
    }

    /// Refuses a plan whose moves can't be made one after the other, by any robot.
    pub(super) fn require_moves_connected(
        &mut self,
        inputs: &Inputs,
        plan: &Plan,
        ground: &Ground,
    ) -> Result<(), Reason> {
        let graph = &ground.graph;
        let mut previous = None;
        for planned in plan.moves().take(VETTED_MOVES) {
            let node = graph.node_of(inputs.fleet.place_on(
                graph,
                planned.goal,
                Some(ground.version),
            ))?;
            if let Some(from) = previous.replace(node)
                && !self.are_in_one_part(graph, from, node)
            {
                self.effort += graph.network.nodes.len();
                let place = |node: usize| Place::Element(graph.network.nodes[node].id);
                graph.way(place(from), place(node), &Constraints::default())?;
            }
        }
        Ok(())
    }

    fn are_in_one_part(&mut self, graph: &Arc<Graph>, one: usize, other: usize) -> bool {
        let version = graph.map.header.map_version_id;
        let parts = self.parts.entry(version).or_insert_with(|| Parts {
            graph: graph.clone(),
            numbers: graph.open_part_numbers(),
        });
        parts.numbers[one] == parts.numbers[other]
    }
}
