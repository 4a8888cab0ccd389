//! A robot's load, from the pick to the drop, and what becomes of one whose task has ended.

use super::orders::{aisle, report, robot_on, transport};
use crate::harness::*;

async fn cancel(node: &Node, task: &str) {
    node.post(&format!("{task}/control"), json!({"action": "CANCEL"}))
        .await;
}

#[tokio::test]
async fn a_stranded_load_keeps_its_robot_from_picking_until_it_is_delivered() {
    for dialect in ["v1", "classic"] {
        let node = Node::start().await;
        let site = Site::import(&node, grid(&["A.B.......D"], 1.0)).await;
        site.activate(&node).await;
        let _robots = node
            .simulate("sim", 1, &["--speed=3", "--dialect", dialect])
            .await;
        site.admit(&node, "sim-001").await;
        let first = node
            .order(transport("A", "D", json!({"loadId": "T7"})))
            .await;
        node.until("/robots/sim-001", json!({"load": {"loadId": "T7"}}))
            .await;

        cancel(&node, &first).await;
        let next_pick = node
            .order(transport("B", "A", json!({"robotId": "sim-001"})))
            .await;

        node.until_waiting(&next_pick, "robot_loaded").await;
        let alert = node.alert("load_stranded").await;

        let delivery =
            json!({"taskType": "PICK_DROP", "robotId": "sim-001", "parameters": {"to": "B"}});
        let delivered = node.ended(&node.order(delivery.clone()).await).await;
        assert_has(&delivered, json!({"status": "COMPLETED", "loadId": "T7"}));
        assert_has(
            &node.ended(&next_pick).await,
            json!({"status": "COMPLETED"}),
        );
        assert!(!node.get(&alert).await["resolvedAt"].is_null());
        assert!(node.get("/robots/sim-001").await["load"].is_null());
        node.try_post("/tasks", delivery)
            .await
            .refused(422, "missing_field");
    }
}

#[tokio::test]
async fn a_pick_that_is_reported_after_the_cancellation_counts_until_a_person_unloads() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let robot = robot_on(&node, &site, "r1", (0.0, 0.0)).await;
    let task = node.order(transport("A", "B", json!({}))).await;
    robot.assignment().await;

    cancel(&node, &task).await;
    let too_early = node.order(transport("D", "A", json!({}))).await;
    robot.assignment().await;
    report(&robot, &task, "RUNNING", "to-drop").await;

    node.alert("load_stranded").await;
    assert_has(
        &node.ended(&too_early).await,
        json!({"errorCode": "robot_loaded"}),
    );

    let unloaded = node
        .call("DELETE", "/robots/r1/load", Value::Null)
        .await
        .ok();
    assert!(unloaded["load"].is_null());
    report(&robot, &task, "RUNNING", "drop").await;
    node.until_ingested().await;
    let next = node.order(transport("B", "A", json!({}))).await;
    node.until(&next, json!({"status": "ASSIGNED"})).await;
}

#[tokio::test]
async fn a_retry_delivers_the_load_that_its_robot_still_has() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let robot = robot_on(&node, &site, "r1", (0.0, 0.0)).await;
    let task = node
        .order(transport("A", "B", json!({"maxAttempts": 3})))
        .await;
    robot.assignment().await;
    report(&robot, &task, "RUNNING", "to-drop").await;
    report(&robot, &task, "FAILED", "to-drop").await;
    assert_has(
        &node.ended(&task).await,
        json!({"status": "FAILED", "attempt": 1}),
    );

    let again = node.post(&format!("{task}/retry"), Value::Null).await;

    assert_eq!(again["robotId"], "r1");
    let assignment = robot.assignment().await;
    assert_has(
        &assignment["mission"]["steps"][0],
        json!({"stepId": "to-drop"}),
    );
}
