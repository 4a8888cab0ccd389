//! A steady flow of tasks in the demo's warehouse.

use std::time::Duration;

use anyhow::Result;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{client::Client, warehouse};

const TOP_UP_INTERVAL: Duration = Duration::from_secs(2);
const LOW_BATTERY_PERCENT: f64 = 30.0;

/// Keeps one task for each of the warehouse's robots under way. Never returns.
pub(super) async fn keep_busy(api: &Client, robot_count: usize) {
    loop {
        if let Err(error) = top_up(api, robot_count).await {
            tracing::debug!(%error, "no task was added");
        }
        sleep(TOP_UP_INTERVAL).await;
    }
}

async fn top_up(api: &Client, robot_count: usize) -> Result<()> {
    // The user may have activated another version since the last round.
    let map_id = warehouse::active_version(api).await?.unwrap_or_default();

    let tasks_path =
        format!("/tasks?mapVersionId={map_id}&status=queued,assigned,running,paused&limit=1000");
    let open_tasks = api.list(&tasks_path).await?;

    let points = api.list(&format!("/maps/{map_id}/points")).await?;
    let (chargers, stations): (Vec<Value>, Vec<Value>) = points
        .into_iter()
        .partition(|point| point["type"] == "CHARGE");

    let robots_path = format!("/robots?mapVersionId={map_id}&connected=true&limit=1000");
    let robots = api.list(&robots_path).await?;

    let is_charger_taken = open_tasks.iter().any(|task| task["taskType"] == "CHARGE");
    if !is_charger_taken && let Some(charger) = chargers.first() {
        for robot in robots.iter().filter(|robot| needs_charging(robot)) {
            queue_charging(api, &map_id, robot, charger).await?;
        }
    }

    let missing_task_count = robot_count.saturating_sub(open_tasks.len());
    for _ in 0..missing_task_count {
        queue_random_transport(api, &map_id, &stations).await?;
    }
    Ok(())
}

/// A battery whose level is not known counts as low.
fn needs_charging(robot: &Value) -> bool {
    robot["battery"]
        .as_f64()
        .is_none_or(|percent| percent < LOW_BATTERY_PERCENT)
}

async fn queue_charging(api: &Client, map_id: &str, robot: &Value, charger: &Value) -> Result<()> {
    let task = json!({
        "taskType": "CHARGE",
        "robotId": robot["robotId"],
        "priority": 1,
        "mapVersionId": map_id,
        "parameters": {"pointId": charger["pointId"]},
    });
    api.post("/tasks", task).await?;
    Ok(())
}

async fn queue_random_transport(api: &Client, map_id: &str, stations: &[Value]) -> Result<()> {
    let end_ids: Vec<&Value> = stations
        .sample(&mut rand::rng(), 2)
        .map(|station| &station["pointId"])
        .collect();
    let task = json!({
        "taskType": "PICK_DROP",
        "mapVersionId": map_id,
        "parameters": {"fromPointId": end_ids.first(), "toPointId": end_ids.last()},
    });
    api.post("/tasks", task).await?;
    Ok(())
}
