//! Reads what `v1` robots send.

use retrace_contracts::{
    mission::{AckStatus, Pose as WirePose},
    v1::{self as wire, FromRobot},
};
use retrace_domain::{
    ElementId, Reason,
    control::Received,
    map::{Constraints, Place, Spot},
    robot::{
        Alarm, Capabilities, Identity, MAX_MAGNITUDE, MotorStatus, Pose, Reading, Report,
        ReportedMode, RobotDialect, RouteRequest, SafetyStopReason, Settings, TaskUpdate,
    },
};
use serde::Deserialize;

use super::settings::read_settings;
use crate::dialect::{
    MAX_MOTORS,
    ack_status::refusal_in_ack,
    task_status::update_unless_running,
    text::{clean, clean_optional, clean_or_empty, keyword, refusal_reason},
};

pub(super) fn decode(kind: &str, body: &[u8]) -> Result<Received, String> {
    let envelope = match FromRobot::decode(kind, body) {
        Ok(envelope) => envelope,
        Err(_) if matches!(kind, "cmd.ack" | "settings.ack") => decode_unusual_ack(body)?,
        Err(error) => return Err(error.to_string()),
    };
    Ok(Received {
        robot_id: envelope.robot_id,
        message_id: envelope.message_id,
        correlation_id: envelope.correlation_id,
        robot_time: envelope.ts,
        report: read_report(envelope.payload),
    })
}

/// An ack whose status may be any word.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnyAck {
    command_id: String,
    status: String,
    error: Option<String>,
}

fn decode_unusual_ack(body: &[u8]) -> Result<wire::Envelope<FromRobot>, String> {
    let envelope: wire::Envelope<AnyAck> =
        retrace_contracts::decode(body).map_err(|error| error.to_string())?;
    let error = refusal_in_ack(&envelope.payload.status, envelope.payload.error);
    let ack = wire::Ack {
        command_id: envelope.payload.command_id,
        status: match error {
            Some(_) => AckStatus::Error,
            None => AckStatus::Ok,
        },
        error,
    };
    Ok(wire::Envelope {
        schema_version: envelope.schema_version,
        r#type: envelope.r#type,
        robot_id: envelope.robot_id,
        message_id: envelope.message_id,
        ts: envelope.ts,
        correlation_id: envelope.correlation_id,
        expires_at: envelope.expires_at,
        payload: FromRobot::CommandAck(ack),
    })
}

fn read_report(message: FromRobot) -> Report {
    match message {
        FromRobot::Identity(identity) => {
            Report::Identity(read_identity(identity), Settings::default())
        }
        FromRobot::Status(status) => Report::State(read_status(status)),
        FromRobot::Telemetry(telemetry) => Report::State(read_telemetry(telemetry)),
        FromRobot::TrafficState(state) => Report::State(read_traffic_state(state)),
        FromRobot::TeachState(state) => Report::State(read_teach_state(state)),
        FromRobot::Alarm(alarm) => Report::Alarm(read_alarm(alarm)),
        FromRobot::CommandAck(ack) | FromRobot::SettingsAck(ack) => read_ack(ack),
        FromRobot::SettingsReport(settings) => Report::Settings(read_settings(settings)),
        FromRobot::TaskProgress(progress) => read_task_progress(progress),
        FromRobot::TaskDelayed(delay) => Report::Task {
            task_id: delay.task_id,
            update: TaskUpdate::Delayed(read_reason(delay.reason_code, delay.reason_message)),
        },
        FromRobot::TaskFailed(failure) => Report::Task {
            task_id: failure.task_id,
            update: TaskUpdate::Failed(read_reason(failure.error_code, failure.error_message)),
        },
        FromRobot::TaskDone(done) => Report::Task {
            task_id: done.task_id,
            update: TaskUpdate::Done,
        },
        FromRobot::RouteRequest(request) => Report::RouteRequest(read_route_request(request)),
    }
}

