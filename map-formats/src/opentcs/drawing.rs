//! The shape of a path as the model editor of openTCS draws it.
//!
//! Its control points are in the pixels of that drawing, whose y axis points down.

use retrace_domain::map::Spot;

use super::{
    MM_PER_METER,
    xml::{Tag, children, number},
};
use crate::nurbs::{ControlPoint, Curve};

/// What openTCS takes where a model states no scale.
const DEFAULT_MM_PER_PIXEL: f64 = 50.0;

/// The knots that make a curve of degree 3 into one Bézier curve, or into two in a row.
const ONE_BEZIER: [f64; 8] = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0];
const TWO_BEZIERS: [f64; 11] = [0.0, 0.0, 0.0, 0.0, 0.5, 0.5, 0.5, 1.0, 1.0, 1.0, 1.0];

pub(super) struct Drawing {
    mm_per_pixel_x: f64,
    mm_per_pixel_y: f64,
}

impl Drawing {
    pub(super) fn of(model: Tag<'_>) -> Self {
        let layout = children(model, "visualLayout").next();
        let scale = |name| {
            let stated = layout.and_then(|layout| number(layout, name));
            stated.unwrap_or(DEFAULT_MM_PER_PIXEL)
        };
        Self {
            mm_per_pixel_x: scale("scaleX"),
            mm_per_pixel_y: scale("scaleY"),
        }
    }

    /// The corners of a path between its two ends. `None` if its shape can't be read.
    pub(super) fn corners_of(&self, path: Tag<'_>, from: Spot, to: Spot) -> Option<Vec<Spot>> {
        let Some(layout) = children(path, "pathLayout").next() else {
            return Some(Vec::new());
        };
        let mut controls = Vec::new();
        for control in children(layout, "controlPoint") {
            controls.push(self.spot_of(control)?);
        }

        let shape = layout.attribute("connectionType").unwrap_or("DIRECT");
        match shape.to_ascii_uppercase().as_str() {
            "DIRECT" => Some(Vec::new()),
            "POLYPATH" => Some(controls),
            "BEZIER" => bezier(from, controls, to, &ONE_BEZIER),
            "BEZIER_3" => bezier(from, controls, to, &TWO_BEZIERS),
            _ => None,
        }
    }

    fn spot_of(&self, control: Tag<'_>) -> Option<Spot> {
        let x_mm = number(control, "x")? * self.mm_per_pixel_x;
        let y_mm = -number(control, "y")? * self.mm_per_pixel_y;
        Some(Spot::new(x_mm / MM_PER_METER, y_mm / MM_PER_METER))
    }
}

/// Before version 7, a point could be drawn elsewhere than it is. The curves that are drawn from it
/// then say nothing about the floor.
pub(super) fn is_drawn_elsewhere(point: Tag<'_>, spot: Spot) -> bool {
    let Some(layout) = children(point, "pointLayout").next() else {
        return false;
    };
    let x_mm = number(layout, "positionX").or(number(layout, "xPosition"));
    let y_mm = number(layout, "positionY").or(number(layout, "yPosition"));
    let (Some(x_mm), Some(y_mm)) = (x_mm, y_mm) else {
        return false;
    };
    x_mm / MM_PER_METER != spot.x || y_mm / MM_PER_METER != spot.y
}

fn bezier(from: Spot, controls: Vec<Spot>, to: Spot, knots: &[f64]) -> Option<Vec<Spot>> {
    let spots = [from].into_iter().chain(controls).chain([to]);
    let curve = Curve {
        degree: 3,
        knots: knots.to_vec(),
        control_points: spots
            .map(|spot| ControlPoint { spot, weight: 1.0 })
            .collect(),
    };
    curve.polyline()
}
