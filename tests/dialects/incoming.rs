//! What robots say in each dialect, and where the API shows it.

use futures::future::join_all;

use super::messages::{ALL_SUBJECTS, Spelling, classic_hello, publish};
use crate::harness::*;

#[derive(Clone, Copy)]
enum Dialect {
    V1,
    Classic,
}

/// A robot that the test plays.
struct Robot<'a> {
    id: &'static str,
    dialect: Dialect,
    spelling: Spelling,
    tap: &'a Tap,
}

impl Robot<'_> {
    fn subject(&self, kind: &str) -> String {
        match self.dialect {
            Dialect::V1 => format!("robots.{kind}.{}", self.id),
            Dialect::Classic => format!("robot.{}.{kind}", self.id),
        }
    }

    async fn say(&self, kind: &str, payload: Value) {
        publish(self.tap, &self.subject(kind), self.spelling, payload).await;
    }
}

#[tokio::test]
async fn every_incoming_subject_reaches_its_read_model_in_both_spellings() {
    // These robots send no heartbeats, and must not be taken for offline.
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let tap = Tap::on(&node.nats_url(), ALL_SUBJECTS).await;
    let mission = node.mission("M", json!([wait_step(1.0)])).await;

    let robot = |id, dialect, spelling| Robot {
        id,
        dialect,
        spelling,
        tap: &tap,
    };
    let robots = [
        robot("a", Dialect::V1, Spelling::CamelCase),
        robot("b", Dialect::V1, Spelling::DotNet),
        robot("c", Dialect::Classic, Spelling::CamelCase),
        robot("d", Dialect::Classic, Spelling::DotNet),
    ];
    join_all(robots.map(async |robot| {
        state_reports_reach_the_robot(&node, &robot).await;
        become_fit_for_work(&robot).await;
        task_reports_reach_the_execution(&node, &robot, &mission).await;
        an_acknowledgement_reaches_the_config(&node, &robot).await;
    }))
    .await;

    // Each of the two `v1` robots has sent three statuses, of which two are kept as facts.
    let status_facts = node.count("facts WHERE kind = 'status'").await;
    assert_eq!(status_facts, 4, "a change of battery alone is telemetry");
    assert_eq!(node.items("/ops/dead-letters").await.len(), 0);

    let summary = node.get("/fleet/summary").await;
    assert_has(
        &summary,
        json!({
            "robotCountsByMode": {"IDLE": 4},
            "activeTaskCount": 0,
            "incidentCountBySeverity": {"ERROR": 2, "WARN": 2},
        }),
    );
}

async fn state_reports_reach_the_robot(node: &Node, robot: &Robot<'_>) {
    let reports = match robot.dialect {
        Dialect::V1 => v1_state_reports(),
        Dialect::Classic => classic_state_reports(),
    };

    for report in reports {
        robot.say(report.kind, report.payload).await;

        let path = format!("/robots/{}{}", robot.id, report.route);
        node.until(&path, report.expected).await;
    }
}

/// A `v1` robot has reported an e-stop and teach mode by now, and only a fit robot gets work.
async fn become_fit_for_work(robot: &Robot<'_>) {
    match robot.dialect {
        Dialect::V1 => {
            let fit = json!({"mode": "idle", "status": "running"});
            robot.say("status", fit).await;
        }
        Dialect::Classic => {}
    }
}

/// Each report is about the open execution. After one that ends it, the mission is run again.
async fn task_reports_reach_the_execution(node: &Node, robot: &Robot<'_>, mission: &str) {
    let reports = match robot.dialect {
        Dialect::V1 => v1_task_reports(),
        Dialect::Classic => classic_task_reports(),
    };

    let mut open_execution = None;
    for report in reports {
        let execution_path = match open_execution.take() {
            Some(path) => path,
            None => node.run(mission, robot.id).await,
        };
        let task_id = until_assigned(node, &execution_path).await;

        let payload = json!({
            "taskId": task_id,
            "status": report.status,
            "reasonCode": "DOOR",
            "errorCode": "E9",
        });
        robot.say(report.kind, payload).await;

        let execution = node.until(&execution_path, report.expected).await;
        if execution["finishedAt"].is_null() {
            open_execution = Some(execution_path);
        }
    }
}

