//! What both dialects share: geometry, route segments, and the flat steps of a mission.

mod command;
mod geometry;
mod step;

pub use command::{AckStatus, ActuateMode, CamSide, GripState, RuntimeMode, TaskAction};
pub use geometry::{Direction, Point, Pose, RouteSegment};
pub use step::{Expected, ExpectedPose, Step, StepPayload, Tolerance, Verification};
