//! Teaches one pick at one shelf, and makes it the pick of every shelf. Each step looks for what an
//! earlier start left, so a demo that was interrupted carries on.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    client::{Client, text_field},
    teaching::{self, Point},
    warehouse,
};
use crate::output::print_line;

const MISSION: &str = "Pick from a shelf";
/// How far the robot drives in under a shelf.
const REACH_METERS: f64 = 0.4;

pub(super) async fn teach_once(api: &Client, map_id: &str, robot_id: &str) -> Result<()> {
    let shelves = warehouse::shelves(api, map_id).await?;
    let Some(first_shelf) = shelves
        .first()
        .filter(|shelf| shelf["pickMission"].is_null())
    else {
        return Ok(());
    };

    let missions = api.list(&format!("/missions?name={MISSION}")).await?;
    let mission = match missions
        .into_iter()
        .find(|mission| mission["name"] == MISSION)
    {
        Some(mission) => mission,
        None => teach_at(api, robot_id, first_shelf).await?,
    };
    if mission["publishedVersion"].is_null() {
        publish_for_any_height(api, &mission, first_shelf).await?;
    }

    use_at_every_shelf(api, map_id, &shelves, &mission).await?;
    print_line(format_args!(
        "\"{MISSION}\" now picks at all {} shelves, each at its own height.",
        shelves.len()
    ))
}

async fn teach_at(api: &Client, robot_id: &str, shelf: &Value) -> Result<Value> {
    teaching::stop_earlier_sessions(api, robot_id).await?;
    drive_to(api, robot_id, shelf).await?;

    let number = |value: &Value| value.as_f64().context("the shelf lacks a number");
    let in_front = Point {
        label: "lift in front of the shelf",
        x: number(&shelf["x"])?,
        y: number(&shelf["y"])?,
        heading_rad: number(&shelf["headingRad"])?,
        hoist_mm: number(&shelf["metadata"]["heightMm"])?,
        grip: "OPEN",
    };
    let inside = Point {
        label: "take the tote",
        y: in_front.y + REACH_METERS,
        grip: "CLOSE",
        ..in_front
    };
    let outside = Point {
        label: "back out and lower",
        hoist_mm: 0.0,
        grip: "CLOSE",
        ..in_front
    };

    let options = json!({"missionName": MISSION, "relativeTo": shelf["name"]});
    teaching::teach(api, robot_id, &[in_front, inside, outside], options).await
}

async fn drive_to(api: &Client, robot_id: &str, shelf: &Value) -> Result<()> {
    let request = json!({
        "taskType": "GO_TO_POINT",
        "robotId": robot_id,
        "parameters": {"pointId": shelf["pointId"]},
    });
    let task = api.post("/tasks", request).await?;

    let path = format!("/tasks/{}", text_field(&task, "taskId"));
    let ended = api
        .wait_until(&path, &|task| !task["finishedAt"].is_null())
        .await?;
    ensure!(
        ended["status"] == "COMPLETED",
        "{robot_id} did not reach the shelf: {}",
        ended["errorMessage"]
    );
    Ok(())
}

/// Wherever a step has the height of the shelf that it was taught at, it gets that of its station.
async fn publish_for_any_height(api: &Client, mission: &Value, taught_at: &Value) -> Result<()> {
    let taught_mm = taught_at["metadata"]["heightMm"]
        .as_f64()
        .unwrap_or_default();
    let is_taught_height = |value: &&mut Value| {
        value
            .as_f64()
            .is_some_and(|mm| (mm - taught_mm).abs() < 1.0)
    };

    let mut steps = mission["steps"].as_array().cloned().unwrap_or_default();
    for step in &mut steps {
        let fields: &[&str] = match text_field(step, "type") {
            "hoist" => &["/payload/targetMm", "/verification/expected/hoistMm"],
            _ => &["/verification/expected/hoistMm"],
        };
        for field in fields {
            if let Some(height) = step.pointer_mut(field).filter(is_taught_height) {
                *height = json!({"param": "station.heightMm"});
            }
        }
    }

    let path = format!("/missions/{}", text_field(mission, "missionId"));
    api.put(&format!("{path}/draft"), json!({"steps": steps}))
        .await?;
    api.post_empty(&format!("{path}/publish")).await?;
    Ok(())
}

async fn use_at_every_shelf(
    api: &Client,
    map_id: &str,
    shelves: &[Value],
    mission: &Value,
) -> Result<()> {
    let summary = json!({"changeSummary": "The shelves have a taught pick"});
    let draft = api.post(&format!("/maps/{map_id}/clone"), summary).await?;
    let draft_path = format!("/maps/{}", text_field(&draft, "mapVersionId"));

    for shelf in shelves {
        let mut changed = shelf.clone();
        changed["mapVersionId"] = draft["mapVersionId"].clone();
        changed["pickMission"] = json!({"missionId": mission["missionId"], "version": 1});
        let path = format!("{draft_path}/points/{}", text_field(shelf, "pointId"));
        api.put(&path, changed).await?;
    }

    api.post_empty(&format!("{draft_path}/publish")).await?;
    api.post_empty(&format!("{draft_path}/activate")).await?;
    Ok(())
}
