//! A bundle: a version of a mission with all that it calls, as a file to carry to another site.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Library, Mission, Parameter, StepInput, Version};
use crate::{MissionId, MissionVersionId};

/// What every bundle has as its `format`.
pub(super) const FORMAT: &str = "retrace-missions/1";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = MissionBundle)]
pub struct Bundle {
    pub format: String,
    // With `version`, the version that was exported. `missions` holds it and all that it calls.
    pub mission_id: MissionId,
    pub version: u32,
    pub missions: Vec<BundledMission>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BundledMission {
    pub mission_id: MissionId,
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
    pub versions: Vec<BundledVersion>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BundledVersion {
    pub mission_version_id: MissionVersionId,
    pub version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    // Left as JSON, so that an import can report the faults of every step at once.
    #[schema(value_type = Vec<StepInput>)]
    pub steps: Vec<Value>,
    /// The name of the only map that it runs on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taught_on: Option<String>,
}

impl Library {
    /// Packs a version of `mission` with every version that it reaches.
    pub fn bundle(&self, mission: &Mission, version: &Version) -> Bundle {
        let mut contents: Vec<(&Mission, &Version)> = self
            .pins_reached_by(version)
            .into_iter()
            .filter_map(|pin| self.released(pin))
            .collect();
        contents.push((mission, version));

        let mut missions = BTreeMap::new();
        for (mission, version) in contents {
            let bundled = missions
                .entry(mission.mission_id)
                .or_insert_with(|| BundledMission::without_versions(mission));
            bundled.versions.push(self.bundle_version(version));
        }

        Bundle {
            format: FORMAT.into(),
            mission_id: mission.mission_id,
            version: version.version,
            missions: missions.into_values().collect(),
        }
    }

    fn bundle_version(&self, version: &Version) -> BundledVersion {
        BundledVersion {
            mission_version_id: version.mission_version_id,
            version: version.version,
            parameters: version.parameters.clone(),
            steps: version.steps.iter().map(|step| json!(step)).collect(),
            taught_on: self.maps_of(version).pop_first(),
        }
    }
}

impl BundledMission {
    fn without_versions(mission: &Mission) -> Self {
        let details = mission.details.clone();
        Self {
            mission_id: mission.mission_id,
            name: details.name,
            description: details.description,
            metadata: details.metadata,
            versions: Vec::new(),
        }
    }
}
