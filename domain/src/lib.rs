//! Aggregates, events and rules. No I/O, clock or randomness: time and ids come in with the command.

pub mod alert;
pub mod control;
mod entity;
pub mod execution;
mod id;
pub mod map;
pub mod mission;
mod refusal;
pub mod replay;
pub mod robot;
pub mod sim;
pub mod task;
pub mod teach;
pub mod traffic;
pub mod user;
mod word;

pub use entity::{Claim, DateTime, Entity, Request, Root, Stamp, Stamped, upcasters};
pub use id::*;
pub use refusal::{Fault, Faults, Hop, Reason, Refusal, RefusalKind};
pub use word::UnknownWord;
