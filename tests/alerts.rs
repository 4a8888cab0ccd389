//! One cause makes one alert, which resolves when the cause goes.

use nix::sys::signal::Signal;

use crate::harness::*;

async fn report_safety_stop(robot: &WireRobot, reason: &str) {
    let status = json!({
        "mode": "IDLE",
        "status": "RUNNING",
        "batteryPercent": 90,
        "safetyStopReason": reason,
    });
    robot.say("status", status).await;
}

fn is_resolved(alert: &Value) -> bool {
    alert["resolvedAt"].is_string()
}

#[tokio::test]
async fn an_estop_raises_one_alert_across_a_restart_and_resolves_when_it_is_released() {
    let mut node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let mut hub = HubClient::connect(&node).await;
    hub.join("JoinFleet", json!([])).await;

    // The robot reports the same stop twice.
    report_safety_stop(&robot, "ESTOP").await;
    report_safety_stop(&robot, "ESTOP").await;

    let alert = node.alert("estop").await;
    let pushed = json!({"kind": "estop", "severity": "CRITICAL", "robotId": "r1"});
    hub.message("alert.changed", pushed).await;
    node.until("/robots/r1", json!({"activity": "ESTOPPED"}))
        .await;

    // Acknowledging does not resolve the alert, and doing so again changes nothing.
    let acknowledge = format!("{alert}/acknowledge");
    let acknowledged = node.post(&acknowledge, Value::Null).await;
    assert!(acknowledged["acknowledgedBy"].is_string(), "{acknowledged}");
    assert!(acknowledged["resolvedAt"].is_null(), "{acknowledged}");
    let acknowledged_again = node.post(&acknowledge, Value::Null).await;
    assert_eq!(acknowledged_again, acknowledged);

    let alerts_raised = node.metric(r#"retrace_alerts_total{kind="estop""#).await;
    assert_eq!(alerts_raised, Some(1.0));

    // After a restart, it is still that alert which the release resolves.
    node.restart(Signal::SIGINT);
    let robot = WireRobot::connect(&node, "r1").await;
    report_safety_stop(&robot, "NONE").await;

    node.until_that(&alert, is_resolved).await;
    assert_eq!(node.items("/alerts?kind=estop").await.len(), 1);
}

#[tokio::test]
async fn a_silent_robot_raises_an_alert_that_only_those_who_may_see_it_are_shown() {
    let node = Node::impatient().await;
    let mut robot = WireRobot::connect(&node, "r1").await;

    // This user is limited to a site that the robot is not at.
    let (user_path, limited_user) = node.user("limited", "Operator").await;
    let access = json!({"allowedSiteIds": ["north"]});
    node.put(&format!("{user_path}/access"), access).await;

    robot.fall_silent();
    let alert = node.alert("robot_offline").await;

    assert_eq!(limited_user.items("/alerts").await.len(), 0);
    let acknowledge = format!("{alert}/acknowledge");
    let answer = limited_user.try_post(&acknowledge, Value::Null).await;
    assert_eq!(answer.status, 404);

    robot.come_back();
    node.until_that(&alert, is_resolved).await;
}
