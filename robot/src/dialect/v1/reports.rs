//! The `v1` payloads that tell of the robot's state.

use retrace_contracts::v1::{self, FromRobot};

use crate::{
    dialect::readings,
    motor::{Actuator, Motor},
    runtime::Runtime,
    safety::{Alarm, Severity},
    task::{Outcome, Replay, Run},
};

pub(super) fn identity(robot: &Runtime) -> FromRobot {
    let config = &robot.config;
    FromRobot::Identity(v1::IdentityReport {
        display_name: config.display_name.clone(),
        vendor: config.vendor.clone(),
        model: config.model.clone(),
        firmware_version: Some(env!("CARGO_PKG_VERSION").into()),
        capabilities: config.capabilities.clone(),
    })
}

pub(super) fn status(robot: &Runtime) -> FromRobot {
    let safety = &robot.safety;
    let battery_percent = if safety.plc_offline {
        None
    } else {
        Some(readings::battery_pct(robot))
    };
    let plc = v1::PlcConnection {
        connected: robot.plc.is_connected(),
        mock: robot.plc.on_mock,
        last_seen_at: None,
        last_error: robot.plc.last_error.clone(),
    };

    FromRobot::Status(v1::StatusReport {
        mode: robot.mode.wire_name().into(),
        status: safety.status().wire_name().into(),
        estop: safety.estop,
        safety_stop_active: Some(safety.forced_stop().is_some()),
        safety_stop_reason: safety.stop_reason().map(|reason| reason.wire_name().into()),
        obstacle_detected: Some(safety.obstacle_detected),
        motors: Some(fitted_motors(robot)),
        battery_percent,
        localized: Some(!safety.plc_offline),
        localization_confidence: Some(robot.localization.confidence()),
        current_map_id: robot.config.map_version_id.clone(),
        current_map_version_id: robot.config.map_version_id.clone(),
        plc: Some(plc),
        ..v1::StatusReport::default()
    })
}

fn fitted_motors(robot: &Runtime) -> Vec<v1::MotorStatus> {
    let mut motors = vec![motor_status(robot, Motor::Drive)];
    for actuator in Actuator::ALL {
        if robot.has_actuator(actuator) {
            motors.push(motor_status(robot, Motor::Actuator(actuator)));
        }
    }
    motors
}

fn motor_status(robot: &Runtime, motor: Motor) -> v1::MotorStatus {
    let error_code = robot.safety.motor_errors[motor];
    let state = if error_code.is_some() {
        "ERROR"
    } else if robot.condition.running[motor] {
        "RUNNING"
    } else {
        "OFF"
    };

    v1::MotorStatus {
        motor: readings::motor_name(motor),
        state: state.into(),
        error_code: error_code.map(|code| code.to_string()),
        error_message: None,
        updated_at: Some(robot.now.to_rfc3339()),
    }
}

pub(super) fn alarm(alarm: Alarm) -> FromRobot {
    let severity = match alarm.severity() {
        Severity::Warning => "WARNING",
        Severity::Error => "ERROR",
        Severity::Critical => "CRITICAL",
    };
    FromRobot::Alarm(v1::AlarmEvent {
        severity: severity.into(),
        code: alarm.wire_name().into(),
        message: None,
    })
}

pub(super) fn telemetry(robot: &Runtime) -> FromRobot {
    let velocity = v1::Velocity {
        linear_mps: readings::linear_mps(robot),
        angular_rps: readings::rounded_speed(robot.drive.velocity.angular_rps),
    };
    let lidar = v1::LidarStatus {
        obstacle_detected: Some(robot.safety.obstacle_detected),
        nearest_obstacle_meters: readings::nearest_obstacle_meters(robot),
        ..v1::LidarStatus::default()
    };
    let qr = robot.localization.last_qr_code.map(|code| v1::QrScan {
        barcode_type: Some("QR".into()),
        code: code.to_string(),
        ..v1::QrScan::default()
    });
    let method = if qr.is_some() { "FUSION" } else { "ODOMETRY" };
    let localization = v1::LocalizationStatus {
        localized: Some(!robot.safety.plc_offline),
        method: Some(method.into()),
        confidence: Some(robot.localization.confidence()),
        last_fix_at: None,
    };

    FromRobot::Telemetry(v1::TelemetryReport {
        pose: readings::pose(robot),
        velocity,
        lidar: Some(lidar),
        qr,
        localization: Some(localization),
    })
}

