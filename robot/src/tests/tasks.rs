//! Tasks and their routes, when messages come twice, late or out of order, or the robot restarts.

use serde_json::{Value, json};

use super::harness::{TestRobot, hoist_to, mission_task, move_to, step};
use crate::{TICK_SECONDS, memory::Memory, mode::Mode};

#[test]
fn a_repeated_assignment_runs_once() {
    let mut robot = TestRobot::new();
    let steps = [hoist_to(50.0), hoist_to(0.0)];
    robot.assign(&steps);
    robot.run_for(3.0);

    robot.assign(&steps);
    robot.run_for(0.3);

    assert!(robot.runtime.inputs.positions.hoist < 1.0);
    assert_eq!(
        robot.all("task.done").len(),
        2,
        "it says again how it ended"
    );
}

#[test]
fn settings_and_an_interrupted_task_outlive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("state.json");
    let mut robot = TestRobot::with_config(json!({"stateFile": file}));
    robot.send(
        "settings.apply",
        json!({"limits": {"hoist": {"maxMm": 400}}}),
    );
    robot.assign(&[step("wait", json!({"seconds": 60}))]);
    robot.runtime.memory.save(&file).unwrap();

    let mut restarted = TestRobot::with_config(json!({"stateFile": file}));
    restarted.run_for(0.0);

    assert_eq!(
        restarted.last("settings.report")["limits"]["hoist"],
        json!({"speedLimitMps": 0.3, "minMm": 0.0, "maxMm": 400.0})
    );
    assert_eq!(
        restarted.last("task.failed")["errorCode"],
        "robot_restarted"
    );
}

#[test]
fn a_cancellation_that_overtakes_its_assignment_is_saved_for_after_a_restart() {
    let mut robot = TestRobot::with_config(json!({}));
    assert!(!robot.runtime.needs_saving);

    robot.send("task.cancel", json!({"taskId": "not-yet-assigned"}));

    assert!(robot.runtime.needs_saving);
}

#[test]
fn a_state_file_is_written_back_as_it_was_read() {
    let state = json!({
        "applied": {"schemaVersion": 1, "limits": {"hoist": {"maxMm": 400.0}}},
        "runtimeMode": "SIM",
        "telescopeDisabled": true,
        "tasks": [
            ["t5", null],
            ["t4", "Done"],
            ["t3", "Canceled"],
            ["t2", {"Failed": {"code": "no_route", "message": "step move: blocked"}}],
            ["t1", {"Failed": {"code": "from_a_later_version", "message": ""}}],
        ],
    });

    let memory: Memory = serde_json::from_value(state.clone()).unwrap();

    assert_eq!(json!(memory), state);
}

#[test]
fn work_is_refused_in_manual_mode() {
    let mut robot = TestRobot::new();
    robot.runtime.mode = Mode::Manual;

    robot.assign(&[move_to(1.0, 0.0)]);
    robot.run_for(3.0);

    assert_eq!(
        robot.last("task.failed")["errorCode"],
        "robot_in_manual_mode"
    );
    assert_eq!(robot.runtime.true_pose().x, 0.0);
}

#[test]
fn a_pause_that_overtakes_its_assignment_holds_the_task() {
    let mut robot = TestRobot::new();

    robot.send("task.control", json!({"taskId": "t1", "action": "PAUSE"}));
    robot.assign(&[move_to(1.0, 0.0)]);
    robot.run_for(3.0);
    assert_eq!(robot.runtime.true_pose().x, 0.0);

    robot.send("task.control", json!({"taskId": "t1", "action": "RESUME"}));
    robot.run_for(5.0);
    assert_eq!(robot.last("task.done")["taskId"], "t1");
}

#[test]
fn a_route_that_ends_elsewhere_is_not_followed_by_a_straight_line() {
    let mut robot = awaiting_a_route();

    robot.send("route.response", empty_route("stale"));
    robot.run_for(1.0);

    assert_eq!(robot.runtime.true_pose().x, 0.0);
    assert_eq!(robot.all("route.request").len(), 2);
}

#[test]
fn a_late_copy_of_an_older_route_does_not_replace_a_newer_one() {
    let mut robot = awaiting_a_route();

    robot.send_as_of(2, "route.response", empty_route("newer"));
    robot.send_as_of(1, "route.response", empty_route("older"));
    robot.run_for(TICK_SECONDS);

    assert_eq!(robot.runtime.current_route().unwrap().id, "newer");
}

/// A robot that has a move to (5, 0) on a map, and has asked for its route.
fn awaiting_a_route() -> TestRobot {
    let mut task = mission_task(&[move_to(5.0, 0.0)]);
    task["mapVersionId"] = json!("m");

    let mut robot = TestRobot::with_config(json!({"mapVersionId": "m"}));
    robot.send("task.assign", task);
    robot.run_for(1.0);
    robot
}

/// A route that ends where the robot stands.
fn empty_route(route_id: &str) -> Value {
    json!({"taskId": "t1", "routeId": route_id, "etaSecondsTotal": 0, "segments": [], "steps": []})
}
