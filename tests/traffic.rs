//! Robots that share a floor, over NATS.

use std::collections::HashMap;

use retrace_domain::traffic::CLEARANCE_METERS;

use crate::harness::*;

/// Robots of one dialect, on a map of their own.
struct Case<'a> {
    node: &'a Node,
    site: Site,
    robots: Vec<(String, Process)>,
    tap: Tap,
}

impl<'a> Case<'a> {
    /// Robots start at the given cells, which are 1 m apart.
    async fn new(
        node: &'a Node,
        name: &str,
        dialect: &str,
        map: &str,
        starts: &[(u32, u32)],
    ) -> Self {
        let (site, mut robots) = (
            Site::import(node, map.replace("Grid", &format!("{name} {dialect}"))).await,
            Vec::new(),
        );
        for (n, (x, y)) in starts.iter().enumerate() {
            let id = format!("{name}-{dialect}-{n}");
            robots.push((
                id.clone(),
                node.run_robot(
                    json!({"robotId": id, "dialect": dialect, "telemetryHz": 10, "startPose": {"x": x, "y": y}}),
                )
                .await,
            ));
            site.admit(node, &id).await;
        }
        let subjects: Vec<String> = robots
            .iter()
            .flat_map(|(id, _)| {
                [
                    format!("robots.telemetry.{id}"),
                    format!("robot.{id}.telemetry.pose"),
                ]
            })
            .collect();
        Self {
            tap: Tap::on(
                &node.nats_url(),
                &subjects.iter().map(String::as_str).collect::<Vec<_>>(),
            )
            .await,
            node,
            site,
            robots,
        }
    }

    async fn send(&self, robot: usize, to: &str) -> String {
        self.site
            .task(self.node, Some(&self.robots[robot].0), "GO_TO_POINT", &[to])
            .await
    }

    async fn finish(&self, tasks: &[String]) {
        for task in tasks {
            assert_has(&self.node.ended(task).await, json!({"status": "COMPLETED"}));
        }
        assert_apart(&self.tap);
    }

    async fn drive(&self, goals: &[&str]) {
        self.finish(
            &futures::future::join_all(
                goals
                    .iter()
                    .enumerate()
                    .map(|(robot, goal)| self.send(robot, goal)),
            )
            .await,
        )
        .await;
    }
}

/// The subject, x and y.
type Pose = (String, f64, f64);

/// In the order of the robots' own clocks.
fn timed_poses(tap: &Tap) -> Vec<(retrace_domain::DateTime, Pose)> {
    let mut poses = Vec::from_iter(tap.heard().into_iter().map(|(subject, message)| {
        let at = message
            .get("ts")
            .unwrap_or(&message["timestamp"])
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        let pose = message["payload"]
            .get("pose")
            .unwrap_or(&message["payload"]);
        (
            at,
            (
                subject,
                pose["x"].as_f64().unwrap(),
                pose["y"].as_f64().unwrap(),
            ),
        )
    }));
    poses.sort_by_key(|(at, _)| *at);
    poses
}

fn poses(tap: &Tap) -> Vec<Pose> {
    timed_poses(tap).into_iter().map(|(_, pose)| pose).collect()
}

pub(crate) fn assert_apart(tap: &Tap) {
    let mut last = HashMap::new();
    for (robot, x, y) in poses(tap) {
        last.insert(robot.clone(), (x, y));
        assert!(
            last.iter()
                .all(|(other, (a, b))| *other == robot || (a - x).hypot(b - y) > CLEARANCE_METERS),
            "{last:?}"
        );
    }
    assert!(!last.is_empty());
}