/// `None` unless the robot is on a route.
pub(super) fn traffic_state(robot: &Runtime) -> Option<FromRobot> {
    let run = robot.run.as_ref()?;
    let position = readings::route_position(robot)?;
    let linear_mps = readings::linear_mps(robot);
    let braking_meters = linear_mps * linear_mps / (2.0 * robot.drive.limits.decel);

    Some(FromRobot::TrafficState(v1::TrafficState {
        map_version_id: run.map_version_id.clone(),
        pose: readings::pose(robot),
        velocity_mps: Some(linear_mps),
        current_node_id: Some(position.segment.from_node_id.clone()),
        current_path_id: Some(position.segment.path_id.clone()),
        route_id: Some(position.route.id.clone()),
        braking_distance_meters: Some(readings::rounded_distance(braking_meters)),
        ..v1::TrafficState::default()
    }))
}

pub(super) fn teach_state(robot: &Runtime) -> FromRobot {
    FromRobot::TeachState(v1::TeachState {
        mode: robot.mode.wire_name().into(),
        actuator: v1::ActuatorState {
            hoist_mm: readings::position(robot, Actuator::Hoist),
            telescope_mm: readings::position(robot, Actuator::Telescope),
            rotate_deg: readings::position(robot, Actuator::Rotate),
            grip_mm: readings::position(robot, Actuator::Grip),
        },
        replay: robot
            .replay
            .as_ref()
            .map(|replay| replay_state(robot, replay)),
        pose: Some(readings::pose(robot)),
    })
}

fn replay_state(robot: &Runtime, replay: &Replay) -> v1::ReplayState {
    let status = match replay.outcome {
        None => "RUNNING",
        Some(Outcome::Done) => "DONE",
        Some(Outcome::Canceled) => "CANCELED",
        Some(Outcome::Failed(_)) => "FAILED",
    };
    v1::ReplayState {
        mission_id: replay.mission_id.clone(),
        mission_version: Some(replay.mission_version),
        step_id: robot.run.as_ref().and_then(Run::current_step_id),
        status: status.into(),
    }
}

/// How the run stands, if there is one. A replay is reported in the teach state.
pub(super) fn progress(robot: &Runtime) -> Option<FromRobot> {
    let run = robot.run.as_ref()?;
    let Some(task_id) = run.task_id.clone() else {
        return Some(teach_state(robot));
    };

    if let Some(reason) = robot.safety.forced_stop() {
        return Some(FromRobot::TaskDelayed(v1::TaskDelayed {
            task_id,
            reason_code: reason.wire_name().into(),
            reason_message: None,
        }));
    }
    Some(FromRobot::TaskProgress(v1::TaskProgress {
        task_id,
        status: readings::task_status(robot).into(),
        step: run.current_step_id(),
        progress: Some(readings::rounded_progress(run.progress())),
        eta_seconds_remaining: None,
    }))
}

pub(super) fn task_end(task_id: String, outcome: Outcome) -> FromRobot {
    match outcome {
        Outcome::Done => FromRobot::TaskDone(v1::TaskRef { task_id }),
        Outcome::Canceled => FromRobot::TaskProgress(v1::TaskProgress {
            task_id,
            status: "CANCELED".into(),
            ..v1::TaskProgress::default()
        }),
        Outcome::Failed(failure) => FromRobot::TaskFailed(v1::TaskFailed {
            task_id,
            error_code: failure.code.wire_name().into(),
            error_message: Some(failure.message),
        }),
    }
}

/// Asks for a route to the goal of the current step.
pub(super) fn route_request(robot: &Runtime) -> Option<FromRobot> {
    let run = robot.run.as_ref()?;
    let payload = &run.current_step()?.payload;
    let map_version_id = run.map_version_id.clone()?;

    let destination = v1::Destination {
        point_id: payload.point_id.clone(),
        x: payload.x,
        y: payload.y,
        node_id: None,
    };
    let constraints = payload.speed_mps.map(|speed_mps| v1::RouteConstraints {
        max_speed_mps: Some(speed_mps),
        ..v1::RouteConstraints::default()
    });
    Some(FromRobot::RouteRequest(v1::RouteRequest {
        task_id: run.task_id.clone(),
        map_id: map_version_id.clone(),
        map_version_id,
        start: readings::pose(robot),
        destination,
        actions_at_destination_seconds: None,
        constraints,
    }))
}

/// The same for all requests of one move, so that no answer is taken for that of another.
pub(super) fn route_request_id(robot: &Runtime) -> Option<String> {
    let run = robot.run.as_ref()?;
    let task_id = run.task_id.as_ref()?;
    Some(format!("{task_id}:{}", run.step_index))
}
