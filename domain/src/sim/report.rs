//! What a simulation has measured: its throughput, and where robots waited.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ElementId;

const MAX_CONGESTED_NODES: usize = 10;
const SECONDS_PER_HOUR: f64 = 3600.0;

/// Times are simulated seconds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimReport {
    pub seconds: f64,
    pub tasks_created: usize,
    pub tasks_completed: usize,
    pub tasks_failed: usize,
    pub tasks_per_hour: f64,
    /// How long robots with somewhere to go had no grant, in all.
    pub waiting_seconds: f64,
    /// The ten nodes with the most of that.
    pub most_congested: Vec<Congestion>,
}

// How long robots have waited at one node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Congestion {
    pub node_id: ElementId,
    pub name: String,
    pub waiting_seconds: f64,
}

/// The time and the waits since the last measurement.
#[derive(Debug, Clone, Default)]
pub struct Measurement {
    pub seconds: f64,
    /// By node.
    pub waits: BTreeMap<ElementId, Congestion>,
    /// How many of the session's tasks have not ended.
    pub open_tasks: usize,
}

impl SimReport {
    pub(super) fn add(&mut self, measurement: Measurement) {
        self.seconds += measurement.seconds;

        let not_completed = self.tasks_failed + measurement.open_tasks;
        self.tasks_completed = self.tasks_created.saturating_sub(not_completed);
        self.tasks_per_hour =
            self.tasks_completed as f64 * SECONDS_PER_HOUR / self.seconds.max(1.0);

        for wait in measurement.waits.into_values() {
            self.add_wait(wait);
        }
        self.most_congested
            .sort_by(|left, right| right.waiting_seconds.total_cmp(&left.waiting_seconds));
        self.most_congested.truncate(MAX_CONGESTED_NODES);
    }

    fn add_wait(&mut self, wait: Congestion) {
        self.waiting_seconds += wait.waiting_seconds;

        let listed = self
            .most_congested
            .iter_mut()
            .find(|node| node.node_id == wait.node_id);
        match listed {
            Some(node) => node.waiting_seconds += wait.waiting_seconds,
            None => self.most_congested.push(wait),
        }
    }
}
