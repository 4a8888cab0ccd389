//! NATS subjects and wire types for robots that talk to Retrace, in the [`v1`] and [`classic`]
//! dialects, and for the doors, lifts and stations that are its [`device`]s.
//!
//! ```
//! use retrace_contracts::{Subject, v1};
//!
//! let subject = Subject::parse("robots.task.done.r1").unwrap();
//! let envelope = v1::FromRobot::decode(subject.kind, br#"{"Payload": {"TaskId": "t1"}}"#).unwrap();
//! assert_eq!(envelope.payload, v1::FromRobot::TaskDone(v1::TaskRef { task_id: "t1".into() }));
//! ```
//!
//! Later versions may add optional fields, so end struct literals with `..Default::default()`.

// The JSON Schemas are made from the wire types, and a `///` comment on one becomes a description
// in them. Notes that are only for a reader of the code are therefore `//` comments.

mod anchors;
pub mod classic;
pub mod device;
mod json;
pub mod mission;
mod schema;
mod subject;
pub mod v1;

pub use anchors::{MapAnchor, MapAnchors};
pub use json::{DecodeError, decode};
pub use subject::{Dialect, Subject, is_robot_id};
