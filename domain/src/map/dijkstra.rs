//! Dijkstra's search by travel time, from several origins at once.
//!
//! Nodes leave the queue in the order of their times, so the time of a node that has left it is
//! final. Of two nodes with the same time, the one with the lower index leaves first, which makes
//! the result repeatable.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{Constraints, Graph, Seconds};

/// What a search is asked.
pub(crate) struct Search<'a> {
    pub(crate) origins: Vec<Origin>,
    /// The search ends at this node. With none, it covers the map.
    pub(crate) goal: Option<usize>,
    pub(crate) direction: SearchDirection,
    pub(crate) constraints: &'a Constraints,
}

/// A node to start from.
pub(crate) struct Origin {
    pub(crate) node: usize,
    /// How long it takes to get there.
    pub(crate) seconds: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum SearchDirection {
    /// Along the edges, which gives the times from the origins.
    Forward,
    /// Against the edges, which gives the times to the origins.
    Backward,
}

/// For each node, how long it takes to reach, and by which edge.
#[derive(Debug, Clone)]
pub struct TravelTimes {
    seconds: Vec<f64>,
    reached_by: Vec<Option<u32>>,
}

impl Origin {
    pub(crate) fn at(node: usize) -> Self {
        Self { node, seconds: 0.0 }
    }
}

impl TravelTimes {
    /// The seconds to a node, if the search has reached it.
    pub(crate) fn to(&self, node: usize) -> Option<f64> {
        let seconds = self.seconds[node];
        seconds.is_finite().then_some(seconds)
    }

    pub(super) fn reaches(&self, node: usize) -> bool {
        self.to(node).is_some()
    }

    /// The edge by which the search has come to a node. There is none at an origin.
    pub(crate) fn edge_into(&self, node: usize) -> Option<usize> {
        self.reached_by[node].map(|edge| edge as usize)
    }
}

impl Graph {
    /// The length of the quickest way to a node that a forward search has reached.
    pub(crate) fn meters_to(&self, times: &TravelTimes, mut node: usize) -> f64 {
        let mut meters = 0.0;
        while let Some(index) = times.edge_into(node) {
            let edge = &self.network.edges[index];
            meters += edge.meters;
            node = edge.from;
        }
        meters
    }

    /// Searches over the edges whose index `is_usable` accepts.
    pub(crate) fn search(
        &self,
        search: &Search<'_>,
        is_usable: impl Fn(usize) -> bool,
    ) -> TravelTimes {
        let network = &*self.network;
        let edges_at = match search.direction {
            SearchDirection::Forward => &network.leaving,
            SearchDirection::Backward => &network.entering,
        };
        let mut times = TravelTimes {
            seconds: vec![f64::INFINITY; network.nodes.len()],
            reached_by: vec![None; network.nodes.len()],
        };

        let mut frontier = BinaryHeap::new();
        for &Origin { node, seconds } in &search.origins {
            times.seconds[node] = seconds.min(times.seconds[node]);
            frontier.push(Reverse((Seconds(seconds), node)));
        }

        while let Some(Reverse((Seconds(seconds), node))) = frontier.pop() {
            if Some(node) == search.goal {
                break;
            }
            let has_quicker_way = seconds > times.seconds[node];
            if has_quicker_way {
                continue;
            }

            for &index in &edges_at[node] {
                if !is_usable(index) {
                    continue;
                }
                let edge = &network.edges[index];
                let next = edge.other_end(node);
                let arrival = seconds + search.constraints.seconds_on(edge);
                if arrival < times.seconds[next] {
                    times.seconds[next] = arrival;
                    times.reached_by[next] = Some(index as u32);
                    frontier.push(Reverse((Seconds(arrival), next)));
                }
            }
        }
        times
    }
}
