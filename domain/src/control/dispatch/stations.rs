//! Sends no more robots towards a station than can wait there.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    ElementId,
    control::Inputs,
    map::{Graph, Place},
    task::{Stage, Task},
};

/// Robots can wait on the nodes that are up to this many paths before a station.
const WAITING_DEPTH: usize = 2;

/// How many robots have yet to work at each place.
pub(super) struct Arrivals {
    by_place: BTreeMap<ElementId, usize>,
}

impl Arrivals {
    pub(super) fn of(inputs: &Inputs) -> Self {
        let mut arrivals = Self {
            by_place: BTreeMap::new(),
        };
        let sent = inputs
            .fleet
            .active_tasks()
            .filter(|task| task.origin().is_none());
        for task in sent.chain(inputs.fleet.active_runs()) {
            arrivals.add(task);
        }
        arrivals
    }

    pub(super) fn add(&mut self, task: &Task) {
        for place in places_ahead(task) {
            *self.by_place.entry(place).or_default() += 1;
        }
    }

    /// A task that names its robot is always let through.
    pub(super) fn have_room_for(&self, task: &Task, graph: &Graph) -> bool {
        task.robot_id.is_some()
            || places_ahead(task)
                .iter()
                .all(|&place| match self.by_place.get(&place) {
                    Some(&count) => count < room_at(place, graph),
                    None => true,
                })
    }
}

fn places_ahead(task: &Task) -> BTreeSet<ElementId> {
    let parameters = &task.parameters;
    let pick = parameters
        .from_point_id
        .filter(|_| task.stage() != Stage::Carrying);
    [parameters.point_id, pick, parameters.to_point_id]
        .into_iter()
        .flatten()
        .collect()
}

/// One robot works there, and the others wait.
fn room_at(place: ElementId, graph: &Graph) -> usize {
    let Ok(station) = graph.node_of(Place::Element(place)) else {
        return usize::MAX;
    };
    let network = &graph.network;
    let mut nodes = BTreeSet::from([station]);
    for _ in 0..WAITING_DEPTH {
        let entering = nodes.iter().flat_map(|&node| &network.entering[node]);
        let before: Vec<usize> = entering.map(|&edge| network.edges[edge].from).collect();
        nodes.extend(before);
    }
    nodes.len()
}
