//! Why a read model could not answer or advance.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    /// The named projection did not catch up in time for a query.
    #[error("the read model `{0}` is behind the log")]
    Behind(&'static str),
    /// The name that was asked for, and the names that there are.
    #[error("there is no projection `{0}`; there are {1}")]
    Unknown(String, String),
    /// The projection, and the row that it can't apply with the reason.
    #[error("projection `{0}` stopped at {1}")]
    Stopped(&'static str, String),
    /// Why a read model of one's own can't be added.
    #[error("{0}")]
    Refused(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Log(error.into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Log(error.into())
    }
}
