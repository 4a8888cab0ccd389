//! Spots and polylines in the plane. Lengths are in m.

use super::Spot;

/// Two distances that differ by less than this are the same.
const ROUNDING_METERS: f64 = 0.01;

/// The place on a polyline that is nearest to a spot.
#[derive(Debug, Clone, Copy)]
pub struct Projection {
    pub foot: Spot,
    /// From the spot to the foot.
    pub distance: f64,
    /// How much of the polyline lies before the foot, from 0 to 1.
    pub share: f64,
    /// The index of the first corner after the foot.
    next_corner: usize,
}

impl Spot {
    pub fn distance(self, other: Self) -> f64 {
        let dx = self.x - other.x;
        let dy = self.y - other.y;
        (dx * dx + dy * dy).sqrt()
    }

    pub fn project(self, line: &[Self]) -> Projection {
        let mut nearest = Projection {
            foot: self,
            distance: f64::MAX,
            share: 0.0,
            next_corner: 0,
        };
        let mut meters_to_foot = 0.0;
        let mut walked = 0.0;
        for (index, piece) in line.windows(2).enumerate() {
            let foot = self.nearest_between(piece[0], piece[1]);
            let distance = self.distance(foot);
            if distance < nearest.distance {
                nearest = Projection {
                    foot,
                    distance,
                    share: 0.0,
                    next_corner: index + 1,
                };
                meters_to_foot = walked + piece[0].distance(foot);
            }
            walked += piece[0].distance(piece[1]);
        }
        nearest.share = meters_to_foot / walked.max(1e-12);
        nearest
    }

    fn nearest_between(self, from: Self, to: Self) -> Self {
        let dx = to.x - from.x;
        let dy = to.y - from.y;
        let along = (self.x - from.x) * dx + (self.y - from.y) * dy;
        let share = (along / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
        Self {
            x: from.x + share * dx,
            y: from.y + share * dy,
        }
    }

    /// Whether driving the line brings a robot within `margin` of this spot, and nearer than it was at the start.
    /// Driving away does not count, or two robots that stand too close could never part.
    pub(crate) fn is_approached_by(self, line: &[Self], margin: f64) -> bool {
        let nearest = self.project(line).distance;
        nearest < margin && nearest < self.distance(line[0]) - ROUNDING_METERS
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
        .map(|piece| piece[0].distance(piece[1]))
        .sum()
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

fn piece_gap(one: &[Spot], other: &[Spot]) -> f64 {
    if straddles(one, other) && straddles(other, one) {
        return 0.0;
    }
    let from_one = one.iter().map(|end| end.project(other).distance);
    let from_other = other.iter().map(|end| end.project(one).distance);
    from_one.chain(from_other).fold(f64::MAX, f64::min)
}

/// Whether the ends of `piece` lie on different sides of the straight line through `base`.
fn straddles(piece: &[Spot], base: &[Spot]) -> bool {
    let side = |spot: Spot| {
        (base[1].x - base[0].x) * (spot.y - base[0].y)
            - (base[1].y - base[0].y) * (spot.x - base[0].x)
    };
    side(piece[0]) * side(piece[1]) < 0.0
}
