//! How a robot's latest telemetry looks in a response. A part that it never reported is `null`.

use retrace_domain::{
    DateTime, RobotId,
    robot::{MotionState, Reading, Robot, RobotState},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::state::{Actuators, last_seen, motion_state, unless_cleared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RobotTelemetry {
    robot_id: RobotId,
    timestamp: DateTime,
    battery: Option<BatteryTelemetry>,
    health: Option<HealthTelemetry>,
    pose: Option<PoseTelemetry>,
    motion: Option<MotionTelemetry>,
    radar: Option<RadarTelemetry>,
    qr: Option<QrTelemetry>,
    route: Option<RouteTelemetry>,
    actuators: Actuators,
}

impl RobotTelemetry {
    pub(crate) fn of(robot: &Robot, state: &RobotState) -> Self {
        let reading = state.reading();
        Self {
            robot_id: robot.robot_id.clone(),
            timestamp: last_seen(robot, state),
            battery: BatteryTelemetry::of(&reading),
            health: HealthTelemetry::of(&reading),
            pose: PoseTelemetry::of(&reading),
            motion: MotionTelemetry::of(&reading),
            radar: RadarTelemetry::of(&reading),
            qr: QrTelemetry::of(state),
            route: RouteTelemetry::of(&reading),
            actuators: Actuators::of(&reading),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BatteryTelemetry {
    battery_pct: f64,
    voltage: Option<f64>,
}

impl BatteryTelemetry {
    fn of(reading: &Reading) -> Option<Self> {
        Some(Self {
            battery_pct: reading.battery_pct?,
            voltage: reading.voltage,
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct HealthTelemetry {
    temperature: Option<f64>,
    motor_faults: Vec<String>,
    last_error: Option<String>,
    uptime_ms: Option<i64>,
}

impl HealthTelemetry {
    fn of(reading: &Reading) -> Option<Self> {
        if reading.motors.is_none() && reading.uptime_ms.is_none() {
            return None;
        }
        Some(Self {
            temperature: reading.temperature,
            motor_faults: reading.motor_faults(),
            last_error: unless_cleared(reading.error_message.clone()),
            uptime_ms: reading.uptime_ms,
        })
    }
}

/// `heading` and `headingRad` are the same.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PoseTelemetry {
    x: f64,
    y: f64,
    heading: f64,
    heading_rad: f64,
}

impl PoseTelemetry {
    fn of(reading: &Reading) -> Option<Self> {
        let pose = reading.pose?;
        Some(Self {
            x: pose.x,
            y: pose.y,
            heading: pose.heading_rad,
            heading_rad: pose.heading_rad,
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct MotionTelemetry {
    current_linear_vel: f64,
    target_linear_vel: Option<f64>,
    angular_rps: Option<f64>,
    #[schema(value_type = String)]
    motion_state: MotionState,
}

impl MotionTelemetry {
    fn of(reading: &Reading) -> Option<Self> {
        Some(Self {
            current_linear_vel: reading.linear_mps?,
            target_linear_vel: reading.target_linear_mps,
            angular_rps: reading.angular_rps,
            motion_state: motion_state(reading),
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RadarTelemetry {
    obstacle_detected: bool,
    distance: Option<f64>,
}

impl RadarTelemetry {
    fn of(reading: &Reading) -> Option<Self> {
        Some(Self {
            obstacle_detected: reading.obstacle_detected?,
            distance: reading.obstacle_meters,
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct QrTelemetry {
    qr_code: String,
    scanned_at: DateTime,
}

impl QrTelemetry {
    fn of(state: &RobotState) -> Option<Self> {
        let (scanned_at, qr_code) = state.qr_code.clone()?;
        Some(Self {
            qr_code,
            scanned_at,
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RouteTelemetry {
    route_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    segment_index: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    distance_along: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_id: Option<String>,
}

impl RouteTelemetry {
    fn of(reading: &Reading) -> Option<Self> {
        Some(Self {
            route_id: unless_cleared(reading.route_id.clone())?,
            segment_index: reading.segment_index,
            distance_along: reading.distance_along,
            node_id: unless_cleared(reading.node_id.clone()),
            path_id: unless_cleared(reading.path_id.clone()),
        })
    }
}
