//! The `v1` dialect.

use retrace_contracts::{
    Dialect,
    mission::{AckStatus, ActuateMode, Pose as WirePose},
    v1::{self, FromRobot, ToRobot},
};
use retrace_domain::{
    ElementId, Reason, Refusal,
    control::{Abilities, Adapter, GrantTerm, Message, Received, Sending},
    map::{Constraints, Place, Route, Spot},
    mission::Plan,
    robot::*,
    task::{Task, TaskAction, TaskType},
};

use super::{alike, clean, envelope::Heading, grant::traffic_control, segments, task_update, word};

pub(super) const NAME: &str = "v1";

fn pose(WirePose { x, y, heading_rad }: WirePose) -> Pose {
    Pose { x, y, heading_rad }
}

pub(super) struct V1;

impl Adapter for V1 {
    fn abilities(&self) -> Abilities {
        Abilities {
            asks_for_routes: true,
            sets_teach_mode_apart: true,
            answers_snapshot_requests: true,
            grants: GrantTerm::Lapsing,
        }
    }

    fn decode(&self, kind: &str, body: &[u8]) -> Result<Received, String> {
        let envelope = FromRobot::decode(kind, body).map_err(|error| error.to_string())?;
        Ok(Received {
            robot_id: envelope.robot_id,
            message_id: envelope.message_id,
            correlation_id: envelope.correlation_id,
            robot_time: envelope.ts,
            report: report(envelope.payload),
        })
    }

    fn encode(
        &self,
        order: &RobotCommand,
        sending: &mut Sending<'_>,
    ) -> Result<Vec<Message>, Refusal> {
        let Some(payload) = payload(order, sending)? else {
            return Ok(Vec::new());
        };
        let heading = Heading::new(Dialect::V1, payload.kind(), order, sending);
        let envelope = v1::Envelope {
            schema_version: 1,
            r#type: payload.message_type().into(),
            robot_id: sending.robot.robot_id.to_string(),
            message_id: heading.message_id.clone(),
            ts: Some(sending.now),
            correlation_id: Some(heading.correlation_id.clone()),
            expires_at: heading.expires_at,
            payload,
        };
        let mut message = heading.seal(sending, &envelope);
        if let RobotCommand::ApplySettings(settings) = order {
            message.settings = Some(Settings::clone(settings));
        }
        Ok(vec![message])
    }
}

