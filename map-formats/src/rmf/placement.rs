//! Turns the coordinates of one level into metres on the map.

use geo::{Bearing, Distance, Geodesic};
use retrace_domain::{
    Refusal,
    map::{FloorPlan, Spot},
};

use super::document::{Building, Level};
use crate::{builder::LayoutBuilder, invalid_file};

#[derive(Clone, Copy)]
pub(super) enum Placement {
    Meters,
    Pixels(Drawing),
    /// Longitudes and latitudes become metres east and north of an origin.
    Degrees {
        origin: geo::Point,
    },
}

/// Where the image of a level lies. Its y axis points down.
#[derive(Clone, Copy)]
pub(super) struct Drawing {
    origin: Spot,
    meters_per_pixel: f64,
    rotation_rad: f64,
}

/// A fiducial in an image, and where it has to come to lie.
struct Match {
    pixel: Spot,
    spot: Spot,
}

impl Placement {
    pub(super) fn of(
        building: &Building,
        level_name: &str,
        builder: &mut LayoutBuilder,
    ) -> Result<Self, Refusal> {
        match building.coordinate_system.to_lowercase().as_str() {
            "" | "reference_image" => Drawing::of(building, level_name, builder).map(Self::Pixels),
            "cartesian_meters" => Ok(Self::Meters),
            "wgs84" => {
                let origin = south_west_corner(building)?;
                let warning = format!(
                    "The file's own projection was left out, so x and y are metres east and north \
                     of longitude {} and latitude {}",
                    origin.x(),
                    origin.y()
                );
                builder.warn(&warning, level_name);
                Ok(Self::Degrees { origin })
            }
            other => {
                let detail =
                    format!("\"{other}\" is not reference_image, cartesian_meters or wgs84");
                Err(Refusal::invalid(
                    "/coordinate_system",
                    "invalid_value",
                    detail,
                ))
            }
        }
    }

    pub(super) fn spot_of(self, position: Spot) -> Spot {
        match self {
            Self::Meters => position,
            Self::Pixels(drawing) => drawing.spot_of(position),
            Self::Degrees { origin } => {
                let place = geo::Point::new(position.x, position.y);
                let meters = Geodesic.distance(origin, place);
                let from_north_rad = Geodesic.bearing(origin, place).to_radians();
                Spot::new(meters * from_north_rad.sin(), meters * from_north_rad.cos())
            }
        }
    }

    /// The image itself is not in the file, and is uploaded later.
    pub(super) fn floor_plan(self) -> Option<FloorPlan> {
        let Self::Pixels(drawing) = self else {
            return None;
        };
        Some(FloorPlan {
            origin: drawing.origin,
            meters_per_pixel: drawing.meters_per_pixel,
            rotation_rad: drawing.rotation_rad,
            image_sha256: None,
        })
    }
}

impl Drawing {
    /// The reference level is scaled by its measurements, and the others are laid over it.
    fn of(
        building: &Building,
        level_name: &str,
        builder: &mut LayoutBuilder,
    ) -> Result<Self, Refusal> {
        let (reference_name, reference_level) = reference_level(building)?;
        let reference = Self::measured(reference_level).ok_or_else(|| {
            let pointer = format!("/levels/{reference_name}/measurements");
            let detail = "the level needs a measurement, or nothing says how large a pixel is";
            Refusal::invalid(&pointer, "missing_field", detail)
        })?;
        if level_name == reference_name {
            return Ok(reference);
        }

        let level = &building.levels[level_name];
        let mut matches = Vec::new();
        for own in &level.fiducials {
            let mut others = reference_level.fiducials.iter();
            if let Some(other) = others.find(|other| other.name == own.name) {
                matches.push(Match {
                    pixel: own.position,
                    spot: reference.spot_of(other.position),
                });
            }
        }
        if let Some(aligned) = Self::fitted_to(&matches) {
            return Ok(aligned);
        }

        let warning = "A level was not aligned, because it shares no two fiducials with the first";
        builder.warn(warning, level_name);
        Ok(Self::measured(level).unwrap_or(reference))
    }

