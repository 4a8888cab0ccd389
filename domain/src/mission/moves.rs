//! Where a plan drives, and on which map it may.

use super::{Action, Plan};
use crate::{
    Refusal,
    map::{MapName, Place, Spot},
};

pub struct PlannedMove<'a> {
    /// Its index among the plan's steps.
    pub index: usize,
    pub step_id: &'a str,
    pub goal: Place,
    pub speed_mps: Option<f64>,
}

impl Plan {
    pub fn moves(&self) -> impl Iterator<Item = PlannedMove<'_>> {
        self.steps.iter().enumerate().filter_map(|(index, flat)| {
            let Action::MoveToPoint(to) = &flat.step.action else {
                return None;
            };
            let goal = match to.point_id {
                Some(point) => Place::Element(point),
                None => Place::Exactly(Spot { x: to.x?, y: to.y? }),
            };
            Some(PlannedMove {
                index,
                step_id: &flat.step.step_id,
                goal,
                speed_mps: to.speed_mps,
            })
        })
    }

    pub fn move_named(&self, step_id: &str) -> Option<PlannedMove<'_>> {
        self.moves().find(|planned| planned.step_id == step_id)
    }

    /// Refuses a map other than the one that the plan's coordinates were taught on.
    pub fn runs_on(&self, map: Option<&MapName>) -> Result<(), Refusal> {
        let Some(needed) = self
            .taught_on
            .iter()
            .find(|name| Some(&MapName::new(name)) != map)
        else {
            return Ok(());
        };
        let detail = format!("the mission was taught on the map \"{needed}\", and runs only there");
        Err(Refusal::invalid("", "wrong_map", detail))
    }
}
