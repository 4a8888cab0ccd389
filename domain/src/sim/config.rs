//! What a simulation is asked to run, and the limits on that.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{Faults, UnknownWord, map::MapVersion};

const MAX_ROBOTS: usize = 200;
const MAX_TASKS: usize = 100_000;
/// A map takes one robot for this many nodes, which leaves the robots room to move.
const NODES_PER_ROBOT: usize = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SimConfig {
    pub robots: usize,
    // How many tasks are generated in all.
    pub tasks: usize,
    // Decides where the robots start, and where the tasks go.
    pub seed: u64,
    pub dialect: SimDialect,
    // The faults to inject.
    pub faults: Vec<SimFault>,
}

impl Default for SimConfig {
    fn default() -> Self {
        Self {
            robots: 2,
            tasks: 20,
            seed: 1,
            dialect: SimDialect::V1,
            faults: Vec::new(),
        }
    }
}

impl SimConfig {
    pub(super) fn check(&self, map: &MapVersion, faults: &mut Faults) {
        let max_robots = (map.header.node_count / NODES_PER_ROBOT).clamp(1, MAX_ROBOTS);
        faults.check_range(
            "/config/robots",
            self.robots as f64,
            1.0..=max_robots as f64,
        );
        faults.check_range("/config/tasks", self.tasks as f64, 1.0..=MAX_TASKS as f64);

        let last_robot = self.robots.max(1);
        for (index, injected) in self.faults.iter().enumerate() {
            let pointer = format!("/config/faults/{index}/robot");
            faults.check_range(&pointer, injected.robot as f64, 1.0..=last_robot as f64);
        }
    }
}

// The protocol that the simulated robots speak.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SimDialect {
    V1,
    Classic,
}

/// `robot` counts from 1. Times are simulated seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimFault {
    pub robot: usize,
    pub fault: SimFaultKind,
    #[serde(default)]
    #[schema(default = 0.0)]
    pub after_seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_seconds: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SimFaultKind {
    Estop,
    Obstacle,
    MotorError,
    HoistError,
    LostLink,
    FlatBattery,
}
