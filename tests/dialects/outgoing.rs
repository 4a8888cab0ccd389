//! What each request sends to a robot: `v` speaks `v1`, and `c` the classic dialect.

use super::messages::{ALL_SUBJECTS, Spelling, classic_hello, publish};
use crate::harness::*;

/// A request, and the message that it must cause.
struct Exchange<'a> {
    path: &'a str,
    body: Value,
    subject: &'a str,
    message: Value,
}

/// Stands on both sides of a node: it makes requests, and acknowledges messages for the robots.
struct Probe<'a> {
    node: &'a Node,
    tap: &'a Tap,
}

impl Probe<'_> {
    /// Makes a request that must succeed, checks its message, and returns the answer.
    async fn check(&self, method: &str, exchange: Exchange<'_>) -> Value {
        // A request may wait for the robot, so both sides run at once.
        let (answer, ()) = tokio::join!(
            self.node.call(method, exchange.path, exchange.body),
            self.expect_and_acknowledge(exchange.subject, exchange.message)
        );
        answer.ok()
    }

    async fn expect_and_acknowledge(&self, subject: &str, expected: Value) {
        let message = self.tap.expect(subject, expected).await;

        // What can move a robot at once must not arrive late. Tasks and settings may.
        let must_expire = subject.contains("cmd") || subject.contains("teach");
        assert_eq!(message["expiresAt"].is_string(), must_expire, "{message}");

        let ack_subject = if subject.starts_with("robots") {
            "robots.cmd.ack.v"
        } else {
            "robot.c.cmd_ack"
        };
        let ack = json!({
            "commandId": message["messageId"],
            "correlationId": message["correlationId"],
            "status": "ACK",
        });
        publish(self.tap, ack_subject, Spelling::CamelCase, ack).await;
    }
}

#[tokio::test]
async fn every_outgoing_subject_has_the_literal_json_of_its_dialect() {
    // The classic robot sends no heartbeats, and must not be taken for offline.
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let v1_robot = WireRobot::connect(&node, "v").await;
    let tap = Tap::on(&node.nats_url(), ALL_SUBJECTS).await;
    let hello = classic_hello();
    publish(&tap, "robot.c.presence.hello", Spelling::CamelCase, hello).await;
    node.until("/robots/c", json!({"connected": true})).await;

    let steps = json!([
        {"type": "grip", "payload": {"state": "CLOSE"}},
        {"type": "moveToPoint", "payload": {"x": 1, "y": 2}},
    ]);
    let mission = node.mission("M", steps).await;
    let probe = Probe {
        node: &node,
        tap: &tap,
    };

    send_v1_commands(&probe).await;
    send_classic_commands(&probe).await;
    change_settings(&probe).await;
    commands_that_a_robot_cannot_obey_are_refused(&node).await;

    teach_the_v1_robot(&probe, &v1_robot, &mission).await;
    teach_the_classic_robot(&probe).await;

    for dialect in task_dialects(&mission) {
        assign_pause_resume_and_cancel(&probe, &mission, dialect).await;
    }
}

async fn send_v1_commands(probe: &Probe<'_>) {
    let exchanges = [
        Exchange {
            path: "/robots/v/commands/hoist",
            body: json!({"delta": 5}),
            subject: "robots.cmd.v",
            message: json!({
                "schemaVersion": 1,
                "type": "cmd.actuate",
                "robotId": "v",
                "payload": {"axis": "hoist", "mode": "DELTA", "value": 5},
            }),
        },
        Exchange {
            path: "/robots/v/commands/grip",
            body: json!({"state": "CLOSE"}),
            subject: "robots.cmd.v",
            message: json!({"type": "cmd.actuate", "payload": {"axis": "grip", "state": "CLOSE"}}),
        },
        Exchange {
            path: "/robots/v/commands/mode",
            body: json!({"mode": "manual"}),
            subject: "robots.cmd.v",
            message: json!({"type": "cmd.setMode", "payload": {"mode": "MANUAL"}}),
        },
        Exchange {
            path: "/robots/v/commands/reset-motor-error",
            body: json!({"motor": "MOVE"}),
            subject: "robots.cmd.v",
            message: json!({
                "type": "cmd.resetMotorError",
                "payload": {"type": "resetMotorError", "motor": "move"},
            }),
        },
        Exchange {
            path: "/robots/v/settings/reset",
            body: json!({"resetType": "io"}),
            subject: "robots.settings.reset.v",
            message: json!({"type": "settings.reset", "payload": {"resetType": "IO"}}),
        },
    ];
    for exchange in exchanges {
        probe.check("POST", exchange).await;
    }
}

