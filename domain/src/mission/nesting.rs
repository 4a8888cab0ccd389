//! Checks the calls between missions, and counts the steps that they expand to.
//!
//! It is a depth-first walk that remembers the size of each version. So it goes through each
//! version once, even where the number of expanded steps grows exponentially.
//!
//! Every round of a `repeat`, every attempt of a `try` and both branches of an `if` count. A number
//! that a parameter gives counts as 1 here, and each run counts again with its own.

use std::collections::HashMap;

use super::{Library, MAX_DEPTH, Mission, Pin, StepBody, Template, WrittenStep};
use crate::{Faults, Hop, Refusal};

pub(crate) const MAX_FLAT_STEPS: u64 = 5000;

/// Checks `steps` as the version `version` of `mission`. Refuses a call to what is not published,
/// a cycle, too many levels, and too many steps in all.
pub(super) fn check(
    library: &Library,
    mission: &Mission,
    version: u32,
    steps: &[WrittenStep],
) -> Result<(), Refusal> {
    let mut walk = Walk {
        library,
        path: Vec::new(),
        sizes: HashMap::new(),
        root_pointer: String::new(),
        call_depth: 0,
        faults: Faults::default(),
    };
    let size = walk.measure_steps(mission, version, steps, "/steps");

    let mut faults = walk.faults;
    check_step_count(size.steps, &mut faults);
    faults.require_none()
}

pub(crate) fn check_step_count(count: u64, faults: &mut Faults) {
    if count > MAX_FLAT_STEPS {
        let what = "the number of expanded steps";
        let limit = MAX_FLAT_STEPS as f64;
        faults.add_over_limit("/steps", "mission_too_large", what, count as f64, limit);
    }
}

/// The entry of a path for `step` of a version, or with no step for the version as a whole.
pub(crate) fn hop(mission: &Mission, version: u32, step: Option<&WrittenStep>) -> Hop {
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
    const ONE_STEP: Self = Self {
        steps: 1,
        levels: 0,
    };

    fn followed_by(self, next: Self) -> Self {
        Self {
            steps: self.steps.saturating_add(next.steps),
            levels: self.levels.max(next.levels),
        }
    }

    fn times(self, count: &Template<u32>) -> Self {
        let count = match count {
            Template::Fixed(count) => u64::from(*count).max(1),
            Template::Open(_) => 1,
        };
        Self {
            steps: self.steps.saturating_mul(count),
            ..self
        }
    }
}

struct Walk<'a> {
    library: &'a Library,
    /// The steps that have led here, from the outermost mission on.
    path: Vec<Hop>,
    /// How many of those are calls.
    call_depth: usize,
    /// The versions that have been measured.
    sizes: HashMap<Pin, Size>,
    /// Points to the call in the outermost mission that the walk is in. Faults are reported there.
    root_pointer: String,
    faults: Faults,
}

impl Walk<'_> {
    fn measure_steps(
        &mut self,
        mission: &Mission,
        version: u32,
        steps: &[WrittenStep],
        list_pointer: &str,
    ) -> Size {
        let mut size = Size::ZERO;
        for (index, step) in steps.iter().enumerate() {
            let pointer = format!("{list_pointer}/{index}/payload");
            self.path.push(hop(mission, version, Some(step)));
            size = size.followed_by(self.measure_step(mission, version, step, &pointer));
            self.path.pop();
        }
        Size {
            levels: size.levels + 1,
            ..size
        }
    }

    fn measure_step(
        &mut self,
        mission: &Mission,
        version: u32,
        step: &WrittenStep,
        payload_pointer: &str,
    ) -> Size {
        let mut block = |field: &str, steps: &[WrittenStep]| {
            self.measure_steps(
                mission,
                version,
                steps,
                &format!("{payload_pointer}/{field}"),
            )
        };
        let size = match &step.body {
            StepBody::ForRobot(_) => return Size::ONE_STEP,
            StepBody::WaitForSignal(_) | StepBody::Action(_) => Size::ONE_STEP,
            StepBody::If(choice) => {
                block("then", &choice.then).followed_by(block("else", &choice.r#else))
            }
            StepBody::Repeat(repeat) => block("steps", &repeat.steps).times(&repeat.times),
            StepBody::Try(attempt) => block("steps", &attempt.steps)
                .times(&attempt.attempts)
                .followed_by(block("onFailure", &attempt.on_failure)),
            StepBody::MissionRef(call) => {
                if self.call_depth == 0 {
                    payload_pointer.clone_into(&mut self.root_pointer);
                }
                self.call_depth += 1;
                let size = self.measure_call(call.pin());
                self.call_depth -= 1;
                size
            }
        };

        // The verification of a step that no robot is sent becomes a step of its own.
        match step.verification {
            Some(_) => size.followed_by(Size::ONE_STEP),
            None => size,
        }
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

        let size = match self.sizes.get(&pin) {
            Some(&known) => known,
            // It is too deep whatever it holds.
            None if self.path.len() >= MAX_DEPTH => Size {
                steps: 0,
                levels: 1,
            },
            None => {
                let size = self.measure_steps(mission, pin.version, &version.steps, "");
                self.sizes.insert(pin, size);
                size
            }
        };

        let levels = self.path.len() + size.levels;
        if levels > MAX_DEPTH {
            self.report_too_deep(mission, pin.version, levels);
            return Size::ZERO;
        }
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
