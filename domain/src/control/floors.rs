//! A map is its name: whatever versions robots and tasks name, they share one floor, on one version.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{WorkingSet, tracked::Versioned};
use crate::{
    DateTime, ElementId, MapVersionId, RobotId, SimSessionId,
    map::{Graph, MapName, MapSummary, Place},
    robot::Robot,
    sim::SimSession,
    task::Task,
    traffic::hold::TrafficHold,
};

/// Simulated robots share a floor only with those of their own session.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FloorKey {
    pub map: MapName,
    pub simulation: Option<SimSessionId>,
}

#[derive(Debug, Clone)]
pub struct Floor {
    /// The version that is driven on.
    pub version: MapVersionId,
    /// While no version is active, robots may be on others too.
    pub other_versions: BTreeSet<MapVersionId>,
    pub robots: Vec<RobotId>,
}

impl WorkingSet {
    pub fn published_map(&self, id: MapVersionId) -> Option<&MapSummary> {
        self.get::<MapSummary>(&id).filter(|map| map.is_published)
    }

    pub fn map_name(&self, id: Option<MapVersionId>) -> Option<&MapName> {
        Some(&self.get::<MapSummary>(&id?)?.name)
    }

    pub fn active_version(&self, name: &MapName) -> Option<MapVersionId> {
        self.all::<MapSummary>()
            .find(|map| map.is_active && map.name == *name)
            .map(|map| map.map_version_id)
    }

    /// Where a robot takes up space: on its task's map, on its own, or where it last drove.
    fn map_under(&self, robot: &Robot) -> Option<&MapSummary> {
        let id = &robot.robot_id;
        let of_task = self.active_task_of(id).and_then(|task| task.map_version_id);
        let of_last_route = self.last_routes.get(id).map(|route| route.map_version_id);
        self.published_map(of_task.or(robot.map()).or(of_last_route)?)
    }

    fn takes_up_space(&self, robot: &Robot) -> bool {
        let is_running = |session| {
            self.get::<SimSession>(&session)
                .is_some_and(SimSession::is_live)
        };
        !robot.is_off_floor && robot.retired_at.is_none() && robot.simulation.is_none_or(is_running)
    }

    /// Every floor that has a robot. It is on the active version, or with none, on the newest that a robot is on.
    pub fn floors(&self) -> BTreeMap<FloorKey, Floor> {
        let mut members: BTreeMap<FloorKey, Vec<(&RobotId, &MapSummary)>> = BTreeMap::new();
        for robot in self
            .all::<Robot>()
            .filter(|robot| self.takes_up_space(robot))
        {
            let Some(map) = self.map_under(robot) else {
                continue;
            };
            let key = FloorKey {
                map: map.name.clone(),
                simulation: robot.simulation,
            };
            members.entry(key).or_default().push((&robot.robot_id, map));
        }
        let mut floors = BTreeMap::new();
        for (key, members) in members {
            let Some((_, newest)) = members.iter().max_by_key(|(_, map)| map.version) else {
                continue;
            };
            let active = self
                .active_version(&key.map)
                .filter(|_| key.simulation.is_none());
            let version = active.unwrap_or(newest.map_version_id);
            let versions = members.iter().map(|(_, map)| map.map_version_id);
            let other_versions = versions
                .filter(|&other| active.is_none() && other != version)
                .collect();
            let robots = members
                .into_iter()
                .map(|(robot, _)| robot.clone())
                .collect();
            floors.insert(
                key,
                Floor {
                    version,
                    other_versions,
                    robots,
                },
            );
        }
        floors
    }

    /// The version that a robot drives on when it, or its task, names this one.
    pub fn version_in_use(&self, robot: &Robot, named: MapVersionId) -> MapVersionId {
        let Some(map) = self
            .published_map(named)
            .filter(|map| !map.is_active && robot.simulation.is_none())
        else {
            return named;
        };
        if let Some(active) = self.active_version(&map.name) {
            return active;
        }
        let live = self
            .all::<Robot>()
            .filter(|other| other.simulation.is_none() && self.takes_up_space(other));
        let versions = live
            .filter_map(|other| self.map_under(other))
            .filter(|other| other.name == map.name);
        versions
            .max_by_key(|other| other.version)
            .map_or(named, |newest| newest.map_version_id)
    }

