//! Commands by hand: when they are obeyed, and when they end.

use serde_json::json;

use super::harness::TestRobot;

#[test]
fn an_expired_command_is_ignored() {
    let mut robot = TestRobot::new();
    robot.run_for(101.0);

    robot.send(
        "cmd.actuate",
        json!({"axis": "hoist", "mode": "TARGET", "value": 100}),
    );
    robot.run_for(2.0);

    assert_eq!(robot.runtime.inputs.positions.hoist, 0.0);
    assert_eq!(robot.all("cmd.ack").len(), 0);
}

#[test]
fn a_jog_ends_by_itself() {
    let mut robot = TestRobot::new();
    robot.send("teach.start", json!({"sessionId": "s"}));

    let long_jog = json!({"axis": "move", "direction": 1, "speed": 0.2, "durationMs": 60_000});
    robot.send("teach.jog", long_jog);
    robot.run_for(5.0);

    let pose = robot.runtime.true_pose();
    assert!((0.05..0.15).contains(&pose.x), "{pose:?}");
}

#[test]
fn motion_that_a_stop_has_overtaken_is_refused_and_later_motion_is_not() {
    let mut robot = TestRobot::new();
    let ahead = json!({"x": 1, "y": 0, "headingRad": 0});
    robot.send_as_of(0, "teach.start", json!({"sessionId": "s"}));

    robot.send_as_of(2, "teach.halt", json!({}));
    robot.send_as_of(1, "teach.goToPose", ahead.clone());
    robot.run_for(3.0);
    assert_eq!(robot.last("cmd.ack")["status"], "ERROR");
    assert_eq!(robot.runtime.true_pose().x, 0.0);

    robot.send_as_of(3, "teach.goToPose", ahead);
    robot.run_for(5.0);
    assert!(robot.runtime.true_pose().x > 0.99);
}
