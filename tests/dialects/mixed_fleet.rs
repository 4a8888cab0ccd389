//! A mission does not depend on the dialect of the robot that it was taught on.

use crate::harness::*;

#[tokio::test]
async fn a_mission_taught_on_a_classic_robot_runs_on_both_dialects() {
    let node = Node::start().await;
    let _robots = [
        node.simulate("new", 1, &["--speed=3"]).await,
        node.simulate("old", 2, &["--speed=3", "--dialect=classic"])
            .await,
    ];

    // A classic robot is taught by giving it a command, and capturing that command as a step.
    let session = node.recording("old-002").await;
    let raise = json!({"target": 100, "correlationId": "up"});
    node.post("/robots/old-002/commands/hoist", raise).await;
    let step = json!({"stepName": "up", "commandCorrelationId": "up", "settleMs": 1000});
    node.post(&format!("{session}/capture-step"), step).await;

    let name = json!({"missionName": "Mixed"});
    let saved = node.post(&format!("{session}/save-mission"), name).await;
    let mission = id_of(&saved, "missionId");
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;

    for robot in ["new-001", "old-001"] {
        let execution = node.run(&mission, robot).await;

        let ended = node.ended(&execution).await;
        assert_has(&ended, json!({"status": "DONE"}));
        let raised = json!({"actuators": {"hoistPosition": 100}});
        node.until(&format!("/robots/{robot}/state"), raised).await;
    }
}
