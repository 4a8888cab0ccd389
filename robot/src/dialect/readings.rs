//! The robot's state as both dialects report it.
//!
//! Numbers are rounded, because sensors have no more digits than this, and fewer compress better.

use retrace_contracts::mission::{Pose, RouteSegment};

use crate::{
    motor::{Actuator, Motor},
    route::Route,
    runtime::Runtime,
    safety,
};

const POSE_DIGITS: i32 = 4;
const SPEED_DIGITS: i32 = 3;
const DISTANCE_DIGITS: i32 = 3;
const BATTERY_DIGITS: i32 = 1;
const POSITION_DIGITS: i32 = 0;
const PROGRESS_DIGITS: i32 = 4;

fn rounded(value: f64, digits: i32) -> f64 {
    let scale = 10_f64.powi(digits);
    // Adding zero turns -0.0 into 0.0.
    (value * scale).round() / scale + 0.0
}

pub(super) fn rounded_speed(speed: f64) -> f64 {
    rounded(speed, SPEED_DIGITS)
}

pub(super) fn rounded_distance(meters: f64) -> f64 {
    rounded(meters, DISTANCE_DIGITS)
}

pub(super) fn rounded_progress(share: f64) -> f64 {
    rounded(share, PROGRESS_DIGITS)
}

pub(super) fn pose(robot: &Runtime) -> Pose {
    let pose = robot.localization.pose;
    Pose {
        x: rounded(pose.x, POSE_DIGITS),
        y: rounded(pose.y, POSE_DIGITS),
        heading_rad: rounded(pose.heading_rad, POSE_DIGITS),
    }
}

pub(super) fn linear_mps(robot: &Runtime) -> f64 {
    rounded_speed(robot.drive.velocity.linear_mps)
}

pub(super) fn battery_pct(robot: &Runtime) -> f64 {
    rounded(robot.inputs.battery_pct, BATTERY_DIGITS)
}

/// `None` for an actuator that the robot does not have.
pub(super) fn position(robot: &Runtime, actuator: Actuator) -> Option<f64> {
    if !robot.has_actuator(actuator) {
        return None;
    }
    Some(rounded(robot.inputs.positions[actuator], POSITION_DIGITS))
}

pub(super) fn nearest_obstacle_meters(robot: &Runtime) -> Option<f64> {
    safety::nearest_obstacle_meters(&robot.inputs, &robot.config.lidar)
}

/// The status of a task that has not ended.
pub(super) fn task_status(robot: &Runtime) -> &'static str {
    if robot.is_run_held() {
        "PAUSED"
    } else {
        "RUNNING"
    }
}

pub(super) fn motor_name(motor: Motor) -> String {
    motor.name().to_ascii_uppercase()
}

/// The segment of its route that a robot is on.
pub(super) struct RoutePosition<'a> {
    pub(super) route: &'a Route,
    pub(super) segment_index: usize,
    pub(super) segment: &'a RouteSegment,
}

/// Past the last waypoint, a robot counts as being on the last segment.
pub(super) fn route_position(robot: &Runtime) -> Option<RoutePosition<'_>> {
    let route = robot.current_route()?;
    let last_segment = route.segments.len().checked_sub(1);
    let segment_index = robot.drive.current_segment().or(last_segment)?;
    Some(RoutePosition {
        route,
        segment_index,
        segment: &route.segments[segment_index],
    })
}
