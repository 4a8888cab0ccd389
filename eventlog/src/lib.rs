//! The event log and the robot message log: append, read, follow and verify. Knows no aggregate.
//!
//! There are four hash-chained logs, and a [`Log`] is one node's handle on all of them:
//!
//! - [`Event`]s are what was decided.
//! - [`Fact`]s are the robot messages, in both directions, that are kept for ever.
//! - Telemetry is the robots' periodic reports ([`Sample`]s), kept compressed until they expire.
//! - The audit trail is who asked for what, also where that was refused.
//!
//! The logs are written by an [`Append`], which commits as a whole, and followed by a [`Follower`].

mod append;
mod audit;
mod cache;
mod chain;
mod check;
mod checkpoint;
mod claim;
mod condition;
mod connection;
mod decode;
mod error;
mod event;
mod fact;
mod follower;
mod gap;
mod health_monitor;
mod image;
mod import;
mod lease;
mod load;
mod log;
mod migration;
mod names;
mod notifier;
mod open_streams;
mod proof;
mod queue;
mod reader_role;
mod receipt;
mod requirements;
mod scan;
mod secret;
mod side_table;
mod telemetry;
mod verification;
mod verify;
mod writer;

use chrono::{DateTime, SubsecRound, Utc};

pub use append::{Append, NewEvent, Stream};
pub use audit::{AuditFilter, AuditRow, NewAuditRow};
pub use chain::{ChainEnd, ChainName, Head};
pub use check::{Check, Verdict};
pub use checkpoint::CheckpointUpdate;
pub use claim::Claim;
pub use error::{Conflict, Error, Result};
pub use event::{Event, EventFilter, Metadata};
pub use fact::{Fact, FactFilter};
pub use follower::{Checkpoint, Events, Facts, Follower, Source};
pub use gap::Gap;
pub use image::Image;
pub use import::{IfOccupied, Importer};
pub use lease::Lease;
pub use load::Loaded;
pub use log::Log;
pub use names::PersonalNames;
pub use notifier::{FACTS, Subscription, TELEMETRY};
pub use proof::{ProofError, PublicKey, SignedCheckpoint, SigningKey};
pub use receipt::Receipt;
pub use requirements::check_postgres;
pub use scan::{Extent, Record};
pub use side_table::SideTable;
pub use telemetry::{Batch, Sample, StoredSample};
pub use verification::{Verification, VerificationReport};
pub use verify::{Finding, Verifier};

/// The time to the microsecond, as Postgres keeps it, so that it reads back as it was written.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
