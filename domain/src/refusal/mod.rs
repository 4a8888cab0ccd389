//! Why a command is refused, and why work has failed or waits.

mod faults;
mod read;

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use faults::{Fault, Faults, Hop};
pub(crate) use read::escape_pointer_token;

/// The answer to a command that was not carried out.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub kind: RefusalKind,
    /// A stable word for programs, such as `wrong_state`.
    pub code: &'static str,
    /// A sentence for people.
    pub detail: String,
    /// What is wrong with which part of the request, if that can be told.
    pub faults: Vec<Fault>,
}

/// The class of a refusal, from which the API takes the HTTP status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalKind {
    /// The request itself is wrong.
    Invalid,
    NotFound,
    /// The present state does not allow it.
    Conflict,
    /// It was based on a version that has changed since.
    Stale,
    RobotRefused,
    /// The robot did not answer.
    RobotSilent,
}

impl Refusal {
    pub fn new(kind: RefusalKind, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            detail: detail.into(),
            faults: Vec::new(),
        }
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(RefusalKind::Conflict, code, detail)
    }

    pub fn not_found(what: &str, id: impl Display) -> Self {
        let detail = format!("there is no {what} {id}");
        Self::new(RefusalKind::NotFound, "not_found", detail)
    }

    /// A request with one fault, at the JSON pointer `pointer`.
    pub fn invalid(pointer: &str, code: &'static str, detail: impl Into<String>) -> Self {
        let mut faults = Faults::default();
        faults.add(pointer, code, detail);
        faults.refusal(RefusalKind::Invalid)
    }

    pub fn overtaken_by_stop() -> Self {
        let detail = "the robot was stopped after this motion was asked for";
        Self::conflict("stopped", detail)
    }

    pub fn unsupported(what: &str) -> Self {
        let detail = format!("this robot's protocol has no {what}");
        Self::invalid("", "unsupported_by_robot", detail)
    }
}

/// Why something ended badly, or waits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reason {
    pub code: String,
    pub message: String,
}

impl Reason {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
        }
    }
}

impl From<Refusal> for Reason {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.code, refusal.detail)
    }
}
