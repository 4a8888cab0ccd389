//! What a WMS works with: keys, the feed and webhooks.

mod feed;
mod keys;
mod webhooks;

use crate::harness::*;

/// Adds a service account, and returns its path and a client that has one of its keys.
async fn service_account(node: &Node, name: &str) -> (String, Api) {
    let request = json!({"username": name, "kind": "SERVICE", "roles": ["Operator"]});
    let user = format!(
        "/users/{}",
        id_of(&node.post("/users", request).await, "userId")
    );
    let issued = node
        .post(&format!("{user}/keys"), json!({"name": "live"}))
        .await;
    (user, with_token(node, id_of(&issued, "key")))
}

fn with_token(node: &Node, token: String) -> Api {
    Api {
        token,
        ..node.api.clone()
    }
}

/// Publishes a mission that ends at once, and returns an order for it.
async fn quick_order(node: &Node) -> Value {
    let mission = node.mission("Nod", json!([wait_step(0.0)])).await;
    json!({"taskType": "RUN_MISSION", "parameters": {"missionId": mission}})
}
