//! Turns a NURBS curve, such as a LIF trajectory or an openTCS Bézier curve, into a polyline.
//!
//! A curve of degree 1 is a polyline already. Any other is sampled by De Boor's algorithm: it takes
//! the `degree + 1` control points that bear on a place, and blends each with its neighbour, round
//! after round, until one is left. The blending is done in homogeneous coordinates, which is what
//! gives the weights their effect.

use retrace_domain::map::Spot;

/// A piece is halved until the curve keeps this close to it, or it has been halved this often.
const TOLERANCE_METERS: f64 = 0.02;
const MAX_HALVINGS: u32 = 8;
/// The curve is compared with a piece at these parts of it. The middle alone would miss an S.
const CHECKED_SHARES: [f64; 3] = [0.25, 0.5, 0.75];
const MAX_DEGREE: usize = 10;
const MAX_CONTROL_POINTS: usize = 10_000;
/// Stands in for the distance between two equal knots in a division.
const MIN_KNOT_DISTANCE: f64 = 1e-12;

pub(crate) struct Curve {
    pub(crate) degree: usize,
    pub(crate) knots: Vec<f64>,
    pub(crate) control_points: Vec<ControlPoint>,
}

pub(crate) struct ControlPoint {
    pub(crate) spot: Spot,
    pub(crate) weight: f64,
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
    pub(crate) fn polyline(&self) -> Option<Vec<Spot>> {
        if self.degree <= 1 {
            return Some(self.control_points.iter().map(|point| point.spot).collect());
        }
        if !self.is_consistent() {
            return None;
        }

        let mut corners = Vec::new();
        for span in self.knots[self.degree..=self.control_points.len()].windows(2) {
            if span[0] < span[1] {
                self.sample(span[0], span[1], MAX_HALVINGS, &mut corners);
            }
        }
        corners.pop();
        Some(corners)
    }

    /// Adds the corners after the parameter `start`, up to and with that at `end`.
    fn sample(&self, start: f64, end: f64, halvings_left: u32, corners: &mut Vec<Spot>) {
        let piece = [self.spot_at(start), self.spot_at(end)];
        let is_close_enough = CHECKED_SHARES.iter().all(|share| {
            let on_curve = self.spot_at(start + (end - start) * share);
            on_curve.project(&piece).distance <= TOLERANCE_METERS
        });
        if is_close_enough || halvings_left == 0 {
            corners.push(piece[1]);
            return;
        }

        let middle = start.midpoint(end);
        self.sample(start, middle, halvings_left - 1, corners);
        self.sample(middle, end, halvings_left - 1, corners);
    }

    fn is_consistent(&self) -> bool {
        self.degree <= MAX_DEGREE
            && self.control_points.len() > self.degree
            && self.knots.len() == self.control_points.len() + self.degree + 1
            && self.knots.is_sorted()
            && self.control_points.len() <= MAX_CONTROL_POINTS
            && self.control_points.iter().all(|point| point.weight > 0.0)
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
        Spot::new(self.x / self.weight, self.y / self.weight)
    }
}
