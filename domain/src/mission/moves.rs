//! Where a plan drives, and on which map it may.

use super::{Action, FlatStep, Move, Plan};
use crate::{
    Refusal,
    map::{MapName, MapVersion, Place, Spot},
};

/// A step of a plan that drives the robot somewhere.
pub struct PlannedMove<'a> {
    /// Its index among the plan's steps.
    pub index: usize,
    pub step_id: &'a str,
    /// As a robot is told it, which is with no level.
    pub goal: Place,
    pub level: Option<&'a str>,
    pub speed_mps: Option<f64>,
}

impl Move {
    /// `None` while it names a teach point.
    pub(super) fn goal(&self) -> Option<Place> {
        let place = match self.point_id {
            Some(point_id) => Place::Element(point_id),
            None => Place::Exactly(Spot::new(self.x?, self.y?)),
        };
        Some(place)
    }
}

impl<'a> PlannedMove<'a> {
    fn from_step(index: usize, flat: &'a FlatStep) -> Option<Self> {
        let Action::MoveToPoint(to) = &flat.step.action else {
            return None;
        };
        Some(Self {
            index,
            step_id: &flat.step.step_id,
            goal: to.goal()?,
            level: to.level.as_deref(),
            speed_mps: to.speed_mps,
        })
    }

    /// Its goal, for a robot that sets out from a level of this elevation.
    pub fn goal_on(&self, map: &MapVersion, elevation_meters: f64) -> Place {
        let level = self.level.and_then(|name| map.level_named(name));
        let elevation_meters = level.map_or(elevation_meters, |level| level.elevation_meters);
        self.goal.at_elevation(elevation_meters)
    }

    /// Refuses a map that lacks its level.
    pub fn require_level_on(&self, map: &MapVersion) -> Result<(), Refusal> {
        match self.level {
            Some(name) => map.require_level("", name).map(|_| ()),
            None => Ok(()),
        }
    }
}

impl Plan {
    pub fn moves(&self) -> impl Iterator<Item = PlannedMove<'_>> {
        self.steps
            .iter()
            .enumerate()
            .filter_map(|(index, flat)| PlannedMove::from_step(index, flat))
    }

    pub fn move_named(&self, step_id: &str) -> Option<PlannedMove<'_>> {
        self.moves().find(|planned| planned.step_id == step_id)
    }

    /// Refuses a map other than the one that the plan's coordinates were taught on.
    pub fn require_map(&self, map: Option<&MapName>) -> Result<(), Refusal> {
        for taught_on in &self.taught_on {
            if map != Some(&MapName::new(taught_on)) {
                let detail = format!(
                    "the mission was taught on the map \"{taught_on}\", and runs only there"
                );
                return Err(Refusal::invalid("", "wrong_map", detail));
            }
        }
        Ok(())
    }
}
