//! Teach sessions, in which an operator drives a robot by hand and records points that become a
//! mission.

mod control;
mod halt;
mod observe;
mod ownership;
mod point;
mod save;
mod session;
mod upkeep;

use std::sync::Arc;

use retrace_domain::{TeachSessionId, robot::Robot, teach::TeachSession};
use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_robot_link::Link;

use crate::{
    Result,
    command::{ControlRules, UnitOfWork},
    mission::PlanCache,
    robot::Messenger,
};

pub use control::{Control, Replay};
pub(crate) use ownership::note_driving_of;
pub use point::StepCapture;
pub use save::{SaveOptions, SavedMission};
pub use session::SessionRequest;

#[derive(Clone)]
pub struct Teaching {
    pub(crate) log: Log,
    pub(crate) views: Views,
    pub(crate) link: Link,
    pub(crate) rules: Arc<ControlRules>,
    pub(crate) plans: Arc<PlanCache>,
    pub(crate) messenger: Arc<Messenger>,
}

/// The robot of a session, which must be recording, and be the caller's.
async fn recording_robot(unit: &UnitOfWork, id: TeachSessionId) -> Result<Robot> {
    let session = unit.get::<TeachSession>(&id).await?;
    session.require_recording()?;
    session.require_owner(unit.context.user)?;
    unit.get(&session.robot_id).await
}
