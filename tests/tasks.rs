//! Tasks: dispatch, and the routes that robots get for them.

use futures::future::join_all;

use crate::harness::*;

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn a_robot_of_each_dialect_completes_each_type_of_task() {
    let node = Node::start().await;
    let mission = node.mission("M", json!([{"type": "moveToPoint", "payload": {"x": 25, "y": 9}}, wait_step(1.0), {"type": "moveToPoint", "payload": {"x": 25.2, "y": 3, "headingRad": 1}}])).await;
    let plant = |name| public_map("opentcs/Demo-01.xml").replace("Demo-01", name);
    let sites = [
        Site::import(&node, plant("North")).await,
        Site::import(&node, plant("South")).await,
    ];
    join_all(["v1", "classic"].iter().zip(&sites).map(async |(dialect, site)| {
        let _process = node.simulate(dialect, 1, &["--speed=20", "--dialect", dialect, "--map", &site.id]).await;
        let robot = format!("{dialect}-001");
        site.admit(&node, &robot).await;
        let wrong =
            json!({"taskType": "CHARGE", "mapVersionId": site.id, "parameters": {"pointId": site.named["Storage 01"]}});
        node.try_post("/tasks", wrong).await.refused(422, "wrong_point_type");
        for (r#type, points) in [
            ("GO_TO_POINT", &["Storage 01"][..]),
            ("PICK_DROP", &["Storage 02", "Goods out 01"]),
            ("CHARGE", &["Recharge 01"]),
        ] {
            let task = node.ended(&site.task(&node, None, r#type, points).await).await;
            assert_has(&task, json!({"status": "COMPLETED", "robotId": robot}));
            let goal = node.get(&format!("/routes/{}", id_of(&task, "currentRouteId"))).await["goal"].take();
            node.until_that(&format!("/robots/{robot}"), |robot| {
                ["x", "y"]
                    .iter()
                    .all(|axis| (robot[axis].as_f64().unwrap() - goal[axis].as_f64().unwrap()).abs() < 0.05)
            })
            .await;
        }
        node.until_that(&format!("/robots/{robot}"), |robot| robot["battery"].as_f64() >= Some(99.0)).await;
        assert_has(&node.ended(&node.run(&mission, &robot).await).await, json!({"status": "DONE"}));
        assert!(node.items(&format!("/routes?robotId={robot}")).await.len() >= 6);
    }))
    .await;
}

#[tokio::test]
async fn maintenance_reroutes_a_robot_and_with_no_way_left_its_task_says_so() {
    let node = Node::start().await;
    join_all(["v1", "classic"].map(async |dialect| {
        let site = Site::import(
            &node,
            grid(&["A.....B", "TT.TTT.", "TT....."], 2.0).replace("Grid", dialect),
        )
        .await;
        let (_process, robot) = (
            node.simulate(dialect, 1, &["--speed=2", "--dialect", dialect])
                .await,
            format!("{dialect}-001"),
        );
        site.admit(&node, &robot).await;
        let task = site.task(&node, Some(&robot), "GO_TO_POINT", &["B"]).await;
        let first = node
            .until_that(&task, |task| task["currentRouteId"].is_string())
            .await;
        site.close(&node, "5,0>6,0").await;
        let ended = node.ended(&task).await;
        assert!(
            ended["status"] == "COMPLETED"
                && ended["currentRouteId"] != first["currentRouteId"]
                && first["eta"].is_string(),
            "{ended}"
        );
        let poses = node
            .items(&format!(
                "/robots/{robot}/messages?kind=telemetry,telemetry.pose&limit=1000"
            ))
            .await;
        let poses = poses
            .iter()
            .map(|message| &message["payload"]["payload"])
            .map(|payload| payload.get("pose").unwrap_or(payload));
        assert!(
            poses.into_iter().all(|pose| pose["y"].as_f64() > Some(0.5)
                || !(10.2..11.8).contains(&pose["x"].as_f64().unwrap())),
            "it drove on the closed path"
        );

        let back = site.task(&node, Some(&robot), "GO_TO_POINT", &["A"]).await;
        node.until_that(&back, |task| task["currentRouteId"].is_string())
            .await;
        site.close(&node, "1,0>0,0").await;
        for task in [back, site.task(&node, None, "GO_TO_POINT", &["A"]).await] {
            assert_has(
                &node.ended(&task).await,
                json!({"status": "FAILED", "errorCode": "no_route"}),
            );
        }
    }))
    .await;
}

#[tokio::test]
async fn a_route_request_is_answered_and_auto_picks_the_robot_that_gets_there_first() {
    let node = Node::start().await;
    let site = Site::import(
        &node,
        grid(&["B.........", "TTTTTTTTT.", "A........."], 1.0),
    )
    .await;
    let tap = Tap::on(&node.nats_url(), &["robots.>"]).await;
    let say = async |kind: &str, robot: &str, payload: Value| {
        tap.publish(
            &format!("robots.{kind}.{robot}"),
            json!({"messageId": uuid::Uuid::now_v7(), "correlationId": "c", "payload": payload})
                .to_string(),
        )
        .await
    };
    for (robot, x, y, battery) in [
        ("near-but-far", 1, 0, 90),
        ("flat", 2, 2, 5),
        ("first", 6, 2, 90),
    ] {
        say("identity", robot, json!({"capabilities": {}})).await;
        say(
            "status",
            robot,
            json!({"mode": "IDLE", "status": "RUNNING", "batteryPercent": battery, "currentMapVersionId": site.id}),
        )
        .await;
        say("telemetry", robot, json!({"pose": {"x": x, "y": y}})).await;
    }
    node.until("/robots/first", json!({"x": 6, "connected": true}))
        .await;
    let task = site.task(&node, None, "GO_TO_POINT", &["A"]).await;
    tap.expect("robots.task.assign.first", json!({"payload": {"taskType": "MOVE_TO_POINT", "moveToPoint": {"mapVersionId": site.id, "destination": {"pointId": site.named["A"]}}}})).await;
    let ask = |constraints: Value| json!({"mapId": "m", "mapVersionId": site.id, "start": {"x": 6, "y": 2}, "destination": {"x": 4, "y": 2}, "constraints": constraints});
    say("route.request", "first", ask(json!({"maxSpeedMps": 0.5}))).await;
    let segment = json!({"pathId": site.named["6,2>5,2"], "direction": "FORWARD", "lengthMeters": 1, "points": [{"x": 6, "y": 2}, {"x": 5, "y": 2}]});
    tap.expect("robots.route.response.first", json!({"correlationId": "c", "payload": {"etaSecondsTotal": 4, "segments": [segment, {}], "steps": [{}, {}, {"x": 4, "etaSeconds": 4}]}})).await;
    say(
        "route.request",
        "first",
        ask(json!({"avoidNodeIds": [site.named["5,2"]]})),
    )
    .await;
    assert!(
        id_of(
            &tap.expect(
                "robots.route.response.first",
                json!({"payload": {"segments": []}})
            )
            .await["payload"],
            "error"
        )
        .starts_with("no_route")
    );
    assert_eq!(node.get(&task).await["robotId"], "first");
}

#[tokio::test]
async fn two_nodes_dispatch_1000_tasks_to_50_robots_each_once_and_one_at_a_time() {
    let first = Node::start().await;
    let second = first.peer(&[]).await;
    let _robots = first.simulate("sim", 50, &["--telemetry-hz=1"]).await;
    let mission = first.mission("Blink", json!([wait_step(0.0)])).await;
    join_all((0..8).map(async |client| {
        for _ in 0..125 {
            [&first, &second][client % 2]
                .post(
                    "/tasks",
                    json!({"taskType": "RUN_MISSION", "parameters": {"missionId": mission}}),
                )
                .await;
        }
    }))
    .await;
    // Waits for progress, so that a busy machine is no failure.
    for mark in (50..=1000).step_by(50) {
        eventually(async || {
            let done = first
                .count("events WHERE event_type = 'TaskCompleted'")
                .await;
            if done >= mark { Ok(()) } else { Err(done) }
        })
        .await;
    }
    second
        .until(
            "/fleet/summary",
            json!({"activeTaskCount": 0, "queuedTaskCount": 0}),
        )
        .await;
    assert_eq!(
        first
            .count("events WHERE event_type = 'TaskCompleted'")
            .await,
        1000
    );
    assert_eq!(
        first
            .count("events WHERE event_type = 'TaskAssigned'")
            .await,
        1000
    );
    assert_eq!(first.count("(SELECT FROM history.facts WHERE kind = 'task.progress' AND NOT repeated GROUP BY about HAVING count(DISTINCT robot_id) = 1) once").await, 1000);
    let twice_in_a_row = "(SELECT event_type = lag(event_type) OVER (PARTITION BY robot_id ORDER BY position) AS again FROM history.events WHERE event_type IN ('TaskAssigned', 'TaskCompleted')) turns WHERE again";
    assert_eq!(first.count(twice_in_a_row).await, 0);
}

#[tokio::test]
async fn a_classic_robot_gets_its_route_once_it_has_said_where_it_is() {
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let (site, tap) = (
        Site::import(&node, grid(&["..A"], 1.0)).await,
        Tap::on(&node.nats_url(), &["robot.c.>"]).await,
    );
    tap.publish(
        "robot.c.presence.hello",
        r#"{"payload": {"capabilities": {}}}"#,
    )
    .await;
    node.until("/robots/c", json!({"connected": true})).await;
    site.task(&node, Some("c"), "GO_TO_POINT", &["A"]).await;
    tap.expect(
        "robot.c.task.assign",
        json!({"payload": {"taskType": "GO_TO_POINT", "parameters": {"pointId": site.named["A"]}}}),
    )
    .await;
    let poses = async {
        loop {
            tap.publish("robot.c.telemetry.pose", r#"{"payload": {"x": 0, "y": 0}}"#)
                .await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    let route = json!({"payload": {"mapVersionId": site.id, "segments": [{"pathId": site.named["0,0>1,0"]}, {}]}});
    let grant = json!({"payload": {"horizonMs": 2000, "grantedSegments": 2}});
    tokio::select! {
        _ = poses => {}
        _ = async { tokio::join!(tap.expect("robot.c.route.assign", route), tap.expect("robot.c.traffic.schedule", grant)) } => {}
    }
}
