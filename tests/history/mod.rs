//! Time travel, traces, replay, rebuilds, and moving a history.

mod analysis;
mod as_of;
mod export;
mod mcap;
mod rebuild;
mod scenario;
