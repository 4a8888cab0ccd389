//! One cause makes one alert, which resolves when the cause goes.

use nix::sys::signal::Signal;

use crate::harness::*;

fn status(safety_stop_reason: &str) -> Value {
    json!({"mode": "IDLE", "status": "RUNNING", "batteryPercent": 90, "safetyStopReason": safety_stop_reason})
}

#[tokio::test]
async fn an_estop_raises_one_alert_across_a_restart_and_resolves_when_it_is_released() {
    let mut node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let mut hub = HubClient::connect(&node).await;
    hub.join("JoinFleet", json!([])).await;

    robot.say("status", status("ESTOP")).await;
    robot.say("status", status("ESTOP")).await;

    let alert = node.alert("estop").await;
    hub.message(
        "alert.changed",
        json!({"kind": "estop", "severity": "CRITICAL", "robotId": "r1"}),
    )
    .await;
    node.until("/robots/r1", json!({"activity": "ESTOPPED"}))
        .await;
    let acknowledged = node
        .post(&format!("{alert}/acknowledge"), Value::Null)
        .await;
    assert!(
        acknowledged["acknowledgedBy"].is_string() && acknowledged["resolvedAt"].is_null(),
        "{acknowledged}"
    );
    assert_eq!(
        node.post(&format!("{alert}/acknowledge"), Value::Null)
            .await,
        acknowledged
    );
    assert_eq!(
        node.metric("retrace_alerts_total{kind=\"estop\"").await,
        Some(1.0)
    );

    node.restart(Signal::SIGINT);
    let robot = WireRobot::connect(&node, "r1").await;
    robot.say("status", status("NONE")).await;
    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;
    assert_eq!(node.items("/alerts?kind=estop").await.len(), 1);
}

#[tokio::test]
async fn a_silent_robot_raises_an_alert_that_only_those_who_may_see_it_are_shown() {
    let node = Node::impatient().await;
    let mut robot = WireRobot::connect(&node, "r1").await;
    let (path, limited) = node.user("limited", "Operator").await;
    node.put(
        &format!("{path}/access"),
        json!({"allowedSiteIds": ["north"]}),
    )
    .await;

    robot.fall_silent();

    let alert = node.alert("robot_offline").await;
    assert_eq!(limited.items("/alerts").await.len(), 0);
    assert_eq!(
        limited
            .try_post(&format!("{alert}/acknowledge"), Value::Null)
            .await
            .status,
        404
    );
    robot.come_back();
    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;
}
