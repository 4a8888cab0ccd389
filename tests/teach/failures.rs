//! Teach sessions when the robot, a second operator, the backend or Postgres gets in the way.
//!
//! A session starts once the robot has acknowledged `teach.start` and then `teach.setMode`. The
//! request waits for that, so these tests play the robot's part alongside it.

use std::time::Duration;

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::time::timeout;

use crate::harness::*;

#[tokio::test]
async fn a_robot_that_refuses_or_is_silent_or_late_fails_the_session_and_is_told_to_stop() {
    let node = Node::impatient().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let session = node.session("r1").await;

    the_robot_refuses_to_start(&node, &robot, &session).await;
    the_robot_answers_too_late(&node, &robot, &session).await;
    the_robot_stops_answering_while_recording(&node, &robot, &session).await;

    // The failed session does not keep the robot from a new one.
    robot.recording(&node).await;
}

async fn the_robot_refuses_to_start(node: &Node, robot: &WireRobot, session: &str) {
    let start = format!("{session}/start");
    let refuse_the_mode = async {
        robot.accept(&["teach.start"]).await;
        let set_mode = robot.expect("teach.control", "teach.setMode").await;
        robot.ack(&set_mode, "ERROR").await;
    };
    let (answer, ()) = tokio::join!(node.try_post(&start, Value::Null), refuse_the_mode);

    // The operator is given the robot's own reason.
    let problem = answer.refused(502, "robot_refused");
    assert_eq!(problem["detail"], "the door is open");

    robot.accept(&["teach.stop"]).await;
    let failed = json!({"status": "FAILED", "errorCode": "robot_refused", "awaiting": null});
    node.until(session, failed).await;
}

async fn the_robot_answers_too_late(node: &Node, robot: &WireRobot, session: &str) {
    node.try_post(&format!("{session}/start"), Value::Null)
        .await
        .refused(504, "robot_no_response");

    robot.accept(&["teach.start", "teach.stop"]).await;
    let failed = json!({"status": "FAILED", "errorCode": "robot_no_response", "awaiting": null});
    node.until(session, failed).await;
}

async fn the_robot_stops_answering_while_recording(node: &Node, robot: &WireRobot, session: &str) {
    let start = format!("{session}/start");
    tokio::join!(
        node.post(&start, Value::Null),
        robot.accept(&["teach.start", "teach.setMode"]),
    );

    node.try_post(&format!("{session}/points"), Value::Null)
        .await
        .refused(504, "robot_no_response");
    node.try_post(&format!("{session}/stop"), Value::Null)
        .await
        .refused(504, "robot_no_response");

    assert_eq!(node.get(session).await["status"], "FAILED");
}

#[tokio::test]
async fn of_two_operators_one_gets_the_robot_and_going_offline_ends_the_session() {
    let node = Node::impatient().await;
    let mut robot = WireRobot::connect(&node, "r1").await;
    let first = node.session("r1").await;
    let second = node.session("r1").await;

    let winner = start_both_at_once(&node, &robot, &first, &second).await;
    record_a_point_without_a_pose(&node, &robot, winner).await;
    assert_a_mission_waits_for_the_robot(&node).await;

    // Going offline fails the session, and none can start.
    robot.fall_silent();
    let failed = json!({"status": "FAILED", "errorCode": "robot_offline"});
    node.until(winner, failed).await;
    node.try_post(&format!("{first}/start"), Value::Null)
        .await
        .refused(409, "robot_offline");

    // The robot misses the first stop, and is sent another when it is back.
    robot.expect("teach.control", "teach.stop").await;
    robot.come_back();
    robot.accept(&["teach.stop"]).await;
    node.until(winner, json!({"awaiting": null})).await;
}

