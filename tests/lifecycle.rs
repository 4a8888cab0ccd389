//! The main job from end to end, and starting, stopping and being killed.

use std::sync::Arc;

use nix::sys::signal::{Signal, kill};

use crate::harness::*;

#[tokio::test]
async fn the_demo_teaches_and_runs_leaves_no_process_and_keeps_its_data() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let mut node = Node::within(folder, "demo", &[]).await;

    // By the time that it serves, the demo has run a mission. It then teaches a pick, and keeps its
    // fleet at work.
    let executions = node.items("/executions").await;
    assert_has(
        &json!(executions),
        json!([{"status": "DONE", "robotId": "sim-002"}]),
    );
    let has_any = |tasks: &Value| tasks["items"][0].is_object();
    node.until_that("/missions?name=shelf&status=published", has_any)
        .await;
    node.until_that("/tasks?taskType=PICK_DROP&status=completed", has_any)
        .await;

    // Ctrl-C stops its Postgres and NATS too.
    let servers = node.servers();
    node.process.stop(Signal::SIGINT);
    for server in servers {
        let is_running = kill(server, None).is_ok();
        assert!(!is_running, "process {server} is left");
    }

    let printed = node.cli_ok(&["log", "verify"]).await;
    assert!(
        printed.starts_with("ok"),
        "a command starts the database by itself"
    );

    // Started again, it has what it had, and does not run the mission a second time.
    node.resume();
    assert_eq!(node.items("/executions").await, executions);
    assert_eq!(node.items("/teach/sessions").await[0]["pointCount"], 3);
}

#[tokio::test]
async fn a_robot_that_shares_no_code_is_taught_and_runs_a_nested_mission() {
    let node = Node::start().await;
    let taught_robot = WireRobot::connect(&node, "r1").await;

    let session = record_three_points(&node, &taught_robot).await;
    let taught_mission = save_and_publish(&node, &session).await;

    let steps = json!([
        {
            "stepId": "call",
            "type": "missionRef",
            "payload": {"missionId": taught_mission, "version": 1},
        },
        wait_step(1.0),
    ]);
    let outer_mission = node.mission("Outer", steps).await;

    run_on_another_robot(&node, &outer_mission).await;
}

/// Where the robot is when a point is captured.
struct TaughtPoint {
    x: f64,
    hoist_mm: f64,
}

/// Returns the path of the session, which has been stopped.
async fn record_three_points(node: &Node, robot: &WireRobot) -> String {
    let session = robot.recording(node).await;

    // From the second point to the third, only the hoist moves.
    let points = [
        TaughtPoint {
            x: 1.0,
            hoist_mm: 0.0,
        },
        TaughtPoint {
            x: 2.5,
            hoist_mm: 120.0,
        },
        TaughtPoint {
            x: 2.5,
            hoist_mm: 40.0,
        },
    ];
    for point in points {
        capture(node, robot, &session, point).await;
    }

    let stop = format!("{session}/stop");
    tokio::join!(node.post(&stop, Value::Null), robot.accept(&["teach.stop"]));
    session
}

/// To capture a point, the node asks the robot for its state and waits for the answer.
async fn capture(node: &Node, robot: &WireRobot, session: &str, point: TaughtPoint) {
    let points_path = format!("{session}/points");
    let request_a_point = node.post(&points_path, json!({"label": "here"}));
    let answer_as_the_robot = async {
        let request = robot.expect("teach.control", "teach.requestSnapshot").await;
        let state = json!({
            "mode": "TEACH",
            "actuator": {"hoistMm": point.hoist_mm, "telescopeMm": 5},
            "pose": {"x": point.x, "y": 0.1, "headingRad": 0},
        });
        robot.answer(&request, "teach.state", state).await;
    };
    let (captured, ()) = tokio::join!(request_a_point, answer_as_the_robot);

    // This robot has no telescope, so what it reports of one is left out.
    assert_has(
        &captured["snapshot"],
        json!({"pose": {"x": point.x}, "hoistMm": point.hoist_mm, "telescopeMm": null}),
    );
}

/// Returns the mission's id.
async fn save_and_publish(node: &Node, session: &str) -> String {
    let name = json!({"missionName": "Taught"});
    let saved = node.post(&format!("{session}/save-mission"), name).await;
    let mission = id_of(&saved, "missionId");

    let publish = format!("/missions/{mission}/publish");
    let published = node.post(&publish, json!({})).await;
    assert_has(
        &published,
        json!({"version": 1, "status": "PUBLISHED", "requiredHasHoist": true}),
    );
    mission
}

