//! Nested missions: checking the references between them, and flattening them into one run.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use serde::Serialize;
use utoipa::ToSchema;

use super::{Action, Derived, Mission, Move, Pin, Step, Target, Version};
use crate::{
    Faults, Hop, MissionId, Refusal, TeachPointId, TeachSessionId, map::MapName, robot::Snapshot,
};

/// Levels of nesting, counting the mission itself.
pub const MAX_DEPTH: usize = 8;
const MAX_FLAT_STEPS: u64 = 5000;
/// Leaves room for an envelope, and for longer spellings, in the 1 MiB that NATS allows by default.
const MAX_FLAT_BYTES: usize = 900_000;

/// The missions and teach points that a version reaches.
#[derive(Debug, Default)]
pub struct Library {
    pub missions: HashMap<MissionId, Mission>,
    pub teach_points: HashMap<TeachPointId, Snapshot>,
    /// The names of the maps that sessions and teach points were recorded on.
    pub session_maps: HashMap<TeachSessionId, String>,
    pub teach_point_maps: HashMap<TeachPointId, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlatStep {
    /// Its id joins the step ids along `path` with slashes.
    #[serde(flatten)]
    pub step: Step,
    pub path: Vec<Hop>,
    /// The step of the outermost mission that it comes from.
    #[serde(skip)]
    pub(crate) root_index: usize,
}

/// A version with every nested mission spelled out.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub mission_id: MissionId,
    pub version: u32,
    #[schema(value_type = Vec<FlatStep>)]
    pub steps: Arc<[FlatStep]>,
    /// The names of the maps that its coordinates were taught on. It runs only there.
    #[serde(skip)]
    pub taught_on: BTreeSet<String>,
}

#[derive(Clone, Copy)]
struct Size {
    steps: u64,
    levels: usize,
}

fn hop(mission: &Mission, version: u32, step: Option<&Step>) -> Hop {
    Hop {
        mission_id: mission.mission_id,
        name: mission.details.name.clone(),
        version,
        step_id: step.map(|step| step.step_id.clone()),
    }
}

/// One spelling of each name.
fn distinct_maps(names: impl Iterator<Item = String>) -> BTreeSet<String> {
    let by_key: HashMap<MapName, String> = names.map(|name| (MapName::new(&name), name)).collect();
    by_key.into_values().collect()
}

impl Library {
    pub(crate) fn released(&self, pin: Pin) -> Option<(&Mission, &Version)> {
        let mission = self.missions.get(&pin.mission_id)?;
        Some((
            mission,
            mission
                .versions
                .get(&pin.version)
                .filter(|version| version.is_released())?,
        ))
    }

    /// The versions that `version` reaches, as far as this library has their missions, and the missions it lacks.
    pub fn reach(&self, version: &Version) -> (BTreeSet<Pin>, BTreeSet<MissionId>) {
        let (mut reached, mut level): (_, Vec<Pin>) = (BTreeSet::new(), version.pins().collect());
        for _ in 0..MAX_DEPTH {
            level.retain(|&pin| reached.insert(pin));
            level = level
                .iter()
                .filter_map(|&pin| self.released(pin))
                .flat_map(|(_, version)| version.pins())
                .collect();
        }
        let lacking = reached
            .iter()
            .map(|pin| pin.mission_id)
            .filter(|id| !self.missions.contains_key(id))
            .collect();
        (reached, lacking)
    }

    /// The names of the maps that a version's own coordinates were taught on.
    pub fn maps_of(&self, version: &Version) -> BTreeSet<String> {
        let moves = version
            .steps
            .iter()
            .filter(|step| matches!(step.action, Action::MoveToPoint(_)));
        let of_points = moves.filter_map(|step| self.teach_point_maps.get(&step.teach_point()?));
        let of_session = version
            .taught_in
            .and_then(|session| self.session_maps.get(&session));
        let of_coordinates = version.taught_on.iter().chain(of_session);
        let has_coordinates = version.steps.iter().any(Step::has_coordinates);
        distinct_maps(
            of_points
                .chain(of_coordinates.filter(|_| has_coordinates))
                .cloned(),
        )
    }

    /// The same, through every nested mission.
    fn maps_reached_by(&self, version: &Version) -> BTreeSet<String> {
        distinct_maps(
            self.with_nested(version)
                .flat_map(|version| self.maps_of(version)),
        )
    }

    /// The sessions whose maps belong in `session_maps`. A draft, and what the first format published, names no map itself.
    pub fn sessions_with_unknown_maps(&self, version: &Version) -> BTreeSet<TeachSessionId> {
        let unsettled = self
            .with_nested(version)
            .filter(|version| !version.is_released() || version.taught_on.is_none());
        unsettled.filter_map(|version| version.taught_in).collect()
    }

