//! Aggregates, events and rules. There is no I/O, clock or randomness here: time and ids come in
//! with the command.
//!
//! Every aggregate implements [`Entity`], which is the place to start reading. [`control`] has the
//! controllers that drive the aggregates, and [`traffic`] has the planner.

pub mod activity;
pub mod alert;
mod claim;
pub mod control;
pub mod device;
mod entity;
pub mod execution;
mod id;
pub mod map;
pub mod mission;
pub mod policy;
pub mod program;
mod refusal;
pub mod replay;
pub mod report;
pub mod robot;
pub mod schedule;
pub mod sim;
pub mod study;
pub mod task;
pub mod teach;
pub mod traffic;
pub mod user;
pub mod vehicle_order;
pub mod webhook;
mod word;

pub use claim::Claim;
pub use entity::{Audience, DateTime, Entity, Request, Root, Stamp, Stamped, upcasters};
pub use id::{
    AlertId, DeviceRequestId, ElementId, ExecutionId, HoldId, IdSource, IncidentId, KeyId,
    MapVersionId, MissionId, MissionVersionId, OrderId, PolicyId, ReplaySessionId, RobotId,
    RouteId, ScheduleId, SimSessionId, StudyId, TaskId, TeachPointId, TeachSessionId, UserId,
    WebhookId,
};
pub use refusal::{Fault, Faults, Hop, Reason, Refusal, RefusalKind};
pub use word::UnknownWord;
