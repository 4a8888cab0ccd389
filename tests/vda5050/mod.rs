//! Vehicles that speak VDA 5050: another maker's, our own, and one whose every word a test gives.

mod connecting;
mod library;
mod own_vehicles;
mod scripted;
mod wire;

use crate::harness::*;

async fn assert_completes(node: &Node, task: &str) {
    assert_has(&node.ended(task).await, json!({"status": "COMPLETED"}));
}
