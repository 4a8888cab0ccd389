//! The words in which robots report their mode and status.
//!
//! A robot may send a word that we don't know. Each enum keeps such a word in `Other`, so that it
//! is stored and shown as it came. Build them with `From<String>`, which never puts a known word
//! there.

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString};
use utoipa::ToSchema;

/// The operating mode that a robot says it is in.
#[derive(
    Debug, Clone, PartialEq, Eq, Display, EnumString, SerializeDisplay, DeserializeFromStr, ToSchema,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ReportedMode {
    Idle,
    Manual,
    Auto,
    Teach,
    Paused,
    Error,
    #[strum(default)]
    Other(String),
}

impl From<String> for ReportedMode {
    fn from(word: String) -> Self {
        word.parse().unwrap_or(Self::Other(word))
    }
}

/// How a robot says that it is doing overall.
#[derive(
    Debug, Clone, PartialEq, Eq, Display, EnumString, SerializeDisplay, DeserializeFromStr, ToSchema,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ReportedStatus {
    Running,
    Warning,
    Paused,
    Error,
    Offline,
    #[strum(default)]
    Other(String),
}

impl From<String> for ReportedStatus {
    fn from(word: String) -> Self {
        word.parse().unwrap_or(Self::Other(word))
    }
}

/// Whether a robot says that its body moves.
#[derive(
    Debug, Clone, PartialEq, Eq, Display, EnumString, SerializeDisplay, DeserializeFromStr, ToSchema,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum MotionState {
    Moving,
    Stopped,
    #[strum(default)]
    Other(String),
}

impl From<String> for MotionState {
    fn from(word: String) -> Self {
        word.parse().unwrap_or(Self::Other(word))
    }
}

/// The state of one motor.
#[derive(
    Debug, Clone, PartialEq, Eq, Display, EnumString, SerializeDisplay, DeserializeFromStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum MotorState {
    Off,
    Running,
    Error,
    #[strum(default)]
    Other(String),
}

impl From<String> for MotorState {
    fn from(word: String) -> Self {
        word.parse().unwrap_or(Self::Other(word))
    }
}

/// Why a robot holds itself still. A reason that we don't know counts as a stop.
#[derive(
    Debug, Clone, PartialEq, Eq, Display, EnumString, SerializeDisplay, DeserializeFromStr, ToSchema,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum SafetyStopReason {
    #[strum(to_string = "NONE")]
    NotStopped,
    /// The robot has left the reason out or empty, which also means that it is not stopped.
    #[strum(to_string = "")]
    Cleared,
    Estop,
    /// The robot reports a safety stop, and gives no reason for it.
    SafetyStop,
    InternalFault,
    /// It waits for a grant.
    TrafficHold,
    #[strum(default)]
    Other(String),
}

impl SafetyStopReason {
    pub(super) fn is_stop(&self) -> bool {
        match self {
            Self::NotStopped | Self::Cleared => false,
            Self::Estop
            | Self::SafetyStop
            | Self::InternalFault
            | Self::TrafficHold
            | Self::Other(_) => true,
        }
    }
}

impl From<String> for SafetyStopReason {
    fn from(word: String) -> Self {
        word.parse().unwrap_or(Self::Other(word))
    }
}
