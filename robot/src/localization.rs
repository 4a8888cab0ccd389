//! Where the robot is: odometry, corrected by QR scans.

use retrace_contracts::mission::Pose;

use crate::{
    config::QrAnchor,
    geometry::{compose, relative},
    plc::{Inputs, QrScan},
};

/// Confidence halves over this distance without a scan.
const HALF_CONFIDENCE_METERS: f64 = 100.0;
/// Confidence comes in this many steps, so that it does not make every status a new one.
const CONFIDENCE_STEPS: f64 = 10.0;

#[derive(Default)]
pub(crate) struct Localization {
    pub(crate) pose: Pose,
    pub(crate) last_qr_code: Option<u32>,
    /// `None` when odometry has just started, or now comes from another PLC.
    last_odometry: Option<Pose>,
    meters_since_fix: f64,
}

impl Localization {
    pub(crate) fn at(pose: Pose) -> Self {
        Self {
            pose,
            ..Self::default()
        }
    }

    /// Takes the next odometry reading as a new origin, and not as a move.
    pub(crate) fn restart_odometry(&mut self) {
        self.last_odometry = None;
    }

    pub(crate) fn update(&mut self, inputs: &Inputs, anchors: &[QrAnchor]) {
        self.follow_odometry(inputs.odometry);
        if let Some(scan) = inputs.scan {
            self.correct_by_scan(scan, anchors);
        }
    }

    fn follow_odometry(&mut self, odometry: Pose) {
        if let Some(previous) = self.last_odometry
            && previous != odometry
        {
            let moved = relative(previous, odometry);
            self.pose = compose(self.pose, moved);
            self.meters_since_fix += moved.x.hypot(moved.y);
        }
        self.last_odometry = Some(odometry);
    }

    fn correct_by_scan(&mut self, scan: QrScan, anchors: &[QrAnchor]) {
        self.last_qr_code = Some(scan.code);
        if let Some(anchor) = anchors.iter().find(|anchor| anchor.code == scan.code) {
            self.pose = compose(anchor.pose, scan.offset);
            self.meters_since_fix = 0.0;
        }
    }

    /// From 0 to 1.
    pub(crate) fn confidence(&self) -> f64 {
        let uncertainty = 1.0 + self.meters_since_fix / HALF_CONFIDENCE_METERS;
        (CONFIDENCE_STEPS / uncertainty).round() / CONFIDENCE_STEPS
    }
}