async fn send_classic_commands(probe: &Probe<'_>) {
    let exchanges = [
        Exchange {
            path: "/robots/c/commands/hoist",
            body: json!({"target": 5}),
            subject: "robot.c.cmd.hoist",
            message: json!({
                "robotId": "c",
                "source": "backend",
                "payload": {"mode": "TARGET", "value": 5},
            }),
        },
        Exchange {
            path: "/robots/c/commands/telescope",
            body: json!({"delta": -1}),
            subject: "robot.c.cmd.telescope",
            message: json!({"payload": {"mode": "DELTA", "value": -1}}),
        },
        Exchange {
            path: "/robots/c/commands/rotate",
            body: json!({"target": 90}),
            subject: "robot.c.cmd.rotate",
            message: json!({"payload": {"value": 90}}),
        },
        Exchange {
            path: "/robots/c/commands/grip",
            body: json!({"state": "OPEN"}),
            subject: "robot.c.cmd.grip",
            message: json!({"payload": {"action": "OPEN"}}),
        },
        Exchange {
            path: "/robots/c/commands/cam-toggle",
            body: json!({"camSide": "left"}),
            subject: "robot.c.cmd.cam_toggle",
            message: json!({"payload": {"camSide": "LEFT"}}),
        },
    ];
    for exchange in exchanges {
        probe.check("POST", exchange).await;
    }
}

async fn change_settings(probe: &Probe<'_>) {
    let exchanges = [
        // The keys inside `ioConfig` are the robot's own, and keep their spelling.
        Exchange {
            path: "/robots/v/settings",
            body: json!({"ioConfig": {"PinA": 1}}),
            subject: "robots.settings.apply.v",
            message: json!({"payload": {"schemaVersion": 1, "ioConfig": {"PinA": 1}}}),
        },
        Exchange {
            path: "/robots/c/config",
            body: json!({"runtimeMode": "sim"}),
            subject: "robot.c.cfg.runtime_mode",
            message: json!({"payload": {"runtimeMode": "SIM"}}),
        },
        Exchange {
            path: "/robots/c/config",
            body: json!({"featureFlags": {"telescopeEnabled": false}}),
            subject: "robot.c.cfg.features",
            message: json!({"payload": {"telescopeEnabled": false}}),
        },
    ];
    for exchange in exchanges {
        probe.check("PUT", exchange).await;
    }
}

async fn commands_that_a_robot_cannot_obey_are_refused(node: &Node) {
    // The settings have just turned this telescope off.
    node.try_post("/robots/c/commands/telescope", json!({"delta": 1}))
        .await
        .refused(422, "feature_disabled");

    // This robot has said that it cannot rotate.
    node.try_post("/robots/v/commands/rotate", json!({"delta": 1}))
        .await
        .refused(422, "capability_missing");

    // Its dialect has no such command.
    node.try_post("/robots/v/commands/cam-toggle", json!({"camSide": "LEFT"}))
        .await
        .refused(422, "unsupported_by_robot");
}

async fn teach_the_v1_robot(probe: &Probe<'_>, robot: &WireRobot, mission: &str) {
    let session = robot.recording(probe.node).await;
    let session_id = session.rsplit('/').next().unwrap();
    let control = format!("{session}/control");
    let stop = format!("{session}/stop");
    let subject = "robots.teach.control.v";

    let exchanges = [
        Exchange {
            path: &control,
            body: json!({"action": "jog", "axis": "turn", "direction": -1, "speed": 10}),
            subject,
            message: json!({
                "type": "teach.jog",
                "payload": {"axis": "turn", "direction": -1, "speed": 10, "durationMs": 250},
            }),
        },
        Exchange {
            path: &control,
            body: json!({"action": "goToPose", "x": 1, "y": 2, "headingRad": 3}),
            subject,
            message: json!({
                "type": "teach.goToPose",
                "payload": {"x": 1, "y": 2, "headingRad": 3},
            }),
        },
        Exchange {
            path: &control,
            body: json!({"action": "setMode", "mode": "auto"}),
            subject,
            message: json!({"type": "teach.setMode", "payload": {"mode": "AUTO"}}),
        },
        Exchange {
            path: &control,
            body: json!({"action": "replayMission", "missionId": mission}),
            subject,
            message: json!({
                "type": "teach.replayMission",
                "payload": {
                    "missionId": mission,
                    "missionVersion": 1,
                    "mission": {"steps": [{}, {}]},
                },
            }),
        },
        // The control `stop` halts the robot, and the route `/stop` ends the recording.
        Exchange {
            path: &control,
            body: json!({"action": "stop"}),
            subject,
            message: json!({"type": "teach.halt", "payload": {}}),
        },
        Exchange {
            path: &stop,
            body: Value::Null,
            subject,
            message: json!({"type": "teach.stop", "payload": {"sessionId": session_id}}),
        },
    ];
    for exchange in exchanges {
        probe.check("POST", exchange).await;
    }
}

