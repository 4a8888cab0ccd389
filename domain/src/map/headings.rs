//! The directions in which a line begins and ends, and the turn from one line onto the next.

use super::{Spot, geometry::ROUNDING_METERS};
use crate::robot::{TURN_DEG_PER_SEC, turn_rad};

/// A line of no length has no direction.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Headings {
    start_rad: Option<f64>,
    end_rad: Option<f64>,
}

impl Headings {
    pub(crate) fn of(line: &[Spot]) -> Self {
        Self {
            start_rad: line.windows(2).find_map(heading_rad),
            end_rad: line.windows(2).rev().find_map(heading_rad),
        }
    }

    /// The turn from the end of this line onto the next, the shorter way round.
    pub(crate) fn turn_degrees(self, next: Self) -> f64 {
        match self.end_rad.zip(next.start_rad) {
            Some((from_rad, to_rad)) => turn_rad(from_rad, to_rad).to_degrees(),
            None => 0.0,
        }
    }

    pub(crate) fn turn_seconds(self, next: Self) -> f64 {
        self.turn_degrees(next) / TURN_DEG_PER_SEC
    }
}

fn heading_rad(piece: &[Spot]) -> Option<f64> {
    let from = piece[0];
    let to = piece[1];
    let has_length = from.distance_from_above(to) >= ROUNDING_METERS;
    has_length.then(|| (to.y - from.y).atan2(to.x - from.x))
}
