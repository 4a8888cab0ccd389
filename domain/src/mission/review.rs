//! The checks that a draft must pass to be published.
//!
//! Publishing also *freezes* teach points: a step that names one gets its values instead, so that a
//! published version depends on no teach session.

use std::{collections::HashSet, sync::Arc};

use super::{Action, Library, Mission, Move, Pin, Plan, Step, Target, Version};
use crate::{Faults, robot::Snapshot};

impl Library {
    /// Checks a draft for publishing. Returns its steps with teach points frozen, and its plan if
    /// it has one.
    pub fn review(
        &self,
        mission: &Mission,
        draft: &Version,
        faults: &mut Faults,
    ) -> (Arc<[Step]>, Option<Plan>) {
        if draft.steps.is_empty() {
            let detail = "a mission needs at least one step";
            faults.add("/steps", "mission_empty", detail);
        }
        self.check_calls_to_archived_missions(mission, draft, faults);

        let mut steps = draft.steps.to_vec();
        for (index, step) in steps.iter_mut().enumerate() {
            self.freeze_teach_point(index, step, faults);
        }

        let plan = match self.expand(mission, draft.version, &steps) {
            Ok(plan) => Some(plan),
            Err(refusal) => {
                faults.absorb("", refusal);
                None
            }
        };
        self.check_single_map(draft, faults);

        (steps.into(), plan)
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

        for (index, step) in draft.steps.iter().enumerate() {
            if let Some(pin) = step.pin()
                && !published_pins.contains(&pin)
                && let Some(called) = self.missions.get(&pin.mission_id)
                && let Err(archived) = called.require_active()
            {
                let pointer = format!("/steps/{index}/payload/missionId");
                faults.add(&pointer, archived.code, archived.detail);
            }
        }
    }

    /// Leaves the step as it is if it names no teach point, or one that can't be used.
    fn freeze_teach_point(&self, index: usize, step: &mut Step, faults: &mut Faults) {
        let Some(teach_point_id) = step.teach_point() else {
            return;
        };
        let pointer = format!("/steps/{index}/payload/teachPointId");

        let Some(snapshot) = self.teach_points.get(&teach_point_id) else {
            let detail = format!("there is no teach point {teach_point_id}");
            faults.add(&pointer, "teach_point_not_found", detail);
            return;
        };
        let Some(frozen) = with_taught_values(&step.action, snapshot) else {
            let detail = "the teach point holds no value for this axis";
            faults.add(&pointer, "teach_point_incomplete", detail);
            return;
        };
        step.action = frozen;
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
fn with_taught_values(action: &Action, snapshot: &Snapshot) -> Option<Action> {
    if let Action::MoveToPoint(to) = action {
        let pose = snapshot.pose?;
        return Some(Action::MoveToPoint(Move {
            x: Some(pose.x),
            y: Some(pose.y),
            heading_rad: to.heading_rad.or(Some(pose.heading_rad)),
            teach_point_id: None,
            ..*to
        }));
    }

    let (actuator, _) = action.actuation()?;
    let target = Target::taught(actuator, snapshot)?;
    Some(Action::actuate(actuator, target))
}
