//! Writes commands for `v1` robots.

use retrace_contracts::{
    Dialect, MapAnchors,
    mission::Pose as WirePose,
    v1::{self as wire, ToRobot},
};
use retrace_domain::{
    ElementId, Refusal, TaskId,
    control::{Message, SendContext},
    map::{Route, Spot},
    mission::Plan,
    robot::{Actuator, Axis, Pose, ResetType, RobotCommand, Settings},
    task::{Task, TaskAction, TaskType},
};
use serde::Serialize;

use super::{grant::traffic_control, settings::write_settings};
use crate::dialect::{ASSIGN, header::Header, step::v1_step, to_wire};

const ENVELOPE_VERSION: i64 = 1;

pub(super) fn encode(
    command: &RobotCommand,
    context: &mut SendContext<'_>,
) -> Result<Vec<Message>, Refusal> {
    if let Some(message) = encode_extension(command, context) {
        return Ok(vec![message]);
    }
    let Some(payload) = payload(command, context)? else {
        return Ok(Vec::new());
    };

    let kind = payload.kind();
    let mut message = wrap_in_envelope(kind, payload.message_type(), payload, command, context);
    if let RobotCommand::ApplySettings(settings) = command {
        message.settings = Some(Settings::clone(settings));
    }
    Ok(vec![message])
}

/// The message for a command whose payload is none of [`ToRobot`]'s.
fn encode_extension(command: &RobotCommand, context: &mut SendContext<'_>) -> Option<Message> {
    if let RobotCommand::ListAnchors(version, anchors) = command {
        let kind = MapAnchors::kind(Dialect::V1);
        let payload = to_wire::anchors(*version, anchors);
        return Some(wrap_in_envelope(kind, kind, payload, command, context));
    }
    if let RobotCommand::Assign(task, _) = command {
        let payload = write_custom_assignment(task)?;
        return Some(wrap_in_envelope(ASSIGN, ASSIGN, payload, command, context));
    }
    None
}

fn wrap_in_envelope(
    kind: &'static str,
    message_type: &str,
    payload: impl Serialize,
    command: &RobotCommand,
    context: &mut SendContext<'_>,
) -> Message {
    let header = Header::new(Dialect::V1, kind, command, context);
    let envelope = wire::Envelope {
        schema_version: ENVELOPE_VERSION,
        r#type: message_type.into(),
        robot_id: context.robot.robot_id.to_string(),
        message_id: header.message_id.clone(),
        ts: Some(context.now),
        correlation_id: Some(header.correlation_id.clone()),
        expires_at: header.expires_at,
        payload,
    };
    let body = serde_json::to_vec(&envelope).expect("wire types are JSON");
    header.into_message(body, context)
}

