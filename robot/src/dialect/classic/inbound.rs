//! Decodes `classic` messages into commands.

use chrono::TimeDelta;
use retrace_contracts::{
    DecodeError,
    classic::{self, ToRobot},
    mission::{ActuateMode, GripState, Step, StepPayload},
    v1,
};

use crate::{
    command::{Command, Goal, SessionChange},
    dialect::{
        built_in_steps::{built_in_step, charge_step, fallback_step},
        incoming::{Incoming, Request},
    },
    grant::{Grant, Reach, ScheduledSpeed},
    motor::Actuator,
    notice::AckKind,
    route::{Route, RouteKind},
    runtime::Runtime,
    task::Assignment,
};

/// How long picking or dropping takes a robot with no grip.
const HANDLING_SECONDS: f64 = 1.0;
/// No time in a traffic schedule counts as farther ahead than this.
const MAX_SCHEDULE_MS: i64 = 60_000;

pub(in crate::dialect) const SUBSCRIBED_KINDS: &[&str] = &[
    "cmd.*",
    "cfg.*",
    "task.assign",
    "task.control",
    "route.assign",
    "route.update",
    "traffic.schedule",
];

pub(in crate::dialect) fn decode(
    robot: &Runtime,
    kind: &str,
    body: &[u8],
) -> Result<Incoming, DecodeError> {
    let envelope = ToRobot::decode(kind, body)?;
    let is_acknowledged = kind.starts_with("cmd.") || kind.starts_with("cfg.");
    Ok(Incoming {
        id: envelope.correlation_id,
        sent_at: envelope.timestamp,
        expires_at: envelope.expires_at,
        ack: is_acknowledged.then_some(AckKind::Command),
        request: request(robot, envelope.payload),
    })
}

fn request(robot: &Runtime, payload: ToRobot) -> Request {
    let command = match payload {
        ToRobot::Grip(grip) => Command::Actuate {
            actuator: Actuator::Grip,
            goal: Goal::Grip(grip.action),
        },
        ToRobot::Hoist(message) => actuate(Actuator::Hoist, message),
        ToRobot::Telescope(message) => actuate(Actuator::Telescope, message),
        ToRobot::Rotate(message) => actuate(Actuator::Rotate, message),
        ToRobot::CamToggle(toggle) => Command::ToggleCam(toggle.cam_side),
        ToRobot::Mode(message) => return set_mode(message),

        ToRobot::MotionLimits(limits) => Command::ApplySettings(drive_settings(limits)),
        ToRobot::RuntimeMode(config) => Command::SetRuntimeMode(config.runtime_mode),
        ToRobot::Features(flags) => Command::SetFeatures {
            telescope_enabled: flags.telescope_enabled,
        },

        ToRobot::TaskAssign(task) => Command::AssignTask(Assignment {
            task_id: task.task_id,
            steps: task_steps(robot, &task.task_type, task.parameters),
            map_version_id: task.map_version_id,
        }),
        ToRobot::TaskControl(control) => Command::ControlTask {
            task_id: control.task_id,
            action: control.action,
        },
        ToRobot::RouteAssign(route) => Command::Route(Route {
            id: route.route_id,
            segments: route.segments,
            kind: RouteKind::First,
        }),
        ToRobot::RouteUpdate(route) => Command::Route(Route {
            id: route.route_id,
            segments: route.segments,
            kind: RouteKind::Replacement,
        }),
        ToRobot::TrafficSchedule(schedule) => Command::Grant(grant(schedule)),
    };
    command.into()
}

fn actuate(actuator: Actuator, message: classic::Actuate) -> Command {
    let goal = match message.mode {
        ActuateMode::Target => Goal::Target(message.value),
        ActuateMode::Delta => Goal::Delta(message.value),
    };
    Command::Actuate { actuator, goal }
}

fn set_mode(message: classic::SetMode) -> Request {
    let session = match message.teach_enabled {
        Some(true) => SessionChange::Start {
            session_id: message.teach_session_id.unwrap_or_default(),
        },
        Some(false) => SessionChange::End,
        None => SessionChange::Keep,
    };
    Request::set_mode(&message.mode, session)
}

/// The runtime keeps its settings in the form of `v1`, whichever dialect it speaks.
fn drive_settings(limits: classic::MotionLimits) -> v1::Settings {
    let drive = v1::MoveLimits {
        speed_limit_mps: Some(limits.max_drive_speed),
        accel_limit_mps2: Some(limits.max_acceleration),
        decel_limit_mps2: Some(limits.max_deceleration),
    };
    let limits = v1::Limits {
        r#move: Some(drive),
        ..v1::Limits::default()
    };
    v1::Settings {
        limits: Some(limits),
        ..v1::Settings::default()
    }
}

fn task_steps(robot: &Runtime, task_type: &str, parameters: classic::TaskParameters) -> Vec<Step> {
    match task_type.to_ascii_uppercase().as_str() {
        "GO_TO_POINT" => vec![move_step("move", parameters.point_id)],
        "CHARGE" => vec![move_step("move", parameters.point_id), charge_step()],
        "PICK_DROP" => vec![
            move_step("to-pick", parameters.from_point_id),
            handling_step(robot, "pick", GripState::Close),
            move_step("to-drop", parameters.to_point_id),
            handling_step(robot, "drop", GripState::Open),
        ],
        other => match parameters.steps {
            Some(steps) => steps,
            None => vec![fallback_step(other)],
        },
    }
}

fn move_step(step_id: &str, point_id: Option<String>) -> Step {
    let payload = StepPayload {
        point_id,
        ..StepPayload::default()
    };
    built_in_step(step_id, "NAVIGATE", payload)
}

/// Picks or drops with the grip. A robot that has none waits instead.
fn handling_step(robot: &Runtime, step_id: &str, state: GripState) -> Step {
    if robot.has_actuator(Actuator::Grip) {
        let payload = StepPayload {
            state: Some(state),
            ..StepPayload::default()
        };
        built_in_step(step_id, "grip", payload)
    } else {
        let payload = StepPayload {
            seconds: Some(HANDLING_SECONDS),
            ..StepPayload::default()
        };
        built_in_step(step_id, "WAIT", payload)
    }
}

fn grant(schedule: classic::TrafficSchedule) -> Grant {
    let time_at = |offset_ms: i64| {
        schedule.generated_at + TimeDelta::milliseconds(offset_ms.clamp(0, MAX_SCHEDULE_MS))
    };
    let speed_at = |point: &classic::SchedulePoint| ScheduledSpeed {
        from: time_at(point.t_ms),
        mps: point.target_vel,
    };

    let reach = match schedule.granted_segments {
        Some(count) => Reach::Segments(count),
        None => Reach::Speeds(schedule.points.iter().map(speed_at).collect()),
    };
    Grant {
        route_id: schedule.route_id,
        reach,
        expires_at: time_at(schedule.horizon_ms),
    }
}
