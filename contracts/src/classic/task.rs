//! Tasks: how the backend assigns and controls them, and how a robot reports on them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::{Step, TaskAction};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskAssignment {
    pub task_id: String,
    /// `GO_TO_POINT`, `PICK_DROP`, `CHARGE` or `RUN_MISSION`.
    pub task_type: String,
    pub parameters: TaskParameters,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
}

// Each type of task uses the fields that apply to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskParameters {
    // For `GO_TO_POINT` and `CHARGE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<String>,
    // For `PICK_DROP`: where to pick.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_point_id: Option<String>,
    // For `PICK_DROP`: where to drop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_point_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<String>,
    // For `RUN_MISSION`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskControl {
    pub task_id: String,
    pub action: TaskAction,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskEvent {
    pub task_id: String,
    /// `ASSIGNED`, `RUNNING`, `PAUSED`, `COMPLETED`, `FAILED` or `CANCELED`.
    pub status: String,
    /// While a mission runs, the `stepId` of its step. For a failure, the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}
