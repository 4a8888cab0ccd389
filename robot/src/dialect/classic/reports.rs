//! The `classic` payloads that tell of the robot's state.

use retrace_contracts::{
    classic::{self, FromRobot},
    mission::{CamSide, RuntimeMode},
};

use crate::{
    dialect::readings,
    geometry::position_of,
    motor::{Actuator, Motor},
    runtime::Runtime,
    safety::{Alarm, Severity, Status, StopReason},
    task::Outcome,
};

const MS_PER_SECOND: f64 = 1000.0;

/// Every state event names these as changed, because a 0 or a `false` counts only in a named field.
const CHANGED_FIELDS: [&str; 8] = [
    "mode",
    "motionState",
    "safetyStopReason",
    "teachEnabled",
    "teachSessionId",
    "currentLinearVel",
    "targetLinearVel",
    "actuators",
];

pub(super) fn hello(robot: &Runtime) -> FromRobot {
    let fitted = &robot.config.capabilities;
    FromRobot::Hello(classic::Hello {
        software_version: Some(env!("CARGO_PKG_VERSION").into()),
        runtime_mode: Some(robot.memory.runtime_mode),
        capabilities: classic::Capabilities {
            supports_cam_toggle: true,
            supports_radar: true,
            supports_qr_reader: true,
            supports_hoist: fitted.has_hoist,
            supports_telescope: fitted.has_telescope,
            supports_grip: fitted.has_grip,
            supports_rotate: fitted.has_rotate,
        },
        feature_flags: Some(classic::FeatureFlags {
            telescope_enabled: robot.can_use(Actuator::Telescope),
        }),
    })
}

pub(super) fn heartbeat(robot: &Runtime) -> FromRobot {
    FromRobot::Heartbeat(classic::Heartbeat {
        uptime_ms: (robot.uptime_seconds * MS_PER_SECOND) as i64,
        last_error: robot.plc.last_error.clone(),
    })
}

pub(super) fn state_snapshot(robot: &Runtime) -> FromRobot {
    FromRobot::StateSnapshot(state(robot))
}

pub(super) fn state_event(robot: &Runtime) -> FromRobot {
    FromRobot::StateEvent(classic::StateEvent {
        changed_fields: CHANGED_FIELDS.into_iter().map(String::from).collect(),
        state: state(robot),
    })
}

fn state(robot: &Runtime) -> classic::State {
    let stop_reason = robot
        .safety
        .stop_reason()
        .map_or("NONE", StopReason::wire_name);
    let actuators = classic::Actuators {
        hoist_position: readings::position(robot, Actuator::Hoist),
        telescope_position: readings::position(robot, Actuator::Telescope),
        grip_state: grip_state(robot).map(String::from),
        rotate_position: readings::position(robot, Actuator::Rotate),
    };

    classic::State {
        robot_id: Some(robot.config.robot_id.clone()),
        timestamp: Some(robot.now.to_rfc3339()),
        runtime_mode: Some(runtime_mode(robot).into()),
        mode: Some(mode(robot).into()),
        motion_state: Some(motion_state(robot).into()),
        current_linear_vel: Some(readings::linear_mps(robot)),
        target_linear_vel: Some(readings::rounded_speed(robot.drive.target_mps)),
        cam_side: Some(cam_side(robot).into()),
        safety_stop_reason: Some(stop_reason.into()),
        battery_pct: Some(readings::battery_pct(robot)),
        last_qr_code: robot.localization.last_qr_code.map(|code| code.to_string()),
        teach_enabled: Some(robot.is_teaching()),
        teach_session_id: robot.teach_session_id.clone(),
        actuators: Some(actuators),
        ..classic::State::default()
    }
}

/// On the mock, a robot is simulated whatever the backend has set.
fn runtime_mode(robot: &Runtime) -> &'static str {
    match robot.memory.runtime_mode {
        RuntimeMode::Live if !robot.plc.on_mock => "LIVE",
        RuntimeMode::Live | RuntimeMode::Sim => "SIM",
    }
}

/// `classic` has no status, so a robot that can't drive says so in its mode.
fn mode(robot: &Runtime) -> &'static str {
    match robot.safety.status() {
        Status::Error | Status::Offline => "ERROR",
        Status::Paused | Status::Warning | Status::Running => robot.mode.wire_name(),
    }
}

