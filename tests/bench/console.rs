//! The frame rate of the fleet map, with 200 robots at work in the warehouse.

use crate::{WAREHOUSE, figures::Row, harness::*};

const ROBOTS: usize = 200;
const TASKS: usize = 1000;
const NODES_PER_STATION: usize = 11;

/// Frames a second on the fleet map, against the login page.
pub(crate) async fn frames() -> Row {
    let file = warehouse_with_stations();
    let node = Node::start().await;
    start_simulation(&node, file).await;
    let all_are_at_work = |page: &Value| page["items"].as_array().unwrap().len() == ROBOTS;
    let running_tasks = format!("/tasks?status=running&limit={ROBOTS}");
    node.until_that(&running_tasks, all_are_at_work).await;

    let printed = browse(&node.url, "frames.js").await;
    let seen: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(seen["robotsPushed"], ROBOTS, "{seen}");

    Row {
        ours: seen["map"]["fps"].as_f64().unwrap(),
        baseline: seen["baseline"]["fps"].as_f64().unwrap(),
        unit: "frames/s",
        details: json!({
            "p95FrameMs": seen["map"]["p95Ms"],
            "pushesPerSecond": seen["pushesPerSecond"],
        }),
    }
}

fn warehouse_with_stations() -> Value {
    let mut file: Value = serde_json::from_str(&public_grid(WAREHOUSE)).unwrap();
    let layout = &mut file["layouts"][0];

    let nodes = layout["nodes"].as_array().unwrap();
    let mut stations = Vec::new();
    for node in nodes.iter().step_by(NODES_PER_STATION) {
        let id = &node["nodeId"];
        stations.push(json!({"stationId": id, "interactionNodeIds": [id]}));
    }
    layout["stations"] = Value::Array(stations);
    file
}

async fn start_simulation(api: &Api, file: Value) {
    let map = api.post("/maps/import", file).await;
    let map_id = id_of(&map, "mapVersionId");
    api.post(&format!("/maps/{map_id}/publish"), Value::Null)
        .await;

    let request = json!({"mapVersionId": map_id, "config": {"robots": ROBOTS, "tasks": TASKS}});
    let session = api.post("/sim/sessions", request).await;
    let session_id = id_of(&session, "simSessionId");
    api.post(&format!("/sim/sessions/{session_id}/start"), Value::Null)
        .await;
}
