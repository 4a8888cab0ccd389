//! The levels of a building. Other elements name theirs, and geometry knows one by its elevation.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Element, ElementKind, MapVersion, Node, Point, Spot,
    element::{COORDINATE_RANGE_METERS, is_same_name},
};
use crate::{Faults, Refusal};

const ELEVATION_RANGE_METERS: RangeInclusive<f64> = -10_000.0..=10_000.0;
const PIXEL_RANGE_METERS: RangeInclusive<f64> = 1e-6..=1000.0;

// One floor of a building.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapLevel)]
pub struct Level {
    pub name: String,
    /// No two levels of a map have the same.
    #[serde(default)]
    #[schema(default = 0.0)]
    pub elevation_meters: f64,
    /// The `mapId` that a VDA 5050 vehicle reports there, if that is not the level's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor_plan: Option<FloorPlan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

/// Where a level's image lies on the map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FloorPlan {
    // The top left corner of the image.
    pub origin: Spot,
    pub meters_per_pixel: f64,
    /// Counter-clockwise, about the origin.
    #[serde(default)]
    #[schema(default = 0.0)]
    pub rotation_rad: f64,
    /// The SHA-256 of the image, once that has been uploaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_sha256: Option<String>,
}

impl Level {
    pub fn new(name: impl Into<String>, elevation_meters: f64) -> Self {
        Self {
            name: name.into(),
            elevation_meters,
            map_id: None,
            floor_plan: None,
            metadata: None,
        }
    }

    pub fn map_id(&self) -> &str {
        self.map_id.as_deref().unwrap_or(&self.name)
    }

    pub(super) fn check(&self, faults: &mut Faults) {
        faults.check_name("/name", &self.name);
        if let Some(map_id) = &self.map_id {
            faults.check_name("/mapId", map_id);
        }
        faults.check_range(
            "/elevationMeters",
            self.elevation_meters,
            ELEVATION_RANGE_METERS,
        );

        let Some(plan) = &self.floor_plan else {
            return;
        };
        for coordinate in [plan.origin.x, plan.origin.y] {
            faults.check_range("/floorPlan/origin", coordinate, COORDINATE_RANGE_METERS);
        }
        faults.check_range(
            "/floorPlan/metersPerPixel",
            plan.meters_per_pixel,
            PIXEL_RANGE_METERS,
        );
        faults.check_range(
            "/floorPlan/rotationRad",
            plan.rotation_rad,
            COORDINATE_RANGE_METERS,
        );
    }
}

impl MapVersion {
    pub fn levels(&self) -> impl Iterator<Item = &Level> {
        let elements = self.of_kind(ElementKind::Level).values();
        elements.filter_map(|element| match element {
            Element::Level(level) => Some(level),
            _ => None,
        })
    }

    pub fn level_named(&self, name: &str) -> Option<&Level> {
        self.levels().find(|level| is_same_name(&level.name, name))
    }

    /// The level that a vehicle is on, if only one has the `mapId` that it reports.
    pub(crate) fn level_with_map_id(&self, map_id: &str) -> Option<&Level> {
        let mut levels = self
            .levels()
            .filter(|level| is_same_name(level.map_id(), map_id));
        let first = levels.next()?;
        levels.next().is_none().then_some(first)
    }

    /// `pointer` is where the name stands in a request.
    pub fn require_level(&self, pointer: &str, name: &str) -> Result<&Level, Refusal> {
        self.level_named(name).ok_or_else(|| {
            let detail = format!("the map has no level \"{name}\"");
            Refusal::invalid(pointer, "unknown_level", detail)
        })
    }

    pub fn level_at(&self, elevation_meters: f64) -> Option<&Level> {
        self.levels()
            .find(|level| level.elevation_meters == elevation_meters)
    }

    /// It is 0 for what names no level.
    pub fn elevation_of(&self, level: Option<&str>) -> f64 {
        let level = level.and_then(|name| self.level_named(name));
        level.map_or(0.0, |level| level.elevation_meters)
    }

    /// Where a node is, on its level.
    pub fn spot_of_node(&self, node: &Node) -> Spot {
        let elevation = self.elevation_of(node.level.as_deref());
        node.spot().at_elevation(elevation)
    }

    /// That of its attached node, or else its own.
    pub fn level_of_point<'a>(&'a self, point: &'a Point) -> Option<&'a str> {
        match point.attached_node_id.and_then(|id| self.node(id)) {
            Some(node) => node.level.as_deref(),
            None => point.level.as_deref(),
        }
    }

    /// Where a point is, on its level.
    pub fn spot_of_point(&self, point: &Point) -> Spot {
        let elevation = self.elevation_of(self.level_of_point(point));
        point.spot().at_elevation(elevation)
    }
}
