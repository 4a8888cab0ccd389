//! Reads a bundle, and checks that it can be imported here.
//!
//! A file that is wrong in itself is refused as invalid. Only a sound one is refused for its
//! conflicts with the missions of this site.

use std::collections::HashSet;

use super::{
    Bundle, BundledMission, BundledVersion, Derived, Details, Imported, Library, Mission, Pin,
    bundle::FORMAT, check_parameters, read_steps, rules, step_input::VERSION_NUMBERS,
};
use crate::{Faults, MissionId, Refusal, RefusalKind, Stamp};

/// The most versions that a bundle may hold, over all its missions.
const MAX_VERSIONS: usize = 5000;

/// One version of a bundle, as it has been read.
struct Entry {
    /// The JSON pointer to it in the bundle.
    pointer: String,
    mission_id: MissionId,
    details: Details,
    imported: Imported,
}

impl Bundle {
    /// Checks every version as publishing would, and returns each with its mission's id and
    /// details.
    ///
    /// `here` has this site's missions with the bundle's ids. `clashes` has a fault for each of the
    /// bundle's names that another mission holds.
    pub fn unpack(
        &self,
        here: &Library,
        stamp: Stamp,
        mut clashes: Faults,
    ) -> Result<Vec<(MissionId, Details, Imported)>, Refusal> {
        let mut entries = self.read_entries()?;
        self.review_entries(&mut entries, stamp)?;

        for entry in &entries {
            entry.check_against(here, &mut clashes);
        }
        if !clashes.is_empty() {
            return Err(clashes.refusal(RefusalKind::Conflict));
        }

        let versions = entries
            .into_iter()
            .map(|entry| (entry.mission_id, entry.details, entry.imported));
        Ok(versions.collect())
    }

    fn read_entries(&self) -> Result<Vec<Entry>, Refusal> {
        let mut reader = Reader::default();

        if self.format != FORMAT {
            let detail = format!("expected \"{FORMAT}\"");
            reader.faults.add("/format", "unknown_format", detail);
        }
        let version_count = self
            .missions
            .iter()
            .map(|mission| mission.versions.len())
            .sum();
        reader
            .faults
            .check_length("/missions", version_count, MAX_VERSIONS);

        for (index, mission) in self.missions.iter().enumerate() {
            reader.read_mission(mission, &format!("/missions/{index}"));
        }
        reader.faults.into_result(reader.entries)
    }

    /// Reviews each version against the bundle alone, and fills in what publishing derives.
    fn review_entries(&self, entries: &mut [Entry], stamp: Stamp) -> Result<(), Refusal> {
        let library = library_of(entries, stamp);
        let mut faults = Faults::default();

        let exported = Pin {
            mission_id: self.mission_id,
            version: self.version,
        };
        if library.released(exported).is_none() {
            let detail = "the file does not hold the version that it names";
            faults.add("/missionId", "mission_not_found", detail);
        }

        for entry in entries {
            let mission = &library.missions[&entry.mission_id];
            let version = &mission.versions[&entry.imported.version];

            let mut version_faults = Faults::default();
            let review = library.review(mission, version, &mut version_faults);
            faults.absorb(&entry.pointer, version_faults.refusal(RefusalKind::Invalid));

            if let Some(program) = review.program {
                entry.imported.derived = program.derived();
            }
        }
        faults.require_none()
    }
}

/// The missions that an empty site would have after the import.
fn library_of(entries: &[Entry], stamp: Stamp) -> Library {
    let mut library = Library::default();
    for entry in entries {
        let mission = library.missions.entry(entry.mission_id).or_insert_with(|| {
            Mission::without_versions(entry.mission_id, entry.details.clone(), stamp)
        });
        mission.add_imported(entry.imported.clone(), stamp);
    }
    library
}

impl Entry {
    /// Compares it with this site's mission of the same id, if there is one.
    fn check_against(&self, here: &Library, clashes: &mut Faults) {
        let Some(own) = here.missions.get(&self.mission_id) else {
            return;
        };

        let name = &self.details.name;
        let own_name = &own.details.name;
        if name != own_name {
            let detail = format!("\"{name}\" is named \"{own_name}\" here");
            clashes.add(&self.pointer, "name_clash", detail);
        }
        if let Some(detail) = rules::version_clash(own, &self.imported) {
            clashes.add(&self.pointer, "version_clash", detail);
        }
    }
}

/// Turns the missions of a bundle into entries, and gathers their faults.
#[derive(Default)]
struct Reader {
    entries: Vec<Entry>,
    seen_missions: HashSet<MissionId>,
    seen_versions: HashSet<Pin>,
    faults: Faults,
}

impl Reader {
    fn read_mission(&mut self, mission: &BundledMission, pointer: &str) {
        let details = self.read_details(mission, pointer);

        for (index, version) in mission.versions.iter().enumerate() {
            let pointer = format!("{pointer}/versions/{index}");
            let imported = self.read_version(mission.mission_id, version, &pointer);
            self.entries.push(Entry {
                pointer,
                mission_id: mission.mission_id,
                details: details.clone(),
                imported,
            });
        }
    }

    fn read_details(&mut self, mission: &BundledMission, pointer: &str) -> Details {
        let mut faults = Faults::default();
        let details = Details {
            name: mission.name.clone(),
            description: mission.description.clone(),
            metadata: mission.metadata.clone(),
        };
        let details = details.checked(&mut faults);

        let is_new = self.seen_missions.insert(mission.mission_id);
        if !is_new {
            let detail = "the file holds this mission twice";
            faults.add("/missionId", "duplicate_mission", detail);
        }
        if mission.versions.is_empty() {
            faults.add("/versions", "invalid_value", "a mission needs a version");
        }

        self.faults
            .absorb(pointer, faults.refusal(RefusalKind::Invalid));
        details
    }

    fn read_version(
        &mut self,
        mission_id: MissionId,
        bundled: &BundledVersion,
        pointer: &str,
    ) -> Imported {
        let mut faults = Faults::default();
        let version = bundled.version;
        faults.check_range("/version", f64::from(version), VERSION_NUMBERS);

        let is_new = self.seen_versions.insert(Pin {
            mission_id,
            version,
        });
        if !is_new {
            let detail = "the file holds this version twice";
            faults.add("/version", "duplicate_version", detail);
        }

        check_parameters(&bundled.parameters, &mut faults);
        let steps = read_steps(bundled.steps.clone(), &mut faults);
        let taught_on = bundled
            .taught_on
            .as_ref()
            .map(|name| faults.check_name("/taughtOn", name));

        self.faults
            .absorb(pointer, faults.refusal(RefusalKind::Invalid));
        Imported {
            version_id: bundled.mission_version_id,
            version,
            parameters: bundled.parameters.clone(),
            steps: steps.into(),
            derived: Derived::default(),
            taught_on,
        }
    }
}
