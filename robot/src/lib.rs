//! The robot-side runtime with its PLC. Simulated robots run the same code.
//!
//! [`Runtime`] is a state machine with no I/O and no clock, so it can run faster than time. [`run`]
//! connects one to NATS, and [`run_vehicle`] to MQTT.
//!
//! The modules form three layers, and none imports from a layer above its own.

// The parts of a robot and its plain types, which know nothing of `Runtime`.
mod command;
mod config;
mod device;
mod drive;
mod failure;
mod geometry;
mod grant;
mod localization;
mod memory;
mod mode;
mod motor;
mod notice;
mod order;
mod ordering;
mod outgoing;
mod plc;
mod route;
mod safety;
mod servo;
mod settings;
mod step;
mod task;
mod tick;

// The state machine, which obeys commands and gives notices in no dialect.
mod runtime;

// The wire: messages in each dialect, NATS and MQTT.
mod dialect;
mod link;

#[cfg(test)]
mod tests;

pub use config::{
    BatteryConfig, Config, ConfigError, Fault, Protocol, ScheduledFault, VehicleConfig,
};
pub use device::{DeviceFault, SimulatedDevice};
pub use link::{run, run_vehicle};
pub use outgoing::Outgoing;
pub use runtime::Runtime;
pub use tick::TICK_SECONDS;