fn read_identity(identity: wire::IdentityReport) -> Identity {
    let capabilities = Capabilities {
        has_hoist: identity.capabilities.has_hoist,
        has_telescope: identity.capabilities.has_telescope,
        has_rotate: identity.capabilities.has_rotate,
        has_grip: identity.capabilities.has_grip,
        has_cam_toggle: false,
    };
    Identity {
        dialect: RobotDialect::V1,
        display_name: clean_optional(identity.display_name),
        vendor: clean_optional(identity.vendor),
        model: clean_optional(identity.model),
        software_version: clean_optional(identity.firmware_version),
        capabilities,
        has_radar: false,
        has_qr_reader: false,
        vehicle: None,
    }
}

/// A status is whole: what it leaves out is cleared.
fn read_status(status: wire::StatusReport) -> Reading {
    let mode = ReportedMode::from(keyword(&status.mode));
    let safety_stop_reason = read_safety_stop(&status);
    let motors = status.motors.into_iter().flatten().take(MAX_MOTORS);

    Reading {
        teach_enabled: Some(mode == ReportedMode::Teach),
        mode: Some(mode),
        status: Some(keyword(&status.status).into()),
        estop: Some(status.estop),
        safety_stop_reason: Some(safety_stop_reason),
        obstacle_detected: status.obstacle_detected,
        motors: Some(motors.map(read_motor).collect()),
        error_code: Some(clean_or_empty(status.error_code)),
        error_message: Some(clean_or_empty(status.error_message)),
        mock_plc: status.plc.as_ref().map(|plc| plc.mock),
        plc_connected: status.plc.as_ref().map(|plc| plc.connected),
        plc_error: status.plc.map(read_plc_error),
        battery_pct: status.battery_percent,
        localized: status.localized,
        localization_confidence: status.localization_confidence,
        map_version_id: clean_optional(status.current_map_version_id),
        map_id: clean_optional(status.current_map_id),
        ..Reading::default()
    }
}

/// The reason that the robot gives, or else the one that its flags imply.
fn read_safety_stop(status: &wire::StatusReport) -> SafetyStopReason {
    if let Some(reason) = &status.safety_stop_reason {
        keyword(reason).into()
    } else if status.estop {
        SafetyStopReason::Estop
    } else if status.safety_stop_active == Some(true) {
        SafetyStopReason::SafetyStop
    } else {
        SafetyStopReason::NotStopped
    }
}

fn read_motor(motor: wire::MotorStatus) -> MotorStatus {
    MotorStatus {
        motor: keyword(&motor.motor),
        state: keyword(&motor.state).into(),
        error_code: clean_optional(motor.error_code),
        error_message: clean_optional(motor.error_message),
    }
}

/// The last error is over once the PLC is connected.
fn read_plc_error(plc: wire::PlcConnection) -> String {
    if plc.connected {
        String::new()
    } else {
        clean_or_empty(plc.last_error)
    }
}

fn read_telemetry(telemetry: wire::TelemetryReport) -> Reading {
    let lidar = telemetry.lidar.as_ref();
    let localization = telemetry.localization.as_ref();
    Reading {
        pose: Some(read_pose(telemetry.pose)),
        linear_mps: Some(telemetry.velocity.linear_mps),
        angular_rps: Some(telemetry.velocity.angular_rps),
        obstacle_detected: lidar.and_then(|lidar| lidar.obstacle_detected),
        obstacle_meters: lidar.and_then(|lidar| lidar.nearest_obstacle_meters),
        lidar_fault: lidar.map(|lidar| clean_or_empty(lidar.fault_code.clone())),
        qr_code: telemetry.qr.map(|scan| clean(&scan.code)),
        localized: localization.and_then(|fix| fix.localized),
        localization_confidence: localization.and_then(|fix| fix.confidence),
        ..Reading::default()
    }
}

