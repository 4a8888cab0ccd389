//! Why a log operation failed.

use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error("too many requests are waiting for the database")]
    Overloaded,
    #[error("the database did not answer in time")]
    Timeout,
    #[error("the database is down or out of reach")]
    Away,
    #[error("{0}")]
    Database(Arc<sqlx::Error>),
    #[error("{0}")]
    Unreadable(String),
}

/// An append that lost to an earlier one. Nothing of it was written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    #[error("{0} has changed since it was read")]
    Stream(String),
    #[error("{key} is held by {owner}")]
    Claim { key: String, owner: String },
    #[error("the idempotency key was used before")]
    Receipt,
    #[error("another node has moved the checkpoint {0}")]
    Fenced(String),
}

impl Error {
    /// Whether the same call may succeed later, unchanged.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Overloaded | Self::Timeout | Self::Away => true,
            Self::Conflict(_) | Self::Unreadable(_) => false,
            Self::Database(error) => match &**error {
                // The classes for connections, rollbacks, resources, locks and shutdowns.
                sqlx::Error::Database(error) => error.code().is_some_and(|code| {
                    ["08", "25", "40", "53", "55", "57"]
                        .iter()
                        .any(|class| code.starts_with(class))
                }),
                other => matches!(
                    other,
                    sqlx::Error::Io(_)
                        | sqlx::Error::Tls(_)
                        | sqlx::Error::Protocol(_)
                        | sqlx::Error::PoolTimedOut
                        | sqlx::Error::PoolClosed
                ),
            },
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
