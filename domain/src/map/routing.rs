//! The quickest ways through a map, with no other robot in mind.

use std::{
    cmp::{Ordering, Reverse},
    collections::BinaryHeap,
};

use super::{
    AT_NODE_METERS, Constraints, Graph, Place, Route, Segment, Spot,
    graph::{Join, Location, no_route},
    seconds_after,
};
use crate::{ElementId, Faults, Refusal, RouteId, Stamp, robot::HUGE};

/// A time that can be a key of a queue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Seconds(pub(crate) f64);

impl Eq for Seconds {}

impl Ord for Seconds {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Seconds {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Heading {
    WithEdges,
    AgainstEdges,
}

/// What a search is asked.
pub(crate) struct Search<'a> {
    /// Nodes to start from, each with the time that it takes to get there.
    pub(crate) origins: Vec<(usize, f64)>,
    /// The search ends here. With none, it covers the map.
    pub(crate) goal: Option<usize>,
    pub(crate) heading: Heading,
    pub(crate) constraints: &'a Constraints,
}

/// For each node, how long it takes to reach, and by which edge.
#[derive(Debug, Clone)]
pub struct TravelTimes {
    seconds: Vec<f64>,
    reached_by: Vec<Option<u32>>,
}

impl TravelTimes {
    pub(crate) fn to(&self, node: usize) -> Option<f64> {
        Some(self.seconds[node]).filter(|seconds| seconds.is_finite())
    }
}

impl Graph {
    /// Dijkstra's search by time, over the edges that are `usable`.
    pub(crate) fn search(
        &self,
        search: &Search<'_>,
        usable: impl Fn(usize) -> bool,
    ) -> TravelTimes {
        let network = &*self.network;
        let mut times = TravelTimes {
            seconds: vec![f64::INFINITY; network.nodes.len()],
            reached_by: vec![None; network.nodes.len()],
        };
        let mut frontier = BinaryHeap::new();
        for &(node, seconds) in &search.origins {
            times.seconds[node] = seconds.min(times.seconds[node]);
            frontier.push(Reverse((Seconds(seconds), node)));
        }
        while let Some(Reverse((Seconds(seconds), node))) = frontier.pop() {
            if Some(node) == search.goal {
                break;
            }
            if seconds > times.seconds[node] {
                continue;
            }
            let onward = match search.heading {
                Heading::WithEdges => &network.leaving[node],
                Heading::AgainstEdges => &network.entering[node],
            };
            for &index in onward.iter().filter(|&&index| usable(index)) {
                let edge = &network.edges[index];
                let next = if edge.from == node {
                    edge.to
                } else {
                    edge.from
                };
                let arrival = seconds + edge.meters / search.constraints.speed(edge);
                if arrival < times.seconds[next] {
                    times.seconds[next] = arrival;
                    times.reached_by[next] = Some(index as u32);
                    frontier.push(Reverse((Seconds(arrival), next)));
                }
            }
        }
        times
    }

    fn location_of(&self, start: Place, constraints: &Constraints) -> Result<Location, Refusal> {
        match start {
            Place::Exactly(spot) => self.locate(spot, constraints),
            Place::Element(_) | Place::Near(_) => Ok(Location::AtNode(self.node_of(start)?)),
        }
    }

    fn origins(&self, location: &Location) -> Vec<(usize, f64)> {
        let is_open = |join: &&Join| {
            self.map
                .node(self.network.nodes[join.node].id)
                .is_some_and(|node| !node.is_maintenance)
        };
        match location {
            Location::AtNode(node) => vec![(*node, 0.0)],
            Location::OffNode(joins) => joins
                .iter()
                .filter(is_open)
                .map(|join| (join.node, join.segment.seconds()))
                .collect(),
        }
    }

    /// How long it takes from a place to every node, with one search.
    pub fn travel_times(
        &self,
        start: Place,
        constraints: &Constraints,
    ) -> Result<TravelTimes, Refusal> {
        let origins = self.origins(&self.location_of(start, constraints)?);
        let search = Search {
            origins,
            goal: None,
            heading: Heading::WithEdges,
            constraints,
        };
        Ok(self.search(&search, |edge| self.is_edge_open(edge)))
    }

