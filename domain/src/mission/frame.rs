//! The frame of a map's point, in which a pose can be given as an offset.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ExpectedPose;
use crate::{
    map::Point,
    robot::{Pose, wrapped_rad},
};

/// Offsets are rounded to a micrometre and a microradian, so that people can read them.
const OFFSET_RESOLUTION: f64 = 1e6;

/// Its `x` axis points along the heading, and its `y` axis to the left of that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    x: f64,
    y: f64,
    /// With none, its axes are the map's.
    heading_rad: Option<f64>,
}

/// In a point's frame: `x` is along the point's heading, and `y` to the left of that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Offset {
    #[schema(default = 0.0)]
    x: f64,
    #[schema(default = 0.0)]
    y: f64,
    heading_rad: Option<f64>,
}

impl Frame {
    pub fn of(point: &Point) -> Self {
        Self {
            x: point.x,
            y: point.y,
            heading_rad: point.heading_rad,
        }
    }

    /// It has a heading if the frame or the offset has one.
    pub(super) fn pose_at(self, offset: Offset) -> ExpectedPose {
        let frame_rad = self.heading_rad.unwrap_or(0.0);
        let (sin, cos) = frame_rad.sin_cos();
        let heading_rad = match offset.heading_rad {
            Some(turn_rad) => Some(wrapped_rad(frame_rad + turn_rad)),
            None => self.heading_rad,
        };
        ExpectedPose {
            x: self.x + offset.x * cos - offset.y * sin,
            y: self.y + offset.x * sin + offset.y * cos,
            heading_rad,
        }
    }

    pub(crate) fn offset_of(self, pose: Pose) -> Offset {
        let frame_rad = self.heading_rad.unwrap_or(0.0);
        let (sin, cos) = frame_rad.sin_cos();
        let east = pose.x - self.x;
        let north = pose.y - self.y;
        Offset {
            x: rounded(east * cos + north * sin),
            y: rounded(north * cos - east * sin),
            heading_rad: Some(rounded(wrapped_rad(pose.heading_rad - frame_rad))),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * OFFSET_RESOLUTION).round() / OFFSET_RESOLUTION
}
