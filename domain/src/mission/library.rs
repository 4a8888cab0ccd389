//! What a version of a mission reaches: nested missions, teach points, and the maps that it was
//! taught on.

use std::collections::{BTreeSet, HashMap};

use super::{Mission, Pin, Version, all_steps};
use crate::{MissionId, TeachPointId, TeachSessionId, map::MapName, robot::Snapshot};

/// Levels of nesting, counting the mission itself.
pub const MAX_DEPTH: usize = 8;

/// The missions and teach points that a version reaches. The domain does no I/O, so the caller
/// loads them: [`Library::reach`] tells which missions are still lacking.
#[derive(Debug, Default)]
pub struct Library {
    pub missions: HashMap<MissionId, Mission>,
    pub teach_points: HashMap<TeachPointId, Snapshot>,
    /// The name of the map that each session was recorded on.
    pub session_maps: HashMap<TeachSessionId, String>,
    /// The name of the map that each teach point was recorded on.
    pub teach_point_maps: HashMap<TeachPointId, String>,
}

impl Library {
    /// Adds the missions of another library, with what is known of their maps.
    pub fn merge(&mut self, other: Self) {
        self.missions.extend(other.missions);
        self.session_maps.extend(other.session_maps);
    }

    /// The version that `pin` names, and its mission, unless it is unknown or still a draft.
    pub(crate) fn released(&self, pin: Pin) -> Option<(&Mission, &Version)> {
        let mission = self.missions.get(&pin.mission_id)?;
        let version = mission.versions.get(&pin.version)?;
        if !version.is_released() {
            return None;
        }
        Some((mission, version))
    }

    /// The versions that `version` reaches, as far as this library has their missions, and the
    /// missions that it lacks.
    pub fn reach(&self, version: &Version) -> (BTreeSet<Pin>, BTreeSet<MissionId>) {
        let reached = self.pins_reached_by(version);
        let lacking = reached
            .iter()
            .map(|pin| pin.mission_id)
            .filter(|id| !self.missions.contains_key(id))
            .collect();
        (reached, lacking)
    }

    /// A breadth-first search, one level of nesting at a time.
    pub(super) fn pins_reached_by(&self, version: &Version) -> BTreeSet<Pin> {
        let mut reached = BTreeSet::new();
        let mut level: Vec<Pin> = version.pins().collect();
        for _ in 0..MAX_DEPTH {
            let mut next_level = Vec::new();
            for pin in level {
                let is_new = reached.insert(pin);
                if is_new && let Some((_, nested)) = self.released(pin) {
                    next_level.extend(nested.pins());
                }
            }
            level = next_level;
        }
        reached
    }

    /// The released versions that `version` reaches, and then `version` itself.
    fn with_nested<'a>(&'a self, version: &'a Version) -> Vec<&'a Version> {
        let mut versions = Vec::new();
        for pin in self.pins_reached_by(version) {
            if let Some((_, nested)) = self.released(pin) {
                versions.push(nested);
            }
        }
        versions.push(version);
        versions
    }

    /// The names of the maps that a version's own coordinates were taught on.
    pub fn maps_of(&self, version: &Version) -> BTreeSet<String> {
        let mut names = Vec::new();

        let steps = all_steps(&version.steps);
        for found in &steps {
            if let Some(teach_point) = found.step.teach_point()
                && found.step.is_move()
                && let Some(name) = self.teach_point_maps.get(&teach_point)
            {
                names.push(name.clone());
            }
        }

        if steps.iter().any(|found| found.step.has_coordinates()) {
            if let Some(name) = &version.taught_on {
                names.push(name.clone());
            }
            if let Some(session) = version.taught_in
                && let Some(name) = self.session_maps.get(&session)
            {
                names.push(name.clone());
            }
        }

        distinct_map_names(names)
    }

    /// The names of the maps that a version and its nested missions were taught on.
    pub(crate) fn maps_reached_by(&self, version: &Version) -> BTreeSet<String> {
        let mut names = Vec::new();
        for reached in self.with_nested(version) {
            names.extend(self.maps_of(reached));
        }
        distinct_map_names(names)
    }

    /// The sessions whose maps belong in `session_maps`. A draft names no map itself, and nor does
    /// a version that was published in the first storage format.
    pub fn sessions_with_unknown_maps(&self, version: &Version) -> BTreeSet<TeachSessionId> {
        self.with_nested(version)
            .into_iter()
            .filter(|version| !version.is_released() || version.taught_on.is_none())
            .filter_map(|version| version.taught_in)
            .collect()
    }
}

/// Keeps one spelling of each name, because letter case does not tell maps apart.
fn distinct_map_names(names: Vec<String>) -> BTreeSet<String> {
    let mut spellings = HashMap::new();
    for name in names {
        spellings.insert(MapName::new(&name), name);
    }
    spellings.into_values().collect()
}
