//! Which robots share a floor, and which version of its map they drive on.
//!
//! A map is known by its name. Whatever versions of it robots and tasks name, they are in the same
//! building, so they share one floor and drive on one version.

use std::collections::{BTreeMap, BTreeSet};

use super::{WorkingSet, activation::can_be_closed};
use crate::{
    DateTime, ElementId, MapVersionId, RobotId, SimSessionId,
    map::{ElementKind, Graph, MapName, MapSummary, Place},
    robot::Robot,
    sim::SimSession,
    traffic::hold::TrafficHold,
};

/// Identifies a floor. Simulated robots share one only with those of their own session.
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
    /// In the order of their ids.
    pub robots: Vec<RobotId>,
}

/// A robot that takes up space, and the version that it is on.
struct Occupant<'a> {
    robot: &'a Robot,
    map: &'a MapSummary,
}

impl WorkingSet {
    pub fn published_map(&self, id: MapVersionId) -> Option<&MapSummary> {
        self.get::<MapSummary>(&id).filter(|map| map.is_published)
    }

    pub fn map_name(&self, id: Option<MapVersionId>) -> Option<&MapName> {
        let map = self.get::<MapSummary>(&id?)?;
        Some(&map.name)
    }

    pub fn active_version(&self, name: &MapName) -> Option<MapVersionId> {
        self.all::<MapSummary>()
            .find(|map| map.is_active && map.name == *name)
            .map(|map| map.map_version_id)
    }

    /// The version that a robot means by a `mapId`. That is the name of a map, which stands for its
    /// active version or else for the newest that is published, or else the id of a version.
    pub(super) fn version_called(&self, map_id: &str) -> Option<MapVersionId> {
        let name = MapName::new(map_id.trim());
        let by_name = self
            .all::<MapSummary>()
            .filter(|map| map.is_published && map.name == name)
            .max_by_key(|map| (map.is_active, map.version));
        match by_name {
            Some(map) => Some(map.map_version_id),
            None => map_id.parse().ok(),
        }
    }

    /// A robot is on its task's map, or else on its own, or else where it last drove.
    fn as_occupant<'a>(&'a self, robot: &'a Robot) -> Option<Occupant<'a>> {
        if !self.takes_up_space(robot) {
            return None;
        }
        let id = &robot.robot_id;
        let of_task = self.active_task_of(id).and_then(|task| task.map_version_id);
        let of_last_route = self.last_routes.get(id).map(|route| route.map_version_id);
        let version = of_task.or(robot.map()).or(of_last_route)?;
        let map = self.published_map(version)?;
        Some(Occupant { robot, map })
    }

    fn takes_up_space(&self, robot: &Robot) -> bool {
        if robot.is_off_floor || robot.retired_at.is_some() {
            return false;
        }
        match robot.simulation {
            Some(id) => self.get::<SimSession>(&id).is_some_and(SimSession::is_live),
            None => true,
        }
    }

    /// Every floor that has a robot.
    pub fn floors(&self) -> BTreeMap<FloorKey, Floor> {
        let mut occupants_by_floor: BTreeMap<FloorKey, Vec<Occupant<'_>>> = BTreeMap::new();
        for robot in self.all::<Robot>() {
            let Some(occupant) = self.as_occupant(robot) else {
                continue;
            };
            let key = FloorKey {
                map: occupant.map.name.clone(),
                simulation: robot.simulation,
            };
            occupants_by_floor.entry(key).or_default().push(occupant);
        }

        let mut floors = BTreeMap::new();
        for (key, occupants) in occupants_by_floor {
            if let Some(floor) = self.floor_of(&key, &occupants) {
                floors.insert(key, floor);
            }
        }
        floors
    }

