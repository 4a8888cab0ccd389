//! What the reports are read from. Tasks, activities and alerts each have a *ledger*: their
//! entries, and the tallies of those by month, day and hour.
//!
//! A report takes the coarsest tallies that fit into its rows, and single entries only at their
//! edges. So the time that it takes depends on its rows, and hardly on its period.

mod projection;
mod query;

use retrace_domain::{
    activity::RobotActivity,
    alert::Alert,
    report::{Entry, Grain, Reported},
    task::Task,
};
use strum::Display;

pub(crate) use projection::LedgerProjection;
pub use query::ReportFilter;

use crate::{projection::Spec, source::Source};

/// An aggregate that has a ledger.
pub trait Ledger: Reported {
    const TABLES: LedgerTables;
}

pub struct LedgerTables {
    /// It is the name of the projection too.
    tallies: &'static str,
    entries: &'static str,
    open: &'static str,
}

impl Ledger for Task {
    const TABLES: LedgerTables = LedgerTables {
        tallies: "task_tallies",
        entries: "task_entries",
        open: "task_ledger",
    };
}

impl Ledger for RobotActivity {
    const TABLES: LedgerTables = LedgerTables {
        tallies: "activity_tallies",
        entries: "activity_entries",
        open: "activity_ledger",
    };
}

impl Ledger for Alert {
    const TABLES: LedgerTables = LedgerTables {
        tallies: "alert_tallies",
        entries: "alert_entries",
        open: "alert_ledger",
    };
}

fn spec_of<E: Ledger>() -> Spec {
    Spec {
        name: E::TABLES.tallies,
        version: 1,
        source: Source::Events {
            aggregate_type: E::TYPE,
        },
    }
}

/// Which entries one tally has, of those of its time and its map.
#[derive(Clone, Copy, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
enum Dimension {
    Fleet,
    Robot,
    Place,
}

impl Dimension {
    const ALL: [Self; 3] = [Self::Fleet, Self::Robot, Self::Place];

    /// By robot or by place, there would be about as many hours as entries.
    fn grains(self) -> &'static [Grain] {
        match self {
            Self::Fleet => &[Grain::Month, Grain::Day, Grain::Hour],
            Self::Robot | Self::Place => &[Grain::Month, Grain::Day],
        }
    }

    fn key_of(self, entry: &Entry) -> String {
        match self {
            Self::Fleet => String::new(),
            Self::Robot => text_of(entry.robot_id.as_ref()),
            Self::Place => text_of(entry.place_id),
        }
    }
}

/// A column of a key has an empty text for none.
fn text_of(id: Option<impl ToString>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}