async fn in_both_dialects(
    name: &str,
    rows: &[&str],
    starts: &[(u32, u32)],
    play: impl AsyncFn(Case<'_>),
) {
    on_map(name, &grid(rows, 1.0), starts, play).await;
}

async fn on_map(name: &str, map: &str, starts: &[(u32, u32)], play: impl AsyncFn(Case<'_>)) {
    let node = Node::start().await;
    futures::future::join_all(
        ["v1", "classic"]
            .map(async |dialect| play(Case::new(&node, name, dialect, map, starts).await).await),
    )
    .await;
}

#[tokio::test]
async fn head_on_in_one_lane_with_a_siding() {
    in_both_dialects(
        "lane",
        &["A.....B", "TTT.TTT"],
        &[(0, 0), (6, 0)],
        async |case| case.drive(&["B", "A"]).await,
    )
    .await;
}

#[tokio::test]
async fn a_four_way_crossing() {
    in_both_dialects(
        "cross",
        &["TTNTT", "TT.TT", "W...E", "TT.TT", "TTSTT"],
        &[(2, 0), (4, 2), (2, 4), (0, 2)],
        async |case| case.drive(&["S", "W", "N", "E"]).await,
    )
    .await;
}

#[tokio::test]
async fn an_idle_robot_on_the_goal() {
    in_both_dialects(
        "idle",
        &["...B.", "....."],
        &[(0, 0), (3, 0)],
        async |case| case.drive(&["B"]).await,
    )
    .await;
}

#[tokio::test]
async fn an_idle_robot_at_the_bottom_of_a_dead_end() {
    in_both_dialects(
        "end",
        &[".....B", "T.TTTT"],
        &[(3, 0), (5, 0)],
        async |case| case.drive(&["B"]).await,
    )
    .await;
}

#[tokio::test]
async fn an_idle_robot_is_followed_at_a_distance_and_passes_a_siding_for_a_rest_path() {
    let map = with_paths(&grid(&[".........B", "TTTTT.TT.T"], 1.0), |ends| match ends
        .into_iter()
        .max_by_key(|(_, y)| *y)
    {
        Some((8, 1)) => json!({"isRestPath": true}),
        Some((_, 0)) => json!({"minFollowingDistanceMeters": 3}),
        _ => json!({}),
    });
    on_map("rest", &map, &[(0, 0), (3, 0)], async |case| {
        case.drive(&["B"]).await;
        let (mut last, poses) = (HashMap::new(), poses(&case.tap));
        for (robot, x, y) in &poses {
            last.insert(robot, (x, y));
            let in_lane =
                Vec::from_iter(last.values().filter(|(_, y)| **y < 0.05).map(|(x, _)| **x));
            assert!(
                in_lane.len() < 2 || (in_lane[0] - in_lane[1]).abs() > 2.8,
                "{last:?}"
            );
        }
        assert!(
            last.values()
                .any(|(x, y)| (**x - 8.0).hypot(**y - 1.0) < 0.15),
            "{last:?}"
        );
    })
    .await;
}

#[tokio::test]
async fn a_hold_on_a_route_in_use_is_waited_for_and_raised_as_an_incident() {
    in_both_dialects("hold", &["............B"], &[(0, 0)], async |case| {
        let (node, task, robot) = (case.node, case.send(0, "B").await, &case.robots[0].0);
        node.until_that(&format!("/robots/{robot}/schedule"), |schedule| {
            schedule["points"][0]["targetVel"].as_f64() > Some(0.0)
        })
        .await;
        let hold = node
            .post(
                "/traffic/holds",
                json!({"mapVersionId": case.site.id, "nodeId": case.site.named["11,0"], "reason": "a spill"}),
            )
            .await;
        let overview = format!("/traffic/overview?mapVersionId={}", case.site.id);
        let blocked = node
            .until(
                &overview,
                json!({"holds": [{"reason": "a spill"}], "incidents": [{"robotId": robot, "blockedBy": []}]}),
            )
            .await;
        assert_eq!(blocked["congestion"][id_of(&blocked["incidents"][0], "nodeId")], 1);
        assert_eq!(node.get(&task).await["waitingReason"]["code"], "traffic_blocked");
        assert!(poses(&case.tap).iter().all(|(_, x, _)| *x < 10.1));
        let mut hub = HubClient::connect(node).await;
        hub.join("JoinFleet", json!([])).await;
        hub.message("traffic.overview.snapshot", json!({"mapVersionId": case.site.id, "holds": [{}]})).await;
        node.call("DELETE", &format!("/traffic/holds/{}", id_of(&hold, "holdId")), Value::Null).await.ok();
        hub.message("traffic.overview.updated", json!({"mapVersionId": case.site.id, "holds": [], "incidents": []}))
            .await;
        case.finish(&[task]).await;
    })
    .await;
}

#[tokio::test]
async fn a_hold_on_a_path_lasts_from_its_start_to_its_end() {
    in_both_dialects("timed", &["..B"], &[(0, 0)], async |case| {
        let (now, second) = (chrono::Utc::now(), chrono::TimeDelta::seconds(1));
        let (end, later) = (now + second * 8, now + second * 3600);
        for (path, start, end) in [("0,0>1,0", later, None), ("1,0>2,0", now, Some(end))] {
            let (map, path) = (&case.site.id, &case.site.named[path]);
            let hold =
                json!({"mapVersionId": map, "pathId": path, "reason": "cleaning", "startTime": start, "endTime": end});
            case.node.post("/traffic/holds", hold).await;
        }
        case.drive(&["B"]).await;
        let (moved_at, _) = timed_poses(&case.tap).into_iter().find(|(_, (_, x, _))| *x > 1.1).unwrap();
        assert!(moved_at > end, "{moved_at} is before {end}");
    })
    .await;
}

#[tokio::test]
async fn a_teach_session_locks_the_area_around_its_robot_until_it_ends() {
    in_both_dialects(
        "lock",
        &[".......B", "TTTT.TTT"],
        &[(0, 0), (4, 1)],
        async |case| {
            let session = case.node.recording(&case.robots[1].0).await;
            assert!(case.node.get(&session).await["trafficLockId"].is_string());
            let task = case.send(0, "B").await;
            case.node
                .until(&task, json!({"waitingReason": {"code": "traffic_blocked"}}))
                .await;
            assert!(
                poses(&case.tap)
                    .iter()
                    .all(|(_, x, y)| *x < 2.1 || *y > 0.9)
            );
            case.node
                .post(&format!("{session}/stop"), Value::Null)
                .await;
            case.finish(&[task]).await;
        },
    )
    .await;
}

#[tokio::test]
async fn a_backend_that_is_killed_while_robots_move_carries_on_safely() {
    let mut node = Node::start().await;
    let (mut running, mut tasks) = (Vec::new(), Vec::new());
    for dialect in ["v1", "classic"] {
        let case = Case::new(
            &node,
            "kill",
            dialect,
            &grid(&["A.........B", "TTTTT.TTTTT"], 1.0),
            &[(0, 0), (10, 0)],
        )
        .await;
        running.push((case.site, case.robots, case.tap));
    }
    for (site, robots, _) in &running {
        for (robot, goal) in robots.iter().zip(["B", "A"]) {
            tasks.push(
                site.task(&node, Some(&robot.0), "GO_TO_POINT", &[goal])
                    .await,
            );
        }
    }
    eventually(async || {
        running
            .iter()
            .all(|(.., tap)| poses(tap).iter().any(|(_, x, _)| (1.5..8.5).contains(x)))
            .then_some(())
            .ok_or(())
    })
    .await;
    node.restart(nix::sys::signal::Signal::SIGKILL);
    for task in tasks {
        assert_has(&node.ended(&task).await, json!({"status": "COMPLETED"}));
    }
    running.iter().for_each(|(.., tap)| assert_apart(tap));
}

#[tokio::test]
async fn a_simulation_reports_and_stays_apart_from_the_live_fleet() {
    in_both_dialects("live", &["A...B", ".....", "D...E"], &[(2, 1)], async |case| {
        let (node, dialect) = (case.node, case.robots[0].0.split('-').nth(1).unwrap());
        let config = json!({"robots": 3, "tasks": 6, "seed": 4, "dialect": dialect, "faults": [{"robot": 1, "fault": "estop", "afterSeconds": 5, "forSeconds": 4}]});
        let sim = node.post("/sim/sessions", json!({"mapVersionId": case.site.id, "speedMultiplier": 4, "config": config})).await;
        let (path, robot) = (format!("/sim/sessions/{}", id_of(&sim, "simSessionId")), sim["robotIds"][0].as_str().unwrap());
        for verb in ["start", "pause", "start"] { node.post(&format!("{path}/{verb}"), Value::Null).await; }
        node.until(&format!("/robots/{robot}/session"), json!({"connected": true, "runtimeMode": "SIM"})).await;
        let named = json!({"taskType": "GO_TO_POINT", "robotId": robot, "parameters": {"pointId": case.site.named["A"]}});
        node.try_post("/tasks", named).await.refused(422, "robot_simulated");
        assert_has(&node.ended(&case.site.task(node, None, "GO_TO_POINT", &["A"]).await).await, json!({"status": "COMPLETED", "robotId": case.robots[0].0}));
        let report = node.until(&path, json!({"status": "COMPLETED"})).await["report"].take();
        assert!(report["tasksCompleted"] == 6 && report["tasksPerHour"].as_f64() > Some(0.0), "{report}");
    }).await;
}

#[tokio::test]
async fn a_robot_that_is_switched_on_ahead_of_another_takes_the_space() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["...........B", "............"], 1.0)).await;
    let poses = Tap::on(&node.nats_url(), &["robots.telemetry.*"]).await;
    let _driver = site.robot_at(&node, "driver", (0, 0)).await;
    let task = site
        .task(&node, Some("driver"), "GO_TO_POINT", &["B"])
        .await;
    node.until_that(&task, |task| task["currentRouteId"].is_string())
        .await;

    let _late = site.robot_at(&node, "late", (8, 0)).await;

    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    assert_apart(&poses);
}

#[tokio::test]
async fn robots_drive_on_while_their_read_model_is_locked() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["........B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let reports = Tap::on(&node.nats_url(), &["robots.task.done.r1"]).await;
    let task = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;

    let mut lock = node.database().await.begin().await.unwrap();
    sqlx::query("LOCK read.robot_states")
        .execute(&mut *lock)
        .await
        .unwrap();
    reports.expect("robots.task.done.r1", json!({})).await;
    lock.commit().await.unwrap();

    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
}
