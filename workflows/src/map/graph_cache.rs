//! Keeps the graphs of maps, so that one is built again only when its map has changed.

use std::sync::Arc;

use quick_cache::sync::Cache;
use retrace_domain::{
    MapVersionId,
    map::{Graph, MapVersion},
};
use retrace_eventlog::Log;
use tokio::task::spawn_blocking;

use crate::{Result, Versioned, command::UnitOfWork};

const MAX_GRAPHS: usize = 32;

pub(crate) struct GraphCache {
    /// Each with the sequence of the map that it was built from.
    graphs: Cache<MapVersionId, Versioned<Arc<Graph>>>,
}

impl GraphCache {
    pub(crate) fn new() -> Self {
        Self {
            graphs: Cache::new(MAX_GRAPHS),
        }
    }

    /// The graph of a version as it now stands in the log.
    pub(crate) async fn current(
        &self,
        log: &Log,
        id: MapVersionId,
    ) -> Result<Versioned<Arc<Graph>>> {
        let unit = UnitOfWork::unscoped(log);
        self.get(&unit, id).await
    }

    /// The graph of a version as the unit sees it.
    pub(crate) async fn get(
        &self,
        unit: &UnitOfWork,
        id: MapVersionId,
    ) -> Result<Versioned<Arc<Graph>>> {
        let Versioned {
            value: map,
            sequence,
        } = unit.get_versioned::<MapVersion>(&id).await?;

        let outdated = match self.graphs.get(&id) {
            Some(cached) if cached.sequence == sequence => return Ok(cached),
            outdated => outdated,
        };
        let build = move || match outdated {
            Some(outdated) => outdated.value.updated(map),
            None => Graph::new(map),
        };
        let graph = spawn_blocking(build).await?;

        let built = Versioned {
            value: Arc::new(graph),
            sequence,
        };
        self.graphs.insert(id, built.clone());
        Ok(built)
    }
}
