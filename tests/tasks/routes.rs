//! The routes that robots get: on request, unasked, and anew when a path closes.

use std::time::Duration;

use crate::harness::*;

#[tokio::test]
async fn maintenance_reroutes_a_robot_and_with_no_way_left_its_task_says_so() {
    let node = Node::start().await;

    tokio::join!(
        close_paths_ahead_of_a_robot(&node, "v1"),
        close_paths_ahead_of_a_robot(&node, "classic"),
    );
}

async fn close_paths_ahead_of_a_robot(node: &Node, dialect: &str) {
    #[rustfmt::skip]
    let rows = [
        "A.....B",
        "TT.TTT.",
        "TT.....",
    ];
    let map = grid(&rows, 2.0).replace("Grid", dialect);
    let site = Site::import(node, map).await;
    let flags = ["--speed=2", "--dialect", dialect];
    let _process = node.simulate(dialect, 1, &flags).await;
    let robot = format!("{dialect}-001");
    site.admit(node, &robot).await;

    close_the_direct_way_to_b(node, &site, &robot).await;
    assert_kept_off_the_closed_path(node, &robot).await;
    close_the_only_way_to_a(node, &site, &robot).await;
}

/// The robot gets a new route along the bottom row, and completes its task.
async fn close_the_direct_way_to_b(node: &Node, site: &Site, robot: &str) {
    let task = site.task(node, Some(robot), "GO_TO_POINT", &["B"]).await;
    let at_first = until_routed(node, &task).await;

    site.close(node, "5,0>6,0").await;

    let ended = node.ended(&task).await;
    assert_eq!(ended["status"], "COMPLETED", "{ended}");
    assert_ne!(ended["currentRouteId"], at_first["currentRouteId"]);
    assert!(at_first["eta"].is_string(), "{at_first}");
}

/// The cells are 2 m apart, so the closed path runs along the top row from x = 10 to x = 12.
async fn assert_kept_off_the_closed_path(node: &Node, robot: &str) {
    let telemetry = format!("/robots/{robot}/messages?kind=telemetry,telemetry.pose&limit=1000");
    for message in node.items(&telemetry).await {
        // In `v1` the pose is a field of the payload, and in `classic` it is the payload.
        let payload = &message["payload"]["payload"];
        let pose = payload.get("pose").unwrap_or(payload);

        let is_off_the_top_row = pose["y"].as_f64() > Some(0.5);
        if is_off_the_top_row {
            continue;
        }
        let x = pose["x"].as_f64().unwrap();
        assert!(!(10.2..11.8).contains(&x), "it drove on the closed path");
    }
}

/// Both the task that is under way and a later one fail.
async fn close_the_only_way_to_a(node: &Node, site: &Site, robot: &str) {
    let under_way = site.task(node, Some(robot), "GO_TO_POINT", &["A"]).await;
    until_routed(node, &under_way).await;

    site.close(node, "1,0>0,0").await;
    let later = site.task(node, None, "GO_TO_POINT", &["A"]).await;

    for task in [under_way, later] {
        let ended = node.ended(&task).await;
        assert_has(&ended, json!({"status": "FAILED", "errorCode": "no_route"}));
    }
}

/// Waits until a task has a route, and returns the task.
async fn until_routed(node: &Node, task: &str) -> Value {
    node.until_that(task, |task| task["currentRouteId"].is_string())
        .await
}

#[tokio::test]
async fn a_route_request_is_answered_and_auto_picks_the_robot_that_gets_there_first() {
    let node = Node::start().await;
    #[rustfmt::skip]
    let rows = [
        "B.........",
        "TTTTTTTTT.",
        "A.........",
    ];
    let site = Site::import(&node, grid(&rows, 1.0)).await;
    let tap = Tap::on(&node.nats_url(), &["robots.>"]).await;

    // Two robots are nearer to A than `first` is, but one is behind the wall and one is flat.
    #[rustfmt::skip]
    let robots = [
        IdleRobot { id: "near-but-far", x: 1, y: 0, battery_percent: 90 },
        IdleRobot { id: "flat", x: 2, y: 2, battery_percent: 5 },
        IdleRobot { id: "first", x: 6, y: 2, battery_percent: 90 },
    ];
    for robot in robots {
        robot.announce(&tap, &site).await;
    }
    node.until("/robots/first", json!({"x": 6, "connected": true}))
        .await;

    let task = site.task(&node, None, "GO_TO_POINT", &["A"]).await;
    let assignment = json!({"payload": {
        "taskType": "MOVE_TO_POINT",
        "moveToPoint": {"mapVersionId": site.id, "destination": {"pointId": site.named["A"]}},
    }});
    tap.expect("robots.task.assign.first", assignment).await;

    assert_a_route_keeps_to_a_speed_limit(&tap, &site).await;
    assert_no_route_avoids_the_only_way(&tap, &site).await;

    assert_eq!(node.get(&task).await["robotId"], "first");
}

