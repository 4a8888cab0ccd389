use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::*;

pub(crate) struct Bench {
    robot: Runtime,
    now: DateTime<Utc>,
    said: Vec<(String, Value)>,
}

impl Bench {
    pub(crate) fn new(config: Value) -> Self {
        let config = Config {
            robot_id: "r1".into(),
            ..serde_json::from_value(config).unwrap()
        };
        Self {
            robot: Runtime::new(config, DateTime::UNIX_EPOCH).unwrap(),
            now: DateTime::UNIX_EPOCH,
            said: Vec::new(),
        }
    }

    fn tell(&mut self, kind: &str, r#type: &str, payload: Value) {
        let envelope = json!({"type": r#type, "messageId": uuid::Uuid::now_v7(), "expiresAt": DateTime::UNIX_EPOCH + TimeDelta::seconds(100), "payload": payload});
        self.robot.receive(
            &format!("robots.{kind}.r1"),
            envelope.to_string().as_bytes(),
            self.now,
        );
    }

    pub(crate) fn assign(&mut self, steps: &[(&str, Value)]) {
        let steps: Vec<_> = steps
            .iter()
            .enumerate()
            .map(|(n, (kind, payload))| json!({"stepId": format!("s{n}"), "type": kind, "payload": payload}))
            .collect();
        self.tell(
            "task.assign",
            "",
            json!({"taskId": "t1", "taskType": "MISSION", "mission": {"missionId": "m", "version": 1, "steps": steps}}),
        );
    }

    pub(crate) fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds / TICK_SECONDS).round() as usize {
            self.now += TimeDelta::milliseconds(20);
            self.robot.step(self.now);
        }
        let outgoing = self.robot.take_outgoing().into_iter();
        self.said.extend(outgoing.map(|message| {
            (
                message.subject,
                serde_json::from_slice::<Value>(&message.body).unwrap()["payload"].take(),
            )
        }));
    }

    pub(crate) fn all(&self, kind: &str) -> Vec<&Value> {
        self.said
            .iter()
            .filter(|(subject, _)| *subject == format!("robots.{kind}.r1"))
            .map(|(_, payload)| payload)
            .collect()
    }

    pub(crate) fn last(&self, kind: &str) -> &Value {
        self.all(kind).pop().unwrap()
    }
}

#[test]
fn motors_keep_their_speed_acceleration_and_travel_limits() {
    let mut bench = Bench::new(json!({}));
    bench.assign(&[
        ("moveToPoint", json!({"x": 4, "y": 3, "headingRad": 3})),
        ("hoist", json!({"targetMm": 1000})),
    ]);
    let (mut speed, mut hoist) = (0.0, 0.0);
    for _ in 0..700 {
        bench.run(TICK_SECONDS);
        let next = (bench.robot.drive.linear_mps, bench.robot.servos[0].speed);
        assert!(next.0 <= 1.5 && (next.0 - speed).abs() <= 1.5 * TICK_SECONDS + 1e-9);
        assert!(
            next.1 <= 300.0
                && (next.1 - hoist).abs() <= 1000.0 * TICK_SECONDS + 1e-9
                && bench.robot.inputs.positions[0] <= 1000.0
        );
        (speed, hoist) = next;
    }
    let pose = bench.robot.true_pose();
    assert!(
        (pose.x - 4.0).hypot(pose.y - 3.0) < 0.01 && (pose.heading_rad - 3.0).abs() < 0.01,
        "{pose:?}"
    );
    assert_eq!(bench.all("task.done").len(), 1);
}

#[test]
fn an_estop_or_an_obstacle_stops_it_at_once_and_the_task_then_carries_on() {
    for (fault, reason) in [(Fault::Estop, "ESTOP"), (Fault::Obstacle, "OBSTACLE")] {
        let mut bench = Bench::new(json!({}));
        bench.assign(&[("moveToPoint", json!({"x": 5, "y": 0}))]);
        bench.run(1.5);
        bench.robot.inject(fault, true);
        bench.run(TICK_SECONDS);
        assert_eq!(
            (
                &bench.last("status")["status"],
                &bench.last("status")["safetyStopReason"]
            ),
            (&json!("PAUSED"), &json!(reason))
        );
        let stopped = bench.robot.true_pose();
        bench.run(5.0);
        assert_eq!(bench.robot.true_pose(), stopped);
        bench.robot.inject(fault, false);
        bench.run(6.0);
        assert_eq!(bench.all("task.done").len(), 1);
    }
}

