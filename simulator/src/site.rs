//! The map that a run takes place on, in two versions, and the missions that can be ordered on it.

use std::{collections::BTreeSet, sync::Arc};

use retrace_domain::{
    DateTime, ElementId, Entity, Faults, MapVersionId, Stamp,
    map::{self, Element, ElementKind, Graph, MapVersion, NewMap, Point, PointType, Spot},
    mission::{self, Details, Library, Mission, Pin, Plan},
    program::Program,
};
use serde_json::json;
use uuid::Uuid;

pub(crate) const MAP_NAME: &str = "Site";
const OTHER_MAP_NAME: &str = "Elsewhere";

/// The second version moves one node in so many by this far, and lacks one path in so many.
const MOVED_NODE_INTERVAL: usize = 23;
const MOVED_BY_METERS: f64 = 0.15;
const REMOVED_PATH_INTERVAL: usize = 41;
/// A path is only removed if this many paths lead to or from each of its ends.
const MIN_PATHS_AT_END: usize = 8;

const MISSIONS_TAUGHT_HERE: usize = 8;
const MISSION_VERSION: u32 = 1;
/// The ids of the missions, and those of their versions, count up from these.
const FIRST_MISSION_ID: u128 = 100;
const FIRST_MISSION_VERSION_ID: u128 = 200;
/// A taught move ends this far beside a node, on each axis.
const BESIDE_NODE_METERS: f64 = 0.3;
/// The first mission lifts to this height, and each further one a step higher.
const FIRST_HOIST_TARGET_MM: usize = 100;
const HOIST_TARGET_STEP_MM: usize = 50;

const FIRST_POINT_ID: u128 = 1 << 100;

const STAMP: Stamp = Stamp {
    at: DateTime::UNIX_EPOCH,
    by: None,
};

/// Where runs take place. It takes long to build for a large map, and serves any number of runs.
pub struct Site {
    pub(crate) versions: [Arc<Graph>; 2],
    /// The nodes that are in the same place on both versions.
    pub(crate) stations: Vec<ElementId>,
    /// The points between which loads are carried.
    pub(crate) work_points: Vec<ElementId>,
    pub(crate) taught_here: Vec<TaughtMission>,
    /// It names another map, so no robot here may run it.
    pub(crate) taught_elsewhere: TaughtMission,
    pub(crate) longest_path_meters: f64,
}

#[derive(Clone)]
pub(crate) struct TaughtMission {
    pub(crate) pin: Pin,
    pub(crate) plan: Plan,
}

struct Station {
    id: ElementId,
    spot: Spot,
}

impl Site {
    pub fn new(elements: Vec<(ElementId, Element)>) -> Self {
        let revised_elements = revise(&elements);
        let first = publish(1, elements);
        let second = publish(2, revised_elements);
        Self::with_versions(first, second)
    }

    /// A map that keeps to its one version. It has at least one node.
    pub(crate) fn unchanging(elements: Vec<(ElementId, Element)>) -> Self {
        let only = publish(1, elements);
        Self::with_versions(only.clone(), only)
    }

