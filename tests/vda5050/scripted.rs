//! What Retrace does about each thing that a vehicle may say, or leave unsaid.

use chrono::{DateTime, TimeDelta, Utc};
use nix::sys::signal::Signal;

use super::{
    assert_completes,
    wire::{WireVehicle, end_of_base},
};
use crate::harness::*;

const LANE: [&str; 1] = ["A...........B"];
const ROBOT: &str = "/robots/Acme_1";

fn content_of(order: &Value) -> [&Value; 4] {
    ["orderId", "orderUpdateId", "nodes", "edges"].map(|field| &order[field])
}

#[tokio::test]
async fn an_order_is_repeated_unchanged_extended_from_its_base_and_held_until_it_is_cancelled() {
    let mut node = Node::with_mqtt_listener().await;
    let tap = MqttTap::on(&node.mqtt_url()).await;
    let site = Site::with_pallets(
        &node,
        &["A...........B", "TTTT.TTTTTTTT", "TTTTDTTTTTTTT"],
        1.0,
    )
    .await;
    let mut vehicle = WireVehicle::new(&tap, "1");
    vehicle.report(json!({}));
    node.until_reporting("Acme_1").await;

    let task = site
        .task(&node, Some("Acme_1"), "GO_TO_POINT", &["B"])
        .await;
    let repeated = vehicle.order(json!({"headerId": 3})).await;
    let first = vehicle.orders().remove(0);
    assert_eq!(content_of(&repeated), content_of(&first));
    assert_has(
        &first["edges"][0],
        json!({"edgeId": "0,0>1,0", "sequenceId": 1}),
    );
    assert!(end_of_base(&first) >= 4, "{first}");
    let grants = node.get("/traffic/grants").await;
    let granted_points = grants["bases"][0]["points"].as_array().unwrap();
    assert_eq!(granted_points.len(), end_of_base(&first) + 1, "{grants}");

    vehicle.arrive(&first, 1);
    let update = vehicle.order(json!({"orderUpdateId": 1})).await;
    assert_eq!(update["nodes"][0], first["nodes"][end_of_base(&first)]);
    vehicle.report(json!({"orderUpdateId": 1}));

    // The base crosses the way of another robot, and outlives both its task and its leader.
    node.post(&format!("{task}/control"), json!({"action": "CANCEL"}))
        .await;
    let cancellation = vehicle.instant_action("cancelOrder").await;
    node.restart(Signal::SIGKILL);
    let _other = site.robot_at(&node, "other", (4, 2)).await;
    let crossing = site.task(&node, Some("other"), "GO_TO_POINT", &["B"]).await;
    node.until_waiting(&crossing, "traffic_wait").await;
    assert!(node.get("/robots/other").await["y"].as_f64().unwrap() > 0.9);

    let finished = json!([{"actionId": cancellation, "actionStatus": "FINISHED"}]);
    vehicle.report(json!({"nodeStates": [], "actionStates": finished}));
    node.until_that("/robots/other", |robot| robot["y"].as_f64() < Some(0.1))
        .await;
}

#[tokio::test]
async fn an_order_is_repeated_and_not_given_up_while_the_nodes_clock_is_set_back() {
    let servers = Servers::start(1).await;
    let broker = Mosquitto::start().await;
    let clock = Clock::in_folder(servers.folder.path());
    let flags = ["--mqtt-url", &broker.url()];
    let node = servers.node_with_clock(&clock, &flags).await;
    let tap = MqttTap::on(&broker.url()).await;
    let site = Site::with_pallets(&node, &LANE, 1.0).await;
    let mut vehicle = WireVehicle::new(&tap, "1");
    vehicle.report(json!({}));
    node.until_reporting("Acme_1").await;

    let task = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    let order = vehicle.order(json!({"headerId": 2})).await;

    clock.set_ahead_by(-600);
    until_clock_is_behind(&node).await;

    until_order_is_repeated(&vehicle).await;
    vehicle.arrive(&order, 1);
    vehicle.order(json!({"orderUpdateId": 1})).await;
    until_order_is_repeated(&vehicle).await;
    vehicle.report(json!({"orderUpdateId": 1}));
    node.until(&task, json!({"status": "RUNNING"})).await;
}

/// Waits for two more, because one may be on its way already.
async fn until_order_is_repeated(vehicle: &WireVehicle<'_>) {
    let sent = vehicle.orders().len();
    vehicle.order(json!({"headerId": sent + 2})).await;
}

async fn until_clock_is_behind(node: &Node) {
    eventually(async || {
        let answer = Api::send(node.request("GET", "/robots")).await;
        let time: DateTime<Utc> = answer.header("retrace-time").parse().unwrap();
        let lag = Utc::now() - time;
        if lag > TimeDelta::seconds(30) {
            Ok(())
        } else {
            Err(lag)
        }
    })
    .await;
}

