//! Why a use case failed.

use retrace_domain::{Refusal, RefusalKind};
use retrace_eventlog::Error as LogError;
use retrace_projections::Error as ViewError;
use retrace_robot_link::Error as LinkError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request breaks a rule, or a robot did not carry it out.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A dependency is down or behind. The code says which.
    #[error("{detail}")]
    Unavailable { code: &'static str, detail: String },
    /// An internal error, which a retry will not cure.
    #[error("{0}")]
    Broken(String),
}

impl Error {
    pub(crate) fn unavailable(code: &'static str, detail: impl ToString) -> Self {
        Self::Unavailable {
            code,
            detail: detail.to_string(),
        }
    }
}

impl From<LogError> for Error {
    fn from(error: LogError) -> Self {
        match error {
            LogError::Overloaded | LogError::Conflict(_) => Self::unavailable("overloaded", error),
            LogError::Timeout | LogError::Unreachable | LogError::Database(_) => {
                if error.is_transient() {
                    Self::unavailable("database_unavailable", error)
                } else {
                    Self::Broken(error.to_string())
                }
            }
            LogError::Unfit(_) | LogError::Unreadable(_) => Self::Broken(error.to_string()),
        }
    }
}

impl From<ViewError> for Error {
    fn from(error: ViewError) -> Self {
        match error {
            ViewError::Log(error) => error.into(),
            ViewError::Behind(_) | ViewError::Stopped(..) => {
                Self::unavailable("read_model_behind", error)
            }
            ViewError::Refused(detail) => Refusal::invalid("", "invalid_value", detail).into(),
            ViewError::Unknown(..) => {
                Refusal::new(RefusalKind::NotFound, "not_found", error.to_string()).into()
            }
        }
    }
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Log(error) => error.into(),
            LinkError::Nats(_) | LinkError::Clash(_) | LinkError::Mqtt(_) => {
                Self::unavailable("nats_unavailable", error)
            }
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Broken(error.to_string())
    }
}

impl Error {
    /// Says which part of a request was refused.
    pub(crate) fn within(mut self, pointer: &str) -> Self {
        if let Self::Refused(refusal) = &mut self {
            refusal.detail = format!("{pointer}: {}", refusal.detail);
            for fault in &mut refusal.faults {
                fault.pointer.insert_str(0, pointer);
            }
        }
        self
    }
}
