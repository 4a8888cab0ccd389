//! An order, or an update of one.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::{Action, Version};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub order_id: String,
    pub order_update_id: u32,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub node_id: String,
    pub sequence_id: u32,
    pub released: bool,
    pub node_position: Option<NodePosition>,
    pub actions: Vec<Action>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodePosition {
    pub x: f64,
    pub y: f64,
    pub theta: Option<f64>,
    pub map_id: String,
    /// A radius, and from 3.0 on an ellipse.
    #[serde(rename = "allowedDeviationXY")]
    pub allowed_deviation: Option<Value>,
    /// The schema of 2.0 spells it so, and its text as above.
    #[serde(rename = "allowedDeviationXy")]
    pub allowed_deviation_in_2_0: Option<f64>,
}

impl NodePosition {
    pub fn allow_deviation(&mut self, version: Version, meters: f64) {
        self.allowed_deviation = Some(match version {
            Version::V2_0 | Version::V2_1 => json!(meters),
            Version::V3_0 => json!({"a": meters, "b": meters, "theta": 0.0}),
        });
        self.allowed_deviation_in_2_0 = (version == Version::V2_0).then_some(meters);
    }

    /// Of an ellipse, the first half axis.
    pub fn allowed_meters(&self) -> Option<f64> {
        let Some(deviation) = &self.allowed_deviation else {
            return self.allowed_deviation_in_2_0;
        };
        deviation.as_f64().or(deviation["a"].as_f64())
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edge {
    pub edge_id: String,
    pub sequence_id: u32,
    pub released: bool,
    pub trajectory: Option<Trajectory>,
    pub actions: Vec<Action>,

    // Until 2.1.
    pub start_node_id: Option<String>,
    pub end_node_id: Option<String>,
    pub max_speed: Option<f64>,

    // From 3.0 on.
    pub maximum_speed: Option<f64>,
}

/// A NURBS curve.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trajectory {
    #[serde(default = "straight_pieces")]
    pub degree: u32,
    #[serde(default)]
    pub knot_vector: Vec<f64>,
    pub control_points: Vec<ControlPoint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ControlPoint {
    pub x: f64,
    pub y: f64,
}

fn straight_pieces() -> u32 {
    1
}

impl Trajectory {
    /// The polyline through two or more points.
    pub fn through(control_points: Vec<ControlPoint>) -> Self {
        let pieces = control_points.len().saturating_sub(1).max(1);
        let mut knot_vector = vec![0.0];
        knot_vector.extend((0..=pieces).map(|index| index as f64 / pieces as f64));
        knot_vector.push(1.0);
        Self {
            degree: straight_pieces(),
            knot_vector,
            control_points,
        }
    }

    pub fn is_polyline(&self) -> bool {
        self.degree == straight_pieces()
    }
}
