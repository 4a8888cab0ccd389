//! Teach sessions, and each way in which one can go wrong.

use nix::sys::signal::{Signal, kill};

use crate::harness::*;

#[tokio::test]
async fn what_is_taught_on_one_robot_runs_on_another_that_is_able_to() {
    let node = Node::start().await;
    let _robots = [
        node.simulate("sim", 2, &["--speed=3"]).await,
        node.run_robot(
            json!({"robotId": "flat", "capabilities": {"hasGrip": true, "hasRotate": true, "hasTelescope": true}}),
        )
        .await,
        node.run_robot(json!({"robotId": "short", "limits": {"hoist": {"maxMm": 200}}})).await,
    ];
    let session = node.recording("sim-001").await;
    let post =
        async |route: &str, body: Value| node.post(&format!("{session}/{route}"), body).await;
    post(
        "control",
        json!({"action": "jog", "axis": "move", "direction": 1, "speed": 0.5}),
    )
    .await;
    node.until_that("/robots/sim-001/state", |state| {
        state["pose"]["x"].as_f64() > Some(0.05)
    })
    .await;
    node.try_post(
        &format!("{session}/control"),
        json!({"action": "jog", "axis": "hoist", "direction": 1, "speed": 9, "durationMs": 501}),
    )
    .await
    .refused(422, "out_of_range");
    post(
        "control",
        json!({"action": "goToPose", "x": 1, "y": 1, "headingRad": 1}),
    )
    .await;
    node.until_that("/robots/sim-001/state", |state| {
        state["motionState"] == "STOPPED"
            && (state["pose"]["headingRad"].as_f64().unwrap() - 1.0).abs() < 0.01
            && state["pose"]["y"].as_f64() > Some(0.99)
    })
    .await;
    let point = post("points", json!({"label": "shelf"})).await;
    node.post("/robots/sim-001/commands/grip", json!({"state": "open"}))
        .await;
    node.post(
        "/robots/sim-001/commands/hoist",
        json!({"target": 300, "correlationId": "lift"}),
    )
    .await;
    let captured = post(
        "capture-step",
        json!({"stepName": "lifted", "commandCorrelationId": "lift", "settleMs": 1500}),
    )
    .await;
    assert_has(
        &captured["capturedSteps"],
        json!([{"name": "lifted", "settledState": {"actuators": {"hoistPosition": 300, "gripPosition": 100}}}]),
    );
    for action in ["requestSnapshot", "stop"] {
        post("control", json!({"action": action})).await;
    }
    assert_eq!(post("stop", Value::Null).await["status"], "STOPPED");
    assert!(
        node.items(&format!("{session}/samples?limit=7"))
            .await
            .len()
            > 7
    );
    assert_eq!(post("start", Value::Null).await["status"], "RECORDING");
    let mission = id_of(
        &post("save-mission", json!({"missionName": "Lift"})).await,
        "missionId",
    );
    assert_eq!(node.get(&session).await["status"], "SAVED");

    let problem = node
        .try_post(
            &format!("/missions/{mission}/publish"),
            json!({"robotId": "short"}),
        )
        .await
        .refused(422, "limit_exceeded");
    assert_has(
        &problem["errors"][0],
        json!({"pointer": "/steps/5/payload/targetMm", "value": 300, "limit": 200}),
    );
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    node.try_post(
        "/executions",
        json!({"missionId": mission, "robotId": "flat"}),
    )
    .await
    .refused(422, "capability_missing");
    node.try_post(
        "/executions",
        json!({"missionId": mission, "robotId": "short"}),
    )
    .await
    .refused(422, "limit_exceeded");
    assert_eq!(
        node.ended(&node.run(&mission, "sim-002").await).await["status"],
        "DONE"
    );
    let state = node
        .until(
            "/robots/sim-002/state",
            json!({"actuators": {"hoistPosition": 300, "gripPosition": 100}}),
        )
        .await;
    assert!((state["pose"]["x"].as_f64().unwrap() - 1.0).abs() < 0.05);

    let by_point = node
        .mission(
            "By point",
            json!([{"type": "moveToPoint", "payload": {"teachPointId": point["teachPointId"]}}]),
        )
        .await;
    assert_has(
        &node.get(&format!("/missions/{by_point}")).await["steps"],
        json!([{"payload": {"x": point["snapshot"]["pose"]["x"], "teachPointId": null}}]),
    );
    let again = format!(
        "/teach/sessions/{}",
        id_of(
            &node
                .post(
                    "/teach/sessions",
                    json!({"robotId": "sim-001", "draftMissionId": by_point})
                )
                .await,
            "teachSessionId"
        )
    );
    for (route, body) in [
        ("start", Value::Null),
        (
            "control",
            json!({"action": "replayMission", "missionId": by_point}),
        ),
        ("points", Value::Null),
    ] {
        node.post(&format!("{again}/{route}"), body).await;
    }
    assert_has(
        &node
            .post(&format!("{again}/save-mission"), Value::Null)
            .await,
        json!({"missionId": by_point, "draftVersion": 2, "steps": [{}, {}, {}, {}, {}, {}]}),
    );
}

