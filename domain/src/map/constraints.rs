//! What a request asks of a route: a top speed, and nodes and paths to avoid.

use std::{collections::BTreeSet, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::network::Edge;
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

    /// How long an edge takes from end to end. Acceleration and turning are not counted.
    pub(crate) fn seconds_on(&self, edge: &Edge) -> f64 {
        edge.meters / self.speed_on(edge)
    }
}