    fn with_nested<'a>(&'a self, version: &'a Version) -> impl Iterator<Item = &'a Version> {
        let nested = self
            .reach(version)
            .0
            .into_iter()
            .filter_map(|pin| self.released(pin));
        nested.map(|(_, nested)| nested).chain([version])
    }

    /// Checks a draft for publishing. Gives its steps with teach points frozen, and its plan if it has one.
    pub fn review(
        &self,
        mission: &Mission,
        draft: &Version,
        faults: &mut Faults,
    ) -> (Arc<[Step]>, Option<Plan>) {
        if draft.steps.is_empty() {
            faults.add(
                "/steps",
                "mission_empty",
                "a mission needs at least one step",
            );
        }
        let kept: HashSet<Pin> = mission
            .published()
            .into_iter()
            .flat_map(Version::pins)
            .collect();
        for (index, pin) in draft
            .steps
            .iter()
            .enumerate()
            .filter_map(|(index, step)| Some((index, step.pin()?)))
        {
            if let Some(Err(archived)) = self
                .missions
                .get(&pin.mission_id)
                .filter(|_| !kept.contains(&pin))
                .map(Mission::require_active)
            {
                faults.add(
                    &format!("/steps/{index}/payload/missionId"),
                    archived.code,
                    archived.detail,
                );
            }
        }
        let steps: Arc<[Step]> = draft
            .steps
            .iter()
            .enumerate()
            .map(|(index, step)| self.freeze(index, step, faults))
            .collect();
        let plan = self
            .expand(mission, draft.version, &steps)
            .map_err(|refusal| faults.absorb("", refusal))
            .ok();
        let maps = Vec::from_iter(self.maps_reached_by(draft));
        if maps.len() > 1 {
            let detail = format!(
                "its coordinates were taught on different maps: {}",
                maps.join(", ")
            );
            faults.add("/steps", "wrong_map", detail);
        }
        (steps, plan)
    }

    fn freeze(&self, index: usize, step: &Step, faults: &mut Faults) -> Step {
        let Some(id) = step.teach_point() else {
            return step.clone();
        };
        let pointer = format!("/steps/{index}/payload/teachPointId");
        let Some(snapshot) = self.teach_points.get(&id) else {
            faults.add(
                &pointer,
                "teach_point_not_found",
                format!("there is no teach point {id}"),
            );
            return step.clone();
        };
        let frozen = match (&step.action, step.action.actuation()) {
            (_, Some((actuator, _))) => {
                Target::taught(actuator, snapshot).map(|target| Action::actuate(actuator, target))
            }
            (Action::MoveToPoint(to), None) => snapshot.pose.map(|pose| {
                Action::MoveToPoint(Move {
                    x: Some(pose.x),
                    y: Some(pose.y),
                    heading_rad: to.heading_rad.or(Some(pose.heading_rad)),
                    teach_point_id: None,
                    ..*to
                })
            }),
            (_, None) => None,
        };
        if frozen.is_none() {
            faults.add(
                &pointer,
                "teach_point_incomplete",
                "the teach point holds no value for this axis",
            );
        }
        Step {
            action: frozen.unwrap_or_else(|| step.action.clone()),
            ..step.clone()
        }
    }

    /// Flattens steps as a version of `mission`. They are counted first, so an oversized mission costs no memory.
    pub fn expand(&self, mission: &Mission, version: u32, steps: &[Step]) -> Result<Plan, Refusal> {
        let mut survey = Survey {
            library: self,
            path: Vec::new(),
            sizes: HashMap::new(),
            pointer: String::new(),
            faults: Faults::default(),
        };
        let size = survey.measure(mission, version, steps);
        let mut faults = survey.faults;
        if size.steps > MAX_FLAT_STEPS {
            faults.beyond(
                "/steps",
                "mission_too_large",
                "the number of expanded steps",
                size.steps as f64,
                MAX_FLAT_STEPS as f64,
            );
        }
        faults.or(())?;
        let mut flat = Vec::new();
        self.flatten(mission, version, steps, &mut Vec::new(), None, &mut flat);
        let bytes: usize = flat
            .iter()
            .map(|flat| serde_json::to_vec(&flat.step).map_or(0, |json| json.len() + 1))
            .sum();
        let mut faults = Faults::default();
        if bytes > MAX_FLAT_BYTES {
            faults.beyond(
                "/steps",
                "mission_too_large",
                "the size in bytes",
                bytes as f64,
                MAX_FLAT_BYTES as f64,
            );
        }
        let taught_on = mission
            .versions
            .get(&version)
            .map(|own| self.maps_reached_by(own))
            .unwrap_or_default();
        faults.or(Plan {
            mission_id: mission.mission_id,
            version,
            steps: flat.into(),
            taught_on,
        })
    }

