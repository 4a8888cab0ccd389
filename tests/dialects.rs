//! Both dialects, in literal JSON.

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
    tap.publish(
        subject,
        if dotnet {
            format!("\u{feff}{}", pascal(&envelope))
        } else {
            envelope.to_string()
        },
    )
    .await;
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
        (
            "presence.heartbeat",
            json!({"uptimeMs": 9}),
            "/telemetry",
            json!({"health": {"uptimeMs": 9}}),
        ),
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
        (
            "telemetry.pose",
            json!({"x": 1, "y": 2, "heading": 0.5}),
            "",
            json!({"x": 1, "y": 2, "headingRad": 0.5}),
        ),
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
            if !is_classic {
                // It has reported an e-stop and teach mode, and only a fit robot gets work.
                say(&tap, &subject("status"), dotnet, json!({"mode": "idle", "status": "running"})).await;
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
        (
            node.count("facts WHERE kind = 'status'").await,
            node.items("/ops/dead-letters").await.len()
        ),
        (4, 0),
        "a change of battery alone is telemetry"
    );
    assert_has(
        &node.get("/fleet/summary").await,
        json!({"robotCountsByMode": {"IDLE": 4}, "activeTaskCount": 0, "incidentCountBySeverity": {"ERROR": 2, "WARN": 2}}),
    );
}

#[tokio::test]
async fn every_outgoing_subject_has_the_literal_json_of_its_dialect() {
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let (robot, tap) = (
        WireRobot::connect(&node, "v").await,
        Tap::on(&node.nats_url(), &["robots.>", "robot.>"]).await,
    );
    say(&tap, "robot.c.presence.hello", false, hello()).await;
    node.until("/robots/c", json!({"connected": true})).await;
    let mission = node.mission("M", json!([{"type": "grip", "payload": {"state": "CLOSE"}}, {"type": "moveToPoint", "payload": {"x": 1, "y": 2}}])).await;
    let check = async |method: &str, path: &str, body: Value, subject: &str, expected: Value| {
        let (answer, ()) = tokio::join!(node.call(method, path, body), async {
            let sent = tap.expect(subject, expected).await;
            assert_eq!(
                sent["expiresAt"].is_string(),
                subject.contains("cmd") || subject.contains("teach"),
                "{sent}"
            );
            let acks = if subject.starts_with("robots") {
                "robots.cmd.ack.v"
            } else {
                "robot.c.cmd_ack"
            };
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
        (
            "c/commands/rotate",
            json!({"target": 90}),
            "robot.c.cmd.rotate",
            json!({"payload": {"value": 90}}),
        ),
        (
            "c/commands/grip",
            json!({"state": "OPEN"}),
            "robot.c.cmd.grip",
            json!({"payload": {"action": "OPEN"}}),
        ),
        (
            "c/commands/cam-toggle",
            json!({"camSide": "left"}),
            "robot.c.cmd.cam_toggle",
            json!({"payload": {"camSide": "LEFT"}}),
        ),
    ] {
        check(
            "POST",
            &format!("/robots/{command}"),
            body,
            subject,
            expected,
        )
        .await;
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
    node.try_post("/robots/c/commands/telescope", json!({"delta": 1}))
        .await
        .refused(422, "feature_disabled");
    node.try_post("/robots/v/commands/rotate", json!({"delta": 1}))
        .await
        .refused(422, "capability_missing");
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
        (
            json!({"action": "setMode", "mode": "auto"}),
            "teach.setMode",
            json!({"mode": "AUTO"}),
        ),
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
    node.try_post(
        &format!("{session}/control"),
        json!({"action": "jog", "axis": "move", "direction": 1, "speed": 1}),
    )
    .await
    .refused(422, "unsupported_by_robot");
    node.try_post(&format!("{session}/points"), Value::Null)
        .await
        .refused(409, "state_stale");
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
        check(
            "POST",
            &path,
            json!({"action": "CANCEL"}),
            cancel,
            json!({"payload": {"taskId": task}}),
        )
        .await;
    }
}

#[tokio::test]
async fn a_mission_taught_on_a_classic_robot_runs_on_both_dialects() {
    let node = Node::start().await;
    let _robots = [
        node.simulate("new", 1, &["--speed=3"]).await,
        node.simulate("old", 2, &["--speed=3", "--dialect=classic"])
            .await,
    ];
    let session = node.recording("old-002").await;
    node.post(
        "/robots/old-002/commands/hoist",
        json!({"target": 100, "correlationId": "up"}),
    )
    .await;
    node.post(
        &format!("{session}/capture-step"),
        json!({"stepName": "up", "commandCorrelationId": "up", "settleMs": 1000}),
    )
    .await;
    let mission = id_of(
        &node
            .post(
                &format!("{session}/save-mission"),
                json!({"missionName": "Mixed"}),
            )
            .await,
        "missionId",
    );
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    for robot in ["new-001", "old-001"] {
        assert_has(
            &node.ended(&node.run(&mission, robot).await).await,
            json!({"status": "DONE"}),
        );
        node.until(
            &format!("/robots/{robot}/state"),
            json!({"actuators": {"hoistPosition": 100}}),
        )
        .await;
    }
}
