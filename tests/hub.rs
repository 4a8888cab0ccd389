//! Live updates.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

#[tokio::test]
async fn the_stock_client_follows_a_session_and_a_run_stays_up_and_rejoins() {
    let mut node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let mut client = tokio::process::Command::new("node")
        .arg(repository().join("tests/clients/signalr.js"))
        .args([&node.url, &node.token])
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(client.stdout.take().unwrap()).lines();
    while lines.next_line().await.unwrap().expect("the client failed") != "restart the server" {}
    node.restart(nix::sys::signal::Signal::SIGTERM);
    while lines.next_line().await.unwrap().is_some() {}
    assert!(client.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_client_that_joins_another_node_while_changes_stream_in_misses_none() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let other = node.peer(&[]).await;
    let mut hub = HubClient::connect(&other).await;
    let status = |n: usize| json!({"mode": n.to_string(), "status": "RUNNING", "estop": false});
    tokio::join!(
        async {
            for n in 0..300 {
                robot.say("status", status(n)).await;
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        },
        async {
            other
                .until_that("/robots/r1", |robot| robot["mode"].is_string())
                .await;
            hub.join("JoinRobot", json!(["r1"])).await;
        }
    );
    robot.say("status", status(300)).await;
    hub.message("robot.state.event", json!({"mode": "300"}))
        .await;
    let modes = |topic| {
        hub.messages(topic)
            .iter()
            .map(|message| id_of(&message["payload"], "mode").parse().unwrap())
            .collect::<Vec<usize>>()
    };
    let (snapshot, changes) = (modes("robot.state.snapshot")[0], modes("robot.state.event"));
    assert!(
        changes[0] <= snapshot + 1 && changes.windows(2).all(|pair| pair[1] == pair[0] + 1),
        "{snapshot} then {changes:?}"
    );
    robot
        .say("alarm", json!({"severity": "INFO", "code": "A"}))
        .await;
    hub.message("robot.alarm.event", json!({"code": "A"})).await;
    hub.message("robot.telemetry.updated", json!({"pose": {"x": 7}}))
        .await;
    hub.join("JoinFleet", json!([])).await;
    let _second = WireRobot::connect(&node, "r2").await;
    hub.message(
        "robot.session.updated",
        json!({"robotId": "r2", "connected": true}),
    )
    .await;
    hub.message("fleet.summary.updated", json!({"onlineCount": 2}))
        .await;
}

#[tokio::test]
async fn a_client_that_stops_reading_is_closed_and_slows_nobody() {
    let node = Node::start().await;
    let (mut stuck, mut lively) = (
        HubClient::connect(&node).await,
        HubClient::connect(&node).await,
    );
    for client in [&mut stuck, &mut lively] {
        client.join("JoinMissions", json!([])).await;
    }
    for n in 0..30 {
        node.post(
            "/missions",
            json!({"name": n.to_string(), "metadata": {"ballast": "x".repeat(500_000)}}),
        )
        .await;
        lively
            .message("teach.mission.updated", json!({"name": n.to_string()}))
            .await;
        lively.frames.clear();
    }
    eventually(async || {
        Api::send(node.http.get(format!("{}/metrics", node.url)))
            .await
            .body
            .to_string()
            .contains("stopped reading")
            .then_some(())
            .ok_or(())
    })
    .await;
    assert!(stuck.is_closed().await);
}
