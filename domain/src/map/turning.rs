//! Dijkstra's search over edges, which counts the turn from each onto the next.
//!
//! What a turn costs depends on the edge that a robot has come by, so the quickest way to a node
//! need not begin the quickest way beyond it. That is why it is edges that get a time here.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{Constraints, Graph, Headings, Seconds};

/// A node to start from, and how the robot gets there.
pub(super) struct Start {
    pub(super) node: usize,
    pub(super) seconds: f64,
    pub(super) headings: Headings,
}

pub(super) struct Found {
    /// The index of the start that the way begins at.
    pub(super) start: usize,
    pub(super) edges: Vec<usize>,
}

/// How a node is come to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arrival {
    Start(usize),
    Edge(usize),
}

impl Graph {
    /// The quickest way from any of the starts, over the edges that `is_usable` accepts.
    pub(super) fn search_with_turns(
        &self,
        starts: &[Start],
        goal: usize,
        constraints: &Constraints,
        is_usable: impl Fn(usize) -> bool,
    ) -> Option<Found> {
        let network = &*self.network;
        let mut seconds_through = vec![f64::INFINITY; network.edges.len()];
        let mut come_from: Vec<Option<Arrival>> = vec![None; network.edges.len()];

        let mut frontier = BinaryHeap::new();
        for (index, start) in starts.iter().enumerate() {
            frontier.push(Reverse((Seconds(start.seconds), Arrival::Start(index))));
        }

        while let Some(Reverse((Seconds(seconds), arrival))) = frontier.pop() {
            let (node, headings) = match arrival {
                Arrival::Start(index) => (starts[index].node, starts[index].headings),
                Arrival::Edge(index) if seconds > seconds_through[index] => continue,
                Arrival::Edge(index) => (network.edges[index].to, network.edges[index].headings()),
            };
            if node == goal {
                return trace_back(&come_from, arrival);
            }

            for &index in &network.leaving[node] {
                let edge = &network.edges[index];
                let with_no_turn = seconds + constraints.seconds_on(edge);
                if with_no_turn >= seconds_through[index] || !is_usable(index) {
                    continue;
                }
                let with_turn = with_no_turn + headings.turn_seconds(edge.headings());
                if with_turn < seconds_through[index] {
                    seconds_through[index] = with_turn;
                    come_from[index] = Some(arrival);
                    frontier.push(Reverse((Seconds(with_turn), Arrival::Edge(index))));
                }
            }
        }
        None
    }
}

fn trace_back(come_from: &[Option<Arrival>], mut arrival: Arrival) -> Option<Found> {
    let mut edges = Vec::new();
    loop {
        match arrival {
            Arrival::Start(start) => {
                edges.reverse();
                return Some(Found { start, edges });
            }
            Arrival::Edge(edge) => {
                edges.push(edge);
                arrival = come_from[edge]?;
            }
        }
    }
}
