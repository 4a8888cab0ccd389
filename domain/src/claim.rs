//! Claims: how a rule that spans aggregates, such as a unique name, is kept.
//!
//! An aggregate derives its claims from its state. The log stores them with its events, and refuses
//! an append that claims a key which another aggregate holds.

use crate::{Refusal, RobotId, TaskId, TeachPointId, UserId};

/// Something that only one aggregate may hold at a time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Claim {
    MissionName(String),
    Username(String),
    /// A robot serves one teach session or one task.
    Robot(RobotId),
    /// Lets a teach point be found by its id alone.
    TeachPoint(TeachPointId),
    /// Marks a user who can administer, so that the last one can be protected.
    Admin(UserId),
    /// A map's name and version. With no version, its key is the prefix of them all.
    MapVersion(String, Option<u32>),
    /// Of the maps with this name, one version is active.
    ActiveMap(String),
    /// The caller's id of a task. It is never released, and its letter case counts.
    ExternalId(String),
    /// Held by the one task that retries this one.
    RetryOf(TaskId),
}

impl Claim {
    /// The prefix of the keys of all [`Claim::Admin`]s.
    pub const ADMINS: &str = "admin:";

    /// The text under which it is stored. Names that differ only in letter case have the same key.
    pub fn key(&self) -> String {
        match self {
            Self::MissionName(name) => format!("mission-name:{}", name.to_lowercase()),
            Self::Username(name) => format!("username:{}", name.to_lowercase()),
            Self::Robot(id) => format!("robot:{id}"),
            Self::TeachPoint(id) => format!("teach-point:{id}"),
            Self::Admin(id) => format!("{}{id}", Self::ADMINS),
            // A line end is a safe separator, because no name holds one.
            Self::MapVersion(name, None) => format!("map:{}\n", name.to_lowercase()),
            Self::MapVersion(name, Some(version)) => {
                format!("map:{}\n{version}", name.to_lowercase())
            }
            Self::ActiveMap(name) => format!("active-map:{}", name.to_lowercase()),
            Self::ExternalId(id) => format!("external-id:{id}"),
            Self::RetryOf(id) => format!("retry-of:{id}"),
        }
    }

    /// The answer to someone who finds it taken.
    pub fn refusal(&self) -> Refusal {
        match self {
            Self::MissionName(name) => {
                Refusal::conflict("name_taken", format!("a mission named \"{name}\" exists"))
            }
            Self::Username(name) => {
                Refusal::conflict("name_taken", format!("a user named \"{name}\" exists"))
            }
            Self::Robot(id) => {
                let detail = format!("robot {id} is in a teach session or has a task");
                Refusal::conflict("robot_busy", detail)
            }
            Self::MapVersion(name, _) | Self::ActiveMap(name) => {
                let detail = format!("\"{name}\" has just been changed; try again");
                Refusal::conflict("map_busy", detail)
            }
            Self::ExternalId(id) => {
                let detail = format!("the externalId \"{id}\" was used for another request");
                Refusal::conflict("external_id_taken", detail)
            }
            Self::RetryOf(id) => {
                let detail = format!("task {id} has been retried; `retryOf` finds the new one");
                Refusal::conflict("already_retried", detail)
            }
            Self::TeachPoint(_) | Self::Admin(_) => {
                Refusal::conflict("id_taken", "that id is in use")
            }
        }
    }
}
