//! Faults: how they stop a robot, and the status that it reports.

use serde_json::json;

use super::harness::{TestRobot, move_to};
use crate::{Fault, TICK_SECONDS};

#[test]
fn an_estop_or_an_obstacle_stops_it_at_once_and_the_task_then_carries_on() {
    for (fault, reason) in [(Fault::Estop, "ESTOP"), (Fault::Obstacle, "OBSTACLE")] {
        let mut robot = TestRobot::new();
        robot.assign(&[move_to(5.0, 0.0)]);
        robot.run_for(1.5);

        robot.runtime.inject(fault, true);
        robot.run_for(TICK_SECONDS);
        assert_eq!(robot.last("status")["status"], "PAUSED");
        assert_eq!(robot.last("status")["safetyStopReason"], reason);

        let stopped_at = robot.runtime.true_pose();
        robot.run_for(5.0);
        assert_eq!(robot.runtime.true_pose(), stopped_at);

        robot.runtime.inject(fault, false);
        robot.run_for(6.0);
        assert_eq!(robot.all("task.done").len(), 1);
    }
}

#[test]
fn status_is_derived_in_the_specified_order() {
    let mut robot = TestRobot::new();
    let ever_graver_faults = [
        (Fault::HoistError, "WARNING"),
        (Fault::Estop, "PAUSED"),
        (Fault::MotorError, "ERROR"),
    ];
    for (fault, status) in ever_graver_faults {
        robot.runtime.inject(fault, true);
        robot.run_for(TICK_SECONDS);
        assert_eq!(robot.last("status")["status"], status);
    }

    robot.send(
        "cmd.resetMotorError",
        json!({"type": "resetMotorError", "motor": "move"}),
    );
    robot.run_for(TICK_SECONDS);
    assert_eq!(robot.last("status")["status"], "PAUSED");
}

#[test]
fn a_flat_battery_fails_the_task() {
    let config = json!({"faults": [{"fault": "flat-battery", "afterSeconds": 1}]});
    let mut robot = TestRobot::with_config(config);

    robot.assign(&[move_to(50.0, 0.0)]);
    robot.run_for(2.0);

    assert_eq!(robot.last("task.failed")["errorCode"], "battery_flat");
}
