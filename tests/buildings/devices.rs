//! A robot goes through a door and up in a lift, which the test or `retrace sim` plays.

use nix::sys::signal::Signal;

use super::house::{DOOR, LIFT, house};
use crate::harness::*;

const ROBOT: &str = "porter";

/// The test plays a device by one of its two protocols.
enum Wire {
    Nats(Tap),
    Http,
}

impl Wire {
    /// Waits until a device is asked for something, and returns the request.
    async fn request_to(&self, api: &Api, device: &str, wanted: Value) -> Value {
        match self {
            Self::Nats(tap) => {
                tap.expect(&format!("devices.request.{}", escaped(device)), wanted)
                    .await
            }
            Self::Http => {
                let mut state = api
                    .until(&state_path(device), json!({"request": wanted}))
                    .await;
                state["request"].take()
            }
        }
    }

    async fn answer(&self, api: &Api, device: &str, request: &Value, state: &str) {
        let status =
            json!({"requestId": request["requestId"], "state": state, "level": request["level"]});
        match self {
            Self::Nats(tap) => {
                let subject = format!("devices.state.{}", escaped(device));
                tap.publish(&subject, status.to_string()).await;
            }
            Self::Http => drop(api.put(&state_path(device), status).await),
        }
    }
}

fn escaped(device: &str) -> String {
    device.replace(' ', "%20")
}

fn state_path(device: &str) -> String {
    format!("/devices/{}/state", escaped(device))
}

async fn x_of_robot(api: &Api) -> f64 {
    let robot = api.get(&format!("/robots/{ROBOT}")).await;
    robot["x"].as_f64().unwrap()
}

async fn ride_to_the_office(node: &mut Node, wire: Wire) {
    let site = house(node).await;
    let _robot = site.robot_at(node, ROBOT, (0, 0)).await;
    let task = site
        .task(node, Some(ROBOT), "GO_TO_POINT", &["Office"])
        .await;

    // Both devices are asked ahead. It waits in front of the door, and says why.
    let open = wire.request_to(node, DOOR, json!({"action": "OPEN"})).await;
    wire.answer(node, DOOR, &open, "BUSY").await;
    let call = json!({"action": "CALL", "level": "Ground"});
    let call = wire.request_to(node, LIFT, call).await;
    wire.answer(node, LIFT, &call, "BUSY").await;
    node.until_waiting(&task, "device_wait").await;
    assert!(x_of_robot(node).await < 0.2);
    wire.answer(node, DOOR, &open, "READY").await;

    // The door closes behind it, and it does not enter the shaft.
    let close = wire
        .request_to(node, DOOR, json!({"action": "CLOSE"}))
        .await;
    wire.answer(node, DOOR, &close, "CLOSED").await;
    assert!(x_of_robot(node).await < 2.2);
    wire.answer(node, LIFT, &call, "READY").await;

    // The lift is sent up only with the robot in its cabin. A restart on the way changes nothing.
    let ride = json!({"action": "CALL", "level": "Upper"});
    let ride = wire.request_to(node, LIFT, ride).await;
    let is_in_cabin = |robot: &Value| robot["x"].as_f64() > Some(3.9);
    node.until_that(&format!("/robots/{ROBOT}"), is_in_cabin)
        .await;
    wire.answer(node, LIFT, &ride, "BUSY").await;
    if matches!(wire, Wire::Http) {
        node.restart(Signal::SIGTERM);
        node.until_readiness(json!({"ready": true})).await;
    }
    node.until(&format!("/robots/{ROBOT}"), json!({"level": "Ground"}))
        .await;
    wire.answer(node, LIFT, &ride, "READY").await;

    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    wire.request_to(node, LIFT, json!({"action": "RELEASE"}))
        .await;
    assert_eq!(
        node.get(&format!("/robots/{ROBOT}")).await["level"],
        "Upper"
    );

    let trace = node.get(&task.replace("tasks", "traces")).await.to_string();
    for shown in ["device.request", "device.state", DOOR, LIFT, "LevelChanged"] {
        assert!(trace.contains(shown), "no {shown} in {trace}");
    }
}

#[tokio::test]
async fn a_robot_rides_through_a_door_and_a_lift_that_speak_nats() {
    let mut node = Node::start().await;
    let tap = Tap::on(&node.nats_url(), &["devices.request.*"]).await;

    ride_to_the_office(&mut node, Wire::Nats(tap)).await;
}

#[tokio::test]
async fn a_robot_rides_through_a_door_and_a_lift_that_speak_http() {
    let mut node = Node::start().await;

    ride_to_the_office(&mut node, Wire::Http).await;

    let unknown = node.try_get("/devices/hatch/state").await;
    assert_eq!(unknown.status, 404);
}

#[tokio::test]
async fn a_simulated_lift_with_a_fault_raises_an_alert_and_the_task_ends_once_it_is_mended() {
    let node = Node::start().await;
    let site = house(&node).await;
    let flags = [
        "--map",
        &site.id,
        "--dialect=classic",
        "--device-fault=lift-1:fault@100ms+10s",
    ];
    let _simulated = node.simulate("sim", 1, &flags).await;
    site.admit(&node, "sim-001").await;

    let task = site
        .task(&node, Some("sim-001"), "GO_TO_POINT", &["Office"])
        .await;

    let alert = node.alert("device_fault").await;
    assert_eq!(
        node.get(&alert).await["message"],
        "The lift \"lift-1\" reports a fault"
    );
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;
}