#[tokio::test]
async fn a_robot_that_refuses_or_is_silent_or_late_fails_the_session_and_is_told_to_stop() {
    let node = Node::impatient().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let session = node.session("r1").await;
    let (start, stop) = (format!("{session}/start"), format!("{session}/stop"));

    let (answer, ()) = tokio::join!(node.try_post(&start, Value::Null), async {
        robot.accept(&["teach.start"]).await;
        robot
            .ack(
                &robot.expect("teach.control", "teach.setMode").await,
                "ERROR",
            )
            .await;
    });
    assert_eq!(
        answer.refused(502, "robot_refused")["detail"],
        "the door is open"
    );
    robot.accept(&["teach.stop"]).await;
    node.until(
        &session,
        json!({"status": "FAILED", "errorCode": "robot_refused", "awaiting": null}),
    )
    .await;

    node.try_post(&start, Value::Null)
        .await
        .refused(504, "robot_no_response");
    robot.accept(&["teach.start", "teach.stop"]).await;
    node.until(
        &session,
        json!({"status": "FAILED", "errorCode": "robot_no_response", "awaiting": null}),
    )
    .await;

    tokio::join!(
        node.post(&start, Value::Null),
        robot.accept(&["teach.start", "teach.setMode"])
    );
    node.try_post(&format!("{session}/points"), Value::Null)
        .await
        .refused(504, "robot_no_response");
    node.try_post(&stop, Value::Null)
        .await
        .refused(504, "robot_no_response");
    assert_eq!(node.get(&session).await["status"], "FAILED");
    robot.recording(&node).await;
}

#[tokio::test]
async fn of_two_operators_one_gets_the_robot_and_going_offline_ends_the_session() {
    let node = Node::impatient().await;
    let mut robot = WireRobot::connect(&node, "r1").await;
    let sessions = [node.session("r1").await, node.session("r1").await];
    let starts = sessions.clone().map(|session| format!("{session}/start"));
    let (first, second, ()) = tokio::join!(
        node.try_post(&starts[0], Value::Null),
        node.try_post(&starts[1], Value::Null),
        robot.accept(&["teach.start", "teach.setMode"])
    );
    let (winner, loser) = if first.status == 200 {
        (&sessions[0], second)
    } else {
        (&sessions[1], first)
    };
    loser.refused(409, "robot_busy");

    let points = format!("{winner}/points");
    let (point, ()) = tokio::join!(node.post(&points, Value::Null), async {
        robot
            .answer(
                &robot.expect("teach.control", "teach.requestSnapshot").await,
                "teach.state",
                json!({"mode": "TEACH", "actuator": {}}),
            )
            .await;
    });
    assert_eq!(
        point["snapshot"]["pose"]["x"], 7.0,
        "without a pose in the answer, telemetry gives it"
    );
    let waiting = node
        .run(&node.mission("M", json!([wait_step(1.0)])).await, "r1")
        .await;
    node.until(&waiting, json!({"waitingReason": {"code": "robot_busy"}}))
        .await;
    node.post(&format!("{waiting}/cancel"), Value::Null).await;

    robot.fall_silent();
    node.until(
        winner,
        json!({"status": "FAILED", "errorCode": "robot_offline"}),
    )
    .await;
    node.try_post(&starts[0], Value::Null)
        .await
        .refused(409, "robot_offline");
    robot.expect("teach.control", "teach.stop").await;
    robot.come_back();
    robot.accept(&["teach.stop"]).await;
    node.until(winner, json!({"awaiting": null})).await;
}

#[tokio::test]
async fn a_backend_that_dies_between_the_ack_and_the_event_ends_up_recording() {
    let mut node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let session = node.session("r1").await;
    let _request = tokio::spawn(node.request("POST", &format!("{session}/start")).send());
    robot.accept(&["teach.start"]).await;
    let set_mode = robot.expect("teach.control", "teach.setMode").await;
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
    let control = format!("{}/control", robot.recording(&node).await);
    let [postmaster, _] = node.servers();
    let backends: Vec<i32> =
        sqlx::query_scalar("SELECT pid FROM pg_stat_activity WHERE application_name = 'retrace'")
            .fetch_all(&node.database().await)
            .await
            .unwrap();
    let signal = |signal| {
        backends
            .iter()
            .map(|&pid| nix::unistd::Pid::from_raw(pid))
            .chain([postmaster])
            .for_each(|pid| {
                let _ = kill(pid, signal);
            })
    };
    signal(Signal::SIGSTOP);
    let _request = tokio::spawn(
        node.request("POST", &control)
            .json(&json!({"action": "stop"}))
            .send(),
    );
    let halt = tokio::time::timeout(
        std::time::Duration::from_secs(30),
        robot.expect("teach.control", "teach.halt"),
    )
    .await;
    signal(Signal::SIGCONT);
    let id = id_of(&halt.unwrap(), "messageId");
    node.until(
        &format!("/robots/r1/messages?correlationId={id}"),
        json!({"items": [{"direction": "OUT"}]}),
    )
    .await;
}
