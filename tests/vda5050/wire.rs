//! A vehicle of version 2.1 that is written from the standard alone, and does nothing by itself.

use std::cell::Cell;

use crate::harness::*;

pub(super) struct WireVehicle<'a> {
    tap: &'a MqttTap,
    serial_number: &'a str,
    header_id: Cell<u32>,
    /// What it says next. A test changes it.
    pub(super) state: Value,
}

impl<'a> WireVehicle<'a> {
    /// It stands at the origin of the map `Grid`, and has said nothing yet.
    pub(super) fn new(tap: &'a MqttTap, serial_number: &'a str) -> Self {
        let state = json!({
            "orderId": "",
            "orderUpdateId": 0,
            "lastNodeId": "0,0",
            "lastNodeSequenceId": 0,
            "nodeStates": [],
            "edgeStates": [],
            "actionStates": [],
            "driving": false,
            "operatingMode": "AUTOMATIC",
            "errors": [],
            "batteryState": {"batteryCharge": 90, "charging": false},
            "safetyState": {"eStop": "NONE", "fieldViolation": false},
            "agvPosition": {
                "x": 0, "y": 0, "theta": 0, "mapId": "Grid", "positionInitialized": true,
            },
        });
        Self {
            tap,
            serial_number,
            header_id: Cell::new(0),
            state,
        }
    }

    pub(super) fn topic(&self, kind: &str) -> String {
        format!("uagv/v2/Acme/{}/{kind}", self.serial_number)
    }

    pub(super) fn say(&self, kind: &str, mut message: Value) {
        self.header_id.set(self.header_id.get() + 1);
        message["headerId"] = json!(self.header_id.get());
        message["timestamp"] = json!(chrono::Utc::now());
        message["version"] = json!("2.1.0");
        message["manufacturer"] = json!("Acme");
        message["serialNumber"] = json!(self.serial_number);
        self.tap.publish(&self.topic(kind), message);
    }

    /// Changes some fields of its state, and publishes that.
    pub(super) fn report(&mut self, changes: Value) {
        for (field, value) in changes.as_object().unwrap() {
            self.state[field] = value.clone();
        }
        self.say("state", self.state.clone());
    }

    pub(super) async fn order(&self, expected: Value) -> Value {
        self.tap.expect(&self.topic("order"), expected).await
    }

    pub(super) fn orders(&self) -> Vec<Value> {
        self.tap.heard_on(&self.topic("order"))
    }

    /// Waits for an instant action, and returns its id.
    pub(super) async fn instant_action(&self, action_type: &str) -> Value {
        let expected = json!({"actions": [{"actionType": action_type}]});
        let mut message = self
            .tap
            .expect(&self.topic("instantActions"), expected)
            .await;
        message["actions"][0]["actionId"].take()
    }

    /// Says that it has an order, and has come to one of its nodes.
    pub(super) fn arrive(&mut self, order: &Value, node_index: usize) {
        let nodes = order["nodes"].as_array().unwrap();
        let node = &nodes[node_index];
        if self.state["agvPosition"].is_object() {
            self.state["agvPosition"]["x"] = node["nodePosition"]["x"].clone();
            self.state["agvPosition"]["y"] = node["nodePosition"]["y"].clone();
        }
        self.report(json!({
            "orderId": order["orderId"],
            "orderUpdateId": order["orderUpdateId"],
            "lastNodeId": node["nodeId"],
            "lastNodeSequenceId": node["sequenceId"],
            "nodeStates": nodes[node_index + 1..],
        }));
    }
}

/// The index of the last released node of an order.
pub(super) fn end_of_base(order: &Value) -> usize {
    let nodes = order["nodes"].as_array().unwrap();
    nodes
        .iter()
        .rposition(|node| node["released"] == true)
        .unwrap()
}
