//! The optional fields of both dialects, and what each brings about.

use chrono::{DateTime, TimeDelta, Utc};

use super::messages::{Spelling, classic_hello, publish};
use crate::harness::*;

/// Publishes a line of nodes from A to B, with the anchor `17` at its second node.
async fn site_with_an_anchor(node: &Node) -> Site {
    let mut site = Site::import(node, grid(&["A...........B"], 1.0)).await;
    let draft = node
        .post(&format!("/maps/{}/clone", site.id), json!({}))
        .await;
    site.id = id_of(&draft, "mapVersionId");
    let anchor = json!({
        "qrCode": "17",
        "x": 1,
        "y": 0,
        "pathId": site.named["0,0>1,0"],
        "distanceAlongPath": 1,
    });
    node.post(&format!("/maps/{}/qr-anchors", site.id), anchor)
        .await;
    node.post(&format!("/maps/{}/publish", site.id), Value::Null)
        .await;
    site
}

fn status(further_fields: Value) -> Value {
    let mut status = further_fields;
    status["mode"] = json!("IDLE");
    status["status"] = json!("RUNNING");
    status
}

async fn create_task(node: &Node, request: Value) -> String {
    let task = node.post("/tasks", request).await;
    format!("/tasks/{}", id_of(&task, "taskId"))
}

#[tokio::test]
async fn a_robot_that_names_its_map_is_on_it_and_gets_its_anchors_at_each_start() {
    let node = Node::start().await;
    let site = site_with_an_anchor(&node).await;
    let robot = WireRobot::connect_at(&node, "r1", (0.0, 0.0)).await;

    robot
        .say("status", status(json!({"currentMapId": "grid"})))
        .await;

    node.until("/robots/r1", json!({"mapVersionId": site.id}))
        .await;
    let anchors = json!({"mapVersionId": site.id, "anchors": [{"qrCode": "17", "x": 1, "y": 0}]});
    let sent = robot.expect("settings.anchors", "settings.anchors").await;
    assert_has(&sent["payload"], anchors);
    robot.say("identity", json!({"capabilities": {}})).await;
    robot.expect("settings.anchors", "settings.anchors").await;

    let request = json!({
        "mapId": "Grid",
        "mapVersionId": "",
        "start": {"x": 0, "y": 0},
        "destination": {"nodeId": site.named["2,0"]},
    });
    robot.say("route.request", request).await;
    let route = robot.expect("route.response", "route.response").await;
    assert_has(
        &route["payload"],
        json!({"error": null, "segments": [{}, {}]}),
    );
    assert_eq!(node.items("/ops/dead-letters").await.len(), 0);
}

#[tokio::test]
async fn a_scan_places_a_robot_that_reports_no_pose_and_its_own_eta_counts() {
    let node = Node::with(&["--robot-timeout=5m"]).await;
    let site = site_with_an_anchor(&node).await;
    let tap = Tap::on(&node.nats_url(), &["robot.old.>"]).await;
    let say = async |kind: &str, payload: Value| {
        publish(
            &tap,
            &format!("robot.old.{kind}"),
            Spelling::CamelCase,
            payload,
        )
        .await;
    };
    say("presence.hello", classic_hello()).await;
    node.until("/robots/old", json!({"connected": true})).await;
    site.admit(&node, "old").await;

    say("telemetry.qr", json!({"qrCode": "17"})).await;

    node.until("/robots/old", json!({"x": 1, "y": 0})).await;
    let task = site.task(&node, Some("old"), "GO_TO_POINT", &["B"]).await;
    let route = tap.expect("robot.old.route.assign", json!({})).await["payload"].take();
    assert_eq!(route["segments"][0]["fromNodeId"], site.named["1,0"]);

    let eta = "2040-01-01T12:00:00Z";
    let progress =
        json!({"routeId": route["routeId"], "segmentIndex": 0, "distanceAlong": 0, "eta": eta});
    say("route.progress", progress).await;
    node.until(&task, json!({"eta": eta})).await;
}

#[tokio::test]
async fn a_grant_reaches_farther_for_a_robot_that_needs_long_to_brake() {
    let node = Node::start().await;
    let site = site_with_an_anchor(&node).await;
    let robot = WireRobot::connect_at(&node, "r1", (0.0, 0.0)).await;
    site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;
    let task = robot.assignment().await;
    let request = json!({
        "taskId": task["taskId"],
        "mapVersionId": site.id,
        "start": {"x": 0, "y": 0},
        "destination": task["moveToPoint"]["destination"],
    });
    robot.say("route.request", request).await;
    let grant_of = |segments: u32| json!({"payload": {"grantedSegments": segments}});
    robot
        .tap
        .expect("robots.traffic.control.r1", grant_of(3))
        .await;

    let state = json!({"pose": {"x": 0, "y": 0}, "brakingDistanceMeters": 4});
    robot.say("traffic.state", state).await;

    robot
        .tap
        .expect("robots.traffic.control.r1", grant_of(7))
        .await;
}

