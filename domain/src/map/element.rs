//! What a map is made of: nodes, the paths between them, points of work and QR anchors. Levels,
//! zones and devices have files of their own. Lengths are in m.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumIter, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Device, Level, Spot, Zone, constraints::SPEED_RANGE_MPS, line_length};
use crate::{ElementId, Faults, UnknownWord, mission::Call, robot::MAX_MAGNITUDE};

const MAX_POLYLINE_POINTS: usize = 10_000;
const MAX_VEHICLE_TYPES: usize = 100;
pub(super) const COORDINATE_RANGE_METERS: RangeInclusive<f64> = -MAX_MAGNITUDE..=MAX_MAGNITUDE;
const LENGTH_RANGE_METERS: RangeInclusive<f64> = 0.0..=MAX_MAGNITUDE;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr, EnumIter, ToSchema)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ElementKind {
    Node,
    Path,
    Point,
    Anchor,
    Level,
    Zone,
    Device,
}

// A place where paths meet, and where a robot can stop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    #[serde(default)]
    pub name: String,
    pub x: f64,
    pub y: f64,
    #[serde(default = "active_by_default")]
    #[schema(default = true)]
    pub is_active: bool,
    #[serde(default)]
    #[schema(default = false)]
    pub is_maintenance: bool,
    /// An idle robot that leaves a station goes here first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(default = false)]
    pub is_parking: bool,
    /// The name of its level. With none, it is at the elevation 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// If there are any, only robots of these types come here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vehicle_types: Vec<String>,
    /// Beside those of `vehicleTypes`, robots that have no type come here too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(default = false)]
    pub allows_untyped: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

// What robots drive along from one node to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Path {
    #[serde(default)]
    pub name: String,
    pub from_node_id: ElementId,
    pub to_node_id: ElementId,
    #[serde(default)]
    #[schema(default = false)]
    pub two_way: bool,
    #[serde(default = "active_by_default")]
    #[schema(default = true)]
    pub is_active: bool,
    #[serde(default)]
    #[schema(default = false)]
    pub is_maintenance: bool,
    /// In m/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit: Option<f64>,
    /// The driven length, if it is not that of the polyline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length_meters: Option<f64>,
    // A robot that makes way prefers a node that only rest paths touch.
    #[serde(default)]
    #[schema(default = false)]
    pub is_rest_path: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest_capacity: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest_dwell_policy: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_following_distance_meters: Option<f64>,
    /// If there are any, only robots of these types drive it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vehicle_types: Vec<String>,
    /// Beside those of `vehicleTypes`, robots that have no type drive it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(default = false)]
    pub allows_untyped: bool,
    /// No robot that is wider drives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_width_meters: Option<f64>,
    /// The polyline. It may leave out the two nodes.
    #[serde(default)]
    pub points: Vec<Spot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

/// A place of work. Robots serve it from its attached node, or else from the nearest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapPoint)]
pub struct Point {
    #[serde(default)]
    pub name: String,
    pub r#type: PointType,
    pub x: f64,
    pub y: f64,
    /// Which way a robot faces there. Offsets from the point are measured along it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached_node_id: Option<ElementId>,
    /// The name of its level, if it has no attached node to take that from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    // A transport runs these there, in place of closing and opening the grip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Call>)]
    pub pick_mission: Option<Box<Call>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Call>)]
    pub drop_mission: Option<Box<Call>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

// A QR code at a known place on a path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Element {
    Node(Node),
    Path(Path),
    Point(Point),
    Anchor(Anchor),
    Level(Level),
    Zone(Zone),
    Device(Device),
}

/// A field of one element that holds the id of another.
pub(super) struct Reference {
    /// The name of the field in JSON.
    pub(super) field: &'static str,
    /// The other element must be of one of these.
    pub(super) kinds: &'static [ElementKind],
    pub(super) id: ElementId,
}

fn active_by_default() -> bool {
    true
}

