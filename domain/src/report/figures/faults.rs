//! Why orders failed and alerts were raised, how often, and how soon all was well again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::report::{
    Sheet, Tally,
    sheet::{Group, Heading},
    tally::FaultTally,
};

/// An alert counts when it is raised.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FaultReport {
    #[serde(flatten)]
    heading: Heading,
    total: FaultFigures,
    rows: Vec<FaultRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
struct FaultRow {
    #[serde(flatten)]
    group: Group,
    #[serde(flatten)]
    figures: FaultFigures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FaultFigures {
    failures: u64,
    alerts: u64,
    /// By the `errorCode` of the orders.
    failures_by_cause: BTreeMap<String, CauseFigures>,
    /// By `kind`.
    alerts_by_cause: BTreeMap<String, CauseFigures>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CauseFigures {
    count: u64,
    /// From one to the next.
    mean_seconds_between: Option<f64>,
    /// Of the alerts that have been resolved.
    mean_seconds_to_recover: Option<f64>,
}

impl From<Sheet> for FaultReport {
    fn from(sheet: Sheet) -> Self {
        let summed = sheet.sum_up("There were no alerts, so only failures count");
        let mut rows = Vec::new();
        for (group, tally) in summed.rows {
            if !tally.failures.is_empty() || !tally.alerts.is_empty() {
                rows.push(FaultRow {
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

impl From<Tally> for FaultFigures {
    fn from(
        Tally {
            failures, alerts, ..
        }: Tally,
    ) -> Self {
        Self {
            failures: failures.values().map(|faults| faults.count).sum(),
            alerts: alerts.values().map(|faults| faults.count).sum(),
            failures_by_cause: by_cause(failures),
            alerts_by_cause: by_cause(alerts),
        }
    }
}

fn by_cause(tallies: BTreeMap<impl ToString, FaultTally>) -> BTreeMap<String, CauseFigures> {
    let each = tallies.into_iter();
    each.map(|(cause, faults)| (cause.to_string(), faults.into()))
        .collect()
}

impl From<FaultTally> for CauseFigures {
    fn from(faults: FaultTally) -> Self {
        let spread = faults
            .last_at
            .zip(faults.first_at)
            .map(|(last, first)| last - first);
        let spread_ms = spread.unwrap_or_default().num_milliseconds();
        Self {
            count: faults.count,
            mean_seconds_between: mean_seconds(spread_ms, faults.count.saturating_sub(1)),
            mean_seconds_to_recover: mean_seconds(faults.open_ms, faults.resolved),
        }
    }
}

fn mean_seconds(total_ms: i64, count: u64) -> Option<f64> {
    (count > 0).then(|| (total_ms as f64 / count as f64).round() / 1000.0)
}
