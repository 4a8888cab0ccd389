//! Makes any [`Entity`] a `cqrs-es` aggregate.

use std::fmt::Display;

use cqrs_es::{Aggregate, event_sink::EventSink};
use serde::{Deserialize, Serialize};

use super::{DateTime, Entity, Stamp, Stamped};
use crate::Refusal;

/// An entity that may not exist yet. `cqrs-es` starts every aggregate from a default value, which
/// an entity does not have.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Root<E: Entity>(pub Option<E>);

/// What a [`Root`] can be asked to do.
pub enum Request<E: Entity> {
    /// Begins the stream with this event.
    Create(E::Event),
    /// Gives a command to the entity, which must exist.
    Change(E::Command),
}

impl<E: Entity> Root<E> {
    /// There is none before its first event.
    pub fn into_entity(self) -> Option<E> {
        self.0
    }

    fn decide(&self, request: Request<E>, now: DateTime) -> Result<Vec<E::Event>, Refusal> {
        match (request, &self.0) {
            (Request::Create(event), None) => Ok(vec![event]),
            (Request::Create(_), Some(entity)) => Err(already_exists(E::TYPE, &entity.id())),
            (Request::Change(command), Some(entity)) => entity.decide(command, now),
            (Request::Change(_), None) => Err(Refusal::not_found(E::TYPE, "with that id")),
        }
    }
}

fn already_exists(aggregate_type: &str, id: &dyn Display) -> Refusal {
    Refusal::conflict("already_exists", format!("{aggregate_type} {id} exists"))
}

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
        stamp: &Stamp,
        sink: &EventSink<Self>,
    ) -> Result<(), Refusal> {
        let changes = self.decide(request, stamp.at)?;
        for change in changes {
            let event = Stamped {
                at: stamp.at,
                by: stamp.by,
                change,
            };
            sink.write(event, self).await;
        }
        Ok(())
    }

    fn apply(&mut self, event: Self::Event) {
        let stamp = Stamp {
            at: event.at,
            by: event.by,
        };
        match &mut self.0 {
            Some(entity) => entity.evolve(event.change, stamp),
            None => self.0 = E::begin(event.change, stamp),
        }
    }
}
