//! The graphs in the working set. A graph is large and slow to build, so whoever keeps the working
//! set adds those that are wanted, and drops the others.

use std::{collections::BTreeSet, sync::Arc};

use super::{WorkingSet, tracked::Versioned};
use crate::{
    MapVersionId,
    map::{Graph, MapSummary},
    robot::Robot,
    task::Task,
};

impl WorkingSet {
    pub fn graph(&self, version: MapVersionId) -> Option<&Arc<Graph>> {
        self.graphs.get(&version).map(|versioned| &versioned.entity)
    }

    /// The graph that a robot drives on when it, or its task, names this version.
    pub(super) fn graph_in_use(&self, robot: &Robot, named: MapVersionId) -> Option<&Arc<Graph>> {
        self.graph(self.version_in_use(robot, named))
    }

    /// Keeps a graph, unless one as new is there. `sequence` is that of the last map event in it.
    pub fn add_graph(&mut self, graph: Arc<Graph>, sequence: i64) {
        let version = graph.map.header.map_version_id;
        let known = self.graphs.get(&version);
        if known.is_none_or(|known| known.sequence < sequence) {
            let versioned = Versioned {
                entity: graph,
                sequence,
            };
            self.graphs.insert(version, versioned);
        }
    }

    /// The versions that robots are on, or that queued tasks may take them to.
    pub fn wanted_graphs(&self) -> BTreeSet<MapVersionId> {
        let mut wanted = BTreeSet::new();
        for floor in self.floors().into_values() {
            wanted.insert(floor.version);
            wanted.extend(floor.other_versions);
        }

        // Only a task that names its robot can take that to a map on which no robot is yet.
        let named_by_tasks: BTreeSet<MapVersionId> = self
            .all::<Task>()
            .filter(|task| task.robot_id.is_some())
            .filter_map(|task| task.map_version_id)
            .collect();
        for version in named_by_tasks {
            if let Some(map) = self.published_map(version) {
                wanted.insert(self.active_version(&map.name).unwrap_or(version));
            }
        }
        wanted
    }

    /// Whether the version's graph is there, with all its closures.
    pub fn has_current_graph(&self, version: MapVersionId) -> bool {
        let graph = self.graphs.get(&version);
        graph.is_some_and(|graph| graph.sequence >= self.sequence::<MapSummary>(&version))
    }

    pub fn keep_only_graphs(&mut self, wanted: &BTreeSet<MapVersionId>) {
        let known: BTreeSet<MapVersionId> = self.graphs.keys().copied().collect();
        for unwanted in known.difference(wanted) {
            self.graphs.remove(unwanted);
        }
    }
}