    /// A real floor is on the active version. Any other is on the newest that a robot is on.
    fn floor_of(&self, key: &FloorKey, occupants: &[Occupant<'_>]) -> Option<Floor> {
        let robots = occupants
            .iter()
            .map(|occupant| occupant.robot.robot_id.clone())
            .collect();
        if key.simulation.is_none()
            && let Some(active) = self.active_version(&key.map)
        {
            return Some(Floor {
                version: active,
                other_versions: BTreeSet::new(),
                robots,
            });
        }

        let maps = occupants.iter().map(|occupant| occupant.map);
        let newest = maps.clone().max_by_key(|map| map.version)?.map_version_id;
        let versions = maps.map(|map| map.map_version_id);
        Some(Floor {
            version: newest,
            other_versions: versions.filter(|&version| version != newest).collect(),
            robots,
        })
    }

    /// The version that a robot drives on when it, or its task, names this one.
    pub fn version_in_use(&self, robot: &Robot, named: MapVersionId) -> MapVersionId {
        let Some(map) = self.published_map(named) else {
            return named;
        };
        if map.is_active || robot.simulation.is_some() {
            return named;
        }
        match self.active_version(&map.name) {
            Some(active) => active,
            None => self.newest_occupied_version(&map.name).unwrap_or(named),
        }
    }

    /// The newest version of a map that a real robot is on.
    fn newest_occupied_version(&self, name: &MapName) -> Option<MapVersionId> {
        let real_robots = self
            .all::<Robot>()
            .filter(|robot| robot.simulation.is_none());
        let newest = real_robots
            .filter_map(|robot| self.as_occupant(robot))
            .filter(|occupant| occupant.map.name == *name)
            .max_by_key(|occupant| occupant.map.version)?;
        Some(newest.map.map_version_id)
    }

    /// Translates a place of the version `named` to the graph that is driven on.
    ///
    /// Versions that were imported one by one share no ids. So until one of them is activated, a
    /// place that the graph lacks is found by its coordinates.
    pub(super) fn place_on(
        &self,
        graph: &Graph,
        place: Place,
        named: Option<MapVersionId>,
    ) -> Place {
        if graph.map.header.is_active || graph.node_of(place).is_ok() {
            return place;
        }
        let Some(named_graph) = named.and_then(|version| self.graph(version)) else {
            return place;
        };
        match named_graph.spot_of(place) {
            Ok(spot) => Place::Near(spot),
            Err(_) => place,
        }
    }

    /// The nodes and paths of a floor that holds close now, and those that are in maintenance on
    /// its other versions.
    pub(super) fn held_elements(
        &self,
        key: &FloorKey,
        floor: &Floor,
        graph: &Graph,
        now: DateTime,
    ) -> BTreeSet<ElementId> {
        let mut held = BTreeSet::new();
        for hold in self.all::<TrafficHold>() {
            if key.simulation.is_none()
                && self.map_name(Some(hold.map_version_id)) == Some(&key.map)
                && let Some(element) = hold.closes(now)
            {
                held.extend(self.counterparts(graph, hold.map_version_id, element));
            }
        }

        for &version in &floor.other_versions {
            let Some(other_graph) = self.graph(version) else {
                continue;
            };
            for (element, _) in other_graph.map.closures() {
                held.extend(self.counterparts(graph, version, element));
            }
        }
        held
    }

    /// What to close on the graph that is driven on, for a node or a path of some version: the same
    /// element if the graph has it, and otherwise the nodes that are nearest to its ends. For a zone,
    /// it is the zones of the same name.
    fn counterparts(
        &self,
        graph: &Graph,
        version: MapVersionId,
        element: ElementId,
    ) -> Vec<ElementId> {
        if can_be_closed(&graph.map, element) {
            return vec![element];
        }
        let Some(own_graph) = self.graph(version) else {
            return vec![element];
        };

        if let Some(zone) = own_graph.map.zone(element) {
            let zones = graph.map.of_kind(ElementKind::Zone).iter();
            let namesakes = zones.filter(|(_, other)| other.name() == zone.name);
            return namesakes.map(|(&id, _)| id).collect();
        }
        let ends = match own_graph.map.path(element) {
            Some(path) => vec![path.from_node_id, path.to_node_id],
            None => vec![element],
        };
        ends.into_iter()
            .filter_map(|id| own_graph.map.node(id))
            .filter_map(|node| graph.nearest(own_graph.map.spot_of_node(node)))
            .collect()
    }
}
