//! A leg: what a robot drives from one position to the next, and what it holds meanwhile.

use std::sync::Arc;

use super::{
    ground::Size,
    layout::{Resource, passed_on_line},
    position::Position,
};
use crate::map::{
    AT_NODE_METERS, Constraints, Graph, Guard, Segment, Spot, Surroundings, ZoneIndex,
};

/// Even a leg of no length takes time, so that the order of the steps follows from their times.
const MIN_LEG_SECONDS: f64 = 0.01;

#[derive(Debug, Clone)]
pub(super) enum Leg {
    Edge(usize),
    /// A way onto a node, a last stretch, or what was granted on another version of the map.
    Line(Arc<LineLeg>),
}

#[derive(Debug)]
pub(super) struct LineLeg {
    segment: Segment,
    /// What a robot holds on the way, besides the node at the end.
    passed: Vec<Resource>,
    surroundings: Surroundings,
    end: Position,
}

impl Leg {
    /// The leg that drives a segment: its edge, if the map has that.
    pub(super) fn along(graph: &Graph, segment: Segment) -> Self {
        if let Some(edge) = graph.edge_of(&segment) {
            return Self::Edge(edge);
        }

        let end = Position::at(graph, segment.end());
        let line = &segment.checkpoints;
        let mut passed = passed_on_line(&graph.network, line, Size::DEFAULT, 0.0);
        if let Some(node) = end.node() {
            passed.remove(&Resource::Node(node));
        }
        Self::Line(Arc::new(LineLeg {
            surroundings: graph.network.surroundings_of_line(line, segment.path_id),
            segment,
            passed: passed.into_iter().collect(),
            end,
        }))
    }

    pub(super) fn edge(&self) -> Option<usize> {
        match self {
            Self::Edge(edge) => Some(*edge),
            Self::Line(_) => None,
        }
    }

    pub(super) fn is_edge(&self) -> bool {
        self.edge().is_some()
    }

    /// The polyline, in the order of travel.
    pub(super) fn line<'a>(&'a self, graph: &'a Graph) -> &'a [Spot] {
        match self {
            Self::Edge(edge) => &graph.network.edges[*edge].line,
            Self::Line(leg) => &leg.segment.checkpoints,
        }
    }

    pub(super) fn meters(&self, graph: &Graph) -> f64 {
        match self {
            Self::Edge(edge) => graph.network.edges[*edge].meters,
            Self::Line(leg) => leg.segment.length_meters,
        }
    }

    pub(super) fn end(&self, graph: &Graph) -> Position {
        match self {
            Self::Edge(edge) => Position::Node(graph.network.edges[*edge].to),
            Self::Line(leg) => leg.end.clone(),
        }
    }

    /// What a robot of the default size holds while it drives this, besides zones and the positions
    /// at both ends.
    pub(super) fn passed<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Resource> + 'a {
        let on_edge = self
            .edge()
            .into_iter()
            .flat_map(|edge| graph.layout().passed_on(edge));
        let on_line: &[Resource] = match self {
            Self::Edge(_) => &[],
            Self::Line(leg) => &leg.passed,
        };
        on_edge.chain(on_line.iter().copied())
    }

    pub(super) fn zones<'a>(&'a self, graph: &'a Graph) -> &'a [ZoneIndex] {
        match self {
            Self::Edge(edge) => graph.network.building.zones_of_edge(*edge),
            Self::Line(leg) => &leg.surroundings.zones,
        }
    }

    /// Whether it leads into one of its zones from outside. A ride counts, because it needs the
    /// lift to itself.
    pub(super) fn enters(&self, graph: &Graph, zone: ZoneIndex) -> bool {
        match self {
            Self::Edge(edge) => graph.network.enters(*edge, zone) || self.is_ride(graph),
            Self::Line(leg) => {
                let start = Position::at(graph, leg.segment.checkpoints[0]);
                !start.zones(graph).contains(&zone)
            }
        }
    }

    /// The devices that have to be ready for it.
    pub(super) fn guards<'a>(&'a self, graph: &'a Graph) -> &'a [Guard] {
        match self {
            Self::Edge(edge) => graph.network.building.guards_of_edge(*edge),
            Self::Line(leg) => &leg.surroundings.guards,
        }
    }

    pub(super) fn is_ride(&self, graph: &Graph) -> bool {
        let building = &graph.network.building;
        self.edge().is_some_and(|edge| building.is_ride(edge))
    }

    pub(super) fn begins_by_changing_level(&self, graph: &Graph) -> bool {
        match self.line(graph) {
            [first, second, ..] => !first.is_level_with(*second),
            [_] | [] => false,
        }
    }

    /// How long it takes, with the turn from the edge before.
    pub(super) fn seconds(
        &self,
        graph: &Graph,
        constraints: &Constraints,
        previous_edge: Option<usize>,
    ) -> f64 {
        match self {
            Self::Edge(edge) => {
                let driving = constraints.seconds_on(&graph.network.edges[*edge]);
                let turning = match previous_edge {
                    Some(previous) => graph.layout().turn_seconds(previous, *edge),
                    None => 0.0,
                };
                driving.max(MIN_LEG_SECONDS) + turning
            }
            Self::Line(leg) => leg.segment.seconds().max(MIN_LEG_SECONDS),
        }
    }

    pub(super) fn segment(&self, graph: &Graph, constraints: &Constraints) -> Segment {
        match self {
            Self::Edge(edge) => graph.segment(*edge, constraints),
            Self::Line(leg) => leg.segment.clone(),
        }
    }

    /// Whether a robot that drives the segment drives this leg.
    pub(super) fn is_driven_by(&self, graph: &Graph, segment: &Segment) -> bool {
        let line = self.line(graph);
        let are_close = |(own, other): (&Spot, &Spot)| own.distance(*other) <= AT_NODE_METERS;
        line.len() == segment.checkpoints.len()
            && line.iter().zip(&segment.checkpoints).all(are_close)
    }
}
