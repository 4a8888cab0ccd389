//! Why a log operation failed.

use std::sync::Arc;

use sqlx::{
    error::DatabaseError,
    postgres::{PgDatabaseError, PgSeverity},
};

/// The SQLSTATE class of a server that is starting or stopping, and of a cancelled statement.
pub(crate) const OPERATOR_INTERVENTION: &str = "57";

/// The SQLSTATE classes of errors that pass by themselves.
const TRANSIENT_CLASSES: [&str; 7] = [
    "08", // Connection exception.
    "25", // Invalid transaction state.
    "40", // Transaction rollback.
    "53", // Insufficient resources.
    "55", // Object not in prerequisite state, such as a lock that is not available.
    OPERATOR_INTERVENTION,
    "58", // System error, such as a disk that fails.
];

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
    Unreachable,
    #[error("{0}")]
    Database(Arc<sqlx::Error>),
    /// The database lacks something that we need, and nothing was changed in it.
    #[error("{0}")]
    Unfit(String),
    /// Data is damaged, or is not of the form that was expected.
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
            Self::Overloaded | Self::Timeout | Self::Unreachable => true,
            Self::Conflict(_) | Self::Unfit(_) | Self::Unreadable(_) => false,
            Self::Database(error) => is_transient(error),
        }
    }
}

fn is_transient(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(refusal) => {
            let is_of_class = |class: &&str| is_in_class(refusal.as_ref(), class);
            TRANSIENT_CLASSES.iter().any(is_of_class) || is_crash(refusal.as_ref())
        }
        sqlx::Error::Io(_)
        | sqlx::Error::Tls(_)
        | sqlx::Error::Protocol(_)
        | sqlx::Error::PoolTimedOut
        | sqlx::Error::PoolClosed => true,
        _ => false,
    }
}

/// Postgres says this as it goes down, with whatever code.
fn is_crash(error: &dyn DatabaseError) -> bool {
    let error = error.try_downcast_ref::<PgDatabaseError>();
    error.is_some_and(|error| error.severity() == PgSeverity::Panic)
}

/// Whether the error's SQLSTATE code is of a class, which is its first two characters.
pub(crate) fn is_in_class(error: &dyn DatabaseError, class: &str) -> bool {
    error.code().is_some_and(|code| code.starts_with(class))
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
