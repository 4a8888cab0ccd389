//! The reasons for which a robot gets no work, with their error codes and their wording.

use crate::Reason;

/// Why a robot gets no work. Each text completes "the robot is ...".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Unfitness {
    #[strum(to_string = "offline")]
    Offline,
    #[strum(to_string = "out of service")]
    OutOfService,
    #[strum(to_string = "being taken out of service")]
    Draining,
    #[strum(to_string = "busy with a task or a teach session")]
    Busy,
    #[strum(to_string = "one of two with the same id")]
    Duplicate,
    #[strum(to_string = "e-stopped")]
    Estopped,
    #[strum(to_string = "in error")]
    Faulted,
    #[strum(to_string = "in teach mode")]
    TeachMode,
    #[strum(to_string = "in manual mode")]
    ManualMode,
    #[strum(to_string = "in paused mode")]
    PausedMode,
    #[strum(to_string = "not localized")]
    NotLocalized,
    #[strum(to_string = "held by a safety stop")]
    SafetyStopped,
    #[strum(to_string = "on a simulated PLC in place of its own")]
    MockPlc,
    #[strum(to_string = "holding a load")]
    Loaded,
    #[strum(to_string = "kept for a task that follows its last")]
    Kept,
    #[strum(to_string = "low on charge")]
    BatteryLow,
    #[strum(to_string = "showing a warning")]
    Warning,
    #[strum(to_string = "on no published map")]
    OnNoMap,
    #[strum(to_string = "too far from the paths")]
    FarFromPaths,
}

impl Unfitness {
    pub fn code(self) -> &'static str {
        match self {
            Self::Offline => "robot_offline",
            Self::OutOfService => "robot_out_of_service",
            Self::Draining => "robot_draining",
            Self::Busy => "robot_busy",
            Self::Duplicate => "duplicate_robot",
            Self::Estopped => "robot_estopped",
            Self::Faulted => "robot_faulted",
            Self::TeachMode => "robot_in_teach_mode",
            Self::ManualMode => "robot_in_manual_mode",
            Self::PausedMode => "robot_in_paused_mode",
            Self::NotLocalized => "robot_not_localized",
            Self::SafetyStopped => "robot_safety_stopped",
            Self::MockPlc => "robot_on_mock_plc",
            Self::Loaded => "robot_loaded",
            Self::Kept => "robot_kept",
            Self::BatteryLow => "battery_low",
            Self::Warning => "robot_warning",
            Self::OnNoMap => "wrong_map",
            Self::FarFromPaths => "robot_off_paths",
        }
    }

    pub fn reason(self) -> Reason {
        Reason::new(self.code(), format!("the robot is {self}"))
    }
}
