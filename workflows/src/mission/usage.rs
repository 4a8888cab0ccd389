//! Finds every version that runs a mission, directly or through others.
//!
//! The search is breadth-first, up from the mission's own versions. So each use is found by its
//! shortest chain.

use std::collections::{BTreeMap, BTreeSet};

use retrace_domain::{
    MissionId,
    mission::{MAX_DEPTH, Mission, Pin, Version, VersionStatus},
};
use retrace_projections::Query;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Missions;
use crate::Result;

/// A version that reaches the mission in question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub mission_id: MissionId,
    pub name: String,
    pub version: u32,
    pub status: VersionStatus,
    /// 1 if it pins the mission itself, 2 if through one other, and so on.
    pub depth: usize,
    /// The version of the mission in question that it runs.
    pub pinned_version: u32,
    /// Whether a newer version than that is published.
    pub behind: bool,
    /// The versions in between, outermost first.
    pub via: Vec<Pin>,
}

impl Missions {
    /// Every version that reaches the mission, the nearest first.
    pub async fn used_by(&self, mission: &Mission) -> Result<Vec<Usage>> {
        let mut search = Search::new(mission);
        let mut level = own_versions(mission);

        for depth in 1..=MAX_DEPTH {
            let pinned: BTreeSet<MissionId> = level.keys().map(|pin| pin.mission_id).collect();
            let pinning = Query::default().with("pins", pinned);
            for row in self.views.all::<Mission>(pinning).await? {
                for version in row.entity.versions.values() {
                    search.visit(&row.entity, version, &level, depth);
                }
            }

            level = std::mem::take(&mut search.next_level);
            if level.is_empty() {
                break;
            }
        }
        Ok(search.usages)
    }
}

/// The versions that were found at one depth, each with the chains by which it reaches the mission
/// in question.
type Level = BTreeMap<Pin, Vec<Chain>>;

/// A way down to one version of the mission in question.
struct Chain {
    /// The version at which it ends.
    pinned_version: u32,
    /// The versions above that one, outermost first.
    via: Vec<Pin>,
}

/// The level at depth 0, at which each version reaches itself.
fn own_versions(mission: &Mission) -> Level {
    let mut level = Level::new();
    for &version in mission.versions.keys() {
        let pin = Pin {
            mission_id: mission.mission_id,
            version,
        };
        let chain = Chain {
            pinned_version: version,
            via: Vec::new(),
        };
        level.insert(pin, vec![chain]);
    }
    level
}

struct Search {
    /// Of the mission in question. 0 if it has none.
    published_version: u32,
    /// Each version that was found, with the version of the mission in question that it reaches.
    seen: BTreeSet<(Pin, u32)>,
    next_level: Level,
    usages: Vec<Usage>,
}

impl Search {
    fn new(mission: &Mission) -> Self {
        Self {
            published_version: mission.published().map_or(0, |version| version.version),
            seen: BTreeSet::new(),
            next_level: Level::new(),
            usages: Vec::new(),
        }
    }

    /// Notes each new chain that leads from a version of `outer` through the level below.
    fn visit(&mut self, outer: &Mission, version: &Version, below: &Level, depth: usize) {
        let outer_pin = Pin {
            mission_id: outer.mission_id,
            version: version.version,
        };
        let chains = version.pins().filter_map(|pin| below.get(&pin)).flatten();

        for chain in chains {
            let pinned_version = chain.pinned_version;
            let is_new = self.seen.insert((outer_pin, pinned_version));
            if !is_new {
                continue;
            }

            self.usages.push(Usage {
                mission_id: outer.mission_id,
                name: outer.details.name.clone(),
                version: version.version,
                status: version.status,
                depth,
                pinned_version,
                behind: pinned_version < self.published_version,
                via: chain.via.clone(),
            });

            let mut via = vec![outer_pin];
            via.extend(&chain.via);
            let longer = Chain {
                pinned_version,
                via,
            };
            self.next_level.entry(outer_pin).or_default().push(longer);
        }
    }
}
