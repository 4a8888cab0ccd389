//! Live updates through the SignalR hub.

use std::{process::Stdio, time::Duration};

use nix::sys::signal::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

#[tokio::test]
async fn the_stock_client_follows_a_session_and_a_run_stays_up_and_rejoins() {
    let mut node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;

    // The script uses the stock SignalR client for JavaScript, and makes the checks.
    let mut client = tokio::process::Command::new("node")
        .arg(repository().join("tests/clients/signalr.js"))
        .args([&node.url, &node.token])
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut output = BufReader::new(client.stdout.take().unwrap()).lines();

    // It says when it is ready to lose its connection.
    loop {
        let line = output.next_line().await.unwrap();
        if line.expect("the client failed") == "restart the server" {
            break;
        }
    }
    node.restart(Signal::SIGTERM);

    // The rest of its output is read only so that it can finish.
    while output.next_line().await.unwrap().is_some() {}
    let exit_status = client.wait().await.unwrap();
    assert!(exit_status.success());
}

#[tokio::test]
async fn a_client_that_joins_another_node_while_changes_stream_in_misses_none() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let peer = node.peer(&[]).await;
    let mut hub = HubClient::connect(&peer).await;

    join_while_the_mode_changes(&robot, &peer, &mut hub).await;
    assert_changes_follow_the_snapshot_without_a_gap(&hub);

    alarms_and_telemetry_arrive(&robot, &mut hub).await;
    a_new_robot_shows_in_the_fleet(&node, &mut hub).await;
}

/// Reports a number as the robot's mode, so that a change that is missed leaves a gap.
async fn report_mode(robot: &WireRobot, number: usize) {
    let status = json!({"mode": number.to_string(), "status": "RUNNING", "estop": false});
    robot.say("status", status).await;
}

async fn join_while_the_mode_changes(robot: &WireRobot, peer: &Node, hub: &mut HubClient) {
    const LAST_MODE: usize = 300;

    let count_up = async {
        for number in 0..LAST_MODE {
            report_mode(robot, number).await;
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let join_after_the_first_change = async {
        peer.until_that("/robots/r1", |robot| robot["mode"].is_string())
            .await;
        hub.join("JoinRobot", json!(["r1"])).await;
    };
    tokio::join!(count_up, join_after_the_first_change);

    // The last change surely comes after the join, however long that took.
    report_mode(robot, LAST_MODE).await;
    hub.message("robot.state.event", json!({"mode": LAST_MODE.to_string()}))
        .await;
}

/// The changes may overlap with the snapshot, but none may be missing after it.
fn assert_changes_follow_the_snapshot_without_a_gap(hub: &HubClient) {
    let snapshot = modes_received(hub, "robot.state.snapshot")[0];
    let changes = modes_received(hub, "robot.state.event");

    assert!(changes[0] <= snapshot + 1, "{snapshot} then {changes:?}");
    for pair in changes.windows(2) {
        assert_eq!(pair[1], pair[0] + 1, "{snapshot} then {changes:?}");
    }
}

fn modes_received(hub: &HubClient, topic: &str) -> Vec<usize> {
    hub.messages(topic)
        .iter()
        .map(|message| id_of(&message["payload"], "mode").parse().unwrap())
        .collect()
}

async fn alarms_and_telemetry_arrive(robot: &WireRobot, hub: &mut HubClient) {
    let alarm = json!({"severity": "INFO", "code": "A"});
    robot.say("alarm", alarm).await;
    hub.message("robot.alarm.event", json!({"code": "A"})).await;

    // The robot reports this pose by itself.
    hub.message("robot.telemetry.updated", json!({"pose": {"x": 7}}))
        .await;
}

async fn a_new_robot_shows_in_the_fleet(node: &Node, hub: &mut HubClient) {
    hub.join("JoinFleet", json!([])).await;

    let _new_robot = WireRobot::connect(node, "r2").await;

    let connected = json!({"robotId": "r2", "connected": true});
    hub.message("robot.session.updated", connected).await;
    hub.message("fleet.summary.updated", json!({"onlineCount": 2}))
        .await;
}

#[tokio::test]
async fn a_client_that_stops_reading_is_closed_and_slows_nobody() {
    const MISSIONS: usize = 30;
    const MISSION_BYTES: usize = 500_000;

    let node = Node::start().await;
    let mut stalled_client = HubClient::connect(&node).await;
    let mut reading_client = HubClient::connect(&node).await;
    stalled_client.join("JoinMissions", json!([])).await;
    reading_client.join("JoinMissions", json!([])).await;

    // Together these updates are more than the socket of the stalled client can buffer.
    for number in 0..MISSIONS {
        let name = number.to_string();
        let mission = json!({"name": name, "metadata": {"ballast": "x".repeat(MISSION_BYTES)}});
        node.post("/missions", mission).await;

        reading_client
            .message("teach.mission.updated", json!({"name": name}))
            .await;
        reading_client.frames.clear();
    }

    // Looking at the stalled client would make it read, so the metrics tell when it was given up.
    eventually(async || {
        let metrics = Api::send(node.http.get(format!("{}/metrics", node.url))).await;
        if metrics.body.to_string().contains("stopped reading") {
            Ok(())
        } else {
            Err("no client was closed for not reading")
        }
    })
    .await;
    assert!(stalled_client.is_closed().await);
}
