//! Where robots have said that they were, and the check that no two came too close.

use std::collections::HashMap;

use retrace_domain::{DateTime, traffic::CLEARANCE_METERS};

use crate::harness::*;

/// One report of a robot's position.
#[derive(Debug)]
pub(crate) struct Pose {
    /// The subject of the report, which tells one robot from another.
    pub(crate) subject: String,
    /// The time on the robot's own clock.
    pub(crate) at: DateTime,
    pub(crate) x: f64,
    pub(crate) y: f64,
}

impl Pose {
    /// Reads a telemetry message of either dialect. They differ in what the time is called, and in
    /// whether the pose is a field of the payload or the payload itself.
    fn from_message(subject: String, message: &Value) -> Self {
        let time = message.get("ts").unwrap_or(&message["timestamp"]);
        let payload = &message["payload"];
        let pose = payload.get("pose").unwrap_or(payload);
        Self {
            subject,
            at: time.as_str().unwrap().parse().unwrap(),
            x: pose["x"].as_f64().unwrap(),
            y: pose["y"].as_f64().unwrap(),
        }
    }

    pub(crate) fn meters_from(&self, x: f64, y: f64) -> f64 {
        (self.x - x).hypot(self.y - y)
    }
}

/// All that a tap on telemetry has heard, in the order of the robots' own clocks.
pub(crate) fn poses_heard(tap: &Tap) -> Vec<Pose> {
    let mut poses: Vec<Pose> = tap
        .heard()
        .into_iter()
        .map(|(subject, message)| Pose::from_message(subject, &message))
        .collect();
    poses.sort_by_key(|pose| pose.at);
    poses
}

/// The same for vehicles, from their states and their visualizations.
pub(crate) fn vehicle_poses_heard(tap: &MqttTap) -> Vec<Pose> {
    let mut poses = Vec::new();
    for (_, message) in tap.all() {
        let names = ["agvPosition", "mobileRobotPosition"];
        if let Some(position) = names.iter().find_map(|name| message.get(name)) {
            poses.push(Pose {
                subject: id_of(&message, "serialNumber"),
                at: id_of(&message, "timestamp").parse().unwrap(),
                x: position["x"].as_f64().unwrap(),
                y: position["y"].as_f64().unwrap(),
            });
        }
    }
    poses
}

/// Asserts that each pose that was heard is clear of where every other robot last was.
pub(crate) fn assert_apart(tap: &Tap) {
    let poses = poses_heard(tap);
    let mut latest = HashMap::new();

    for pose in &poses {
        latest.insert(&pose.subject, pose);
        for other in latest.values() {
            if other.subject != pose.subject {
                let meters = other.meters_from(pose.x, pose.y);
                assert!(meters > CLEARANCE_METERS, "{latest:?}");
            }
        }
    }
    assert!(!poses.is_empty());
}
