//! Whether a plan fits a robot, and how long it would take there.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use strum::IntoEnumIterator;
use utoipa::ToSchema;

use super::{Action, FlatStep, Move, Plan};
use crate::{
    Fault, Faults, Refusal,
    robot::{
        Actuator, GripState, Motor, Pose, Robot, Settings, Snapshot, TURN_DEG_PER_SEC, turn_rad,
    },
};

/// Assumed of a robot that has not reported its speed limit.
const DEFAULT_SPEED_MPS: f64 = 1.0;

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

impl FlatStep {
    /// A nested step is pointed at through the step that leads to it, and told by its path.
    fn pointer(&self, field: &str) -> String {
        if self.path.len() == 1 {
            format!("/steps/{}/{field}", self.root_index)
        } else {
            format!("/steps/{}", self.root_index)
        }
    }

    fn check(&self, robot: &Robot, settings: &Settings, faults: &mut Faults) {
        let driven = self.step.action.actuation().map(|(actuator, target)| {
            (
                actuator,
                format!("payload/{}", actuator.target_field()),
                target.value(),
            )
        });
        let expected = self.step.expectations().flat_map(|(place, expected)| {
            expected.positions().map(move |(actuator, field, value)| {
                (actuator, format!("{place}/expected/{field}"), Some(value))
            })
        });
        let mut reported = HashSet::new();
        for (actuator, field, value) in driven.into_iter().chain(expected) {
            let pointer = self.pointer(&field);
            if !reported.insert((actuator, value.map(f64::to_bits))) {
                continue;
            }
            if let Some(fault) = robot.require(actuator, &pointer, faults) {
                fault.path.clone_from(&self.path);
            } else if let Some((value, limit)) =
                value.and_then(|value| Some((value, settings.motor(actuator).overrun(value)?)))
            {
                faults
                    .beyond(
                        &pointer,
                        "limit_exceeded",
                        &format!("the {actuator} position"),
                        value,
                        limit,
                    )
                    .path
                    .clone_from(&self.path);
            }
        }
        if let Action::MoveToPoint(Move {
            speed_mps: Some(speed),
            ..
        }) = self.step.action
            && let Some(limit) = settings.drive().speed.filter(|limit| speed > *limit)
        {
            faults
                .beyond(
                    &self.pointer("payload/speedMps"),
                    "limit_exceeded",
                    "the speed",
                    speed,
                    limit,
                )
                .path
                .clone_from(&self.path);
        }
        if matches!(self.step.action, Action::CamToggle(_)) && !robot.capabilities().has_cam_toggle
        {
            faults
                .add(
                    &self.pointer("type"),
                    "capability_missing",
                    "the robot has no camera toggle",
                )
                .path
                .clone_from(&self.path);
        }
    }
}

impl Plan {
    /// Checks capabilities and limits. A step that is reached many times is reported once.
    pub fn check(&self, robot: &Robot, faults: &mut Faults) {
        let (settings, mut seen) = (robot.settings(), HashSet::new());
        for flat in self.steps.iter().filter(|flat| {
            seen.insert(
                flat.path
                    .last()
                    .map(|hop| (hop.mission_id, hop.version, &hop.step_id)),
            )
        }) {
            flat.check(robot, &settings, faults);
        }
    }

    pub fn fits(&self, robot: &Robot) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        self.check(robot, &mut faults);
        faults.or(())
    }
}

impl DryRun {
    /// Times each step from `start` on. `faults` are those that were found before there was a plan.
    pub fn of(plan: Option<&Plan>, robot: &Robot, start: &Snapshot, mut faults: Faults) -> Self {
        let positions = Actuator::iter()
            .filter_map(|actuator| Some((actuator, start.position(actuator)?)))
            .collect();
        let mut clock = Clock {
            settings: robot.settings(),
            pose: start.pose,
            positions,
            unknown: BTreeSet::new(),
        };
        if let Some(plan) = plan {
            plan.check(robot, &mut faults);
        }
        let steps: Vec<TimedStep> = plan
            .iter()
            .flat_map(|plan| plan.steps.iter())
            .map(|flat| {
                let seconds = clock
                    .time(&flat.step.action)
                    .max(flat.step.required_time_seconds.unwrap_or(0.0));
                TimedStep {
                    step: flat.clone(),
                    estimated_seconds: (seconds * 1000.0).round() / 1000.0,
                }
            })
            .collect();
        let mut warnings = Faults::default();
        for (code, detail) in clock.unknown {
            warnings.add("", code, detail);
        }
        let total_seconds = steps.iter().map(|step| step.estimated_seconds).sum();
        Self {
            ok: faults.is_empty(),
            steps,
            total_seconds,
            faults: faults.into_list(),
            warnings: warnings.into_list(),
        }
    }
}

/// Follows a robot through a plan. For a move it turns on the spot, drives straight, and turns again.
struct Clock {
    settings: Settings,
    pose: Option<Pose>,
    positions: HashMap<Actuator, f64>,
    unknown: BTreeSet<(&'static str, String)>,
}

impl Clock {
    fn time(&mut self, action: &Action) -> f64 {
        if let Action::MoveToPoint(to) = action {
            return self.drive(to);
        }
        let Some((actuator, target)) = action.actuation() else {
            return 0.0;
        };
        let motor = self.settings.motor(actuator);
        if motor.min.and(motor.max).and(motor.speed).is_none() {
            self.unknown.insert((
                "limit_unknown",
                format!(
                    "the robot has not reported its {actuator} limits, so they were not checked"
                ),
            ));
        }
        let end = target.state.and_then(|state| {
            if state == GripState::Open {
                motor.max
            } else {
                motor.min
            }
        });
        let Some(to) = target.value().or(end) else {
            return 0.0;
        };
        let from = self.positions.insert(actuator, to).unwrap_or(0.0);
        motor.seconds(to - from).unwrap_or(0.0)
    }

    fn drive(&mut self, to: &Move) -> f64 {
        let drive = self.settings.drive();
        if drive.speed.is_none() {
            self.unknown.insert((
                "limit_unknown",
                format!("the robot has not reported its speed limit, so {DEFAULT_SPEED_MPS} m/s was assumed"),
            ));
        }
        let target = to.x.zip(to.y).map(|(x, y)| Pose {
            x,
            y,
            heading_rad: to.heading_rad.unwrap_or(0.0),
        });
        let (Some(from), Some(target)) = (std::mem::replace(&mut self.pose, target), target) else {
            self.unknown.insert((
                "pose_unknown",
                "a move from or to an unknown place was not timed".into(),
            ));
            return 0.0;
        };
        let distance = from.distance(target);
        let course = if distance > 0.01 {
            (target.y - from.y).atan2(target.x - from.x)
        } else {
            from.heading_rad
        };
        let heading_rad = to.heading_rad.unwrap_or(course);
        self.pose = Some(Pose {
            heading_rad,
            ..target
        });
        let speed = drive
            .speed
            .unwrap_or(DEFAULT_SPEED_MPS)
            .min(to.speed_mps.unwrap_or(f64::MAX));
        let turning = (turn_rad(from.heading_rad, course) + turn_rad(course, heading_rad))
            .to_degrees()
            / TURN_DEG_PER_SEC;
        turning
            + Motor {
                speed: Some(speed),
                ..drive
            }
            .seconds(distance)
            .unwrap_or(0.0)
    }
}
