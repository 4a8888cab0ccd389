//! Why a use case failed.

use retrace_domain::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A dependency is down or behind. The code says which.
    #[error("{1}")]
    Unavailable(&'static str, String),
    #[error("{0}")]
    Broken(String),
}

impl From<retrace_eventlog::Error> for Error {
    fn from(error: retrace_eventlog::Error) -> Self {
        use retrace_eventlog::Error::*;
        match error {
            Overloaded | Conflict(_) => Self::Unavailable("overloaded", error.to_string()),
            Timeout | Away | Database(_) if error.is_transient() => {
                Self::Unavailable("database_unavailable", error.to_string())
            }
            Timeout | Away | Database(_) | Unreadable(_) => Self::Broken(error.to_string()),
        }
    }
}

impl From<retrace_projections::Error> for Error {
    fn from(error: retrace_projections::Error) -> Self {
        use retrace_projections::Error::*;
        match error {
            Log(error) => error.into(),
            Behind(_) | Stopped(..) => Self::Unavailable("read_model_behind", error.to_string()),
            Unknown(..) => Refusal::new(
                retrace_domain::RefusalKind::NotFound,
                "not_found",
                error.to_string(),
            )
            .into(),
        }
    }
}

impl From<retrace_robot_link::Error> for Error {
    fn from(error: retrace_robot_link::Error) -> Self {
        use retrace_robot_link::Error::*;
        match error {
            Log(error) => error.into(),
            Nats(_) | Clash(_) => Self::Unavailable("nats_unavailable", error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(error.to_string())
    }
}
