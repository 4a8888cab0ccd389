//! The checks that a draft must pass to be published.
//!
//! Publishing also *freezes* teach points: a step that names one gets its values instead, so that a
//! published version depends on no teach session.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use super::{
    Action, Library, Mission, Pin, StepBody, Target, Template, Version, WrittenStep, all_steps,
    nesting, typing,
};
use crate::{
    Faults, Refusal,
    program::Program,
    robot::{Actuator, Snapshot},
};

/// What has come of reviewing a draft.
pub struct Review {
    /// The draft with its teach points frozen.
    pub frozen: Version,
    /// What it runs, with a guess for each parameter. There is none if it can't be run.
    pub program: Option<Program>,
}

impl Library {
    /// Checks a draft for publishing.
    pub fn review(&self, mission: &Mission, draft: &Version, faults: &mut Faults) -> Review {
        if draft.steps.is_empty() {
            let detail = "a mission needs at least one step";
            faults.add("/steps", "mission_empty", detail);
        }
        self.check_calls_to_archived_missions(mission, draft, faults);

        let mut steps = draft.steps.to_vec();
        self.freeze_teach_points(&mut steps, "/steps", faults);
        let frozen = Version {
            steps: steps.into(),
            taught_on: self.maps_of(draft).pop_first(),
            ..draft.clone()
        };

        let program = match self.check_and_preview(mission, &frozen) {
            Ok(program) => Some(program),
            Err(refusal) => {
                faults.absorb("", refusal);
                None
            }
        };
        self.check_single_map(draft, faults);
        Review { frozen, program }
    }

    fn check_and_preview(&self, mission: &Mission, version: &Version) -> Result<Program, Refusal> {
        let mut faults = Faults::default();
        if let Err(refusal) = nesting::check(self, mission, version.version, &version.steps) {
            faults.absorb("", refusal);
        }
        typing::check(self, version, &mut faults);
        faults.require_none()?;
        Program::preview(self, mission, version)
    }

    /// A draft may keep the calls that the published version makes to archived missions, but may
    /// not add any.
    fn check_calls_to_archived_missions(
        &self,
        mission: &Mission,
        draft: &Version,
        faults: &mut Faults,
    ) {
        let published_pins: HashSet<Pin> = match mission.published() {
            Some(published) => published.pins().collect(),
            None => HashSet::new(),
        };

        for found in all_steps(&draft.steps) {
            if let Some(pin) = found.step.pin()
                && !published_pins.contains(&pin)
                && let Some(called) = self.missions.get(&pin.mission_id)
                && let Err(archived) = called.require_active()
            {
                let pointer = format!("{}/payload/missionId", found.pointer);
                faults.add(&pointer, archived.code, archived.detail);
            }
        }
    }

    fn freeze_teach_points(
        &self,
        steps: &mut [WrittenStep],
        list_pointer: &str,
        faults: &mut Faults,
    ) {
        for (index, step) in steps.iter_mut().enumerate() {
            let pointer = format!("{list_pointer}/{index}/payload");
            self.freeze_teach_point(step, &pointer, faults);

            let fields: Vec<&str> = step.blocks().iter().map(|block| block.field).collect();
            for (field, held) in fields.into_iter().zip(step.blocks_mut()) {
                self.freeze_teach_points(held, &format!("{pointer}/{field}"), faults);
            }
        }
    }

    /// Leaves the step as it is if it names no teach point, or one that can't be used.
    fn freeze_teach_point(
        &self,
        step: &mut WrittenStep,
        payload_pointer: &str,
        faults: &mut Faults,
    ) {
        let Some(teach_point_id) = step.teach_point() else {
            return;
        };
        let StepBody::ForRobot(action) = &mut step.body else {
            return;
        };
        let pointer = format!("{payload_pointer}/teachPointId");

        let Some(snapshot) = self.teach_points.get(&teach_point_id) else {
            let detail = format!("there is no teach point {teach_point_id}");
            faults.add(&pointer, "teach_point_not_found", detail);
            return;
        };
        let Some(frozen) = with_taught_values(action, snapshot) else {
            let detail = "the teach point holds no value for this axis";
            faults.add(&pointer, "teach_point_incomplete", detail);
            return;
        };
        *action = frozen;
    }

    fn check_single_map(&self, draft: &Version, faults: &mut Faults) {
        let maps: Vec<String> = self.maps_reached_by(draft).into_iter().collect();
        if maps.len() > 1 {
            let names = maps.join(", ");
            let detail = format!("its coordinates were taught on different maps: {names}");
            faults.add("/steps", "wrong_map", detail);
        }
    }
}

/// The action with its goal taken from `snapshot`, if that has a value for it.
fn with_taught_values(action: &Template<Action>, snapshot: &Snapshot) -> Option<Template<Action>> {
    let mut written = action.to_json();
    if let Ok(actuator) = written["type"].as_str()?.parse::<Actuator>() {
        let target = Target::taught(actuator, snapshot)?;
        return Some(Template::Fixed(Action::actuate(actuator, target)));
    }

    // A move keeps its speed and its own heading, which may be open.
    let pose = snapshot.pose?;
    let payload = &mut written["payload"];
    payload.as_object_mut()?.remove("teachPointId");
    payload["x"] = json!(pose.x);
    payload["y"] = json!(pose.y);
    if snapshot.level.is_some() {
        payload["level"] = json!(snapshot.level);
    }
    if payload["headingRad"].is_null() {
        payload["headingRad"] = json!(pose.heading_rad);
    }
    Template::deserialize(written).ok()
}
