//! Following distances. A *lane* is a row of paths that each have one.
//!
//! A robot that drives an edge also holds the nodes of its lane that lie within that distance of
//! the edge's end. So it can enter the edge only once the robot ahead has left them.

use crate::map::{Headings, MapVersion, Network};

/// A following distance keeps at most this many nodes clear.
const MAX_NODES_KEPT_CLEAR: usize = 64;
/// A smaller turn than this leads straight on.
const STRAIGHT_ON_DEG: f64 = 45.0;

pub(super) struct Lanes<'a> {
    pub(super) map: &'a MapVersion,
    pub(super) network: &'a Network,
    /// Those of each edge.
    pub(super) headings: &'a [Headings],
}

impl Lanes<'_> {
    /// The nodes of its lane at which a robot would be nearer to the end of an edge than its
    /// following distance.
    pub(super) fn nodes_too_near_ahead(&self, index: usize) -> Vec<usize> {
        let edge = &self.network.edges[index];
        let mut nodes = Vec::new();
        let mut meters_left = self.following_meters(index);
        let mut current = index;

        while meters_left > 0.0 && nodes.len() < MAX_NODES_KEPT_CLEAR {
            let Some(next) = self.next_in_lane(current) else {
                break;
            };
            let next_edge = &self.network.edges[next];
            meters_left -= next_edge.meters;

            let has_come_round = edge.touches(next_edge.to);
            if meters_left <= 0.0 || has_come_round {
                break;
            }
            nodes.push(next_edge.to);
            current = next;
        }
        nodes
    }

    /// A lane goes on by the only path onward that has a following distance, or else by one that
    /// leads straight on.
    fn next_in_lane(&self, index: usize) -> Option<usize> {
        let edge = &self.network.edges[index];
        let leads_back = |next: usize| self.network.edges[next].to == edge.from;
        let onward: Vec<usize> = self.network.leaving[edge.to]
            .iter()
            .copied()
            .filter(|&next| !leads_back(next) && self.following_meters(next) > 0.0)
            .collect();

        let turn_onto = |next: usize| self.headings[index].turn_degrees(self.headings[next]);
        let straightest = onward
            .iter()
            .copied()
            .min_by(|&one, &other| turn_onto(one).total_cmp(&turn_onto(other)))?;

        let continues_lane = onward.len() == 1 || turn_onto(straightest) < STRAIGHT_ON_DEG;
        continues_lane.then_some(straightest)
    }

    fn following_meters(&self, edge: usize) -> f64 {
        let path = self.map.path(self.network.edges[edge].path_id);
        path.and_then(|path| path.min_following_distance_meters)
            .unwrap_or(0.0)
    }
}
