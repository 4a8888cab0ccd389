//! Only a fit robot gets work, and a task that waits says why.

use crate::harness::*;

/// Reports the status of a fit robot, but for the fields in `changes`.
async fn report_status(robot: &WireRobot, changes: Value) {
    let mut status = json!({
        "mode": "IDLE",
        "status": "RUNNING",
        "batteryPercent": 90,
        "safetyStopReason": "NONE",
    });
    for (field, value) in changes.as_object().unwrap() {
        status[field] = value.clone();
    }
    robot.say("status", status).await;
}

/// A status that makes a robot unfit, and the reason that its task then gives for waiting.
struct Unfitness {
    status: Value,
    waiting_reason: &'static str,
}

#[tokio::test]
async fn a_named_robot_that_is_unfit_gets_its_task_only_once_it_is_fit() {
    let node = Node::start().await;
    let mission = node.mission("Wait", json!([wait_step(1.0)])).await;

    let cases = [
        Unfitness {
            status: json!({"mode": "MANUAL"}),
            waiting_reason: "robot_in_manual_mode",
        },
        Unfitness {
            status: json!({"mode": "TEACH"}),
            waiting_reason: "robot_in_teach_mode",
        },
        Unfitness {
            status: json!({"mode": "PAUSED"}),
            waiting_reason: "robot_in_paused_mode",
        },
        Unfitness {
            status: json!({"status": "ERROR"}),
            waiting_reason: "robot_faulted",
        },
        Unfitness {
            status: json!({"safetyStopReason": "ESTOP"}),
            waiting_reason: "robot_estopped",
        },
        Unfitness {
            status: json!({"batteryPercent": 4}),
            waiting_reason: "battery_low",
        },
    ];
    for case in cases {
        the_task_waits_until_the_robot_is_fit(&node, &mission, case).await;
    }
}

async fn the_task_waits_until_the_robot_is_fit(node: &Node, mission: &str, case: Unfitness) {
    // Each case has a robot of its own, named after it.
    let robot_id = case.waiting_reason;
    let robot = WireRobot::connect(node, robot_id).await;
    report_status(&robot, case.status).await;
    let has_status = |robot: &Value| robot["battery"].is_number();
    node.until_that(&format!("/robots/{robot_id}"), has_status)
        .await;

    let request = json!({
        "taskType": "RUN_MISSION",
        "robotId": robot_id,
        "parameters": {"missionId": mission},
    });
    let created = node.post("/tasks", request).await;
    let task = format!("/tasks/{}", id_of(&created, "taskId"));

    let waiting = node.until_waiting(&task, case.waiting_reason).await;
    assert_eq!(waiting["status"], "QUEUED");

    report_status(&robot, json!({})).await;
    robot.assignment().await;
}

#[tokio::test]
async fn candidates_give_each_robot_its_own_reason() {
    // One robot stands 9 m from the lane, and the other is driven by hand.
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["..A"], 1.0)).await;
    let far = WireRobot::connect_at(&node, "far", (0.0, 9.0)).await;
    let manual = WireRobot::connect_at(&node, "manual", (0.0, 0.0)).await;
    report_status(&manual, json!({"mode": "MANUAL"})).await;
    node.until("/robots/manual", json!({"activity": "MANUAL"}))
        .await;
    site.admit(&node, "far").await;
    site.admit(&node, "manual").await;

    let task = site.task(&node, None, "GO_TO_POINT", &["A"]).await;

    node.until_waiting(&task, "no_robot_available").await;
    let candidates = json!([
        {"robotId": "far", "eligible": false, "reason": {"code": "robot_off_paths"}},
        {"robotId": "manual", "eligible": false, "reason": {"code": "robot_in_manual_mode"}},
    ]);
    node.until(&format!("{task}/candidates"), json!({"items": candidates}))
        .await;

    for (subject, _) in far.tap.heard() {
        assert!(!subject.contains("assign"), "{subject}");
    }
}

#[tokio::test]
async fn a_flat_robot_charges_before_the_work_that_was_queued_for_it() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["C.A"], 1.0)).await;
    let robot = WireRobot::connect_at(&node, "r1", (1.0, 0.0)).await;
    report_status(&robot, json!({"batteryPercent": 3})).await;
    node.until("/robots/r1", json!({"battery": 3})).await;

    let work = site.task(&node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    let charge = site.task(&node, Some("r1"), "CHARGE", &["C"]).await;

    let first_assignment = robot.assignment().await;
    assert!(charge.ends_with(&id_of(&first_assignment, "taskId")));
    assert_eq!(node.get(&work).await["status"], "QUEUED");
}
