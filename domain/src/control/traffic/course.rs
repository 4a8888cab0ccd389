//! A robot's course: a route, and which of the planner's steps its segments are.
//!
//! The planner counts the steps that a robot has finished, and each step is one segment. So the
//! count at which a route began is enough to tell how far along that route the robot is.

use std::sync::Arc;

use crate::{
    DateTime, RobotId, RouteId,
    control::Inputs,
    map::{Graph, Place, Route, Segment},
    robot::Robot,
    task::Task,
    traffic::{PlanStatus, Planner},
};

/// A robot that is this close to the end of its route still has its grant for the last of it.
pub(super) const AT_END_METERS: f64 = 0.15;

pub(super) struct Course {
    pub(super) route: Arc<Route>,
    /// How many steps the robot had finished when it began the route. `None` if its place on the
    /// route is not known, as after it has been placed anew on the way.
    began_at_step: Option<usize>,
    /// When the route was last sent to the robot, or proposed to the log.
    pub(super) sent_at: DateTime,
    /// How often the route has been sent to the robot again.
    pub(super) repeats: u32,
}

impl Course {
    /// For a route that begins where the robot's plan does.
    pub(super) fn starting_now(route: Arc<Route>, plan_status: &PlanStatus, now: DateTime) -> Self {
        Self {
            route,
            began_at_step: Some(plan_status.finished),
            sent_at: now,
            repeats: 0,
        }
    }

    /// For a route that the robot began under an earlier controller.
    pub(super) fn inherited(route: Arc<Route>, took_over_at: DateTime) -> Self {
        Self {
            route,
            began_at_step: None,
            sent_at: took_over_at,
            repeats: 0,
        }
    }

    pub(super) fn route_id(&self) -> RouteId {
        self.route.route_id
    }

    /// Whether it is known how far along the route the robot is.
    pub(super) fn is_tracked(&self) -> bool {
        self.began_at_step.is_some()
    }

    /// From now on the course shares no step with any plan, so the robot gets a new route.
    pub(super) fn lose_track(&mut self) {
        self.began_at_step = None;
    }

    /// How many of its segments lie behind the robot.
    pub(super) fn segments_passed(&self, plan_status: &PlanStatus) -> Option<usize> {
        Some(plan_status.finished - self.began_at_step?)
    }

    pub(super) fn segments_ahead(&self, plan_status: &PlanStatus) -> Option<&[Segment]> {
        let passed = self.segments_passed(plan_status)?;
        self.route.segments.get(passed..)
    }

    /// How many steps of the robot's plan, from the first on, lie on this course.
    pub(super) fn steps_shared_with_plan(
        &self,
        planner: &Planner,
        robot_id: &RobotId,
        plan_status: &PlanStatus,
    ) -> usize {
        match self.segments_ahead(plan_status) {
            Some(ahead) => planner.steps_in_common(robot_id, ahead),
            None => 0,
        }
    }

    /// Where the course leads, on the graph that is driven on.
    ///
    /// The route alone does not always say. With no segments, it does not tell an exact goal from
    /// its node. And on another version of the map, a point may be served from another node.
    pub(super) fn goal(&self, graph: &Graph, inputs: &Inputs, robot: &Robot, task: &Task) -> Place {
        let route = &self.route;
        let is_on_this_version = route.map_version_id == graph.map.header.map_version_id;
        if is_on_this_version && !route.segments.is_empty() {
            return route.destination();
        }

        let fleet = &inputs.fleet;
        let elevation_meters = robot.elevation_meters();
        match goal_of_routed_move(graph, inputs, task, elevation_meters) {
            Some(goal) => fleet.place_on(graph, goal, task.map_version_id),
            None => fleet.place_on(graph, route.destination(), Some(route.map_version_id)),
        }
    }
}

/// The goal of the move for which the task was last given a route.
fn goal_of_routed_move(
    graph: &Graph,
    inputs: &Inputs,
    task: &Task,
    elevation_meters: f64,
) -> Option<Place> {
    let plan = inputs.fleet.plan_of(task).ok()?;
    let step_id = task.routed_step_id.as_deref()?;
    Some(
        plan.move_named(step_id)?
            .goal_on(&graph.map, elevation_meters),
    )
}
