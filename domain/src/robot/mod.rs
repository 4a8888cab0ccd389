//! A robot: its registry entry, its settings, what it reports and what it can be told. Nothing here
//! depends on a dialect's wire format.

mod aggregate;
mod axis;
mod command;
mod condition;
mod footprint;
mod identity;
mod lifecycle;
mod limits;
mod motor;
mod overlay;
mod permit;
mod pose;
mod reading;
mod report;
mod settings;
mod state;
mod status;
mod unfitness;

pub use aggregate::{
    Load, Pending, Registration, Robot, RobotLevel, Service, SettingsStatus, Stop, TeachingSpan,
};
pub use axis::{Actuator, Axis, CamSide, GripState};
pub use command::{Grant, GrantEnd, Mode, RobotCommand, SchedulePoint, TeachMode};
pub use condition::{Activity, Condition};
pub use footprint::{Footprint, Lading};
pub use identity::{Capabilities, Identity, RobotDialect};
pub use lifecycle::{Command, Event};
pub use limits::{
    GripLimits, GripTuning, Limits, LinearLimits, LinearTuning, MAX_MAGNITUDE, MotorTuning,
    MoveLimits, RotateLimits, RotateTuning, TURN_DEG_PER_SEC,
};
pub use motor::Motor;
pub use pose::{Pose, Snapshot, turn_rad, wrapped_rad};
pub use reading::{MotorStatus, Reading};
pub use report::{Alarm, Reader, Report, RouteRequest, TaskUpdate, Undelivered};
pub use settings::{FeatureFlags, ResetType, RuntimeMode, Settings};
pub use state::{RobotState, Timed};
pub use status::{MotionState, MotorState, ReportedMode, ReportedStatus, SafetyStopReason};
pub use unfitness::Unfitness;
