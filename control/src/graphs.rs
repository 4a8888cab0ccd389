//! Builds the graphs of the maps in use. A large one takes seconds, so each is built by itself, and nothing waits.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use retrace_domain::MapVersionId;
use tokio::{task::JoinSet, time::sleep};

use crate::{Result, term::Term};

const INTERVAL: Duration = Duration::from_millis(50);

pub(crate) async fn keep_loaded(term: Arc<Term>) -> Result<()> {
    let mut changes = term.snapshot.subscribe();
    let mut builds = JoinSet::new();
    let mut being_built = BTreeSet::new();
    loop {
        let fleet = term.working_set();
        for version in fleet.wanted_graphs() {
            if !fleet.has_current_graph(version) && being_built.insert(version) {
                builds.spawn(build(term.clone(), version));
            }
        }
        tokio::select! {
            Some(built) = builds.join_next() => drop(being_built.remove(&built??)),
            _ = changes.changed() => {}
        }
        sleep(INTERVAL).await;
    }
}

async fn build(term: Arc<Term>, version: MapVersionId) -> Result<MapVersionId> {
    let graph = term.fleet.maps.graph(version).await?;
    let unprepared = graph.value.clone();
    tokio::task::spawn_blocking(move || unprepared.prepare_for_traffic()).await?;
    term.offer_graph(graph);
    Ok(version)
}
