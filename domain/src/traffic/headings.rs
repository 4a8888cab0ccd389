//! The directions in which an edge begins and ends, and the turn from one edge onto the next.

use std::f64::consts::TAU;

use crate::map::Spot;

#[derive(Debug, Clone, Copy)]
pub(super) struct Headings {
    start_rad: f64,
    end_rad: f64,
}

impl Headings {
    pub(super) fn of(line: &[Spot]) -> Self {
        let last = line.len() - 1;
        Self {
            start_rad: heading_rad(line[0], line[1]),
            end_rad: heading_rad(line[last - 1], line[last]),
        }
    }

    /// The turn from the end of this edge onto the next, the shorter way round.
    pub(super) fn turn_degrees(self, next: Self) -> f64 {
        let turn_rad = (self.end_rad - next.start_rad).abs();
        turn_rad.min(TAU - turn_rad).to_degrees()
    }
}

fn heading_rad(from: Spot, to: Spot) -> f64 {
    (to.y - from.y).atan2(to.x - from.x)
}
