//! The `classic` dialect, on `robot.<robotId>.<kind>`.
//!
//! Start at [`FromRobot`] and [`ToRobot`], which list the messages. Each travels in an
//! [`Envelope`].

mod command;
mod config;
mod envelope;
mod from_robot;
mod presence;
mod route;
mod state;
mod task;
mod telemetry;
mod to_robot;

pub use command::{AckStatus, Actuate, CamToggle, CommandAck, Grip, SetMode};
pub use config::{FeatureFlags, MotionLimits, RuntimeModeConfig};
pub use envelope::Envelope;
pub use from_robot::FromRobot;
pub use presence::{Capabilities, Heartbeat, Hello};
pub use route::{RouteAssign, RouteProgress, RouteUpdate, SchedulePoint, TrafficSchedule};
pub use state::{Actuators, LogEvent, State, StateEvent};
pub use task::{TaskAssignment, TaskControl, TaskEvent, TaskParameters};
pub use telemetry::{Battery, Health, Motion, Pose, Qr, Radar};
pub use to_robot::ToRobot;
