//! What robots did with their time, and how far they drove.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{seconds_of, seconds_of_each};
use crate::{
    report::{
        Sheet, Tally,
        sheet::{Group, Heading},
        tally::is_empty,
    },
    robot::Activity,
};

const MM_PER_METER: f64 = 1000.0;

/// The robots of simulations don't count.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UtilisationReport {
    #[serde(flatten)]
    heading: Heading,
    total: UtilisationFigures,
    rows: Vec<UtilisationRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
struct UtilisationRow {
    #[serde(flatten)]
    group: Group,
    #[serde(flatten)]
    figures: UtilisationFigures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct UtilisationFigures {
    #[schema(value_type = BTreeMap<String, f64>)]
    seconds_by_activity: BTreeMap<Activity, f64>,
    /// No node ran, or one that did not note activities.
    unknown_seconds: f64,
    loaded_meters: f64,
    empty_meters: f64,
}

impl From<Sheet> for UtilisationReport {
    fn from(sheet: Sheet) -> Self {
        let summed = sheet.sum_up("What robots did and how far they drove was not recorded");
        let mut rows = Vec::new();
        for (group, tally) in summed.rows {
            if !is_empty(&tally.time) {
                rows.push(UtilisationRow {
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

impl From<Tally> for UtilisationFigures {
    fn from(Tally { time, .. }: Tally) -> Self {
        Self {
            seconds_by_activity: seconds_of_each(time.micros_by_activity),
            unknown_seconds: seconds_of(time.unknown_micros),
            loaded_meters: time.loaded_mm as f64 / MM_PER_METER,
            empty_meters: time.empty_mm as f64 / MM_PER_METER,
        }
    }
}