#[test]
fn status_is_derived_in_the_specified_order() {
    let mut bench = Bench::new(json!({}));
    for (fault, status) in [
        (Fault::HoistError, "WARNING"),
        (Fault::Estop, "PAUSED"),
        (Fault::MotorError, "ERROR"),
    ] {
        bench.robot.inject(fault, true);
        bench.run(TICK_SECONDS);
        assert_eq!(bench.last("status")["status"], status);
    }
    bench.tell(
        "cmd",
        "cmd.resetMotorError",
        json!({"type": "resetMotorError", "motor": "move"}),
    );
    bench.run(TICK_SECONDS);
    assert_eq!(bench.last("status")["status"], "PAUSED");
}

#[test]
fn a_flat_battery_fails_the_task() {
    let mut bench = Bench::new(json!({"faults": [{"fault": "flat-battery", "afterSeconds": 1}]}));
    bench.assign(&[("moveToPoint", json!({"x": 50, "y": 0}))]);
    bench.run(2.0);
    assert_eq!(bench.last("task.failed")["errorCode"], "battery_flat");
}

#[test]
fn an_expired_command_is_ignored() {
    let mut bench = Bench::new(json!({}));
    bench.run(101.0);
    bench.tell(
        "cmd",
        "cmd.actuate",
        json!({"axis": "hoist", "mode": "TARGET", "value": 100}),
    );
    bench.run(2.0);
    assert_eq!(
        (bench.robot.inputs.positions[0], bench.all("cmd.ack").len()),
        (0.0, 0)
    );
}

#[test]
fn a_repeated_assignment_runs_once() {
    let mut bench = Bench::new(json!({}));
    let steps = [
        ("hoist", json!({"targetMm": 50})),
        ("hoist", json!({"targetMm": 0})),
    ];
    bench.assign(&steps);
    bench.run(3.0);
    bench.assign(&steps);
    bench.run(0.3);
    assert!(bench.robot.inputs.positions[0] < 1.0);
    assert_eq!(
        bench.all("task.done").len(),
        2,
        "it says again how it ended"
    );
}

#[test]
fn a_jog_ends_by_itself() {
    let mut bench = Bench::new(json!({}));
    bench.tell("teach.control", "teach.start", json!({"sessionId": "s"}));
    bench.tell(
        "teach.control",
        "teach.jog",
        json!({"axis": "move", "direction": 1, "speed": 0.2, "durationMs": 60_000}),
    );
    bench.run(5.0);
    assert!(
        (0.05..0.15).contains(&bench.robot.true_pose().x),
        "{:?}",
        bench.robot.true_pose()
    );
}

#[test]
fn qr_scans_correct_odometry() {
    let error = |anchors: Value| {
        let mut bench = Bench::new(json!({"odometryDrift": 0.05, "qrAnchors": anchors}));
        bench.assign(&[("moveToPoint", json!({"x": 10, "y": 0}))]);
        bench.run(12.0);
        (bench.robot.true_pose().x - 10.0).abs()
    };
    assert!(error(json!([])) > 0.4);
    assert!(error(json!([{"code": 7, "pose": {"x": 9.5, "y": 0}}])) < 0.03);
}

#[test]
fn settings_and_an_interrupted_task_outlive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("state.json");
    let mut bench = Bench::new(json!({"stateFile": file}));
    bench.tell(
        "settings.apply",
        "",
        json!({"limits": {"hoist": {"maxMm": 400}}}),
    );
    bench.assign(&[("wait", json!({"seconds": 60}))]);
    bench.robot.memory.save(&file).unwrap();
    let mut restarted = Bench::new(json!({"stateFile": file}));
    restarted.run(0.0);
    assert_eq!(
        restarted.last("settings.report")["limits"]["hoist"],
        json!({"speedLimitMps": 0.3, "minMm": 0.0, "maxMm": 400.0})
    );
    assert_eq!(
        restarted.last("task.failed")["errorCode"],
        "robot_restarted"
    );
}