/// A `v1` robot that is no more than the messages that announce it.
struct IdleRobot {
    id: &'static str,
    x: i32,
    y: i32,
    battery_percent: u8,
}

impl IdleRobot {
    async fn announce(&self, tap: &Tap, site: &Site) {
        let identity = json!({"capabilities": {}});
        let status = json!({
            "mode": "IDLE",
            "status": "RUNNING",
            "batteryPercent": self.battery_percent,
            "currentMapVersionId": site.id,
        });
        let telemetry = json!({"pose": {"x": self.x, "y": self.y}});

        say(tap, self.id, "identity", identity).await;
        say(tap, self.id, "status", status).await;
        say(tap, self.id, "telemetry", telemetry).await;
    }
}

/// Publishes a message of a `v1` robot, with the correlation id `c`.
async fn say(tap: &Tap, robot: &str, kind: &str, payload: Value) {
    let message = json!({
        "messageId": uuid::Uuid::now_v7(),
        "correlationId": "c",
        "payload": payload,
    });
    tap.publish(&format!("robots.{kind}.{robot}"), message.to_string())
        .await;
}

/// The robot `first` asks for the way to the cell that is 2 m nearer to A.
async fn request_route(tap: &Tap, site: &Site, constraints: Value) {
    let request = json!({
        "mapId": "m",
        "mapVersionId": site.id,
        "start": {"x": 6, "y": 2},
        "destination": {"x": 4, "y": 2},
        "constraints": constraints,
    });
    say(tap, "first", "route.request", request).await;
}

async fn assert_a_route_keeps_to_a_speed_limit(tap: &Tap, site: &Site) {
    request_route(tap, site, json!({"maxSpeedMps": 0.5})).await;

    let first_segment = json!({
        "pathId": site.named["6,2>5,2"],
        "direction": "FORWARD",
        "lengthMeters": 1,
        "points": [{"x": 6, "y": 2}, {"x": 5, "y": 2}],
    });
    let response = json!({
        "correlationId": "c",
        "payload": {
            "etaSecondsTotal": 4,
            "segments": [first_segment, {}],
            "steps": [{}, {}, {"x": 4, "etaSeconds": 4}],
        },
    });
    tap.expect("robots.route.response.first", response).await;
}

async fn assert_no_route_avoids_the_only_way(tap: &Tap, site: &Site) {
    request_route(tap, site, json!({"avoidNodeIds": [site.named["5,2"]]})).await;

    let no_segments = json!({"payload": {"segments": []}});
    let response = tap.expect("robots.route.response.first", no_segments).await;
    let error = id_of(&response["payload"], "error");
    assert!(error.starts_with("no_route"));
}

#[tokio::test]
async fn a_classic_robot_gets_its_route_once_it_has_said_where_it_is() {
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let site = Site::import(&node, grid(&["..A"], 1.0)).await;
    let tap = Tap::on(&node.nats_url(), &["robot.c.>"]).await;
    let hello = r#"{"payload": {"capabilities": {}}}"#;
    tap.publish("robot.c.presence.hello", hello).await;
    node.until("/robots/c", json!({"connected": true})).await;

    // The task is assigned before the robot has sent any pose.
    site.task(&node, Some("c"), "GO_TO_POINT", &["A"]).await;
    let assignment = json!({"payload": {
        "taskType": "GO_TO_POINT",
        "parameters": {"pointId": site.named["A"]},
    }});
    tap.expect("robot.c.task.assign", assignment).await;

    tokio::select! {
        () = keep_sending_poses(&tap) => {}
        () = expect_route_and_grant(&tap, &site) => {}
    }
}

/// Never returns.
async fn keep_sending_poses(tap: &Tap) {
    let pose = r#"{"payload": {"x": 0, "y": 0}}"#;
    loop {
        tap.publish("robot.c.telemetry.pose", pose).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn expect_route_and_grant(tap: &Tap, site: &Site) {
    let route = json!({"payload": {
        "mapVersionId": site.id,
        "segments": [{"pathId": site.named["0,0>1,0"]}, {}],
    }});
    let grant = json!({"payload": {"horizonMs": 2000, "grantedSegments": 2}});
    tokio::join!(
        tap.expect("robot.c.route.assign", route),
        tap.expect("robot.c.traffic.schedule", grant),
    );
}
