//! Why a task fails, or a motor can't do as it is asked.

use serde::{Deserialize, Serialize};

/// It is saved in the state file, so its serialized form must stay as it is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) code: FailureCode,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(code: FailureCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailureCode {
    BatteryFlat,
    CapabilityMissing,
    InvalidStep,
    LimitExceeded,
    MotorError,
    NoRoute,
    PlcChanged,
    RobotInManualMode,
    RobotRestarted,
    RobotTeaching,
    UnsupportedStep,
    VerificationFailed,
    /// A code that another version left in the state file. It must not keep the robot from
    /// starting.
    #[serde(untagged)]
    Other(String),
}

impl FailureCode {
    pub(crate) fn wire_name(&self) -> &str {
        match self {
            Self::BatteryFlat => "battery_flat",
            Self::CapabilityMissing => "capability_missing",
            Self::InvalidStep => "invalid_step",
            Self::LimitExceeded => "limit_exceeded",
            Self::MotorError => "motor_error",
            Self::NoRoute => "no_route",
            Self::PlcChanged => "plc_changed",
            Self::RobotInManualMode => "robot_in_manual_mode",
            Self::RobotRestarted => "robot_restarted",
            Self::RobotTeaching => "robot_teaching",
            Self::UnsupportedStep => "unsupported_step",
            Self::VerificationFailed => "verification_failed",
            Self::Other(code) => code,
        }
    }
}
