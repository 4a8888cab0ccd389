//! An adapter for each dialect: pure mappings between its wire format and the one robot model.
//!
//! `v1`, `classic` and `vda5050` each have a module that reads and one that writes. The other
//! modules hold what they share.

mod ack_status;
mod channel;
mod classic;
mod facts;
mod header;
mod inbound;
mod step;
mod task_status;
mod text;
mod to_wire;
mod v1;
mod vda5050;

use retrace_contracts::Dialect;
use retrace_domain::{
    control::Adapter,
    robot::{Robot, RobotDialect},
};

pub(crate) use channel::Channel;
pub(crate) use facts::{
    ASSIGN, assignment_subject, describe, ends_task, is_manual_motion, sent_grant, undelivered,
};
pub use facts::{controller_fact, fact_of};
pub use inbound::read;
pub(crate) use inbound::{Class, classify, decode};
pub(crate) use text::clean;
pub(crate) use vda5050::address_of;

/// The most motors that are taken from one report.
const MAX_MOTORS: usize = 16;

/// A robot's dialect is that of its latest identity. One that has never connected is spoken to in
/// `v1`.
pub fn adapter_for(robot: &Robot) -> &'static dyn Adapter {
    let reported = robot.identity.as_ref().map(|identity| &identity.dialect);
    match reported {
        Some(RobotDialect::Classic) => adapter_of(Dialect::Classic),
        Some(RobotDialect::Vda5050) => &vda5050::Vda5050,
        Some(RobotDialect::V1 | RobotDialect::Unknown | RobotDialect::Other(_)) | None => {
            adapter_of(Dialect::V1)
        }
    }
}

fn adapter_of(dialect: Dialect) -> &'static dyn Adapter {
    match dialect {
        Dialect::V1 => &v1::V1,
        Dialect::Classic => &classic::Classic,
    }
}
