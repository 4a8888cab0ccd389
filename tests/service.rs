//! Robots in and out of service, off the floor, and retired.

use crate::harness::*;

/// Returns the robot as it is after the change.
async fn set_service(api: &Api, robot: &str, service: &str) -> Value {
    let path = format!("/robots/{robot}");
    let answer = api.call("PATCH", &path, json!({"service": service})).await;
    answer.ok()
}

#[tokio::test]
async fn a_draining_robot_finishes_its_task_and_takes_no_more() {
    let node = Node::start().await;
    let (_, operator) = node.user("operator", "Operator").await;
    let site = Site::import(&node, grid(&["A...B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let first = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;
    node.until("/robots/r1", json!({"activity": "WORKING"}))
        .await;

    let draining = set_service(&operator, "r1", "DRAINING").await;
    assert_eq!(draining["service"], "DRAINING");
    let second = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;

    assert_eq!(node.ended(&first).await["status"], "COMPLETED");
    node.until_waiting(&second, "robot_draining").await;

    // An operator may put it back in service, but may not rename it along the way.
    let with_new_name = json!({"service": "IN_SERVICE", "name": "Mine"});
    operator
        .call("PATCH", "/robots/r1", with_new_name)
        .await
        .refused(403, "forbidden");
    set_service(&operator, "r1", "IN_SERVICE").await;
    assert_eq!(node.ended(&second).await["status"], "COMPLETED");
}

#[tokio::test]
async fn a_robot_out_of_service_is_an_obstacle_until_it_is_carried_away() {
    let node = Node::impatient().await;
    let site = Site::import(&node, grid(&["....B", "TTT.T"], 1.0)).await;
    let _driver = site.robot_at(&node, "driver", (0, 0)).await;
    let broken = site.robot_at(&node, "broken", (2, 0)).await;
    let out_of_service = set_service(&node, "broken", "OUT_OF_SERVICE").await;
    assert_eq!(out_of_service["activity"], "OUT_OF_SERVICE");

    // An idle robot would be sent into the siding. This one stays where it is.
    let task = site
        .task(&node, Some("driver"), "GO_TO_POINT", &["B"])
        .await;
    node.until_waiting(&task, "traffic_blocked").await;
    let obstacle = node.get("/robots/broken").await;
    assert_has(&obstacle, json!({"x": 2, "y": 0}));

    // Its space is not freed while it still reports from there.
    node.try_post("/robots/broken/remove-from-floor", Value::Null)
        .await
        .refused(409, "robot_online");

    drop(broken);
    node.until("/robots/broken", json!({"activity": "OFFLINE"}))
        .await;
    node.post("/robots/broken/remove-from-floor", Value::Null)
        .await;
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
}

#[tokio::test]
async fn a_retired_robot_leaves_lists_and_counts_and_its_messages_raise_an_alert() {
    let node = Node::impatient().await;
    let mut robot = WireRobot::connect(&node, "r1").await;
    let mission = node.mission("Wait", json!([wait_step(1.0)])).await;
    robot.fall_silent();
    node.until("/robots/r1", json!({"connected": false})).await;
    let queued = node.run(&mission, "r1").await;

    node.call("DELETE", "/robots/r1", Value::Null).await.ok();

    assert_eq!(node.items("/robots").await.len(), 0);
    assert_eq!(node.items("/robots?retired=true").await.len(), 1);

    // Its work ends and it gets no more, but its history stays.
    assert_eq!(node.ended(&queued).await["errorCode"], "robot_retired");
    let another_run = json!({"missionId": mission, "robotId": "r1"});
    node.try_post("/executions", another_run)
        .await
        .refused(409, "robot_retired");
    assert!(!node.items("/robots/r1/messages").await.is_empty());

    // When it speaks again, an alert is open until someone registers it anew.
    robot.come_back();
    let alert = node.alert("retired_robot").await;
    node.post("/robots", json!({"robotId": "r1"})).await;
    node.until("/robots/r1", json!({"connected": true, "retiredAt": null}))
        .await;
    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;
}
