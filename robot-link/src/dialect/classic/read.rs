//! Reads what `classic` robots send.

use retrace_contracts::classic::{self as wire, AckStatus, FromRobot};
use retrace_domain::{
    control::Received,
    robot::{
        Alarm, Capabilities, Identity, MotorState, MotorStatus, Pose, Reading, Report,
        RobotDialect, TaskUpdate,
    },
};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::settings::read_settings;
use crate::dialect::{
    MAX_MOTORS,
    ack_status::refusal_in_ack,
    task_status::update_unless_running,
    text::{clean, clean_optional, clean_or_empty, keyword, refusal_reason},
};

/// A track position is free-form. It is dropped if it is longer than this, or has more arrays and
/// objects.
const MAX_TRACK_POSITION_BYTES: usize = 4096;
const MAX_TRACK_POSITION_BRACKETS: usize = 32;

pub(super) fn decode(kind: &str, body: &[u8]) -> Result<Received, String> {
    let envelope = match FromRobot::decode(kind, body) {
        Ok(envelope) => envelope,
        Err(_) if kind == "cmd_ack" => decode_unusual_ack(body)?,
        Err(error) => return Err(error.to_string()),
    };
    let message_id = derive_message_id(kind, &envelope).unwrap_or_default();
    let report = read_report(envelope.payload, &envelope.correlation_id);
    Ok(Received {
        robot_id: envelope.robot_id,
        message_id,
        correlation_id: Some(envelope.correlation_id),
        robot_time: envelope.timestamp,
        report,
    })
}

/// An ack whose status may be any word.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnyAck {
    correlation_id: Option<String>,
    status: String,
    reason: Option<String>,
}

fn decode_unusual_ack(body: &[u8]) -> Result<wire::Envelope<FromRobot>, String> {
    let envelope: wire::Envelope<AnyAck> =
        retrace_contracts::decode(body).map_err(|error| error.to_string())?;
    let reason = refusal_in_ack(&envelope.payload.status, envelope.payload.reason);
    let ack = wire::CommandAck {
        correlation_id: envelope.payload.correlation_id,
        status: match reason {
            Some(_) => AckStatus::Nak,
            None => AckStatus::Ack,
        },
        reason,
    };
    Ok(wire::Envelope {
        robot_id: envelope.robot_id,
        correlation_id: envelope.correlation_id,
        timestamp: envelope.timestamp,
        source: envelope.source,
        expires_at: envelope.expires_at,
        payload: FromRobot::CommandAck(ack),
    })
}

/// The dialect has no message id, so a repeat is known by its content. Without a time, equal
/// content may be news.
fn derive_message_id(kind: &str, envelope: &wire::Envelope<FromRobot>) -> Option<String> {
    if kind.starts_with("telemetry") {
        return None;
    }
    let timestamp = envelope.timestamp?;

    let content = (&envelope.correlation_id, timestamp, &envelope.payload);
    let bytes = serde_json::to_vec(&content).unwrap_or_default();
    Some(Uuid::new_v5(&Uuid::nil(), &bytes).to_string())
}

fn read_report(message: FromRobot, correlation_id: &str) -> Report {
    match message {
        FromRobot::CommandAck(ack) => read_ack(ack, correlation_id),
        FromRobot::Hello(hello) => read_hello(hello),
        FromRobot::TaskEvent(event) => read_task_event(event),
        FromRobot::Log(entry) => Report::Alarm(read_log_entry(entry)),
        FromRobot::StateSnapshot(state) => Report::State(read_state(state, Extent::Whole)),
        FromRobot::StateEvent(event) => Report::State(read_state_event(event)),
        FromRobot::Heartbeat(heartbeat) => Report::State(read_heartbeat(heartbeat)),
        FromRobot::RouteProgress(progress) => Report::State(read_route_progress(progress)),
        FromRobot::Battery(battery) => Report::State(read_battery(battery)),
        FromRobot::Health(health) => Report::State(read_health(health)),
        FromRobot::Pose(pose) => Report::State(read_pose(pose)),
        FromRobot::Motion(motion) => Report::State(read_motion(motion)),
        FromRobot::Radar(radar) => Report::State(read_radar(radar)),
        FromRobot::Qr(scan) => Report::State(read_qr_scan(scan)),
    }
}

