//! Drives the body along waypoints: it turns on the spot at sharp corners, and otherwise steers for
//! the next waypoint.
//!
//! It asks for no more speed than it can shed before the next sharp corner, the last waypoint or
//! the end of its allowance.

use std::{collections::VecDeque, f64::consts::FRAC_PI_2};

use retrace_contracts::mission::{Point, Pose};

use crate::{
    geometry::{bearing, distance, position_of, wrap_angle},
    servo::{Limits, Motion},
};

const MAX_TURN_RPS: f64 = FRAC_PI_2;
const ARRIVED_METERS: f64 = 0.003;
const ARRIVED_RAD: f64 = 0.003;
/// It does not turn round for a waypoint that is this near.
const NEAR_MISS_METERS: f64 = 0.01;
/// Waypoints that are closer together than this are one place, with no direction between them.
const SAME_PLACE_METERS: f64 = 1e-6;
/// It stops for a corner that is sharper than this.
const GENTLE_CORNER_RAD: f64 = 0.25;
/// Up to this speed it counts as standing, and may turn on the spot.
const STANDING_MPS: f64 = 0.05;
/// It sets off only when it faces the next waypoint this closely.
const SET_OFF_WITHIN_RAD: f64 = 0.02;
/// Under way, it keeps going while it faces the next waypoint this closely.
const KEEP_GOING_WITHIN_RAD: f64 = 3.0 * GENTLE_CORNER_RAD;
/// Keeps an unlimited allowance from overflowing the braking formula.
const MAX_ALLOWANCE_METERS: f64 = 1e6;

#[derive(Clone, Copy)]
pub(crate) struct Waypoint {
    pub(crate) position: Point,
    /// The limit on the way to this waypoint.
    pub(crate) speed_limit_mps: f64,
    /// The index of the route segment that it lies on. A straight move has none.
    pub(crate) segment: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Velocity {
    pub(crate) linear_mps: f64,
    /// In radians a second.
    pub(crate) angular_rps: f64,
}

impl Velocity {
    pub(crate) const ZERO: Self = Self {
        linear_mps: 0.0,
        angular_rps: 0.0,
    };

    pub(crate) fn is_zero(self) -> bool {
        self.linear_mps == 0.0 && self.angular_rps == 0.0
    }
}

/// How far, and how fast, traffic control lets the robot go.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub(crate) meters: f64,
    pub(crate) mps: f64,
}

impl Allowance {
    pub(crate) const UNLIMITED: Self = Self {
        meters: f64::MAX,
        mps: f64::MAX,
    };
    pub(crate) const STOP: Self = Self {
        meters: 0.0,
        mps: 0.0,
    };

    pub(crate) fn is_stop(self) -> bool {
        self.meters.min(self.mps) == 0.0
    }
}

/// Motion by hand, which ends by itself.
struct Jog {
    velocity: Velocity,
    seconds_left: f64,
}

/// The controller of the wheels.
#[derive(Default)]
pub(crate) struct Drive {
    pub(crate) limits: Limits,
    /// The heading to take after the last waypoint.
    pub(crate) final_heading_rad: Option<f64>,
    /// The velocity that goes to the PLC.
    pub(crate) velocity: Velocity,
    /// The speed that it is accelerating or braking to.
    pub(crate) target_mps: f64,
    waypoints: VecDeque<Waypoint>,
    jog: Option<Jog>,
}

impl Drive {
    pub(crate) fn is_busy(&self) -> bool {
        !self.waypoints.is_empty()
            || self.final_heading_rad.is_some()
            || self.jog.is_some()
            || !self.velocity.is_zero()
    }

    /// The route segment of the next waypoint.
    pub(crate) fn current_segment(&self) -> Option<usize> {
        self.waypoints.front()?.segment
    }

    /// The length of the way from `start` through the waypoints, for as long as they are
    /// `included`.
    pub(crate) fn meters_ahead(&self, start: Point, included: impl Fn(&Waypoint) -> bool) -> f64 {
        let mut from = start;
        let mut meters = 0.0;
        for waypoint in &self.waypoints {
            if !included(waypoint) {
                break;
            }
            meters += distance(from, waypoint.position);
            from = waypoint.position;
        }
        meters
    }

    /// Forgets where it was going. It still brakes within its limits.
    pub(crate) fn halt(&mut self) {
        self.waypoints.clear();
        self.final_heading_rad = None;
        self.jog = None;
    }

    pub(crate) fn follow(&mut self, waypoints: &[Waypoint]) {
        self.halt();
        self.waypoints.extend(waypoints);
    }

    /// Drives on to one more waypoint after those that it has.
    pub(crate) fn append(&mut self, waypoint: Waypoint) {
        self.waypoints.push_back(waypoint);
    }

    /// Drives a straight line.
    pub(crate) fn go_to(
        &mut self,
        goal: Point,
        heading_rad: Option<f64>,
        speed_limit_mps: Option<f64>,
    ) {
        self.follow(&[Waypoint {
            position: goal,
            speed_limit_mps: speed_limit_mps.unwrap_or(f64::MAX),
            segment: None,
        }]);
        self.final_heading_rad = heading_rad;
    }

    pub(crate) fn jog(&mut self, velocity: Velocity, seconds: f64) {
        self.halt();
        self.jog = Some(Jog {
            velocity,
            seconds_left: seconds,
        });
    }