impl Node {
    pub fn new(name: impl Into<String>, x: f64, y: f64) -> Self {
        Self {
            name: name.into(),
            x,
            y,
            is_active: true,
            is_maintenance: false,
            is_parking: false,
            level: None,
            vehicle_types: Vec::new(),
            allows_untyped: false,
            metadata: None,
        }
    }

    pub fn spot(&self) -> Spot {
        Spot::new(self.x, self.y)
    }
}

impl Path {
    /// A straight, one-way path.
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
            vehicle_types: Vec::new(),
            allows_untyped: false,
            max_width_meters: None,
            points: Vec::new(),
            metadata: None,
        }
    }

    /// The line from node to node, so that it follows a node that is moved. An end whose node is
    /// missing is left out.
    pub fn polyline(&self, from: Option<Spot>, to: Option<Spot>) -> Vec<Spot> {
        let is_an_end = |point: Spot| from == Some(point) || to == Some(point);
        let corners = self
            .points
            .iter()
            .map(|point| point.at_elevation(0.0))
            .filter(|&point| !is_an_end(point));
        from.into_iter().chain(corners).chain(to).collect()
    }

    /// The driven length: the one that is stated, or else that of the polyline.
    pub fn length(&self, polyline: &[Spot]) -> f64 {
        self.length_meters.unwrap_or_else(|| line_length(polyline))
    }

    fn check(&self, faults: &mut Faults) {
        check_optional_name(&self.name, faults);
        if self.from_node_id == self.to_node_id {
            faults.add(
                "/toNodeId",
                "invalid_value",
                "a path joins two different nodes",
            );
        }

        faults.check_range("/speedLimit", self.speed_limit, SPEED_RANGE_MPS);
        faults.check_range("/lengthMeters", self.length_meters, LENGTH_RANGE_METERS);
        faults.check_range(
            "/minFollowingDistanceMeters",
            self.min_following_distance_meters,
            LENGTH_RANGE_METERS,
        );

        let max_width_meters = self.max_width_meters;
        faults.check_range("/maxWidthMeters", max_width_meters, LENGTH_RANGE_METERS);
        check_vehicle_types(&self.vehicle_types, faults);

        faults.check_length("/points", self.points.len(), MAX_POLYLINE_POINTS);
        for point in &self.points {
            faults.check_range("/points", point.x, COORDINATE_RANGE_METERS);
            faults.check_range("/points", point.y, COORDINATE_RANGE_METERS);
        }
    }
}

impl Point {
    pub fn new(name: impl Into<String>, point_type: PointType, spot: Spot) -> Self {
        Self {
            name: name.into(),
            r#type: point_type,
            x: spot.x,
            y: spot.y,
            heading_rad: None,
            attached_node_id: None,
            level: None,
            pick_mission: None,
            drop_mission: None,
            metadata: None,
        }
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        is_same_name(&self.name, name)
    }

    pub fn spot(&self) -> Spot {
        Spot::new(self.x, self.y)
    }
}

impl Anchor {
    pub fn spot(&self) -> Spot {
        Spot::new(self.x, self.y)
    }
}

impl Element {
    pub fn kind(&self) -> ElementKind {
        match self {
            Self::Node(_) => ElementKind::Node,
            Self::Path(_) => ElementKind::Path,
            Self::Point(_) => ElementKind::Point,
            Self::Anchor(_) => ElementKind::Anchor,
            Self::Level(_) => ElementKind::Level,
            Self::Zone(_) => ElementKind::Zone,
            Self::Device(_) => ElementKind::Device,
        }
    }

    /// An anchor goes by its QR code.
    pub fn name(&self) -> &str {
        match self {
            Self::Node(node) => &node.name,
            Self::Path(path) => &path.name,
            Self::Point(point) => &point.name,
            Self::Anchor(anchor) => &anchor.qr_code,
            Self::Level(level) => &level.name,
            Self::Zone(zone) => &zone.name,
            Self::Device(device) => &device.name,
        }
    }

