//! History: time travel, traces, playback, export and import. Nothing here can reach a robot.

mod archive;
mod export;
mod history;
mod message;
mod moment;
mod trace;

use retrace_eventlog::Log;
use retrace_projections::Views;

pub use archive::{export_log, import_log};
pub use export::{Exporter, Format};
pub use history::{AGGREGATE_TYPES, EventRecord, FleetState, RobotMoment};
pub use message::{Cursor, Direction, Message, MessageQuery};
pub use moment::{AsOf, Moment};
pub use trace::{Trace, TraceNode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    #[error(transparent)]
    Views(#[from] retrace_projections::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("line {0}: {1}")]
    Line(usize, String),
}

/// The read side of the past.
#[derive(Clone)]
pub struct History {
    pub log: Log,
    pub views: Views,
}
