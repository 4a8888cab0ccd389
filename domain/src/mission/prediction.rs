//! Where the steps so far leave a robot, and whether a verification can hold there.
//!
//! It holds only what is certain. A step whose outcome is not, such as closing the grip on a load,
//! makes a value unknown, and an unknown value contradicts nothing.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::{Action, FlatStep, Move, Verification};
use crate::{
    Faults,
    map::Spot,
    robot::{Actuator, Snapshot, turn_rad},
};

const CODE: &str = "verification_contradicted";

#[derive(Clone, Default)]
pub(super) struct Prediction {
    spot: Option<Spot>,
    heading_rad: Option<f64>,
    positions: BTreeMap<Actuator, f64>,
}

/// An expected value that is too far from the predicted one.
struct Contradiction {
    field: String,
    what: String,
    error: f64,
    tolerance: f64,
}

impl Prediction {
    pub(super) fn starting_at(start: &Snapshot) -> Self {
        let known_position = |actuator| Some((actuator, start.position(actuator)?));
        Self {
            spot: start.pose.map(Spot::from),
            heading_rad: start.pose.map(|pose| pose.heading_rad),
            positions: Actuator::iter().filter_map(known_position).collect(),
        }
    }

    /// What is certain if the robot may be in either state.
    pub(super) fn either(mut self, other: &Self) -> Self {
        self.spot = self.spot.filter(|&spot| other.spot == Some(spot));
        self.heading_rad = self
            .heading_rad
            .filter(|&heading| other.heading_rad == Some(heading));
        self.positions
            .retain(|actuator, position| other.positions.get(actuator) == Some(position));
        self
    }

    /// Takes a step, and adds a fault for each check of it that can't hold.
    pub(super) fn take_step(&mut self, flat: &FlatStep, faults: &mut Faults) {
        self.apply(flat);
        for (field, check) in flat.step.checks() {
            for found in self.contradictions(flat, field, check) {
                let what = format!("the distance from {} to the expected one", found.what);
                let error = (found.error * 1000.0).round() / 1000.0;
                let fault = faults.add_over_limit("", CODE, &what, error, found.tolerance);
                flat.source.locate(fault, &found.field, &flat.path);
            }
        }
    }

    fn apply(&mut self, flat: &FlatStep) {
        let is_guessed = flat.is_guessed("payload");
        if let Action::MoveToPoint(to) = &flat.step.action {
            let known = if is_guessed { &Move::default() } else { to };
            self.spot = known.x.zip(known.y).map(|(x, y)| Spot::new(x, y));
            self.heading_rad = known.heading_rad;
        } else if let Some((actuator, target)) = flat.step.action.actuation() {
            match target.value() {
                Some(position) if !is_guessed => self.positions.insert(actuator, position),
                Some(_) | None => self.positions.remove(&actuator),
            };
        }
    }

    fn contradictions(
        &self,
        flat: &FlatStep,
        field: &str,
        check: &Verification,
    ) -> Vec<Contradiction> {
        let tolerance = &check.tolerance;
        let mut found = Vec::new();

        if let Some(pose) = &check.expected.pose {
            let pose_field = format!("{field}/expected/pose");
            if let Some(spot) = self.spot {
                found.push(Contradiction {
                    field: pose_field.clone(),
                    what: format!("the position ({:.2}, {:.2})", spot.x, spot.y),
                    error: spot.distance(Spot::new(pose.x, pose.y)),
                    tolerance: tolerance.meters,
                });
            }
            if let Some((heading_rad, expected_rad)) = self.heading_rad.zip(pose.heading_rad) {
                found.push(Contradiction {
                    field: pose_field,
                    what: format!("the heading {heading_rad:.2}"),
                    error: turn_rad(heading_rad, expected_rad),
                    tolerance: tolerance.rad,
                });
            }
        }
        for expected in check.expected.positions(field) {
            let actuator = expected.actuator;
            if let Some(position) = self.positions.get(&actuator) {
                found.push(Contradiction {
                    field: expected.field,
                    what: format!("the {actuator} position {position}"),
                    error: (position - expected.position).abs(),
                    tolerance: if actuator == Actuator::Rotate {
                        tolerance.deg
                    } else {
                        tolerance.mm
                    },
                });
            }
        }

        let is_tolerance_guessed = flat.is_guessed(&format!("{field}/tolerance"));
        found.retain(|found| {
            found.error > found.tolerance && !is_tolerance_guessed && !flat.is_guessed(&found.field)
        });
        found
    }
}
