//! A dry run: whether a robot would be given a plan, and how long each step would take it.
//!
//! The times are estimates that know no map and no traffic. For a move the robot turns on the spot,
//! drives straight, and turns again.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use strum::IntoEnumIterator;
use utoipa::ToSchema;

use super::{Action, FlatStep, Move, Plan, Target};
use crate::{
    Fault, Faults,
    robot::{Actuator, GripState, Pose, Robot, Settings, Snapshot, TURN_DEG_PER_SEC, turn_rad},
};

/// Assumed of a robot that has not reported its speed limit.
const DEFAULT_SPEED_MPS: f64 = 1.0;
/// A move of up to this length is a turn on the spot.
const ON_THE_SPOT_METERS: f64 = 0.01;

#[derive(Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DryRun {
    /// Whether the robot would be given the mission.
    pub ok: bool,
    pub steps: Vec<TimedStep>,
    pub total_seconds: f64,
    pub faults: Vec<Fault>,
    /// What could not be checked or timed.
    pub warnings: Vec<Fault>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimedStep {
    #[serde(flatten)]
    step: FlatStep,
    estimated_seconds: f64,
}

impl DryRun {
    /// Times each step from `start` on. `faults` are those that were found before there was a plan.
    pub fn of(plan: Option<&Plan>, robot: &Robot, start: &Snapshot, mut faults: Faults) -> Self {
        let mut estimator = Estimator::new(robot, start);
        let mut steps = Vec::new();
        if let Some(plan) = plan {
            plan.check(robot, &mut faults);
            for flat in plan.steps.iter() {
                steps.push(estimator.time_step(flat));
            }
        }

        Self {
            ok: faults.is_empty(),
            total_seconds: steps.iter().map(|step| step.estimated_seconds).sum(),
            steps,
            faults: faults.into_list(),
            warnings: estimator.into_warnings(),
        }
    }
}

/// Follows a robot through a plan.
struct Estimator {
    settings: Settings,
    /// Where the steps so far leave the robot, if that is known.
    pose: Option<Pose>,
    positions: HashMap<Actuator, f64>,
    /// A set, so that a warning is given once however many steps it concerns.
    warnings: BTreeSet<Warning>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Warning {
    code: &'static str,
    detail: String,
}

impl Estimator {
    fn new(robot: &Robot, start: &Snapshot) -> Self {
        let mut positions = HashMap::new();
        for actuator in Actuator::iter() {
            if let Some(position) = start.position(actuator) {
                positions.insert(actuator, position);
            }
        }
        Self {
            settings: robot.settings(),
            pose: start.pose,
            positions,
            warnings: BTreeSet::new(),
        }
    }

    fn time_step(&mut self, flat: &FlatStep) -> TimedStep {
        let action = &flat.step.action;
        let action_seconds = if let Action::MoveToPoint(to) = action {
            self.time_move(to)
        } else if let Some((actuator, target)) = action.actuation() {
            self.time_actuation(actuator, target)
        } else {
            0.0
        };

        let required_seconds = flat.step.required_time_seconds.unwrap_or(0.0);
        TimedStep {
            step: flat.clone(),
            estimated_seconds: round_to_milliseconds(action_seconds.max(required_seconds)),
        }
    }

    fn time_actuation(&mut self, actuator: Actuator, target: &Target) -> f64 {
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

        let from = self.positions.get(&actuator).copied().unwrap_or(0.0);
        self.positions.insert(actuator, to);
        motor.seconds(to - from).unwrap_or(0.0)
    }

    fn time_move(&mut self, to: &Move) -> f64 {
        let mut drive = self.settings.drive();
        if drive.speed.is_none() {
            let detail = format!(
                "the robot has not reported its speed limit, so {DEFAULT_SPEED_MPS} m/s was assumed"
            );
            self.warn("limit_unknown", detail);
        }
        let speed_limit = drive.speed.unwrap_or(DEFAULT_SPEED_MPS);
        drive.speed = Some(speed_limit.min(to.speed_mps.unwrap_or(f64::MAX)));

        let goal = goal_of(to);
        let (Some(start), Some(goal)) = (self.pose, goal) else {
            self.pose = goal;
            let detail = "a move from or to an unknown place was not timed";
            self.warn("pose_unknown", detail.to_owned());
            return 0.0;
        };

        let distance = start.distance(goal);
        let course_rad = if distance > ON_THE_SPOT_METERS {
            (goal.y - start.y).atan2(goal.x - start.x)
        } else {
            start.heading_rad
        };
        let heading_rad = to.heading_rad.unwrap_or(course_rad);
        self.pose = Some(Pose {
            heading_rad,
            ..goal
        });

        let turns_rad = turn_rad(start.heading_rad, course_rad) + turn_rad(course_rad, heading_rad);
        let turning_seconds = turns_rad.to_degrees() / TURN_DEG_PER_SEC;
        let driving_seconds = drive.seconds(distance).unwrap_or(0.0);
        turning_seconds + driving_seconds
    }

    fn warn(&mut self, code: &'static str, detail: String) {
        self.warnings.insert(Warning { code, detail });
    }

    fn into_warnings(self) -> Vec<Fault> {
        let mut faults = Faults::default();
        for warning in self.warnings {
            faults.add("", warning.code, warning.detail);
        }
        faults.into_list()
    }
}

/// Where a move ends, if it gives coordinates.
fn goal_of(to: &Move) -> Option<Pose> {
    Some(Pose {
        x: to.x?,
        y: to.y?,
        heading_rad: to.heading_rad.unwrap_or(0.0),
    })
}

fn round_to_milliseconds(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
