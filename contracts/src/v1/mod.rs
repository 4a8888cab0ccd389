//! The `v1` dialect, on `robots.<kind>.<robotId>`.
//!
//! Start at [`FromRobot`] and [`ToRobot`], which list the messages. Each travels in an
//! [`Envelope`].

mod command;
mod envelope;
mod from_robot;
mod route;
mod settings;
mod status;
mod task;
mod teach;
mod telemetry;
mod to_robot;
mod traffic;

pub use crate::mission::AckStatus;
pub use command::{Ack, Actuate, Axis, ResetMotorError, SetMode};
pub use envelope::Envelope;
pub use from_robot::FromRobot;
pub use route::{RouteConstraints, RouteRequest, RouteResponse, RouteStep};
pub use settings::{
    GripLimits, GripTuning, Limits, LinearLimits, LinearTuning, MotorTuning, MoveLimits, ResetType,
    RotateLimits, RotateTuning, Settings, SettingsReset,
};
pub use status::{
    AlarmEvent, Capabilities, IdentityReport, MotorStatus, PlcConnection, StatusReport,
};
pub use task::{
    CustomAction, CustomTaskAssign, Destination, Mission, MoveToPoint, TaskAssign, TaskControl,
    TaskDelayed, TaskFailed, TaskProgress, TaskRef,
};
pub use teach::{ActuatorState, Empty, Jog, ReplayMission, ReplayState, SessionRef, TeachState};
pub use telemetry::{LidarStatus, LocalizationStatus, QrScan, TelemetryReport, Velocity};
pub use to_robot::ToRobot;
pub use traffic::{TrafficControl, TrafficState, Window};
