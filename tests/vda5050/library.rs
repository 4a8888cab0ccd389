//! The virtual vehicles of `vda-5050-lib`, beside our robots.

use std::process::Command;

use super::assert_completes;
use crate::harness::*;

const FLOOR: [&str; 4] = ["A.......B", ".........", ".........", "C...D...E"];

#[tokio::test]
async fn they_share_a_floor_with_our_robots_through_mosquitto() {
    let broker = Mosquitto::start().await;
    let node = Node::with(&["--mqtt-url", &broker.url()]).await;
    work_a_shared_floor(&node, &broker.url()).await;
}

#[tokio::test]
async fn they_share_a_floor_with_our_robots_through_the_private_server() {
    let node = Node::with_mqtt_listener().await;
    work_a_shared_floor(&node, &node.mqtt_url()).await;
}

async fn work_a_shared_floor(node: &Node, broker_url: &str) {
    let tap = MqttTap::on(broker_url).await;
    let site = Site::with_pallets(node, &FLOOR, 1.0).await;
    let _vehicles = start_vehicles(node, broker_url).await;
    let _v1 = site.robot_at(node, "ours", (6, 2)).await;
    let classic = json!({"robotId": "old", "dialect": "classic", "startPose": {"x": 6, "y": 0}});
    let _classic = node.run_robot(classic).await;
    site.admit(node, "old").await;

    // All four cross each other's ways.
    let transport = site
        .task(node, Some("Lib_1"), "PICK_DROP", &["A", "E"])
        .await;
    let charge = site.task(node, Some("Lib_2"), "CHARGE", &["C"]).await;
    let of_v1 = site.task(node, Some("ours"), "GO_TO_POINT", &["A"]).await;
    let of_classic = site.task(node, Some("old"), "GO_TO_POINT", &["D"]).await;
    node.until_that("/robots/Lib_1", |robot| robot["load"].is_object())
        .await;
    for task in [&transport, &charge, &of_v1, &of_classic] {
        assert_completes(node, task).await;
    }
    assert!(node.get("/robots/Lib_1").await["load"].is_null());
    assert!(node.get("/robots/Lib_2").await["battery"].as_f64().unwrap() >= 99.0);

    pause_resume_and_cancel(node, &site, &tap).await;
    act_by_hand(node).await;
    assert_eq!(node.items("/alerts").await, Vec::<Value>::new());
    assert_eq!(node.count("facts WHERE fault IS NOT NULL").await, 0);
}

async fn start_vehicles(node: &Node, broker_url: &str) -> Process {
    let list = json!([
        {"serialNumber": "1", "x": 2, "y": 1, "battery": 100},
        {"serialNumber": "2", "x": 4, "y": 1, "battery": 60},
    ]);
    let mut command = Command::new("node");
    command
        .arg(repository().join("tests/clients/vehicles.js"))
        .args([broker_url, &list.to_string()]);
    let process = Process::spawn(&mut command);
    for id in ["Lib_1", "Lib_2"] {
        node.until_reporting(id).await;
    }
    process
}

async fn pause_resume_and_cancel(node: &Node, site: &Site, tap: &MqttTap) {
    let robot = "/robots/Lib_2";
    let is_past = |y: f64| move |robot: &Value| robot["y"] != 3.0 || robot["x"].as_f64() > Some(y);
    let task = site.task(node, Some("Lib_2"), "GO_TO_POINT", &["B"]).await;
    node.until_that(robot, is_past(0.5)).await;

    node.post(&format!("{task}/control"), json!({"action": "PAUSE"}))
        .await;
    tap.expect("2/state", json!({"paused": true, "driving": false}))
        .await;
    node.post(&format!("{task}/control"), json!({"action": "RESUME"}))
        .await;
    node.until(robot, json!({"activity": "WORKING"})).await;
    node.post(&format!("{task}/control"), json!({"action": "CANCEL"}))
        .await;
    let cancel = json!({"actions": [{"actionType": "cancelOrder"}]});
    tap.expect("2/instantActions", cancel).await;

    // It goes on from wherever that has left it.
    let next = site.task(node, Some("Lib_2"), "GO_TO_POINT", &["C"]).await;
    assert_completes(node, &next).await;
    node.until(robot, json!({"x": 0.0, "y": 3.0})).await;
}

async fn act_by_hand(node: &Node) {
    let path = "/robots/Lib_1/commands/action";
    let pose = json!({"x": 8, "y": 1, "theta": 0, "mapId": "Grid", "lastNodeId": "8,1"});
    node.post(
        path,
        json!({"actionType": "initPosition", "parameters": pose}),
    )
    .await;
    node.until("/robots/Lib_1", json!({"x": 8.0, "y": 1.0}))
        .await;

    let refusal = node.try_post(path, json!({"actionType": "fly"})).await;
    let problem = refusal.refused(502, "robot_refused");
    assert!(
        problem["detail"]
            .as_str()
            .unwrap()
            .contains("not supported")
    );
    node.try_post("/robots/ours/commands/action", json!({"actionType": "fly"}))
        .await
        .refused(422, "unsupported_by_robot");

    let parameters = json!({"actionType": "noop", "actionParameters": {"duration": 0.2}});
    let custom = json!({"taskType": "CUSTOM", "robotId": "Lib_1", "parameters": parameters});
    assert_completes(node, &node.order(custom).await).await;
}
