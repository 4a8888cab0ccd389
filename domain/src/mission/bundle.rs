//! A mission with all that it references, to carry from one site to another.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Derived, Details, Event, Library, Mission, Pin, Step, StepInput, Version, read_steps};
use crate::{
    Entity, Faults, MissionId, MissionVersionId, Refusal, RefusalKind, Stamp, robot::HUGE,
};

const FORMAT: &str = "retrace-missions/1";
const MAX_VERSIONS: usize = 5000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = MissionBundle)]
pub struct Bundle {
    pub format: String,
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
    #[schema(value_type = Vec<StepInput>)]
    pub steps: Vec<Value>,
    /// The name of the only map that it runs on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taught_on: Option<String>,
}

/// A version that was published elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Imported {
    pub version_id: MissionVersionId,
    pub version: u32,
    #[schema(value_type = Vec<Step>)]
    pub steps: Arc<[Step]>,
    pub derived: Derived,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taught_on: Option<String>,
}

impl Mission {
    /// Why an imported version can't stand beside the ones here.
    pub(super) fn clash(&self, version: u32, steps: &[Step]) -> Option<String> {
        let name = &self.details.name;
        match self.versions.get(&version) {
            Some(own) if own.is_released() => (*own.steps != *steps)
                .then(|| format!("\"{name}\" v{version} exists here with other steps")),
            _ => self
                .draft()
                .filter(|draft| draft.version <= version)
                .map(|draft| format!("\"{name}\" has v{} open as a draft here", draft.version)),
        }
    }
}

impl Library {
    pub fn bundle(&self, mission: &Mission, version: &Version) -> Bundle {
        let mut missions: BTreeMap<MissionId, BundledMission> = BTreeMap::new();
        let nested = self
            .reach(version)
            .0
            .into_iter()
            .filter_map(|pin| self.released(pin));
        for (mission, version) in nested.chain([(mission, version)]) {
            let (
                mission_id,
                Details {
                    name,
                    description,
                    metadata,
                },
            ) = (mission.mission_id, mission.details.clone());
            let entry = missions.entry(mission_id).or_insert(BundledMission {
                mission_id,
                name,
                description,
                metadata,
                versions: Vec::new(),
            });
            let steps = version
                .steps
                .iter()
                .map(|step| serde_json::json!(step))
                .collect();
            entry.versions.push(BundledVersion {
                mission_version_id: version.mission_version_id,
                version: version.version,
                steps,
                taught_on: self.maps_of(version).pop_first(),
            });
        }
        Bundle {
            format: FORMAT.into(),
            mission_id: mission.mission_id,
            version: version.version,
            missions: missions.into_values().collect(),
        }
    }
}

impl Bundle {
    /// Checks every version as publishing would. `here` has this site's missions with the bundle's ids,
    /// and `clashes` has those of its names that others hold.
    pub fn unpack(
        &self,
        here: &Library,
        stamp: Stamp,
        mut clashes: Faults,
    ) -> Result<Vec<(MissionId, Details, Imported)>, Refusal> {
        let mut entries = self.read()?;
        let mut library = Library::default();
        for (at, mission_id, details, imported) in &entries {
            if let Some(own) = here.missions.get(mission_id) {
                if own.details.name != details.name {
                    clashes.add(
                        at,
                        "name_clash",
                        format!(
                            "\"{}\" is named \"{}\" here",
                            details.name, own.details.name
                        ),
                    );
                }
                own.clash(imported.version, &imported.steps)
                    .map(|detail| clashes.add(at, "version_clash", detail));
            }
            match library.missions.get_mut(mission_id) {
                Some(mission) => mission.import(imported.clone(), stamp),
                None => {
                    let first = Event::MissionImported {
                        mission_id: *mission_id,
                        details: details.clone(),
                        version: imported.clone(),
                    };
                    library
                        .missions
                        .extend(Mission::begin(first, stamp).map(|mission| (*mission_id, mission)));
                }
            }
        }
        let mut faults = Faults::default();
        if library
            .released(Pin {
                mission_id: self.mission_id,
                version: self.version,
            })
            .is_none()
        {
            faults.add(
                "/missionId",
                "mission_not_found",
                "the file does not hold the version that it names",
            );
        }
        for (at, mission_id, _, imported) in &mut entries {
            let (mission, mut own) = (&library.missions[mission_id], Faults::default());
            let (_, plan) = library.review(mission, &mission.versions[&imported.version], &mut own);
            imported.derived = plan.map(|plan| plan.derived()).unwrap_or_default();
            faults.absorb(at, own.refusal(RefusalKind::Invalid));
        }
        faults.or(())?;
        if !clashes.is_empty() {
            return Err(clashes.refusal(RefusalKind::Conflict));
        }
        Ok(entries
            .into_iter()
            .map(|(_, mission_id, details, imported)| (mission_id, details, imported))
            .collect())
    }

    /// Each version, with the pointer to it.
    fn read(&self) -> Result<Vec<(String, MissionId, Details, Imported)>, Refusal> {
        let (mut faults, mut entries, mut seen) = (Faults::default(), Vec::new(), HashSet::new());
        if self.format != FORMAT {
            faults.add(
                "/format",
                "unknown_format",
                format!("expected \"{FORMAT}\""),
            );
        }
        faults.at_most(
            "/missions",
            self.missions
                .iter()
                .map(|mission| mission.versions.len())
                .sum(),
            MAX_VERSIONS,
        );
        for (m, mission) in self.missions.iter().enumerate() {
            let BundledMission {
                mission_id,
                name,
                description,
                metadata,
                versions,
            } = mission.clone();
            let mut own = Faults::default();
            let details = Details {
                name,
                description,
                metadata,
            }
            .checked(&mut own);
            if !seen.insert((mission_id, None)) {
                own.add(
                    "/missionId",
                    "duplicate_mission",
                    "the file holds this mission twice",
                );
            }
            if versions.is_empty() {
                own.add("/versions", "invalid_value", "a mission needs a version");
            }
            faults.absorb(&format!("/missions/{m}"), own.refusal(RefusalKind::Invalid));
            for (
                v,
                BundledVersion {
                    mission_version_id,
                    version,
                    steps,
                    taught_on,
                },
            ) in versions.into_iter().enumerate()
            {
                let (at, mut own) = (format!("/missions/{m}/versions/{v}"), Faults::default());
                own.within("/version", f64::from(version), 1.0..=HUGE);
                if !seen.insert((mission_id, Some(version))) {
                    own.add(
                        "/version",
                        "duplicate_version",
                        "the file holds this version twice",
                    );
                }
                let steps = read_steps(steps, &mut own).into();
                let taught_on = taught_on.map(|name| own.name("/taughtOn", &name));
                faults.absorb(&at, own.refusal(RefusalKind::Invalid));
                entries.push((
                    at,
                    mission_id,
                    details.clone(),
                    Imported {
                        version_id: mission_version_id,
                        version,
                        steps,
                        derived: Derived::default(),
                        taught_on,
                    },
                ));
            }
        }
        faults.or(entries)
    }
}