    fn flatten(
        &self,
        mission: &Mission,
        version: u32,
        steps: &[Step],
        path: &mut Vec<Hop>,
        root: Option<usize>,
        flat: &mut Vec<FlatStep>,
    ) {
        for (index, step) in steps.iter().enumerate() {
            let root_index = root.unwrap_or(index);
            path.push(hop(mission, version, Some(step)));
            let own = match step.pin().and_then(|pin| self.released(pin)) {
                Some((nested, pinned)) => {
                    self.flatten(
                        nested,
                        pinned.version,
                        &pinned.steps,
                        path,
                        Some(root_index),
                        flat,
                    );
                    // What is to hold after a nested mission becomes a step of its own.
                    step.verification.clone().map(|verification| Step {
                        step_id: String::new(),
                        action: Action::Assert(verification),
                        required_time_seconds: None,
                        verification: None,
                    })
                }
                None => Some(step.clone()),
            };
            if let Some(own) = own {
                let step_id = path
                    .iter()
                    .filter_map(|hop| hop.step_id.as_deref())
                    .collect::<Vec<_>>()
                    .join("/");
                flat.push(FlatStep {
                    step: Step { step_id, ..own },
                    path: path.clone(),
                    root_index,
                });
            }
            path.pop();
        }
    }
}

/// Walks the references, each version once.
struct Survey<'a> {
    library: &'a Library,
    path: Vec<Hop>,
    sizes: HashMap<Pin, Size>,
    /// The step of the outermost mission that the walk is in.
    pointer: String,
    faults: Faults,
}

impl Survey<'_> {
    fn measure(&mut self, mission: &Mission, version: u32, steps: &[Step]) -> Size {
        let mut size = Size {
            steps: 0,
            levels: 1,
        };
        for (index, step) in steps.iter().enumerate() {
            let nested = step.pin().map(|pin| {
                if self.path.is_empty() {
                    self.pointer = format!("/steps/{index}/payload");
                }
                self.path.push(hop(mission, version, Some(step)));
                let nested = self.follow(pin);
                self.path.pop();
                nested
            });
            let own = u64::from(nested.is_none() || step.verification.is_some());
            size.steps = size
                .steps
                .saturating_add(nested.map_or(0, |nested| nested.steps))
                .saturating_add(own);
            size.levels = size
                .levels
                .max(nested.map_or(0, |nested| nested.levels + 1));
        }
        size
    }

    fn follow(&mut self, pin: Pin) -> Size {
        const NOTHING: Size = Size {
            steps: 0,
            levels: 0,
        };
        let library = self.library;
        let Some(mission) = library.missions.get(&pin.mission_id) else {
            self.faults.add(
                &format!("{}/missionId", self.pointer),
                "mission_not_found",
                format!("there is no mission {}", pin.mission_id),
            );
            return NOTHING;
        };
        let path = |path: &[Hop]| -> Vec<Hop> {
            path.iter()
                .cloned()
                .chain([hop(mission, pin.version, None)])
                .collect()
        };
        if self.path.iter().any(|hop| hop.mission_id == pin.mission_id) {
            let path = path(&self.path);
            let way: Vec<String> = path
                .iter()
                .map(|hop| format!("{} v{}", hop.name, hop.version))
                .collect();
            let detail = format!("the mission reaches itself: {}", way.join(" -> "));
            self.faults.add(&self.pointer, "mission_cycle", detail).path = path;
            return NOTHING;
        }
        let Some((_, version)) = library.released(pin) else {
            let detail = format!(
                "\"{}\" has no published version {}",
                mission.details.name, pin.version
            );
            self.faults.add(
                &format!("{}/version", self.pointer),
                "mission_not_published",
                detail,
            );
            return NOTHING;
        };
        let known = self.sizes.get(&pin).copied();
        let levels = self.path.len() + known.map_or(1, |size| size.levels);
        if levels > MAX_DEPTH {
            self.faults
                .beyond(
                    &self.pointer,
                    "mission_too_deep",
                    "the nesting",
                    levels as f64,
                    MAX_DEPTH as f64,
                )
                .path = path(&self.path);
            return NOTHING;
        }
        let size = known.unwrap_or_else(|| self.measure(mission, pin.version, &version.steps));
        self.sizes.insert(pin, size);
        size
    }
}

impl Plan {
    pub fn derived(&self) -> Derived {
        let mut derived = Derived::default();
        for FlatStep { step, .. } in self.steps.iter() {
            let checked = step
                .expectations()
                .flat_map(|(_, expected)| expected.positions())
                .map(|(actuator, ..)| actuator);
            for actuator in checked.chain(step.action.actuation().map(|(actuator, _)| actuator)) {
                *derived.required_capabilities.flag(actuator) = true;
            }
            derived.required_capabilities.has_cam_toggle |=
                matches!(step.action, Action::CamToggle(_));
            if !matches!(step.action, Action::MoveToPoint(_)) {
                derived.estimated_action_time_seconds += step.required_time_seconds.unwrap_or(0.0);
            }
        }
        derived
    }
}
