//! Our runtime on the vehicle's side, in each version, and under faults.

use std::collections::{BTreeMap, BTreeSet};

use nix::sys::signal::Signal;

use super::assert_completes;
use crate::{harness::*, traffic::poses::vehicle_poses_heard};

/// Each vehicle has a lane to itself.
const LANES: [&str; 5] = ["A..B", "TTTT", "D..E", "TTTT", "F..C"];

#[tokio::test]
#[ignore = "needs the standard's schemas in RETRACE_TEST_DATA"]
async fn every_message_of_every_version_is_valid_by_the_standards_schemas() {
    let node = Node::with_mqtt_listener().await;
    let url = node.mqtt_url();
    let tap = MqttTap::on(&url).await;
    let site = Site::with_pallets(&node, &LANES, 1.0).await;
    let _vehicles = [
        node.run_vehicle(&url, "a", "2.0", (1, 0)).await,
        node.run_vehicle(&url, "b", "3.0", (1, 2)).await,
        node.run_vehicle(&url, "c", "2.1", (0, 4)).await,
    ];

    let tasks = [
        site.task(&node, Some("Retrace_a"), "PICK_DROP", &["A", "B"])
            .await,
        site.task(&node, Some("Retrace_b"), "PICK_DROP", &["D", "E"])
            .await,
        site.task(&node, Some("Retrace_c"), "CHARGE", &["C"]).await,
    ];
    for task in &tasks {
        assert_completes(&node, task).await;
    }
    for (serial, point) in [("a", "A"), ("b", "D"), ("c", "F")] {
        let robot = format!("Retrace_{serial}");
        let task = site
            .task(&node, Some(&robot), "GO_TO_POINT", &[point])
            .await;
        node.until(&task, json!({"status": "RUNNING"})).await;
        node.post(&format!("{task}/control"), json!({"action": "CANCEL"}))
            .await;
        let cancel = json!({"actions": [{"actionType": "cancelOrder"}]});
        tap.expect(&format!("{serial}/instantActions"), cancel)
            .await;
    }

    let messages = tap.all();
    let topics: BTreeSet<&String> = messages.iter().map(|(topic, _)| topic).collect();
    assert_eq!(topics.len(), 3 * 6, "{topics:?}");
    let lines: Vec<String> = messages.iter().map(|one| json!(one).to_string()).collect();
    let file = node.folder.path().join("messages.jsonl");
    std::fs::write(&file, lines.join("\n")).unwrap();
    let mut validation = python_tool("python");
    validation
        .arg(repository().join("tests/clients/valid_vda5050.py"))
        .arg(public_data().join("vda5050"))
        .arg(file);
    assert_eq!(output_of(&mut validation).await, "");
}

#[tokio::test]
async fn a_vehicle_runs_a_mission_is_taught_and_shows_in_the_history() {
    let node = Node::with_mqtt_listener().await;
    let _site = Site::with_pallets(&node, &["A..B"], 1.0).await;
    let _vehicle = node.run_vehicle(&node.mqtt_url(), "a", "3.0", (0, 0)).await;
    let factsheet = json!({"lengthMeters": 0.49, "takesTrajectories": true});
    let expected = json!({"dialect": "vda5050", "vehicle": {"factsheet": factsheet}});
    node.until("/robots/Retrace_a", expected).await;

    let goal = json!({"x": 2.0, "y": 0.4, "headingRad": 1.0});
    let steps = json!([
        wait_step(0.2),
        {"type": "moveToPoint", "payload": goal},
        {"type": "assert", "payload": {"expected": {"pose": goal}}},
        {"type": "action", "payload": {"actionType": "stopCharging"}},
    ]);
    let execution = node
        .run(&node.mission("Beside", steps).await, "Retrace_a")
        .await;
    assert_has(&node.ended(&execution).await, json!({"status": "DONE"}));

    let lift = json!([{"type": "hoist", "payload": {"targetMm": 100}}]);
    let request = json!({"missionId": node.mission("Lift", lift).await, "robotId": "Retrace_a"});
    let refusal = node.try_post("/executions", request).await;
    refusal.refused(422, "unsupported_by_robot");

    let session = node.recording("Retrace_a").await;
    let point = node
        .post(&format!("{session}/points"), json!({"label": "Here"}))
        .await;
    let taught_y = point["snapshot"]["pose"]["y"].as_f64().unwrap();
    assert!((taught_y - 0.4).abs() < 0.02);
    node.post(&format!("{session}/stop"), Value::Null).await;

    let execution_id = execution.rsplit('/').next().unwrap();
    let trace = node.cli_ok(&["trace", execution_id]).await;
    assert!(
        trace.contains("OrderIssued") && trace.contains("state"),
        "{trace}"
    );
    node.cli_ok(&["log", "verify"]).await;
}

