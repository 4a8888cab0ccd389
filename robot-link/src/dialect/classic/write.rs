//! Writes commands for `classic` robots.

use retrace_contracts::{
    Dialect, MapAnchors,
    classic::{self as wire, ToRobot},
};
use retrace_domain::{
    Refusal, TeachSessionId,
    control::{Message, SendContext},
    mission::Plan,
    robot::{Actuator, Mode, RobotCommand, TeachMode},
    task::{Task, TaskType},
};
use serde::Serialize;

use super::{grant::traffic_schedule, settings::write_settings};
use crate::dialect::{header::Header, step::classic_step, to_wire};

pub(super) fn encode(
    command: &RobotCommand,
    context: &mut SendContext<'_>,
) -> Result<Vec<Message>, Refusal> {
    let mut messages = Vec::new();
    if let RobotCommand::ApplySettings(desired) = command {
        for part in write_settings(desired, &context.robot.reported)? {
            let mut message = wrap_in_envelope(part.payload.kind(), part.payload, command, context);
            message.settings = Some(part.settings);
            messages.push(message);
        }
    } else if let RobotCommand::ListAnchors(version, anchors) = command {
        let kind = MapAnchors::kind(Dialect::Classic);
        let payload = to_wire::anchors(*version, anchors);
        messages.push(wrap_in_envelope(kind, payload, command, context));
    } else if let Some(payload) = payload(command, context)? {
        messages.push(wrap_in_envelope(payload.kind(), payload, command, context));
    }
    Ok(messages)
}

/// The envelope has no message id. An ack repeats the correlation id, so our id goes there.
fn wrap_in_envelope(
    kind: &'static str,
    payload: impl Serialize,
    command: &RobotCommand,
    context: &mut SendContext<'_>,
) -> Message {
    let header = Header::new(Dialect::Classic, kind, command, context);
    let envelope = wire::Envelope {
        robot_id: context.robot.robot_id.to_string(),
        correlation_id: header.message_id.clone(),
        timestamp: Some(context.now),
        source: "backend".into(),
        expires_at: header.expires_at,
        payload,
    };
    let body = serde_json::to_vec(&envelope).expect("wire types are JSON");
    header.into_message(body, context)
}

/// The one message for a command, if it takes exactly one.
fn payload(
    command: &RobotCommand,
    context: &mut SendContext<'_>,
) -> Result<Option<ToRobot>, Refusal> {
    let payload = match command {
        RobotCommand::StartTeaching(session_id) => start_teaching(*session_id),
        RobotCommand::StopTeaching(_) => stop_teaching(),
        RobotCommand::SetTeachMode(TeachMode::Teach, session_id) => start_teaching(*session_id),
        RobotCommand::SetTeachMode(TeachMode::Manual, _) => enter_mode(Mode::Manual),
        RobotCommand::SetTeachMode(TeachMode::Auto, _)
        | RobotCommand::SetMode {
            mode: Mode::Auto, ..
        } => {
            return Err(Refusal::unsupported("AUTO mode"));
        }
        RobotCommand::SetMode {
            mode,
            teach_enabled,
            teach_session_id,
        } => ToRobot::Mode(wire::SetMode {
            mode: mode.to_string(),
            teach_enabled: *teach_enabled,
            teach_session_id: teach_session_id.map(|id| id.to_string()),
        }),
        RobotCommand::Halt => enter_mode(Mode::Paused),
        &RobotCommand::Actuate {
            actuator,
            relative,
            value,
        } => {
            let mode = to_wire::actuate_mode(relative);
            actuate(actuator, wire::Actuate { mode, value })?
        }
        RobotCommand::Grip(state) => ToRobot::Grip(wire::Grip {
            action: to_wire::grip_state(*state),
        }),
        RobotCommand::ToggleCam(side) => ToRobot::CamToggle(wire::CamToggle {
            cam_side: to_wire::cam_side(*side),
        }),
        RobotCommand::Assign(task, plan) => ToRobot::TaskAssign(write_assignment(task, plan)),
        RobotCommand::ControlTask(task_id, action) => ToRobot::TaskControl(wire::TaskControl {
            task_id: task_id.to_string(),
            action: to_wire::task_action(*action),
        }),
        RobotCommand::AssignRoute(route) => ToRobot::RouteAssign(wire::RouteAssign {
            route_id: route.route_id.to_string(),
            map_version_id: route.map_version_id.to_string(),
            segments: to_wire::segments(route),
        }),
        RobotCommand::UpdateRoute(route) => ToRobot::RouteUpdate(wire::RouteUpdate {
            route_id: route.route_id.to_string(),
            segments: to_wire::segments(route),
        }),
        RobotCommand::Grant(grant) => ToRobot::TrafficSchedule(traffic_schedule(grant, context)),

        RobotCommand::Order(_) | RobotCommand::Instant(_) => {
            return Err(Refusal::unsupported("instant action"));
        }

        // The robot reports its state all the time, so there is nothing to ask.
        RobotCommand::RequestSnapshot => return Ok(None),
        // `encode` writes these.
        RobotCommand::ApplySettings(_) | RobotCommand::ListAnchors(..) => return Ok(None),

        RobotCommand::Jog { .. } => return Err(Refusal::unsupported("jog")),
        RobotCommand::GoToPose(_) => return Err(Refusal::unsupported("command to go to a pose")),
        RobotCommand::Replay(_) => return Err(Refusal::unsupported("mission replay")),
        RobotCommand::ResetMotor(_) => return Err(Refusal::unsupported("motor reset")),
        RobotCommand::ResetSettings(_) => return Err(Refusal::unsupported("settings reset")),
        RobotCommand::AnswerRoute { .. } => return Err(Refusal::unsupported("route request")),
    };
    Ok(Some(payload))
}

