//! The parts of a factsheet that the fleet reads. Each takes the names of both major versions.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Factsheet {
    pub type_specification: TypeSpecification,
    pub physical_parameters: PhysicalParameters,
    pub protocol_limits: ProtocolLimits,
    pub protocol_features: ProtocolFeatures,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TypeSpecification {
    pub series_name: Option<String>,
    pub navigation_types: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PhysicalParameters {
    #[serde(alias = "maximumSpeed")]
    pub speed_max: Option<f64>,
    #[serde(alias = "maximumAcceleration")]
    pub acceleration_max: Option<f64>,
    #[serde(alias = "maximumDeceleration")]
    pub deceleration_max: Option<f64>,
    pub length: Option<f64>,
    pub width: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProtocolLimits {
    /// By names such as `order.nodes`. 0 is no limit.
    #[serde(alias = "maximumArrayLengths")]
    pub max_array_lens: BTreeMap<String, Option<f64>>,
    pub timing: Timing,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Timing {
    /// In seconds.
    #[serde(alias = "minimumOrderInterval")]
    pub min_order_interval: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProtocolFeatures {
    pub optional_parameters: Vec<OptionalParameter>,
    #[serde(alias = "mobileRobotActions")]
    pub agv_actions: Vec<SupportedAction>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct OptionalParameter {
    /// Such as `order.edges.trajectory`.
    pub parameter: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SupportedAction {
    pub action_type: String,
}
