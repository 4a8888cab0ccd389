//! Robots that are lost, silent or talk rubbish.

use crate::harness::*;

#[tokio::test]
async fn a_command_for_a_lost_robot_is_never_obeyed_and_its_settings_arrive_later() {
    let node = Node::impatient().await;
    let (_robot, tap) = (
        node.simulate("sim", 1, &[]).await,
        Tap::on(&node.nats_url(), &[]).await,
    );
    node.try_post("/robots/sim-001/commands/hoist", json!({"target": 5000}))
        .await
        .refused(422, "limit_exceeded");
    tap.publish("sim.fault.sim-001", r#"{"fault": "lost-link"}"#)
        .await;
    node.until(
        "/robots/sim-001",
        json!({"connected": false, "state": "OFFLINE", "x": 0}),
    )
    .await;
    node.try_post("/robots/sim-001/commands/hoist", json!({"target": 500}))
        .await
        .refused(504, "robot_no_response");
    assert_eq!(
        node.put(
            "/robots/sim-001/settings",
            json!({"limits": {"hoist": {"maxMm": 600}}})
        )
        .await["status"],
        "PENDING"
    );
    let streams = async_nats::jetstream::new(tap.client.clone());
    eventually(async || {
        match streams
            .get_stream("RETRACE_MOTION")
            .await
            .unwrap()
            .cached_info()
            .state
            .messages
        {
            0 => Ok(()),
            left => Err(left),
        }
    })
    .await;
    tap.publish(
        "sim.fault.sim-001",
        r#"{"fault": "lost-link", "active": false}"#,
    )
    .await;
    node.until(
        "/robots/sim-001/settings",
        json!({"status": "APPLIED", "reported": {"limits": {"hoist": {"maxMm": 600}}}}),
    )
    .await;
    node.post("/robots/sim-001/commands/hoist", json!({"delta": 10}))
        .await;
    node.until(
        "/robots/sim-001/state",
        json!({"actuators": {"hoistPosition": 10}}),
    )
    .await;
    tap.publish("sim.fault.sim-001", r#"{"fault": "estop"}"#)
        .await;
    node.until("/robots/sim-001", json!({"state": "PAUSED"}))
        .await;
    node.try_post("/robots/sim-001/commands/hoist", json!({"target": 50}))
        .await
        .refused(502, "robot_refused");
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
    let ends_with = async |execution: &str, code: &str| {
        assert_has(
            &node.ended(execution).await,
            json!({"status": "FAILED", "errorCode": code}),
        )
    };
    let taken_up = async |id: &str| {
        let robot = WireRobot::connect(&node, id).await;
        let execution = node.run(&mission, id).await;
        robot
            .say(
                "task.progress",
                json!({"taskId": robot.assignment().await["taskId"], "status": "RUNNING"}),
            )
            .await;
        (robot, execution)
    };
    tokio::join!(
        async { ends_with(&node.run(&mission, "never").await, "task_expired").await },
        async {
            let (_robot, execution) = taken_up("stuck").await;
            ends_with(&execution, "task_stalled").await
        },
        async {
            let (robot, execution) = taken_up("lost").await;
            drop(robot);
            ends_with(&execution, "robot_lost").await
        },
        async {
            let robot = WireRobot::connect(&node, "deaf").await;
            let (cancelled, ignored, next) = (
                node.run(&mission, "deaf").await,
                node.run(&mission, "deaf").await,
                node.run(&mission, "deaf").await,
            );
            robot.assignment().await;
            assert_eq!(
                node.post(&format!("{cancelled}/cancel"), Value::Null).await["status"],
                "CANCELED"
            );
            ends_with(&ignored, "robot_no_response").await;
            let task = node.get(&next).await["taskId"].clone();
            robot
                .tap
                .expect(
                    "robots.task.assign.deaf",
                    json!({"payload": {"taskId": task}}),
                )
                .await;
            robot
                .say(
                    "task.done",
                    json!({"taskId": node.get(&ignored).await["taskId"]}),
                )
                .await;
            robot.say("task.done", json!({"taskId": task})).await;
            assert_eq!(
                (
                    &node.ended(&next).await["status"],
                    &node.get(&ignored).await["status"]
                ),
                (&json!("DONE"), &json!("FAILED"))
            );
            let stream = async_nats::jetstream::new(robot.tap.client.clone())
                .get_stream("RETRACE_TASKS")
                .await
                .unwrap();
            eventually(async || {
                stream
                    .get_last_raw_message_by_subject("robots.task.assign.deaf")
                    .await
                    .err()
                    .ok_or("an ended assignment is still in its stream")
            })
            .await;
        },
    );
}

#[tokio::test]
async fn rubbish_is_stored_and_stalls_nothing() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let alarm = |extra: &str| {
        format!(r#"{{{extra} "payload": {{"severity": "INFO", "code": "a\u0000b"}}}}"#).into_bytes()
    };
    let unreadable: Vec<Vec<u8>> = vec![
        (0..=255).collect(),
        Vec::new(),
        vec![0; 100],
        vec![b'x'; 1 << 20],
        "[".repeat(100_000).into(),
        b"[]".into(),
        br#"{"payload": {"pose": {"x": 1e999, "y": 0}}}"#.into(),
        br#"{"payload": {"pose": {"x": 1e300, "y": 0}}}"#.into(),
        alarm(r#""robotId": "other","#),
    ];
    for body in &unreadable {
        for kind in ["alarm", "telemetry"] {
            robot
                .tap
                .publish(&format!("robots.{kind}.r1"), body.clone())
                .await;
        }
    }
    robot.tap.publish("robots.alarm.not$an$id", alarm("")).await;
    let long_id = format!(r#""messageId": "{}","#, "m".repeat(100_000));
    for extra in [
        r#""ts": "1970-01-01T00:00:00Z","#,
        r#""ts": "2099-01-01T00:00:00Z","#,
        &long_id,
        &long_id,
    ] {
        robot.tap.publish("robots.alarm.r1", alarm(extra)).await;
    }
    robot
        .say("alarm", json!({"severity": "INFO", "code": "last"}))
        .await;

    node.until(
        "/robots/r1/alarms",
        json!({"items": [{"code": "a\u{fffd}b"}, {}, {}, {"code": "last"}]}),
    )
    .await;
    node.until(
        "/ops/ingestion",
        json!({"deadLetters": unreadable.len() * 2 + 1}),
    )
    .await;
    assert!(
        node.items("/ops/dead-letters")
            .await
            .iter()
            .all(|letter| letter["reason"].is_string())
    );
    assert_eq!(
        (
            node.count("facts WHERE length(body) = 1048576").await,
            node.count("history.facts WHERE repeated").await
        ),
        (2, 1)
    );
    node.count("history.facts WHERE message IS NULL").await;
    node.cli_ok(&["projections", "check"]).await;
}
