//! The log's guarantees: its order across nodes, how it is loaded, and that tampering shows.
//!
//! The first event of every node creates its admin, so a test's own events begin at position 2.

mod loading;
mod ordering;
mod tampering;
mod telemetry;
