//! Lets a test of an aggregate be written as given, when, then.

use uuid::Uuid;

use super::{DateTime, Entity, Stamp};

/// The stamp of every event in a test.
pub(crate) const STAMP: Stamp = Stamp {
    at: DateTime::UNIX_EPOCH,
    by: None,
};

/// An id of any type. The same number gives the same id.
pub(crate) fn id<T: From<Uuid>>(number: u128) -> T {
    Uuid::from_u128(number).into()
}

/// The entity that began with `first`, and has accepted `commands` since.
pub(crate) fn given<E: Entity>(
    first: E::Event,
    commands: impl IntoIterator<Item = E::Command>,
) -> E {
    let mut entity = E::begin(first, STAMP).unwrap();
    for command in commands {
        when(&mut entity, command).unwrap();
    }
    entity
}

/// Runs a command. Returns the types of the events that followed, or the refusal's code.
pub(crate) fn when<E: Entity>(entity: &mut E, command: E::Command) -> Result<Vec<String>, String> {
    let events = entity
        .decide(command, STAMP.at)
        .map_err(|refusal| refusal.code.to_owned())?;

    let mut event_types = Vec::new();
    for event in events {
        event_types.push(event.as_ref().to_owned());
        entity.evolve(event, STAMP);
    }
    Ok(event_types)
}
