//! Where the robot is: odometry, corrected by QR scans.

use std::collections::HashMap;

use retrace_contracts::{MapAnchors, mission::Pose};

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
    /// The version of the map whose anchors the backend last sent.
    anchors_version: String,
    /// Those anchors, by code. `None` is a code that the map has in several places.
    map_anchors: HashMap<u32, Option<Pose>>,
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

    /// The reader gives a code as a number, so an anchor with any other code is of no use.
    pub(crate) fn learn_anchors(&mut self, message: MapAnchors) {
        if message.map_version_id != self.anchors_version {
            self.anchors_version = message.map_version_id;
            self.map_anchors.clear();
        }
        for anchor in message.anchors {
            let Ok(code) = anchor.qr_code.trim().parse() else {
                continue;
            };
            let place = Some(Pose {
                x: anchor.x,
                y: anchor.y,
                heading_rad: 0.0,
            });
            let known = self.map_anchors.entry(code).or_insert(place);
            if *known != place {
                *known = None;
            }
        }
    }

    fn correct_by_scan(&mut self, scan: QrScan, configured: &[QrAnchor]) {
        self.last_qr_code = Some(scan.code);
        let configured = configured.iter().find(|anchor| anchor.code == scan.code);
        let code_pose = configured.map(|anchor| anchor.pose);
        if let Some(code_pose) = code_pose.or_else(|| self.pose_on_map(scan)) {
            self.pose = compose(code_pose, scan.offset);
            self.meters_since_fix = 0.0;
        }
    }

    /// A map does not say which way a code points. So it corrects the position, and the robot keeps
    /// its heading.
    fn pose_on_map(&self, scan: QrScan) -> Option<Pose> {
        let place = (*self.map_anchors.get(&scan.code)?)?;
        Some(Pose {
            heading_rad: self.pose.heading_rad - scan.offset.heading_rad,
            ..place
        })
    }

    /// From 0 to 1.
    pub(crate) fn confidence(&self) -> f64 {
        let uncertainty = 1.0 + self.meters_since_fix / HALF_CONFIDENCE_METERS;
        (CONFIDENCE_STEPS / uncertainty).round() / CONFIDENCE_STEPS
    }
}

#[cfg(test)]
mod tests {
    use retrace_contracts::MapAnchor;

    use super::*;

    fn anchors(version: &str, places: &[(&str, f64)]) -> MapAnchors {
        let anchors = places.iter().map(|&(code, x)| MapAnchor {
            qr_code: code.into(),
            x,
            ..MapAnchor::default()
        });
        MapAnchors {
            map_version_id: version.into(),
            anchors: anchors.collect(),
        }
    }

    fn pose_after_scanning(code: u32, messages: Vec<MapAnchors>) -> Pose {
        let mut localization = Localization::at(Pose {
            x: 1.0,
            y: 0.0,
            heading_rad: 0.5,
        });
        for message in messages {
            localization.learn_anchors(message);
        }
        let offset = Pose::default();
        localization.correct_by_scan(QrScan { code, offset }, &[]);
        localization.pose
    }

    #[test]
    fn an_anchor_of_the_map_corrects_the_position_and_not_the_heading() {
        let parts = vec![anchors("a", &[("17", 4.0)]), anchors("a", &[("18", 6.0)])];

        let pose = pose_after_scanning(17, parts);

        assert_eq!(pose.x, 4.0);
        assert!((pose.heading_rad - 0.5).abs() < 1e-9);
    }

    #[test]
    fn a_code_of_an_earlier_version_or_in_two_places_corrects_nothing() {
        let replaced = vec![anchors("a", &[("17", 4.0)]), anchors("b", &[])];
        let doubled = vec![anchors("a", &[("17", 4.0), ("17", 9.0)])];

        assert_eq!(pose_after_scanning(17, replaced).x, 1.0);
        assert_eq!(pose_after_scanning(17, doubled).x, 1.0);
    }
}
