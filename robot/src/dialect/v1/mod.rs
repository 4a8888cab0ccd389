//! The `v1` dialect.

mod inbound;
mod outbound;
mod reports;

pub(super) use inbound::{SUBSCRIBED_KINDS, decode};
pub(super) use outbound::encode;
