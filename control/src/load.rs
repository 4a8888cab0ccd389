//! Loads aggregates from the log, many at a time.

use futures::{StreamExt, TryStreamExt, stream};
use retrace_domain::{
    Entity, Root,
    control::{Tracked, WorkingSet},
};
use retrace_eventlog::Log;
use retrace_workflows::Versioned;

use crate::error::Result;

const CONCURRENT_LOADS: usize = 256;

/// Those that exist, in the order of the ids.
pub(crate) async fn load_all<E: Entity>(log: &Log, ids: Vec<String>) -> Result<Vec<Versioned<E>>> {
    let loaded: Vec<Option<Versioned<E>>> = stream::iter(ids)
        .map(|id| load::<E>(log, id))
        .buffered(CONCURRENT_LOADS)
        .try_collect()
        .await?;
    Ok(loaded.into_iter().flatten().collect())
}

/// Loads aggregates into the working set.
pub(crate) async fn track<E: Tracked>(
    log: &Log,
    working_set: &mut WorkingSet,
    ids: Vec<String>,
) -> Result<()> {
    let aggregates = load_all::<E>(log, ids).await?;
    for aggregate in aggregates {
        working_set.track(aggregate.value, aggregate.sequence);
    }
    Ok(())
}

async fn load<E: Entity>(log: &Log, id: String) -> Result<Option<Versioned<E>>> {
    let loaded = log.load::<Root<E>>(&id).await?;
    let Some(value) = loaded.aggregate.into_entity() else {
        return Ok(None);
    };
    Ok(Some(Versioned {
        value,
        sequence: loaded.sequence,
    }))
}
