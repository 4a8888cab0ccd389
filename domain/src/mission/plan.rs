//! A plan: a version of a mission with its nested missions flattened into the one list of steps
//! that a robot is sent.

use std::{collections::BTreeSet, sync::Arc};

use serde::Serialize;
use utoipa::ToSchema;

use super::{Action, Derived, Library, Mission, Step, nesting};
use crate::{Faults, Hop, MissionId, Refusal};

/// Leaves room for an envelope, and for longer spellings, in the 1 MiB that NATS allows by default.
const MAX_FLAT_BYTES: usize = 900_000;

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

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlatStep {
    /// Its id joins the step ids along `path` with slashes.
    #[serde(flatten)]
    pub step: Step,
    // The calls that lead to the step, and then the step itself.
    pub path: Vec<Hop>,
    /// The step of the outermost mission that it comes from.
    #[serde(skip)]
    pub(crate) root_index: usize,
}

impl Plan {
    /// What the plan needs of a robot, and how long its actions take.
    pub fn derived(&self) -> Derived {
        let mut derived = Derived::default();
        let required = &mut derived.required_capabilities;

        for FlatStep { step, .. } in self.steps.iter() {
            for expected in step.expected_positions() {
                *required.flag(expected.actuator) = true;
            }
            if let Some((actuator, _)) = step.action.actuation() {
                *required.flag(actuator) = true;
            }
            if matches!(step.action, Action::CamToggle(_)) {
                required.has_cam_toggle = true;
            }

            if !matches!(step.action, Action::MoveToPoint(_)) {
                derived.estimated_action_time_seconds += step.required_time_seconds.unwrap_or(0.0);
            }
        }
        derived
    }
}

impl Library {
    /// Flattens `steps` as a version of `mission`. They are counted first, so an oversized mission
    /// costs no memory.
    pub fn expand(&self, mission: &Mission, version: u32, steps: &[Step]) -> Result<Plan, Refusal> {
        nesting::check(self, mission, version, steps)?;

        let mut flattener = Flattener {
            library: self,
            path: Vec::new(),
            root_index: 0,
            flat_steps: Vec::new(),
        };
        flattener.add_steps(mission, version, steps);
        check_encoded_size(&flattener.flat_steps)?;

        let taught_on = match mission.versions.get(&version) {
            Some(version) => self.maps_reached_by(version),
            None => BTreeSet::new(),
        };
        Ok(Plan {
            mission_id: mission.mission_id,
            version,
            steps: flattener.flat_steps.into(),
            taught_on,
        })
    }
}

/// Walks depth first through calls that [`nesting::check`] has accepted.
struct Flattener<'a> {
    library: &'a Library,
    /// The steps that have led here, from the outermost mission on.
    path: Vec<Hop>,
    /// The step of the outermost mission that the walk is in.
    root_index: usize,
    flat_steps: Vec<FlatStep>,
}

impl Flattener<'_> {
    fn add_steps(&mut self, mission: &Mission, version: u32, steps: &[Step]) {
        for (index, step) in steps.iter().enumerate() {
            if self.path.is_empty() {
                self.root_index = index;
            }
            self.path.push(nesting::hop(mission, version, Some(step)));
            self.add_step(step);
            self.path.pop();
        }
    }

    fn add_step(&mut self, step: &Step) {
        let library = self.library;
        let called = step.pin().and_then(|pin| library.released(pin));
        let Some((mission, version)) = called else {
            self.push(Step {
                step_id: self.flat_step_id(),
                ..step.clone()
            });
            return;
        };

        self.add_steps(mission, version.version, &version.steps);

        // What is to hold after a nested mission becomes a step of its own.
        if let Some(verification) = &step.verification {
            let assertion = Action::Assert(verification.clone());
            self.push(Step::new(self.flat_step_id(), assertion));
        }
    }

    fn flat_step_id(&self) -> String {
        let step_ids: Vec<&str> = self
            .path
            .iter()
            .filter_map(|hop| hop.step_id.as_deref())
            .collect();
        step_ids.join("/")
    }

    fn push(&mut self, step: Step) {
        self.flat_steps.push(FlatStep {
            step,
            path: self.path.clone(),
            root_index: self.root_index,
        });
    }
}

/// Refuses steps that would not fit into one message.
fn check_encoded_size(flat_steps: &[FlatStep]) -> Result<(), Refusal> {
    let mut bytes = 0;
    for flat in flat_steps {
        if let Ok(json) = serde_json::to_vec(&flat.step) {
            bytes += json.len() + ",".len();
        }
    }

    let mut faults = Faults::default();
    if bytes > MAX_FLAT_BYTES {
        let what = "the size in bytes";
        let limit = MAX_FLAT_BYTES as f64;
        faults.add_over_limit("/steps", "mission_too_large", what, bytes as f64, limit);
    }
    faults.require_none()
}
