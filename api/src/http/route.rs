//! The table of routes. There is no way to add one without saying who may call it.
//!
//! A route is a method, a path, the least role and a handler, followed by its name:
//!
//! ```text
//! routes
//!     .post("/tasks", Role::Operator, create_task)
//!     .operation("createTask", "Queue a task")
//!     .creates();
//! ```

use axum::http::{Method, StatusCode};
use retrace_domain::user::Role;

use super::{
    Param,
    handler::{Endpoint, Handler},
    openapi::Schemas,
    upload::BodyLimit,
};

#[derive(Default)]
pub(crate) struct Routes {
    pub(super) list: Vec<Route>,
    /// The schemas of every type that a route takes or answers with.
    pub(super) schemas: Schemas,
}

pub(crate) struct Route {
    pub(super) method: Method,
    pub(crate) path: String,
    /// The least role that may call it. Only logging in needs none.
    pub(super) role: Option<Role>,
    /// Its name in the OpenAPI document, the audit trail and the metrics.
    pub(crate) operation_id: String,
    pub(super) summary: String,
    pub(super) params: Vec<Param>,
    pub(super) success_statuses: &'static [StatusCode],
    pub(super) body_limit: BodyLimit,
    /// It changes nothing, so it is audited only when it is denied.
    pub(super) reads_only: bool,
    /// It can stop a robot, so it is served under overload and while Postgres is away.
    pub(super) is_vital: bool,
    pub(super) endpoint: Endpoint,
}

impl Routes {
    pub(crate) fn get<Input>(
        &mut self,
        path: &str,
        role: Role,
        handler: impl Handler<Input>,
    ) -> UnnamedRoute<'_> {
        let endpoint = handler.into_endpoint(&mut self.schemas);
        self.begin(Method::GET, path, Some(role), endpoint)
    }

    pub(crate) fn post<Input>(
        &mut self,
        path: &str,
        role: Role,
        handler: impl Handler<Input>,
    ) -> UnnamedRoute<'_> {
        let endpoint = handler.into_endpoint(&mut self.schemas);
        self.begin(Method::POST, path, Some(role), endpoint)
    }

    pub(crate) fn put<Input>(
        &mut self,
        path: &str,
        role: Role,
        handler: impl Handler<Input>,
    ) -> UnnamedRoute<'_> {
        let endpoint = handler.into_endpoint(&mut self.schemas);
        self.begin(Method::PUT, path, Some(role), endpoint)
    }

    pub(crate) fn patch<Input>(
        &mut self,
        path: &str,
        role: Role,
        handler: impl Handler<Input>,
    ) -> UnnamedRoute<'_> {
        let endpoint = handler.into_endpoint(&mut self.schemas);
        self.begin(Method::PATCH, path, Some(role), endpoint)
    }

    pub(crate) fn delete<Input>(
        &mut self,
        path: &str,
        role: Role,
        handler: impl Handler<Input>,
    ) -> UnnamedRoute<'_> {
        let endpoint = handler.into_endpoint(&mut self.schemas);
        self.begin(Method::DELETE, path, Some(role), endpoint)
    }

    pub(crate) fn post_without_login<Input>(
        &mut self,
        path: &str,
        handler: impl Handler<Input>,
    ) -> UnnamedRoute<'_> {
        let endpoint = handler.into_endpoint(&mut self.schemas);
        self.begin(Method::POST, path, None, endpoint)
    }

    fn begin(
        &mut self,
        method: Method,
        path: &str,
        role: Option<Role>,
        endpoint: Endpoint,
    ) -> UnnamedRoute<'_> {
        UnnamedRoute {
            table: &mut self.list,
            method,
            path: path.to_owned(),
            role,
            endpoint,
        }
    }
}

#[must_use = "a route is added to the table only when `operation` has named it"]
pub(crate) struct UnnamedRoute<'a> {
    table: &'a mut Vec<Route>,
    method: Method,
    path: String,
    role: Option<Role>,
    endpoint: Endpoint,
}

impl<'a> UnnamedRoute<'a> {
    /// Names the route, and adds it to the table.
    pub(crate) fn operation(self, operation_id: &str, summary: &str) -> &'a mut Route {
        let index = self.table.len();
        self.table.push(Route {
            reads_only: self.method == Method::GET,
            method: self.method,
            path: self.path,
            role: self.role,
            operation_id: operation_id.to_owned(),
            summary: summary.to_owned(),
            params: Vec::new(),
            success_statuses: &[StatusCode::OK],
            body_limit: BodyLimit::Ordinary,
            is_vital: false,
            endpoint: self.endpoint,
        });
        &mut self.table[index]
    }
}

impl Route {
    /// Declares query parameters. Any that is not declared is refused.
    pub(crate) fn takes(&mut self, params: &[Param]) -> &mut Self {
        self.params.extend_from_slice(params);
        self
    }

    pub(crate) fn paged(&mut self) -> &mut Self {
        self.takes(&[Param::LIMIT, Param::CURSOR, Param::FROM, Param::TO])
    }

    pub(crate) fn answers(&mut self, statuses: &'static [StatusCode]) -> &mut Self {
        self.success_statuses = statuses;
        self
    }

    pub(crate) fn creates(&mut self) -> &mut Self {
        self.answers(&[StatusCode::CREATED])
    }

    /// Lets its body be as large as a file that is imported.
    pub(crate) fn imports(&mut self) -> &mut Self {
        self.body_limit = BodyLimit::Import;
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

    /// The first segment of its path, such as `robots`.
    pub(crate) fn area(&self) -> &str {
        self.path.split('/').nth(1).unwrap_or_default()
    }
}
