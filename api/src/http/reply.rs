//! What a handler can answer with: one JSON object, or a file. Lists are in `list.rs`.

use axum::{
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{API_ROOT, Problem, Result, openapi::Schemas};

pub(crate) trait Answer {
    /// The `content` of its OpenAPI response.
    fn content(schemas: &mut Schemas) -> Value;

    fn into_response(self) -> Result<Response>;
}

/// One JSON object.
pub(crate) struct Reply<T> {
    body: T,
    head: ResponseHead,
}

/// All of a JSON response but its body.
#[derive(Default)]
pub(super) struct ResponseHead {
    status: StatusCode,
    /// The sequence of the aggregate that the body shows.
    etag: Option<i64>,
    location: Option<String>,
}

impl<T> Reply<T> {
    pub(crate) fn new(body: T) -> Self {
        Self {
            body,
            head: ResponseHead::default(),
        }
    }

    /// Adds the sequence of the aggregate that it shows, which a client can send in `If-Match`.
    pub(crate) fn with_etag(mut self, sequence: i64) -> Self {
        self.head.etag = Some(sequence);
        self
    }

    pub(crate) fn created_at(mut self, path: &str) -> Self {
        self.head.status = StatusCode::CREATED;
        self.head.location = Some(format!("{API_ROOT}{path}"));
        self
    }

    /// For what has no one path.
    pub(crate) fn created(mut self) -> Self {
        self.head.status = StatusCode::CREATED;
        self
    }

    pub(crate) fn accepted(mut self) -> Self {
        self.head.status = StatusCode::ACCEPTED;
        self
    }
}

impl<T: Serialize + ToSchema> Answer for Reply<T> {
    fn content(schemas: &mut Schemas) -> Value {
        json_content(schemas.reference_to::<T>())
    }

    fn into_response(self) -> Result<Response> {
        self.head.with_json(serde_json::to_vec(&self.body))
    }
}

impl ResponseHead {
    pub(super) fn with_json(self, json: serde_json::Result<Vec<u8>>) -> Result<Response> {
        let json = json.map_err(Problem::internal)?;
        let content_type = [(header::CONTENT_TYPE, "application/json")];
        let etag = self
            .etag
            .map(|sequence| [(header::ETAG, format!("\"{sequence}\""))]);
        let location = self.location.map(|path| [(header::LOCATION, path)]);
        Ok((self.status, content_type, etag, location, json).into_response())
    }
}

pub(crate) fn json_response(body: &impl Serialize) -> Result<Response> {
    ResponseHead::default().with_json(serde_json::to_vec(body))
}

pub(super) fn json_content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

/// A file, which may be streamed.
pub(crate) struct Download {
    pub(crate) file_name: String,
    pub(crate) media_type: &'static str,
    pub(crate) body: Body,
}

impl Answer for Download {
    fn content(_: &mut Schemas) -> Value {
        json!({"application/x-ndjson": {}, "text/csv": {}, "application/octet-stream": {}})
    }

    fn into_response(self) -> Result<Response> {
        let disposition = format!("attachment; filename=\"{}\"", self.file_name);
        let headers = [
            (header::CONTENT_TYPE, self.media_type.to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ];
        Ok((headers, self.body).into_response())
    }
}
