//! Vehicles that speak VDA 5050: another maker's, our own, and one whose every word a test gives.

mod connecting;
mod library;
mod own_vehicles;
mod scripted;
mod wire;

use crate::harness::*;

/// Starts a node whose private NATS server is the broker.
async fn node_with_listener() -> Node {
    Node::with(&["--mqtt-listen", &format!("127.0.0.1:{}", free_port())]).await
}

/// Activates a grid whose stations take pallets from the floor.
async fn pallet_site(node: &Node, rows: &[&str], meters: f64) -> Site {
    let mut file: Value = serde_json::from_str(&grid(rows, meters)).unwrap();
    let parameters = json!([
        {"key": "stationType", "value": "floor"},
        {"key": "loadType", "value": "EPAL"},
        {"key": "height", "value": "0.2"},
        {"key": "duration", "value": 1},
    ]);
    for node in file["layouts"][0]["nodes"].as_array_mut().unwrap() {
        let actions = &mut node["vehicleTypeNodeProperties"][0]["actions"];
        if actions[0]["actionType"] == "pick" {
            *actions = json!([
                {"actionType": "pick", "actionParameters": parameters},
                {"actionType": "drop", "actionParameters": parameters},
            ]);
        }
    }
    let site = Site::import(node, file.to_string()).await;
    site.activate(node).await;
    site
}

async fn assert_completes(node: &Node, task: &str) {
    assert_has(&node.ended(task).await, json!({"status": "COMPLETED"}));
}

/// Runs our runtime as the vehicle `Retrace_<serial number>`.
async fn own_vehicle(node: &Node, url: &str, serial: &str, version: &str, (x, y): Cell) -> Process {
    let config = json!({
        "robotId": serial,
        "dialect": "vda5050",
        "mqttUrl": url,
        "vda5050": {"version": version, "mapId": "Grid"},
        "startPose": {"x": x, "y": y},
        "telemetryHz": 10,
    });
    let file = node.folder.path().join(format!("{serial}.json"));
    std::fs::write(&file, config.to_string()).unwrap();
    let process = Process::spawn(
        retrace()
            .args(["robot", "--log=error", "--config"])
            .arg(file),
    );
    node.until_reporting(&format!("Retrace_{serial}")).await;
    process
}
