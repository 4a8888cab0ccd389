//! Decodes `v1` messages into commands.

use chrono::{DateTime, Utc};
use retrace_contracts::{
    DecodeError,
    mission::{ActuateMode, Step, StepPayload, TaskAction},
    v1::{self, Axis, ToRobot},
};

use super::reports::route_request_id;
use crate::{
    command::{Command, Goal, Jog, JogAxis, SessionChange, TeachCommand},
    dialect::{
        built_in_steps::{built_in_step, charge_step, fallback_step},
        incoming::{Incoming, Request},
    },
    grant::{Grant, Reach},
    motor::{Actuator, Motor},
    notice::AckKind,
    route::{Route, RouteKind},
    runtime::Runtime,
    task::Assignment,
};

const MS_PER_SECOND: f64 = 1000.0;

pub(in crate::dialect) const SUBSCRIBED_KINDS: &[&str] = &[
    "cmd",
    "teach.control",
    "settings.apply",
    "settings.reset",
    "settings.anchors",
    "task.assign",
    "task.cancel",
    "task.control",
    "route.response",
    "traffic.control",
];

pub(in crate::dialect) fn decode(
    robot: &Runtime,
    kind: &str,
    body: &[u8],
) -> Result<Incoming, DecodeError> {
    let envelope = ToRobot::decode(kind, body)?;
    let ack = match kind {
        "cmd" | "teach.control" => Some(AckKind::Command),
        "settings.apply" | "settings.reset" => Some(AckKind::Settings),
        _ => None,
    };
    Ok(Incoming {
        id: envelope.message_id.clone(),
        sent_at: envelope.ts,
        expires_at: envelope.expires_at,
        ack,
        request: request(robot, envelope),
    })
}

fn request(robot: &Runtime, envelope: v1::Envelope<ToRobot>) -> Request {
    match envelope.payload {
        ToRobot::TeachStart(v1::SessionRef { session_id }) => {
            TeachCommand::Start { session_id }.into()
        }
        ToRobot::TeachStop(v1::SessionRef { session_id }) => {
            TeachCommand::Stop { session_id }.into()
        }
        ToRobot::Jog(message) => TeachCommand::Jog(jog(message)).into(),
        ToRobot::GoToPose(pose) => TeachCommand::GoTo(pose).into(),
        ToRobot::Halt(_) => TeachCommand::Halt.into(),
        ToRobot::ReplayMission(replay) => TeachCommand::Replay(replay.mission).into(),
        ToRobot::RequestSnapshot(_) => Request::Snapshot {
            correlation_id: envelope.correlation_id.unwrap_or(envelope.message_id),
        },

        ToRobot::TeachSetMode(message) | ToRobot::SetMode(message) => {
            Request::set_mode(&message.mode, SessionChange::Keep)
        }
        ToRobot::ResetMotorError(reset) => Command::ResetMotorError(motor(reset.motor)).into(),
        ToRobot::Actuate(message) => actuate(message),

        ToRobot::SettingsApply(settings) => Command::ApplySettings(settings).into(),
        ToRobot::SettingsReset(reset) => Command::ResetSettings(reset.reset_type).into(),

        ToRobot::TaskAssign(task) => Command::AssignTask(assignment(task)).into(),
        ToRobot::TaskCancel(v1::TaskRef { task_id }) => {
            let action = TaskAction::Cancel;
            Command::ControlTask { task_id, action }.into()
        }
        ToRobot::TaskControl(v1::TaskControl { task_id, action }) => {
            Command::ControlTask { task_id, action }.into()
        }
        ToRobot::RouteResponse(response) => route(robot, response, envelope.correlation_id),
        ToRobot::TrafficControl(control) => {
            let default_expiry = envelope.expires_at.unwrap_or(robot.now);
            Command::Grant(grant(control, default_expiry)).into()
        }
    }
}

fn jog_axis(axis: Axis) -> JogAxis {
    match axis {
        Axis::Move => JogAxis::Move,
        Axis::Turn => JogAxis::Turn,
        Axis::Hoist => JogAxis::Actuator(Actuator::Hoist),
        Axis::Telescope => JogAxis::Actuator(Actuator::Telescope),
        Axis::Rotate => JogAxis::Actuator(Actuator::Rotate),
        Axis::Grip => JogAxis::Actuator(Actuator::Grip),
    }
}

fn motor(axis: Axis) -> Motor {
    jog_axis(axis).motor()
}

fn jog(message: v1::Jog) -> Jog {
    Jog {
        axis: jog_axis(message.axis),
        speed: message.speed * f64::from(message.direction.signum()),
        seconds: f64::from(message.duration_ms) / MS_PER_SECOND,
    }
}

fn actuate(message: v1::Actuate) -> Request {
    let goal = match message.value {
        Some(value) if message.mode == Some(ActuateMode::Delta) => Some(Goal::Delta(value)),
        Some(value) => Some(Goal::Target(value)),
        None => message.state.map(Goal::Grip),
    };

    if let Motor::Actuator(actuator) = motor(message.axis)
        && let Some(goal) = goal
    {
        return Command::Actuate { actuator, goal }.into();
    }
    Request::Invalid {
        reason: "it needs an actuator, and a value or a state".into(),
    }
}

fn assignment(task: v1::TaskAssign) -> Assignment {
    let mut steps = match task.mission {
        Some(mission) => mission.steps,
        None => Vec::new(),
    };
    let mut map_version_id = task.map_version_id;

    if let Some(move_to_point) = task.move_to_point {
        map_version_id.get_or_insert(move_to_point.map_version_id);
        if steps.is_empty() {
            steps.push(move_step(move_to_point.destination));
        }
    }
    if task.charge == Some(true) {
        steps.push(charge_step());
    }
    if steps.is_empty() {
        steps.push(fallback_step(&task.task_type));
    }

    Assignment {
        task_id: task.task_id,
        steps,
        map_version_id,
    }
}

fn move_step(destination: v1::Destination) -> Step {
    let payload = StepPayload {
        point_id: destination.point_id.or(destination.node_id),
        x: destination.x,
        y: destination.y,
        ..StepPayload::default()
    };
    built_in_step("move", "moveToPoint", payload)
}

fn route(robot: &Runtime, response: v1::RouteResponse, correlation_id: Option<String>) -> Request {
    if response.task_id.as_deref() != robot.task_id() {
        return Request::Invalid {
            reason: "it is for another task".into(),
        };
    }
    if let Some(error) = response.error {
        // The failure has that code anyway.
        let reason = error.trim_start_matches("no_route: ").to_owned();
        return Command::NoRoute { reason }.into();
    }

    let is_for_this_request = correlation_id.is_none() || correlation_id == route_request_id(robot);
    let kind = if is_for_this_request {
        RouteKind::First
    } else {
        RouteKind::Replacement
    };
    let route = Route {
        id: response.route_id,
        segments: response.segments,
        kind,
    };
    Command::Route(route).into()
}

fn grant(control: v1::TrafficControl, default_expiry: DateTime<Utc>) -> Grant {
    let reach = match control.granted_segments {
        Some(count) => Reach::Segments(count),
        None => {
            let node_id = control.hold_at_node_id.or(control.allow_enter_node_id);
            Reach::Node(node_id.unwrap_or_default())
        }
    };
    let expires_at = match control.reservation_window {
        Some(window) => window.end_at,
        None => default_expiry,
    };
    Grant {
        route_id: control.route_id,
        reach,
        expires_at,
    }
}
