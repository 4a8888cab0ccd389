//! Spots and polylines on the levels of a map. A polyline is a slice of spots, and a *piece* is the
//! straight line between two that follow each other. Lengths are in m.
//!
//! Spots on different levels are farther apart than any two on one. A piece lies on one level, or
//! else goes straight up or down, and then has no length.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::robot::Pose;

/// Two distances that differ by less than this are the same.
pub(super) const ROUNDING_METERS: f64 = 0.01;
/// Stands in for a length of zero in a division.
const MIN_DIVISOR: f64 = 1e-12;
/// Is added to the distance between two spots on different levels.
const LEVELS_APART_METERS: f64 = 1e9;
/// In an R-tree, elevations are stretched by this much, which puts any two levels that far apart.
const ELEVATION_STRETCH: f64 = 1e12;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spot {
    pub x: f64,
    pub y: f64,
    /// The elevation of its level. It is left out where that is 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schema(read_only, default = 0.0)]
    pub z: f64,
}

pub(super) fn is_zero(number: &f64) -> bool {
    *number == 0.0
}

/// The place on a polyline that is nearest to a spot.
#[derive(Debug, Clone, Copy)]
pub struct Projection {
    /// That nearest place.
    pub foot: Spot,
    /// From the spot to the foot.
    pub distance: f64,
    /// How much of the polyline lies before the foot, from 0 to 1.
    pub share: f64,
    /// The index of the first corner after the foot.
    next_corner: usize,
}

impl From<Pose> for Spot {
    fn from(pose: Pose) -> Self {
        Self::new(pose.x, pose.y)
    }
}

impl Spot {
    /// A spot at the elevation 0, where all of a map with no levels is.
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y, z: 0.0 }
    }

    /// The spot above or below this one.
    pub const fn at_elevation(self, z: f64) -> Self {
        Self { z, ..self }
    }

    pub fn is_level_with(self, other: Self) -> bool {
        self.z == other.z
    }

    pub fn distance(self, other: Self) -> f64 {
        if self.is_level_with(other) {
            self.distance_from_above(other)
        } else {
            self.distance_from_above(other) + LEVELS_APART_METERS
        }
    }

    /// The distance if both were on one level.
    pub fn distance_from_above(self, other: Self) -> f64 {
        let dx = self.x - other.x;
        let dy = self.y - other.y;
        (dx * dx + dy * dy).sqrt()
    }

    /// Finds the nearest place on a polyline. Of several that are equally near, it takes the first.
    pub fn project(self, line: &[Self]) -> Projection {
        let mut nearest = Projection {
            foot: self,
            distance: f64::MAX,
            share: 0.0,
            next_corner: 0,
        };
        let mut meters_to_foot = 0.0;
        let mut meters_so_far = 0.0;

        for (index, piece) in line.windows(2).enumerate() {
            let from = piece[0];
            let to = piece[1];
            let foot = self.nearest_between(from, to);
            let distance = self.distance(foot);
            if distance < nearest.distance {
                nearest.foot = foot;
                nearest.distance = distance;
                nearest.next_corner = index + 1;
                meters_to_foot = meters_so_far + from.distance_from_above(foot);
            }
            meters_so_far += from.distance_from_above(to);
        }

        nearest.share = meters_to_foot / meters_so_far.max(MIN_DIVISOR);
        nearest
    }

    fn nearest_between(self, from: Self, to: Self) -> Self {
        let dx = to.x - from.x;
        let dy = to.y - from.y;
        let dot_product = (self.x - from.x) * dx + (self.y - from.y) * dy;
        let length_squared = dx * dx + dy * dy;
        let share = (dot_product / length_squared.max(MIN_DIVISOR)).clamp(0.0, 1.0);
        Self {
            x: from.x + share * dx,
            y: from.y + share * dy,
            z: if self.is_level_with(to) { to.z } else { from.z },
        }
    }

    /// Whether driving the line brings a robot within `margin` of this spot, and nearer than it was
    /// at the start. Driving away does not count, or two robots that stand too close could never
    /// part.
    pub(crate) fn is_approached_by(self, line: &[Self], margin: f64) -> bool {
        let nearest = self.project(line).distance;
        nearest < margin && nearest < self.distance(line[0]) - ROUNDING_METERS
    }

    /// The spot as an R-tree takes it.
    pub fn coordinates(self) -> [f64; 3] {
        [self.x, self.y, self.z * ELEVATION_STRETCH]
    }
}

impl Projection {
    /// The corners of the polyline that lie after the foot.
    pub(crate) fn corners_ahead(self, line: &[Spot]) -> &[Spot] {
        &line[self.next_corner..]
    }
}

pub(crate) fn line_length(line: &[Spot]) -> f64 {
    line.windows(2)
        .map(|piece| piece[0].distance_from_above(piece[1]))
        .sum()
}

/// The piece of a polyline that leads to another level.
pub(crate) fn change_of_level(line: &[Spot]) -> Option<(Spot, Spot)> {
    let mut pieces = line.windows(2).map(|piece| (piece[0], piece[1]));
    pieces.find(|(from, to)| !from.is_level_with(*to))
}

/// How close two polylines come to each other.
pub(crate) fn line_gap(first: &[Spot], second: &[Spot]) -> f64 {
    let mut gap = f64::MAX;
    for one in first.windows(2) {
        for other in second.windows(2) {
            gap = gap.min(piece_gap(one, other));
        }
    }
    gap
}

/// Two pieces that do not cross are closest at an end of one of them.
fn piece_gap(one: &[Spot], other: &[Spot]) -> f64 {
    if one[0].is_level_with(other[0]) && straddles(one, other) && straddles(other, one) {
        return 0.0;
    }
    let from_one = one.iter().map(|end| end.project(other).distance);
    let from_other = other.iter().map(|end| end.project(one).distance);
    from_one.chain(from_other).fold(f64::MAX, f64::min)
}

/// Whether the ends of `piece` lie on different sides of the straight line through `base`.
fn straddles(piece: &[Spot], base: &[Spot]) -> bool {
    let from = base[0];
    let to = base[1];
    // The cross product is positive to the left of the line, and negative to its right.
    let side =
        |spot: Spot| (to.x - from.x) * (spot.y - from.y) - (to.y - from.y) * (spot.x - from.x);
    side(piece[0]) * side(piece[1]) < 0.0
}