    /// Sets the velocity for the next tick, given where the robot is.
    pub(crate) fn step(
        &mut self,
        pose: Pose,
        motion: Motion,
        allowance: Allowance,
        tick_seconds: f64,
    ) {
        let wanted = match self.continue_jog(tick_seconds) {
            Some(velocity) => velocity,
            None => self.steer(pose, allowance, tick_seconds),
        };

        self.target_mps = match motion {
            Motion::Allowed => wanted.linear_mps.min(self.limits.speed),
            Motion::Held => 0.0,
        };
        let linear_mps = self
            .limits
            .ramp(self.velocity.linear_mps, self.target_mps, tick_seconds);

        // A robot that is held keeps steering until it stands.
        let angular_rps = if motion == Motion::Held && linear_mps == 0.0 {
            0.0
        } else {
            wanted.angular_rps.clamp(-MAX_TURN_RPS, MAX_TURN_RPS)
        };
        self.velocity = Velocity {
            linear_mps,
            angular_rps,
        };
    }

    /// The velocity of the jog, while there is one with time left.
    fn continue_jog(&mut self, tick_seconds: f64) -> Option<Velocity> {
        let jog = self.jog.as_mut()?;
        if jog.seconds_left > 0.0 {
            jog.seconds_left -= tick_seconds;
            return Some(jog.velocity);
        }
        self.jog = None;
        None
    }

    /// The velocity that leads to the first waypoint not yet passed, or else to the final heading.
    fn steer(&mut self, pose: Pose, allowance: Allowance, tick_seconds: f64) -> Velocity {
        let position = position_of(pose);
        while let Some(next) = self.waypoints.front() {
            let meters = distance(position, next.position);
            let off_course_rad = wrap_angle(bearing(position, next.position) - pose.heading_rad);
            if !self.has_passed(meters, off_course_rad, tick_seconds) {
                return self.head_for_waypoint(position, off_course_rad, allowance);
            }
            self.waypoints.pop_front();
        }
        self.turn_to_final_heading(pose)
    }

    /// At speed it passes a waypoint within a tick, or between two readings of its pose. At rest it
    /// does not turn round for the last centimetre.
    fn has_passed(&self, meters: f64, off_course_rad: f64, tick_seconds: f64) -> bool {
        let speed = self.velocity.linear_mps.abs();
        let arrives_this_tick = meters < speed * tick_seconds + ARRIVED_METERS;
        let is_near = meters < speed * self.limits.lag_seconds + NEAR_MISS_METERS;
        arrives_this_tick || (is_near && off_course_rad.abs() > GENTLE_CORNER_RAD)
    }

    fn head_for_waypoint(
        &self,
        position: Point,
        off_course_rad: f64,
        allowance: Allowance,
    ) -> Velocity {
        let angular_rps = off_course_rad / self.limits.lag_seconds;
        let max_off_course_rad = if self.velocity.linear_mps > STANDING_MPS {
            KEEP_GOING_WITHIN_RAD
        } else {
            SET_OFF_WITHIN_RAD
        };

        if off_course_rad.abs() < max_off_course_rad {
            let allowed_meters = allowance.meters.min(MAX_ALLOWANCE_METERS);
            let within_allowance = self.limits.speed_to_stop_within(allowed_meters);
            let linear_mps = self
                .safe_speed(position)
                .min(within_allowance)
                .min(allowance.mps);
            Velocity {
                linear_mps,
                angular_rps,
            }
        } else if self.velocity.linear_mps.abs() <= STANDING_MPS {
            Velocity {
                linear_mps: 0.0,
                angular_rps,
            }
        } else {
            // It brakes in a straight line before it turns on the spot.
            Velocity::ZERO
        }
    }

    fn turn_to_final_heading(&mut self, pose: Pose) -> Velocity {
        let Some(heading_rad) = self.final_heading_rad else {
            return Velocity::ZERO;
        };

        let turn_rad = wrap_angle(heading_rad - pose.heading_rad);
        if turn_rad.abs() < ARRIVED_RAD {
            self.final_heading_rad = None;
            return Velocity::ZERO;
        }
        Velocity {
            linear_mps: 0.0,
            angular_rps: turn_rad / self.limits.lag_seconds,
        }
    }

    /// The speed from which it can keep each limit ahead, and stop at the next sharp corner.
    fn safe_speed(&self, position: Point) -> f64 {
        let mut speed = self.limits.speed;
        let mut from = position;
        let mut meters_ahead = 0.0;
        let mut previous_course: Option<f64> = None;

        for waypoint in &self.waypoints {
            let leg_meters = distance(from, waypoint.position);
            if leg_meters < SAME_PLACE_METERS {
                continue;
            }

            let course = bearing(from, waypoint.position);
            let is_sharp_corner = previous_course
                .is_some_and(|previous| wrap_angle(course - previous).abs() > GENTLE_CORNER_RAD);
            let stopping_speed = self.limits.speed_to_stop_within(meters_ahead);
            let is_beyond_braking_distance = stopping_speed > speed;
            if is_sharp_corner || is_beyond_braking_distance {
                break;
            }

            // Braking over a distance takes a fixed amount off the square of the speed.
            let leg_limit = waypoint.speed_limit_mps.min(speed);
            speed = speed.min(leg_limit.hypot(stopping_speed));

            from = waypoint.position;
            meters_ahead += leg_meters;
            previous_course = Some(course);
        }
        speed.min(self.limits.speed_to_stop_within(meters_ahead))
    }
}
