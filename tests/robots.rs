//! Both dialects, in literal JSON, and robots that misbehave.

use crate::harness::*;

/// As .NET writes it.
fn pascal(value: &Value) -> Value {
    match value {
        Value::Object(object) => object
            .iter()
            .map(|(key, value)| (key[..1].to_uppercase() + &key[1..], pascal(value)))
            .chain([("Unknown".into(), Value::Null)])
            .collect(),
        Value::Array(items) => items.iter().map(pascal).collect(),
        other => other.clone(),
    }
}

async fn say(tap: &Tap, subject: &str, dotnet: bool, payload: Value) {
    let envelope = json!({"messageId": uuid::Uuid::now_v7(), "correlationId": uuid::Uuid::now_v7(), "timestamp": "2026-03-01T14:03:07.1234567+01:00", "payload": payload});
    tap.publish(subject, if dotnet { format!("\u{feff}{}", pascal(&envelope)) } else { envelope.to_string() }).await;
}

fn hello() -> Value {
    json!({"softwareVersion": "2.1", "runtimeMode": "live", "featureFlags": {"telescopeEnabled": true},
        "capabilities": {"supportsCamToggle": true, "supportsHoist": true, "supportsTelescope": true, "supportsGrip": true, "supportsRotate": true}})
}

#[tokio::test]
async fn every_incoming_subject_reaches_its_read_model_in_both_spellings() {
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let tap = Tap::on(&node.nats_url(), &["robots.>", "robot.>"]).await;
    let mission = node.mission("M", json!([wait_step(1.0)])).await;
    let v1 = [
        (
            "identity",
            json!({"displayName": "Ada", "firmwareVersion": "1.2", "capabilities": {"hasHoist": true}}),
            "/session",
            json!({"connected": true, "softwareVersion": "1.2", "capabilities": {"supportsHoist": true}}),
        ),
        (
            "status",
            json!({"mode": "auto", "status": "paused", "estop": true, "batteryPercent": 55.5}),
            "/state",
            json!({"mode": "AUTO", "status": "PAUSED", "safetyStopReason": "ESTOP", "batteryPct": 55.5}),
        ),
        (
            "status",
            json!({"mode": "auto", "status": "paused", "estop": true, "batteryPercent": 54}),
            "",
            json!({"name": "Ada", "state": "PAUSED", "battery": 54}),
        ),
        (
            "telemetry",
            json!({"pose": {"x": 0.1, "y": 2, "headingRad": 3}, "velocity": {"linearMps": 0.4}, "qr": {"code": "Q1"}}),
            "/telemetry",
            json!({"pose": {"x": 0.1, "heading": 3}, "qr": {"qrCode": "Q1"}}),
        ),
        (
            "traffic.state",
            json!({"pose": {"x": 5, "y": 6}, "routeId": "R", "currentNodeId": "N"}),
            "/telemetry",
            json!({"pose": {"x": 5}, "route": {"nodeId": "N"}}),
        ),
        (
            "alarm",
            json!({"severity": "error", "code": "E1", "message": "hot"}),
            "/alarms",
            json!({"items": [{"severity": "ERROR", "code": "E1"}]}),
        ),
        (
            "settings.report",
            json!({"schemaVersion": 1, "limits": {"move": {"speedLimitMps": 2}}}),
            "/config",
            json!({"reported": {"motionLimits": {"maxDriveSpeed": 2}}}),
        ),
        (
            "teach.state",
            json!({"mode": "teach", "actuator": {"hoistMm": 12}}),
            "/state",
            json!({"teachEnabled": true, "actuators": {"hoistPosition": 12}}),
        ),
    ];
    let classic = [
        (
            "presence.hello",
            hello(),
            "/session",
            json!({"connected": true, "dialect": "classic", "softwareVersion": "2.1", "featureFlags": {"telescopeEnabled": true}}),
        ),
        ("presence.heartbeat", json!({"uptimeMs": 9}), "/telemetry", json!({"health": {"uptimeMs": 9}})),
        (
            "state.snapshot",
            json!({"mode": "manual", "camSide": "left", "currentLinearVel": 0.5, "actuators": {"hoistPosition": 30}}),
            "/state",
            json!({"mode": "MANUAL", "camSide": "LEFT"}),
        ),
        (
            "state.event",
            json!({"changedFields": ["mode"], "state": {"mode": "idle", "currentLinearVel": 0}}),
            "/state",
            json!({"mode": "IDLE", "camSide": "LEFT", "currentLinearVel": 0.5, "actuators": {"hoistPosition": 30}}),
        ),
        (
            "telemetry.battery",
            json!({"batteryPct": 71, "voltage": 24}),
            "/telemetry",
            json!({"battery": {"batteryPct": 71, "voltage": 24}}),
        ),
        (
            "telemetry.health",
            json!({"temperature": 40, "motorFaults": ["hoist"]}),
            "/telemetry",
            json!({"health": {"temperature": 40, "motorFaults": ["hoist"]}}),
        ),
        ("telemetry.pose", json!({"x": 1, "y": 2, "heading": 0.5}), "", json!({"x": 1, "y": 2, "headingRad": 0.5})),
        (
            "telemetry.motion",
            json!({"currentLinearVel": 1, "targetLinearVel": 2, "motionState": "moving"}),
            "/state",
            json!({"targetLinearVel": 2, "motionState": "MOVING"}),
        ),
        (
            "telemetry.radar",
            json!({"obstacleDetected": true, "distance": 0.7}),
            "/telemetry",
            json!({"radar": {"distance": 0.7}}),
        ),
        (
            "telemetry.qr",
            json!({"qrCode": "Q2", "scannedAt": "2026-03-01T14:03:07Z"}),
            "/state",
            json!({"lastQrCode": "Q2"}),
        ),
        (
            "route.progress",
            json!({"routeId": "R", "segmentIndex": 2, "distanceAlong": 1.5}),
            "/telemetry",
            json!({"route": {"segmentIndex": 2}}),
        ),
        (
            "log.event",
            json!({"level": "warn", "message": "low"}),
            "/alarms",
            json!({"items": [{"severity": "WARN", "message": "low"}]}),
        ),
    ];
    futures::future::join_all([("a", false, false), ("b", false, true), ("c", true, false), ("d", true, true)].map(
        async |(id, is_classic, dotnet)| {
            let subject =
                |kind: &str| if is_classic { format!("robot.{id}.{kind}") } else { format!("robots.{kind}.{id}") };
            for (kind, payload, route, expected) in if is_classic { &classic[..] } else { &v1[..] } {
                say(&tap, &subject(kind), dotnet, payload.clone()).await;
                node.until(&format!("/robots/{id}{route}"), expected.clone()).await;
            }
            let reports = match is_classic {
                true => vec![
                    ("task.event", "running", json!({"status": "RUNNING"})),
                    ("task.event", "completed", json!({"status": "DONE"})),
                    ("task.event", "failed", json!({"status": "FAILED"})),
                ],
                false => vec![
                    ("task.progress", "running", json!({"status": "RUNNING"})),
                    ("task.delayed", "", json!({"waitingReason": {"code": "DOOR"}})),
                    ("task.done", "", json!({"status": "DONE"})),
                    ("task.failed", "", json!({"errorCode": "E9"})),
                ],
            };
            let mut open = None;
            for (kind, status, expected) in reports {
                let execution = match open.take() {
                    Some(execution) => execution,
                    None => node.run(&mission, id).await,
                };
                let task = node.get(&execution).await["taskId"].clone();
                node.until_that(&format!("/tasks/{}", task.as_str().unwrap()), |task| task["assignedAt"].is_string())
                    .await;
                say(
                    &tap,
                    &subject(kind),
                    dotnet,
                    json!({"taskId": task, "status": status, "reasonCode": "DOOR", "errorCode": "E9"}),
                )
                .await;
                open = node.until(&execution, expected).await["finishedAt"].is_null().then_some(execution);
            }
            node.put(
                &format!("/robots/{id}/config"),
                json!({"motionLimits": {"maxDriveSpeed": 1, "maxAcceleration": 1, "maxDeceleration": 1}}),
            )
            .await;
            let sent =
                tap.expect(&subject(if is_classic { "cfg.motion_limits" } else { "settings.apply" }), json!({})).await;
            say(
                &tap,
                &subject(if is_classic { "cmd_ack" } else { "settings.ack" }),
                dotnet,
                json!({"commandId": sent["correlationId"], "correlationId": sent["correlationId"], "status": "ack"}),
            )
            .await;
            node.until(
                &format!("/robots/{id}/config"),
                json!({"status": "APPLIED", "reported": {"motionLimits": {"maxDriveSpeed": 1}}}),
            )
            .await;
        },
    ))
    .await;
    assert_eq!(
        (node.count("facts WHERE kind = 'status'").await, node.items("/ops/dead-letters").await.len()),
        (2, 0),
        "a change of battery alone is telemetry"
    );
    assert_has(
        &node.get("/fleet/summary").await,
        json!({"robotCountsByMode": {"TEACH": 2, "IDLE": 2}, "activeTaskCount": 0, "incidentCountBySeverity": {"ERROR": 2, "WARN": 2}}),
    );
}