fn report(message: FromRobot) -> Report {
    let text = |text: Option<String>| text.as_deref().map(clean);
    let task = |task_id: String, update| Report::Task { task_id, update };
    let reason = |code: String, message: Option<String>| Reason {
        code: clean(&code),
        message: clean(&message.unwrap_or(code)),
    };
    match message {
        FromRobot::Identity(identity) => Report::Identity(
            Identity {
                dialect: NAME.into(),
                display_name: text(identity.display_name),
                vendor: text(identity.vendor),
                model: text(identity.model),
                software_version: text(identity.firmware_version),
                capabilities: alike(identity.capabilities),
                ..Identity::default()
            },
            Settings::default(),
        ),
        FromRobot::Status(status) => Report::State(status_reading(status)),
        FromRobot::Telemetry(telemetry) => Report::State(Reading {
            pose: Some(pose(telemetry.pose)),
            linear_mps: Some(telemetry.velocity.linear_mps),
            angular_rps: Some(telemetry.velocity.angular_rps),
            obstacle_detected: telemetry
                .lidar
                .as_ref()
                .and_then(|lidar| lidar.obstacle_detected),
            obstacle_meters: telemetry
                .lidar
                .and_then(|lidar| lidar.nearest_obstacle_meters),
            qr_code: text(telemetry.qr.map(|qr| qr.code)),
            localized: telemetry
                .localization
                .as_ref()
                .and_then(|fix| fix.localized),
            localization_confidence: telemetry.localization.and_then(|fix| fix.confidence),
            ..Reading::default()
        }),
        FromRobot::TrafficState(state) => Report::State(Reading {
            pose: Some(pose(state.pose)),
            linear_mps: state.velocity_mps,
            map_version_id: text(state.map_version_id),
            route_id: text(state.route_id).or(Some(String::new())),
            node_id: text(state.current_node_id).or(Some(String::new())),
            path_id: text(state.current_path_id).or(Some(String::new())),
            ..Reading::default()
        }),
        FromRobot::TeachState(v1::TeachState {
            mode,
            actuator,
            replay,
            pose: at,
        }) => Report::State(Reading {
            pose: at.map(pose),
            teach_enabled: Some(word(&mode) == "TEACH"),
            mode: Some(word(&mode)),
            teach_step_id: text(replay.and_then(|replay| replay.step_id)).or(Some(String::new())),
            hoist_mm: actuator.hoist_mm,
            telescope_mm: actuator.telescope_mm,
            rotate_deg: actuator.rotate_deg,
            grip_mm: actuator.grip_mm,
            ..Reading::default()
        }),
        FromRobot::Alarm(alarm) => Report::Alarm(Alarm {
            severity: word(&alarm.severity),
            code: clean(&alarm.code),
            message: text(alarm.message),
            detail: None,
        }),
        FromRobot::CommandAck(ack) | FromRobot::SettingsAck(ack) => Report::Ack {
            command_id: ack.command_id,
            refusal: (ack.status == AckStatus::Error)
                .then(|| text(ack.error).unwrap_or_else(|| "no reason given".into())),
        },
        FromRobot::SettingsReport(settings) => Report::Settings(Settings {
            limits: alike(settings.limits),
            motors: alike(settings.motors),
            io_config: settings.io_config,
            ..Settings::default()
        }),
        FromRobot::TaskProgress(report) => {
            let running = TaskUpdate::Running {
                step_id: report.step,
                progress: report.progress,
                eta_seconds: report.eta_seconds_remaining,
            };
            task(report.task_id, task_update(&report.status, None, running))
        }
        FromRobot::TaskDelayed(delay) => task(
            delay.task_id,
            TaskUpdate::Delayed(reason(delay.reason_code, delay.reason_message)),
        ),
        FromRobot::TaskFailed(failure) => task(
            failure.task_id,
            TaskUpdate::Failed(reason(failure.error_code, failure.error_message)),
        ),
        FromRobot::TaskDone(done) => task(done.task_id, TaskUpdate::Done),
        FromRobot::RouteRequest(request) => Report::RouteRequest(route_ask(request)),
    }
}

/// A status is whole: what it leaves out is cleared.
fn status_reading(status: v1::StatusReport) -> Reading {
    let text = |text: Option<String>| Some(clean(&text.unwrap_or_default()));
    let implied = if status.estop {
        "ESTOP"
    } else if status.safety_stop_active == Some(true) {
        "SAFETY_STOP"
    } else {
        "NONE"
    };
    let motors = status
        .motors
        .unwrap_or_default()
        .into_iter()
        .take(16)
        .map(|motor| MotorStatus {
            motor: word(&motor.motor),
            state: word(&motor.state),
            error_code: motor.error_code.as_deref().map(clean),
            error_message: motor.error_message.as_deref().map(clean),
        });
    Reading {
        teach_enabled: Some(word(&status.mode) == "TEACH"),
        mode: Some(word(&status.mode)),
        status: Some(word(&status.status)),
        estop: Some(status.estop),
        safety_stop_reason: Some(word(
            status.safety_stop_reason.as_deref().unwrap_or(implied),
        )),
        obstacle_detected: status.obstacle_detected,
        motors: Some(motors.collect()),
        error_code: text(status.error_code),
        error_message: text(status.error_message),
        mock_plc: status.plc.as_ref().map(|plc| plc.mock),
        plc_error: status
            .plc
            .and_then(|plc| text(plc.last_error.filter(|_| !plc.connected))),
        battery_pct: status.battery_percent,
        localized: status.localized,
        localization_confidence: status.localization_confidence,
        map_version_id: status.current_map_version_id.as_deref().map(clean),
        ..Reading::default()
    }
}