/// The dialect has no teach mode: a robot is taught in manual mode, with a flag.
fn start_teaching(session_id: TeachSessionId) -> ToRobot {
    ToRobot::Mode(wire::SetMode {
        mode: Mode::Manual.to_string(),
        teach_enabled: Some(true),
        teach_session_id: Some(session_id.to_string()),
    })
}

fn stop_teaching() -> ToRobot {
    ToRobot::Mode(wire::SetMode {
        mode: Mode::Idle.to_string(),
        teach_enabled: Some(false),
        teach_session_id: None,
    })
}

/// Says nothing about teaching.
fn enter_mode(mode: Mode) -> ToRobot {
    ToRobot::Mode(wire::SetMode {
        mode: mode.to_string(),
        teach_enabled: None,
        teach_session_id: None,
    })
}

fn actuate(actuator: Actuator, movement: wire::Actuate) -> Result<ToRobot, Refusal> {
    match actuator {
        Actuator::Hoist => Ok(ToRobot::Hoist(movement)),
        Actuator::Telescope => Ok(ToRobot::Telescope(movement)),
        Actuator::Rotate => Ok(ToRobot::Rotate(movement)),
        Actuator::Grip => Err(Refusal::unsupported("grip width")),
    }
}

/// Only a mission's steps are sent. The robot knows what to do for the other types of task.
fn write_assignment(task: &Task, plan: &Plan) -> wire::TaskAssignment {
    if task.mission_id.is_some() || task.has_program() || task.is_delivery() {
        return write_mission_assignment(task, plan);
    }
    wire::TaskAssignment {
        task_id: task.task_id.to_string(),
        task_type: task.task_type.to_string(),
        parameters: wire::TaskParameters {
            point_id: task.parameters.point_id.map(|id| id.to_string()),
            from_point_id: task.parameters.from_point_id.map(|id| id.to_string()),
            to_point_id: task.parameters.to_point_id.map(|id| id.to_string()),
            mission_id: None,
            steps: None,
        },
        mission_id: None,
        map_version_id: task.map_version_id.map(|id| id.to_string()),
    }
}

/// A transport with a station mission or with no pick is sent as a mission too.
fn write_mission_assignment(task: &Task, plan: &Plan) -> wire::TaskAssignment {
    let mission_id = Some(plan.mission_id.to_string());
    let steps = plan.steps.iter().map(|flat| classic_step(&flat.step));
    wire::TaskAssignment {
        task_id: task.task_id.to_string(),
        task_type: TaskType::RunMission.to_string(),
        parameters: wire::TaskParameters {
            mission_id: mission_id.clone(),
            steps: Some(steps.collect()),
            ..wire::TaskParameters::default()
        },
        mission_id,
        map_version_id: task.map_version_id.map(|id| id.to_string()),
    }
}
