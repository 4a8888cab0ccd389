//! The four reports, and a task's timeline.
//!
//! Events become [`Entry`]s: a task has ended, a robot has spent a span on something, an alert was
//! raised. A [`Tally`] adds entries up, and tallies add up in turn, so a long period is reported
//! from a few that are kept ready. A [`Sheet`] has a tally for each row of one report.
//!
//! All sums are of whole numbers, so they are the same in whatever order they are made.

mod durations;
mod entry;
mod figures;
mod period;
mod sheet;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;

pub use entry::{Entry, Reported};
pub use figures::{FaultReport, ThroughputReport, UtilisationReport, WaitingReport};
pub use period::{Grain, Period};
pub use sheet::{Frame, GroupBy, ReportKind, Sheet};
pub use tally::Tally;
pub use timeline::{Timeline, TimelineBuilder};
