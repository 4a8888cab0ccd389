//! Six robots, two of each dialect, that carry loads across one small hall while the faults happen.
//!
//! Where they are is heard from the robots themselves, on NATS and on the broker, and not asked of
//! Retrace.

use std::collections::HashMap;

use chrono::TimeDelta;
use retrace_domain::traffic::CLEARANCE_METERS;

use super::installation::Installation;
use crate::{
    harness::*,
    traffic::poses::{Pose, poses_heard, vehicle_poses_heard},
};

const HALL: [&str; 5] = ["A..B..D", ".......", "..T.T..", ".......", "E..F..G"];
pub(super) const STATIONS: [&str; 6] = ["A", "B", "D", "E", "F", "G"];

const NATS_ROBOTS: [(&str, &str, Cell); 4] = [
    ("floor-1", "v1", (1, 1)),
    ("floor-2", "v1", (5, 3)),
    ("floor-3", "classic", (3, 1)),
    ("floor-4", "classic", (3, 3)),
];
const VEHICLES: [(&str, &str, Cell); 2] = [("a", "2.1", (5, 1)), ("b", "3.0", (1, 3))];
pub(super) const FLOOR_ROBOTS: usize = NATS_ROBOTS.len() + VEHICLES.len();

/// Two poses count as being of one moment if they are no farther apart than a robot's reports are.
const SAME_MOMENT: TimeDelta = TimeDelta::milliseconds(120);

pub(super) struct Floor {
    pub(super) site: Site,
    robots: Vec<Process>,
    telemetry: Tap,
    vehicle_messages: MqttTap,
}

impl Floor {
    pub(super) async fn start(installation: &Installation) -> Self {
        let node = installation.node();
        let broker_url = installation.broker.url();
        let site = Site::with_pallets(node, &HALL, 1.0).await;

        let mut robots = Vec::new();
        let mut subjects = Vec::new();
        for (id, dialect, start) in NATS_ROBOTS {
            robots.push(site.robot_speaking(node, id, dialect, start).await);
            subjects.push(format!("robots.telemetry.{id}"));
            subjects.push(format!("robot.{id}.telemetry.pose"));
        }
        for (serial, version, start) in VEHICLES {
            robots.push(node.run_vehicle(&broker_url, serial, version, start).await);
        }

        let subjects: Vec<&str> = subjects.iter().map(String::as_str).collect();
        Self {
            site,
            robots,
            telemetry: Tap::on(&installation.servers.nats_urls[0], &subjects).await,
            vehicle_messages: MqttTap::on(&broker_url).await,
        }
    }

    pub(super) fn switch_robots_off(&mut self) {
        self.robots.clear();
    }

    /// A line for each pose that was too close to another robot's.
    pub(super) fn check_distances(&self) -> Vec<String> {
        let mut poses = poses_heard(&self.telemetry);
        poses.extend(vehicle_poses_heard(&self.vehicle_messages));
        poses.sort_by_key(|pose| pose.at);

        let mut findings = Vec::new();
        let mut closest_meters = f64::MAX;
        let mut latest: HashMap<&str, &Pose> = HashMap::new();
        for pose in &poses {
            latest.remove(pose.subject.as_str());
            for other in latest
                .values()
                .filter(|other| pose.at - other.at <= SAME_MOMENT)
            {
                let meters = other.meters_from(pose.x, pose.y);
                closest_meters = closest_meters.min(meters);
                if meters < CLEARANCE_METERS {
                    findings.push(format!("{pose:?} is {meters:.2} m from {other:?}"));
                }
            }
            latest.insert(&pose.subject, pose);
        }

        assert_eq!(latest.len(), FLOOR_ROBOTS, "every robot was heard");
        println!(
            "{} poses, of which the closest were {closest_meters:.2} m apart",
            poses.len()
        );
        findings
    }
}
