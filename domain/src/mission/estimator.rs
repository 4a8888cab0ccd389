//! Estimates how long each step takes a robot, with no traffic in mind.

use std::collections::{BTreeMap, BTreeSet};

use strum::IntoEnumIterator;

use super::{
    Action, FlatStep, Move, Target,
    drive_time::{Corner, corners_of, drive},
};
use crate::{
    Fault, Faults, Refusal,
    map::{Constraints, Graph, Place, Segment, Spot},
    robot::{Actuator, GripState, Pose, Robot, Settings, Snapshot},
};

/// Assumed of a robot that has not reported its speed limit.
const DEFAULT_SPEED_MPS: f64 = 1.0;
/// Each route is a search of the map. Later moves are timed as straight lines.
const MAX_ROUTES: usize = 200;

/// Where the steps so far most likely leave the robot.
#[derive(Clone, Default)]
pub(super) struct Posture {
    pose: Option<Pose>,
    /// That of its level, once it has moved.
    elevation_meters: Option<f64>,
    positions: BTreeMap<Actuator, f64>,
}

impl Posture {
    pub(super) fn of(start: &Snapshot) -> Self {
        let known_position = |actuator| Some((actuator, start.position(actuator)?));
        Self {
            pose: start.pose,
            elevation_meters: None,
            positions: Actuator::iter().filter_map(known_position).collect(),
        }
    }
}

pub(super) struct Estimator<'a> {
    robot: &'a Robot,
    settings: Settings,
    graph: Option<&'a Graph>,
    route_count: usize,
    /// A set, so that a warning is given once however many steps it concerns.
    warnings: BTreeSet<Warning>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Warning {
    code: &'static str,
    detail: String,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(robot: &'a Robot, graph: Option<&'a Graph>) -> Self {
        Self {
            robot,
            settings: robot.settings(),
            graph,
            route_count: 0,
            warnings: BTreeSet::new(),
        }
    }

    /// A move to which no way leads is a fault.
    pub(super) fn time_step(
        &mut self,
        flat: &FlatStep,
        posture: &mut Posture,
        faults: &mut Faults,
    ) -> f64 {
        let action = &flat.step.action;
        let action_seconds = if let Action::MoveToPoint(to) = action {
            self.time_move(to, posture).unwrap_or_else(|refusal| {
                let fault = faults.add("", refusal.code, refusal.detail);
                flat.source.locate(fault, "payload", &flat.path);
                0.0
            })
        } else if let Some((actuator, target)) = action.actuation() {
            self.time_actuation(actuator, target, posture)
        } else {
            0.0
        };

        let required_seconds = flat.step.required_time_seconds.unwrap_or(0.0);
        round_to_milliseconds(action_seconds.max(required_seconds))
    }

    fn time_actuation(
        &mut self,
        actuator: Actuator,
        target: &Target,
        posture: &mut Posture,
    ) -> f64 {
        let motor = self.settings.motor(actuator);
        if motor.min.is_none() || motor.max.is_none() || motor.speed.is_none() {
            let detail = format!(
                "the robot has not reported its {actuator} limits, so they were not checked"
            );
            self.warn("limit_unknown", detail);
        }

        let end_of_travel = match target.state {
            Some(GripState::Open) => motor.max,
            Some(GripState::Close) => motor.min,
            None => None,
        };
        let Some(to) = target.value().or(end_of_travel) else {
            return 0.0;
        };

        let from = posture.positions.insert(actuator, to).unwrap_or(0.0);
        motor.seconds(to - from).unwrap_or(0.0)
    }

    fn time_move(&mut self, to: &Move, posture: &mut Posture) -> Result<f64, Refusal> {
        let wheels = self.settings.drive();
        if wheels.speed.is_none() {
            let detail = format!(
                "the robot has not reported its speed limit, so {DEFAULT_SPEED_MPS} m/s was assumed"
            );
            self.warn("limit_unknown", detail);
        }
        let speed_limit = wheels.speed.unwrap_or(DEFAULT_SPEED_MPS);
        let speed_mps = speed_limit.min(to.speed_mps.unwrap_or(f64::MAX));

        let start = posture.pose.take();
        let elevation_meters = posture
            .elevation_meters
            .unwrap_or(self.robot.elevation_meters());
        let place = self.place_of(to, elevation_meters)?;
        let goal = self.spot_of(place)?;
        posture.elevation_meters = goal.map(|spot| spot.z);
        posture.pose = goal.map(|Spot { x, y, .. }| Pose {
            x,
            y,
            heading_rad: to.heading_rad.unwrap_or(0.0),
        });
        let (Some(start), Some(goal), Some(place)) = (start, goal, place) else {
            self.warn(
                "pose_unknown",
                "a move from or to an unknown place was not timed",
            );
            return Ok(0.0);
        };

        let start_spot = Spot::from(start).at_elevation(elevation_meters);
        let segments = self.way(start_spot, place, speed_mps)?;
        let mut corners = corners_of(&segments);
        corners.push(Corner {
            spot: goal,
            speed_mps,
        });
        let driven = drive(start, &corners, to.heading_rad, wheels);
        posture.pose = Some(driven.end);

        let at_devices: f64 = segments.iter().map(|segment| segment.wait_seconds).sum();
        Ok(driven.seconds + at_devices)
    }

    /// The goal of a move that sets out at this elevation.
    fn place_of(&self, to: &Move, elevation_meters: f64) -> Result<Option<Place>, Refusal> {
        let elevation_meters = match (&to.level, self.graph) {
            (Some(name), Some(graph)) => graph.map.require_level("", name)?.elevation_meters,
            (Some(_), None) | (None, _) => elevation_meters,
        };
        Ok(to.goal().map(|place| place.at_elevation(elevation_meters)))
    }

    fn spot_of(&self, place: Option<Place>) -> Result<Option<Spot>, Refusal> {
        match (place, self.graph) {
            (Some(Place::Exactly(spot)), _) => Ok(Some(spot)),
            (Some(place), Some(graph)) => graph.spot_of(place).map(Some),
            (Some(_), None) | (None, _) => Ok(None),
        }
    }

    /// It has no segments if the robot drives straight.
    fn way(&mut self, start: Spot, goal: Place, speed_mps: f64) -> Result<Vec<Segment>, Refusal> {
        let Some(graph) = self.graph else {
            return Ok(Vec::new());
        };
        self.route_count += 1;
        if self.route_count > MAX_ROUTES {
            let detail =
                format!("the moves after the first {MAX_ROUTES} were timed as straight lines");
            self.warn("route_not_planned", detail);
            return Ok(Vec::new());
        }

        let constraints = Constraints {
            max_speed_mps: Some(speed_mps),
            ..Constraints::default()
        };
        let constraints = self.robot.constrain(constraints, self.robot.lading());
        graph.quickest_way(Place::Exactly(start), goal, &constraints)
    }

    pub(super) fn warn(&mut self, code: &'static str, detail: impl Into<String>) {
        let detail = detail.into();
        self.warnings.insert(Warning { code, detail });
    }

    pub(super) fn into_warnings(self) -> Vec<Fault> {
        let mut faults = Faults::default();
        for warning in self.warnings {
            faults.add("", warning.code, warning.detail);
        }
        faults.into_list()
    }
}

fn round_to_milliseconds(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