/// `None` if the robot needs no message for this command.
fn payload(command: &RobotCommand, context: &SendContext<'_>) -> Result<Option<ToRobot>, Refusal> {
    let payload = match command {
        RobotCommand::StartTeaching(id) => ToRobot::TeachStart(wire::SessionRef {
            session_id: id.to_string(),
        }),
        RobotCommand::StopTeaching(id) => ToRobot::TeachStop(wire::SessionRef {
            session_id: id.to_string(),
        }),
        RobotCommand::SetTeachMode(mode, _) => ToRobot::TeachSetMode(wire::SetMode {
            mode: mode.to_string(),
        }),
        &RobotCommand::Jog {
            axis,
            direction,
            speed,
            duration_ms,
        } => ToRobot::Jog(wire::Jog {
            axis: write_axis(axis),
            direction,
            speed,
            duration_ms,
        }),
        RobotCommand::GoToPose(pose) => ToRobot::GoToPose(write_pose(*pose)),
        RobotCommand::Halt => ToRobot::Halt(wire::Empty {}),
        RobotCommand::RequestSnapshot => ToRobot::RequestSnapshot(wire::Empty {}),
        RobotCommand::Replay(plan) => ToRobot::ReplayMission(wire::ReplayMission {
            mission_id: plan.mission_id.to_string(),
            mission_version: Some(plan.version),
            mission: write_mission(plan),
        }),
        &RobotCommand::Actuate {
            actuator,
            relative,
            value,
        } => ToRobot::Actuate(wire::Actuate {
            axis: write_actuator(actuator),
            mode: Some(to_wire::actuate_mode(relative)),
            value: Some(value),
            state: None,
        }),
        RobotCommand::Grip(state) => ToRobot::Actuate(wire::Actuate {
            axis: wire::Axis::Grip,
            mode: None,
            value: None,
            state: Some(to_wire::grip_state(*state)),
        }),
        RobotCommand::ToggleCam(_) => return Err(Refusal::unsupported("camera toggle")),
        RobotCommand::SetMode {
            mode,
            teach_enabled,
            ..
        } => {
            if *teach_enabled == Some(true) {
                return Err(Refusal::unsupported("teach mode outside a teach session"));
            }
            ToRobot::SetMode(wire::SetMode {
                mode: mode.to_string(),
            })
        }
        RobotCommand::ResetMotor(motor) => ToRobot::ResetMotorError(wire::ResetMotorError {
            r#type: "resetMotorError".into(),
            motor: write_axis(*motor),
        }),
        RobotCommand::ApplySettings(settings) => {
            return Ok(write_settings(settings).map(ToRobot::SettingsApply));
        }
        RobotCommand::ResetSettings(reset_type) => ToRobot::SettingsReset(wire::SettingsReset {
            reset_type: write_reset_type(*reset_type),
        }),
        RobotCommand::Assign(task, plan) => ToRobot::TaskAssign(write_assignment(task, plan)),
        RobotCommand::ControlTask(task_id, action) => write_task_control(*task_id, *action),
        RobotCommand::AnswerRoute {
            task_id,
            extra_seconds,
            route,
            ..
        } => match route {
            Ok(route) => write_route(task_id.clone(), route, *extra_seconds),
            Err(reason) => write_route_error(task_id.clone(), reason),
        },
        RobotCommand::AssignRoute(route) | RobotCommand::UpdateRoute(route) => {
            let task_id = route.task_id.map(|id| id.to_string());
            write_route(task_id, route, 0.0)
        }
        RobotCommand::Grant(grant) => ToRobot::TrafficControl(traffic_control(grant, context)),
        RobotCommand::Order(_) | RobotCommand::Instant(_) => {
            return Err(Refusal::unsupported("instant action"));
        }
        // `encode_extension` writes these.
        RobotCommand::ListAnchors(..) => return Ok(None),
    };
    Ok(Some(payload))
}

/// A task that names one point on a map is sent as a move to it, and every other as a mission.
fn write_assignment(task: &Task, plan: &Plan) -> wire::TaskAssign {
    let mut assignment = write_assignment_head(task);
    if task.task_type == TaskType::Charge {
        assignment.charge = Some(true);
    }

    if let Some(move_to_point) = write_move_to_point(task) {
        assignment.task_type = "MOVE_TO_POINT".into();
        assignment.move_to_point = Some(move_to_point);
    } else {
        assignment.task_type = "MISSION".into();
        assignment.mission = Some(write_mission(plan));
    }
    assignment
}

fn write_custom_assignment(task: &Task) -> Option<wire::CustomTaskAssign> {
    let custom = wire::CustomAction {
        action_type: task.parameters.action_type.clone()?,
        parameters: task.parameters.action_parameters.clone(),
    };
    let task = wire::TaskAssign {
        task_type: "CUSTOM".into(),
        ..write_assignment_head(task)
    };
    Some(wire::CustomTaskAssign { task, custom })
}

/// What an assignment has whatever its type.
fn write_assignment_head(task: &Task) -> wire::TaskAssign {
    wire::TaskAssign {
        task_id: task.task_id.to_string(),
        priority: Some(task.priority),
        deadline_at: task.deadline_at,
        map_version_id: task.map_version_id.map(|id| id.to_string()),
        ..wire::TaskAssign::default()
    }
}

