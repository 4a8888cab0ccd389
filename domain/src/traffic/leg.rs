//! A leg: what a robot drives from one position to the next, and what it holds meanwhile.

use std::sync::Arc;

use super::{
    layout::{Resource, passed_on_line},
    position::Position,
};
use crate::map::{AT_NODE_METERS, Constraints, Graph, Segment, Spot};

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
    end: Position,
}

impl Leg {
    /// The leg that drives a segment: its edge, if the map has that.
    pub(super) fn along(graph: &Graph, segment: Segment) -> Self {
        if let Some(edge) = graph.edge_of(&segment) {
            return Self::Edge(edge);
        }

        let end = Position::at(graph, segment.end());
        let mut passed = passed_on_line(&graph.network, &segment.checkpoints);
        if let Some(node) = end.node() {
            passed.remove(&Resource::Node(node));
        }
        Self::Line(Arc::new(LineLeg {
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

    /// What a robot holds while it drives this, besides the positions at both ends.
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

    /// What must be free before a robot may start along this.
    pub(super) fn needs<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Resource> + 'a {
        let end_node = self.end(graph).node().map(Resource::Node);
        self.passed(graph).chain(end_node)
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
