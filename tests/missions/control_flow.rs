//! Missions that the backend runs stretch by stretch, with robots that know only flat lists.

use nix::sys::signal::Signal;

use super::hoist_step;
use crate::harness::*;

fn wait_for(name: &str) -> Value {
    let payload = json!({"name": name, "prompt": "Is the door open?", "timeoutSeconds": 600});
    json!({"stepId": name, "type": "waitForSignal", "payload": payload})
}

async fn outcomes_of(api: &Api, execution: &str) -> Vec<String> {
    let steps = api.items(&format!("{execution}/steps")).await;
    let describe = |step: &Value| {
        format!(
            "{} {} {}",
            id_of(step, "stepId"),
            step["attempt"],
            id_of(step, "outcome")
        )
    };
    steps.iter().map(describe).collect()
}

#[tokio::test]
async fn a_run_branches_tries_and_waits_across_a_crash_in_both_dialects() {
    for dialect in ["v1", "classic"] {
        let mut node = Node::start().await;
        let _robot = node
            .simulate("sim", 1, &["--speed=5", "--dialect", dialect])
            .await;
        let charged = json!({"left": {"robot": "batteryPct"}, "op": "GT", "right": 10});
        let answered_yes = json!({"left": {"signal": "door"}, "op": "EQ", "right": "yes"});
        let never =
            json!({"stepId": "check", "type": "assert", "payload": {"expected": {"hoistMm": 900}}});
        let steps = json!([
            {"stepId": "fit", "type": "if", "payload": {"condition": charged, "then": [hoist_step(10.0)]}},
            {"stepId": "t", "type": "try", "payload": {"attempts": 2, "continue": true, "steps": [never]}},
            wait_for("door"),
            {"stepId": "so", "type": "if", "payload": {
                "condition": answered_yes, "then": [hoist_step(30.0)], "else": [hoist_step(60.0)],
            }},
        ]);
        let mission = node.mission("Flow", steps).await;
        let other_mission = node.mission("Other", json!([wait_step(0.1)])).await;

        let execution = node.run(&mission, "sim-001").await;
        let waiting = node.until_waiting(&execution, "waiting_for_signal").await;
        assert_eq!(waiting["waitingReason"]["message"], "Is the door open?");

        // The run keeps its robot while it waits, also under a new leader.
        let other = node.run(&other_mission, "sim-001").await;
        node.restart(Signal::SIGKILL);
        node.until_waiting(&other, "robot_busy").await;
        let session = node.session("sim-001").await;
        node.try_post(&format!("{session}/start"), Value::Null)
            .await
            .refused(409, "robot_busy");

        let signals = format!("{execution}/signals");
        node.try_post(&signals, json!({"name": "dor"}))
            .await
            .refused(422, "unknown_signal");
        node.post(&signals, json!({"name": "door", "value": "yes"}))
            .await;

        assert_has(
            &node.ended(&execution).await,
            json!({"status": "DONE", "progress": 1}),
        );
        assert_eq!(
            outcomes_of(&node, &execution).await,
            [
                "fit/step-2 1 DONE",
                "t/check 1 FAILED",
                "t/check 2 FAILED",
                "door 1 DONE",
                "so/step-7 1 DONE"
            ]
        );
        assert_eq!(node.ended(&other).await["status"], "DONE");
        assert_eq!(
            node.items("/alerts?kind=task_failed").await,
            [Value::Null; 0]
        );
        node.try_post(&signals, json!({"name": "door"}))
            .await
            .refused(409, "wrong_state");
    }
}

#[tokio::test]
async fn a_robot_that_shares_no_code_gets_an_action_and_is_paused_and_canceled_by_its_run() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let request = json!({
        "name": "Beep",
        "parameters": [{"name": "hz", "type": "NUMBER", "default": 440}],
        "steps": [
            {"type": "action", "payload": {"actionType": "beep", "parameters": {"tones": [{"param": "hz"}]}}},
            hoist_step(10.0),
        ],
    });
    let mission = id_of(&node.post("/missions", request).await, "missionId");
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    let execution = node.run(&mission, "r1").await;

    let action = robot.assignment().await;
    let beep = json!({"actionType": "beep", "parameters": {"tones": [440]}});
    assert_has(&action, json!({"taskType": "CUSTOM", "custom": beep}));
    robot
        .say("task.done", json!({"taskId": action["taskId"]}))
        .await;
    let stretch = robot.assignment().await;
    assert_has(&stretch, json!({"mission": {"steps": [{"type": "hoist"}]}}));

    let running = node.get(&execution).await;
    assert_has(&running, json!({"arguments": {"hz": 440}, "paused": false}));
    let control = format!("/tasks/{}/control", id_of(&running, "taskId"));
    node.post(&control, json!({"action": "PAUSE"})).await;
    let pause = robot.expect("task.control", "task.control").await;
    assert_has(
        &pause["payload"],
        json!({"taskId": stretch["taskId"], "action": "PAUSE"}),
    );
    assert_eq!(node.get(&execution).await["paused"], true);

    node.post(&format!("{execution}/cancel"), Value::Null).await;
    let cancel = robot.expect("task.cancel", "task.cancel").await;
    assert_eq!(cancel["payload"]["taskId"], stretch["taskId"]);

    let trace = node
        .get(&execution.replace("executions", "traces"))
        .await
        .to_string();
    assert!(trace.contains("task.done") && trace.contains(&id_of(&stretch, "taskId")));
}

#[tokio::test]
async fn a_failed_run_is_resumed_once_from_its_failed_step() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &["--speed=5"]).await;
    let check =
        json!({"stepId": "check", "type": "assert", "payload": {"expected": {"telescopeMm": 20}}});
    let mission = node
        .mission(
            "Checked",
            json!([hoist_step(10.0), check, hoist_step(30.0)]),
        )
        .await;
    let failed = node.run(&mission, "sim-001").await;
    node.ended(&failed).await;
    assert_eq!(
        outcomes_of(&node, &failed).await,
        ["step-1 1 DONE", "check 1 FAILED"]
    );

    node.post("/robots/sim-001/commands/telescope", json!({"target": 20}))
        .await;
    node.until(
        "/robots/sim-001/state",
        json!({"actuators": {"telescopePosition": 20}}),
    )
    .await;
    let resume = format!("{failed}/resume");
    let resumed = node.post(&resume, Value::Null).await;

    let resumed = format!("/executions/{}", id_of(&resumed, "executionId"));
    assert_eq!(node.ended(&resumed).await["status"], "DONE");
    assert_eq!(
        outcomes_of(&node, &resumed).await,
        ["check 1 DONE", "step-3 1 DONE"]
    );
    node.try_post(&resume, Value::Null)
        .await
        .refused(409, "already_resumed");
    node.try_post(&format!("{resumed}/resume"), Value::Null)
        .await
        .refused(409, "wrong_state");
}

#[tokio::test]
async fn a_run_is_not_resumed_in_place_after_its_robot_has_driven_off() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["A.B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let check = json!({"type": "assert", "payload": {"expected": {"hoistMm": 900}}});
    let mission = node
        .mission("Checked", json!([hoist_step(10.0), check]))
        .await;
    let failed = node.run(&mission, "r1").await;
    node.ended(&failed).await;
    let errand = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;
    node.ended(&errand).await;

    let resumed = node.post(&format!("{failed}/resume"), Value::Null).await;

    let resumed = format!("/executions/{}", id_of(&resumed, "executionId"));
    assert_eq!(node.ended(&resumed).await["errorCode"], "robot_moved");
}
