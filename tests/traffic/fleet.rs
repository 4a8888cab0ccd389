//! Sets robots up on a floor, so that one test can be played in both dialects.

use futures::future::join_all;

use super::poses::{Pose, assert_apart, poses_heard};
use crate::harness::*;

pub(super) const DIALECTS: [&str; 2] = ["v1", "classic"];

/// A map, and where robots stand on it at first.
pub(super) struct Floor {
    /// The names of the map and of the robots begin with this.
    pub(super) name: &'static str,
    pub(super) map: String,
    /// Robot 0 stands on the first of these, robot 1 on the second, and so on.
    pub(super) starts: &'static [Cell],
}

/// Plays a test with a fleet of each dialect, side by side on one node.
pub(super) async fn in_both_dialects(floor: Floor, play: impl AsyncFn(&Node, &Fleet)) {
    let node = Node::start().await;
    let plays = DIALECTS.map(async |dialect| {
        let fleet = Fleet::start(&node, &floor, dialect).await;
        play(&node, &fleet).await;
    });
    join_all(plays).await;
}

/// Robots of one dialect, on a copy of the map that is theirs alone. They are known by number.
pub(super) struct Fleet {
    pub(super) dialect: &'static str,
    pub(super) site: Site,
    pub(super) robot_ids: Vec<String>,
    /// The robots run for as long as these are kept.
    _runtimes: Vec<Process>,
    telemetry: Tap,
}

impl Fleet {
    pub(super) async fn start(node: &Node, floor: &Floor, dialect: &'static str) -> Self {
        let map_name = format!("{} {dialect}", floor.name);
        let site = Site::import(node, floor.map.replace("Grid", &map_name)).await;

        let mut robot_ids = Vec::new();
        let mut runtimes = Vec::new();
        for (number, &start) in floor.starts.iter().enumerate() {
            let id = format!("{}-{dialect}-{number}", floor.name);
            runtimes.push(site.robot_speaking(node, &id, dialect, start).await);
            robot_ids.push(id);
        }

        let telemetry = tap_telemetry(node, &robot_ids).await;
        Self {
            dialect,
            site,
            robot_ids,
            _runtimes: runtimes,
            telemetry,
        }
    }

    /// Sends a robot to a point, and returns the task's path.
    pub(super) async fn send(&self, node: &Node, robot: usize, goal: &str) -> String {
        let id = &self.robot_ids[robot];
        self.site.task(node, Some(id), "GO_TO_POINT", &[goal]).await
    }

    /// Sends robot 0 to the first goal, robot 1 to the second and so on, all at once, and asserts
    /// that they get there safely.
    pub(super) async fn drive_to(&self, node: &Node, goals: &[&str]) {
        let requests = goals
            .iter()
            .enumerate()
            .map(|(robot, goal)| self.send(node, robot, goal));
        let tasks = join_all(requests).await;
        self.assert_completes_safely(node, &tasks).await;
    }

    pub(super) async fn assert_completes_safely(&self, node: &Node, tasks: &[String]) {
        assert_completed(node, tasks).await;
        self.assert_kept_apart();
    }

    pub(super) fn assert_kept_apart(&self) {
        assert_apart(&self.telemetry);
    }

    /// Every pose that its robots have reported so far, the oldest first.
    pub(super) fn poses(&self) -> Vec<Pose> {
        poses_heard(&self.telemetry)
    }
}

/// Waits for each task to end, and asserts that it was completed.
pub(super) async fn assert_completed(node: &Node, tasks: &[String]) {
    for task in tasks {
        let ended = node.ended(task).await;
        assert_has(&ended, json!({"status": "COMPLETED"}));
    }
}

/// Listens to the poses of these robots, in either dialect.
async fn tap_telemetry(node: &Node, robot_ids: &[String]) -> Tap {
    let mut subjects = Vec::new();
    for id in robot_ids {
        subjects.push(format!("robots.telemetry.{id}"));
        subjects.push(format!("robot.{id}.telemetry.pose"));
    }
    let subjects: Vec<&str> = subjects.iter().map(String::as_str).collect();
    Tap::on(&node.nats_url(), &subjects).await
}
