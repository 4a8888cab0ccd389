//! Tells a robot how far along its route it may go, whenever that changes and before it lapses.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{
    GRANT_LIFETIME,
    guidance::{AT_END_METERS, Course, Guidance},
};
use crate::{
    DateTime, ElementId, RouteId,
    control::{Inputs, Message, Sending},
    map::Route,
    robot::{Grant, GrantEnd, Robot, RobotCommand},
    traffic::{Planner, Standing},
};

const RENEWAL: TimeDelta = TimeDelta::milliseconds(400);

#[derive(Default)]
pub(super) struct Grants {
    /// When the last grant that let the robot move lapses.
    pub(super) expire_at: Option<DateTime>,
    /// What was last sent: how many segments of which routes.
    sent: Vec<(RouteId, usize)>,
    sent_at: Option<DateTime>,
    /// The route of a task that has ended while the robot may still drive.
    revoked: Option<Arc<Route>>,
}

impl Grants {
    pub(super) fn revoke(&mut self, route: Arc<Route>) {
        self.revoked = Some(route);
    }
}

impl Guidance {
    pub(super) fn renew_grants(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Vec<Message> {
        let Some(standing) = planner.standing(&self.id) else {
            return Vec::new();
        };
        let grants = self.grants_now(planner, &standing, inputs, robot);
        let extents: Vec<(RouteId, usize)> = grants
            .iter()
            .map(|grant| (grant.route_id, grant.segments))
            .collect();
        if extents == self.grants.sent
            && self
                .grants
                .sent_at
                .is_some_and(|at| inputs.now - at < RENEWAL)
        {
            return Vec::new();
        }
        self.grants.sent = extents;
        self.grants.sent_at = Some(inputs.now);
        if standing.permitted > 0 {
            self.grants.expire_at = Some(inputs.now + GRANT_LIFETIME);
        }
        let mut ids = inputs.id_source();
        let mut sending = Sending {
            robot,
            now: inputs.now,
            lifetime: GRANT_LIFETIME,
            repeats: None,
            ids: &mut ids,
        };
        let encode = |grant| {
            inputs
                .adapter(robot)
                .encode(&RobotCommand::Grant(grant), &mut sending)
                .unwrap_or_default()
        };
        grants.into_iter().flat_map(encode).collect()
    }

    /// The robot may switch to a proposed route at any moment, so that is granted too.
    fn grants_now(
        &mut self,
        planner: &Planner,
        standing: &Standing,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Vec<Grant> {
        let Some(spot) = inputs.observation(robot).spot() else {
            return Vec::new();
        };
        let stand_still = |route: &Route| Grant {
            route_id: route.route_id,
            segments: 0,
            enter: None,
            hold_at: planner.graph().nearest(spot).unwrap_or(route.goal_node_id),
            meters: 0.0,
            speed_mps: 0.0,
            is_last: false,
        };
        self.grants
            .revoked
            .take_if(|_| !standing.halted || self.grants.expire_at < Some(inputs.now));
        let mut grants: Vec<Grant> = self
            .grants
            .revoked
            .iter()
            .map(|route| stand_still(route))
            .collect();
        for course in self.course.iter().chain(&self.proposal) {
            let at_end = course.passed(standing) >= Some(course.route.segments.len());
            if at_end && spot.distance(course.route.end()) > AT_END_METERS {
                continue;
            }
            let may_go = standing.permitted > 0 || (at_end && standing.reserved == 0);
            let grant = may_go
                .then(|| grant_along(course, standing, inputs, robot))
                .flatten();
            grants.push(grant.unwrap_or_else(|| {
                waiting_grant(course, standing).unwrap_or_else(|| stand_still(&course.route))
            }));
        }
        grants
    }
}

/// A robot that waits at a node may still come right up to it. One that is being stopped may not go on at all.
fn waiting_grant(course: &Course, standing: &Standing) -> Option<Grant> {
    let passed = course.passed(standing).filter(|_| standing.reserved == 0)?;
    let reached = course.route.segments.get(passed.checked_sub(1)?)?;
    Some(Grant {
        route_id: course.route.route_id,
        segments: passed,
        enter: None,
        hold_at: reached.to_node_id,
        meters: 0.0,
        speed_mps: 0.0,
        is_last: false,
    })
}

fn grant_along(
    course: &Course,
    standing: &Standing,
    inputs: &Inputs,
    robot: &Robot,
) -> Option<Grant> {
    let route = &course.route;
    let passed = course.passed(standing)?;
    let granted = route.segments.get(passed..passed + standing.permitted)?;
    let last_node = granted
        .last()
        .map(|last| last.to_node_id)
        .filter(|&node| node != ElementId::OFF_PATHS);

    let state = &inputs.observation(robot).state;
    let seconds_since_pose = state
        .pose
        .map_or(0.0, |(at, _)| (inputs.now - at).as_seconds_f64());
    let driven_since_pose = state
        .linear_mps
        .map_or(0.0, |(_, speed)| speed.abs() * seconds_since_pose);
    Some(Grant {
        route_id: route.route_id,
        segments: passed + granted.len(),
        enter: granted.last().map(|last| GrantEnd {
            path_id: last.path_id,
            node_id: last_node.unwrap_or(route.goal_node_id),
        }),
        hold_at: last_node.unwrap_or(route.goal_node_id),
        meters: (standing.permitted_meters - driven_since_pose).max(0.0),
        speed_mps: granted
            .iter()
            .map(|segment| segment.speed_mps)
            .reduce(f64::min)
            .unwrap_or(0.0),
        is_last: passed + granted.len() == route.segments.len(),
    })
}
