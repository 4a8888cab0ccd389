//! A mission: a name, and numbered versions of its steps. A version never changes once it is published.

mod bundle;
mod diff;
mod fit;
mod library;
mod moves;
mod step;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

pub use bundle::{Bundle, BundledMission, BundledVersion, Imported};
pub use diff::{Diff, diff};
pub use fit::DryRun;
pub use library::{FlatStep, Library, MAX_DEPTH, Plan};
pub use moves::PlannedMove;
pub use step::*;

use crate::{
    Claim, DateTime, Entity, Faults, MissionId, MissionVersionId, Refusal, Stamp, TeachSessionId,
    UnknownWord, UserId, robot::Capabilities,
};

const MAX_DESCRIPTION: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum MissionStatus {
    Draft,
    Published,
    Archived,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum VersionStatus {
    Draft,
    Published,
    Superseded,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Details {
    pub name: String,
    pub description: Option<String>,
    pub metadata: Option<Value>,
}

/// What publishing works out, through every nested mission.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Derived {
    pub required_capabilities: Capabilities,
    pub estimated_action_time_seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Version {
    pub mission_version_id: MissionVersionId,
    pub version: u32,
    pub status: VersionStatus,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub published_at: Option<DateTime>,
    pub derived_from: Option<MissionVersionId>,
    /// The session whose robot the steps were taught on.
    pub taught_in: Option<TeachSessionId>,
    /// The name of the map that its coordinates are on, as found on publishing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taught_on: Option<String>,
    pub derived: Option<Derived>,
    #[schema(value_type = Vec<Step>)]
    pub steps: Arc<[Step]>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mission {
    pub mission_id: MissionId,
    pub details: Details,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub updated_at: DateTime,
    pub archived_at: Option<DateTime>,
    /// Never empty. Only the last can be a draft.
    pub versions: BTreeMap<u32, Version>,
}

/// Where a command may open a version, it brings the id for it.
pub enum Command {
    Describe(Details),
    SetDraft {
        id: MissionVersionId,
        steps: Vec<Step>,
    },
    /// Adds taught steps to the end of the draft.
    AddTaught {
        id: MissionVersionId,
        steps: Vec<Step>,
        session: TeachSessionId,
    },
    OpenDraft {
        id: MissionVersionId,
        from: Option<u32>,
    },
    DiscardDraft,
    /// Takes the draft's steps with teach points frozen, once a [`Library`] has checked them.
    Publish {
        steps: Arc<[Step]>,
        derived: Derived,
        taught_on: Option<String>,
    },
    Import(Imported),
    Archive,
    Restore,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    MissionCreated {
        mission_id: MissionId,
        details: Details,
        version_id: MissionVersionId,
        steps: Arc<[Step]>,
        taught_in: Option<TeachSessionId>,
    },
    MissionImported {
        mission_id: MissionId,
        details: Details,
        version: Imported,
    },
    MissionDescribed(Details),
    DraftOpened {
        version_id: MissionVersionId,
        version: u32,
        from: u32,
    },
    DraftEdited {
        steps: Arc<[Step]>,
        taught_in: Option<TeachSessionId>,
    },
    DraftDiscarded {
        version: u32,
    },
    VersionPublished {
        version: u32,
        steps: Arc<[Step]>,
        derived: Derived,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        taught_on: Option<String>,
    },
    VersionImported(Imported),
    MissionArchived {},
    MissionRestored {},
}

impl Details {
    pub fn checked(self, faults: &mut Faults) -> Self {
        faults.at_most(
            "/description",
            self.description
                .as_ref()
                .map_or(0, |text| text.chars().count()),
            MAX_DESCRIPTION,
        );
        if self
            .metadata
            .as_ref()
            .is_some_and(|metadata| !metadata.is_object())
        {
            faults.add("/metadata", "invalid_value", "expected an object");
        }
        Self {
            name: faults.name("/name", &self.name),
            ..self
        }
    }
}

impl Version {
    fn draft(
        id: MissionVersionId,
        version: u32,
        steps: Arc<[Step]>,
        Stamp { at, by }: Stamp,
    ) -> Self {
        Self {
            mission_version_id: id,
            version,
            status: VersionStatus::Draft,
            created_by: by,
            created_at: at,
            published_at: None,
            derived_from: None,
            taught_in: None,
            taught_on: None,
            derived: None,
            steps,
        }
    }

    pub fn is_released(&self) -> bool {
        self.status != VersionStatus::Draft
    }

    pub fn pins(&self) -> impl Iterator<Item = Pin> {
        self.steps.iter().filter_map(Step::pin)
    }
}

impl Mission {
    pub fn status(&self) -> MissionStatus {
        match (self.archived_at, self.published()) {
            (Some(_), _) => MissionStatus::Archived,
            (None, Some(_)) => MissionStatus::Published,
            (None, None) => MissionStatus::Draft,
        }
    }

    pub fn newest(&self) -> &Version {
        self.versions
            .values()
            .next_back()
            .expect("a mission has a version")
    }

    pub fn draft(&self) -> Option<&Version> {
        Some(self.newest()).filter(|version| !version.is_released())
    }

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

    pub fn require_draft(&self) -> Result<&Version, Refusal> {
        self.require_active()?;
        self.draft()
            .ok_or_else(|| Refusal::conflict("no_draft", "the mission has no open draft"))
    }

    pub fn require_active(&self) -> Result<(), Refusal> {
        match self.archived_at {
            Some(_) => Err(Refusal::conflict(
                "mission_archived",
                format!("mission \"{}\" is archived", self.details.name),
            )),
            None => Ok(()),
        }
    }

    /// The version to run: the one asked for, or else the published one.
    pub fn runnable(&self, wanted: Option<MissionVersionId>) -> Result<&Version, Refusal> {
        self.require_active()?;
        let version = match wanted {
            Some(id) => self
                .versions
                .values()
                .find(|version| version.mission_version_id == id)
                .ok_or_else(|| Refusal::not_found("version", id))?,
            None => self.published().unwrap_or(self.newest()),
        };
        self.released(version.version)
    }

    pub fn released(&self, number: u32) -> Result<&Version, Refusal> {
        let version = self.version(number)?;
        if version.is_released() {
            Ok(version)
        } else {
            Err(Refusal::conflict(
                "mission_not_published",
                format!("version {number} is still a draft"),
            ))
        }
    }

    fn edit(
        &self,
        id: MissionVersionId,
        steps: Vec<Step>,
        taught_in: Option<TeachSessionId>,
    ) -> Vec<Event> {
        let newest = self.newest().version;
        let opened = self.draft().is_none().then_some(Event::DraftOpened {
            version_id: id,
            version: newest + 1,
            from: newest,
        });
        opened
            .into_iter()
            .chain([Event::DraftEdited {
                steps: steps.into(),
                taught_in,
            }])
            .collect()
    }

    fn release(
        &mut self,
        number: u32,
        steps: Arc<[Step]>,
        derived: Derived,
        taught_on: Option<String>,
        at: DateTime,
    ) {
        if let Some(version) = self.versions.get_mut(&number) {
            version.steps = steps;
            version.derived = Some(derived);
            version.taught_on = taught_on;
            version.published_at = Some(at);
        }
        let mut status = VersionStatus::Published;
        for version in self
            .versions
            .values_mut()
            .rev()
            .filter(|version| version.published_at.is_some())
        {
            version.status = std::mem::replace(&mut status, VersionStatus::Superseded);
        }
    }

    fn import(
        &mut self,
        Imported {
            version_id,
            version,
            steps,
            derived,
            taught_on,
        }: Imported,
        stamp: Stamp,
    ) {
        self.versions.insert(
            version,
            Version::draft(version_id, version, steps.clone(), stamp),
        );
        self.release(version, steps, derived, taught_on, stamp.at);
    }
}

impl Entity for Mission {
    const TYPE: &'static str = "Mission";
    type Id = MissionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let new = |mission_id, details| Self {
            mission_id,
            details,
            created_by: stamp.by,
            created_at: stamp.at,
            updated_at: stamp.at,
            archived_at: None,
            versions: BTreeMap::new(),
        };
        if let Event::MissionImported {
            mission_id,
            details,
            version,
        } = event
        {
            let mut mission = new(mission_id, details);
            mission.import(version, stamp);
            return Some(mission);
        }
        let Event::MissionCreated {
            mission_id,
            details,
            version_id,
            steps,
            taught_in,
        } = event
        else {
            return None;
        };
        let first = Version {
            taught_in,
            ..Version::draft(version_id, 1, steps, stamp)
        };
        Some(Self {
            versions: [(1, first)].into(),
            ..new(mission_id, details)
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        if !matches!(
            command,
            Command::Archive | Command::Restore | Command::Import(_)
        ) {
            self.require_active()?;
        }
        let mut faults = Faults::default();
        let events = match command {
            Command::Describe(details) => {
                let details = details.checked(&mut faults);
                Vec::from_iter(
                    (details != self.details).then_some(Event::MissionDescribed(details)),
                )
            }
            Command::SetDraft { id, steps } => self.edit(id, steps, None),
            Command::AddTaught {
                id,
                steps: taught,
                session,
            } => {
                let mut steps = self.newest().steps.to_vec();
                let mut taken = steps.iter().map(|step| step.step_id.clone()).collect();
                for step in taught {
                    steps.push(Step {
                        step_id: free_step_id(&mut taken, steps.len() + 1),
                        ..step
                    });
                }
                faults.at_most("/steps", steps.len(), MAX_STEPS);
                self.edit(id, steps, Some(session))
            }
            Command::OpenDraft { .. } if self.draft().is_some() => {
                return Err(Refusal::conflict(
                    "draft_open",
                    "the mission already has a draft",
                ));
            }
            Command::OpenDraft { id, from } => {
                let newest = self.newest().version;
                vec![Event::DraftOpened {
                    version_id: id,
                    version: newest + 1,
                    from: self.version(from.unwrap_or(newest))?.version,
                }]
            }
            Command::DiscardDraft => {
                let version = self.require_draft()?.version;
                if self.published().is_none() {
                    return Err(Refusal::conflict(
                        "only_version",
                        "the draft is the mission's only version; archive the mission instead",
                    ));
                }
                vec![Event::DraftDiscarded { version }]
            }
            Command::Publish {
                steps,
                derived,
                taught_on,
            } => {
                vec![Event::VersionPublished {
                    version: self.require_draft()?.version,
                    steps,
                    derived,
                    taught_on,
                }]
            }
            Command::Import(imported) => match self.clash(imported.version, &imported.steps) {
                Some(detail) => return Err(Refusal::conflict("version_clash", detail)),
                None => Vec::from_iter(
                    (!self.versions.contains_key(&imported.version))
                        .then_some(Event::VersionImported(imported)),
                ),
            },
            Command::Archive => Vec::from_iter(
                self.archived_at
                    .is_none()
                    .then_some(Event::MissionArchived {}),
            ),
            Command::Restore => Vec::from_iter(self.archived_at.map(|_| Event::MissionRestored {})),
        };
        faults.or(events)
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.updated_at = stamp.at;
        match event {
            Event::MissionCreated { .. } | Event::MissionImported { .. } => {}
            Event::MissionDescribed(details) => self.details = details,
            Event::DraftOpened {
                version_id,
                version,
                from,
            } => {
                let source = self.versions.get(&from).unwrap_or(self.newest());
                let draft = Version::draft(version_id, version, source.steps.clone(), stamp);
                self.versions.insert(
                    version,
                    Version {
                        derived_from: Some(source.mission_version_id),
                        taught_in: source.taught_in,
                        taught_on: source.taught_on.clone(),
                        ..draft
                    },
                );
            }
            Event::DraftEdited { steps, taught_in } => {
                if let Some(draft) = self.versions.values_mut().next_back() {
                    draft.steps = steps;
                    draft.taught_in = taught_in.or(draft.taught_in);
                }
            }
            Event::DraftDiscarded { version } => drop(self.versions.remove(&version)),
            Event::VersionPublished {
                version,
                steps,
                derived,
                taught_on,
            } => self.release(version, steps, derived, taught_on, stamp.at),
            Event::VersionImported(imported) => self.import(imported, stamp),
            Event::MissionArchived {} => self.archived_at = Some(stamp.at),
            Event::MissionRestored {} => self.archived_at = None,
        }
    }

    fn id(&self) -> MissionId {
        self.mission_id
    }

    fn claims(&self) -> Vec<Claim> {
        vec![Claim::MissionName(self.details.name.clone())]
    }
}