    /// By the mean of a level's measurements.
    fn measured(level: &Level) -> Option<Self> {
        let mut scales = Vec::new();
        for measurement in &level.measurements {
            let start = level.vertices.get(measurement.start)?.position;
            let end = level.vertices.get(measurement.end)?.position;
            let meters: f64 = measurement.params.text("distance")?.parse().ok()?;
            scales.push(meters / start.distance(end));
        }

        let meters_per_pixel = scales.iter().sum::<f64>() / scales.len() as f64;
        is_scale(meters_per_pixel).then_some(Self {
            origin: Spot::default(),
            meters_per_pixel,
            rotation_rad: 0.0,
        })
    }

    /// The scale, turn and shift with the least squared error. It takes two matches.
    fn fitted_to(matches: &[Match]) -> Option<Self> {
        let pixel_centre = centre_of(matches, |one| one.pixel);
        let spot_centre = centre_of(matches, |one| one.spot);

        let mut spread = 0.0;
        let mut along = 0.0;
        let mut across = 0.0;
        for Match { pixel, spot } in matches {
            let from = Spot::new(pixel.x - pixel_centre.x, pixel_centre.y - pixel.y);
            let to = Spot::new(spot.x - spot_centre.x, spot.y - spot_centre.y);
            spread += from.x * from.x + from.y * from.y;
            along += from.x * to.x + from.y * to.y;
            across += from.x * to.y - from.y * to.x;
        }

        let unshifted = Self {
            origin: Spot::default(),
            meters_per_pixel: along.hypot(across) / spread,
            rotation_rad: across.atan2(along),
        };
        let centre = unshifted.spot_of(pixel_centre);
        is_scale(unshifted.meters_per_pixel).then_some(Self {
            origin: Spot::new(spot_centre.x - centre.x, spot_centre.y - centre.y),
            ..unshifted
        })
    }

    fn spot_of(self, pixel: Spot) -> Spot {
        let right = pixel.x * self.meters_per_pixel;
        let up = -pixel.y * self.meters_per_pixel;
        let (sin, cos) = self.rotation_rad.sin_cos();
        Spot::new(
            self.origin.x + right * cos - up * sin,
            self.origin.y + right * sin + up * cos,
        )
    }
}

/// With its name.
pub(super) fn reference_level(building: &Building) -> Result<(&String, &Level), Refusal> {
    let Some(name) = &building.reference_level_name else {
        let first = building.levels.first();
        return first.ok_or_else(|| invalid_file("map_empty", "the building has no levels"));
    };
    let level = building.levels.get_key_value(name);
    level.ok_or_else(|| unknown_level("/reference_level_name", name))
}

pub(super) fn unknown_level(pointer: &str, name: &str) -> Refusal {
    let detail = format!("the building has no level \"{name}\"");
    Refusal::invalid(pointer, "unknown_level", detail)
}

/// Of all vertices of a building in degrees.
fn south_west_corner(building: &Building) -> Result<geo::Point, Refusal> {
    let mut corner: geo::Point = geo::Point::new(180.0, 90.0);
    for (level_name, level) in &building.levels {
        for (index, vertex) in level.vertices.iter().enumerate() {
            let Spot { x, y, .. } = vertex.position;
            if !(-180.0..=180.0).contains(&x) || !(-90.0..=90.0).contains(&y) {
                let pointer = format!("/levels/{level_name}/vertices/{index}");
                let detail = format!("{x} and {y} are no longitude and latitude");
                return Err(Refusal::invalid(&pointer, "out_of_range", detail));
            }
            corner = geo::Point::new(corner.x().min(x), corner.y().min(y));
        }
    }
    Ok(corner)
}

fn centre_of(matches: &[Match], place_of: fn(&Match) -> Spot) -> Spot {
    let count = matches.len() as f64;
    let sum_of_x: f64 = matches.iter().map(|one| place_of(one).x).sum();
    let sum_of_y: f64 = matches.iter().map(|one| place_of(one).y).sum();
    Spot::new(sum_of_x / count, sum_of_y / count)
}

fn is_scale(meters_per_pixel: f64) -> bool {
    meters_per_pixel.is_finite() && meters_per_pixel > 0.0
}
