//! Turns a handler into something that the table of routes can hold.
//!
//! A handler is an async function that takes a [`Call`] and then nothing, a JSON body or an
//! [`UploadedFile`]. Its signature is all that the OpenAPI document needs to describe it.
//!
//! The generic code here is compiled once for each route, so it is kept as short as it can be.

use axum::{body::Bytes, response::Response};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Call, Nothing, Result, body, openapi::Schemas, reply::Answer};

/// A request's body, as the bytes that were sent.
pub(crate) struct UploadedFile(pub(crate) Bytes);

/// A handler whose types have been erased, and what the OpenAPI document says of them.
pub(crate) struct Endpoint {
    pub(super) action: Action,
    pub(super) request_body: RequestBody,
    /// The `content` of its OpenAPI response.
    pub(super) response_content: Value,
}

type PendingResponse = BoxFuture<'static, Result<Response>>;

/// It fails at once if the body is not what the handler takes.
type Function<Body> = Box<dyn Fn(Call, Body) -> Result<PendingResponse> + Send + Sync>;

pub(super) enum Action {
    OnJson(Function<Value>),
    OnFile(Function<Bytes>),
}

pub(super) enum RequestBody {
    None,
    Json { schema: Value, is_required: bool },
    File,
}

/// `Input` is the list of the handler's arguments. It tells the three kinds of handler apart.
pub(crate) trait Handler<Input> {
    fn into_endpoint(self, schemas: &mut Schemas) -> Endpoint;
}

impl<F, Pending, A> Handler<(Call,)> for F
where
    F: Fn(Call) -> Pending + Send + Sync + 'static,
    Pending: Future<Output = Result<A>> + Send + 'static,
    A: Answer,
{
    fn into_endpoint(self, schemas: &mut Schemas) -> Endpoint {
        let function = move |call, json| {
            body::read::<Nothing>(json)?;
            Ok(respond(self(call)))
        };
        Endpoint {
            action: Action::OnJson(Box::new(function)),
            request_body: RequestBody::None,
            response_content: A::content(schemas),
        }
    }
}

impl<F, Body, Pending, A> Handler<(Call, Body)> for F
where
    F: Fn(Call, Body) -> Pending + Send + Sync + 'static,
    Body: DeserializeOwned + ToSchema,
    Pending: Future<Output = Result<A>> + Send + 'static,
    A: Answer,
{
    fn into_endpoint(self, schemas: &mut Schemas) -> Endpoint {
        let function = move |call, json| {
            let request = body::read::<Body>(json)?;
            Ok(respond(self(call, request)))
        };
        // No body reads as `{}`, so a body is required if that is not enough.
        let is_required = body::read::<Body>(Value::Object(Map::new())).is_err();
        let schema = schemas.reference_to::<Body>();
        Endpoint {
            action: Action::OnJson(Box::new(function)),
            request_body: RequestBody::Json {
                schema,
                is_required,
            },
            response_content: A::content(schemas),
        }
    }
}

impl<F, Pending, A> Handler<(Call, UploadedFile)> for F
where
    F: Fn(Call, UploadedFile) -> Pending + Send + Sync + 'static,
    Pending: Future<Output = Result<A>> + Send + 'static,
    A: Answer,
{
    fn into_endpoint(self, schemas: &mut Schemas) -> Endpoint {
        let function = move |call, bytes| Ok(respond(self(call, UploadedFile(bytes))));
        Endpoint {
            action: Action::OnFile(Box::new(function)),
            request_body: RequestBody::File,
            response_content: A::content(schemas),
        }
    }
}

fn respond<A: Answer>(answer: impl Future<Output = Result<A>> + Send + 'static) -> PendingResponse {
    Box::pin(async move { answer.await?.into_response() })
}
