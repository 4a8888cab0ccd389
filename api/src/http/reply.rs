//! What a handler can answer with.

use axum::{
    Json,
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::openapi::Schemas;

pub(crate) trait Answer: IntoResponse {
    /// The `content` of its OpenAPI response.
    fn content(schemas: &mut Schemas) -> Value;
}

pub(crate) struct Reply<T> {
    body: T,
    status: StatusCode,
    sequence: Option<i64>,
    location: Option<String>,
}

impl<T> Reply<T> {
    pub(crate) fn new(body: T) -> Self {
        Self {
            body,
            status: StatusCode::OK,
            sequence: None,
            location: None,
        }
    }

    /// Adds the ETag of the aggregate that it shows.
    pub(crate) fn tagged(self, sequence: i64) -> Self {
        Self {
            sequence: Some(sequence),
            ..self
        }
    }

    pub(crate) fn created(self, path: String) -> Self {
        Self {
            status: StatusCode::CREATED,
            location: Some(format!("/api/v1{path}")),
            ..self
        }
    }

    pub(crate) fn accepted(self) -> Self {
        Self {
            status: StatusCode::ACCEPTED,
            ..self
        }
    }
}

impl<T: Serialize> IntoResponse for Reply<T> {
    fn into_response(self) -> Response {
        let etag = self
            .sequence
            .map(|sequence| [(header::ETAG, format!("\"{sequence}\""))]);
        (
            self.status,
            etag,
            self.location.map(|location| [(header::LOCATION, location)]),
            Json(self.body),
        )
            .into_response()
    }
}

impl<T: Serialize + ToSchema> Answer for Reply<T> {
    fn content(schemas: &mut Schemas) -> Value {
        json!({"application/json": {"schema": schemas.of::<T>()}})
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct List<T> {
    pub(crate) items: Vec<T>,
    pub(crate) next_cursor: Option<String>,
}

impl<T> List<T> {
    /// `items` were fetched with [`super::Call::limit`], so they hold one too many if there are more.
    pub(crate) fn page<C: ToString>(
        mut items: Vec<T>,
        limit: usize,
        cursor: impl Fn(&T) -> C,
    ) -> Self {
        let more = items.len() >= limit;
        items.truncate(limit - 1);
        Self {
            next_cursor: items
                .last()
                .filter(|_| more)
                .map(|last| cursor(last).to_string()),
            items,
        }
    }

    /// Pages a list that is at hand as a whole. `time` is what `from` and `to` go by.
    pub(crate) fn slice(
        call: &super::Call,
        all: impl IntoIterator<Item = T>,
        time: impl Fn(&T) -> Option<retrace_domain::DateTime>,
    ) -> super::Result<Self> {
        let page = call.page()?;
        let within =
            |at| page.from.is_none_or(|from| from <= at) && page.to.is_none_or(|to| at <= to);
        let wanted = (1..)
            .zip(all)
            .filter(|(nth, item)| *nth > page.cursor.unwrap_or(0) && time(item).is_none_or(within));
        Ok(
            List::page(wanted.take(page.limit).collect(), page.limit, |(nth, _)| {
                *nth
            })
            .map(|(_, item)| item),
        )
    }

    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> List<U> {
        List {
            items: self.items.into_iter().map(convert).collect(),
            next_cursor: self.next_cursor,
        }
    }
}

impl<T: Serialize> IntoResponse for List<T> {
    fn into_response(self) -> Response {
        Json(self).into_response()
    }
}

impl<T: Serialize + ToSchema> Answer for List<T> {
    fn content(schemas: &mut Schemas) -> Value {
        let properties = json!({"items": {"type": "array", "items": schemas.of::<T>()}, "nextCursor": {"type": ["string", "null"]}});
        json!({"application/json": {"schema": {"type": "object", "required": ["items", "nextCursor"], "properties": properties}}})
    }
}

/// A file, which may be streamed.
pub(crate) struct Download {
    pub(crate) name: String,
    pub(crate) media_type: &'static str,
    pub(crate) body: Body,
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let disposition = format!("attachment; filename=\"{}\"", self.name);
        (
            [
                (header::CONTENT_TYPE, self.media_type.to_owned()),
                (header::CONTENT_DISPOSITION, disposition),
            ],
            self.body,
        )
            .into_response()
    }
}

impl Answer for Download {
    fn content(_: &mut Schemas) -> Value {
        json!({"application/x-ndjson": {}, "text/csv": {}, "application/octet-stream": {}})
    }
}