#[tokio::test]
async fn with_a_fifth_lost_and_everything_restarted_every_task_ends_and_nothing_collides() {
    let mut broker = Mosquitto::start().await;
    let tap = MqttTap::on(&broker.url()).await;
    let mut node = Node::with(&["--mqtt-url", &lossy_proxy(broker.port, 0.2).await]).await;
    let site = Site::with_pallets(&node, &["A...B", ".....", "D...E"], 1.0).await;
    let _first = node.run_vehicle(&broker.url(), "a", "2.1", (1, 0)).await;
    let mut second = node.run_vehicle(&broker.url(), "b", "3.0", (3, 2)).await;
    let is_driving = async |node: &Node, serial: &str| {
        let robot = format!("/robots/Retrace_{serial}");
        node.until(&robot, json!({"activity": "WORKING"})).await;
        eventually(async || {
            let state = tap
                .heard_on(&format!("{serial}/state"))
                .pop()
                .unwrap_or_default();
            if state["driving"] == true {
                Ok(())
            } else {
                Err(state)
            }
        })
        .await;
    };

    let of_first = site
        .task(&node, Some("Retrace_a"), "PICK_DROP", &["A", "E"])
        .await;
    let of_second = site
        .task(&node, Some("Retrace_b"), "PICK_DROP", &["E", "A"])
        .await;
    is_driving(&node, "a").await;
    broker.restart().await;
    node.until_that("/robots/Retrace_a", |robot| robot["load"].is_object())
        .await;
    is_driving(&node, "a").await;
    node.restart(Signal::SIGKILL);
    assert_completes(&node, &of_first).await;
    assert_completes(&node, &of_second).await;

    let interrupted = site
        .task(&node, Some("Retrace_b"), "PICK_DROP", &["B", "D"])
        .await;
    // An order that the node has not yet seen accepted is simply sent again.
    node.until(&interrupted, json!({"status": "RUNNING"})).await;
    second.stop(Signal::SIGKILL);
    node.until("/robots/Retrace_b", json!({"connected": false}))
        .await;
    let _second = node.run_vehicle(&broker.url(), "b", "3.0", (0, 0)).await;
    let failed = node.ended(&interrupted).await;
    assert_has(&failed, json!({"errorCode": "robot_restarted"}));
    let again = site
        .task(&node, Some("Retrace_b"), "GO_TO_POINT", &["D"])
        .await;
    assert_completes(&node, &again).await;

    assert!(closest_meters(&tap) >= 0.7, "{}", closest_meters(&tap));
    assert_eq!(count_picks(&tap, "a/state"), 1);
    assert_eq!(count_picks(&tap, "b/state"), 1);
}

/// By all that the vehicles have said, with nothing lost.
fn closest_meters(tap: &MqttTap) -> f64 {
    let mut spots = BTreeMap::new();
    let mut closest = f64::MAX;
    for pose in vehicle_poses_heard(tap) {
        spots.insert(pose.subject, (pose.x, pose.y));
        if let [one, other] = spots.values().collect::<Vec<_>>()[..] {
            closest = closest.min((one.0 - other.0).hypot(one.1 - other.1));
        }
    }
    closest
}

/// How often a vehicle has gone from empty to loaded.
fn count_picks(tap: &MqttTap, topic_end: &str) -> usize {
    let states = tap.heard_on(topic_end);
    let is_pick = |pair: &&[Value]| pair[0]["loads"] == json!([]) && pair[1]["loads"] != json!([]);
    states.windows(2).filter(is_pick).count()
}
