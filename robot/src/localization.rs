//! Where the robot is: odometry, corrected by QR scans.

use retrace_contracts::mission::Pose;

use crate::{config::QrAnchor, drive::wrap, plc::Inputs};

/// Confidence halves over this distance without a scan.
const HALF_CONFIDENCE_METERS: f64 = 100.0;

/// `local`, which is relative to `frame`, in the coordinates that `frame` is in.
pub(crate) fn compose(frame: Pose, local: Pose) -> Pose {
    let (sin, cos) = frame.heading_rad.sin_cos();
    Pose {
        x: frame.x + cos * local.x - sin * local.y,
        y: frame.y + sin * local.x + cos * local.y,
        heading_rad: wrap(frame.heading_rad + local.heading_rad),
    }
}

pub(crate) fn relative(frame: Pose, pose: Pose) -> Pose {
    let ((sin, cos), dx, dy) = (
        frame.heading_rad.sin_cos(),
        pose.x - frame.x,
        pose.y - frame.y,
    );
    Pose {
        x: cos * dx + sin * dy,
        y: cos * dy - sin * dx,
        heading_rad: wrap(pose.heading_rad - frame.heading_rad),
    }
}

#[derive(Debug, Default)]
pub(crate) struct Localization {
    pub(crate) pose: Pose,
    pub(crate) last_code: Option<u32>,
    /// `None` when odometry has just started, or now comes from elsewhere.
    odometry: Option<Pose>,
    meters_since_fix: f64,
}

impl Localization {
    pub(crate) fn at(pose: Pose) -> Self {
        Self {
            pose,
            ..Self::default()
        }
    }

    pub(crate) fn rebase(&mut self) {
        self.odometry = None;
    }

    pub(crate) fn update(&mut self, inputs: &Inputs, anchors: &[QrAnchor]) {
        if let Some(before) = self
            .odometry
            .replace(inputs.odometry)
            .filter(|before| *before != inputs.odometry)
        {
            let moved = relative(before, inputs.odometry);
            (self.pose, self.meters_since_fix) = (
                compose(self.pose, moved),
                self.meters_since_fix + moved.x.hypot(moved.y),
            );
        }
        if let Some((code, offset)) = inputs.scan {
            self.last_code = Some(code);
            if let Some(anchor) = anchors.iter().find(|anchor| anchor.code == code) {
                (self.pose, self.meters_since_fix) = (compose(anchor.pose, offset), 0.0);
            }
        }
    }

    /// In steps of a tenth, so that it does not make every status a new one.
    pub(crate) fn confidence(&self) -> f64 {
        (10.0 / (1.0 + self.meters_since_fix / HALF_CONFIDENCE_METERS)).round() / 10.0
    }
}
