//! Whether a plan fits a robot: the robot has every actuator that it uses, and no step goes beyond
//! the robot's limits.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{Action, FlatStep, Plan};
use crate::{
    Faults, Refusal,
    program::Program,
    robot::{Actuator, Robot, Settings},
};

impl Plan {
    /// Checks capabilities and limits. What is wrong with a step that is reached many times is
    /// reported once.
    pub fn check(&self, robot: &Robot, faults: &mut Faults) {
        let settings = robot.settings();
        let mut checked = HashSet::new();

        for flat in self.steps.iter() {
            let written = flat.path.last();
            let origin = written.map(|hop| (hop.mission_id, hop.version, &hop.step_id));
            let is_new = checked.insert((origin, Demands::of(flat)));
            if is_new {
                check_actuators(flat, robot, &settings, faults);
                check_speed(flat, &settings, faults);
                check_camera(flat, robot, faults);
            }
        }
    }

    /// Two plans with the same fingerprint fit the same robots.
    pub(crate) fn fingerprint_of_demands(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for flat in self.steps.iter() {
            Demands::of(flat).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Refuses with all that [`Plan::check`] finds.
    pub fn fits(&self, robot: &Robot) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        self.check(robot, &mut faults);
        faults.require_none()
    }
}

impl Program {
    /// Checks every step that it may come to.
    pub fn check(&self, robot: &Robot, takes_custom_actions: bool, faults: &mut Faults) {
        self.robot_steps.check(robot, faults);
        if self.has_custom_actions && !takes_custom_actions {
            faults.absorb("/steps", Refusal::unsupported("`action` step"));
        }
    }
}

/// All that decides whether a step fits a robot. Numbers are given by their bits.
#[derive(PartialEq, Eq, Hash)]
struct Demands {
    positions: Vec<(Actuator, Option<u64>)>,
    speed_mps: Option<u64>,
    needs_camera: bool,
}

impl Demands {
    fn of(flat: &FlatStep) -> Self {
        let uses = actuator_uses(flat).into_iter();
        Self {
            positions: uses
                .map(|used| (used.actuator, used.position.map(f64::to_bits)))
                .collect(),
            speed_mps: speed_of(flat).map(f64::to_bits),
            needs_camera: matches!(flat.step.action, Action::CamToggle(_)),
        }
    }
}

fn speed_of(flat: &FlatStep) -> Option<f64> {
    let Action::MoveToPoint(to) = &flat.step.action else {
        return None;
    };
    to.speed_mps
}

/// A step drives an actuator, or expects it to be somewhere.
struct ActuatorUse {
    actuator: Actuator,
    /// Absent if the step gives a grip state or a teach point instead.
    position: Option<f64>,
    /// Where the step's JSON says so.
    field: String,
}

fn actuator_uses(flat: &FlatStep) -> Vec<ActuatorUse> {
    let mut uses = Vec::new();
    if let Some((actuator, target)) = flat.step.action.actuation() {
        uses.push(ActuatorUse {
            actuator,
            position: target.value(),
            field: format!("payload/{}", actuator.target_field()),
        });
    }
    for expected in flat.step.expected_positions() {
        uses.push(ActuatorUse {
            actuator: expected.actuator,
            position: Some(expected.position),
            field: expected.field,
        });
    }
    uses
}

fn check_actuators(flat: &FlatStep, robot: &Robot, settings: &Settings, faults: &mut Faults) {
    let mut checked = HashSet::new();
    for ActuatorUse {
        actuator,
        position,
        field,
    } in actuator_uses(flat)
    {
        // A step often verifies the position that it drives to, which should be one fault.
        let is_new = checked.insert((actuator, position.map(f64::to_bits)));
        if !is_new {
            continue;
        }

        if let Some(fault) = robot.require(actuator, &flat.source.pointer_to(&field), faults) {
            fault.path = flat.path.clone();
        } else if let Some(position) = position
            && !flat.is_guessed(&field)
            && let Some(limit) = settings.motor(actuator).overrun(position)
        {
            let what = format!("the {actuator} position");
            let fault = faults.add_over_limit("", "limit_exceeded", &what, position, limit);
            flat.source.locate(fault, &field, &flat.path);
        }
    }
}

fn check_speed(flat: &FlatStep, settings: &Settings, faults: &mut Faults) {
    let field = "payload/speedMps";
    if let Some(speed) = speed_of(flat)
        && !flat.is_guessed(field)
        && let Some(limit) = settings.drive().speed
        && speed > limit
    {
        let fault = faults.add_over_limit("", "limit_exceeded", "the speed", speed, limit);
        flat.source.locate(fault, field, &flat.path);
    }
}

fn check_camera(flat: &FlatStep, robot: &Robot, faults: &mut Faults) {
    if matches!(flat.step.action, Action::CamToggle(_)) && !robot.capabilities().has_cam_toggle {
        let code = robot.code_for_what_it_lacks();
        let fault = faults.add("", code, "the robot has no camera toggle");
        flat.source.locate(fault, "type", &flat.path);
    }
}
