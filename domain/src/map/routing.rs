//! The quickest ways through a map, with no other robot in mind.
//!
//! A way has up to three parts: a join from the start to a node, edges from there to the goal's
//! node, and a last stretch to an exact goal. Each join is an origin of the search, so the search
//! also picks the best of them.

use super::{
    Constraints, Graph, Location, Origin, Place, Route, Search, SearchDirection, Seconds, Segment,
    TravelTimes, graph::no_route, seconds_after,
};
use crate::{Refusal, RouteId, Stamp};

impl Graph {
    /// How long it takes from a place to every node, with one search.
    pub fn travel_times(
        &self,
        start: Place,
        constraints: &Constraints,
    ) -> Result<TravelTimes, Refusal> {
        let location = self.location_of(start, constraints)?;
        let search = Search {
            origins: self.origins(&location),
            goal: None,
            direction: SearchDirection::Forward,
            constraints,
        };
        Ok(self.search(&search, |edge| self.is_edge_open(edge)))
    }

    /// The segments of the quickest way.
    pub fn quickest_way(
        &self,
        start: Place,
        goal: Place,
        constraints: &Constraints,
    ) -> Result<Vec<Segment>, Refusal> {
        constraints.check()?;
        let location = self.location_of(start, constraints)?;
        let goal_node = self.node_of(goal)?;

        if let Place::Exactly(from) = start
            && let Place::Exactly(to) = goal
            && let Some(direct) = self.direct_way(from, &location, to, constraints)
        {
            return Ok(direct);
        }

        let search = Search {
            origins: self.origins(&location),
            goal: Some(goal_node),
            direction: SearchDirection::Forward,
            constraints,
        };
        let is_usable = |edge| self.is_edge_open(edge) && !self.is_edge_avoided(edge, constraints);
        let times = self.search(&search, is_usable);
        if !times.reaches(goal_node) {
            return Err(self.why_unreachable(&search, goal_node));
        }

        let mut segments = self.trace_back(&times, location, goal_node, constraints);
        if let Place::Exactly(to) = goal
            && let Some(last_stretch) = self.last_stretch(goal_node, to, constraints)
        {
            segments.push(last_stretch);
        }
        Ok(segments)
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
        let goal_node = self.node_of(goal)?;
        let goal = self.network.nodes[goal_node];
        let start = match segments.first() {
            Some(first) => first.checkpoints[0],
            None => goal.spot,
        };

        // `Iterator::sum` would give an empty route a length of -0.0.
        let mut length_meters = 0.0;
        let mut eta_seconds_total = 0.0;
        for segment in &segments {
            length_meters += segment.length_meters;
            eta_seconds_total += segment.seconds();
        }

        Ok(Route {
            route_id,
            map_version_id: self.map.header.map_version_id,
            robot_id: None,
            task_id: None,
            start,
            goal: goal.spot,
            goal_node_id: goal.id,
            segments,
            constraints,
            length_meters,
            eta_seconds_total,
            created_by: stamp.by,
            estimated_start_time: stamp.at,
            estimated_arrival_time: seconds_after(stamp.at, eta_seconds_total),
        })
    }

    /// A robot may leave a node that is in maintenance, but may not join the graph at one.
    fn origins(&self, location: &Location) -> Vec<Origin> {
        match location {
            Location::AtNode(node) => vec![Origin::at(*node)],
            Location::OffNode(joins) => joins
                .iter()
                .filter(|join| self.is_node_open(join.node))
                .map(|join| Origin {
                    node: join.node,
                    seconds: join.segment.seconds(),
                })
                .collect(),
        }
    }

    fn is_node_open(&self, index: usize) -> bool {
        let id = self.network.nodes[index].id;
        self.map.node(id).is_some_and(|node| !node.is_maintenance)
    }

    /// The segments from the start to the goal's node, found by following the search back from
    /// there.
    fn trace_back(
        &self,
        times: &TravelTimes,
        start: Location,
        goal: usize,
        constraints: &Constraints,
    ) -> Vec<Segment> {
        let mut segments = Vec::new();
        let mut node = goal;
        while let Some(edge) = times.edge_into(node) {
            segments.push(self.segment(edge, constraints));
            node = self.network.edges[edge].from;
        }

        if let Location::OffNode(joins) = start {
            let quickest_join = joins
                .into_iter()
                .filter(|join| join.node == node)
                .min_by_key(|join| Seconds(join.segment.seconds()));
            if let Some(join) = quickest_join {
                segments.push(join.segment);
            }
        }

        segments.reverse();
        segments
    }

    /// Repeats a failed search with fewer and fewer restrictions, to name the one that is at fault.
    fn why_unreachable(&self, search: &Search<'_>, goal: usize) -> Refusal {
        let goal_id = self.network.nodes[goal].id;
        let name = self.map.node(goal_id).map_or("", |node| &node.name);

        let over_open_edges = self.search(search, |edge| self.is_edge_open(edge));
        if over_open_edges.reaches(goal) {
            return no_route(format!(
                "every way to node \"{name}\" uses something that is to be avoided"
            ));
        }

        let every_join_is_closed = search.origins.is_empty();
        if every_join_is_closed || self.search(search, |_| true).reaches(goal) {
            return no_route(format!(
                "every way to node \"{name}\" is closed for maintenance"
            ));
        }

        no_route(format!(
            "no active paths lead to node \"{name}\" in the directions that they allow"
        ))
    }
}