    /// The segments of the quickest way.
    pub fn way(
        &self,
        start: Place,
        goal: Place,
        constraints: &Constraints,
    ) -> Result<Vec<Segment>, Refusal> {
        let mut faults = Faults::default();
        faults.within(
            "/constraints/maxSpeedMps",
            constraints.max_speed_mps,
            0.001..=HUGE,
        );
        faults.or(())?;

        let location = self.location_of(start, constraints)?;
        let goal_node = self.node_of(goal)?;
        if let (Place::Exactly(from), Place::Exactly(to)) = (start, goal)
            && let Some(direct) = self.direct_way(from, &location, to, constraints)
        {
            return Ok(direct);
        }
        let search = Search {
            origins: self.origins(&location),
            goal: Some(goal_node),
            heading: Heading::WithEdges,
            constraints,
        };
        let is_usable =
            |edge| self.is_edge_open(edge) && !self.avoids(&self.network.edges[edge], constraints);
        let times = self.search(&search, is_usable);
        if times.to(goal_node).is_none() {
            return Err(self.why_unreachable(&search, goal_node));
        }
        let mut segments = self.trace_back(&times, location, goal_node, constraints);
        if let Place::Exactly(to) = goal {
            segments.extend(self.last_stretch(goal_node, to, constraints));
        }
        Ok(segments)
    }

    /// Between two spots off the paths beside one node, a robot drives straight, as it was taught.
    pub(crate) fn direct_way(
        &self,
        from: Spot,
        location: &Location,
        to: Spot,
        constraints: &Constraints,
    ) -> Option<Vec<Segment>> {
        if from.distance(to) <= AT_NODE_METERS {
            return Some(Vec::new());
        }
        let Location::OffNode(joins) = location else {
            return None;
        };
        let goal_node = self.network.nearest_node(to)?;
        let is_beside_goal =
            |join: &Join| join.node == goal_node && join.segment.path_id == ElementId::OFF_PATHS;
        let goes_direct = joins.iter().any(is_beside_goal)
            && self.last_stretch(goal_node, to, constraints).is_some();
        goes_direct.then(|| vec![Segment::off_paths(from, to, constraints)])
    }

    fn trace_back(
        &self,
        times: &TravelTimes,
        start: Location,
        goal: usize,
        constraints: &Constraints,
    ) -> Vec<Segment> {
        let mut segments = Vec::new();
        let mut node = goal;
        while let Some(edge) = times.reached_by[node] {
            segments.push(self.segment(edge as usize, constraints));
            node = self.network.edges[edge as usize].from;
        }
        if let Location::OffNode(joins) = start {
            let to_first_node = joins
                .into_iter()
                .filter(|join| join.node == node)
                .map(|join| join.segment);
            segments.extend(to_first_node.min_by_key(|segment| Seconds(segment.seconds())));
        }
        segments.reverse();
        segments
    }

    fn why_unreachable(&self, search: &Search<'_>, goal: usize) -> Refusal {
        let name = self
            .map
            .node(self.network.nodes[goal].id)
            .map_or("", |node| &node.name);
        if self
            .search(search, |edge| self.is_edge_open(edge))
            .to(goal)
            .is_some()
        {
            no_route(format!(
                "every way to node \"{name}\" uses something that is to be avoided"
            ))
        } else if search.origins.is_empty() || self.search(search, |_| true).to(goal).is_some() {
            no_route(format!(
                "every way to node \"{name}\" is closed for maintenance"
            ))
        } else {
            no_route(format!(
                "no active paths lead to node \"{name}\" in the directions that they allow"
            ))
        }
    }

    /// Makes a route of segments that lead to `goal`.
    pub fn route(
        &self,
        route_id: RouteId,
        segments: Vec<Segment>,
        goal: Place,
        constraints: Constraints,
        stamp: Stamp,
    ) -> Result<Route, Refusal> {
        let goal = self.network.nodes[self.node_of(goal)?];
        let eta_seconds_total = segments
            .iter()
            .fold(0.0, |sum, segment| sum + segment.seconds());
        Ok(Route {
            route_id,
            map_version_id: self.map.header.map_version_id,
            robot_id: None,
            task_id: None,
            start: segments
                .first()
                .map_or(goal.spot, |first| first.checkpoints[0]),
            goal: goal.spot,
            goal_node_id: goal.id,
            length_meters: segments
                .iter()
                .fold(0.0, |sum, segment| sum + segment.length_meters),
            segments,
            constraints,
            eta_seconds_total,
            created_by: stamp.by,
            estimated_start_time: stamp.at,
            estimated_arrival_time: seconds_after(stamp.at, eta_seconds_total),
        })
    }
}
