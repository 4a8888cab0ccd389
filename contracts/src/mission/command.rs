//! The enums that commands and their acks have in both dialects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `OK` or `ERROR`. `classic` spells them `ACK` and `NAK`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum AckStatus {
    #[default]
    #[serde(alias = "ACK", alias = "ACCEPTED")]
    Ok,
    #[serde(alias = "NAK", alias = "REJECTED")]
    Error,
}

// How to read the value of an actuator command.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ActuateMode {
    // The value is a position.
    #[default]
    Target,
    // The value is a signed distance to move by.
    Delta,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum GripState {
    #[default]
    Open,
    Close,
}

// The position of the cam.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum CamSide {
    #[default]
    Center,
    Left,
    Right,
}

// What the backend can do to a task that it has assigned.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum TaskAction {
    #[default]
    Pause,
    Resume,
    Cancel,
}

// Whether a robot moves real hardware or is simulated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum RuntimeMode {
    #[default]
    Live,
    Sim,
}
