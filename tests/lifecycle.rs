//! The main job from end to end, and starting, stopping and being killed.

use std::sync::Arc;

use nix::sys::signal::{Signal, kill};

use crate::harness::*;

#[tokio::test]
async fn the_demo_teaches_and_runs_leaves_no_process_and_keeps_its_data() {
    let mut node = Node::within(Arc::new(tempfile::tempdir().unwrap()), "demo", &[]).await;
    let executions = node.items("/executions").await;
    assert_has(
        &json!(executions),
        json!([{"status": "DONE", "robotId": "sim-002"}]),
    );
    node.until_that("/tasks?taskType=PICK_DROP&status=completed", |tasks| {
        tasks["items"][0].is_object()
    })
    .await;
    let servers = node.servers();
    node.process.stop(Signal::SIGINT);
    assert!(
        servers
            .into_iter()
            .all(|server| kill(server, None).is_err())
    );
    assert!(
        node.cli_ok(&["log", "verify"]).await.starts_with("ok"),
        "a command starts the database by itself"
    );
    node.resume();
    assert_eq!(node.items("/executions").await, executions);
    assert_eq!(node.items("/teach/sessions").await[0]["pointCount"], 3);
}

#[tokio::test]
async fn a_robot_that_shares_no_code_is_taught_and_runs_a_nested_mission() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let session = robot.recording(&node).await;
    let points = format!("{session}/points");
    for (x, hoist) in [(1.0, 0.0), (2.5, 120.0), (2.5, 40.0)] {
        let (point, ()) = tokio::join!(node.post(&points, json!({"label": "here"})), async {
            let request = robot.expect("teach.control", "teach.requestSnapshot").await;
            let state = json!({"mode": "TEACH", "actuator": {"hoistMm": hoist, "telescopeMm": 5}, "pose": {"x": x, "y": 0.1, "headingRad": 0}});
            robot.answer(&request, "teach.state", state).await;
        });
        assert_has(
            &point["snapshot"],
            json!({"pose": {"x": x}, "hoistMm": hoist, "telescopeMm": null}),
        );
    }
    let stop = format!("{session}/stop");
    tokio::join!(node.post(&stop, Value::Null), robot.accept(&["teach.stop"]));
    let taught = id_of(
        &node
            .post(
                &format!("{session}/save-mission"),
                json!({"missionName": "Taught"}),
            )
            .await,
        "missionId",
    );
    assert_has(
        &node
            .post(&format!("/missions/{taught}/publish"), json!({}))
            .await,
        json!({"version": 1, "status": "PUBLISHED", "requiredHasHoist": true}),
    );
    let outer = node.mission("Outer", json!([{"stepId": "call", "type": "missionRef", "payload": {"missionId": taught, "version": 1}}, wait_step(1.0)])).await;

    let other = WireRobot::connect(&node, "r2").await;
    let execution = node.run(&outer, "r2").await;
    let task = other.assignment().await;
    assert_has(
        &task,
        json!({"taskType": "MISSION", "mission": {"missionId": outer, "version": 1, "steps": [
            {"stepId": "call/step-1", "type": "moveToPoint", "payload": {"x": 1.0, "y": 0.1, "headingRad": 0}},
            {"type": "hoist", "payload": {"targetMm": 0}, "verification": {"expected": {"hoistMm": 0}, "tolerance": {"mm": 5}}},
            {"type": "moveToPoint"}, {"type": "hoist"}, {"type": "hoist"}, {"type": "wait", "requiredTimeSeconds": 1},
        ]}}),
    );
    other
        .say(
            "task.progress",
            json!({"taskId": task["taskId"], "status": "RUNNING", "step": "call/step-3"}),
        )
        .await;
    node.until(&execution, json!({"status": "RUNNING", "currentStep": {"index": 2, "path": [{"name": "Outer"}, {"name": "Taught", "stepId": "step-3"}]}})).await;
    other
        .say("task.done", json!({"taskId": task["taskId"]}))
        .await;
    assert_has(
        &node.ended(&execution).await,
        json!({"status": "DONE", "progress": 1}),
    );
}

#[tokio::test]
async fn a_run_survives_kill_9_and_the_robot_runs_it_once() {
    let mut node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let steps = json!([wait_step(0.5), {"type": "moveToPoint", "payload": {"x": 3, "y": 0}}, wait_step(0.5)]);
    let execution = node
        .run(&node.mission("Long", steps).await, "sim-001")
        .await;
    node.until(&execution, json!({"currentStep": {"index": 1}}))
        .await;
    node.restart(Signal::SIGKILL);
    assert_eq!(node.ended(&execution).await["status"], "DONE");
    assert_eq!(
        node.count("history.facts WHERE message #>> '{payload,step}' = 'step-1' AND NOT repeated")
            .await,
        1
    );
    assert_eq!(
        node.count("history.facts WHERE kind = 'task.done' AND NOT repeated")
            .await,
        1
    );
    node.cli_ok(&["log", "verify"]).await;
}

#[tokio::test]
async fn a_second_server_on_the_same_folder_and_wrong_usage_are_refused_clearly() {
    let node = Node::start().await;
    let (code, printed) = node.cli(&["serve", "--listen=127.0.0.1:0"]).await;
    assert!(
        code == 1 && printed.contains("another retrace is using"),
        "{printed}"
    );
    assert_eq!(node.cli(&["serve", "--ack-timeout=soon"]).await.0, 2);
    let (code, printed) = node.cli(&["projections", "rebuild", "nonsense"]).await;
    assert!(code == 1 && printed.contains("missions"), "{printed}");
}

#[tokio::test]
async fn another_node_takes_over_from_one_that_is_paused() {
    let first = Node::start().await;
    let robot = WireRobot::connect(&first, "r1").await;
    let second = first.peer(&[]).await;
    first.process.signal(Signal::SIGSTOP);
    let mission = eventually(async || {
        let answer = second
            .try_post("/missions", json!({"name": "M", "steps": [wait_step(1.0)]}))
            .await;
        if answer.status == 201 {
            Ok(id_of(&answer.body, "missionId"))
        } else {
            Err(answer)
        }
    })
    .await;
    second
        .post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    let execution = second.run(&mission, "r1").await;
    let task = robot.assignment().await;
    first.process.signal(Signal::SIGCONT);
    robot
        .say("task.done", json!({"taskId": task["taskId"]}))
        .await;
    assert_eq!(first.ended(&execution).await["status"], "DONE");
    assert_eq!(first.count("facts WHERE kind = 'task.done'").await, 1);
}