async fn run_on_another_robot(node: &Node, outer_mission: &str) {
    let robot = WireRobot::connect(node, "r2").await;
    let execution = node.run(outer_mission, "r2").await;

    // The robot gets one flat list, in which the taught steps stand in place of the call.
    let task = robot.assignment().await;
    let steps = json!([
        {
            "stepId": "call/step-1",
            "type": "moveToPoint",
            "payload": {"x": 1.0, "y": 0.1, "headingRad": 0},
        },
        {
            "type": "hoist",
            "payload": {"targetMm": 0},
            "verification": {"expected": {"hoistMm": 0}, "tolerance": {"mm": 5}},
        },
        {"type": "moveToPoint"},
        {"type": "hoist"},
        {"type": "hoist"},
        {"type": "wait", "requiredTimeSeconds": 1},
    ]);
    assert_has(
        &task,
        json!({
            "taskType": "MISSION",
            "mission": {"missionId": outer_mission, "version": 1, "steps": steps},
        }),
    );

    // The execution shows where in the nested missions the robot is.
    let progress = json!({"taskId": task["taskId"], "status": "RUNNING", "step": "call/step-3"});
    robot.say("task.progress", progress).await;
    let at_the_third_step = json!({
        "status": "RUNNING",
        "currentStep": {
            "index": 2,
            "path": [{"name": "Outer"}, {"name": "Taught", "stepId": "step-3"}],
        },
    });
    node.until(&execution, at_the_third_step).await;

    let done = json!({"taskId": task["taskId"]});
    robot.say("task.done", done).await;
    let ended = node.ended(&execution).await;
    assert_has(&ended, json!({"status": "DONE", "progress": 1}));
}

#[tokio::test]
async fn a_run_survives_kill_9_and_the_robot_runs_it_once() {
    let mut node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let steps = json!([
        wait_step(0.5),
        {"type": "moveToPoint", "payload": {"x": 3, "y": 0}},
        wait_step(0.5),
    ]);
    let mission = node.mission("Long", steps).await;

    // The node is killed while the robot drives.
    let execution = node.run(&mission, "sim-001").await;
    node.until(&execution, json!({"currentStep": {"index": 1}}))
        .await;
    node.restart(Signal::SIGKILL);

    assert_eq!(node.ended(&execution).await["status"], "DONE");

    let starts = node
        .count("history.facts WHERE message #>> '{payload,step}' = 'step-1' AND NOT repeated")
        .await;
    assert_eq!(starts, 1);
    let completions = node
        .count("history.facts WHERE kind = 'task.done' AND NOT repeated")
        .await;
    assert_eq!(completions, 1);
    node.cli_ok(&["log", "verify"]).await;
}

#[tokio::test]
async fn a_second_server_on_the_same_folder_and_wrong_usage_are_refused_clearly() {
    let node = Node::start().await;

    let (exit_code, printed) = node.cli(&["serve", "--listen=127.0.0.1:0"]).await;
    assert_eq!(exit_code, 1, "{printed}");
    assert!(printed.contains("another retrace is using"), "{printed}");

    // A command line that cannot be parsed has an exit code of its own.
    let (exit_code, printed) = node.cli(&["serve", "--ack-timeout=soon"]).await;
    assert_eq!(exit_code, 2, "{printed}");

    // An unknown projection is answered with the names of those that exist.
    let (exit_code, printed) = node.cli(&["projections", "rebuild", "nonsense"]).await;
    assert_eq!(exit_code, 1, "{printed}");
    assert!(printed.contains("missions"), "{printed}");
}

#[tokio::test]
async fn another_node_takes_over_from_one_that_is_paused() {
    let first = Node::start().await;
    let robot = WireRobot::connect(&first, "r1").await;
    let second = first.peer(&[]).await;

    first.process.signal(Signal::SIGSTOP);

    // The paused node may hold locks for a few seconds, so the first write is retried.
    let mission = eventually(async || {
        let draft = json!({"name": "M", "steps": [wait_step(1.0)]});
        let answer = second.try_post("/missions", draft).await;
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

    // Only a leader assigns tasks.
    let execution = second.run(&mission, "r1").await;
    let task = robot.assignment().await;

    // The old leader wakes up and serves again. The robot's report is still stored only once.
    first.process.signal(Signal::SIGCONT);
    let done = json!({"taskId": task["taskId"]});
    robot.say("task.done", done).await;

    assert_eq!(first.ended(&execution).await["status"], "DONE");
    assert_eq!(first.count("facts WHERE kind = 'task.done'").await, 1);
}
