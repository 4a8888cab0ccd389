//! Errors, as RFC 9457 problem documents.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use retrace_domain::{Fault, Refusal, RefusalKind};
use retrace_workflows::Error;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub(crate) struct Problem {
    r#type: &'static str,
    title: &'static str,
    pub(crate) status: u16,
    /// Stable. Where there are `errors`, the code of the first.
    pub(crate) code: &'static str,
    pub(crate) detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Fault>,
    #[serde(skip)]
    retry_after_seconds: u64,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            code,
            detail: detail.into(),
            errors: Vec::new(),
            retry_after_seconds: 1,
        }
    }

    pub(crate) fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail)
    }

    pub(crate) fn overloaded(detail: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail)
    }

    /// A query parameter or a header is at fault.
    pub(crate) fn parameter(name: &str, detail: impl Into<String>) -> Self {
        Self {
            errors: Refusal::invalid(&format!("/{name}"), "invalid_parameter", detail).faults,
            ..Self::new(StatusCode::BAD_REQUEST, "invalid_parameter", "")
        }
        .summed_up()
    }

    fn summed_up(self) -> Self {
        Self {
            detail: self
                .errors
                .iter()
                .map(|fault| format!("{}: {}", &fault.pointer[1..], fault.detail))
                .collect(),
            ..self
        }
    }

    pub(crate) fn retry_after(self, retry_after_seconds: u64) -> Self {
        Self {
            retry_after_seconds,
            ..self
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.kind {
            RefusalKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            RefusalKind::NotFound => StatusCode::NOT_FOUND,
            RefusalKind::Conflict => StatusCode::CONFLICT,
            RefusalKind::Stale => StatusCode::PRECONDITION_FAILED,
            RefusalKind::RobotRefused => StatusCode::BAD_GATEWAY,
            RefusalKind::RobotSilent => StatusCode::GATEWAY_TIMEOUT,
        };
        Self {
            errors: refusal.faults,
            ..Self::new(status, refusal.code, refusal.detail)
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Unavailable(code, detail) => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail)
            }
            Error::Broken(error) => {
                tracing::error!(error, "a request failed");
                Self::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "internal",
                    "something went wrong; the server's log has it under this correlation id",
                )
            }
        }
    }
}

impl From<retrace_eventlog::Error> for Problem {
    fn from(error: retrace_eventlog::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<retrace_projections::Error> for Problem {
    fn from(error: retrace_projections::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<retrace_replay_tools::Error> for Problem {
    fn from(error: retrace_replay_tools::Error) -> Self {
        use retrace_replay_tools::Error::*;
        match error {
            Log(error) => error.into(),
            Views(error) => error.into(),
            Io(_) | Line(..) => Error::Broken(error.to_string()).into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let hint = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer".to_owned())]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(header::RETRY_AFTER, self.retry_after_seconds.to_string())])
            }
            _ => None,
        };
        (
            status,
            hint,
            [(header::CONTENT_TYPE, "application/problem+json")],
            Json(self),
        )
            .into_response()
    }
}
