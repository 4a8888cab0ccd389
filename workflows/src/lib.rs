//! Use cases: what one request does.
//!
//! [`Fleet`] has a field for each feature, and each feature has a module here. A use case takes the
//! [`Context`] of its request, asks aggregates of the domain to decide, and appends the result to
//! the log. The private module `command` is the machinery that they all share for this.

pub mod alert;
mod command;
pub mod device;
mod error;
mod fleet;
pub mod map;
pub mod mission;
mod readiness;
pub mod replay;
pub mod robot;
pub mod route;
pub mod schedule;
pub mod sim;
pub mod study;
pub mod task;
pub mod teach;
pub mod traffic;
pub mod user;
pub mod webhook;

use std::time::Duration;

use chrono::TimeDelta;
use uuid::Uuid;

pub use command::{Context, Idempotency, IfMatch, PendingAudit, Versioned, append_for};
pub use error::{Error, Result};
pub use fleet::Fleet;
pub use readiness::{LEADER_LEASE, Readiness};
pub use retrace_robot_link::{Feed, StreamStatus};

/// A fresh id of any kind. Ids sort by the time at which they were made.
fn new_id<T: From<Uuid>>() -> T {
    Uuid::now_v7().into()
}

/// A negative span becomes zero.
fn to_duration(span: TimeDelta) -> Duration {
    span.to_std().unwrap_or_default()
}
