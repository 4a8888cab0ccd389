//! Each report as it is shown. A row with nothing in it is left out.

mod faults;
mod throughput;
mod utilisation;
mod waiting;

use std::collections::BTreeMap;

pub use faults::FaultReport;
pub use throughput::ThroughputReport;
pub use utilisation::UtilisationReport;
pub use waiting::WaitingReport;

/// To the millisecond.
fn seconds_of(micros: i64) -> f64 {
    (micros as f64 / 1000.0).round() / 1000.0
}

fn seconds_of_each<Key: Ord>(micros: BTreeMap<Key, i64>) -> BTreeMap<Key, f64> {
    let each = micros.into_iter();
    each.map(|(key, micros)| (key, seconds_of(micros)))
        .collect()
}
