//! The built console's files, for the binary to serve.
//!
//! They have a crate of their own, so that changing the console recompiles nothing but the binary,
//! and changing the API does not build the console.

pub const PAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/index.html"));
pub const SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/console.js"));
pub const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/console.css"));
