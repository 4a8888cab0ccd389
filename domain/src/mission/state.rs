//! What is known of a mission and its versions, and the questions that can be asked of them.
//!
//! A version is *released* once it has been published, even if a later one has superseded it.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Imported, Parameter, ParameterType, Pin, WrittenStep, all_steps};
use crate::{
    DateTime, ElementId, Fault, Faults, MissionId, MissionVersionId, Refusal, Stamp,
    TeachSessionId, UnknownWord, UserId, map::Point, robot::Capabilities,
};

const MAX_DESCRIPTION_CHARS: usize = 10_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mission {
    pub mission_id: MissionId,
    pub details: Details,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub updated_at: DateTime,
    pub archived_at: Option<DateTime>,
    /// By their numbers. It is never empty, and only the last can be a draft.
    pub versions: BTreeMap<u32, Version>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum MissionStatus {
    // No version has been published.
    Draft,
    Published,
    Archived,
}

/// What describes a mission, whichever version is meant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    pub name: String,
    pub description: Option<String>,
    /// A JSON object for the user's own data.
    pub metadata: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub mission_version_id: MissionVersionId,
    /// Its number, from 1.
    pub version: u32,
    pub status: VersionStatus,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub published_at: Option<DateTime>,
    /// The version that it began as a copy of.
    pub derived_from: Option<MissionVersionId>,
    /// The session whose robot the steps were taught on.
    pub taught_in: Option<TeachSessionId>,
    /// The name of the map that its coordinates are on, as found on publishing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taught_on: Option<String>,
    /// Absent until it is published.
    pub derived: Option<Derived>,
    /// What publishing has found that is likely a slip.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Fault>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    pub steps: Arc<[WrittenStep]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum VersionStatus {
    Draft,
    Published,
    // A later version has been published. This one can still be run and called.
    Superseded,
}

/// What publishing works out, through every nested mission.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Derived {
    pub required_capabilities: Capabilities,
    /// The required times of all steps but moves.
    pub estimated_action_time_seconds: f64,
}

impl Mission {
    pub fn status(&self) -> MissionStatus {
        if self.archived_at.is_some() {
            MissionStatus::Archived
        } else if self.published().is_some() {
            MissionStatus::Published
        } else {
            MissionStatus::Draft
        }
    }

    /// The version with the highest number, draft or not.
    pub fn newest(&self) -> &Version {
        self.versions
            .values()
            .next_back()
            .expect("a mission has a version")
    }

    pub fn draft(&self) -> Option<&Version> {
        let newest = self.newest();
        if newest.is_released() {
            None
        } else {
            Some(newest)
        }
    }

    /// The newest released version.
    pub fn published(&self) -> Option<&Version> {
        self.versions
            .values()
            .rfind(|version| version.is_released())
    }

    pub fn version(&self, number: u32) -> Result<&Version, Refusal> {
        self.versions
            .get(&number)
            .ok_or_else(|| Refusal::not_found("version", number))
    }

    /// The version with this number, unless it is a draft.
    pub fn released(&self, number: u32) -> Result<&Version, Refusal> {
        let version = self.version(number)?;
        if !version.is_released() {
            let detail = format!("version {number} is still a draft");
            return Err(Refusal::conflict("mission_not_published", detail));
        }
        Ok(version)
    }

    /// The version to run: the one asked for, or else the published one.
    pub fn runnable(&self, wanted: Option<MissionVersionId>) -> Result<&Version, Refusal> {
        self.require_active()?;
        let version = match wanted {
            Some(id) => self.version_with_id(id)?,
            None => self.published().unwrap_or(self.newest()),
        };
        self.released(version.version)
    }

    fn version_with_id(&self, id: MissionVersionId) -> Result<&Version, Refusal> {
        self.versions
            .values()
            .find(|version| version.mission_version_id == id)
            .ok_or_else(|| Refusal::not_found("version", id))
    }

    /// The draft of a mission that is not archived.
    pub fn require_draft(&self) -> Result<&Version, Refusal> {
        self.require_active()?;
        self.draft()
            .ok_or_else(|| Refusal::conflict("no_draft", "the mission has no open draft"))
    }

