//! The robot-side runtime with its PLC. Many of them are the simulator.
//!
//! [`Runtime`] is a state machine with no I/O and no clock, so it can run faster than time. [`run`] connects one to NATS.

mod command;
mod config;
mod dialect;
mod drive;
mod link;
mod localization;
mod ordering;
mod plc;
mod runtime;
mod safety;
mod servo;
mod settings;
mod task;
mod teach;
#[cfg(test)]
mod tests;
mod traffic;

pub use config::{Config, ConfigError, Fault, ScheduledFault};
pub use dialect::Outgoing;
pub use link::run;
pub use runtime::{Runtime, TICK_SECONDS};