fn mission(plan: &Plan) -> v1::Mission {
    v1::Mission {
        mission_id: plan.mission_id.to_string(),
        version: plan.version,
        steps: plan.steps.iter().map(|flat| alike(&flat.step)).collect(),
    }
}

fn assignment(task: &Task, plan: &Plan) -> v1::TaskAssign {
    let map = task.map_version_id.map(|id| id.to_string());
    let move_to_point = task
        .parameters
        .point_id
        .zip(map.clone())
        .map(|(point, map)| v1::MoveToPoint {
            map_id: map.clone(),
            map_version_id: map,
            destination: v1::Destination {
                point_id: Some(point.to_string()),
                ..Default::default()
            },
        });
    v1::TaskAssign {
        task_id: task.task_id.to_string(),
        task_type: if move_to_point.is_some() {
            "MOVE_TO_POINT"
        } else {
            "MISSION"
        }
        .into(),
        priority: Some(task.priority),
        deadline_at: None,
        mission: move_to_point.is_none().then(|| mission(plan)),
        move_to_point,
        map_version_id: map,
        charge: (task.task_type == TaskType::Charge).then_some(true),
    }
}

fn route_ask(request: v1::RouteRequest) -> RouteAsk {
    let (
        v1::Destination {
            node_id,
            point_id,
            x,
            y,
        },
        constraints,
    ) = (request.destination, request.constraints.unwrap_or_default());
    let ids = |ids: Option<Vec<String>>| {
        ids.iter()
            .flatten()
            .filter_map(|id| id.parse().ok())
            .collect()
    };
    RouteAsk {
        task_id: request.task_id.as_deref().map(clean),
        map_version_id: request.map_version_id.parse().ok(),
        goal: node_id
            .or(point_id)
            .map_or(x.zip(y).map(|(x, y)| Place::Exactly(Spot { x, y })), |id| {
                id.parse().ok().map(Place::Element)
            }),
        start: pose(request.start).into(),
        constraints: Constraints {
            max_speed_mps: constraints.max_speed_mps,
            avoid_node_ids: ids(constraints.avoid_node_ids),
            avoid_path_ids: ids(constraints.avoid_path_ids),
        },
        action_seconds: request
            .actions_at_destination_seconds
            .unwrap_or(0.0)
            .clamp(0.0, HUGE),
    }
}

fn route_response(task_id: Option<String>, route: &Route, extra_seconds: f64) -> ToRobot {
    let step = |node: ElementId, spot: Spot, eta_seconds| v1::RouteStep {
        node_id: node.to_string(),
        x: spot.x,
        y: spot.y,
        eta_seconds,
    };
    let (mut steps, mut seconds) = (Vec::new(), 0.0);
    for segment in &route.segments {
        if segment.from_node_id != ElementId::OFF_PATHS {
            steps.push(step(segment.from_node_id, segment.checkpoints[0], seconds));
        }
        seconds += segment.seconds();
    }
    if route
        .segments
        .last()
        .is_none_or(|last| last.to_node_id != ElementId::OFF_PATHS)
    {
        steps.push(step(route.goal_node_id, route.goal, seconds));
    }
    ToRobot::RouteResponse(v1::RouteResponse {
        task_id,
        route_id: route.route_id.to_string(),
        eta_seconds_total: seconds + extra_seconds,
        segments: segments(route),
        steps,
        error: None,
    })
}