    pub fn is_in_maintenance(&self) -> bool {
        match self {
            Self::Node(node) => node.is_maintenance,
            Self::Path(path) => path.is_maintenance,
            Self::Point(_) | Self::Anchor(_) | Self::Level(_) | Self::Zone(_) | Self::Device(_) => {
                false
            }
        }
    }

    /// The level that it says it is on.
    pub(super) fn level(&self) -> Option<&str> {
        match self {
            Self::Node(node) => node.level.as_deref(),
            Self::Point(point) => point.level.as_deref(),
            Self::Zone(zone) => zone.level.as_deref(),
            Self::Path(_) | Self::Anchor(_) | Self::Level(_) | Self::Device(_) => None,
        }
    }

    /// The other elements that this one refers to.
    pub(super) fn references(&self) -> Vec<Reference> {
        use ElementKind::{Node, Path, Point};
        let to = |field, kinds: &'static [ElementKind]| move |id| Reference { field, kinds, id };
        match self {
            Self::Node(_) | Self::Level(_) => Vec::new(),
            Self::Path(path) => vec![
                to("fromNodeId", &[Node])(path.from_node_id),
                to("toNodeId", &[Node])(path.to_node_id),
            ],
            Self::Point(point) => {
                Vec::from_iter(point.attached_node_id.map(to("attachedNodeId", &[Node])))
            }
            Self::Anchor(anchor) => vec![to("pathId", &[Path])(anchor.path_id)],
            Self::Zone(zone) => {
                let ids = zone.element_ids.iter().copied();
                ids.map(to("elementIds", &[Node, Path, Point])).collect()
            }
            Self::Device(device) => {
                let paths = device.path_ids.iter().copied().map(to("pathIds", &[Path]));
                let point = device.point_id.map(to("pointId", &[Point]));
                paths.chain(point).collect()
            }
        }
    }

    /// Checks the element's own fields. What it refers to is checked when its map is published.
    pub fn check(&self, faults: &mut Faults) {
        match self {
            Self::Node(node) => {
                check_optional_name(&node.name, faults);
                check_position(node.x, node.y, faults);
                check_vehicle_types(&node.vehicle_types, faults);
            }
            Self::Path(path) => path.check(faults),
            Self::Point(point) => {
                check_optional_name(&point.name, faults);
                check_position(point.x, point.y, faults);
                faults.check_range("/headingRad", point.heading_rad, COORDINATE_RANGE_METERS);
            }
            Self::Anchor(anchor) => {
                faults.check_name("/qrCode", &anchor.qr_code);
                check_position(anchor.x, anchor.y, faults);
                faults.check_range(
                    "/distanceAlongPath",
                    anchor.distance_along_path,
                    LENGTH_RANGE_METERS,
                );
            }
            Self::Level(level) => level.check(faults),
            Self::Zone(zone) => zone.check(faults),
            Self::Device(device) => device.check(faults),
        }
    }
}

/// Letter case and the space around a name do not count. An element with no name is never meant.
pub(crate) fn is_same_name(own: &str, given: &str) -> bool {
    let own_letters = own.trim().chars().flat_map(char::to_lowercase);
    let given_letters = given.trim().chars().flat_map(char::to_lowercase);
    !own.is_empty() && own_letters.eq(given_letters)
}

fn check_optional_name(name: &str, faults: &mut Faults) {
    if !name.is_empty() {
        faults.check_name("/name", name);
    }
}

fn check_position(x: f64, y: f64, faults: &mut Faults) {
    faults.check_range("/x", x, COORDINATE_RANGE_METERS);
    faults.check_range("/y", y, COORDINATE_RANGE_METERS);
}

fn check_vehicle_types(vehicle_types: &[String], faults: &mut Faults) {
    faults.check_length("/vehicleTypes", vehicle_types.len(), MAX_VEHICLE_TYPES);
    for vehicle_type in vehicle_types {
        faults.check_name("/vehicleTypes", vehicle_type);
    }
}
