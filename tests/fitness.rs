//! Only a fit robot gets work, and a task that waits says why.

use crate::harness::*;

fn status(changes: &Value) -> Value {
    let mut status = json!({"mode": "IDLE", "status": "RUNNING", "batteryPercent": 90, "safetyStopReason": "NONE"});
    status
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    status
}

#[tokio::test]
async fn a_named_robot_that_is_unfit_gets_its_task_only_once_it_is_fit() {
    let node = Node::start().await;
    let mission = node.mission("Wait", json!([wait_step(1.0)])).await;
    let cases = [
        (json!({"mode": "MANUAL"}), "robot_in_manual_mode"),
        (json!({"mode": "TEACH"}), "robot_in_teach_mode"),
        (json!({"mode": "PAUSED"}), "robot_in_paused_mode"),
        (json!({"status": "ERROR"}), "robot_faulted"),
        (json!({"safetyStopReason": "ESTOP"}), "robot_estopped"),
        (json!({"batteryPercent": 4}), "battery_low"),
    ];
    for (unfit, code) in cases {
        let robot = WireRobot::connect(&node, code).await;
        robot.say("status", status(&unfit)).await;
        node.until_that(&format!("/robots/{code}"), |robot| {
            robot["battery"].is_number()
        })
        .await;

        let order = json!({"taskType": "RUN_MISSION", "robotId": code, "parameters": {"missionId": mission}});
        let task = format!(
            "/tasks/{}",
            id_of(&node.post("/tasks", order).await, "taskId")
        );

        assert_eq!(node.until_waiting(&task, code).await["status"], "QUEUED");
        robot.say("status", status(&json!({}))).await;
        robot.assignment().await;
    }
}

#[tokio::test]
async fn candidates_give_each_robot_its_own_reason() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["..A"], 1.0)).await;
    let far = WireRobot::connect_at(&node, "far", (0.0, 9.0)).await;
    let manual = WireRobot::connect_at(&node, "manual", (0.0, 0.0)).await;
    manual
        .say("status", status(&json!({"mode": "MANUAL"})))
        .await;
    node.until("/robots/manual", json!({"activity": "MANUAL"}))
        .await;
    for robot in ["far", "manual"] {
        site.admit(&node, robot).await;
    }

    let task = site.task(&node, None, "GO_TO_POINT", &["A"]).await;

    node.until_waiting(&task, "no_robot_available").await;
    let candidates = json!([
        {"robotId": "far", "eligible": false, "reason": {"code": "robot_off_paths"}},
        {"robotId": "manual", "eligible": false, "reason": {"code": "robot_in_manual_mode"}},
    ]);
    node.until(&format!("{task}/candidates"), json!({"items": candidates}))
        .await;
    assert!(
        far.tap
            .heard()
            .iter()
            .all(|(subject, _)| !subject.contains("assign"))
    );
}

#[tokio::test]
async fn a_flat_robot_charges_before_the_work_that_was_queued_for_it() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["C.A"], 1.0)).await;
    let robot = WireRobot::connect_at(&node, "r1", (1.0, 0.0)).await;
    robot
        .say("status", status(&json!({"batteryPercent": 3})))
        .await;
    node.until("/robots/r1", json!({"battery": 3})).await;

    let work = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    let charge = site.task(&node, Some("r1"), "CHARGE", &["C"]).await;

    assert!(charge.ends_with(robot.assignment().await["taskId"].as_str().unwrap()));
    assert_eq!(node.get(&work).await["status"], "QUEUED");
}
