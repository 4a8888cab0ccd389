//! Turns a route's segments into the nodes and edges of an order, as one vehicle can follow them.
//!
//! A vehicle must keep to the line that traffic control has reserved. A line-guided one knows that
//! line. Another is sent it as a trajectory, or else as a node at each corner.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Vehicle;
use crate::{
    ElementId,
    map::{AT_NODE_METERS, Direction, Graph, Path, REVERSE_SUFFIX, Segment, Spot},
};

/// A line-guided vehicle that is this close to a node goes on from there.
const ON_LINE_METERS: f64 = 0.5;
/// No node is made for a shorter way to the node that an order has just come to.
const SAME_NODE_METERS: f64 = 0.5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrderNode {
    /// The name of the map's node, or one that is made up for a place off the nodes.
    pub name: String,
    /// Nodes have the even numbers, and the edges between them the odd ones.
    pub sequence_id: u32,
    pub spot: Spot,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_goal: bool,
    /// What leads to it. The first node has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edge: Option<OrderEdge>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrderEdge {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_speed_mps: Option<f64>,
    /// Where it bends between its two nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corners: Vec<Spot>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_trajectory: bool,
}

impl OrderNode {
    pub(crate) fn first(name: String, spot: Spot) -> Self {
        Self {
            name,
            sequence_id: 0,
            spot,
            heading_rad: None,
            is_goal: false,
            edge: None,
        }
    }

    fn followed_by(&self, name: String, spot: Spot, edge: OrderEdge) -> Self {
        Self {
            sequence_id: self.sequence_id + 2,
            edge: Some(edge),
            ..Self::first(name, spot)
        }
    }

    /// The same node once more. A released node can't be changed, so this is how it becomes a goal.
    pub(crate) fn repeated(&self) -> Self {
        let edge = OrderEdge {
            name: format!("{0} to {0}", self.name),
            max_speed_mps: None,
            corners: Vec::new(),
            has_trajectory: false,
        };
        self.followed_by(self.name.clone(), self.spot, edge)
    }

    /// The polyline from the node before it.
    pub fn line_from(&self, previous: &Self) -> Vec<Spot> {
        let mut line = vec![previous.spot];
        line.extend(self.edge.iter().flat_map(|edge| &edge.corners));
        line.push(self.spot);
        line
    }
}

pub(crate) struct NodeWriter<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) vehicle: &'a Vehicle,
}

impl NodeWriter<'_> {
    /// The node with which an order begins for a vehicle that stands at a spot.
    pub(crate) fn node_at(&self, spot: Spot) -> OrderNode {
        let tolerance_meters = if self.vehicle.is_line_guided() {
            ON_LINE_METERS
        } else {
            AT_NODE_METERS
        };
        if let Some(node_id) = self.graph.nearest(spot)
            && let Some(node) = self.graph.map.node(node_id)
            && let node_spot = self.graph.map.spot_of_node(node)
            && node_spot.distance(spot) <= tolerance_meters
        {
            return OrderNode::first(name_or_id(&node.name, node_id), node_spot);
        }
        OrderNode::first("start".into(), spot)
    }

    /// The nodes that lead on from one along a segment.
    pub(crate) fn nodes_along(&self, from: &OrderNode, segment: &Segment) -> Vec<OrderNode> {
        let is_interim = self.graph.is_interim(segment.to_node_id);
        if is_interim && self.vehicle.is_line_guided() {
            return Vec::new();
        }
        let end_name = match self.graph.map.node(segment.to_node_id) {
            Some(node) => name_or_id(&node.name, segment.to_node_id),
            None if is_interim => segment.to_node_id.to_string(),
            None => "goal".into(),
        };
        if end_name == from.name && segment.length_meters < SAME_NODE_METERS {
            return Vec::new();
        }

        let edge = self.edge_along(segment, &from.name, &end_name);
        if edge.corners.is_empty() || edge.has_trajectory || self.vehicle.is_line_guided() {
            return vec![from.followed_by(end_name, segment.end(), edge)];
        }

        let mut nodes: Vec<OrderNode> = Vec::new();
        let straight_edge = OrderEdge {
            corners: Vec::new(),
            ..edge.clone()
        };
        for (number, &corner) in (1..).zip(&edge.corners) {
            let name = format!("{}:{number}", edge.name);
            let previous = nodes.last().unwrap_or(from);
            nodes.push(previous.followed_by(name, corner, straight_edge.clone()));
        }
        let last_corner = nodes.last().unwrap_or(from);
        nodes.push(last_corner.followed_by(end_name, segment.end(), straight_edge));
        nodes
    }

    fn edge_along(&self, segment: &Segment, start_name: &str, end_name: &str) -> OrderEdge {
        let path = self.graph.map.path(segment.path_id);
        let mut name = match path {
            Some(path) => name_or_id(&path.name, segment.path_id),
            None => format!("{start_name} to {end_name}"),
        };
        // It knows the way back along a two-way path by the id that a LIF export gives that.
        if self.vehicle.is_line_guided() && segment.direction == Direction::Reverse {
            name.push_str(REVERSE_SUFFIX);
        }

        // A vehicle that is not sent interim nodes gets the whole path with its last stretch.
        let skips_interim_nodes =
            self.vehicle.is_line_guided() && self.graph.is_interim(segment.from_node_id);
        let line = match path {
            Some(path) if skips_interim_nodes => self.whole_line(path, segment),
            Some(_) | None => segment.checkpoints.clone(),
        };
        let corners = match line.as_slice() {
            [_start, corners @ .., _end] => corners.to_vec(),
            [_] | [] => Vec::new(),
        };
        // The limit of a path or a zone is always sent. A vehicle that can't keep it must refuse the
        // order.
        let has_own_limit = path.is_some_and(|path| path.speed_limit.is_some())
            || self.graph.network.speed_limit_along(&line) < f64::MAX;
        let states_speed = has_own_limit || !self.vehicle.has(|sheet| sheet.lacks_speed_limits);
        OrderEdge {
            name,
            max_speed_mps: states_speed.then_some(segment.speed_mps),
            has_trajectory: !corners.is_empty()
                && self.vehicle.has(|sheet| sheet.takes_trajectories),
            corners,
        }
    }

    /// The line of a path, in the direction and on the level of a stretch of it.
    fn whole_line(&self, path: &Path, stretch: &Segment) -> Vec<Spot> {
        let mut line = self.graph.map.polyline(path);
        if stretch.direction == Direction::Reverse {
            line.reverse();
        }
        let elevation = stretch.end().z;
        line.iter()
            .map(|spot| spot.at_elevation(elevation))
            .collect()
    }
}

fn name_or_id(name: &str, id: ElementId) -> String {
    if name.is_empty() {
        id.to_string()
    } else {
        name.to_owned()
    }
}
