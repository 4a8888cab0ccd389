//! What all routes share. A route is declared once, and its role, its checks and its OpenAPI
//! entry follow from that.

mod body;
mod call;
mod docs_page;
mod handler;
mod headers;
mod idempotency;
mod list;
mod openapi;
mod pipeline;
mod problem;
mod query;
mod reply;
mod route;
mod strict_json;
mod upload;

pub(crate) use body::{Nothing, patch};
pub(crate) use call::Call;
pub(crate) use docs_page::docs_page;
pub(crate) use handler::{Handler, UploadedFile};
pub(crate) use headers::bearer_token;
pub(crate) use list::List;
pub(crate) use openapi::Schemas;
pub(crate) use problem::{Problem, Result};
pub(crate) use query::Param;
pub(crate) use reply::{Answer, Download, Reply, json_response};
pub(crate) use route::{Route, Routes};

/// What the path of every route begins with.
const API_ROOT: &str = "/api/v1";
