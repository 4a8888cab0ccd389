//! What a request asks of a route: a top speed, nodes and paths to avoid, and room for a vehicle.

use std::{collections::BTreeSet, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{is_same_name, network::Edge};
use crate::{ElementId, Faults, Refusal, robot::MAX_MAGNITUDE};

pub(crate) const DEFAULT_SPEED_MPS: f64 = 1.0;
/// The speeds that a path or a request may give as its limit.
pub(super) const SPEED_RANGE_MPS: RangeInclusive<f64> = 0.001..=MAX_MAGNITUDE;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
#[schema(as = RouteConstraints)]
pub struct Constraints {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_speed_mps: Option<f64>,
    pub avoid_node_ids: BTreeSet<ElementId>,
    pub avoid_path_ids: BTreeSet<ElementId>,
    // With none, it does not matter whom a path is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vehicle: Option<VehicleProfile>,
}

/// What decides which nodes and paths a robot may use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct VehicleProfile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vehicle_type: Option<String>,
    pub width_meters: f64,
}

/// Whom a node or a path is for, if it is not for all.
#[derive(Debug, PartialEq)]
pub(crate) struct Admission {
    vehicle_types: Vec<String>,
    allows_untyped: bool,
    max_width_meters: Option<f64>,
}

impl Admission {
    pub(super) fn new(
        vehicle_types: &[String],
        allows_untyped: bool,
        max_width_meters: Option<f64>,
    ) -> Option<Self> {
        let is_for_all = vehicle_types.is_empty() && max_width_meters.is_none();
        (!is_for_all).then(|| Self {
            vehicle_types: vehicle_types.to_vec(),
            allows_untyped,
            max_width_meters,
        })
    }

    pub(super) fn admits(&self, vehicle: &VehicleProfile) -> bool {
        let mut types = self.vehicle_types.iter();
        let is_of_its_type = match &vehicle.vehicle_type {
            _ if self.vehicle_types.is_empty() => true,
            Some(own) => types.any(|admitted| is_same_name(admitted, own)),
            None => self.allows_untyped,
        };
        let max_width_meters = self.max_width_meters.unwrap_or(f64::MAX);
        is_of_its_type && vehicle.width_meters <= max_width_meters
    }
}

impl Constraints {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        faults.check_range(
            "/constraints/maxSpeedMps",
            self.max_speed_mps,
            SPEED_RANGE_MPS,
        );
        faults.require_none()
    }

    pub(crate) fn top_speed(&self) -> f64 {
        self.max_speed_mps.unwrap_or(DEFAULT_SPEED_MPS)
    }

    pub(crate) fn speed_on(&self, edge: &Edge) -> f64 {
        edge.speed_limit_mps.min(self.top_speed())
    }

    /// How long an edge takes from end to end, with the wait at its devices. Acceleration and
    /// turning are not counted.
    pub(crate) fn seconds_on(&self, edge: &Edge) -> f64 {
        edge.meters / self.speed_on(edge) + edge.wait_seconds
    }
}
