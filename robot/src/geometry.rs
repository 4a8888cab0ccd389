//! Angles, distances and changes of frame in the plane.

use std::f64::consts::{PI, TAU};

use retrace_contracts::mission::{Point, Pose};

/// Keeps a line of no length from causing a division by zero.
const MIN_SQUARED_LENGTH: f64 = 1e-12;

/// The same angle, between -π and π.
pub(crate) fn wrap_angle(rad: f64) -> f64 {
    (rad + PI).rem_euclid(TAU) - PI
}

pub(crate) fn position_of(pose: Pose) -> Point {
    Point {
        x: pose.x,
        y: pose.y,
    }
}

pub(crate) fn distance(from: Point, to: Point) -> f64 {
    (to.x - from.x).hypot(to.y - from.y)
}

/// The heading that leads from one point to the other.
pub(crate) fn bearing(from: Point, to: Point) -> f64 {
    (to.y - from.y).atan2(to.x - from.x)
}

/// The distance from `point` to the nearest place on the line between `start` and `end`.
pub(crate) fn distance_to_line(point: Point, start: Point, end: Point) -> f64 {
    let dx = end.x - start.x;
    let dy = end.y - start.y;
    let squared_length = (dx * dx + dy * dy).max(MIN_SQUARED_LENGTH);

    let projection = (point.x - start.x) * dx + (point.y - start.y) * dy;
    let share = (projection / squared_length).clamp(0.0, 1.0);
    let nearest = Point {
        x: start.x + share * dx,
        y: start.y + share * dy,
    };
    distance(point, nearest)
}

/// `local`, which is relative to `frame`, in the coordinates that `frame` is in.
pub(crate) fn compose(frame: Pose, local: Pose) -> Pose {
    let (sin, cos) = frame.heading_rad.sin_cos();
    Pose {
        x: frame.x + cos * local.x - sin * local.y,
        y: frame.y + sin * local.x + cos * local.y,
        heading_rad: wrap_angle(frame.heading_rad + local.heading_rad),
    }
}

/// `pose` as it is seen from `frame`. This is the inverse of [`compose`].
pub(crate) fn relative(frame: Pose, pose: Pose) -> Pose {
    let (sin, cos) = frame.heading_rad.sin_cos();
    let dx = pose.x - frame.x;
    let dy = pose.y - frame.y;
    Pose {
        x: cos * dx + sin * dy,
        y: cos * dy - sin * dx,
        heading_rad: wrap_angle(pose.heading_rad - frame.heading_rad),
    }
}
