//! A steady flow of tasks in the demo's warehouse.

use std::time::Duration;

use anyhow::Result;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    client::{Client, text_field},
    warehouse,
};

const TOP_UP_INTERVAL: Duration = Duration::from_secs(2);

/// Keeps one task for each of the warehouse's robots under way. Never returns.
pub(super) async fn keep_busy(api: &Client, robot_count: usize, vehicle_id: Option<&str>) {
    loop {
        if let Err(error) = top_up(api, robot_count, vehicle_id).await {
            tracing::debug!(%error, "no task was added");
        }
        sleep(TOP_UP_INTERVAL).await;
    }
}

async fn top_up(api: &Client, robot_count: usize, vehicle_id: Option<&str>) -> Result<()> {
    // The user may have activated another version since the last round.
    let map_id = warehouse::active_version(api).await?.unwrap_or_default();

    let tasks_path =
        format!("/tasks?mapVersionId={map_id}&status=queued,assigned,running,paused&limit=1000");
    let open_tasks = api.list(&tasks_path).await?;

    let orders = open_tasks.iter().filter(|task| task["origin"].is_null());
    let is_for_vehicle = |task: &&Value| vehicle_id.is_some_and(|id| task["robotId"] == id);
    let (of_vehicle, of_others): (Vec<&Value>, Vec<&Value>) = orders.partition(is_for_vehicle);
    let mut stations = api.list(&format!("/maps/{map_id}/points")).await?;
    stations.retain(|point| point["type"] == "PICK_DROP");

    deliver_stranded_loads(api, &map_id, &open_tasks).await?;

    let missing_task_count = robot_count.saturating_sub(of_others.len());
    for _ in 0..missing_task_count {
        queue_random_transport(api, &map_id, &stations, None).await?;
    }

    // The taught pick moves a hoist, which VDA 5050 can't, so the vehicle keeps to the docks.
    if vehicle_id.is_some() && of_vehicle.is_empty() {
        stations.retain(|point| point["metadata"]["heightMm"].is_null());
        queue_random_transport(api, &map_id, &stations, vehicle_id).await?;
    }
    Ok(())
}

/// A run of the demo that was ended in the middle of a transport leaves a load on its robot.
async fn deliver_stranded_loads(api: &Client, map_id: &str, open_tasks: &[Value]) -> Result<()> {
    for alert in api.list("/alerts?open=true&kind=load_stranded").await? {
        let task = api
            .get(&format!("/tasks/{}", text_field(&alert, "taskId")))
            .await?;
        let has_work = open_tasks
            .iter()
            .any(|open| open["robotId"] == alert["robotId"]);
        let is_from_a_restart = task["errorCode"] == "robot_restarted";
        if is_from_a_restart && !has_work {
            let delivery = json!({
                "taskType": "PICK_DROP",
                "robotId": alert["robotId"],
                "mapVersionId": map_id,
                "parameters": {"toPointId": task["parameters"]["toPointId"]},
            });
            api.post("/tasks", delivery).await?;
        }
    }
    Ok(())
}

async fn queue_random_transport(
    api: &Client,
    map_id: &str,
    stations: &[Value],
    robot_id: Option<&str>,
) -> Result<()> {
    let end_ids: Vec<&Value> = stations
        .sample(&mut rand::rng(), 2)
        .map(|station| &station["pointId"])
        .collect();
    let task = json!({
        "taskType": "PICK_DROP",
        "robotId": robot_id,
        "mapVersionId": map_id,
        "parameters": {"fromPointId": end_ids.first(), "toPointId": end_ids.last()},
    });
    api.post("/tasks", task).await?;
    Ok(())
}