fn read_traffic_state(state: wire::TrafficState) -> Reading {
    Reading {
        pose: Some(read_pose(state.pose)),
        linear_mps: state.velocity_mps,
        map_version_id: clean_optional(state.map_version_id),
        map_id: clean_optional(state.map_id),
        braking_meters: state.braking_distance_meters,
        action_seconds_left: Some(state.action_time_seconds_remaining.unwrap_or(0.0)),
        route_id: Some(clean_or_empty(state.route_id)),
        node_id: Some(clean_or_empty(state.current_node_id)),
        path_id: Some(clean_or_empty(state.current_path_id)),
        ..Reading::default()
    }
}

fn read_teach_state(state: wire::TeachState) -> Reading {
    let mode = ReportedMode::from(keyword(&state.mode));
    let step_id = state.replay.and_then(|replay| replay.step_id);
    Reading {
        pose: state.pose.map(read_pose),
        teach_enabled: Some(mode == ReportedMode::Teach),
        mode: Some(mode),
        teach_step_id: Some(clean_or_empty(step_id)),
        hoist_mm: state.actuator.hoist_mm,
        telescope_mm: state.actuator.telescope_mm,
        rotate_deg: state.actuator.rotate_deg,
        grip_mm: state.actuator.grip_mm,
        ..Reading::default()
    }
}

fn read_pose(WirePose { x, y, heading_rad }: WirePose) -> Pose {
    Pose { x, y, heading_rad }
}

fn read_alarm(alarm: wire::AlarmEvent) -> Alarm {
    Alarm {
        severity: keyword(&alarm.severity),
        code: clean(&alarm.code),
        message: clean_optional(alarm.message),
        detail: None,
    }
}

fn read_ack(ack: wire::Ack) -> Report {
    let refusal = match ack.status {
        AckStatus::Ok => None,
        AckStatus::Error => Some(refusal_reason(ack.error)),
    };
    Report::Ack {
        command_id: ack.command_id,
        refusal,
    }
}

fn read_task_progress(progress: wire::TaskProgress) -> Report {
    let running = TaskUpdate::Running {
        step_id: progress.step,
        progress: progress.progress,
        eta_seconds: progress.eta_seconds_remaining,
    };
    Report::Task {
        task_id: progress.task_id,
        update: update_unless_running(&progress.status, None).unwrap_or(running),
    }
}

/// The code stands in for a message that is left out.
fn read_reason(code: String, message: Option<String>) -> Reason {
    Reason {
        code: clean(&code),
        message: clean(&message.unwrap_or(code)),
    }
}

fn read_route_request(request: wire::RouteRequest) -> RouteRequest {
    let constraints = request.constraints.unwrap_or_default();
    let action_seconds = request.actions_at_destination_seconds.unwrap_or(0.0);
    RouteRequest {
        task_id: clean_optional(request.task_id),
        map_version_id: request.map_version_id.parse().ok(),
        map_id: clean(&request.map_id),
        goal: read_goal(request.destination),
        start: read_pose(request.start).into(),
        constraints: Constraints {
            max_speed_mps: constraints.max_speed_mps,
            avoid_node_ids: read_element_ids(constraints.avoid_node_ids).collect(),
            avoid_path_ids: read_element_ids(constraints.avoid_path_ids).collect(),
            vehicle: None,
        },
        action_seconds: action_seconds.clamp(0.0, MAX_MAGNITUDE),
    }
}

/// An id takes precedence over coordinates, even if it can't be one of ours.
fn read_goal(destination: wire::Destination) -> Option<Place> {
    if let Some(id) = destination.node_id.or(destination.point_id) {
        return id.parse().ok().map(Place::Element);
    }
    let spot = Spot::new(destination.x?, destination.y?);
    Some(Place::Exactly(spot))
}

/// Skips the ids that can't be ours.
fn read_element_ids(ids: Option<Vec<String>>) -> impl Iterator<Item = ElementId> {
    ids.into_iter().flatten().filter_map(|id| id.parse().ok())
}
