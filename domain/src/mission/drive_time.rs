//! How long a robot takes to drive along a line. It stops at each sharp corner, and turns there.

use crate::{
    map::{Segment, Spot},
    robot::{Motor, Pose, TURN_DEG_PER_SEC, turn_rad},
};

/// A piece of up to this length has no direction.
const ON_THE_SPOT_METERS: f64 = 0.01;
/// A robot drives through a corner that is no sharper.
const GENTLE_CORNER_RAD: f64 = 0.25;

/// The next corner of a way, and the speed limit up to it.
pub(super) struct Corner {
    pub(super) spot: Spot,
    pub(super) speed_mps: f64,
}

pub(super) struct Drive {
    pub(super) seconds: f64,
    pub(super) end: Pose,
}

/// A part of a way that is driven with no stop.
#[derive(Default)]
struct Run {
    meters: f64,
    seconds_at_the_limits: f64,
}

impl Run {
    fn seconds(&self, wheels: Motor) -> f64 {
        if self.meters == 0.0 {
            return 0.0;
        }
        let at_mean_limit = Motor {
            speed: Some(self.meters / self.seconds_at_the_limits),
            ..wheels
        };
        at_mean_limit.seconds(self.meters).unwrap_or(0.0)
    }
}

pub(super) fn corners_of(segments: &[Segment]) -> Vec<Corner> {
    let mut corners = Vec::new();
    for segment in segments {
        for &spot in &segment.checkpoints {
            let speed_mps = segment.speed_mps;
            corners.push(Corner { spot, speed_mps });
        }
    }
    corners
}

pub(super) fn drive(
    start: Pose,
    corners: &[Corner],
    final_heading_rad: Option<f64>,
    wheels: Motor,
) -> Drive {
    let mut pose = start;
    let mut seconds = 0.0;
    let mut run = Run::default();

    for corner in corners {
        let Spot { x, y, .. } = corner.spot;
        let meters = Spot::from(pose).distance_from_above(corner.spot);
        if meters <= ON_THE_SPOT_METERS {
            continue;
        }

        let heading_rad = (y - pose.y).atan2(x - pose.x);
        let turn = turn_rad(pose.heading_rad, heading_rad);
        if run.meters == 0.0 || turn > GENTLE_CORNER_RAD {
            seconds += run.seconds(wheels) + turning_seconds(turn);
            run = Run::default();
        }
        run.meters += meters;
        run.seconds_at_the_limits += meters / corner.speed_mps;
        pose = Pose { x, y, heading_rad };
    }

    let heading_rad = final_heading_rad.unwrap_or(pose.heading_rad);
    seconds += run.seconds(wheels) + turning_seconds(turn_rad(pose.heading_rad, heading_rad));
    Drive {
        seconds,
        end: Pose {
            heading_rad,
            ..pose
        },
    }
}

fn turning_seconds(turn_rad: f64) -> f64 {
    turn_rad.to_degrees() / TURN_DEG_PER_SEC
}
