//! A small warehouse, and a steady flow of tasks in it.

use std::time::Duration;

use anyhow::Result;
use rand::seq::IndexedRandom;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, text};

const NAME: &str = "Demo warehouse";
const COLUMNS: usize = 5;
const ROWS: usize = 3;
const SPACING_METERS: f64 = 3.0;

/// Two-way aisles on a grid, with shelves along the top, docks along the bottom, and a charger.
async fn build(api: &Client) -> Result<String> {
    let map = format!(
        "/maps/{}",
        text(
            &api.post("/maps", json!({"name": NAME})).await?,
            "mapVersionId"
        )
    );
    let mut nodes: Vec<Value> = Vec::new();
    for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
        let (x, y) = (column as f64 * SPACING_METERS, row as f64 * SPACING_METERS);
        let node = api
            .post(
                &format!("{map}/nodes"),
                json!({"name": format!("{}{}", ["A", "B", "C"][row], column + 1), "x": x, "y": y}),
            )
            .await?["nodeId"]
            .take();
        for (neighbour, speed_limit) in [
            (column > 0).then_some((1, 1.5)),
            (row > 0).then_some((COLUMNS, 1.0)),
        ]
        .into_iter()
        .flatten()
        {
            api.post(&format!("{map}/paths"), json!({"fromNodeId": nodes[nodes.len() - neighbour], "toNodeId": node, "twoWay": true, "speedLimit": speed_limit})).await?;
        }
        let point = match (row, column) {
            (1, 0) => Some(("Charger".to_owned(), "CHARGE")),
            (0, 1..) => Some((format!("Dock {column}"), "PICK_DROP")),
            (2, 1..) => Some((format!("Shelf {column}"), "PICK_DROP")),
            _ => None,
        };
        if let Some((name, r#type)) = point {
            api.post(
                &format!("{map}/points"),
                json!({"name": name, "type": r#type, "x": x, "y": y, "attachedNodeId": node}),
            )
            .await?;
        }
        nodes.push(node);
    }
    api.post(&format!("{map}/publish"), json!({})).await?;
    Ok(text(
        &api.post(&format!("{map}/activate"), json!({})).await?,
        "mapVersionId",
    )
    .to_owned())
}

/// Finds the warehouse, or builds it, and puts these robots on it.
pub(super) async fn open(api: &Client, robots: &[String]) -> Result<String> {
    let found = api.get(&format!("/maps?name={NAME}&isActive=true")).await?;
    let map = match found["items"].get(0) {
        Some(map) => text(map, "mapVersionId").to_owned(),
        None => build(api).await?,
    };
    for robot in robots {
        api.until(&format!("/robots/{robot}"), |robot| {
            robot["connected"] == true
        })
        .await?;
        api.call(
            Method::PATCH,
            &format!("/robots/{robot}"),
            Some(json!({"mapVersionId": map})),
        )
        .await?;
    }
    Ok(map)
}

/// Keeps one task for each of the warehouse's robots under way. Never returns.
pub(super) async fn keep_busy(api: &Client, robots: usize) {
    loop {
        if let Err(error) = top_up(api, robots).await {
            tracing::debug!(%error, "no task was added");
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

async fn top_up(api: &Client, robots: usize) -> Result<()> {
    let map = text(
        &api.get(&format!("/maps?name={NAME}&isActive=true")).await?["items"][0],
        "mapVersionId",
    )
    .to_owned();
    let items = async |path: String| {
        Ok::<Vec<Value>, anyhow::Error>(serde_json::from_value(
            api.get(&path).await?["items"].take(),
        )?)
    };
    let open = items(format!(
        "/tasks?mapVersionId={map}&status=queued,assigned,running,paused&limit=1000"
    ))
    .await?;
    let (chargers, places): (Vec<Value>, _) = items(format!("/maps/{map}/points"))
        .await?
        .into_iter()
        .partition(|point| point["type"] == "CHARGE");
    for robot in items(format!(
        "/robots?mapVersionId={map}&connected=true&limit=1000"
    ))
    .await?
    {
        if let Some(charger) = chargers.first().filter(|_| {
            robot["battery"].as_f64() < Some(30.0)
                && !open.iter().any(|task| task["taskType"] == "CHARGE")
        }) {
            api.post("/tasks", json!({"taskType": "CHARGE", "robotId": robot["robotId"], "priority": 1, "mapVersionId": map, "parameters": {"pointId": charger["pointId"]}})).await?;
        }
    }
    for _ in open.len()..robots {
        let ends: Vec<&Value> = places
            .sample(&mut rand::rng(), 2)
            .map(|point| &point["pointId"])
            .collect();
        api.post("/tasks", json!({"taskType": "PICK_DROP", "mapVersionId": map, "parameters": {"fromPointId": ends.first(), "toPointId": ends.last()}})).await?;
    }
    Ok(())
}
