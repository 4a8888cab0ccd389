//! Errors, as RFC 9457 problem documents.

use std::fmt::Display;

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use retrace_domain::{Fault, Refusal, RefusalKind};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

const DEFAULT_RETRY_AFTER_SECONDS: u64 = 1;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    r#type: &'static str,
    title: &'static str,
    #[serde(serialize_with = "as_number")]
    #[schema(value_type = u16)]
    pub(crate) status: StatusCode,
    /// Stable. Where there are `errors`, the code of the first.
    pub(crate) code: &'static str,
    pub(crate) detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Fault>,
    #[serde(skip)]
    retry_after_seconds: u64,
}

fn as_number<S: Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status,
            code,
            detail: detail.into(),
            errors: Vec::new(),
            retry_after_seconds: DEFAULT_RETRY_AFTER_SECONDS,
        }
    }

    pub(crate) fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail)
    }

    pub(crate) fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub(crate) fn overloaded(detail: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail)
    }

    /// A query parameter or a header is at fault.
    pub(crate) fn parameter(name: &str, detail: impl Into<String>) -> Self {
        let code = "invalid_parameter";
        let detail = detail.into();
        let mut problem = Self::new(StatusCode::BAD_REQUEST, code, format!("{name}: {detail}"));
        problem.errors = Refusal::invalid(&format!("/{name}"), code, detail).faults;
        problem
    }

    /// The cause goes to the server's log, and not to the client.
    pub(crate) fn internal(cause: impl Display) -> Self {
        tracing::error!(error = cause.to_string(), "a request failed");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal",
            "something went wrong; the server's log has it under this correlation id",
        )
    }

    pub(crate) fn retry_after(mut self, seconds: u64) -> Self {
        self.retry_after_seconds = seconds;
        self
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
        let mut problem = Self::new(status, refusal.code, refusal.detail);
        problem.errors = refusal.faults;
        problem
    }
}

impl From<retrace_workflows::Error> for Problem {
    fn from(error: retrace_workflows::Error) -> Self {
        use retrace_workflows::Error;
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Unavailable { code, detail } => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail)
            }
            Error::Broken(cause) => Self::internal(cause),
        }
    }
}

impl From<retrace_eventlog::Error> for Problem {
    fn from(error: retrace_eventlog::Error) -> Self {
        retrace_workflows::Error::from(error).into()
    }
}

impl From<retrace_projections::Error> for Problem {
    fn from(error: retrace_projections::Error) -> Self {
        retrace_workflows::Error::from(error).into()
    }
}

impl From<retrace_replay_tools::Error> for Problem {
    fn from(error: retrace_replay_tools::Error) -> Self {
        use retrace_replay_tools::Error;
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Log(error) => error.into(),
            Error::Views(error) => error.into(),
            Error::Io(_) | Error::Damaged(_) | Error::Line(..) => Self::internal(error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let what_to_do = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer".to_owned())]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(header::RETRY_AFTER, self.retry_after_seconds.to_string())])
            }
            _ => None,
        };
        (self.status, what_to_do, content_type, Json(self)).into_response()
    }
}
