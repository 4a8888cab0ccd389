//! The map that a run takes place on, in two versions, and the missions that can be ordered on it.

use std::{collections::BTreeSet, sync::Arc};

use retrace_domain::{
    DateTime, ElementId, Entity, Faults, MapVersionId, Stamp,
    map::{self, Element, ElementKind, Graph, MapVersion, NewMap, Spot},
    mission::{self, Details, Library, Mission, Pin, Plan},
};
use serde_json::json;
use uuid::Uuid;

const NAME: &str = "Site";
/// The second version moves one node in so many by this far, and lacks one path in so many.
const MOVED_NODES: usize = 23;
const MOVED_BY_METERS: f64 = 0.15;
const REMOVED_PATHS: usize = 41;
const TAUGHT_MISSIONS: usize = 8;
/// A taught move ends this far beside a node, on each axis.
const BESIDE_NODE_METERS: f64 = 0.3;
const STAMP: Stamp = Stamp {
    at: DateTime::UNIX_EPOCH,
    by: None,
};

/// It takes long to build for a large map, and serves any number of runs.
pub struct Site {
    pub(crate) versions: [Arc<Graph>; 2],
    /// The nodes that are in the same place on both versions.
    pub(crate) stations: Vec<(ElementId, Spot)>,
    pub(crate) taught_here: Vec<(Pin, Plan)>,
    pub(crate) taught_elsewhere: (Pin, Plan),
    pub(crate) longest_path_meters: f64,
}

impl Site {
    pub fn new(elements: Vec<(ElementId, Element)>) -> Self {
        let first = published(1, elements.clone());
        let second = published(2, revised(elements));
        let nodes = first.map.of_kind(ElementKind::Node).keys();
        let spot_on = |graph: &Graph, id| graph.map.node(id).map(map::Node::spot);
        let stations: Vec<(ElementId, Spot)> = nodes
            .filter_map(|&id| {
                Some((
                    id,
                    spot_on(&first, id).filter(|&spot| Some(spot) == spot_on(&second, id))?,
                ))
            })
            .collect();

        let station = |nth: usize| stations[nth * stations.len() / (TAUGHT_MISSIONS + 1)].1;
        let paths = first
            .map
            .of_kind(ElementKind::Path)
            .keys()
            .filter_map(|&id| first.map.path(id));
        Self {
            taught_here: (0..TAUGHT_MISSIONS)
                .map(|nth| taught(nth, station(nth), NAME))
                .collect(),
            taught_elsewhere: taught(TAUGHT_MISSIONS, station(TAUGHT_MISSIONS), "Elsewhere"),
            longest_path_meters: paths
                .map(|path| path.length(&first.map.polyline(path)))
                .fold(0.0, f64::max),
            stations,
            versions: [first, second],
        }
    }

    pub(crate) fn first_version(&self) -> MapVersionId {
        self.versions[0].map.header.map_version_id
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = &(Pin, Plan)> {
        self.taught_here.iter().chain([&self.taught_elsewhere])
    }
}

fn published(version: u32, elements: Vec<(ElementId, Element)>) -> Arc<Graph> {
    let map_version_id = Uuid::from_u128(version.into()).into();
    let new = NewMap {
        map_version_id,
        name: NAME.into(),
        version,
        change_summary: None,
        derived_from: None,
    };
    let mut map =
        MapVersion::begin(map::Event::MapCreated(new), STAMP).expect("that event begins a map");
    map.evolve(map::Event::ElementsAdded { elements }, STAMP);
    map.evolve(
        map::Event::MapPublished {
            change_summary: None,
        },
        STAMP,
    );
    let graph = Graph::new(map);
    graph.prepare_for_traffic();
    Arc::new(graph)
}

/// Paths go only where every node keeps a choice of ways, so that the second version strands nobody.
fn revised(elements: Vec<(ElementId, Element)>) -> Vec<(ElementId, Element)> {
    let ways_at = |node: ElementId| {
        let touches = |element: &Element| matches!(element, Element::Path(path) if path.from_node_id == node || path.to_node_id == node);
        elements
            .iter()
            .filter(|(_, element)| touches(element))
            .count()
    };
    let mut thinned = BTreeSet::new();
    let mut kept = Vec::new();
    for (nth, (id, element)) in elements.iter().enumerate() {
        let mut element = element.clone();
        match &mut element {
            Element::Node(node) if nth % MOVED_NODES == 0 => node.x += MOVED_BY_METERS,
            Element::Path(path) if nth % REMOVED_PATHS == 0 => {
                let ends = [path.from_node_id, path.to_node_id];
                if ends
                    .iter()
                    .all(|&end| !thinned.contains(&end) && ways_at(end) >= 8)
                {
                    thinned.extend(ends);
                    continue;
                }
            }
            Element::Node(_) | Element::Path(_) | Element::Point(_) | Element::Anchor(_) => {}
        }
        kept.push((*id, element));
    }
    kept
}

/// A mission that goes to a spot beside a node, and lifts something there.
fn taught(nth: usize, node: Spot, map_name: &str) -> (Pin, Plan) {
    let steps = vec![
        json!({"type": "moveToPoint", "payload": {"x": node.x + BESIDE_NODE_METERS, "y": node.y + BESIDE_NODE_METERS}}),
        json!({"type": "hoist", "payload": {"targetMm": 100 + 50 * nth}}),
    ];
    let mission_id = Uuid::from_u128(100 + nth as u128).into();
    let created = mission::Event::MissionCreated {
        mission_id,
        details: Details {
            name: format!("Mission {nth}"),
            description: None,
            metadata: None,
        },
        version_id: Uuid::from_u128(200 + nth as u128).into(),
        steps: mission::read_steps(steps, &mut Faults::default()).into(),
        taught_in: None,
    };
    let mission = Mission::begin(created, STAMP).expect("that event begins a mission");
    let plan = Library::default()
        .expand(&mission, 1, &mission.newest().steps)
        .expect("two plain steps expand");
    (
        Pin {
            mission_id,
            version: 1,
        },
        Plan {
            taught_on: [map_name.to_owned()].into(),
            ..plan
        },
    )
}
