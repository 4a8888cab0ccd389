//! Turns a NURBS curve, which is how LIF gives a trajectory, into a polyline.
//!
//! A curve of degree 1 is a polyline already. Any other is sampled by De Boor's algorithm: it takes
//! the `degree + 1` control points that bear on a place, and blends each with its neighbour, round
//! after round, until one is left. The blending is done in homogeneous coordinates, which is what
//! gives the weights their effect.

use retrace_domain::map::Spot;

/// A sampled curve becomes this many straight pieces.
const PIECES: usize = 16;
const MAX_DEGREE: usize = 10;
/// Stands in for the distance between two equal knots in a division.
const MIN_KNOT_DISTANCE: f64 = 1e-12;

pub(super) struct Curve {
    pub(super) degree: usize,
    pub(super) knots: Vec<f64>,
    pub(super) control_points: Vec<ControlPoint>,
}

pub(super) struct ControlPoint {
    pub(super) spot: Spot,
    pub(super) weight: f64,
}

/// A control point in homogeneous coordinates: `x` and `y` are multiplied by the weight.
#[derive(Clone, Copy)]
struct Homogeneous {
    x: f64,
    y: f64,
    weight: f64,
}

impl Curve {
    /// There is none if the knots, the degree and the control points do not fit together.
    /// A sampled curve leaves out its two ends, which are the nodes of its path.
    pub(super) fn polyline(&self) -> Option<Vec<Spot>> {
        if self.degree <= 1 {
            return Some(self.control_points.iter().map(|point| point.spot).collect());
        }
        if !self.is_consistent() {
            return None;
        }

        let start = self.knots[self.degree];
        let end = self.knots[self.control_points.len()];
        let mut samples = Vec::new();
        for sample in 1..PIECES {
            let parameter = start + (end - start) * sample as f64 / PIECES as f64;
            samples.push(self.spot_at(parameter));
        }
        Some(samples)
    }

    fn is_consistent(&self) -> bool {
        self.degree <= MAX_DEGREE
            && self.control_points.len() > self.degree
            && self.knots.len() == self.control_points.len() + self.degree + 1
            && self.knots.is_sorted()
    }

    fn spot_at(&self, parameter: f64) -> Spot {
        let degree = self.degree;
        let span = self.span_of(parameter);
        let mut points: Vec<Homogeneous> = self.control_points[span - degree..=span]
            .iter()
            .map(Homogeneous::from)
            .collect();

        for round in 1..=degree {
            for index in (round..=degree).rev() {
                let low = self.knots[index + span - degree];
                let high = self.knots[index + 1 + span - round];
                let share = (parameter - low) / (high - low).max(MIN_KNOT_DISTANCE);
                points[index] = points[index - 1].blend(points[index], share);
            }
        }
        points[degree].spot()
    }

    /// The index of the last knot at or before a parameter, within the range that the curve is
    /// defined on.
    fn span_of(&self, parameter: f64) -> usize {
        let next_knot = self.knots.partition_point(|&knot| knot <= parameter);
        next_knot.clamp(self.degree + 1, self.control_points.len()) - 1
    }
}

impl From<&ControlPoint> for Homogeneous {
    fn from(point: &ControlPoint) -> Self {
        Self {
            x: point.spot.x * point.weight,
            y: point.spot.y * point.weight,
            weight: point.weight,
        }
    }
}

impl Homogeneous {
    /// The point that lies `share` of the way from this one to the other.
    fn blend(self, other: Self, share: f64) -> Self {
        let between = |from: f64, to: f64| (1.0 - share) * from + share * to;
        Self {
            x: between(self.x, other.x),
            y: between(self.y, other.y),
            weight: between(self.weight, other.weight),
        }
    }

    fn spot(self) -> Spot {
        Spot {
            x: self.x / self.weight,
            y: self.y / self.weight,
        }
    }
}