/// The command's id may stand in the ack or in its envelope.
fn read_ack(ack: wire::CommandAck, envelope_correlation_id: &str) -> Report {
    let command_id = match ack.correlation_id {
        Some(id) if !id.is_empty() => id,
        Some(_) | None => envelope_correlation_id.to_owned(),
    };
    let refusal = match ack.status {
        AckStatus::Ack => None,
        AckStatus::Nak => Some(refusal_reason(ack.reason)),
    };
    Report::Ack {
        command_id,
        refusal,
    }
}

fn read_hello(hello: wire::Hello) -> Report {
    let settings = read_settings(&hello);
    let capabilities = Capabilities {
        has_hoist: hello.capabilities.supports_hoist,
        has_telescope: hello.capabilities.supports_telescope,
        has_rotate: hello.capabilities.supports_rotate,
        has_grip: hello.capabilities.supports_grip,
        has_cam_toggle: hello.capabilities.supports_cam_toggle,
    };
    let identity = Identity {
        dialect: RobotDialect::Classic,
        software_version: clean_optional(hello.software_version),
        capabilities,
        has_radar: hello.capabilities.supports_radar,
        has_qr_reader: hello.capabilities.supports_qr_reader,
        vehicle: None,
        ..Identity::default()
    };
    Report::Identity(identity, settings)
}

/// The detail is the step while a task runs, and otherwise the reason.
fn read_task_event(event: wire::TaskEvent) -> Report {
    let update = update_unless_running(&event.status, event.detail.as_deref());
    let running = TaskUpdate::Running {
        step_id: event.detail,
        progress: None,
        eta_seconds: None,
    };
    Report::Task {
        task_id: event.task_id,
        update: update.unwrap_or(running),
    }
}

fn read_log_entry(entry: wire::LogEvent) -> Alarm {
    Alarm {
        severity: keyword(&entry.level),
        code: "LOG".into(),
        message: Some(clean(&entry.message)),
        detail: clean_optional(entry.detail),
    }
}

/// How much of a robot's state a message gives.
#[derive(Clone, Copy)]
enum Extent<'a> {
    Whole,
    /// Only what has changed, with the names of those fields.
    Changed(&'a [String]),
}

impl Extent<'_> {
    fn covers(self, field: &str) -> bool {
        match self {
            Self::Whole => true,
            Self::Changed(names) => names.iter().any(|name| name.eq_ignore_ascii_case(field)),
        }
    }

    /// A text that is absent has become empty if the message covers its field. Otherwise it stays
    /// as it was.
    fn read_text(self, field: &str, text: Option<String>) -> Option<String> {
        if self.covers(field) {
            Some(clean_or_empty(text))
        } else {
            clean_optional(text)
        }
    }
}

/// .NET writes 0 and `false` for the members of a partial state that were never set. Such a value
/// counts only if `changedFields` names it, or names nothing.
fn read_state_event(event: wire::StateEvent) -> Reading {
    let extent = Extent::Changed(&event.changed_fields);
    let is_unchanged = |field| !event.changed_fields.is_empty() && !extent.covers(field);

    let mut state = event.state;
    if state.current_linear_vel == Some(0.0) && is_unchanged("currentLinearVel") {
        state.current_linear_vel = None;
    }
    if state.target_linear_vel == Some(0.0) && is_unchanged("targetLinearVel") {
        state.target_linear_vel = None;
    }
    if state.teach_enabled == Some(false) && is_unchanged("teachEnabled") {
        state.teach_enabled = None;
    }
    read_state(state, extent)
}