    pub fn graph(&self, version: MapVersionId) -> Option<&Arc<Graph>> {
        self.graphs.get(&version).map(|versioned| &versioned.entity)
    }

    /// `sequence` is that of the last event of the map that the graph has.
    pub fn add_graph(&mut self, graph: Arc<Graph>, sequence: i64) {
        let version = graph.map.header.map_version_id;
        if self
            .graphs
            .get(&version)
            .is_none_or(|known| known.sequence < sequence)
        {
            self.graphs.insert(
                version,
                Versioned {
                    entity: graph,
                    sequence,
                },
            );
        }
    }

    /// The versions that robots are on, or that queued tasks may take them to.
    pub fn wanted_graphs(&self) -> BTreeSet<MapVersionId> {
        let mut wanted = BTreeSet::new();
        for floor in self.floors().into_values() {
            wanted.insert(floor.version);
            wanted.extend(floor.other_versions);
        }
        let named_tasks = self.all::<Task>().filter(|task| task.robot_id.is_some());
        let named_maps: BTreeSet<MapVersionId> =
            named_tasks.filter_map(|task| task.map_version_id).collect();
        for map in named_maps
            .into_iter()
            .filter_map(|id| self.published_map(id))
        {
            wanted.insert(self.active_version(&map.name).unwrap_or(map.map_version_id));
        }
        wanted
    }

    /// Whether the version's graph is there, with all its closures.
    pub fn has_current_graph(&self, version: MapVersionId) -> bool {
        self.graphs
            .get(&version)
            .is_some_and(|graph| graph.sequence >= self.sequence::<MapSummary>(&version))
    }

    pub fn keep_only_graphs(&mut self, wanted: &BTreeSet<MapVersionId>) {
        let unwanted: Vec<MapVersionId> = self
            .graphs
            .keys()
            .filter(|id| !wanted.contains(id))
            .copied()
            .collect();
        for id in unwanted {
            self.graphs.remove(&id);
        }
    }

    /// A place of the version `named` on the graph that is driven on. Versions that were imported one by one share no
    /// ids, so until one of them is activated, such a place goes by where it is.
    pub(super) fn place_on(
        &self,
        graph: &Graph,
        place: Place,
        named: Option<MapVersionId>,
    ) -> Place {
        if graph.map.header.is_active || graph.node_of(place).is_ok() {
            return place;
        }
        let spot = named.and_then(|version| self.graph(version)?.spot_of(place).ok());
        spot.map_or(place, Place::Near)
    }

    /// The nodes and paths of a floor that holds close now, with what is closed on its other versions.
    pub(super) fn held_elements(
        &self,
        key: &FloorKey,
        floor: &Floor,
        graph: &Graph,
        now: DateTime,
    ) -> BTreeSet<ElementId> {
        let mut closed: Vec<(MapVersionId, ElementId)> = Vec::new();
        for hold in self.all::<TrafficHold>() {
            if key.simulation.is_none()
                && self.map_name(Some(hold.map_version_id)) == Some(&key.map)
            {
                closed.extend(
                    hold.closes(now)
                        .map(|element| (hold.map_version_id, element)),
                );
            }
        }
        for &version in &floor.other_versions {
            let closures = self
                .graph(version)
                .into_iter()
                .flat_map(|other| other.map.closures());
            closed.extend(closures.map(|(element, _)| (version, element)));
        }
        closed
            .into_iter()
            .flat_map(|(version, element)| self.counterparts(graph, version, element))
            .collect()
    }

    /// What closes a node or a path of some version on the graph that is driven on.
    fn counterparts(
        &self,
        graph: &Graph,
        version: MapVersionId,
        element: ElementId,
    ) -> Vec<ElementId> {
        let is_shared = graph.map.node(element).is_some() || graph.map.path(element).is_some();
        let Some(own) = self.graph(version).filter(|_| !is_shared) else {
            return vec![element];
        };
        let nodes = own.map.path(element).map_or(vec![element], |path| {
            vec![path.from_node_id, path.to_node_id]
        });
        nodes
            .into_iter()
            .filter_map(|node| graph.nearest(own.map.node(node)?.spot()))
            .collect()
    }
}
