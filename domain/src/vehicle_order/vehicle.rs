//! What is known of a vehicle that takes orders: where it is spoken to, and what it can do.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// No vehicle may hold up its own updates for longer than this.
const MAX_ORDER_INTERVAL_SECONDS: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Vehicle {
    /// The first level of its topics.
    pub interface: String,
    /// The second, such as `v2`.
    pub major_version: String,
    pub manufacturer: String,
    pub serial_number: String,
    /// The version of the standard, as the vehicle writes it.
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub factsheet: Option<Factsheet>,
}

/// What a vehicle's factsheet says. What it leaves out sets no limit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Factsheet {
    pub series_name: Option<String>,
    pub length_meters: Option<f64>,
    pub width_meters: Option<f64>,
    pub max_speed_mps: Option<f64>,
    pub max_accel_mps2: Option<f64>,
    pub max_decel_mps2: Option<f64>,
    /// It follows lines that it knows, and nothing else.
    pub is_line_guided: bool,
    pub takes_trajectories: bool,
    /// It lists the optional fields that it takes, and an edge's top speed is not among them.
    pub lacks_speed_limits: bool,
    pub action_types: Vec<String>,
    /// The most nodes that it holds at once.
    pub max_nodes: Option<usize>,
    pub min_order_interval_seconds: Option<f64>,
}

/// What the broker says of a vehicle's connection. Only a state shows that it is really there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Announced,
    Gone,
}

impl Vehicle {
    pub(crate) fn has(&self, feature: fn(&Factsheet) -> bool) -> bool {
        self.factsheet.as_ref().is_some_and(feature)
    }

    pub(crate) fn is_line_guided(&self) -> bool {
        self.has(|sheet| sheet.is_line_guided)
    }

    /// A vehicle that lists no actions is tried with any.
    pub(crate) fn can_do(&self, action_type: &str) -> bool {
        self.factsheet.as_ref().is_none_or(|factsheet| {
            let known = &factsheet.action_types;
            known.is_empty() || known.iter().any(|known| known == action_type)
        })
    }

    pub(crate) fn max_nodes(&self) -> usize {
        let factsheet = self.factsheet.as_ref();
        let limit = factsheet.and_then(|factsheet| factsheet.max_nodes);
        limit.unwrap_or(usize::MAX)
    }

    pub(crate) fn min_order_interval(&self) -> TimeDelta {
        let factsheet = self.factsheet.as_ref();
        let stated = factsheet.and_then(|factsheet| factsheet.min_order_interval_seconds);
        let seconds = stated.unwrap_or(0.0).min(MAX_ORDER_INTERVAL_SECONDS);
        TimeDelta::milliseconds((seconds * 1000.0) as i64)
    }
}
