//! Where robots waited, for how long, and for whom.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{seconds_of, seconds_of_each};
use crate::report::{
    GroupBy, Sheet, Tally,
    sheet::{Group, Heading},
    tally::is_empty,
};

/// By point, a row is a node, and the longest waits come first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WaitingReport {
    #[serde(flatten)]
    heading: Heading,
    total: WaitingFigures,
    rows: Vec<WaitingRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
struct WaitingRow {
    #[serde(flatten)]
    group: Group,
    #[serde(flatten)]
    figures: WaitingFigures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct WaitingFigures {
    /// How many began.
    waits: u64,
    seconds: f64,
    seconds_by_cause: BTreeMap<String, f64>,
    /// By robot or device. A wait for several counts for each.
    seconds_by_blocker: BTreeMap<String, f64>,
}

impl From<Sheet> for WaitingReport {
    fn from(sheet: Sheet) -> Self {
        let is_by_point = sheet.group_by() == GroupBy::Point;
        let summed = sheet.sum_up("Waits were not recorded");
        let mut rows = Vec::new();
        for (group, tally) in summed.rows {
            if !is_empty(&tally.waits) {
                rows.push(WaitingRow {
                    group,
                    figures: tally.into(),
                });
            }
        }
        if is_by_point {
            rows.sort_by(|one, other| other.figures.seconds.total_cmp(&one.figures.seconds));
        }
        Self {
            heading: summed.heading,
            total: summed.total.into(),
            rows,
        }
    }
}

impl WaitingReport {
    /// The total stays that of all rows.
    pub fn with_first_rows(mut self, count: usize) -> Self {
        self.rows.truncate(count);
        self
    }
}

impl From<Tally> for WaitingFigures {
    fn from(Tally { waits, .. }: Tally) -> Self {
        Self {
            waits: waits.count,
            seconds: seconds_of(waits.micros_by_cause.values().sum()),
            seconds_by_cause: seconds_of_each(waits.micros_by_cause),
            seconds_by_blocker: seconds_of_each(waits.micros_by_blocker),
        }
    }
}