/// The classic dialect has no messages for teaching: a session only changes the robot's mode.
async fn teach_the_classic_robot(probe: &Probe<'_>) {
    let node = probe.node;
    let session = node.session("c").await;
    let session_id = session.rsplit('/').next().unwrap();

    let start = Exchange {
        path: &format!("{session}/start"),
        body: Value::Null,
        subject: "robot.c.cmd.mode",
        message: json!({
            "payload": {"mode": "MANUAL", "teachEnabled": true, "teachSessionId": session_id},
        }),
    };
    probe.check("POST", start).await;

    let jog = json!({"action": "jog", "axis": "move", "direction": 1, "speed": 1});
    node.try_post(&format!("{session}/control"), jog)
        .await
        .refused(422, "unsupported_by_robot");

    // A point is taken from what the robot last reported, and this one has reported no state.
    node.try_post(&format!("{session}/points"), Value::Null)
        .await
        .refused(409, "state_stale");

    let stop = Exchange {
        path: &format!("{session}/stop"),
        body: Value::Null,
        subject: "robot.c.cmd.mode",
        message: json!({"payload": {"mode": "IDLE", "teachEnabled": false}}),
    };
    probe.check("POST", stop).await;
}

/// How a robot of one dialect is told about a task.
struct TaskDialect {
    robot_id: &'static str,
    assign_subject: &'static str,
    assignment: Value,
    control_subject: &'static str,
    cancel_subject: &'static str,
}

fn task_dialects(mission: &str) -> [TaskDialect; 2] {
    [
        TaskDialect {
            robot_id: "v",
            assign_subject: "robots.task.assign.v",
            assignment: json!({"taskType": "MISSION", "priority": 0}),
            control_subject: "robots.task.control.v",
            cancel_subject: "robots.task.cancel.v",
        },
        TaskDialect {
            robot_id: "c",
            assign_subject: "robot.c.task.assign",
            assignment: json!({
                "taskType": "RUN_MISSION",
                "missionId": mission,
                "parameters": {
                    "steps": [
                        {"type": "ACTUATE", "payload": {"axis": "grip", "state": "CLOSE"}},
                        {"type": "NAVIGATE", "payload": {"x": 1, "y": 2}},
                    ],
                },
            }),
            control_subject: "robot.c.task.control",
            cancel_subject: "robot.c.task.control",
        },
    ]
}

async fn assign_pause_resume_and_cancel(probe: &Probe<'_>, mission: &str, dialect: TaskDialect) {
    let assign = Exchange {
        path: "/tasks",
        body: json!({
            "taskType": "run_mission",
            "robotId": dialect.robot_id,
            "parameters": {"missionId": mission},
        }),
        subject: dialect.assign_subject,
        message: json!({"payload": dialect.assignment}),
    };
    let task = probe.check("POST", assign).await;
    let task_id = id_of(&task, "taskId");
    let control = format!("/tasks/{task_id}/control");

    for action in ["PAUSE", "RESUME"] {
        let exchange = Exchange {
            path: &control,
            body: json!({"action": action}),
            subject: dialect.control_subject,
            message: json!({"payload": {"taskId": task_id, "action": action}}),
        };
        probe.check("POST", exchange).await;
    }

    let cancel = Exchange {
        path: &control,
        body: json!({"action": "CANCEL"}),
        subject: dialect.cancel_subject,
        message: json!({"payload": {"taskId": task_id}}),
    };
    probe.check("POST", cancel).await;
}
