//! Checks the calls between missions, and counts the steps that they expand to.
//!
//! It is a depth-first walk that remembers the size of each version. So it goes through each
//! version once, even where the number of expanded steps grows exponentially.

use std::collections::HashMap;

use super::{Library, MAX_DEPTH, Mission, Pin, Step};
use crate::{Faults, Hop, Refusal};

const MAX_FLAT_STEPS: u64 = 5000;

/// Checks `steps` as the version `version` of `mission`. Refuses a call to what is not published,
/// a cycle, too many levels, and too many steps in all.
pub(super) fn check(
    library: &Library,
    mission: &Mission,
    version: u32,
    steps: &[Step],
) -> Result<(), Refusal> {
    let mut walk = Walk {
        library,
        path: Vec::new(),
        sizes: HashMap::new(),
        root_pointer: String::new(),
        faults: Faults::default(),
    };
    let size = walk.measure_steps(mission, version, steps);

    let mut faults = walk.faults;
    if size.steps > MAX_FLAT_STEPS {
        let what = "the number of expanded steps";
        let limit = MAX_FLAT_STEPS as f64;
        faults.add_over_limit(
            "/steps",
            "mission_too_large",
            what,
            size.steps as f64,
            limit,
        );
    }
    faults.require_none()
}

/// The entry of a path for `step` of a version, or with no step for the version as a whole.
pub(super) fn hop(mission: &Mission, version: u32, step: Option<&Step>) -> Hop {
    Hop {
        mission_id: mission.mission_id,
        name: mission.details.name.clone(),
        version,
        step_id: step.map(|step| step.step_id.clone()),
    }
}

/// What a version expands to.
#[derive(Clone, Copy)]
struct Size {
    steps: u64,
    /// Levels of nesting, counting the version itself.
    levels: usize,
}

impl Size {
    /// What a faulty call counts as, so that the walk can go on and find other faults.
    const ZERO: Self = Self {
        steps: 0,
        levels: 0,
    };
}

struct Walk<'a> {
    library: &'a Library,
    /// The calls that have led here, from the outermost mission on.
    path: Vec<Hop>,
    /// The versions that have been measured.
    sizes: HashMap<Pin, Size>,
    /// Points to the call in the outermost mission that the walk is in. Faults are reported there.
    root_pointer: String,
    faults: Faults,
}

impl Walk<'_> {
    fn measure_steps(&mut self, mission: &Mission, version: u32, steps: &[Step]) -> Size {
        let mut size = Size {
            steps: 0,
            levels: 1,
        };
        for (index, step) in steps.iter().enumerate() {
            let Some(pin) = step.pin() else {
                size.steps = size.steps.saturating_add(1);
                continue;
            };

            if self.path.is_empty() {
                self.root_pointer = format!("/steps/{index}/payload");
            }
            self.path.push(hop(mission, version, Some(step)));
            let nested = self.measure_call(pin);
            self.path.pop();

            size.levels = size.levels.max(nested.levels + 1);
            size.steps = size.steps.saturating_add(nested.steps);
            // The verification of a call becomes a step of its own.
            if step.verification.is_some() {
                size.steps = size.steps.saturating_add(1);
            }
        }
        size
    }

    fn measure_call(&mut self, pin: Pin) -> Size {
        let library = self.library;
        let Some(mission) = library.missions.get(&pin.mission_id) else {
            self.report_unknown_mission(pin);
            return Size::ZERO;
        };
        // Reaching another version of the same mission counts as a cycle too.
        if self.path.iter().any(|hop| hop.mission_id == pin.mission_id) {
            self.report_cycle(mission, pin.version);
            return Size::ZERO;
        }
        let Some((_, version)) = library.released(pin) else {
            self.report_unpublished(mission, pin.version);
            return Size::ZERO;
        };

        let known_size = self.sizes.get(&pin).copied();
        let levels = self.path.len() + known_size.map_or(1, |size| size.levels);
        if levels > MAX_DEPTH {
            self.report_too_deep(mission, pin.version, levels);
            return Size::ZERO;
        }

        if let Some(size) = known_size {
            return size;
        }
        let size = self.measure_steps(mission, pin.version, &version.steps);
        self.sizes.insert(pin, size);
        size
    }

    fn report_unknown_mission(&mut self, pin: Pin) {
        let pointer = format!("{}/missionId", self.root_pointer);
        let detail = format!("there is no mission {}", pin.mission_id);
        self.faults.add(&pointer, "mission_not_found", detail);
    }

    fn report_cycle(&mut self, mission: &Mission, version: u32) {
        let path = self.path_to(mission, version);
        let names: Vec<String> = path
            .iter()
            .map(|hop| format!("{} v{}", hop.name, hop.version))
            .collect();
        let detail = format!("the mission reaches itself: {}", names.join(" -> "));

        let fault = self.faults.add(&self.root_pointer, "mission_cycle", detail);
        fault.path = path;
    }

    fn report_unpublished(&mut self, mission: &Mission, version: u32) {
        let pointer = format!("{}/version", self.root_pointer);
        let name = &mission.details.name;
        let detail = format!("\"{name}\" has no published version {version}");
        self.faults.add(&pointer, "mission_not_published", detail);
    }

    fn report_too_deep(&mut self, mission: &Mission, version: u32, levels: usize) {
        let path = self.path_to(mission, version);
        let fault = self.faults.add_over_limit(
            &self.root_pointer,
            "mission_too_deep",
            "the nesting",
            levels as f64,
            MAX_DEPTH as f64,
        );
        fault.path = path;
    }

    /// The calls that have led here, and then the version that is called.
    fn path_to(&self, mission: &Mission, version: u32) -> Vec<Hop> {
        let mut path = self.path.clone();
        path.push(hop(mission, version, None));
        path
    }
}