impl Bench {
    /// A message that the backend was asked for at this second.
    fn tell_as_of(&mut self, second: i64, kind: &str, r#type: &str, payload: Value) {
        let sent_at = DateTime::UNIX_EPOCH + TimeDelta::seconds(second);
        let expires_at = sent_at + TimeDelta::seconds(100);
        let envelope = json!({"type": r#type, "messageId": uuid::Uuid::now_v7(), "ts": sent_at, "expiresAt": expires_at, "payload": payload});
        self.robot.receive(
            &format!("robots.{kind}.r1"),
            envelope.to_string().as_bytes(),
            self.now,
        );
    }
}

#[test]
fn motion_that_a_stop_has_overtaken_is_refused_and_later_motion_is_not() {
    let mut bench = Bench::new(json!({}));
    let ahead = json!({"x": 1, "y": 0, "headingRad": 0});
    bench.tell_as_of(0, "teach.control", "teach.start", json!({"sessionId": "s"}));

    bench.tell_as_of(2, "teach.control", "teach.halt", json!({}));
    bench.tell_as_of(1, "teach.control", "teach.goToPose", ahead.clone());
    bench.run(3.0);
    assert_eq!(bench.last("cmd.ack")["status"], "ERROR");
    assert_eq!(bench.robot.true_pose().x, 0.0);

    bench.tell_as_of(3, "teach.control", "teach.goToPose", ahead);
    bench.run(5.0);
    assert!(bench.robot.true_pose().x > 0.99);
}

#[test]
fn work_is_refused_in_manual_mode() {
    let mut bench = Bench::new(json!({}));
    bench.robot.mode = "MANUAL";

    bench.assign(&[("moveToPoint", json!({"x": 1, "y": 0}))]);
    bench.run(3.0);

    assert_eq!(
        bench.last("task.failed")["errorCode"],
        "robot_in_manual_mode"
    );
    assert_eq!(bench.robot.true_pose().x, 0.0);
}

#[test]
fn a_pause_that_overtakes_its_assignment_holds_the_task() {
    let mut bench = Bench::new(json!({}));

    bench.tell(
        "task.control",
        "",
        json!({"taskId": "t1", "action": "PAUSE"}),
    );
    bench.assign(&[("moveToPoint", json!({"x": 1, "y": 0}))]);
    bench.run(3.0);
    assert_eq!(bench.robot.true_pose().x, 0.0);

    bench.tell(
        "task.control",
        "",
        json!({"taskId": "t1", "action": "RESUME"}),
    );
    bench.run(5.0);
    assert_eq!(bench.last("task.done")["taskId"], "t1");
}

/// A robot that has a move to (5, 0) on a map, and has asked for its route.
fn awaiting_a_route() -> Bench {
    let mut bench = Bench::new(json!({"mapVersionId": "m"}));
    let steps = json!([{"stepId": "s0", "type": "moveToPoint", "payload": {"x": 5, "y": 0}}]);
    let mission = json!({"missionId": "m", "version": 1, "steps": steps});
    bench.tell(
        "task.assign",
        "",
        json!({"taskId": "t1", "taskType": "MISSION", "mapVersionId": "m", "mission": mission}),
    );
    bench.run(1.0);
    bench
}

#[test]
fn a_route_that_ends_elsewhere_is_not_followed_by_a_straight_line() {
    let mut bench = awaiting_a_route();

    bench.tell(
        "route.response",
        "",
        json!({"taskId": "t1", "routeId": "stale", "etaSecondsTotal": 0, "segments": [], "steps": []}),
    );
    bench.run(1.0);

    assert_eq!(bench.robot.true_pose().x, 0.0);
    assert_eq!(bench.all("route.request").len(), 2);
}

#[test]
fn a_late_copy_of_an_older_route_does_not_replace_a_newer_one() {
    let mut bench = awaiting_a_route();

    for (second, route_id) in [(2, "newer"), (1, "older")] {
        let route = json!({"taskId": "t1", "routeId": route_id, "etaSecondsTotal": 0, "segments": [], "steps": []});
        bench.tell_as_of(second, "route.response", "", route);
    }
    bench.run(TICK_SECONDS);

    assert_eq!(
        bench
            .robot
            .run
            .as_ref()
            .and_then(|run| run.route.as_ref())
            .unwrap()
            .id,
        "newer"
    );
}
