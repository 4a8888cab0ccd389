//! What can go wrong in the robot link.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    #[error("NATS: {0}")]
    Nats(String),
    #[error(transparent)]
    Mqtt(#[from] retrace_vda5050::BrokerError),
    /// Somebody else's streams cover a part of our subjects, so ours can't be created.
    #[error("{0}")]
    Clash(String),
}

/// Makes an [`Error::Nats`] from a text or from any of the client's many error types.
pub(crate) fn nats(error: impl Display) -> Error {
    Error::Nats(error.to_string())
}
