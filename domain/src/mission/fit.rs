//! Whether a plan fits a robot: the robot has every actuator that it uses, and no step goes beyond
//! the robot's limits.

use std::collections::HashSet;

use super::{Action, FlatStep, Plan};
use crate::{
    Faults, Refusal,
    robot::{Actuator, Robot, Settings},
};

impl Plan {
    /// Checks capabilities and limits. A step that is reached many times is reported once.
    pub fn check(&self, robot: &Robot, faults: &mut Faults) {
        let settings = robot.settings();
        let mut checked = HashSet::new();

        for flat in self.steps.iter() {
            let origin = flat
                .path
                .last()
                .map(|hop| (hop.mission_id, hop.version, &hop.step_id));
            let is_new = checked.insert(origin);
            if is_new {
                check_actuators(flat, robot, &settings, faults);
                check_speed(flat, &settings, faults);
                check_camera(flat, robot, faults);
            }
        }
    }

    /// Refuses with all that [`Plan::check`] finds.
    pub fn fits(&self, robot: &Robot) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        self.check(robot, &mut faults);
        faults.require_none()
    }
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

        let pointer = pointer_to(flat, &field);
        if let Some(fault) = robot.require(actuator, &pointer, faults) {
            fault.path = flat.path.clone();
        } else if let Some(position) = position
            && let Some(limit) = settings.motor(actuator).overrun(position)
        {
            let what = format!("the {actuator} position");
            let fault = faults.add_over_limit(&pointer, "limit_exceeded", &what, position, limit);
            fault.path = flat.path.clone();
        }
    }
}

fn check_speed(flat: &FlatStep, settings: &Settings, faults: &mut Faults) {
    if let Action::MoveToPoint(to) = &flat.step.action
        && let Some(speed) = to.speed_mps
        && let Some(limit) = settings.drive().speed
        && speed > limit
    {
        let pointer = pointer_to(flat, "payload/speedMps");
        let fault = faults.add_over_limit(&pointer, "limit_exceeded", "the speed", speed, limit);
        fault.path = flat.path.clone();
    }
}

fn check_camera(flat: &FlatStep, robot: &Robot, faults: &mut Faults) {
    if matches!(flat.step.action, Action::CamToggle(_)) && !robot.capabilities().has_cam_toggle {
        let pointer = pointer_to(flat, "type");
        let detail = "the robot has no camera toggle";
        let fault = faults.add(&pointer, "capability_missing", detail);
        fault.path = flat.path.clone();
    }
}

/// The JSON pointer into the outermost mission. For a nested step it stops at the call that leads
/// there, and the fault's path tells the rest.
fn pointer_to(flat: &FlatStep, field: &str) -> String {
    let is_own_step = flat.path.len() == 1;
    if is_own_step {
        format!("/steps/{}/{field}", flat.root_index)
    } else {
        format!("/steps/{}", flat.root_index)
    }
}
