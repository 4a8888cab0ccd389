//! Tells a robot how far along its route it may go, whenever that changes and before it lapses.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{
    GRANT_LIFETIME,
    course::{AT_END_METERS, Course},
    guidance::Guidance,
};
use crate::{
    DateTime, ElementId, RouteId,
    control::{Inputs, Message, SendContext},
    map::{Graph, Route, Spot},
    robot::{Grant, GrantEnd, Robot, RobotCommand},
    traffic::{PlanStatus, Planner},
};

/// Grants that have not changed are sent again this often.
const RENEWAL_INTERVAL: TimeDelta = TimeDelta::milliseconds(400);

/// What one robot has been granted.
#[derive(Default)]
pub(super) struct Grants {
    /// When the last grant that let the robot move lapses.
    pub(super) expire_at: Option<DateTime>,
    last_sent: Vec<Extent>,
    last_sent_at: Option<DateTime>,
    /// The routes that the log has left behind, and that the robot may still be driving on.
    former_routes: Vec<FormerRoute>,
}

struct FormerRoute {
    route: Arc<Route>,
    /// When the last grant on it lapses.
    expires_at: DateTime,
}

/// How far a grant reaches.
#[derive(PartialEq)]
struct Extent {
    route_id: RouteId,
    segments: usize,
}

impl Extent {
    fn of(grant: &Grant) -> Self {
        Self {
            route_id: grant.route_id,
            segments: grant.segments,
        }
    }
}

impl Grants {
    /// Notes that no more grants come for a route. The robot may not have heard of that, so if it
    /// has to stop before the last one lapses, it is told so on this route too.
    pub(super) fn leave_behind(&mut self, route: Arc<Route>) {
        if let Some(expires_at) = self.expire_at {
            self.former_routes.push(FormerRoute { route, expires_at });
        }
    }
}

impl Guidance {
    /// The messages with the robot's grants, if those have changed or are due to be renewed.
    pub(super) fn renew_grants(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Vec<Message> {
        let Some(plan_status) = planner.plan_status(&self.robot_id) else {
            return Vec::new();
        };
        let grants = self.current_grants(planner.graph(), &plan_status, inputs, robot);
        let extents: Vec<Extent> = grants.iter().map(Extent::of).collect();
        let is_unchanged = extents == self.grants.last_sent;
        if is_unchanged && inputs.is_too_soon(self.grants.last_sent_at, RENEWAL_INTERVAL) {
            return Vec::new();
        }

        self.grants.last_sent = extents;
        self.grants.last_sent_at = Some(inputs.now);
        if plan_status.permitted > 0 {
            self.grants.expire_at = Some(inputs.now + GRANT_LIFETIME);
        }
        encode(grants, inputs, robot)
    }

    /// One grant for each route that the robot may be following.
    fn current_grants(
        &mut self,
        graph: &Graph,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Vec<Grant> {
        let Some(spot) = inputs.spot_of(robot) else {
            return Vec::new();
        };
        let mut grants = Vec::new();

        let former_routes = &mut self.grants.former_routes;
        former_routes.retain(|former| former.expires_at >= inputs.now);
        if plan_status.halted || plan_status.is_endangered {
            for former in former_routes {
                grants.push(stop_grant(graph, &former.route, spot));
            }
        }

        // The robot may switch to a proposed route at any moment, so that is granted too.
        for course in self.course.iter().chain(&self.proposal) {
            let is_at_end =
                course.segments_passed(plan_status) >= Some(course.route.segments.len());
            if is_at_end && spot.distance(course.route.end()) > AT_END_METERS {
                continue;
            }

            let may_go = plan_status.permitted > 0 || (is_at_end && plan_status.reserved == 0);
            if may_go && let Some(grant) = driving_grant(course, plan_status, inputs, robot) {
                grants.push(grant);
            } else if let Some(grant) = waiting_grant(course, plan_status) {
                grants.push(grant);
            } else {
                grants.push(stop_grant(graph, &course.route, spot));
            }
        }
        grants
    }
}

/// Lets the robot drive the steps that the planner permits.
fn driving_grant(
    course: &Course,
    plan_status: &PlanStatus,
    inputs: &Inputs,
    robot: &Robot,
) -> Option<Grant> {
    let route = &course.route;
    let passed = course.segments_passed(plan_status)?;
    let end = passed + plan_status.permitted;
    let granted = route.segments.get(passed..end)?;

    let hold_at = match granted.last() {
        Some(last) if last.to_node_id != ElementId::OFF_PATHS => last.to_node_id,
        Some(_) | None => route.goal_node_id,
    };
    let enter = granted.last().map(|last| GrantEnd {
        path_id: last.path_id,
        node_id: hold_at,
    });
    let meters_left = plan_status.permitted_meters - meters_driven_since_pose(inputs, robot);
    let speeds_mps = granted.iter().map(|segment| segment.speed_mps);

    Some(Grant {
        route_id: route.route_id,
        segments: end,
        enter,
        hold_at,
        meters: meters_left.max(0.0),
        speed_mps: speeds_mps.reduce(f64::min).unwrap_or(0.0),
        is_last: end == route.segments.len(),
    })
}

/// An estimate, from the last speed that the robot reported.
fn meters_driven_since_pose(inputs: &Inputs, robot: &Robot) -> f64 {
    let state = &inputs.observation(robot).state;
    let seconds = match state.pose {
        Some((seen_at, _)) => (inputs.now - seen_at).as_seconds_f64(),
        None => 0.0,
    };
    match state.linear_mps {
        Some((_, speed)) => speed.abs() * seconds,
        None => 0.0,
    }
}

/// Lets a robot that waits at a node come right up to it. One that is being stopped gets none.
fn waiting_grant(course: &Course, plan_status: &PlanStatus) -> Option<Grant> {
    let passed = course.segments_passed(plan_status)?;
    if plan_status.reserved > 0 || passed == 0 {
        return None;
    }
    let last_passed = course.route.segments.get(passed - 1)?;
    Some(Grant {
        route_id: course.route_id(),
        segments: passed,
        enter: None,
        hold_at: last_passed.to_node_id,
        meters: 0.0,
        speed_mps: 0.0,
        is_last: false,
    })
}

/// Tells the robot to stand still where it is.
fn stop_grant(graph: &Graph, route: &Route, spot: Spot) -> Grant {
    Grant {
        route_id: route.route_id,
        segments: 0,
        enter: None,
        hold_at: graph.nearest(spot).unwrap_or(route.goal_node_id),
        meters: 0.0,
        speed_mps: 0.0,
        is_last: false,
    }
}

/// A grant that the robot's dialect refuses is left out.
fn encode(grants: Vec<Grant>, inputs: &Inputs, robot: &Robot) -> Vec<Message> {
    let adapter = inputs.adapter(robot);
    let mut ids = inputs.id_source();
    let mut context = SendContext {
        robot,
        now: inputs.now,
        lifetime: GRANT_LIFETIME,
        repeats: None,
        ids: &mut ids,
    };

    let mut messages = Vec::new();
    for grant in grants {
        if let Ok(encoded) = adapter.encode(&RobotCommand::Grant(grant), &mut context) {
            messages.extend(encoded);
        }
    }
    messages
}
