//! What a new traffic controller inherits from an earlier leader.
//!
//! Grants are not in the log, so a new controller can't know how far each robot was allowed to go.
//! It assumes the worst: a robot that may still be driving holds all of its route that a grant
//! could reach, until it has been seen at rest.

use std::sync::Arc;

use super::{GRANT_LIFETIME, Guidances, SETTLING_TIME, course::Course, guidance::Guidance};
use crate::{
    DateTime, RobotId,
    control::Inputs,
    map::{Route, Segment, Spot},
    traffic::{LOOK_AHEAD_METERS, Planner},
};

/// How far a grant can reach, if it was given just after the robot's last pose.
const GRANT_REACH_METERS: f64 = 2.0 * LOOK_AHEAD_METERS;

/// Whether it is too early to plan. Inherited grants have to run out before it is known where
/// every robot will stand.
pub(super) fn must_wait(guidances: &Guidances, took_over_at: DateTime, now: DateTime) -> bool {
    let settled_at = took_over_at + GRANT_LIFETIME + SETTLING_TIME;
    now < settled_at
        && guidances
            .values()
            .any(|guidance| guidance.has_inherited_grant)
}

impl Guidance {
    /// If an earlier controller may have let the robot drive, reserves the next of its route.
    pub(super) fn inherit_grant(
        &mut self,
        planner: &mut Planner,
        inputs: &Inputs,
        spot: Spot,
        took_over_at: DateTime,
    ) {
        let Some(route) = inherited_route(inputs, &self.robot_id, took_over_at) else {
            return;
        };
        planner.assume_granted(&self.robot_id, &segments_within_reach(route, spot));
        self.has_inherited_grant = true;
        self.grants.expire_at = Some(took_over_at + GRANT_LIFETIME);
        self.course = Some(Course::inherited(route.clone(), took_over_at));
    }
}

/// The route on which a robot may have had a grant when this controller took over.
fn inherited_route<'a>(
    inputs: &'a Inputs,
    robot_id: &RobotId,
    took_over_at: DateTime,
) -> Option<&'a Arc<Route>> {
    let route = inputs.fleet.last_routes.get(robot_id)?;
    if route.estimated_start_time >= took_over_at {
        return None;
    }

    // If the route is of an earlier task, that had ended by the time the last one was assigned.
    let last_task = inputs.fleet.last_task_of(robot_id)?;
    let route_ended_by = if route.task_id == Some(last_task.task_id) {
        last_task.finished_at
    } else {
        last_task.assigned_at
    };
    if let Some(ended_by) = route_ended_by
        && let Some((seen_at, _)) = inputs.observations.of(robot_id).state.pose
        && seen_at > ended_by + GRANT_LIFETIME + SETTLING_TIME
    {
        // The robot has been seen at rest since.
        return None;
    }
    Some(route)
}

/// The segment that the robot is on, and those after it that a grant could reach.
fn segments_within_reach(route: &Route, spot: Spot) -> Vec<Segment> {
    let Some(progress) = route.progress(spot) else {
        return Vec::new();
    };
    let mut within_reach = vec![route.segments[progress.segment].clone()];
    let mut meters = 0.0;
    for segment in &route.segments[progress.segment + 1..] {
        if meters >= GRANT_REACH_METERS {
            break;
        }
        meters += segment.length_meters;
        within_reach.push(segment.clone());
    }
    within_reach
}
