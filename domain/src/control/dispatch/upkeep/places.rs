//! Where a robot can charge or park.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    ElementId,
    control::{Floor, FloorKey, Inputs},
    map::{Constraints, Graph, Place, PointType, Seconds, Spot},
    robot::{Robot, Service},
    traffic::PLANNED_GAP_METERS,
};

/// A robot that is closer than this to a station's node stands on the station.
const ON_STATION_METERS: f64 = 0.5;

/// What a place is worth for parking, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Suitability {
    ParkingNode,
    RestNode,
    AwayFromStations,
    BesideAStation,
    /// It would keep another robot out.
    InLimitedZone,
}

/// The stations and chargers of one graph.
pub(super) struct Places {
    pub(super) graph: Arc<Graph>,
    /// The point of each charger, by its node.
    chargers: BTreeMap<usize, ElementId>,
    /// The nodes from which any point is served.
    stations: BTreeSet<usize>,
    /// Nodes with the same number can be driven between in both directions.
    part_numbers: Vec<usize>,
}

impl Places {
    pub(super) fn of(graph: &Arc<Graph>) -> Self {
        let mut chargers = BTreeMap::new();
        let mut stations = BTreeSet::new();
        for (point_id, point) in graph.map.points() {
            let Ok(node) = graph.node_of(Place::Element(point_id)) else {
                continue;
            };
            stations.insert(node);
            if point.r#type == PointType::Charge {
                chargers.insert(node, point_id);
            }
        }
        Self {
            graph: graph.clone(),
            chargers,
            stations,
            part_numbers: graph.open_part_numbers(&Constraints::default()),
        }
    }

    pub(super) fn is_on_station(&self, spot: Spot) -> bool {
        self.nodes_at(spot)
            .any(|node| self.stations.contains(&node))
    }

    pub(super) fn is_on_charger(&self, spot: Spot) -> bool {
        self.nodes_at(spot)
            .any(|node| self.chargers.contains_key(&node))
    }

    fn nodes_at(&self, spot: Spot) -> impl Iterator<Item = usize> {
        self.graph.network.nodes_within(spot, ON_STATION_METERS)
    }

    pub(super) fn has_free_charger(&self, taken: &Taken) -> bool {
        self.chargers.keys().any(|node| !taken.goals.contains(node))
    }

    /// The point of the nearest free charger. It counts as taken from now on.
    pub(super) fn take_charger(
        &self,
        robot: &Robot,
        start: Spot,
        taken: &mut Taken,
    ) -> Option<ElementId> {
        let is_own = |node: &usize| self.nodes_at(start).any(|own| own == *node);
        let is_free = |node: &usize| {
            !taken.goals.contains(node) && (is_own(node) || !taken.blocked.contains(node))
        };
        let free = self.chargers.keys().copied().filter(is_free);
        let node = self.best_of(robot, start, free, |_| ())?;
        taken.goals.insert(node);
        self.chargers.get(&node).copied()
    }

    /// The best free node to park on. It counts as taken from now on.
    pub(super) fn take_parking(
        &self,
        robot: &Robot,
        start: Spot,
        taken: &mut Taken,
    ) -> Option<ElementId> {
        let nodes = &self.graph.network.nodes;
        let own_part = self.part_numbers[self.graph.network.nearest_node(start)?];
        let is_free = |node: &usize| {
            self.part_numbers[*node] == own_part
                && self.graph.network.is_place_to_stay(*node)
                && !self.stations.contains(node)
                && !taken.goals.contains(node)
                && !taken.occupied.contains(node)
        };
        let node = self.best_of(robot, start, (0..nodes.len()).filter(is_free), |node| {
            self.suitability(node)
        })?;
        taken.goals.insert(node);
        Some(nodes[node].id)
    }

    /// Of the nodes that can be reached, the nearest of the lowest rank.
    fn best_of<Rank: Ord>(
        &self,
        robot: &Robot,
        start: Spot,
        nodes: impl Iterator<Item = usize>,
        rank_of: impl Fn(usize) -> Rank,
    ) -> Option<usize> {
        let constraints = robot.constrain(Constraints::default(), robot.lading());
        let times = self
            .graph
            .travel_times(Place::Exactly(start), &constraints)
            .ok()?;
        let reached =
            nodes.filter_map(|node| Some((rank_of(node), Seconds(times.to(node)?), node)));
        reached.min().map(|(_, _, node)| node)
    }

    fn suitability(&self, node: usize) -> Suitability {
        let network = &self.graph.network;
        let element = self.graph.map.node(network.nodes[node].id);
        let mut edges = network.edges_at(node);
        if element.is_some_and(|element| element.is_parking) {
            Suitability::ParkingNode
        } else if network.building.is_in_limited_zone(node) {
            Suitability::InLimitedZone
        } else if self.graph.layout().is_rest_node(node) {
            Suitability::RestNode
        } else if edges.any(|edge| self.stations.contains(&network.edges[edge].other_end(node))) {
            Suitability::BesideAStation
        } else {
            Suitability::AwayFromStations
        }
    }
}

/// The nodes of a floor that are in use now.
#[derive(Default)]
pub(super) struct Taken {
    /// A task ends there, or a hold closes it.
    goals: BTreeSet<usize>,
    /// A robot is on it or close by.
    occupied: BTreeSet<usize>,
    /// That robot will not make way.
    blocked: BTreeSet<usize>,
}

impl Taken {
    pub(super) fn on(inputs: &Inputs, key: &FloorKey, floor: &Floor, graph: &Graph) -> Self {
        let fleet = &inputs.fleet;
        let mut taken = Self::default();
        let held = fleet.held_elements(key, floor, graph, inputs.now);
        taken.goals.extend(
            held.into_iter()
                .filter_map(|id| graph.network.node_index(id)),
        );

        for robot in floor.robots.iter().filter_map(|id| fleet.get::<Robot>(id)) {
            let work = fleet.work_of(&robot.robot_id);
            let goal = work.and_then(|task| task.parameters.point_id);
            taken
                .goals
                .extend(goal.and_then(|id| graph.node_of(Place::Element(id)).ok()));

            let Some(spot) = inputs.spot_of(robot) else {
                continue;
            };
            let nodes: Vec<usize> = graph
                .network
                .nodes_within(spot, PLANNED_GAP_METERS)
                .collect();
            let is_unfit = !robot.connected || inputs.condition(robot).unfitness().is_some();
            if is_unfit || robot.service == Service::OutOfService {
                taken.blocked.extend(&nodes);
            }
            taken.occupied.extend(nodes);
        }
        taken
    }
}
