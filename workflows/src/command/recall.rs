//! Reads an aggregate for a stop, which must not wait for Postgres.

use std::time::Duration;

use retrace_domain::{Entity, Root};
use retrace_eventlog::Log;
use tokio::time::timeout;

use crate::Result;

/// How long a stop waits for Postgres before it goes by what this node remembers.
const LOAD_TIMEOUT: Duration = Duration::from_millis(300);

/// An aggregate as it stands, or as this node last saw it if Postgres does not answer at once.
pub(crate) async fn recall<E: Entity>(log: &Log, id: &E::Id) -> Result<Option<E>> {
    let id = id.to_string();
    let cached = log.cached::<Root<E>>(&id);
    let loading = log.load::<Root<E>>(&id);

    let loaded = match cached {
        None => loading.await?,
        Some(cached) => match timeout(LOAD_TIMEOUT, loading).await {
            Ok(Ok(current)) => current,
            Ok(Err(_)) | Err(_) => cached,
        },
    };
    let Root(entity) = loaded.aggregate;
    Ok(entity)
}