/// Returns the session that got the robot. The other must be refused.
async fn start_both_at_once<'a>(
    node: &Node,
    robot: &WireRobot,
    first: &'a str,
    second: &'a str,
) -> &'a str {
    let start_first = format!("{first}/start");
    let start_second = format!("{second}/start");
    let (first_answer, second_answer, ()) = tokio::join!(
        node.try_post(&start_first, Value::Null),
        node.try_post(&start_second, Value::Null),
        robot.accept(&["teach.start", "teach.setMode"]),
    );

    if first_answer.status == 200 {
        second_answer.refused(409, "robot_busy");
        first
    } else {
        first_answer.refused(409, "robot_busy");
        second
    }
}

async fn record_a_point_without_a_pose(node: &Node, robot: &WireRobot, session: &str) {
    let points = format!("{session}/points");
    let answer_without_a_pose = async {
        let request = robot.expect("teach.control", "teach.requestSnapshot").await;
        let state = json!({"mode": "TEACH", "actuator": {}});
        robot.answer(&request, "teach.state", state).await;
    };
    let (point, ()) = tokio::join!(node.post(&points, Value::Null), answer_without_a_pose);

    assert_eq!(
        point["snapshot"]["pose"]["x"], 7.0,
        "without a pose in the answer, telemetry gives it"
    );
}

async fn assert_a_mission_waits_for_the_robot(node: &Node) {
    let mission = node.mission("M", json!([wait_step(1.0)])).await;
    let execution = node.run(&mission, "r1").await;
    node.until_waiting(&execution, "robot_busy").await;
    node.post(&format!("{execution}/cancel"), Value::Null).await;
}

#[tokio::test]
async fn a_backend_that_dies_between_the_ack_and_the_event_ends_up_recording() {
    let mut node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let session = node.session("r1").await;

    // The request is never answered, so it runs in the background.
    let start = node.request("POST", &format!("{session}/start"));
    let _request = tokio::spawn(start.send());
    robot.accept(&["teach.start"]).await;
    let set_mode = robot.expect("teach.control", "teach.setMode").await;

    // The last acknowledgement reaches NATS while no backend runs.
    node.process.stop(Signal::SIGKILL);
    robot.ack(&set_mode, "OK").await;
    robot.tap.sync().await;
    node.resume();

    node.until(&session, json!({"status": "RECORDING"})).await;
}

#[tokio::test]
async fn a_stop_gets_through_while_postgres_is_away_and_is_stored_after() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let session = robot.recording(&node).await;
    let postgres = postgres_processes(&node).await;

    // The request waits for Postgres, so it runs in the background.
    signal_all(&postgres, Signal::SIGSTOP);
    let stop = node
        .request("POST", &format!("{session}/control"))
        .json(&json!({"action": "stop"}));
    let _request = tokio::spawn(stop.send());
    let next_halt = robot.expect("teach.control", "teach.halt");
    let halt = timeout(Duration::from_secs(30), next_halt).await;

    // Postgres is resumed before a timeout can fail the test and leave it paused.
    signal_all(&postgres, Signal::SIGCONT);
    let halt_id = id_of(&halt.unwrap(), "messageId");

    let messages = format!("/robots/r1/messages?correlationId={halt_id}");
    node.until(&messages, json!({"items": [{"direction": "OUT"}]}))
        .await;
}

/// The Postgres processes that serve the node's connections, and the one that accepts new ones.
async fn postgres_processes(node: &Node) -> Vec<Pid> {
    let [postmaster, _nats] = node.servers();
    let database = node.database().await;
    let backends: Vec<i32> =
        sqlx::query_scalar("SELECT pid FROM pg_stat_activity WHERE application_name = 'retrace'")
            .fetch_all(&database)
            .await
            .unwrap();

    let mut processes: Vec<Pid> = backends.into_iter().map(Pid::from_raw).collect();
    processes.push(postmaster);
    processes
}

fn signal_all(processes: &[Pid], signal: Signal) {
    for &process in processes {
        // A connection may have closed since it was listed.
        let _ = kill(process, signal);
    }
}
