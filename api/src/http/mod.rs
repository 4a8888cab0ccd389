//! What all routes share. A route is declared once, and its role, its checks and its OpenAPI entry follow from that.

mod body;
mod call;
mod openapi;
mod pipeline;
mod problem;
mod reply;
mod routes;
mod upload;

pub(crate) use body::{Nothing, patch};
pub(crate) use call::{Call, Param};
pub(crate) use openapi::docs_page;
pub(crate) use problem::{Problem, Result};
pub(crate) use reply::{Download, List, Reply};
pub(crate) use routes::{IMPORT_LIMIT, Route, Routes};
