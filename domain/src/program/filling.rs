//! Fills in the open parts of one step, and checks the values that it then has.

use serde::Serialize;
use serde_json::{Value, json};

use super::{points::PointFinder, scope::Scope};
use crate::{
    Faults, Hop, Refusal, RefusalKind,
    mission::{
        Template,
        payload::Reader,
        plan::{FilledField, StepSource},
        template::{RelativePose, Slot},
    },
};

pub(super) struct Filling<'a, 'map> {
    pub(super) scope: &'a Scope,
    pub(super) points: &'a mut PointFinder<'map>,
    pub(super) faults: &'a mut Faults,
    /// Is told of each field that is filled.
    pub(super) source: &'a mut StepSource,
    pub(super) path: &'a [Hop],
}

impl Filling<'_, '_> {
    /// `pointer` leads from the step to the template. Returns `None` after adding faults.
    pub(super) fn fill<T: Clone + Serialize>(
        &mut self,
        template: &Template<T>,
        pointer: &str,
        read: Reader<T>,
    ) -> Option<T> {
        let mut json = match template {
            Template::Fixed(fixed) => return Some(fixed.clone()),
            Template::Open(json) => json.clone(),
        };

        let mut faults = Faults::default();
        let field = pointer.rsplit('/').next().unwrap_or_default();
        for slot in template.slots(field) {
            let slot_pointer = format!("{pointer}{}", slot.pointer);
            match self.value_for(&slot, &slot_pointer) {
                Ok(value) => slot.fill(&mut json, value),
                Err(refusal) => faults.absorb(&slot_pointer, refusal),
            }
        }
        if faults.is_empty() {
            self.place_poses(&mut json, pointer, &mut faults);
        }
        if faults.is_empty()
            && let Some(filled) = read(json, pointer, &mut faults)
            && faults.is_empty()
        {
            return Some(filled);
        }

        self.report(faults.refusal(RefusalKind::Invalid));
        None
    }

    /// The faults must point into the step.
    pub(super) fn report(&mut self, mut refusal: Refusal) {
        for fault in &mut refusal.faults {
            let field = fault.pointer.trim_start_matches('/').to_owned();
            self.source.locate(fault, &field, self.path);
        }
        self.faults.absorb("", refusal);
    }

    fn value_for(&mut self, slot: &Slot, pointer: &str) -> Result<Value, Refusal> {
        let argument = self.scope.resolve(&slot.reference, self.points)?;
        self.source.filled.push(FilledField {
            field: pointer.trim_start_matches('/').to_owned(),
            reference: Some(slot.reference.clone()),
            argument: argument.given_as,
            is_guess: argument.is_guess,
        });

        let Some(value) = argument.value else {
            return Ok(slot.placeholder());
        };
        match (slot.wanted_type(), value.as_str()) {
            (Some(wanted), _) if !wanted.accepts(&value) => {
                let detail = format!("this takes a {wanted}, and was given {value}");
                Err(Refusal::invalid("", "wrong_type", detail))
            }
            (_, Some(point)) if slot.wants_point_id() => {
                Ok(json!(self.points.find(point)?.point_id))
            }
            (None, Some(point)) if argument.is_point => Ok(json!(self.points.find(point)?.name)),
            _ => Ok(value),
        }
    }

    fn place_poses(&mut self, json: &mut Value, pointer: &str, faults: &mut Faults) {
        for pose in RelativePose::take_all(json, pointer, faults) {
            let pose_pointer = format!("{pointer}{}", pose.pointer);
            match self.points.find(&pose.point) {
                Ok(point) => pose.place(json, point.frame, point.level.as_deref()),
                Err(refusal) => faults.absorb(&format!("{pose_pointer}/point"), refusal),
            }
            self.source.filled.push(FilledField {
                field: format!("{}/x", pose_pointer.trim_start_matches('/')),
                reference: None,
                argument: None,
                is_guess: self.points.is_guessing,
            });
        }
    }
}
