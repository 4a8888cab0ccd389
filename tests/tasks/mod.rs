//! Tasks: dispatch, and the routes that robots get for them.

mod dispatch;
mod routes;