fn motion_state(robot: &Runtime) -> &'static str {
    if robot.condition.running.drive {
        "MOVING"
    } else {
        "STOPPED"
    }
}

fn cam_side(robot: &Runtime) -> &'static str {
    match robot.cam_side {
        CamSide::Center => "CENTER",
        CamSide::Left => "LEFT",
        CamSide::Right => "RIGHT",
    }
}

/// The grip counts as open beyond the middle of its travel.
fn grip_state(robot: &Runtime) -> Option<&'static str> {
    let width_mm = readings::position(robot, Actuator::Grip)?;
    let limits = robot.servos.grip.limits;
    let middle_mm = limits.min_position.midpoint(limits.max_position);
    Some(if width_mm > middle_mm {
        "OPEN"
    } else {
        "CLOSE"
    })
}

pub(super) fn battery(robot: &Runtime) -> FromRobot {
    FromRobot::Battery(classic::Battery {
        battery_pct: readings::battery_pct(robot),
        voltage: None,
    })
}

pub(super) fn health(robot: &Runtime) -> FromRobot {
    let motor_faults = Motor::ALL
        .into_iter()
        .filter(|&motor| robot.safety.motor_errors[motor].is_some())
        .map(readings::motor_name)
        .collect();
    FromRobot::Health(classic::Health {
        temperature: None,
        motor_faults: Some(motor_faults),
        last_error: robot.plc.last_error.clone(),
    })
}

pub(super) fn radar(robot: &Runtime) -> FromRobot {
    FromRobot::Radar(classic::Radar {
        obstacle_detected: robot.safety.obstacle_detected,
        distance: readings::nearest_obstacle_meters(robot),
    })
}

pub(super) fn pose(robot: &Runtime) -> FromRobot {
    let pose = readings::pose(robot);
    FromRobot::Pose(classic::Pose {
        x: pose.x,
        y: pose.y,
        heading: Some(pose.heading_rad),
    })
}

pub(super) fn motion(robot: &Runtime) -> FromRobot {
    FromRobot::Motion(classic::Motion {
        current_linear_vel: readings::linear_mps(robot),
        target_linear_vel: Some(readings::rounded_speed(robot.drive.target_mps)),
        motion_state: Some(motion_state(robot).into()),
    })
}

/// `None` unless the robot is on a route.
pub(super) fn route_progress(robot: &Runtime) -> Option<FromRobot> {
    let position = readings::route_position(robot)?;
    let start = position_of(readings::pose(robot));
    let meters_left = robot.drive.meters_ahead(start, |waypoint| {
        waypoint.segment == Some(position.segment_index)
    });
    let meters_along = (position.segment.length_meters - meters_left).max(0.0);

    Some(FromRobot::RouteProgress(classic::RouteProgress {
        route_id: position.route.id.clone(),
        segment_index: position.segment_index as i64,
        distance_along: readings::rounded_distance(meters_along),
        eta: None,
    }))
}

pub(super) fn alarm(alarm: Alarm) -> FromRobot {
    let level = match alarm.severity() {
        Severity::Warning => "WARN",
        Severity::Error | Severity::Critical => "ERROR",
    };
    FromRobot::Log(classic::LogEvent {
        level: level.into(),
        message: alarm.wire_name().into(),
        detail: None,
    })
}

/// `None` unless the robot has a task.
pub(super) fn task_progress(robot: &Runtime) -> Option<FromRobot> {
    let run = robot.run.as_ref()?;
    let task_id = run.task_id.clone()?;
    Some(task_event(
        task_id,
        readings::task_status(robot),
        run.current_step_id(),
    ))
}

pub(super) fn task_end(task_id: String, outcome: Outcome) -> FromRobot {
    match outcome {
        Outcome::Done => task_event(task_id, "COMPLETED", None),
        Outcome::Canceled => task_event(task_id, "CANCELED", None),
        Outcome::Failed(failure) => {
            let detail = format!("{}: {}", failure.code.wire_name(), failure.message);
            task_event(task_id, "FAILED", Some(detail))
        }
    }
}

fn task_event(task_id: String, status: &str, detail: Option<String>) -> FromRobot {
    FromRobot::TaskEvent(classic::TaskEvent {
        task_id,
        status: status.into(),
        detail,
    })
}
