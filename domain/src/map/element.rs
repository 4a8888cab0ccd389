//! What a map is made of. Lengths are in m.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumIter, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{ElementId, Faults, UnknownWord, robot::HUGE};

const MAX_POLYLINE: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum PointType {
    PickDrop,
    Charge,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr, EnumIter)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ElementKind {
    Node,
    Path,
    Point,
    Anchor,
}

fn yes() -> bool {
    true
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Spot {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Node {
    #[serde(default)]
    pub name: String,
    pub x: f64,
    pub y: f64,
    #[serde(default = "yes")]
    pub is_active: bool,
    #[serde(default)]
    pub is_maintenance: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Path {
    #[serde(default)]
    pub name: String,
    pub from_node_id: ElementId,
    pub to_node_id: ElementId,
    #[serde(default)]
    pub two_way: bool,
    #[serde(default = "yes")]
    pub is_active: bool,
    #[serde(default)]
    pub is_maintenance: bool,
    /// In m/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit: Option<f64>,
    /// The driven length, if it is not that of the polyline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length_meters: Option<f64>,
    #[serde(default)]
    pub is_rest_path: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest_capacity: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest_dwell_policy: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_following_distance_meters: Option<f64>,
    /// The polyline. It may leave out the two nodes.
    #[serde(default)]
    pub points: Vec<Spot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

/// A place of work. Robots serve it from its attached node, or else from the nearest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = MapPoint)]
pub struct Point {
    #[serde(default)]
    pub name: String,
    pub r#type: PointType,
    pub x: f64,
    pub y: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached_node_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = QrAnchor)]
pub struct Anchor {
    pub qr_code: String,
    pub x: f64,
    pub y: f64,
    pub path_id: ElementId,
    pub distance_along_path: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Element {
    Node(Node),
    Path(Path),
    Point(Point),
    Anchor(Anchor),
}

impl From<crate::robot::Pose> for Spot {
    fn from(pose: crate::robot::Pose) -> Self {
        Self {
            x: pose.x,
            y: pose.y,
        }
    }
}

impl Node {
    pub fn new(name: impl Into<String>, x: f64, y: f64) -> Self {
        Self {
            name: name.into(),
            x,
            y,
            is_active: true,
            is_maintenance: false,
            metadata: None,
        }
    }

    pub fn spot(&self) -> Spot {
        Spot {
            x: self.x,
            y: self.y,
        }
    }
}

impl Path {
    /// Straight and one-way.
    pub fn new(name: impl Into<String>, from_node_id: ElementId, to_node_id: ElementId) -> Self {
        Self {
            name: name.into(),
            from_node_id,
            to_node_id,
            two_way: false,
            is_active: true,
            is_maintenance: false,
            speed_limit: None,
            length_meters: None,
            is_rest_path: false,
            rest_capacity: None,
            rest_dwell_policy: None,
            min_following_distance_meters: None,
            points: Vec::new(),
            metadata: None,
        }
    }

    /// From node to node, so that it follows a node that is moved. An end that dangles is left out.
    pub fn polyline(&self, from: Option<Spot>, to: Option<Spot>) -> Vec<Spot> {
        let inner = self
            .points
            .iter()
            .copied()
            .filter(|point| ![from, to].contains(&Some(*point)));
        from.into_iter().chain(inner).chain(to).collect()
    }

    pub fn length(&self, polyline: &[Spot]) -> f64 {
        self.length_meters
            .unwrap_or_else(|| super::line_length(polyline))
    }
}

impl Element {
    pub fn kind(&self) -> ElementKind {
        match self {
            Self::Node(_) => ElementKind::Node,
            Self::Path(_) => ElementKind::Path,
            Self::Point(_) => ElementKind::Point,
            Self::Anchor(_) => ElementKind::Anchor,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Node(Node { name, .. })
            | Self::Path(Path { name, .. })
            | Self::Point(Point { name, .. })
            | Self::Anchor(Anchor { qr_code: name, .. }) => name,
        }
    }

    pub fn is_in_maintenance(&self) -> bool {
        match self {
            Self::Node(Node { is_maintenance, .. }) | Self::Path(Path { is_maintenance, .. }) => {
                *is_maintenance
            }
            Self::Point(_) | Self::Anchor(_) => false,
        }
    }

    /// The elements that it refers to: the field, what kind it must be, and the id.
    pub(super) fn references(&self) -> Vec<(&'static str, ElementKind, ElementId)> {
        match self {
            Self::Node(_) => Vec::new(),
            Self::Path(path) => vec![
                ("fromNodeId", ElementKind::Node, path.from_node_id),
                ("toNodeId", ElementKind::Node, path.to_node_id),
            ],
            Self::Point(point) => Vec::from_iter(
                point
                    .attached_node_id
                    .map(|id| ("attachedNodeId", ElementKind::Node, id)),
            ),
            Self::Anchor(anchor) => vec![("pathId", ElementKind::Path, anchor.path_id)],
        }
    }

    pub fn check(&self, faults: &mut Faults) {
        if !self.name().is_empty() || self.kind() == ElementKind::Anchor {
            faults.name(
                if self.kind() == ElementKind::Anchor {
                    "/qrCode"
                } else {
                    "/name"
                },
                self.name(),
            );
        }
        match self {
            Self::Node(Node { x, y, .. })
            | Self::Point(Point { x, y, .. })
            | Self::Anchor(Anchor { x, y, .. }) => {
                faults.within("/x", *x, -HUGE..=HUGE);
                faults.within("/y", *y, -HUGE..=HUGE);
            }
            Self::Path(path) => {
                if path.from_node_id == path.to_node_id {
                    faults.add(
                        "/toNodeId",
                        "invalid_value",
                        "a path joins two different nodes",
                    );
                }
                faults.within("/speedLimit", path.speed_limit, 0.001..=HUGE);
                faults.within("/lengthMeters", path.length_meters, 0.0..=HUGE);
                faults.within(
                    "/minFollowingDistanceMeters",
                    path.min_following_distance_meters,
                    0.0..=HUGE,
                );
                faults.at_most("/points", path.points.len(), MAX_POLYLINE);
                path.points
                    .iter()
                    .flat_map(|point| [point.x, point.y])
                    .for_each(|value| faults.within("/points", value, -HUGE..=HUGE));
            }
        }
        if let Self::Anchor(anchor) = self {
            faults.within("/distanceAlongPath", anchor.distance_along_path, 0.0..=HUGE);
        }
    }
}
