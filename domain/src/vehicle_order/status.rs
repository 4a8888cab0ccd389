//! What a vehicle says of its order. Each of its states has all of it, so a lost one costs only
//! time.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::DateTime;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct OrderStatus {
    pub sent: Sent,
    /// Empty if it has had no order since it was switched on.
    pub order_id: String,
    pub update_id: i64,
    /// The name of the node that it is at, or has last passed.
    pub last_node_id: String,
    pub last_sequence_id: i64,
    /// How many nodes it has yet to pass, with those of the horizon.
    pub nodes_left: usize,
    /// The first of those that is released.
    pub next_sequence_id: Option<i64>,
    pub released_nodes_left: usize,
    pub is_driving: bool,
    pub is_paused: bool,
    pub is_charging: bool,
    pub cargo: Cargo,
    pub actions: Vec<ActionReport>,
    pub rejections: Vec<Rejection>,
    /// How many instant actions it keeps in its state until it is told to forget them.
    pub kept_instant_actions: usize,
}

/// Puts one vehicle's states in the order in which it sent them.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema)]
pub struct Sent {
    pub at: Option<DateTime>,
    pub number: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Cargo {
    #[default]
    Unknown,
    Empty,
    Loaded {
        load_id: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionReport {
    pub action_id: String,
    pub status: ActionStatus,
    /// The vehicle's words on a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ActionStatus {
    Waiting,
    Running,
    Finished,
    Failed,
}

/// An error by which a vehicle refuses an order. It stays in its state until it takes another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rejection {
    /// Not every vehicle says which order it means.
    pub order_id: Option<String>,
    pub update_id: Option<i64>,
    pub words: String,
}

impl OrderStatus {
    pub fn action(&self, action_id: &str) -> Option<&ActionReport> {
        // A vehicle may list an action again, after its earlier entry.
        let mut actions = self.actions.iter();
        actions.rfind(|action| action.action_id == action_id)
    }

    pub(crate) fn is_loaded(&self) -> bool {
        matches!(self.cargo, Cargo::Loaded { .. })
    }

    /// Whether it stands, and has nothing left to drive to.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.nodes_left == 0 && !self.is_driving
    }
}
