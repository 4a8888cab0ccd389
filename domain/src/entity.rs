//! What every aggregate has in common, and how it becomes a `cqrs-es` aggregate.

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use cqrs_es::{Aggregate, DomainEvent, event_sink::EventSink, persist::EventUpcaster};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Refusal, RobotId, UserId};

pub type DateTime = chrono::DateTime<chrono::Utc>;

/// When something was decided, and by which user. No user means a robot or the backend.
#[derive(Debug, Clone, Copy)]
pub struct Stamp {
    pub at: DateTime,
    pub by: Option<UserId>,
}

/// An event as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamped<C> {
    pub at: DateTime,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<UserId>,
    pub change: C,
}

impl<C: AsRef<str> + Serialize + DeserializeOwned + Clone + PartialEq + Debug + Send + Sync>
    DomainEvent for Stamped<C>
{
    fn event_type(&self) -> String {
        self.change.as_ref().to_owned()
    }

    fn event_version(&self) -> String {
        "1".into()
    }
}

/// Turns old versions of events into today's. Every event type is still at its first.
pub fn upcasters() -> Vec<Box<dyn EventUpcaster>> {
    Vec::new()
}

/// Something that only one aggregate may hold at a time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Claim {
    MissionName(String),
    Username(String),
    /// A robot serves one teach session or one task.
    Robot(RobotId),
    /// Lets a teach point be found by its id alone.
    TeachPoint(crate::TeachPointId),
    /// Marks a user who can administer, so that the last one can be protected.
    Admin(UserId),
    /// A map's name and version. With no version, its key is the prefix of them all.
    MapVersion(String, Option<u32>),
    ActiveMap(String),
}

impl Claim {
    pub const ADMINS: &str = "admin:";

    pub fn key(&self) -> String {
        match self {
            Self::MissionName(name) => format!("mission-name:{}", name.to_lowercase()),
            Self::Username(name) => format!("username:{}", name.to_lowercase()),
            Self::Robot(id) => format!("robot:{id}"),
            Self::TeachPoint(id) => format!("teach-point:{id}"),
            // No name holds a line end.
            Self::MapVersion(name, version) => {
                format!(
                    "map:{}\n{}",
                    name.to_lowercase(),
                    version.map(|n| n.to_string()).unwrap_or_default()
                )
            }
            Self::ActiveMap(name) => format!("active-map:{}", name.to_lowercase()),
            Self::Admin(id) => format!("{}{id}", Self::ADMINS),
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
            Self::Robot(id) => Refusal::conflict(
                "robot_busy",
                format!("robot {id} is in a teach session or has a task"),
            ),
            Self::MapVersion(name, _) | Self::ActiveMap(name) => Refusal::conflict(
                "map_busy",
                format!("\"{name}\" has just been changed; try again"),
            ),
            Self::TeachPoint(_) | Self::Admin(_) => {
                Refusal::conflict("id_taken", "that id is in use")
            }
        }
    }
}

pub trait Entity: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {
    const TYPE: &'static str;
    type Id: Clone + Display + FromStr + Send + Sync;
    type Command: Send;
    type Event: AsRef<str>
        + strum::VariantNames
        + Serialize
        + DeserializeOwned
        + Clone
        + PartialEq
        + Debug
        + Send
        + Sync;

    /// The state after the first event, if that is one that can begin a stream.
    fn begin(event: Self::Event, stamp: Stamp) -> Option<Self>;

    /// What follows from a command. No events means that it changes nothing.
    fn decide(&self, command: Self::Command, now: DateTime) -> Result<Vec<Self::Event>, Refusal>;

    fn evolve(&mut self, event: Self::Event, stamp: Stamp);

    fn id(&self) -> Self::Id;

    /// What it holds in this state. Claims are taken and released with the events that change this.
    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }

    /// Whether access to it follows access to a robot.
    const CONFINED: bool = false;

    /// The robot that it concerns, and the user who may see it while there is none.
    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (None, None)
    }
}

pub enum Request<E: Entity> {
    Create(E::Event),
    Change(E::Command),
}

/// An entity that may not exist yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Root<E: Entity>(pub Option<E>);

impl<E: Entity> Default for Root<E> {
    fn default() -> Self {
        Self(None)
    }
}

impl<E: Entity> Aggregate for Root<E> {
    const TYPE: &'static str = E::TYPE;
    type Command = Request<E>;
    type Event = Stamped<E::Event>;
    type Error = Refusal;
    type Services = Stamp;

    async fn handle(
        &mut self,
        request: Request<E>,
        &Stamp { at, by }: &Stamp,
        sink: &EventSink<Self>,
    ) -> Result<(), Refusal> {
        let changes = match (&self.0, request) {
            (None, Request::Create(event)) => vec![event],
            (Some(entity), Request::Change(command)) => entity.decide(command, at)?,
            (Some(entity), Request::Create(_)) => {
                return Err(Refusal::conflict(
                    "already_exists",
                    format!("{} {} exists", E::TYPE, entity.id()),
                ));
            }
            (None, Request::Change(_)) => return Err(Refusal::not_found(E::TYPE, "with that id")),
        };
        for change in changes {
            sink.write(Stamped { at, by, change }, self).await;
        }
        Ok(())
    }

    fn apply(&mut self, Stamped { at, by, change }: Self::Event) {
        match &mut self.0 {
            Some(entity) => entity.evolve(change, Stamp { at, by }),
            None => self.0 = E::begin(change, Stamp { at, by }),
        }
    }
}

/// Given, when, then.
#[cfg(test)]
pub(crate) mod testing {
    use super::*;

    pub(crate) const STAMP: Stamp = Stamp {
        at: DateTime::UNIX_EPOCH,
        by: None,
    };

    pub(crate) fn id<T: From<uuid::Uuid>>(n: u128) -> T {
        uuid::Uuid::from_u128(n).into()
    }

    pub(crate) fn given<E: Entity>(
        first: E::Event,
        commands: impl IntoIterator<Item = E::Command>,
    ) -> E {
        let mut entity = E::begin(first, STAMP).unwrap();
        commands
            .into_iter()
            .for_each(|command| drop(when(&mut entity, command).unwrap()));
        entity
    }

    /// The types of the events that followed, or the refusal's code.
    pub(crate) fn when<E: Entity>(
        entity: &mut E,
        command: E::Command,
    ) -> Result<Vec<String>, String> {
        let events = entity
            .decide(command, STAMP.at)
            .map_err(|refusal| refusal.code.to_owned())?;
        let names = events
            .iter()
            .map(|event| event.as_ref().to_owned())
            .collect();
        events
            .into_iter()
            .for_each(|event| entity.evolve(event, STAMP));
        Ok(names)
    }
}
