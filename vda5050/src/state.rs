//! What a vehicle reports as it works: its state, its position and its connection.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// Of what the standard requires, a reader insists only on the operating mode.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub operating_mode: String,
    #[serde(default)]
    pub order_id: String,
    #[serde(default)]
    pub order_update_id: i64,
    #[serde(default)]
    pub last_node_id: String,
    #[serde(default)]
    pub last_node_sequence_id: i64,
    #[serde(default)]
    pub node_states: Vec<NodeState>,
    #[serde(default)]
    pub edge_states: Vec<EdgeState>,
    #[serde(default)]
    pub action_states: Vec<ActionState>,
    #[serde(default)]
    pub driving: bool,
    #[serde(default)]
    pub errors: Vec<Error>,
    #[serde(default)]
    pub safety_state: SafetyState,
    pub paused: Option<bool>,
    pub velocity: Option<Velocity>,
    /// Absent if the vehicle can't tell.
    pub loads: Option<Vec<Load>>,

    // Until 2.1.
    pub agv_position: Option<Position>,
    pub battery_state: Option<Battery>,

    // From 3.0 on.
    pub mobile_robot_position: Option<Position>,
    pub power_supply: Option<Battery>,
    pub instant_action_states: Option<Vec<ActionState>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeState {
    pub node_id: String,
    pub sequence_id: i64,
    pub released: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct EdgeState {
    pub edge_id: String,
    pub sequence_id: i64,
    pub released: bool,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ActionState {
    pub action_id: String,
    pub action_type: Option<String>,
    pub action_status: String,
    /// Until 2.1.
    pub result_description: Option<String>,
    /// From 3.0 on.
    pub action_result: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Error {
    pub error_type: String,
    pub error_level: String,
    pub error_description: Option<String>,
    pub error_references: Vec<ErrorReference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ErrorReference {
    pub reference_key: String,
    /// Text by the standard. Some vehicles give an id that is a number as one.
    pub reference_value: serde_json::Value,
}

impl Error {
    pub fn reference(&self, key: &str) -> Option<String> {
        let mut references = self.error_references.iter();
        let found = references.find(|one| one.reference_key.eq_ignore_ascii_case(key))?;
        Some(match found.reference_value.as_str() {
            Some(text) => text.to_owned(),
            None => found.reference_value.to_string(),
        })
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SafetyState {
    pub field_violation: bool,
    /// Until 2.1.
    pub e_stop: Option<String>,
    /// From 3.0 on.
    pub active_emergency_stop: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub x: f64,
    pub y: f64,
    #[serde(default)]
    pub theta: f64,
    pub map_id: Option<String>,
    pub localization_score: Option<f64>,
    /// Until 2.1.
    pub position_initialized: Option<bool>,
    /// From 3.0 on.
    pub localized: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Velocity {
    pub vx: f64,
    pub vy: f64,
    pub omega: f64,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Load {
    pub load_id: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Battery {
    pub charging: bool,
    pub battery_voltage: Option<f64>,
    /// Until 2.1.
    pub battery_charge: Option<f64>,
    /// From 3.0 on.
    pub state_of_charge: Option<f64>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Visualization {
    pub velocity: Option<Velocity>,
    /// Until 2.1.
    pub agv_position: Option<Position>,

    // From 3.0 on.
    pub mobile_robot_position: Option<Position>,
    pub reference_state_header_id: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConnectionMessage {
    pub connection_state: String,
}
