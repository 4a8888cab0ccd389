//! Evidence beats a report: what robots say, against what else is known of them.

use std::time::Duration;

use crate::harness::*;

/// A robot at the start of a lane, and the path and the id of a task that it has taken up.
async fn robot_at_work(node: &Node, task_type: &str, point: &str) -> (WireRobot, String, Value) {
    let site = Site::import(node, grid(&["C..A"], 1.0)).await;
    let robot = WireRobot::connect_at(node, "r1", (0.0, 0.0)).await;
    let task = site.task(node, Some("r1"), task_type, &[point]).await;
    let task_id = robot.assignment().await["taskId"].take();
    robot
        .say(
            "task.progress",
            json!({"taskId": task_id, "status": "RUNNING"}),
        )
        .await;
    node.until(&task, json!({"status": "RUNNING"})).await;
    (robot, task, task_id)
}

#[tokio::test]
async fn a_robot_that_says_done_away_from_its_goal_raises_an_alert() {
    let node = Node::start().await;
    let (robot, _, task_id) = robot_at_work(&node, "GO_TO_POINT", "A").await;

    robot.say("task.done", json!({"taskId": task_id})).await;

    let alert = node.alert("position_mismatch").await;
    assert_has(
        &node.get(&alert).await,
        json!({"robotId": "r1", "taskId": task_id}),
    );
    assert!(
        node.post(&format!("{alert}/acknowledge"), Value::Null)
            .await["resolvedAt"]
            .is_string()
    );
}

#[tokio::test]
async fn a_robot_that_announces_itself_anew_and_keeps_quiet_has_lost_its_task() {
    let node = Node::start().await;
    let (robot, task, _) = robot_at_work(&node, "GO_TO_POINT", "A").await;

    robot.say("identity", json!({"capabilities": {}})).await;

    node.until_waiting(&task, "task_unconfirmed").await;
    assert_has(
        &node.ended(&task).await,
        json!({"status": "FAILED", "errorCode": "robot_restarted"}),
    );
}

#[tokio::test]
async fn a_rising_battery_is_progress_and_a_level_one_is_not() {
    let node = Node::with(&["--task-stall-timeout=4s"]).await;
    let (robot, task, _) = robot_at_work(&node, "CHARGE", "C").await;

    for percent in 30..50 {
        robot
            .say(
                "status",
                json!({"mode": "AUTO", "status": "RUNNING", "batteryPercent": percent}),
            )
            .await;
        tokio::time::sleep(Duration::from_millis(400)).await;
    }

    assert_eq!(node.get(&task).await["status"], "RUNNING");
    assert_eq!(node.ended(&task).await["errorCode"], "task_stalled");
}

#[tokio::test]
async fn a_message_is_a_repeat_only_if_its_content_is_the_same_too() {
    let node = Node::start().await;
    let (robot, task, task_id) = robot_at_work(&node, "GO_TO_POINT", "A").await;
    let message_one = |payload: Value| json!({"messageId": "1", "payload": payload}).to_string();
    let progress = message_one(json!({"taskId": task_id, "status": "RUNNING", "progress": 0.1}));

    robot
        .tap
        .publish("robots.task.progress.r1", progress.clone())
        .await;
    robot.tap.publish("robots.task.progress.r1", progress).await;
    robot
        .tap
        .publish(
            "robots.task.failed.r1",
            message_one(json!({"taskId": task_id, "errorCode": "jam"})),
        )
        .await;

    assert_eq!(node.ended(&task).await["status"], "FAILED");
    assert_eq!(
        node.count("history.facts WHERE message_id = '1' AND repeated")
            .await,
        1
    );
}

#[tokio::test]
async fn two_robots_with_one_id_raise_an_alert_and_get_no_work() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["....A"], 1.0)).await;
    let _twins = [
        WireRobot::connect_at(&node, "r1", (0.0, 0.0)).await,
        WireRobot::connect_at(&node, "r1", (3.0, 4.0)).await,
    ];

    node.alert("duplicate_robot").await;

    let task = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    assert_eq!(
        node.until_waiting(&task, "duplicate_robot").await["status"],
        "QUEUED"
    );
}

#[tokio::test]
async fn a_route_that_is_too_large_to_send_fails_its_task_and_no_other() {
    let node = Node::start().await;
    let finely_drawn = |[(from, _), (to, _)]: [Cell; 2]| {
        let bend = |nth: i32| json!({"x": 100.0 * f64::from(from) + f64::from(nth) / 90.01, "y": 0.012_345_678_912_345});
        if to > from {
            json!({"points": Vec::from_iter((1..=9000).map(bend))})
        } else {
            json!({})
        }
    };
    let site = Site::import(&node, with_paths(&grid(&["B...A"], 100.0), finely_drawn)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;

    let too_large = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    let next = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;

    assert_has(
        &node.ended(&too_large).await,
        json!({"status": "FAILED", "errorCode": "message_too_large"}),
    );
    assert_eq!(node.ended(&next).await["status"], "COMPLETED");
}
