//! Preferred directions, which keep the robots on a crowded floor from meeting head-on.
//!
//! A *street* is a straight row of two-way paths. The longest streets get their direction first,
//! and each takes the opposite of the parallel streets beside it. So a grid gets alternating
//! one-way streets, and a street with no neighbour, which leaves no choice, gets no direction.

use std::iter::successors;

use crate::map::{Graph, Seconds};

/// Edges that differ by less than this have the same direction.
const PARALLEL_DEG: f64 = 15.0;
/// A parallel street counts as beside another if at most so many edges lie between them.
const MAX_EDGES_APART: usize = 16;

/// For each edge, whether it runs against the preferred direction of its street.
pub(super) fn edges_against_their_street(graph: &Graph) -> Vec<bool> {
    let mut streets = Streets {
        graph,
        is_preferred: vec![None; graph.network.edges.len()],
    };
    let all = streets.longest_first();
    for street in &all {
        streets.choose_direction(street);
    }

    // The first of each kind took any direction, and keeps it only if it has found a neighbour.
    let mut is_against = vec![false; graph.network.edges.len()];
    for street in &all {
        if streets.neighbours(street).next().is_none() {
            continue;
        }
        let way_back = street.iter().filter_map(|&edge| streets.opposite(edge));
        for edge in street.iter().copied().chain(way_back) {
            is_against[edge] = streets.is_preferred[edge] == Some(false);
        }
    }
    is_against
}

struct Streets<'a> {
    graph: &'a Graph,
    /// For each edge, once its street has a direction.
    is_preferred: Vec<Option<bool>>,
}

/// An edge of another street that points the same way.
struct Neighbour {
    edges_apart: usize,
    is_preferred: bool,
}

impl Streets<'_> {
    /// Each street once, as its edges in one of its two directions. Those of the same length are in
    /// the order of their places, so that each finds the one before it beside it.
    fn longest_first(&self) -> Vec<Vec<usize>> {
        let network = &self.graph.network;
        let mut is_listed = vec![false; network.edges.len()];
        let mut streets = Vec::new();
        for first in 0..network.edges.len() {
            let begins_a_street = self
                .opposite(first)
                .is_some_and(|back| self.straight_on(back).is_none());
            if is_listed[first] || !begins_a_street {
                continue;
            }
            let edges = successors(Some(first), |&edge| self.straight_on(edge));
            let street: Vec<usize> = edges.take(network.edges.len()).collect();
            for back in street.iter().filter_map(|&edge| self.opposite(edge)) {
                is_listed[back] = true;
            }
            streets.push(street);
        }

        streets.sort_by_key(|street| {
            let start = network.nodes[network.edges[street[0]].from].spot;
            let end = network.nodes[network.edges[street[street.len() - 1]].to].spot;
            let meters = start.distance(end).round();
            (Seconds(-meters), Seconds(start.x + end.x + start.y + end.y))
        });
        streets
    }

    /// Nearer neighbours have more say.
    fn choose_direction(&mut self, street: &[usize]) {
        let mut votes_for = 0.0;
        for neighbour in self.neighbours(street) {
            let weight = 1.0 / neighbour.edges_apart as f64;
            votes_for += if neighbour.is_preferred {
                -weight
            } else {
                weight
            };
        }

        let is_preferred = votes_for >= 0.0;
        for &edge in street {
            self.is_preferred[edge] = Some(is_preferred);
            if let Some(back) = self.opposite(edge) {
                self.is_preferred[back] = Some(!is_preferred);
            }
        }
    }

    fn neighbours(&self, street: &[usize]) -> impl Iterator<Item = Neighbour> {
        let network = &self.graph.network;
        street.iter().flat_map(move |&edge| {
            let exits = network.leaving[network.edges[edge].from].iter();
            exits
                .filter(move |&&exit| self.turns_off(exit, edge))
                .filter_map(move |&turning| self.first_neighbour_along(turning, edge))
        })
    }

    /// Whether an exit from the start of an edge leaves its street, and leads neither on nor back.
    fn turns_off(&self, exit: usize, edge: usize) -> bool {
        let leads_back = self
            .opposite(exit)
            .is_some_and(|back| self.is_parallel(back, edge));
        exit != edge && !leads_back
    }

    /// Follows a side street to the first edge that points the same way as `edge`, and has a
    /// direction.
    fn first_neighbour_along(&self, turning: usize, edge: usize) -> Option<Neighbour> {
        let network = &self.graph.network;
        let side_street = successors(Some(turning), |&step| self.straight_on(step));
        for (index, step) in side_street.take(MAX_EDGES_APART).enumerate() {
            let mut leaving = network.leaving[network.edges[step].to].iter();
            let parallel = leaving.find(|&&other| self.is_parallel(other, edge));
            if let Some(is_preferred) = parallel.and_then(|&other| self.is_preferred[other]) {
                return Some(Neighbour {
                    edges_apart: index + 1,
                    is_preferred,
                });
            }
        }
        None
    }

    /// The two-way edge that continues an edge with no turn.
    fn straight_on(&self, edge: usize) -> Option<usize> {
        let network = &self.graph.network;
        let mut onward = network.leaving[network.edges[edge].to].iter().copied();
        onward.find(|&next| self.is_parallel(edge, next) && self.opposite(next).is_some())
    }

    fn opposite(&self, edge: usize) -> Option<usize> {
        self.graph.network.opposite_of(edge)
    }

    fn is_parallel(&self, one: usize, other: usize) -> bool {
        self.graph.layout().turn_degrees(one, other) < PARALLEL_DEG
    }
}
