//! Where a robot can stand, and the legs that it drives between two such positions.

use std::sync::Arc;

use super::layout::{Resource, edges_blocked_from, passed_on_line};
use crate::map::{AT_NODE_METERS, Constraints, Graph, Segment, Spot};

#[derive(Debug, Clone)]
pub(super) enum Position {
    Node(usize),
    /// On a path between two nodes, or off the paths.
    OffNode(Arc<OffNode>),
}

#[derive(Debug)]
pub(super) struct OffNode {
    pub(super) spot: Spot,
    pub(super) blocked_edges: Vec<usize>,
}

impl Position {
    pub(super) fn at(graph: &Graph, spot: Spot) -> Self {
        let nearest = graph.network.nearest_node(spot);
        match nearest
            .filter(|&node| graph.network.nodes[node].spot.distance(spot) <= AT_NODE_METERS)
        {
            Some(node) => Self::Node(node),
            None => Self::off_node(graph, spot),
        }
    }

    pub(super) fn off_node(graph: &Graph, spot: Spot) -> Self {
        Self::OffNode(Arc::new(OffNode {
            spot,
            blocked_edges: edges_blocked_from(&graph.network, spot),
        }))
    }

    pub(super) fn node(&self) -> Option<usize> {
        match self {
            Self::Node(node) => Some(*node),
            Self::OffNode(_) => None,
        }
    }

    pub(super) fn spot(&self, graph: &Graph) -> Spot {
        match self {
            Self::Node(node) => graph.network.nodes[*node].spot,
            Self::OffNode(off) => off.spot,
        }
    }

    pub(super) fn blocked_edges(&self) -> &[usize] {
        match self {
            Self::Node(_) => &[],
            Self::OffNode(off) => &off.blocked_edges,
        }
    }

    /// What a robot holds while it stands here.
    pub(super) fn resources(&self) -> impl Iterator<Item = Resource> {
        let verges = self
            .blocked_edges()
            .iter()
            .map(|&edge| Resource::Verge(edge));
        self.node().map(Resource::Node).into_iter().chain(verges)
    }
}

#[derive(Debug, Clone)]
pub(super) enum Leg {
    Edge(usize),
    /// A way onto a node, a last stretch, or what was granted on another version of the map.
    Line(Arc<LineLeg>),
}

#[derive(Debug)]
pub(super) struct LineLeg {
    segment: Segment,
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
        self.passed(graph)
            .chain(self.end(graph).node().map(Resource::Node))
    }

    /// How long it takes, with the turn from the edge before.
    pub(super) fn seconds(
        &self,
        graph: &Graph,
        constraints: &Constraints,
        after_edge: Option<usize>,
    ) -> f64 {
        const SHORTEST: f64 = 0.01;
        match self {
            Self::Edge(index) => {
                let edge = &graph.network.edges[*index];
                let turning =
                    after_edge.map_or(0.0, |before| graph.layout().turn_seconds(before, *index));
                (edge.meters / constraints.speed(edge)).max(SHORTEST) + turning
            }
            Self::Line(leg) => leg.segment.seconds().max(SHORTEST),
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