#[tokio::test]
async fn what_a_vehicle_refuses_or_reports_reaches_its_task_and_its_alerts() {
    let node = Node::with_mqtt_listener().await;
    let tap = MqttTap::on(&node.mqtt_url()).await;
    let site = Site::with_pallets(&node, &["A.B"], 1.0).await;
    let mut vehicle = WireVehicle::new(&tap, "1");
    vehicle.report(json!({"operatingMode": "SERVICE", "loads": []}));
    node.until(ROBOT, json!({"activity": "MANUAL"})).await;

    let refused = site
        .task(&node, Some("Acme_1"), "GO_TO_POINT", &["B"])
        .await;
    node.until_waiting(&refused, "robot_in_manual_mode").await;
    assert!(vehicle.orders().is_empty());
    vehicle.report(json!({"operatingMode": "SEMIAUTOMATIC"}));
    let order = vehicle.order(json!({})).await;
    vehicle.report(json!({"errors": [{
        "errorType": "noRouteError",
        "errorLevel": "WARNING",
        "errorDescription": "the gate is shut",
        "errorReferences": [{"referenceKey": "orderId", "referenceValue": order["orderId"]}],
    }]}));
    let words = "noRouteError: the gate is shut";
    assert_has(
        &node.ended(&refused).await,
        json!({"errorCode": "order_rejected", "errorMessage": words}),
    );
    let cancellation = vehicle.instant_action("cancelOrder").await;
    vehicle.report(json!({"actionStates": [{"actionId": cancellation, "actionStatus": "FAILED"}]}));

    // The old error stays in its state, and does not count against the next order.
    let transport = site
        .task(&node, Some("Acme_1"), "PICK_DROP", &["A", "B"])
        .await;
    let order = vehicle
        .order(json!({"nodes": [{"actions": [{"actionType": "pick"}]}]}))
        .await;
    let pick = &order["nodes"][0]["actions"][0];
    let height = json!({"key": "height", "value": 0.2});
    assert!(
        pick["actionParameters"]
            .as_array()
            .unwrap()
            .contains(&height),
        "{pick}"
    );
    vehicle.state["actionStates"] = json!([
        {"actionId": pick["actionId"], "actionStatus": "FAILED", "resultDescription": "no pallet"},
    ]);
    vehicle.arrive(&order, 0);
    let message = "`pick` has failed: no pallet";
    assert_has(
        &node.ended(&transport).await,
        json!({"errorMessage": message}),
    );

    // What it says of its load counts, whatever its tasks suggest.
    vehicle.report(json!({}));
    eventually(async || {
        vehicle.say("state", vehicle.state.clone());
        let robot = node.get(ROBOT).await;
        if robot["load"].is_null() {
            Ok(())
        } else {
            Err(robot)
        }
    })
    .await;
    vehicle.report(json!({"loads": [{"loadId": "P7"}]}));
    node.until(ROBOT, json!({"load": {"loadId": "P7"}})).await;

    vehicle.report(json!({"safetyState": {"eStop": "MANUAL", "fieldViolation": false}}));
    node.alert("estop").await;
    vehicle.report(json!({"errors": [{"errorType": "mast", "errorLevel": "FATAL"}]}));
    node.alert("robot_fault").await;
}

#[tokio::test]
async fn a_line_guided_vehicle_with_no_pose_is_given_no_more_nodes_than_it_holds() {
    let node = Node::with_mqtt_listener().await;
    let tap = MqttTap::on(&node.mqtt_url()).await;
    let site = Site::with_pallets(&node, &LANE, 1.0).await;
    let mut vehicle = WireVehicle::new(&tap, "1");
    vehicle.report(json!({"agvPosition": null}));
    vehicle.instant_action("factsheetRequest").await;
    let factsheet = json!({
        "typeSpecification": {"navigationTypes": ["PHYSICAL_LINE_GUIDED"]},
        "protocolLimits": {"maxArrayLens": {"order.nodes": 3}},
        "protocolFeatures": {"agvActions": [{"actionType": "cancelOrder"}]},
    });
    vehicle.say("factsheet", factsheet);
    node.until(ROBOT, json!({"vehicle": {"factsheet": {"maxNodes": 3}}}))
        .await;
    site.admit(&node, "Acme_1").await;

    let task = site
        .task(&node, Some("Acme_1"), "GO_TO_POINT", &["B"])
        .await;
    for update_id in 0..6 {
        let order = vehicle.order(json!({"orderUpdateId": update_id})).await;
        assert_eq!(order["nodes"].as_array().unwrap().len(), 3);
        assert_eq!(order["nodes"][0]["nodePosition"]["mapId"], "Grid");
        vehicle.arrive(&order, end_of_base(&order));
    }
    assert_completes(&node, &task).await;
    node.until(ROBOT, json!({"x": 12.0})).await;

    let transport = site
        .task(&node, Some("Acme_1"), "PICK_DROP", &["B", "A"])
        .await;
    assert_has(
        &node.ended(&transport).await,
        json!({"errorCode": "unsupported_by_robot"}),
    );
}

#[tokio::test]
async fn a_vehicle_is_on_the_map_that_it_names_and_is_stopped_even_while_it_seems_gone() {
    let node = Node::with_mqtt_listener().await;
    let tap = MqttTap::on(&node.mqtt_url()).await;
    let mut vehicle = WireVehicle::new(&tap, "1");
    vehicle.report(json!({}));
    node.until_reporting("Acme_1").await;

    let site = Site::with_pallets(&node, &LANE, 1.0).await;
    node.until(ROBOT, json!({"mapVersionId": site.id})).await;
    let next_version = site.next_version(&node, &[]).await;
    node.post(&format!("/maps/{next_version}/activate"), Value::Null)
        .await;
    node.until(ROBOT, json!({"mapVersionId": next_version}))
        .await;

    let task = site
        .task(&node, Some("Acme_1"), "GO_TO_POINT", &["B"])
        .await;
    let order = vehicle.order(json!({})).await;
    vehicle.arrive(&order, 0);
    vehicle.say("connection", json!({"connectionState": "OFFLINE"}));
    node.until(ROBOT, json!({"connected": false})).await;
    node.post(&format!("{task}/control"), json!({"action": "CANCEL"}))
        .await;
    vehicle.instant_action("cancelOrder").await;

    vehicle.state["agvPosition"]["mapId"] = json!("Upstairs");
    vehicle.report(json!({}));
    node.until_that(ROBOT, |robot| robot["mapVersionId"].is_null())
        .await;
}
