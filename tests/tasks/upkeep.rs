//! Robots that charge and park by their map's policy.

use super::orders::{aisle, transport};
use crate::harness::*;

fn policy(parks_after_seconds: f64) -> Value {
    json!({
        "charging": {"criticalPercent": 20.0, "idleBelowPercent": 80.0, "resumePercent": 50.0},
        "parking": {"afterIdleSeconds": parks_after_seconds},
    })
}

async fn robot_with(node: &Node, site: &Site, id: &str, (x, y): Cell, battery: Value) -> Process {
    let start_pose = json!({"x": x, "y": y});
    let config = json!({
        "robotId": id,
        "mapVersionId": site.id,
        "startPose": start_pose,
        "battery": battery,
    });
    node.run_robot(config).await
}

/// Waits for the fleet's own task of this origin and status, and returns it.
async fn own_task(node: &Node, robot: &str, origin: &str, status: &str) -> Value {
    let path = format!("/tasks?robotId={robot}&origin={origin}&status={status}");
    let mut list = node
        .until_that(&path, |list| !list["items"][0].is_null())
        .await;
    list["items"][0].take()
}

#[tokio::test]
async fn a_policy_belongs_to_every_version_and_is_checked() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let path = format!("/maps/{}/policy", site.id);
    assert_eq!(
        node.get(&path).await,
        json!({"charging": null, "parking": null})
    );

    node.put(&path, policy(10.0)).await;

    let next_version = site.next_version(&node, &[]).await;
    assert_eq!(
        node.get(&format!("/maps/{next_version}/policy")).await,
        policy(10.0)
    );
    let mut backwards = policy(10.0);
    backwards["charging"]["resumePercent"] = json!(10);
    node.call("PUT", &path, backwards)
        .await
        .refused(422, "out_of_range");
}

#[tokio::test]
async fn a_critical_robot_charges_until_work_may_take_it_and_then_parks() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    node.put(&format!("/maps/{}/policy", site.id), policy(1.0))
        .await;
    let task = node.order(transport("D", "B", json!({}))).await;

    let battery = json!({"startPct": 15, "chargePctPerSecond": 10, "drainPctPerMeter": 0});
    let _robot = robot_with(&node, &site, "r1", (3, 1), battery).await;

    let charge = own_task(&node, "r1", "CHARGING", "CANCELED").await;
    assert_eq!(charge["parameters"]["pointId"], site.named["C"]);
    assert_has(&node.ended(&task).await, json!({"status": "COMPLETED"}));
    let parking = own_task(&node, "r1", "PARKING", "COMPLETED").await;
    assert_ne!(parking["parameters"]["pointId"], site.named["2,0"]);
    assert_eq!(node.items("/alerts").await, Vec::<Value>::new());
}

#[tokio::test]
async fn a_fuller_robot_gives_the_charger_up_to_a_critical_one_and_teaching_ends_a_charge() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    node.put(&format!("/maps/{}/policy", site.id), policy(600.0))
        .await;
    let slow_battery = |start_pct: u32| json!({"startPct": start_pct, "chargePctPerSecond": 0.1});
    let _fuller = robot_with(&node, &site, "fuller", (4, 1), slow_battery(60)).await;
    own_task(&node, "fuller", "CHARGING", "RUNNING").await;

    let _critical = robot_with(&node, &site, "critical", (1, 1), slow_battery(15)).await;

    own_task(&node, "fuller", "CHARGING", "CANCELED").await;
    node.until("/robots/critical", json!({"activity": "CHARGING"}))
        .await;

    node.recording("critical").await;
    own_task(&node, "critical", "CHARGING", "CANCELED").await;
}
