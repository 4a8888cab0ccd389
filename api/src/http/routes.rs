//! The table of routes. There is no way to add one without saying who may call it.

use axum::{
    body::Bytes,
    http::Method,
    response::{IntoResponse, Response},
};
use futures::{FutureExt, future::BoxFuture};
use retrace_domain::user::Role;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Call, Param, Result, body, openapi::Schemas, reply::Answer};

const BODY_LIMIT: usize = 2 << 20;
pub(crate) const IMPORT_LIMIT: usize = 64 << 20;

pub(super) enum Handler {
    Json(Box<dyn Fn(Call, Value) -> BoxFuture<'static, Result<Response>> + Send + Sync>),
    File(Box<dyn Fn(Call, Bytes) -> BoxFuture<'static, Result<Response>> + Send + Sync>),
}

pub(crate) struct Route {
    pub(super) method: Method,
    pub(crate) path: String,
    /// `None` is for logging in.
    pub(super) role: Option<Role>,
    pub(crate) name: String,
    pub(super) summary: String,
    pub(super) params: Vec<Param>,
    pub(super) statuses: &'static [u16],
    pub(super) body_limit: usize,
    pub(super) request: Option<Value>,
    pub(super) response: Value,
    /// It changes nothing, so it is audited only when it is denied.
    pub(super) reads_only: bool,
    /// It can stop a robot, so it is served under overload and while Postgres is away.
    pub(super) is_vital: bool,
    pub(super) handler: Handler,
}

impl Route {
    pub(crate) fn takes(&mut self, params: impl IntoIterator<Item = Param>) -> &mut Self {
        self.params.extend(params);
        self
    }

    pub(crate) fn paged(&mut self) -> &mut Self {
        self.takes(Param::PAGE)
    }

    pub(crate) fn answers(&mut self, statuses: &'static [u16]) -> &mut Self {
        self.statuses = statuses;
        self
    }

    pub(crate) fn creates(&mut self) -> &mut Self {
        self.answers(&[201])
    }

    pub(crate) fn limited_to(&mut self, bytes: usize) -> &mut Self {
        self.body_limit = bytes;
        self
    }

    pub(crate) fn reads_only(&mut self) -> &mut Self {
        self.reads_only = true;
        self
    }

    pub(crate) fn vital(&mut self) -> &mut Self {
        self.is_vital = true;
        self
    }
}

#[derive(Default)]
pub(crate) struct Routes {
    pub(super) list: Vec<Route>,
    pub(super) schemas: Schemas,
}

impl Routes {
    /// `line` is the method, the path, the operation's name and its summary: `GET /users listUsers List users`.
    fn add(
        &mut self,
        role: Option<Role>,
        line: &str,
        request: Option<Value>,
        response: Value,
        handler: Handler,
    ) -> &mut Route {
        let mut words = line.splitn(4, ' ').map(str::to_owned);
        let [method, path, name, summary] = [(); 4].map(|()| {
            words
                .next()
                .expect("a route has a method, a path, a name and a summary")
        });
        let method: Method = method.parse().expect("a route has a method");
        self.list.push(Route {
            reads_only: method == Method::GET,
            method,
            path,
            role,
            name,
            summary,
            params: Vec::new(),
            statuses: &[200],
            body_limit: BODY_LIMIT,
            request,
            response,
            is_vital: false,
            handler,
        });
        let last = self.list.len() - 1;
        &mut self.list[last]
    }

    /// A route with no body.
    pub(crate) fn plain<A: Answer, F>(
        &mut self,
        role: Role,
        line: &str,
        handler: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> &mut Route
    where
        F: Future<Output = Result<A>> + Send + 'static,
    {
        let response = A::content(&mut self.schemas);
        let handler = move |call, value| match body::read(value) {
            Ok(body::Nothing {}) => handler(call)
                .map(|answer| answer.map(IntoResponse::into_response))
                .boxed(),
            Err(problem) => async { Err(problem) }.boxed(),
        };
        self.add(
            Some(role),
            line,
            None,
            response,
            Handler::Json(Box::new(handler)),
        )
    }

    /// A route with a JSON body.
    pub(crate) fn json<B: DeserializeOwned + ToSchema, A: Answer, F>(
        &mut self,
        role: impl Into<Option<Role>>,
        line: &str,
        handler: impl Fn(Call, B) -> F + Send + Sync + 'static,
    ) -> &mut Route
    where
        F: Future<Output = Result<A>> + Send + 'static,
    {
        let required = body::read::<B>(json!({})).is_err();
        let request = json!({"required": required, "content": {"application/json": {"schema": self.schemas.of::<B>()}}});
        let response = A::content(&mut self.schemas);
        let handler = move |call, value| match body::read(value) {
            Ok(input) => handler(call, input)
                .map(|answer| answer.map(IntoResponse::into_response))
                .boxed(),
            Err(problem) => async { Err(problem) }.boxed(),
        };
        self.add(
            role.into(),
            line,
            Some(request),
            response,
            Handler::Json(Box::new(handler)),
        )
    }

    /// A route whose body is a file.
    pub(crate) fn file<A: Answer, F>(
        &mut self,
        role: Role,
        line: &str,
        handler: impl Fn(Call, Bytes) -> F + Send + Sync + 'static,
    ) -> &mut Route
    where
        F: Future<Output = Result<A>> + Send + 'static,
    {
        let request = json!({"required": true, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}});
        let response = A::content(&mut self.schemas);
        let handler = move |call, bytes| {
            handler(call, bytes)
                .map(|answer| answer.map(IntoResponse::into_response))
                .boxed()
        };
        self.add(
            Some(role),
            line,
            Some(request),
            response,
            Handler::File(Box::new(handler)),
        )
        .limited_to(IMPORT_LIMIT)
    }
}
