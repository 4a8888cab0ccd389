//! Builds the graphs of the maps in use. A large one takes seconds, so each is built by itself, and
//! nothing waits.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use retrace_domain::MapVersionId;
use tokio::{
    task::{JoinSet, spawn_blocking},
    time::sleep,
};

use crate::{error::Result, term::Term};

/// The least time between two searches for missing graphs.
const MIN_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let mut snapshots = term.snapshot.subscribe();
    let mut builds = JoinSet::new();
    let mut being_built = BTreeSet::new();
    loop {
        let working_set = term.working_set();
        for version in working_set.wanted_graphs() {
            if working_set.has_current_graph(version) || being_built.contains(&version) {
                continue;
            }
            being_built.insert(version);
            builds.spawn(build(term.clone(), version));
        }

        tokio::select! {
            Some(ended) = builds.join_next() => {
                let version = ended??;
                being_built.remove(&version);
            }
            _ = snapshots.changed() => {}
        }
        sleep(MIN_INTERVAL).await;
    }
}

/// Returns the version, so that the caller can tell which build has ended.
async fn build(term: Arc<Term>, version: MapVersionId) -> Result<MapVersionId> {
    let graph = term.fleet.maps.graph(version).await?;

    let shared_graph = Arc::clone(&graph.value);
    spawn_blocking(move || shared_graph.prepare_for_traffic()).await?;

    term.offer_graph(graph);
    Ok(version)
}