    /// Refuses if the mission is archived.
    pub fn require_active(&self) -> Result<(), Refusal> {
        if self.archived_at.is_some() {
            let detail = format!("mission \"{}\" is archived", self.details.name);
            return Err(Refusal::conflict("mission_archived", detail));
        }
        Ok(())
    }

    /// The caller must add the first version.
    pub(super) fn without_versions(mission_id: MissionId, details: Details, stamp: Stamp) -> Self {
        Self {
            mission_id,
            details,
            created_by: stamp.by,
            created_at: stamp.at,
            updated_at: stamp.at,
            archived_at: None,
            versions: BTreeMap::new(),
        }
    }

    pub(super) fn add_imported(&mut self, imported: Imported, stamp: Stamp) {
        let number = imported.version;
        let mut version = Version::draft(imported.version_id, number, imported.steps, stamp);
        version.parameters = imported.parameters;
        version.derived = Some(imported.derived);
        version.taught_on = imported.taught_on;
        version.published_at = Some(stamp.at);

        self.versions.insert(number, version);
        self.update_version_statuses();
    }

    /// Of the versions that have been published, the one with the highest number supersedes the
    /// others. That need not be the one just added, because an import can bring an older version.
    pub(super) fn update_version_statuses(&mut self) {
        let mut released = self
            .versions
            .values_mut()
            .filter(|version| version.published_at.is_some());

        if let Some(newest) = released.next_back() {
            newest.status = VersionStatus::Published;
        }
        for older in released {
            older.status = VersionStatus::Superseded;
        }
    }
}

impl Details {
    /// Adds a fault for all that is wrong, and returns the details with the name trimmed.
    pub fn checked(mut self, faults: &mut Faults) -> Self {
        if let Some(description) = &self.description {
            let length = description.chars().count();
            faults.check_length("/description", length, MAX_DESCRIPTION_CHARS);
        }
        if let Some(metadata) = &self.metadata
            && !metadata.is_object()
        {
            faults.add("/metadata", "invalid_value", "expected an object");
        }
        self.name = faults.check_name("/name", &self.name);
        self
    }
}

impl Version {
    pub(super) fn draft(
        id: MissionVersionId,
        number: u32,
        steps: Arc<[WrittenStep]>,
        stamp: Stamp,
    ) -> Self {
        Self {
            mission_version_id: id,
            version: number,
            status: VersionStatus::Draft,
            created_by: stamp.by,
            created_at: stamp.at,
            published_at: None,
            derived_from: None,
            taught_in: None,
            taught_on: None,
            derived: None,
            warnings: Vec::new(),
            parameters: Vec::new(),
            steps,
        }
    }

    pub(super) fn copy_as_draft(&self, id: MissionVersionId, number: u32, stamp: Stamp) -> Self {
        Self {
            derived_from: Some(self.mission_version_id),
            taught_in: self.taught_in,
            taught_on: self.taught_on.clone(),
            parameters: self.parameters.clone(),
            ..Self::draft(id, number, self.steps.clone(), stamp)
        }
    }

    /// Whether it is published or superseded.
    pub fn is_released(&self) -> bool {
        self.status != VersionStatus::Draft
    }

    /// The versions of other missions that its own steps call.
    pub fn pins(&self) -> impl Iterator<Item = Pin> {
        let steps = all_steps(&self.steps).into_iter();
        steps.filter_map(|found| found.step.pin())
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|declared| declared.name == name)
    }

    /// Whether one of its own steps or defaults names a point, by its name or its id.
    pub fn names_point(&self, point_id: ElementId, point: &Point) -> bool {
        let mut names = Vec::new();
        for found in all_steps(&self.steps) {
            names.extend(found.step.named_points());
        }
        for parameter in &self.parameters {
            if parameter.r#type == ParameterType::Point
                && let Some(Value::String(default)) = &parameter.default
            {
                names.push(default.clone());
            }
        }
        let is_its_id = |name: &str| name.parse().is_ok_and(|id: ElementId| id == point_id);
        names
            .iter()
            .any(|name| is_its_id(name) || point.is_named(name))
    }
}
