//! Simulated robots: where they start, and what is left of them when their session ends.

use nix::sys::signal::Signal;
use tokio::process::Command;

use crate::harness::*;

/// Starts a simulation of two robots, waits until it runs a task, and returns the session's path.
async fn running_session(node: &Node, tasks: u32) -> String {
    let site = Site::import(node, grid(&["A...B", ".....", "D...E"], 1.0)).await;
    let request = json!({
        "mapVersionId": site.id,
        "speedMultiplier": 4,
        "config": {"robots": 2, "tasks": tasks, "seed": 1},
    });
    let created = node.post("/sim/sessions", request).await;
    let session = format!("/sim/sessions/{}", id_of(&created, "simSessionId"));

    node.post(&format!("{session}/start"), Value::Null).await;
    node.until_that("/tasks?status=RUNNING", |page| page["items"][0].is_object())
        .await;
    session
}

#[tokio::test]
async fn a_stopped_simulation_ends_its_tasks_and_retires_its_robots() {
    let node = Node::start().await;
    let session = running_session(&node, 100).await;

    // Its tasks do not count as the live fleet's.
    let summary = node.get("/fleet/summary").await;
    assert_has(&summary, json!({"activeTaskCount": 0}));

    node.post(&format!("{session}/stop"), Value::Null).await;

    node.until("/robots", json!({"items": []})).await;
    let tasks = node.items("/tasks").await;
    assert!(tasks.iter().all(|task| task["finishedAt"].is_string()));
    assert_eq!(node.items("/alerts").await.len(), 0);
}

#[tokio::test]
async fn a_simulation_that_spans_a_restart_comes_to_its_end() {
    let mut node = Node::start().await;
    let session = running_session(&node, 4).await;

    node.restart(Signal::SIGKILL);

    node.until(&session, json!({"status": "COMPLETED"})).await;
}

/// A robot's x and y, to the nearest meter.
fn rounded_position(robot: &Value) -> [i64; 2] {
    let x = robot["x"].as_f64().unwrap();
    let y = robot["y"].as_f64().unwrap();
    [x.round() as i64, y.round() as i64]
}

#[tokio::test]
async fn robots_start_on_free_nodes_of_the_map_that_is_named() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["TTTTT", "T...."], 10.0)).await;

    // One pair is given the map's name, and the other its id.
    let _first = node.simulate("first", 2, &["--map", "grid"]).await;
    node.until("/robots/first-002", json!({"mapVersionId": site.id}))
        .await;
    let _second = node.simulate("second", 2, &["--map", &site.id]).await;

    let robots = node.items("/robots").await;
    let mut positions: Vec<[i64; 2]> = robots.iter().map(rounded_position).collect();
    positions.sort_unstable();
    assert_eq!(positions, [[10, 10], [20, 10], [30, 10], [40, 10]]);

    let on_unknown_map = Command::from(retrace())
        .args(["sim", "--map=Nowhere", "--nats-url", &node.nats_url()])
        .output()
        .await
        .unwrap();
    let error = String::from_utf8_lossy(&on_unknown_map.stderr);
    assert!(error.contains("there is no published map \"Nowhere\""));
}