fn read_state(state: wire::State, extent: Extent<'_>) -> Reading {
    let actuators = state.actuators.unwrap_or_default();
    let stop_reason = extent.read_text("safetyStopReason", state.safety_stop_reason);
    Reading {
        mode: state.mode.map(|mode| keyword(&mode).into()),
        mock_plc: state.runtime_mode.map(|mode| keyword(&mode) == "SIM"),
        motion_state: state.motion_state.map(|motion| keyword(&motion).into()),
        linear_mps: state.current_linear_vel,
        target_linear_mps: state.target_linear_vel,
        cam_side: state.cam_side.as_deref().map(keyword),
        safety_stop_reason: stop_reason.map(|reason| keyword(&reason).into()),
        battery_pct: state.battery_pct,
        qr_code: clean_optional(state.last_qr_code),
        track_position: state.track_position.filter(is_small_enough),
        teach_enabled: state.teach_enabled,
        teach_session_id: extent.read_text("teachSessionId", state.teach_session_id),
        teach_step_id: extent.read_text("teachStepId", state.teach_step_id),
        hoist_mm: actuators.hoist_position,
        telescope_mm: actuators.telescope_position,
        rotate_deg: actuators.rotate_position,
        grip_state: actuators.grip_state.as_deref().map(keyword),
        ..Reading::default()
    }
}

fn is_small_enough(track_position: &Value) -> bool {
    let json = track_position.to_string();
    json.len() <= MAX_TRACK_POSITION_BYTES
        && json.matches(['[', '{']).count() <= MAX_TRACK_POSITION_BRACKETS
}

fn read_heartbeat(heartbeat: wire::Heartbeat) -> Reading {
    let error = clean_optional(heartbeat.last_error);
    Reading {
        uptime_ms: Some(heartbeat.uptime_ms),
        // While the robot runs on its simulated PLC, the last error is why it does.
        plc_error: Some(error.clone().unwrap_or_default()),
        error_message: error,
        ..Reading::default()
    }
}

fn read_route_progress(progress: wire::RouteProgress) -> Reading {
    Reading {
        route_id: Some(clean(&progress.route_id)),
        segment_index: Some(progress.segment_index),
        distance_along: Some(progress.distance_along),
        route_eta: progress.eta.and_then(|eta| eta.parse().ok()),
        ..Reading::default()
    }
}

fn read_battery(battery: wire::Battery) -> Reading {
    Reading {
        battery_pct: Some(battery.battery_pct),
        voltage: battery.voltage,
        ..Reading::default()
    }
}

/// The dialect names only the motors that are in error.
fn read_health(health: wire::Health) -> Reading {
    let names = health.motor_faults.iter().flatten().take(MAX_MOTORS);
    let motors = names.map(|name| MotorStatus {
        motor: clean(name),
        state: MotorState::Error,
        error_code: None,
        error_message: None,
    });
    Reading {
        temperature: health.temperature,
        motors: Some(motors.collect()),
        error_message: Some(clean_or_empty(health.last_error)),
        ..Reading::default()
    }
}

fn read_pose(pose: wire::Pose) -> Reading {
    Reading {
        pose: Some(Pose {
            x: pose.x,
            y: pose.y,
            heading_rad: pose.heading.unwrap_or(0.0),
        }),
        ..Reading::default()
    }
}

fn read_motion(motion: wire::Motion) -> Reading {
    Reading {
        linear_mps: Some(motion.current_linear_vel),
        target_linear_mps: motion.target_linear_vel,
        motion_state: motion.motion_state.map(|state| keyword(&state).into()),
        ..Reading::default()
    }
}

fn read_radar(radar: wire::Radar) -> Reading {
    Reading {
        obstacle_detected: Some(radar.obstacle_detected),
        obstacle_meters: radar.distance,
        ..Reading::default()
    }
}

fn read_qr_scan(scan: wire::Qr) -> Reading {
    Reading {
        qr_code: Some(clean(&scan.qr_code)),
        ..Reading::default()
    }
}
