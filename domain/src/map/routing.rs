//! The quickest ways through a map, with no other robot in mind.
//!
//! A way has up to three parts: a join from the start to a node, edges from there to the goal's
//! node, and a last stretch to an exact goal. Each join is an origin of the search, so the search
//! also picks the best of them.

use super::{
    Constraints, Graph, Headings, Join, Location, Origin, Place, Route, Search, SearchDirection,
    Segment, TravelTimes, graph::no_route, route::seconds_along, seconds_after, turning::Start,
};
use crate::{Refusal, RouteId, Stamp};

impl Graph {
    /// How long it takes from a place to every node, with one search. Turns are not counted.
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
        Ok(self.search(&search, |edge| self.is_edge_usable(edge, constraints)))
    }

    pub(crate) fn is_edge_usable(&self, edge: usize, constraints: &Constraints) -> bool {
        self.is_edge_open(edge) && !self.is_edge_avoided(edge, constraints)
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

        let Some(mut segments) = self.way_to_node(&location, goal_node, constraints) else {
            return Err(self.why_unreachable(&location, goal_node, constraints));
        };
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
        for segment in &segments {
            length_meters += segment.length_meters;
        }
        let eta_seconds_total = seconds_along(&segments);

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

    /// The same way with one segment for each path, for those who only want to know it.
    pub fn without_interim_nodes(&self, segments: Vec<Segment>) -> Vec<Segment> {
        let mut joined: Vec<Segment> = Vec::new();
        for segment in segments {
            match joined.last_mut() {
                Some(begun) if self.is_interim(begun.to_node_id) => {
                    begun.to_node_id = segment.to_node_id;
                    begun.length_meters += segment.length_meters;
                    begun.speed_mps = begun.speed_mps.min(segment.speed_mps);
                    begun.checkpoints.pop();
                    begun.checkpoints.extend(&segment.checkpoints[1..]);
                }
                Some(_) | None => joined.push(segment),
            }
        }
        joined
    }

    fn way_to_node(
        &self,
        location: &Location,
        goal: usize,
        constraints: &Constraints,
    ) -> Option<Vec<Segment>> {
        let joins = self.open_joins(location);
        let starts = match location {
            &Location::AtNode(node) => vec![Start {
                node,
                seconds: 0.0,
                headings: Headings::default(),
            }],
            Location::OffNode(_) => joins.iter().map(|join| start_after(join)).collect(),
        };
        let is_usable = |edge| self.is_edge_usable(edge, constraints);
        let found = self.search_with_turns(&starts, goal, constraints, is_usable)?;

        let join = joins.get(found.start).map(|join| join.segment.clone());
        let on_edges = found
            .edges
            .iter()
            .map(|&edge| self.segment(edge, constraints));
        Some(join.into_iter().chain(on_edges).collect())
    }

    fn origins(&self, location: &Location) -> Vec<Origin> {
        let origin_after = |join: &Join| Origin {
            node: join.node,
            seconds: join.segment.seconds(),
        };
        match location {
            Location::AtNode(node) => vec![Origin::at(*node)],
            Location::OffNode(_) => self
                .open_joins(location)
                .into_iter()
                .map(origin_after)
                .collect(),
        }
    }

    /// A robot may leave a node that is in maintenance, but may not join the graph at one.
    fn open_joins<'a>(&self, location: &'a Location) -> Vec<&'a Join> {
        let Location::OffNode(joins) = location else {
            return Vec::new();
        };
        let is_open = |join: &&Join| {
            let node = self.map.node(self.network.nodes[join.node].id);
            node.is_none_or(|node| !node.is_maintenance)
        };
        joins.iter().filter(is_open).collect()
    }

    /// Repeats a failed search with fewer and fewer restrictions, to name the one that is at fault.
    fn why_unreachable(&self, start: &Location, goal: usize, constraints: &Constraints) -> Refusal {
        let search = &Search {
            origins: self.origins(start),
            goal: Some(goal),
            direction: SearchDirection::Forward,
            constraints,
        };
        let goal_id = self.network.nodes[goal].id;
        let name = self.map.node(goal_id).map_or("", |node| &node.name);

        let is_admitting =
            |edge| self.is_edge_open(edge) && self.is_edge_admitting(edge, constraints);
        if self.search(search, is_admitting).reaches(goal) {
            return no_route(format!(
                "every way to node \"{name}\" uses something that is to be avoided"
            ));
        }

        let over_open_edges = self.search(search, |edge| self.is_edge_open(edge));
        if over_open_edges.reaches(goal) {
            return no_route(format!(
                "every way to node \"{name}\" is too narrow for the vehicle, or not for its type"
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

fn start_after(join: &Join) -> Start {
    Start {
        node: join.node,
        seconds: join.segment.seconds(),
        headings: Headings::of(&join.segment.checkpoints),
    }
}
