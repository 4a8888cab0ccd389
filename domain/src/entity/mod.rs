//! What every aggregate has in common: the [`Entity`] trait, and the form in which events are
//! stored.

mod root;
#[cfg(test)]
pub(crate) mod testing;

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use cqrs_es::{DomainEvent, persist::EventUpcaster};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use strum::VariantNames;
use utoipa::ToSchema;

pub use root::{Request, Root};

use crate::{Claim, Refusal, RobotId, UserId};

pub type DateTime = chrono::DateTime<chrono::Utc>;

/// An event-sourced aggregate.
///
/// Its state is what its events add up to: [`begin`](Self::begin) takes the first, and
/// [`evolve`](Self::evolve) each later one. All rules are in [`decide`](Self::decide), which turns
/// a command into new events and changes nothing itself.
pub trait Entity: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The aggregate type under which its events are stored.
    const TYPE: &'static str;

    /// Whether access to it follows access to a robot. If so, a user who is limited to some robots
    /// sees it only as [`audience`](Self::audience) allows.
    const CONFINED: bool = false;

    type Id: Clone + Display + FromStr + Send + Sync;

    type Command: Send;

    /// An enum. The name of a variant, which `AsRef<str>` gives, is the stored event type.
    type Event: AsRef<str>
        + VariantNames
        + ToSchema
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

    /// Applies an event. That has already happened, so it can't be refused.
    fn evolve(&mut self, event: Self::Event, stamp: Stamp);

    fn id(&self) -> Self::Id;

    /// What it holds in this state. Claims are taken and released with the events that change this.
    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }

    fn audience(&self) -> Audience<'_> {
        Audience::default()
    }
}

/// Who may see an aggregate, among the users who are limited to some robots.
#[derive(Debug, Clone, Copy, Default)]
pub struct Audience<'a> {
    /// The robot that it concerns.
    pub robot_id: Option<&'a RobotId>,
    /// The user who may see it while it concerns no robot.
    pub owner: Option<UserId>,
}

/// When something was decided, and by which user. No user means a robot or the backend.
#[derive(Debug, Clone, Copy)]
pub struct Stamp {
    pub at: DateTime,
    pub by: Option<UserId>,
}

/// An event as it is stored: the fields of a [`Stamp`], and the aggregate's own event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamped<C> {
    pub at: DateTime,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<UserId>,
    pub change: C,
}

impl<C> DomainEvent for Stamped<C>
where
    C: AsRef<str> + Serialize + DeserializeOwned + Clone + PartialEq + Debug + Send + Sync,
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
