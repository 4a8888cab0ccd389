//! Carrying a mission to another site, in a bundle with all the missions that it runs.

use retrace_domain::{
    Claim, Faults, MissionId,
    mission::{Bundle, Command, Event, Library, Mission, Pin},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Missions, default_version, load_library};
use crate::{Context, Result, command::UnitOfWork};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportReport {
    pub mission_id: Option<MissionId>,
    pub created: Vec<Pin>,
    /// Versions that were already here, with the same steps.
    pub unchanged: Vec<Pin>,
}

impl Missions {
    /// Bundles a version, by default the published one. It refuses a draft.
    pub async fn export(
        &self,
        context: &Context,
        mission: &Mission,
        version: Option<u32>,
    ) -> Result<Bundle> {
        let number = version.unwrap_or(default_version(mission).version);
        let version = mission.released(number)?;

        let unit = UnitOfWork::new(&self.log, context);
        let library = load_library(&unit, mission, version).await?;
        Ok(library.bundle(mission, version))
    }

    /// Takes all of the bundle or nothing, and never overwrites.
    pub async fn import(&self, context: &Context, bundle: &Bundle) -> Result<ImportReport> {
        context
            .run(&self.log, |unit| import_bundle(unit, bundle))
            .await
    }
}

async fn import_bundle(unit: UnitOfWork, bundle: &Bundle) -> Result<ImportReport> {
    let (existing, name_clashes) = find_existing(&unit, bundle).await?;
    let versions = bundle.unpack(&existing, unit.stamp(), name_clashes)?;

    let mut report = ImportReport {
        mission_id: Some(bundle.mission_id),
        ..ImportReport::default()
    };
    for (mission_id, details, version) in versions {
        let pin = Pin {
            mission_id,
            version: version.version,
        };
        match unit.peek::<Mission>(&mission_id).await? {
            Some(mission) => {
                if mission.versions.contains_key(&pin.version) {
                    report.unchanged.push(pin);
                } else {
                    report.created.push(pin);
                }
                unit.execute::<Mission>(&mission_id, Command::Import(version))
                    .await?;
            }
            None => {
                report.created.push(pin);
                let imported = Event::MissionImported {
                    mission_id,
                    details,
                    version,
                };
                unit.create::<Mission>(&mission_id, imported).await?;
            }
        }
    }
    Ok(report)
}

/// The bundle's missions that are here already, and a fault for each of its names that another
/// mission has.
async fn find_existing(unit: &UnitOfWork, bundle: &Bundle) -> Result<(Library, Faults)> {
    let mut existing = Library::default();
    let mut name_clashes = Faults::default();

    for (index, bundled) in bundle.missions.iter().enumerate() {
        if let Some(mission) = unit.peek::<Mission>(&bundled.mission_id).await? {
            existing.missions.insert(bundled.mission_id, mission);
        }

        let name_claim = Claim::MissionName(bundled.name.trim().into());
        let owner = unit.claim_owner(name_claim).await?;
        if owner.is_some_and(|owner| owner != bundled.mission_id.to_string()) {
            let pointer = format!("/missions/{index}/name");
            let detail = format!("another mission here is named \"{}\"", bundled.name);
            name_clashes.add(&pointer, "name_clash", detail);
        }
    }
    Ok((existing, name_clashes))
}
