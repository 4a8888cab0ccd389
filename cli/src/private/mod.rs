//! Private Postgres and NATS servers, started from the installed programs, with their data in one
//! folder.
//!
//! The system tests compile this module too, so it imports nothing from the rest of the crate.

mod data_dir;
mod nats;
mod postgres;
mod process;
mod sync;

pub(crate) use data_dir::DataDir;
pub(crate) use nats::MqttListener;