fn write_move_to_point(task: &Task) -> Option<wire::MoveToPoint> {
    let point_id = task.parameters.point_id?;
    let map_version_id = task.map_version_id?;
    Some(wire::MoveToPoint {
        map_id: map_version_id.to_string(),
        map_version_id: map_version_id.to_string(),
        destination: wire::Destination {
            point_id: Some(point_id.to_string()),
            ..wire::Destination::default()
        },
    })
}

fn write_mission(plan: &Plan) -> wire::Mission {
    wire::Mission {
        mission_id: plan.mission_id.to_string(),
        version: plan.version,
        steps: plan.steps.iter().map(|flat| v1_step(&flat.step)).collect(),
    }
}

fn write_task_control(task_id: TaskId, action: TaskAction) -> ToRobot {
    let task_id = task_id.to_string();
    match action {
        TaskAction::Cancel => ToRobot::TaskCancel(wire::TaskRef { task_id }),
        TaskAction::Pause | TaskAction::Resume => ToRobot::TaskControl(wire::TaskControl {
            task_id,
            action: to_wire::task_action(action),
        }),
    }
}

/// The steps are the nodes on the route, each with the time at which the robot gets there.
/// `seconds_at_goal` counts only towards the total.
fn write_route(task_id: Option<String>, route: &Route, seconds_at_goal: f64) -> ToRobot {
    let mut steps = Vec::new();
    let mut seconds = 0.0;
    for segment in &route.segments {
        if segment.from_node_id != ElementId::OFF_PATHS {
            steps.push(write_route_step(
                segment.from_node_id,
                segment.checkpoints[0],
                seconds,
            ));
        }
        seconds += segment.seconds();
    }

    // A last segment that leaves the paths starts at the goal node, which has its step already.
    let last_segment = route.segments.last();
    let ends_off_paths = last_segment.is_some_and(|last| last.to_node_id == ElementId::OFF_PATHS);
    if !ends_off_paths {
        steps.push(write_route_step(route.goal_node_id, route.goal, seconds));
    }

    ToRobot::RouteResponse(wire::RouteResponse {
        task_id,
        route_id: route.route_id.to_string(),
        eta_seconds_total: seconds + seconds_at_goal,
        segments: to_wire::segments(route),
        steps,
        error: None,
    })
}

fn write_route_step(node_id: ElementId, spot: Spot, eta_seconds: f64) -> wire::RouteStep {
    wire::RouteStep {
        node_id: node_id.to_string(),
        x: spot.x,
        y: spot.y,
        eta_seconds,
    }
}

fn write_route_error(task_id: Option<String>, reason: &str) -> ToRobot {
    ToRobot::RouteResponse(wire::RouteResponse {
        task_id,
        error: Some(reason.to_owned()),
        ..wire::RouteResponse::default()
    })
}

fn write_pose(Pose { x, y, heading_rad }: Pose) -> WirePose {
    WirePose { x, y, heading_rad }
}

fn write_axis(axis: Axis) -> wire::Axis {
    match axis {
        Axis::Move => wire::Axis::Move,
        Axis::Turn => wire::Axis::Turn,
        Axis::Hoist => wire::Axis::Hoist,
        Axis::Telescope => wire::Axis::Telescope,
        Axis::Rotate => wire::Axis::Rotate,
        Axis::Grip => wire::Axis::Grip,
    }
}

fn write_actuator(actuator: Actuator) -> wire::Axis {
    match actuator {
        Actuator::Hoist => wire::Axis::Hoist,
        Actuator::Telescope => wire::Axis::Telescope,
        Actuator::Rotate => wire::Axis::Rotate,
        Actuator::Grip => wire::Axis::Grip,
    }
}

fn write_reset_type(reset_type: ResetType) -> wire::ResetType {
    match reset_type {
        ResetType::Motor => wire::ResetType::Motor,
        ResetType::Io => wire::ResetType::Io,
    }
}