#[tokio::test]
async fn every_outgoing_subject_has_the_literal_json_of_its_dialect() {
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let (robot, tap) =
        (WireRobot::connect(&node, "v").await, Tap::on(&node.nats_url(), &["robots.>", "robot.>"]).await);
    say(&tap, "robot.c.presence.hello", false, hello()).await;
    node.until("/robots/c", json!({"connected": true})).await;
    let mission = node.mission("M", json!([{"type": "grip", "payload": {"state": "CLOSE"}}, {"type": "moveToPoint", "payload": {"x": 1, "y": 2}}])).await;
    let check = async |method: &str, path: &str, body: Value, subject: &str, expected: Value| {
        let (answer, ()) = tokio::join!(node.call(method, path, body), async {
            let sent = tap.expect(subject, expected).await;
            assert_eq!(sent["expiresAt"].is_string(), subject.contains("cmd") || subject.contains("teach"), "{sent}");
            let acks = if subject.starts_with("robots") { "robots.cmd.ack.v" } else { "robot.c.cmd_ack" };
            say(
                &tap,
                acks,
                false,
                json!({"commandId": sent["messageId"], "correlationId": sent["correlationId"], "status": "ACK"}),
            )
            .await;
        });
        answer.ok()
    };
    for (command, body, subject, expected) in [
        (
            "v/commands/hoist",
            json!({"delta": 5}),
            "robots.cmd.v",
            json!({"schemaVersion": 1, "type": "cmd.actuate", "robotId": "v", "payload": {"axis": "hoist", "mode": "DELTA", "value": 5}}),
        ),
        (
            "v/commands/grip",
            json!({"state": "CLOSE"}),
            "robots.cmd.v",
            json!({"type": "cmd.actuate", "payload": {"axis": "grip", "state": "CLOSE"}}),
        ),
        (
            "v/commands/mode",
            json!({"mode": "manual"}),
            "robots.cmd.v",
            json!({"type": "cmd.setMode", "payload": {"mode": "MANUAL"}}),
        ),
        (
            "v/commands/reset-motor-error",
            json!({"motor": "MOVE"}),
            "robots.cmd.v",
            json!({"type": "cmd.resetMotorError", "payload": {"type": "resetMotorError", "motor": "move"}}),
        ),
        (
            "v/settings/reset",
            json!({"resetType": "io"}),
            "robots.settings.reset.v",
            json!({"type": "settings.reset", "payload": {"resetType": "IO"}}),
        ),
        (
            "c/commands/hoist",
            json!({"target": 5}),
            "robot.c.cmd.hoist",
            json!({"robotId": "c", "source": "backend", "payload": {"mode": "TARGET", "value": 5}}),
        ),
        (
            "c/commands/telescope",
            json!({"delta": -1}),
            "robot.c.cmd.telescope",
            json!({"payload": {"mode": "DELTA", "value": -1}}),
        ),
        ("c/commands/rotate", json!({"target": 90}), "robot.c.cmd.rotate", json!({"payload": {"value": 90}})),
        ("c/commands/grip", json!({"state": "OPEN"}), "robot.c.cmd.grip", json!({"payload": {"action": "OPEN"}})),
        (
            "c/commands/cam-toggle",
            json!({"camSide": "left"}),
            "robot.c.cmd.cam_toggle",
            json!({"payload": {"camSide": "LEFT"}}),
        ),
    ] {
        check("POST", &format!("/robots/{command}"), body, subject, expected).await;
    }
    check(
        "PUT",
        "/robots/v/settings",
        json!({"ioConfig": {"PinA": 1}}),
        "robots.settings.apply.v",
        json!({"payload": {"schemaVersion": 1, "ioConfig": {"PinA": 1}}}),
    )
    .await;
    check(
        "PUT",
        "/robots/c/config",
        json!({"runtimeMode": "sim"}),
        "robot.c.cfg.runtime_mode",
        json!({"payload": {"runtimeMode": "SIM"}}),
    )
    .await;
    check(
        "PUT",
        "/robots/c/config",
        json!({"featureFlags": {"telescopeEnabled": false}}),
        "robot.c.cfg.features",
        json!({"payload": {"telescopeEnabled": false}}),
    )
    .await;
    node.try_post("/robots/c/commands/telescope", json!({"delta": 1})).await.refused(422, "feature_disabled");
    node.try_post("/robots/v/commands/rotate", json!({"delta": 1})).await.refused(422, "capability_missing");
    node.try_post("/robots/v/commands/cam-toggle", json!({"camSide": "LEFT"}))
        .await
        .refused(422, "unsupported_by_robot");

    let session = robot.recording(&node).await;
    for (body, r#type, payload) in [
        (
            json!({"action": "jog", "axis": "turn", "direction": -1, "speed": 10}),
            "teach.jog",
            json!({"axis": "turn", "direction": -1, "speed": 10, "durationMs": 250}),
        ),
        (
            json!({"action": "goToPose", "x": 1, "y": 2, "headingRad": 3}),
            "teach.goToPose",
            json!({"x": 1, "y": 2, "headingRad": 3}),
        ),
        (json!({"action": "setMode", "mode": "auto"}), "teach.setMode", json!({"mode": "AUTO"})),
        (
            json!({"action": "replayMission", "missionId": mission}),
            "teach.replayMission",
            json!({"missionId": mission, "missionVersion": 1, "mission": {"steps": [{}, {}]}}),
        ),
        (json!({"action": "stop"}), "teach.halt", json!({})),
    ] {
        check(
            "POST",
            &format!("{session}/control"),
            body,
            "robots.teach.control.v",
            json!({"type": r#type, "payload": payload}),
        )
        .await;
    }
    check(
        "POST",
        &format!("{session}/stop"),
        Value::Null,
        "robots.teach.control.v",
        json!({"type": "teach.stop", "payload": {"sessionId": session.rsplit('/').next()}}),
    )
    .await;
    let session = node.session("c").await;
    check(
        "POST",
        &format!("{session}/start"),
        Value::Null,
        "robot.c.cmd.mode",
        json!({"payload": {"mode": "MANUAL", "teachEnabled": true, "teachSessionId": session.rsplit('/').next()}}),
    )
    .await;
    node.try_post(&format!("{session}/control"), json!({"action": "jog", "axis": "move", "direction": 1, "speed": 1}))
        .await
        .refused(422, "unsupported_by_robot");
    node.try_post(&format!("{session}/points"), Value::Null).await.refused(409, "state_stale");
    check(
        "POST",
        &format!("{session}/stop"),
        Value::Null,
        "robot.c.cmd.mode",
        json!({"payload": {"mode": "IDLE", "teachEnabled": false}}),
    )
    .await;

    let steps = json!([{"type": "ACTUATE", "payload": {"axis": "grip", "state": "CLOSE"}}, {"type": "NAVIGATE", "payload": {"x": 1, "y": 2}}]);
    for (id, assign, expected, control, cancel) in [
        (
            "v",
            "robots.task.assign.v",
            json!({"taskType": "MISSION", "priority": 0}),
            "robots.task.control.v",
            "robots.task.cancel.v",
        ),
        (
            "c",
            "robot.c.task.assign",
            json!({"taskType": "RUN_MISSION", "missionId": mission, "parameters": {"steps": steps}}),
            "robot.c.task.control",
            "robot.c.task.control",
        ),
    ] {
        let task = check(
            "POST",
            "/tasks",
            json!({"taskType": "run_mission", "robotId": id, "parameters": {"missionId": mission}}),
            assign,
            json!({"payload": expected}),
        )
        .await["taskId"]
            .clone();
        let path = format!("/tasks/{}/control", task.as_str().unwrap());
        for action in ["PAUSE", "RESUME"] {
            check(
                "POST",
                &path,
                json!({"action": action}),
                control,
                json!({"payload": {"taskId": task, "action": action}}),
            )
            .await;
        }
        check("POST", &path, json!({"action": "CANCEL"}), cancel, json!({"payload": {"taskId": task}})).await;
    }
}

#[tokio::test]
async fn a_mission_taught_on_a_classic_robot_runs_on_both_dialects() {
    let node = Node::start().await;
    let _robots = [
        node.simulate("new", 1, &["--speed=3"]).await,
        node.simulate("old", 2, &["--speed=3", "--dialect=classic"]).await,
    ];
    let session = node.recording("old-002").await;
    node.post("/robots/old-002/commands/hoist", json!({"target": 100, "correlationId": "up"})).await;
    node.post(
        &format!("{session}/capture-step"),
        json!({"stepName": "up", "commandCorrelationId": "up", "settleMs": 1000}),
    )
    .await;
    let mission =
        id_of(&node.post(&format!("{session}/save-mission"), json!({"missionName": "Mixed"})).await, "missionId");
    node.post(&format!("/missions/{mission}/publish"), Value::Null).await;
    for robot in ["new-001", "old-001"] {
        assert_has(&node.ended(&node.run(&mission, robot).await).await, json!({"status": "DONE"}));
        node.until(&format!("/robots/{robot}/state"), json!({"actuators": {"hoistPosition": 100}})).await;
    }
}

#[tokio::test]
async fn a_command_for_a_lost_robot_is_never_obeyed_and_its_settings_arrive_later() {
    let node = Node::impatient().await;
    let (_robot, tap) = (node.simulate("sim", 1, &[]).await, Tap::on(&node.nats_url(), &[]).await);
    node.try_post("/robots/sim-001/commands/hoist", json!({"target": 5000})).await.refused(422, "limit_exceeded");
    tap.publish("sim.fault.sim-001", r#"{"fault": "lost-link"}"#).await;
    node.until("/robots/sim-001", json!({"connected": false, "state": "OFFLINE", "x": 0})).await;
    node.try_post("/robots/sim-001/commands/hoist", json!({"target": 500})).await.refused(504, "robot_no_response");
    assert_eq!(
        node.put("/robots/sim-001/settings", json!({"limits": {"hoist": {"maxMm": 600}}})).await["status"],
        "PENDING"
    );
    let streams = async_nats::jetstream::new(tap.client.clone());
    eventually(async || match streams.get_stream("RETRACE_MOTION").await.unwrap().cached_info().state.messages {
        0 => Ok(()),
        left => Err(left),
    })
    .await;
    tap.publish("sim.fault.sim-001", r#"{"fault": "lost-link", "active": false}"#).await;
    node.until(
        "/robots/sim-001/settings",
        json!({"status": "APPLIED", "reported": {"limits": {"hoist": {"maxMm": 600}}}}),
    )
    .await;
    node.post("/robots/sim-001/commands/hoist", json!({"delta": 10})).await;
    node.until("/robots/sim-001/state", json!({"actuators": {"hoistPosition": 10}})).await;
    tap.publish("sim.fault.sim-001", r#"{"fault": "estop"}"#).await;
    node.until("/robots/sim-001", json!({"state": "PAUSED"})).await;
    node.try_post("/robots/sim-001/commands/hoist", json!({"target": 50})).await.refused(502, "robot_refused");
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
        assert_has(&node.ended(execution).await, json!({"status": "FAILED", "errorCode": code}))
    };
    let taken_up = async |id: &str| {
        let robot = WireRobot::connect(&node, id).await;
        let execution = node.run(&mission, id).await;
        robot.say("task.progress", json!({"taskId": robot.assignment().await["taskId"], "status": "RUNNING"})).await;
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
            let (cancelled, ignored, next) =
                (node.run(&mission, "deaf").await, node.run(&mission, "deaf").await, node.run(&mission, "deaf").await);
            robot.assignment().await;
            assert_eq!(node.post(&format!("{cancelled}/cancel"), Value::Null).await["status"], "CANCELED");
            ends_with(&ignored, "robot_no_response").await;
            let task = node.get(&next).await["taskId"].clone();
            robot.tap.expect("robots.task.assign.deaf", json!({"payload": {"taskId": task}})).await;
            robot.say("task.done", json!({"taskId": node.get(&ignored).await["taskId"]})).await;
            robot.say("task.done", json!({"taskId": task})).await;
            assert_eq!(
                (&node.ended(&next).await["status"], &node.get(&ignored).await["status"]),
                (&json!("DONE"), &json!("FAILED"))
            );
            let stream =
                async_nats::jetstream::new(robot.tap.client.clone()).get_stream("RETRACE_TASKS").await.unwrap();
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
    let alarm =
        |extra: &str| format!(r#"{{{extra} "payload": {{"severity": "INFO", "code": "a\u0000b"}}}}"#).into_bytes();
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
            robot.tap.publish(&format!("robots.{kind}.r1"), body.clone()).await;
        }
    }
    robot.tap.publish("robots.alarm.not$an$id", alarm("")).await;
    let long_id = format!(r#""messageId": "{}","#, "m".repeat(100_000));
    for extra in [r#""ts": "1970-01-01T00:00:00Z","#, r#""ts": "2099-01-01T00:00:00Z","#, &long_id, &long_id] {
        robot.tap.publish("robots.alarm.r1", alarm(extra)).await;
    }
    robot.say("alarm", json!({"severity": "INFO", "code": "last"})).await;

    node.until("/robots/r1/alarms", json!({"items": [{"code": "a\u{fffd}b"}, {}, {}, {"code": "last"}]})).await;
    node.until("/ops/ingestion", json!({"deadLetters": unreadable.len() * 2 + 1})).await;
    assert!(node.items("/ops/dead-letters").await.iter().all(|letter| letter["reason"].is_string()));
    assert_eq!(
        (node.count("facts WHERE length(body) = 1048576").await, node.count("history.facts WHERE repeated").await),
        (2, 1)
    );
    node.count("history.facts WHERE message IS NULL").await;
    node.cli_ok(&["projections", "check"]).await;
}
