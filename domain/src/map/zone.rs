//! A zone: a part of a map that has rules of its own.

use geo::{Intersects, LineString, Polygon, Validation};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Spot, constraints::SPEED_RANGE_MPS, element::COORDINATE_RANGE_METERS};
use crate::{ElementId, Faults};

const MIN_CORNERS: usize = 3;
const MAX_CORNERS: usize = 1000;
const MAX_ELEMENTS: usize = 100_000;
const MAX_CAPACITY: f64 = 10_000.0;

/// It has either a `polygon` or `elementIds`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapZone)]
pub struct Zone {
    pub name: String,
    /// Its corners, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub polygon: Vec<Spot>,
    /// The name of the polygon's level. With none, that is at the elevation 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// Nodes, paths and points.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub element_ids: Vec<ElementId>,
    /// How many robots may be in it at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<u32>,
    /// In m/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit: Option<f64>,
    /// A robot is let in only when its way out is free.
    #[serde(default)]
    #[schema(default = false)]
    pub no_stopping: bool,
    /// Only robots that have come in by the same path are in it together.
    #[serde(default)]
    #[schema(default = false)]
    pub single_direction: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

/// A polygon on one level.
#[derive(Debug)]
pub struct Area {
    polygon: Polygon,
    elevation_meters: f64,
}

impl Zone {
    pub(super) fn check(&self, faults: &mut Faults) {
        faults.check_name("/name", &self.name);
        faults.check_length("/elementIds", self.element_ids.len(), MAX_ELEMENTS);
        faults.check_range(
            "/capacity",
            self.capacity.map(f64::from),
            1.0..=MAX_CAPACITY,
        );
        faults.check_range("/speedLimit", self.speed_limit, SPEED_RANGE_MPS);

        if self.polygon.is_empty() == self.element_ids.is_empty() {
            faults.add(
                "/polygon",
                "invalid_value",
                "give either polygon or elementIds",
            );
        } else if let Some(flaw) = self.flaw_of_polygon() {
            faults.add("/polygon", "invalid_polygon", flaw);
        }
    }

    fn flaw_of_polygon(&self) -> Option<String> {
        if self.polygon.is_empty() {
            return None;
        }
        if !(MIN_CORNERS..=MAX_CORNERS).contains(&self.polygon.len()) {
            return Some(format!(
                "a polygon has {MIN_CORNERS} to {MAX_CORNERS} corners"
            ));
        }
        let mut coordinates = self.polygon.iter().flat_map(|corner| [corner.x, corner.y]);
        if !coordinates.all(|coordinate| COORDINATE_RANGE_METERS.contains(&coordinate)) {
            return Some("a corner is far off any map".into());
        }

        let polygon = Polygon::new(line_string(&self.polygon), Vec::new());
        if !polygon.is_valid() || geo::Area::unsigned_area(&polygon) == 0.0 {
            return Some("its sides must enclose an area, and not cross each other".into());
        }
        None
    }

    /// `None` for a zone that lists its elements.
    pub fn area(&self, elevation_meters: f64) -> Option<Area> {
        if self.polygon.is_empty() {
            return None;
        }
        Some(Area {
            polygon: Polygon::new(line_string(&self.polygon), Vec::new()),
            elevation_meters,
        })
    }
}

impl Area {
    /// Its border counts.
    pub fn contains(&self, spot: Spot) -> bool {
        let point = geo::Point::new(spot.x, spot.y);
        spot.z == self.elevation_meters && self.polygon.intersects(&point)
    }

    pub(crate) fn is_touched_by(&self, line: &[Spot]) -> bool {
        line.windows(2).any(|piece| {
            piece[0].z == self.elevation_meters && self.polygon.intersects(&line_string(piece))
        })
    }

    /// Two opposite corners of the box around it.
    pub(super) fn bounds(&self) -> [Spot; 2] {
        let bounds = geo::BoundingRect::bounding_rect(&self.polygon);
        let corners = bounds.map_or_else(Default::default, |bounds| [bounds.min(), bounds.max()]);
        corners.map(|corner| Spot::new(corner.x, corner.y).at_elevation(self.elevation_meters))
    }
}

fn line_string(spots: &[Spot]) -> LineString {
    spots.iter().map(|spot| (spot.x, spot.y)).collect()
}
