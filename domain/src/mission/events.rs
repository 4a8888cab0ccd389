//! The commands that a mission takes, and the events that it records.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use super::{Derived, Details, Parameter, WrittenStep};
use crate::{Fault, MissionId, MissionVersionId, TeachSessionId};

/// A command that may open a version brings the `id` for it.
pub enum Command {
    Describe(Details),
    /// Replaces the draft's steps, and opens a draft first if there is none.
    SetDraft {
        id: MissionVersionId,
        /// With none, the draft keeps those that it has.
        parameters: Option<Vec<Parameter>>,
        steps: Vec<WrittenStep>,
    },
    /// Adds taught steps to the end of the draft, and opens a draft first if there is none.
    AddTaught {
        id: MissionVersionId,
        steps: Vec<WrittenStep>,
        session: TeachSessionId,
        /// The steps need the parameter `station`.
        is_relative: bool,
    },
    /// Opens a copy of the version `from`, or else of the newest.
    OpenDraft {
        id: MissionVersionId,
        from: Option<u32>,
    },
    DiscardDraft,
    /// Takes what [`Library::review`](super::Library::review) has made of the draft.
    Publish {
        steps: Arc<[WrittenStep]>,
        derived: Derived,
        taught_on: Option<String>,
        warnings: Vec<Fault>,
    },
    Import(Imported),
    Archive,
    Restore,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    MissionCreated {
        mission_id: MissionId,
        details: Details,
        version_id: MissionVersionId,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        parameters: Vec<Parameter>,
        #[schema(value_type = Vec<WrittenStep>)]
        steps: Arc<[WrittenStep]>,
        taught_in: Option<TeachSessionId>,
    },
    /// Begins a mission with a version that is already published.
    MissionImported {
        mission_id: MissionId,
        details: Details,
        version: Imported,
    },
    MissionDescribed(Details),
    /// The draft `version` begins as a copy of the version `from`.
    DraftOpened {
        version_id: MissionVersionId,
        version: u32,
        from: u32,
    },
    DraftEdited {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        parameters: Vec<Parameter>,
        #[schema(value_type = Vec<WrittenStep>)]
        steps: Arc<[WrittenStep]>,
        taught_in: Option<TeachSessionId>,
    },
    DraftDiscarded {
        version: u32,
    },
    /// `steps` are the draft's, with the values of teach points in place of their ids.
    VersionPublished {
        version: u32,
        #[schema(value_type = Vec<WrittenStep>)]
        steps: Arc<[WrittenStep]>,
        derived: Derived,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        taught_on: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        warnings: Vec<Fault>,
    },
    VersionImported(Imported),
    MissionArchived {},
    MissionRestored {},
}

/// A version that was published elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    pub version_id: MissionVersionId,
    pub version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    #[schema(value_type = Vec<WrittenStep>)]
    pub steps: Arc<[WrittenStep]>,
    pub derived: Derived,
    /// The name of the only map that it runs on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taught_on: Option<String>,
}
