//! How much room a robot takes up, and which paths are for it.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Robot;
use crate::{
    Faults,
    map::{Constraints, VehicleProfile},
    traffic::CLEARANCE_METERS,
};

const SIDE_RANGE_METERS: RangeInclusive<f64> = 0.05..=20.0;

/// The rectangle around a robot, whose centre is the place that the robot reports.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Footprint {
    pub length_meters: f64,
    pub width_meters: f64,
}

/// Whether a robot has to be given the room for a load.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lading {
    Empty,
    Loaded,
}

impl Footprint {
    pub(super) fn check(self, pointer: &str, faults: &mut Faults) {
        faults.check_range(
            &format!("{pointer}/lengthMeters"),
            self.length_meters,
            SIDE_RANGE_METERS,
        );
        faults.check_range(
            &format!("{pointer}/widthMeters"),
            self.width_meters,
            SIDE_RANGE_METERS,
        );
    }

    /// Of the disc that it sweeps when it turns on the spot.
    pub fn radius_meters(self) -> f64 {
        self.length_meters.hypot(self.width_meters) / 2.0
    }
}

impl Robot {
    /// The one that an Admin gave it, or else that of its factsheet. With none, it is a disc as
    /// wide as the clearance.
    pub fn footprint(&self) -> Option<Footprint> {
        self.registration.footprint.or_else(|| {
            let factsheet = self.vehicle()?.factsheet.as_ref()?;
            let longest_meters = *SIDE_RANGE_METERS.end();
            Some(Footprint {
                length_meters: factsheet.length_meters?.min(longest_meters),
                width_meters: factsheet.width_meters?.min(longest_meters),
            })
        })
    }

    /// How it stands now.
    pub fn lading(&self) -> Lading {
        if self.load.is_some() {
            Lading::Loaded
        } else {
            Lading::Empty
        }
    }

    /// A load never makes it smaller.
    fn largest(&self, lading: Lading, measure: fn(Footprint) -> f64, default: f64) -> f64 {
        let empty = self.footprint().map_or(default, measure);
        match (lading, self.registration.loaded_footprint) {
            (Lading::Loaded, Some(loaded)) => empty.max(measure(loaded)),
            (Lading::Loaded, None) | (Lading::Empty, _) => empty,
        }
    }

    pub(crate) fn radius_meters(&self, lading: Lading) -> f64 {
        self.largest(lading, Footprint::radius_meters, CLEARANCE_METERS / 2.0)
    }

    /// Adds what the robot itself asks of a route: its speed limit, and paths that are for it.
    pub fn constrain(&self, constraints: Constraints, lading: Lading) -> Constraints {
        let vehicle = VehicleProfile {
            vehicle_type: self.registration.vehicle_type.clone(),
            width_meters: self.largest(
                lading,
                |footprint| footprint.width_meters,
                CLEARANCE_METERS,
            ),
        };
        Constraints {
            vehicle: Some(vehicle),
            ..self.within_speed_limit(constraints)
        }
    }
}
