//! How many orders have ended, and how long they took.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::report::{
    Sheet, Tally,
    durations::Durations,
    sheet::{Group, Heading},
    tally::{Ends, is_empty},
};

/// A task counts when it ends, and at its last point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ThroughputReport {
    #[serde(flatten)]
    heading: Heading,
    total: ThroughputFigures,
    rows: Vec<ThroughputRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
struct ThroughputRow {
    #[serde(flatten)]
    group: Group,
    #[serde(flatten)]
    figures: ThroughputFigures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ThroughputFigures {
    #[serde(flatten)]
    orders: Ends,
    /// The orders that were completed after their deadline.
    late: u64,
    // From the creation of a completed order until its robot got it.
    queue_seconds: Percentiles,
    // From its creation until its end.
    lead_seconds: Percentiles,
    // The tasks with which the fleet charges, parks and makes way.
    own: Ends,
    simulated: Ends,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
struct Percentiles {
    p50: Option<f64>,
    p95: Option<f64>,
}

impl From<Sheet> for ThroughputReport {
    fn from(sheet: Sheet) -> Self {
        let summed = sheet.sum_up("Tasks had no deadlines, so none counts as late");
        let mut rows = Vec::new();
        for (group, tally) in summed.rows {
            if !is_empty(&tally.tasks) {
                rows.push(ThroughputRow {
                    group,
                    figures: tally.into(),
                });
            }
        }
        Self {
            heading: summed.heading,
            total: summed.total.into(),
            rows,
        }
    }
}

impl From<Tally> for ThroughputFigures {
    fn from(Tally { tasks, .. }: Tally) -> Self {
        Self {
            orders: tasks.orders,
            late: tasks.late,
            queue_seconds: tasks.queue_times.into(),
            lead_seconds: tasks.lead_times.into(),
            own: tasks.own,
            simulated: tasks.simulated,
        }
    }
}

impl From<Durations> for Percentiles {
    fn from(mut durations: Durations) -> Self {
        let mut seconds_at = |share| Some(durations.percentile_ms(share)? / 1000.0);
        Self {
            p50: seconds_at(0.5),
            p95: seconds_at(0.95),
        }
    }
}
