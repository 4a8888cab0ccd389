//! History: time travel, reports, traces, playback, export and import. Nothing here can reach a robot.
//!
//! [`History`] answers questions about the past. An [`Exporter`] writes one robot's messages for
//! other tools to read, and [`write_archive`] and [`read_archive`] move a whole installation.
//!
//! The public reads return boxed futures, so that they are compiled once, here, and not again in
//! each crate that awaits them.

mod aggregate;
mod archive;
mod catalogue;
mod event;
mod export;
mod fleet_state;
mod message;
mod moment;
mod past;
mod report;
mod trace;

use retrace_eventlog::Log;
use retrace_projections::Views;

pub use aggregate::aggregate_type_names;
pub use archive::{read_archive, verify_archive, write_archive};
pub use catalogue::Catalogue;
pub use event::{EventRecord, LogPoint};
pub use export::{Exporter, Format};
pub use fleet_state::{FleetState, RobotMoment};
pub use message::{Cursor, Direction, Message, MessageQuery};
pub use moment::{AsOf, Moment};
pub use report::{Report, ReportRequest};
pub use trace::{Trace, TraceNode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    #[error(transparent)]
    Views(#[from] retrace_projections::Error),
    #[error(transparent)]
    Refused(#[from] retrace_domain::Refusal),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the log is not as it was written: {0}")]
    Damaged(retrace_eventlog::Finding),
    /// An import was refused at this line, counted from 1, for this reason.
    #[error("line {0}: {1}")]
    Line(usize, String),
}

/// Reads the past from the log and its projections.
#[derive(Clone)]
pub struct History {
    pub log: Log,
    pub views: Views,
}

/// Some editors and robots put a byte-order mark in front of JSON, which the parser would refuse.
fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