/// Waits until an execution's task has been given to its robot, and returns the task's id.
async fn until_assigned(node: &Node, execution_path: &str) -> String {
    let execution = node.get(execution_path).await;
    let task_id = id_of(&execution, "taskId");

    let is_assigned = |task: &Value| task["assignedAt"].is_string();
    node.until_that(&format!("/tasks/{task_id}"), is_assigned)
        .await;
    task_id
}

async fn an_acknowledgement_reaches_the_config(node: &Node, robot: &Robot<'_>) {
    let config_path = format!("/robots/{}/config", robot.id);
    let limits = json!({"maxDriveSpeed": 1, "maxAcceleration": 1, "maxDeceleration": 1});
    node.put(&config_path, json!({"motionLimits": limits}))
        .await;

    let command_subject = match robot.dialect {
        Dialect::V1 => robot.subject("settings.apply"),
        Dialect::Classic => robot.subject("cfg.motion_limits"),
    };
    let command = robot.tap.expect(&command_subject, json!({})).await;

    let ack = json!({
        "commandId": command["correlationId"],
        "correlationId": command["correlationId"],
        "status": "ack",
    });
    match robot.dialect {
        Dialect::V1 => robot.say("settings.ack", ack).await,
        Dialect::Classic => robot.say("cmd_ack", ack).await,
    }

    let applied = json!({"status": "APPLIED", "reported": {"motionLimits": {"maxDriveSpeed": 1}}});
    node.until(&config_path, applied).await;
}

/// A message about the robot itself. Each builds on those before it in its table.
struct StateReport {
    kind: &'static str,
    payload: Value,
    /// Where it shows, below `/robots/ID`.
    route: &'static str,
    expected: Value,
}

fn v1_state_reports() -> Vec<StateReport> {
    vec![
        StateReport {
            kind: "identity",
            payload: json!({
                "displayName": "Ada",
                "firmwareVersion": "1.2",
                "capabilities": {"hasHoist": true},
            }),
            route: "/session",
            expected: json!({
                "connected": true,
                "softwareVersion": "1.2",
                "capabilities": {"supportsHoist": true},
            }),
        },
        StateReport {
            kind: "status",
            payload: json!({
                "mode": "auto",
                "status": "paused",
                "estop": true,
                "batteryPercent": 55.5,
            }),
            route: "/state",
            expected: json!({
                "mode": "AUTO",
                "status": "PAUSED",
                "safetyStopReason": "ESTOP",
                "batteryPct": 55.5,
            }),
        },
        // Only the battery has changed.
        StateReport {
            kind: "status",
            payload: json!({
                "mode": "auto",
                "status": "paused",
                "estop": true,
                "batteryPercent": 54,
            }),
            route: "",
            expected: json!({"name": "Ada", "state": "PAUSED", "battery": 54}),
        },
        StateReport {
            kind: "telemetry",
            payload: json!({
                "pose": {"x": 0.1, "y": 2, "headingRad": 3},
                "velocity": {"linearMps": 0.4},
                "qr": {"code": "Q1"},
            }),
            route: "/telemetry",
            expected: json!({"pose": {"x": 0.1, "heading": 3}, "qr": {"qrCode": "Q1"}}),
        },
        StateReport {
            kind: "traffic.state",
            payload: json!({"pose": {"x": 5, "y": 6}, "routeId": "R", "currentNodeId": "N"}),
            route: "/telemetry",
            expected: json!({"pose": {"x": 5}, "route": {"nodeId": "N"}}),
        },
        StateReport {
            kind: "alarm",
            payload: json!({"severity": "error", "code": "E1", "message": "hot"}),
            route: "/alarms",
            expected: json!({"items": [{"severity": "ERROR", "code": "E1"}]}),
        },
        StateReport {
            kind: "settings.report",
            payload: json!({"schemaVersion": 1, "limits": {"move": {"speedLimitMps": 2}}}),
            route: "/config",
            expected: json!({"reported": {"motionLimits": {"maxDriveSpeed": 2}}}),
        },
        StateReport {
            kind: "teach.state",
            payload: json!({"mode": "teach", "actuator": {"hoistMm": 12}}),
            route: "/state",
            expected: json!({"teachEnabled": true, "actuators": {"hoistPosition": 12}}),
        },
    ]
}

