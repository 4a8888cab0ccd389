//! Drives the body: it turns on the spot at sharp corners, and otherwise steers for the next point.

use std::{
    collections::VecDeque,
    f64::consts::{FRAC_PI_2, PI, TAU},
};

use retrace_contracts::mission::Pose;

use crate::servo::Limits;

const TURN_RPS: f64 = FRAC_PI_2;
const ARRIVED_METERS: f64 = 0.003;
const ARRIVED_RAD: f64 = 0.003;
/// It stops for a corner that is sharper than this.
const GENTLE_RAD: f64 = 0.25;

pub(crate) fn wrap(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Waypoint {
    pub(crate) x: f64,
    pub(crate) y: f64,
    /// On the way to it.
    pub(crate) speed_limit: f64,
    /// Which segment of a route it lies on.
    pub(crate) segment: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Drive {
    pub(crate) limits: Limits,
    pub(crate) waypoints: VecDeque<Waypoint>,
    /// The heading to take after the last waypoint.
    pub(crate) heading_rad: Option<f64>,
    /// Linear and angular speed, and for how long.
    pub(crate) jog: Option<(f64, f64, f64)>,
    pub(crate) linear_mps: f64,
    pub(crate) angular_rps: f64,
    pub(crate) wanted_mps: f64,
}

/// How far, and how fast, something else allows it to go.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    pub(crate) meters: f64,
    pub(crate) mps: f64,
}

impl Allowance {
    pub(crate) const ANY: Self = Self {
        meters: f64::MAX,
        mps: f64::MAX,
    };
}

impl Drive {
    pub(crate) fn is_busy(&self) -> bool {
        !self.waypoints.is_empty()
            || self.heading_rad.is_some()
            || self.jog.is_some()
            || self.linear_mps != 0.0
            || self.angular_rps != 0.0
    }

    /// Forgets where it was going. It still brakes within its limits.
    pub(crate) fn halt(&mut self) {
        (self.waypoints, self.heading_rad, self.jog) = Default::default();
    }

    pub(crate) fn go_to(
        &mut self,
        x: f64,
        y: f64,
        heading_rad: Option<f64>,
        speed_limit: Option<f64>,
    ) {
        self.halt();
        self.waypoints.push_back(Waypoint {
            x,
            y,
            speed_limit: speed_limit.unwrap_or(f64::MAX),
            segment: None,
        });
        self.heading_rad = heading_rad;
    }

    pub(crate) fn step(&mut self, pose: Pose, held: bool, allowance: Allowance, dt: f64) {
        let (linear, angular) = match self.jog.take().filter(|(.., seconds)| *seconds > 0.0) {
            Some((linear, angular, seconds)) => {
                self.jog = Some((linear, angular, seconds - dt));
                (linear, angular)
            }
            None => self.steer(pose, allowance, dt),
        };
        self.wanted_mps = if held {
            0.0
        } else {
            linear.min(self.limits.speed)
        };
        self.linear_mps = self.limits.ramp(self.linear_mps, self.wanted_mps, dt);
        self.angular_rps = if held && self.linear_mps == 0.0 {
            0.0
        } else {
            angular.clamp(-TURN_RPS, TURN_RPS)
        };
    }

    fn steer(&mut self, pose: Pose, allowance: Allowance, dt: f64) -> (f64, f64) {
        let lag_seconds = self.limits.lag_seconds;
        while let Some(next) = self.waypoints.front() {
            let (dx, dy) = (next.x - pose.x, next.y - pose.y);
            let (distance, off_course) = (dx.hypot(dy), wrap(dy.atan2(dx) - pose.heading_rad));
            // At speed it passes a point within a tick, or between two readings. At rest it does not turn round for the
            // last centimetre.
            let passed = distance < self.linear_mps.abs() * dt + ARRIVED_METERS
                || (distance < self.linear_mps.abs() * lag_seconds + 0.01
                    && off_course.abs() > GENTLE_RAD);
            if passed {
                self.waypoints.pop_front();
                continue;
            }
            let aligned = off_course.abs()
                < if self.linear_mps > 0.05 {
                    3.0 * GENTLE_RAD
                } else {
                    0.02
                };
            let linear = if aligned {
                self.safe_speed(pose)
                    .min(self.limits.stoppable(allowance.meters.min(1e6)))
                    .min(allowance.mps)
            } else {
                0.0
            };
            return (
                linear,
                if aligned || self.linear_mps.abs() <= 0.05 {
                    off_course / lag_seconds
                } else {
                    0.0
                },
            );
        }
        let turn = self
            .heading_rad
            .map_or(0.0, |heading| wrap(heading - pose.heading_rad));
        if turn.abs() < ARRIVED_RAD {
            self.heading_rad = None;
            return (0.0, 0.0);
        }
        (0.0, turn / lag_seconds)
    }

    /// The speed from which it can keep each limit ahead, and stop at the next sharp corner.
    fn safe_speed(&self, pose: Pose) -> f64 {
        let (mut from, mut course, mut ahead, mut speed) =
            ((pose.x, pose.y), None, 0.0, self.limits.speed);
        for point in &self.waypoints {
            let (dx, dy) = (point.x - from.0, point.y - from.1);
            if dx.hypot(dy) < 1e-6 {
                continue;
            }
            if course.is_some_and(|course: f64| wrap(dy.atan2(dx) - course).abs() > GENTLE_RAD)
                || self.limits.stoppable(ahead) > speed
            {
                break;
            }
            speed = speed.min(
                point
                    .speed_limit
                    .min(speed)
                    .hypot(self.limits.stoppable(ahead)),
            );
            (from, course, ahead) = ((point.x, point.y), Some(dy.atan2(dx)), ahead + dx.hypot(dy));
        }
        speed.min(self.limits.stoppable(ahead))
    }
}