    fn with_versions(first: Arc<Graph>, second: Arc<Graph>) -> Self {
        let stations = unmoved_nodes(&first, &second);

        // The missions' goals are spread evenly over the stations.
        let mission_count = MISSIONS_TAUGHT_HERE + 1;
        let teach_on = |map_name: &str, number: usize| {
            let station = &stations[number * stations.len() / mission_count];
            teach(number, station.spot, map_name)
        };
        let taught_here = (0..MISSIONS_TAUGHT_HERE)
            .map(|number| teach_on(MAP_NAME, number))
            .collect();
        let taught_elsewhere = teach_on(OTHER_MAP_NAME, MISSIONS_TAUGHT_HERE);

        Self {
            longest_path_meters: longest_path_meters(&first.map),
            stations: stations.iter().map(|station| station.id).collect(),
            work_points: first
                .map
                .points()
                .filter(|(_, point)| point.r#type == PointType::PickDrop)
                .map(|(id, _)| id)
                .collect(),
            taught_here,
            taught_elsewhere,
            versions: [first, second],
        }
    }

    /// Puts chargers and stations on nodes that are spread evenly over a map.
    pub fn with_stations(
        mut elements: Vec<(ElementId, Element)>,
        chargers: usize,
        stations: usize,
    ) -> Self {
        let nodes = Self::new(elements.clone()).station_nodes();
        let count = chargers + stations;
        for number in 0..count {
            let (node_id, spot) = nodes[(2 * number + 1) * nodes.len() / (2 * count)];
            let is_charger = (number + 1) * chargers / count > number * chargers / count;
            let point_type = if is_charger {
                PointType::Charge
            } else {
                PointType::PickDrop
            };
            let point = Point {
                attached_node_id: Some(node_id),
                ..Point::new(format!("Station {number}"), point_type, spot)
            };
            let id = Uuid::from_u128(FIRST_POINT_ID + number as u128).into();
            elements.push((id, Element::Point(point)));
        }
        Self::new(elements)
    }

    fn station_nodes(&self) -> Vec<(ElementId, Spot)> {
        let map = &self.first_graph().map;
        self.stations
            .iter()
            .filter_map(|&id| Some((id, map.node(id)?.spot())))
            .collect()
    }

    pub(crate) fn first_graph(&self) -> &Graph {
        &self.versions[0]
    }

    pub(crate) fn first_version(&self) -> MapVersionId {
        self.first_graph().map.header.map_version_id
    }

    pub(crate) fn missions(&self) -> impl Iterator<Item = &TaughtMission> {
        self.taught_here.iter().chain([&self.taught_elsewhere])
    }
}

fn unmoved_nodes(first: &Graph, second: &Graph) -> Vec<Station> {
    let mut stations = Vec::new();
    for &id in first.map.of_kind(ElementKind::Node).keys() {
        if let Some(before) = first.map.node(id)
            && let Some(after) = second.map.node(id)
            && before.spot() == after.spot()
        {
            let spot = before.spot();
            stations.push(Station { id, spot });
        }
    }
    stations
}

fn longest_path_meters(map: &MapVersion) -> f64 {
    let path_ids = map.of_kind(ElementKind::Path).keys();
    path_ids
        .filter_map(|&id| map.path(id))
        .map(|path| path.length(&map.polyline(path)))
        .fold(0.0, f64::max)
}

fn publish(version: u32, elements: Vec<(ElementId, Element)>) -> Arc<Graph> {
    let created = map::Event::MapCreated(NewMap {
        map_version_id: Uuid::from_u128(version.into()).into(),
        name: MAP_NAME.into(),
        version,
        change_summary: None,
        derived_from: None,
        warnings: Vec::new(),
    });
    let published = map::Event::MapPublished {
        change_summary: None,
    };
    let mut map = MapVersion::begin(created, STAMP).expect("that event begins a map");
    map.evolve(map::Event::ElementsAdded { elements }, STAMP);
    map.evolve(published, STAMP);

    let graph = Graph::new(map);
    graph.prepare_for_traffic();
    Arc::new(graph)
}

/// The elements of the second version. A path is removed only where both its ends keep a choice of
/// ways, so that the second version strands nobody.
fn revise(elements: &[(ElementId, Element)]) -> Vec<(ElementId, Element)> {
    let mut ends_of_removed_paths = BTreeSet::new();
    let mut kept = Vec::new();
    for (index, (id, element)) in elements.iter().enumerate() {
        let mut element = element.clone();
        match &mut element {
            Element::Node(node) if index % MOVED_NODE_INTERVAL == 0 => node.x += MOVED_BY_METERS,
            Element::Path(path) if index % REMOVED_PATH_INTERVAL == 0 => {
                let ends = [path.from_node_id, path.to_node_id];
                let can_spare_a_path = |end: &ElementId| {
                    !ends_of_removed_paths.contains(end)
                        && count_paths_at(elements, *end) >= MIN_PATHS_AT_END
                };
                if ends.iter().all(can_spare_a_path) {
                    ends_of_removed_paths.extend(ends);
                    continue;
                }
            }
            Element::Node(_)
            | Element::Path(_)
            | Element::Point(_)
            | Element::Anchor(_)
            | Element::Level(_)
            | Element::Zone(_)
            | Element::Device(_) => {}
        }
        kept.push((*id, element));
    }
    kept
}

fn count_paths_at(elements: &[(ElementId, Element)], node_id: ElementId) -> usize {
    let mut count = 0;
    for (_, element) in elements {
        if let Element::Path(path) = element
            && (path.from_node_id == node_id || path.to_node_id == node_id)
        {
            count += 1;
        }
    }
    count
}

/// A mission that goes to a spot beside a node, and lifts something there.
fn teach(number: usize, node: Spot, map_name: &str) -> TaughtMission {
    let x = node.x + BESIDE_NODE_METERS;
    let y = node.y + BESIDE_NODE_METERS;
    let target_mm = FIRST_HOIST_TARGET_MM + HOIST_TARGET_STEP_MM * number;
    let steps = vec![
        json!({"type": "moveToPoint", "payload": {"x": x, "y": y}}),
        json!({"type": "hoist", "payload": {"targetMm": target_mm}}),
    ];

    let mission_id = Uuid::from_u128(FIRST_MISSION_ID + number as u128).into();
    let created = mission::Event::MissionCreated {
        mission_id,
        details: Details {
            name: format!("Mission {number}"),
            description: None,
            metadata: None,
        },
        version_id: Uuid::from_u128(FIRST_MISSION_VERSION_ID + number as u128).into(),
        parameters: Vec::new(),
        steps: mission::read_steps(steps, &mut Faults::default()).into(),
        taught_in: None,
    };
    let mission = Mission::begin(created, STAMP).expect("that event begins a mission");

    let mut plan = Program::preview(&Library::default(), &mission, mission.newest())
        .expect("two plain steps expand")
        .robot_steps;
    plan.taught_on = [map_name.to_owned()].into();
    let pin = Pin {
        mission_id,
        version: MISSION_VERSION,
    };
    TaughtMission { pin, plan }
}
