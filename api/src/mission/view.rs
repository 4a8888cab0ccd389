//! How a mission and one of its versions look in a response.

use retrace_domain::{
    DateTime, Fault, MissionId, MissionVersionId, UserId,
    mission::{Mission, MissionStatus, Parameter, Version, VersionStatus, WrittenStep},
    robot::Capabilities,
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

/// `version`, `parameters` and `steps` are those of the newest version.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Mission)]
pub(crate) struct MissionView {
    mission_id: MissionId,
    name: String,
    description: Option<String>,
    metadata: Option<Value>,
    status: MissionStatus,
    version: u32,
    mission_version_id: MissionVersionId,
    published_version: Option<u32>,
    draft_version: Option<u32>,
    parameters: Vec<Parameter>,
    steps: Vec<WrittenStep>,
    created_by: Option<UserId>,
    created_at: DateTime,
    updated_at: DateTime,
    archived_at: Option<DateTime>,
}

impl From<Mission> for MissionView {
    fn from(mission: Mission) -> Self {
        let details = mission.details.clone();
        let newest = mission.newest();
        Self {
            mission_id: mission.mission_id,
            name: details.name,
            description: details.description,
            metadata: details.metadata,
            status: mission.status(),
            version: newest.version,
            mission_version_id: newest.mission_version_id,
            published_version: mission.published().map(|published| published.version),
            draft_version: mission.draft().map(|draft| draft.version),
            parameters: newest.parameters.clone(),
            steps: newest.steps.to_vec(),
            created_by: mission.created_by,
            created_at: mission.created_at,
            updated_at: mission.updated_at,
            archived_at: mission.archived_at,
        }
    }
}

/// What is required, and the action time, are worked out at publishing.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MissionVersion)]
pub(super) struct VersionView {
    mission_version_id: MissionVersionId,
    mission_id: MissionId,
    version: u32,
    status: VersionStatus,
    created_by: Option<UserId>,
    created_at: DateTime,
    published_at: Option<DateTime>,
    required_capabilities: Option<Capabilities>,
    required_has_hoist: bool,
    required_has_telescope: bool,
    required_has_rotate: bool,
    required_has_grip: bool,
    estimated_action_time_seconds: Option<f64>,
    derived_from_mission_version_id: Option<MissionVersionId>,
    /// What publishing has found that is likely a slip.
    warnings: Vec<Fault>,
    parameters: Vec<Parameter>,
    steps: Vec<WrittenStep>,
}

impl VersionView {
    pub(super) fn new(mission_id: MissionId, version: &Version) -> Self {
        let derived = version.derived;
        let required_capabilities = derived.map(|derived| derived.required_capabilities);
        let action_seconds = derived.map(|derived| derived.estimated_action_time_seconds);
        let required = required_capabilities.unwrap_or_default();
        Self {
            mission_version_id: version.mission_version_id,
            mission_id,
            version: version.version,
            status: version.status,
            created_by: version.created_by,
            created_at: version.created_at,
            published_at: version.published_at,
            required_capabilities,
            required_has_hoist: required.has_hoist,
            required_has_telescope: required.has_telescope,
            required_has_rotate: required.has_rotate,
            required_has_grip: required.has_grip,
            estimated_action_time_seconds: action_seconds,
            derived_from_mission_version_id: version.derived_from,
            warnings: version.warnings.clone(),
            parameters: version.parameters.clone(),
            steps: version.steps.to_vec(),
        }
    }
}
