//! Evidence beats a report: what robots say, against what else is known of them.

use std::time::Duration;

use crate::harness::*;

/// The robot `r1`, with a task that it has taken up. It never moves.
struct RobotAtWork {
    robot: WireRobot,
    task_path: String,
    task_id: Value,
}

/// Puts a robot on the charger `C` at the start of a lane, whose other end is the point `A`.
async fn robot_at_work(node: &Node, task_type: &str, point: &str) -> RobotAtWork {
    let site = Site::import(node, grid(&["C..A"], 1.0)).await;
    let robot = WireRobot::connect_at(node, "r1", (0.0, 0.0)).await;

    let task_path = site.task(node, Some("r1"), task_type, &[point]).await;
    let task_id = robot.assignment().await["taskId"].take();

    let progress = json!({"taskId": task_id, "status": "RUNNING"});
    robot.say("task.progress", progress).await;
    node.until(&task_path, json!({"status": "RUNNING"})).await;

    RobotAtWork {
        robot,
        task_path,
        task_id,
    }
}

#[tokio::test]
async fn a_robot_that_says_done_away_from_its_goal_raises_an_alert() {
    let node = Node::start().await;
    let RobotAtWork { robot, task_id, .. } = robot_at_work(&node, "GO_TO_POINT", "A").await;

    robot.say("task.done", json!({"taskId": task_id})).await;

    let alert_path = node.alert("position_mismatch").await;
    let alert = node.get(&alert_path).await;
    assert_has(&alert, json!({"robotId": "r1", "taskId": task_id}));

    // This alert has no cause that could go away, so acknowledging resolves it.
    let acknowledge = format!("{alert_path}/acknowledge");
    let acknowledged = node.post(&acknowledge, Value::Null).await;
    assert!(acknowledged["resolvedAt"].is_string());
}

#[tokio::test]
async fn a_robot_that_announces_itself_anew_and_keeps_quiet_has_lost_its_task() {
    let node = Node::start().await;
    let work = robot_at_work(&node, "GO_TO_POINT", "A").await;

    let identity = json!({"capabilities": {}});
    work.robot.say("identity", identity).await;

    node.until_waiting(&work.task_path, "task_unconfirmed")
        .await;
    let task = node.ended(&work.task_path).await;
    assert_has(
        &task,
        json!({"status": "FAILED", "errorCode": "robot_restarted"}),
    );
}

#[tokio::test]
async fn a_rising_battery_is_progress_and_a_level_one_is_not() {
    let node = Node::with(&["--task-stall-timeout=4s"]).await;
    let work = robot_at_work(&node, "CHARGE", "C").await;

    // The battery rises for 8 s, which is twice the time after which a task has stalled.
    for percent in 30..50 {
        let status = json!({"mode": "AUTO", "status": "RUNNING", "batteryPercent": percent});
        work.robot.say("status", status).await;
        tokio::time::sleep(Duration::from_millis(400)).await;
    }
    assert_eq!(node.get(&work.task_path).await["status"], "RUNNING");

    // From here on it stays level.
    let task = node.ended(&work.task_path).await;
    assert_eq!(task["errorCode"], "task_stalled");
}

#[tokio::test]
async fn a_message_is_a_repeat_only_if_its_content_is_the_same_too() {
    let node = Node::start().await;
    let work = robot_at_work(&node, "GO_TO_POINT", "A").await;
    let publish_with_id_1 = async |subject: &str, payload: &Value| {
        let envelope = json!({"messageId": "1", "payload": payload});
        work.robot.tap.publish(subject, envelope.to_string()).await;
    };

    let progress = json!({"taskId": work.task_id, "status": "RUNNING", "progress": 0.1});
    let failure = json!({"taskId": work.task_id, "errorCode": "jam"});
    publish_with_id_1("robots.task.progress.r1", &progress).await;
    publish_with_id_1("robots.task.progress.r1", &progress).await;
    publish_with_id_1("robots.task.failed.r1", &failure).await;

    assert_eq!(node.ended(&work.task_path).await["status"], "FAILED");
    let repeats = node
        .count("history.facts WHERE message_id = '1' AND repeated")
        .await;
    assert_eq!(repeats, 1);
}

#[tokio::test]
async fn two_robots_with_one_id_raise_an_alert_and_get_no_work() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["....A"], 1.0)).await;

    // Together they look like one robot that keeps jumping by 5 m.
    let _twins = [
        WireRobot::connect_at(&node, "r1", (0.0, 0.0)).await,
        WireRobot::connect_at(&node, "r1", (3.0, 4.0)).await,
    ];
    node.alert("duplicate_robot").await;

    let task = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    let waiting = node.until_waiting(&task, "duplicate_robot").await;
    assert_eq!(waiting["status"], "QUEUED");
}

#[tokio::test]
async fn a_route_that_is_too_large_to_send_fails_its_task_and_no_other() {
    let node = Node::start().await;
    let lane = with_paths(&grid(&["B...A"], 100.0), finely_drawn_if_eastward);
    let site = Site::import(&node, lane).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;

    let too_large = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    let next = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;

    let failed = node.ended(&too_large).await;
    assert_has(
        &failed,
        json!({"status": "FAILED", "errorCode": "message_too_large"}),
    );
    assert_eq!(node.ended(&next).await["status"], "COMPLETED");
}

/// Draws each eastward path of 100 m with 9,000 points. Their coordinates have many digits, so that
/// a route over four such paths does not fit into a NATS message.
fn finely_drawn_if_eastward(ends: [Cell; 2]) -> Value {
    let [(from_column, _), (to_column, _)] = ends;
    if to_column <= from_column {
        return json!({});
    }

    let start_x = 100.0 * f64::from(from_column);
    let points: Vec<Value> = (1..=9000)
        .map(|index| json!({"x": start_x + f64::from(index) / 90.01, "y": 0.012_345_678_912_345}))
        .collect();
    json!({"points": points})
}
