//! Keeps track of the level that a robot is on, which most robots can't say themselves.
//!
//! The level is in the log, and a robot gets no grant on a new one before it is. So a leader that
//! takes over in the middle of a ride finds the robot in the cabin, and the lift says where that is.

use chrono::TimeDelta;

use super::{devices::answered_call, guidance::Guidance};
use crate::{
    control::{Decision, Inputs},
    device::DeviceRequests,
    map::{Graph, Level, Spot},
    robot::{Command, Robot, RobotLevel},
    traffic::Planner,
};

/// A change that has not shown up in the log after this long is proposed again.
const COMMIT_TIMEOUT: TimeDelta = TimeDelta::seconds(1);

/// The level of a graph that a robot is on. It differs from the one in the log if that is not on
/// this graph, if there is none yet, or if the robot names another.
pub(super) fn level_on(
    graph: &Graph,
    inputs: &Inputs,
    robot: &Robot,
    spot: Spot,
) -> Option<RobotLevel> {
    let map = &graph.map;
    if map.header.level_count == 0 {
        return None;
    }
    let logged = || map.level_named(&robot.level.as_ref()?.name);
    let likeliest = || map.level_at(graph.likeliest_elevation(spot));
    let level = named_by_robot(graph, inputs, robot)
        .or_else(logged)
        .or_else(likeliest);
    level.map(RobotLevel::from)
}

/// A vehicle that has a map for each floor says which it is on.
fn named_by_robot<'a>(graph: &'a Graph, inputs: &Inputs, robot: &Robot) -> Option<&'a Level> {
    robot.vehicle()?;
    let (_, map_id) = inputs.observation(robot).state.map_id.as_ref()?;
    graph.map.level_with_map_id(map_id)
}

impl Guidance {
    /// A robot gets a new route on each level. It knows only `x` and `y`, and could mistake a later
    /// part of its old route for one that it has passed on another.
    pub(super) fn observe_level(&mut self, level: Option<RobotLevel>) {
        if level == self.level {
            return;
        }
        self.level = level;
        for course in self.course.iter_mut().chain(&mut self.proposal) {
            course.lose_track();
        }
    }

    /// The decision that puts the robot's true level into the log, if that has another.
    pub(super) fn record_level(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Option<Decision> {
        let (level, lift_name) = self.true_level(planner, inputs, robot);
        if level == robot.level {
            self.level_proposed_at = None;
            return None;
        }
        if inputs.is_too_soon(self.level_proposed_at, COMMIT_TIMEOUT) {
            return None;
        }
        self.level_proposed_at = Some(inputs.now);

        inputs.decide(|transaction| {
            if let Some(task) = inputs.fleet.work_of(&robot.robot_id) {
                transaction.correlate_with(&task.correlation_id);
            }
            // The lift may be called elsewhere before this commits.
            if let Some(name) = lift_name {
                transaction.rely_on::<DeviceRequests>(name)?;
            }
            transaction.execute::<Robot>(&robot.robot_id, Command::SetLevel(level))
        })
    }

    /// With the name of the lift that has taken it there, if one has.
    fn true_level<'a>(
        &self,
        planner: &'a Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> (Option<RobotLevel>, Option<&'a String>) {
        let graph = planner.graph();
        if self.level != robot.level || named_by_robot(graph, inputs, robot).is_some() {
            return (self.level.clone(), None);
        }

        if let Some(elevation_meters) = planner.elevation_driven_to(&self.robot_id) {
            return (
                graph.map.level_at(elevation_meters).map(RobotLevel::from),
                None,
            );
        }
        if robot.simulation.is_none()
            && let Some(index) = planner.lift_around(&self.robot_id)
            && let lift = &graph.network.building.devices[index]
            && let Some(call) = answered_call(inputs, lift)
            && let Some(level) = call
                .level
                .as_ref()
                .and_then(|name| graph.map.level_named(name))
        {
            return (Some(level.into()), Some(&lift.name));
        }
        (self.level.clone(), None)
    }
}