#[tokio::test]
async fn a_robot_that_says_how_long_its_action_takes_is_not_said_to_make_no_progress() {
    let node = Node::start().await;
    let busy = WireRobot::connect(&node, "busy").await;
    let silent = WireRobot::connect(&node, "silent").await;
    let parameters = json!({"actionType": "weld", "actionParameters": {"seam": 3}});

    let mut tasks = Vec::new();
    for (robot, id) in [(&busy, "busy"), (&silent, "silent")] {
        let request = json!({"taskType": "CUSTOM", "robotId": id, "parameters": parameters});
        tasks.push(create_task(&node, request).await);
        let assignment = robot.assignment().await;
        let custom = json!({"actionType": "weld", "parameters": {"seam": 3}});
        assert_has(&assignment, json!({"taskType": "CUSTOM", "custom": custom}));
        let progress = json!({"taskId": assignment["taskId"], "status": "RUNNING"});
        robot.say("task.progress", progress).await;
    }
    let state = json!({"pose": {"x": 7, "y": 8}, "actionTimeSecondsRemaining": 300});
    busy.say("traffic.state", state).await;

    node.until_waiting(&tasks[1], "no_progress").await;
    let welding = node.get(&tasks[0]).await;
    assert_has(
        &welding,
        json!({"status": "RUNNING", "waitingReason": null}),
    );
    busy.say("task.done", json!({"taskId": welding["taskId"]}))
        .await;
    assert_eq!(node.ended(&tasks[0]).await["status"], "COMPLETED");
}

#[tokio::test]
async fn the_nearest_deadline_goes_first_and_one_that_is_missed_raises_an_alert() {
    let node = Node::start().await;
    let mission = node.mission("M", json!([wait_step(1.0)])).await;
    let queue = async |deadline_at: Option<DateTime<Utc>>| {
        let parameters = json!({"missionId": mission});
        let request =
            json!({"taskType": "RUN_MISSION", "parameters": parameters, "deadlineAt": deadline_at});
        node.post("/tasks", request).await
    };
    queue(None).await;
    queue(Some(Utc::now() + TimeDelta::hours(1))).await;
    let overdue = queue(Some(Utc::now() - TimeDelta::minutes(1))).await;

    let alert = node.alert("task_late").await;
    assert_eq!(node.get(&alert).await["taskId"], overdue["taskId"]);

    let robot = WireRobot::connect(&node, "r1").await;
    let first = robot.assignment().await;
    assert_eq!(first["taskId"], overdue["taskId"]);
    assert_eq!(first["deadlineAt"], overdue["deadlineAt"]);
    robot
        .say("task.done", json!({"taskId": first["taskId"]}))
        .await;
    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;
    assert_eq!(node.items("/alerts").await.len(), 1);
}

#[tokio::test]
async fn a_fault_of_the_lidar_or_a_lost_plc_raises_an_alert() {
    let node = Node::with(&["--robot-timeout=5m"]).await;
    let mut robot = WireRobot::connect(&node, "r1").await;
    robot.fall_silent();
    let lidar = |lidar: Value| json!({"pose": {"x": 7, "y": 8}, "lidar": lidar});

    robot
        .say("telemetry", lidar(json!({"faultCode": "E42"})))
        .await;
    let alert = node.alert("robot_fault").await;
    assert_eq!(
        node.get(&alert).await["message"],
        "r1 has a lidar in error: E42"
    );
    node.until("/robots/r1/state", json!({"lidarFaultCode": "E42"}))
        .await;
    robot.say("telemetry", lidar(json!({}))).await;
    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;

    let plc = json!({"plc": {"connected": false, "mock": false}});
    robot.say("status", status(plc)).await;
    let alert = node.alert("robot_fault").await;
    assert_eq!(node.get(&alert).await["message"], "r1 can't reach its PLC");
    node.until("/robots/r1", json!({"activity": "FAULTED"}))
        .await;
}

#[tokio::test]
async fn an_ack_in_another_word_answers_its_command() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;

    for (word, refusal) in [
        ("done", None),
        ("FAILED", Some("FAILED")),
        ("HMM", Some("HMM")),
    ] {
        let session = node.session("r1").await;
        let path = format!("{session}/start");
        let answer_in_that_word = async {
            let start = robot.expect("teach.control", "teach.start").await;
            robot.ack(&start, word).await;
            if refusal.is_none() {
                robot.accept(&["teach.setMode"]).await;
            }
        };
        let (answer, ()) = tokio::join!(node.try_post(&path, Value::Null), answer_in_that_word);

        match refusal {
            Some(word) => assert!(id_of(&answer.body, "detail").contains(word), "{answer:?}"),
            None => {
                answer.ok();
                let stop = format!("{session}/stop");
                tokio::join!(node.post(&stop, Value::Null), robot.accept(&["teach.stop"]));
            }
        }
    }
    assert_eq!(node.items("/ops/dead-letters").await.len(), 0);
}