fn classic_state_reports() -> Vec<StateReport> {
    vec![
        StateReport {
            kind: "presence.hello",
            payload: classic_hello(),
            route: "/session",
            expected: json!({
                "connected": true,
                "dialect": "classic",
                "softwareVersion": "2.1",
                "featureFlags": {"telescopeEnabled": true},
            }),
        },
        StateReport {
            kind: "presence.heartbeat",
            payload: json!({"uptimeMs": 9}),
            route: "/telemetry",
            expected: json!({"health": {"uptimeMs": 9}}),
        },
        StateReport {
            kind: "state.snapshot",
            payload: json!({
                "mode": "manual",
                "camSide": "left",
                "currentLinearVel": 0.5,
                "actuators": {"hoistPosition": 30},
            }),
            route: "/state",
            expected: json!({"mode": "MANUAL", "camSide": "LEFT"}),
        },
        // Only the fields that it names as changed count, so the velocity stays.
        StateReport {
            kind: "state.event",
            payload: json!({
                "changedFields": ["mode"],
                "state": {"mode": "idle", "currentLinearVel": 0},
            }),
            route: "/state",
            expected: json!({
                "mode": "IDLE",
                "camSide": "LEFT",
                "currentLinearVel": 0.5,
                "actuators": {"hoistPosition": 30},
            }),
        },
        StateReport {
            kind: "telemetry.battery",
            payload: json!({"batteryPct": 71, "voltage": 24}),
            route: "/telemetry",
            expected: json!({"battery": {"batteryPct": 71, "voltage": 24}}),
        },
        StateReport {
            kind: "telemetry.health",
            payload: json!({"temperature": 40, "motorFaults": ["hoist"]}),
            route: "/telemetry",
            expected: json!({"health": {"temperature": 40, "motorFaults": ["hoist"]}}),
        },
        StateReport {
            kind: "telemetry.pose",
            payload: json!({"x": 1, "y": 2, "heading": 0.5}),
            route: "",
            expected: json!({"x": 1, "y": 2, "headingRad": 0.5}),
        },
        StateReport {
            kind: "telemetry.motion",
            payload: json!({"currentLinearVel": 1, "targetLinearVel": 2, "motionState": "moving"}),
            route: "/state",
            expected: json!({"targetLinearVel": 2, "motionState": "MOVING"}),
        },
        StateReport {
            kind: "telemetry.radar",
            payload: json!({"obstacleDetected": true, "distance": 0.7}),
            route: "/telemetry",
            expected: json!({"radar": {"distance": 0.7}}),
        },
        StateReport {
            kind: "telemetry.qr",
            payload: json!({"qrCode": "Q2", "scannedAt": "2026-03-01T14:03:07Z"}),
            route: "/state",
            expected: json!({"lastQrCode": "Q2"}),
        },
        StateReport {
            kind: "route.progress",
            payload: json!({"routeId": "R", "segmentIndex": 2, "distanceAlong": 1.5}),
            route: "/telemetry",
            expected: json!({"route": {"segmentIndex": 2}}),
        },
        StateReport {
            kind: "log.event",
            payload: json!({"level": "warn", "message": "low"}),
            route: "/alarms",
            expected: json!({"items": [{"severity": "WARN", "message": "low"}]}),
        },
    ]
}

/// A message about the robot's task.
struct TaskReport {
    kind: &'static str,
    /// Empty where the kind says it all.
    status: &'static str,
    /// What the execution then shows.
    expected: Value,
}

fn v1_task_reports() -> Vec<TaskReport> {
    vec![
        TaskReport {
            kind: "task.progress",
            status: "running",
            expected: json!({"status": "RUNNING"}),
        },
        TaskReport {
            kind: "task.delayed",
            status: "",
            expected: json!({"waitingReason": {"code": "DOOR"}}),
        },
        TaskReport {
            kind: "task.done",
            status: "",
            expected: json!({"status": "DONE"}),
        },
        TaskReport {
            kind: "task.failed",
            status: "",
            expected: json!({"errorCode": "E9"}),
        },
    ]
}

fn classic_task_reports() -> Vec<TaskReport> {
    vec![
        TaskReport {
            kind: "task.event",
            status: "running",
            expected: json!({"status": "RUNNING"}),
        },
        TaskReport {
            kind: "task.event",
            status: "completed",
            expected: json!({"status": "DONE"}),
        },
        TaskReport {
            kind: "task.event",
            status: "failed",
            expected: json!({"status": "FAILED"}),
        },
    ]
}