fn payload(order: &RobotCommand, sending: &Sending<'_>) -> Result<Option<ToRobot>, Refusal> {
    let session = |id: &dyn ToString| v1::SessionRef {
        session_id: id.to_string(),
    };
    let mode = |mode: &dyn ToString| v1::SetMode {
        mode: mode.to_string(),
    };
    Ok(Some(match order {
        RobotCommand::StartTeaching(id) => ToRobot::TeachStart(session(id)),
        RobotCommand::StopTeaching(id) => ToRobot::TeachStop(session(id)),
        RobotCommand::SetTeachMode(wanted, _) => ToRobot::TeachSetMode(mode(wanted)),
        &RobotCommand::Jog {
            axis,
            direction,
            speed,
            duration_ms,
        } => ToRobot::Jog(v1::Jog {
            axis: alike(axis),
            direction,
            speed,
            duration_ms,
        }),
        RobotCommand::GoToPose(pose) => ToRobot::GoToPose(alike(pose)),
        RobotCommand::Halt => ToRobot::Halt(v1::Empty {}),
        RobotCommand::RequestSnapshot => ToRobot::RequestSnapshot(v1::Empty {}),
        RobotCommand::Replay(plan) => ToRobot::ReplayMission(v1::ReplayMission {
            mission_id: plan.mission_id.to_string(),
            mission_version: Some(plan.version),
            mission: mission(plan),
        }),
        &RobotCommand::Actuate {
            actuator,
            relative,
            value,
        } => {
            let mode = Some(if relative {
                ActuateMode::Delta
            } else {
                ActuateMode::Target
            });
            ToRobot::Actuate(v1::Actuate {
                axis: alike(actuator),
                mode,
                value: Some(value),
                state: None,
            })
        }
        RobotCommand::Grip(state) => ToRobot::Actuate(v1::Actuate {
            axis: v1::Axis::Grip,
            state: alike(state),
            ..v1::Actuate::default()
        }),
        RobotCommand::ToggleCam(_) => return Err(Refusal::unsupported("camera toggle")),
        RobotCommand::SetMode {
            teach_enabled: Some(true),
            ..
        } => {
            return Err(Refusal::unsupported("teach mode outside a teach session"));
        }
        RobotCommand::SetMode { mode: wanted, .. } => ToRobot::SetMode(mode(wanted)),
        RobotCommand::ResetMotor(motor) => ToRobot::ResetMotorError(v1::ResetMotorError {
            r#type: "resetMotorError".into(),
            motor: alike(motor),
        }),
        // The runtime mode and the feature flags stay with the backend, which enforces them.
        RobotCommand::ApplySettings(settings)
            if settings.limits.is_none()
                && settings.motors.is_none()
                && settings.io_config.is_none() =>
        {
            return Ok(None);
        }
        RobotCommand::ApplySettings(settings) => ToRobot::SettingsApply(v1::Settings {
            schema_version: 1,
            limits: alike(settings.limits),
            motors: alike(settings.motors),
            io_config: settings.io_config.clone(),
        }),
        RobotCommand::ResetSettings(reset_type) => ToRobot::SettingsReset(v1::SettingsReset {
            reset_type: alike(reset_type),
        }),
        RobotCommand::Assign(task, plan) => ToRobot::TaskAssign(assignment(task, plan)),
        RobotCommand::AnswerRoute {
            task_id,
            route: Err(reason),
            ..
        } => ToRobot::RouteResponse(v1::RouteResponse {
            task_id: task_id.clone(),
            error: Some(reason.clone()),
            ..Default::default()
        }),
        RobotCommand::AnswerRoute {
            task_id,
            extra_seconds,
            route: Ok(route),
            ..
        } => route_response(task_id.clone(), route, *extra_seconds),
        RobotCommand::AssignRoute(route) | RobotCommand::UpdateRoute(route) => {
            route_response(route.task_id.map(|id| id.to_string()), route, 0.0)
        }
        RobotCommand::Grant(grant) => ToRobot::TrafficControl(traffic_control(grant, sending)),
        RobotCommand::ControlTask(id, TaskAction::Cancel) => ToRobot::TaskCancel(v1::TaskRef {
            task_id: id.to_string(),
        }),
        RobotCommand::ControlTask(id, action) => ToRobot::TaskControl(v1::TaskControl {
            task_id: id.to_string(),
            action: alike(action),
        }),
    }))
}
