//! Robots that are lost, silent or talk rubbish.

use async_nats::jetstream;

use crate::harness::*;

#[tokio::test]
async fn a_command_for_a_lost_robot_is_never_obeyed_and_its_settings_arrive_later() {
    const ROBOT: &str = "/robots/sim-001";
    const HOIST: &str = "/robots/sim-001/commands/hoist";
    const SETTINGS: &str = "/robots/sim-001/settings";
    const FAULTS: &str = "sim.fault.sim-001";

    let node = Node::impatient().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    node.try_post(HOIST, json!({"target": 5000}))
        .await
        .refused(422, "limit_exceeded");

    tap.publish(FAULTS, r#"{"fault": "lost-link"}"#).await;
    let offline = json!({"connected": false, "state": "OFFLINE", "x": 0});
    node.until(ROBOT, offline).await;

    // While the link is down, a command fails and expires, and new settings wait.
    node.try_post(HOIST, json!({"target": 500}))
        .await
        .refused(504, "robot_no_response");
    let lower_limit = json!({"limits": {"hoist": {"maxMm": 600}}});
    let settings = node.put(SETTINGS, lower_limit.clone()).await;
    assert_eq!(settings["status"], "PENDING");
    until_no_motion_command_waits(&tap).await;

    tap.publish(FAULTS, r#"{"fault": "lost-link", "active": false}"#)
        .await;
    let applied = json!({"status": "APPLIED", "reported": lower_limit});
    node.until(SETTINGS, applied).await;

    // Had the robot obeyed the failed command, the hoist would end up at 510.
    node.post(HOIST, json!({"delta": 10})).await;
    let raised = json!({"actuators": {"hoistPosition": 10}});
    node.until("/robots/sim-001/state", raised).await;

    // After an emergency stop, it is the robot that refuses.
    tap.publish(FAULTS, r#"{"fault": "estop"}"#).await;
    node.until(ROBOT, json!({"state": "PAUSED"})).await;
    node.try_post(HOIST, json!({"target": 50}))
        .await
        .refused(502, "robot_refused");
}

async fn until_no_motion_command_waits(tap: &Tap) {
    let jetstream = jetstream::new(tap.client.clone());
    eventually(async || {
        let stream = jetstream.get_stream("RETRACE_MOTION").await.unwrap();
        let waiting = stream.cached_info().state.messages;
        if waiting == 0 { Ok(()) } else { Err(waiting) }
    })
    .await;
}

#[tokio::test]
async fn no_task_stays_open_whatever_its_robot_leaves_out() {
    let node = Node::with(&[
        "--robot-timeout=2s",
        "--task-pickup-timeout=3s",
        "--robot-lost-timeout=1s",
        "--task-stall-timeout=8s",
        "--task-lifetime=25s",
    ])
    .await;
    let mission = node.mission("M", json!([wait_step(0.1)])).await;
    node.post("/robots", json!({"robotId": "never"})).await;

    // Each has a robot of its own, so they wait for their timeouts side by side.
    tokio::join!(
        a_robot_never_connects(&node, &mission),
        a_robot_stops_making_progress(&node, &mission),
        a_robot_vanishes_at_work(&node, &mission),
        a_robot_ignores_its_assignments(&node, &mission),
    );
}

async fn a_robot_never_connects(node: &Node, mission: &str) {
    let execution = node.run(mission, "never").await;

    assert_fails_with(node, &execution, "task_expired").await;
}

async fn a_robot_stops_making_progress(node: &Node, mission: &str) {
    let robot = WireRobot::connect(node, "stuck").await;
    let execution = node.run(mission, "stuck").await;
    begin_assigned_task(&robot).await;

    assert_fails_with(node, &execution, "task_stalled").await;
}

async fn a_robot_vanishes_at_work(node: &Node, mission: &str) {
    let robot = WireRobot::connect(node, "lost").await;
    let execution = node.run(mission, "lost").await;
    begin_assigned_task(&robot).await;

    drop(robot);

    assert_fails_with(node, &execution, "robot_lost").await;
}

async fn a_robot_ignores_its_assignments(node: &Node, mission: &str) {
    const ASSIGNMENTS: &str = "robots.task.assign.deaf";

    let robot = WireRobot::connect(node, "deaf").await;
    let first = node.run(mission, "deaf").await;
    let second = node.run(mission, "deaf").await;
    let third = node.run(mission, "deaf").await;

    // The first is canceled without a word from the robot, and the second times out.
    robot.assignment().await;
    let canceled = node.post(&format!("{first}/cancel"), Value::Null).await;
    assert_eq!(canceled["status"], "CANCELED");
    assert_fails_with(node, &second, "robot_no_response").await;

    let third_task = node.get(&third).await["taskId"].take();
    let assignment = json!({"payload": {"taskId": third_task}});
    robot.tap.expect(ASSIGNMENTS, assignment).await;

    // Now the robot reports both as done, which is too late for the second.
    let second_task = node.get(&second).await["taskId"].take();
    robot.say("task.done", json!({"taskId": second_task})).await;
    robot.say("task.done", json!({"taskId": third_task})).await;
    assert_eq!(node.ended(&third).await["status"], "DONE");
    assert_eq!(node.get(&second).await["status"], "FAILED");

    // No assignment is left for the robot to find later.
    let jetstream = jetstream::new(robot.tap.client.clone());
    let stream = jetstream.get_stream("RETRACE_TASKS").await.unwrap();
    eventually(async || {
        let last_assignment = stream.get_last_raw_message_by_subject(ASSIGNMENTS).await;
        match last_assignment {
            Ok(_) => Err("an ended assignment is still in its stream"),
            Err(_) => Ok(()),
        }
    })
    .await;
}

/// Waits for an assignment, and reports that its task is running.
async fn begin_assigned_task(robot: &WireRobot) {
    let assignment = robot.assignment().await;
    let progress = json!({"taskId": assignment["taskId"], "status": "RUNNING"});
    robot.say("task.progress", progress).await;
}

async fn assert_fails_with(node: &Node, execution: &str, error_code: &str) {
    let ended = node.ended(execution).await;
    assert_has(&ended, json!({"status": "FAILED", "errorCode": error_code}));
}

#[tokio::test]
async fn rubbish_is_stored_and_stalls_nothing() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;

    let unreadable_messages = publish_unreadable_messages(&robot.tap).await;
    publish_odd_but_readable_alarms(&robot.tap).await;
    let last_alarm = json!({"severity": "INFO", "code": "last"});
    robot.say("alarm", last_alarm).await;

    // The odd alarms are listed, the repeated one once, and the NUL is replaced.
    let alarms = json!({"items": [{"code": "a\u{fffd}b"}, {}, {}, {"code": "last"}]});
    node.until("/robots/r1/alarms", alarms).await;

    // Each unreadable message is a dead letter with a reason.
    let ingestion = json!({"deadLetters": unreadable_messages});
    node.until("/ops/ingestion", ingestion).await;
    let letters = node.items("/ops/dead-letters").await;
    assert!(letters.iter().all(|letter| letter["reason"].is_string()));

    // The largest body is stored whole for both of its subjects, and the repeat is stored as such.
    assert_eq!(node.count("facts WHERE length(body) = 1048576").await, 2);
    assert_eq!(node.count("history.facts WHERE repeated").await, 1);

    // Neither the view that parses the bodies nor the projections fail on any of it.
    node.count("history.facts WHERE message IS NULL").await;
    node.cli_ok(&["projections", "check"]).await;
}

/// An alarm with a NUL in its code, which Postgres cannot store as text. `envelope_fields` are JSON
/// members, each followed by a comma.
fn alarm_with(envelope_fields: &str) -> Vec<u8> {
    let payload = r#"{"severity": "INFO", "code": "a\u0000b"}"#;
    format!(r#"{{{envelope_fields} "payload": {payload}}}"#).into_bytes()
}

/// Returns how many it has published.
async fn publish_unreadable_messages(tap: &Tap) -> usize {
    let bodies: Vec<Vec<u8>> = vec![
        // These are not JSON.
        (0..=255).collect(),
        Vec::new(),
        vec![0; 100],
        vec![b'x'; 1 << 20],
        "[".repeat(100_000).into(),
        // This is no envelope.
        b"[]".into(),
        // These have numbers that are out of range.
        br#"{"payload": {"pose": {"x": 1e999, "y": 0}}}"#.into(),
        br#"{"payload": {"pose": {"x": 1e300, "y": 0}}}"#.into(),
        // This names another robot than its subject does.
        alarm_with(r#""robotId": "other","#),
    ];
    let subjects = ["robots.alarm.r1", "robots.telemetry.r1"];
    for body in &bodies {
        for subject in subjects {
            tap.publish(subject, body.clone()).await;
        }
    }

    // Here the body is fine, but the subject has no valid robot id.
    tap.publish("robots.alarm.not$an$id", alarm_with("")).await;

    bodies.len() * subjects.len() + 1
}

/// One is from long ago, one from the far future, and one has a huge id and is sent twice.
async fn publish_odd_but_readable_alarms(tap: &Tap) {
    let long_ago = r#""ts": "1970-01-01T00:00:00Z","#;
    let far_future = r#""ts": "2099-01-01T00:00:00Z","#;
    let huge_id = format!(r#""messageId": "{}","#, "m".repeat(100_000));
    for fields in [long_ago, far_future, &huge_id, &huge_id] {
        tap.publish("robots.alarm.r1", alarm_with(fields)).await;
    }
}
