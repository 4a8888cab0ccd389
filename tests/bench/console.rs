//! The frame rate of the fleet map, with 200 robots at work in the warehouse.

use crate::{figures::row, harness::*};

const ROBOTS: usize = 200;

pub(crate) async fn frames() -> Value {
    let mut file: Value =
        serde_json::from_str(&public_grid("grid/warehouse-10-20-10-2-1.map")).unwrap();
    let nodes = file["layouts"][0]["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .step_by(11);
    let stations = nodes
        .map(|node| json!({"stationId": node["nodeId"], "interactionNodeIds": [node["nodeId"]]}));
    file["layouts"][0]["stations"] = stations.collect();

    let node = Node::start().await;
    let map = id_of(&node.post("/maps/import", file).await, "mapVersionId");
    node.post(&format!("/maps/{map}/publish"), Value::Null)
        .await;
    let sim = node
        .post(
            "/sim/sessions",
            json!({"mapVersionId": map, "config": {"robots": ROBOTS, "tasks": 1000}}),
        )
        .await;
    node.post(
        &format!("/sim/sessions/{}/start", id_of(&sim, "simSessionId")),
        Value::Null,
    )
    .await;
    node.until("/fleet/summary", json!({"activeTaskCount": ROBOTS}))
        .await;

    let seen: Value = serde_json::from_str(&browse(&node, "frames.js").await).unwrap();
    assert_eq!(seen["robotsPushed"], ROBOTS, "{seen}");
    let [ours, baseline] = ["map", "baseline"].map(|page| seen[page]["fps"].as_f64().unwrap());
    let details =
        json!({"p95FrameMs": seen["map"]["p95Ms"], "pushesPerSecond": seen["pushesPerSecond"]});
    row(ours, baseline, "frames/s", details)
}
