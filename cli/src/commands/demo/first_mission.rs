//! The demo's first mission, which is taught, nested in another, and run. Each step looks for what
//! an earlier start left, so a demo that was interrupted carries on.

use anyhow::{Context, Result, ensure};
use retrace_domain::DateTime;
use serde_json::{Value, json};

use super::{
    client::{Client, text_field},
    teaching::{self, Point},
};
use crate::output::print_line;

pub(super) const TAUGHT_ROBOT: &str = "sim-001";
const TAUGHT_MISSION: &str = "Fetch a tote";
const OUTER_MISSION: &str = "Fetch and return";

const POINTS: [Point; 3] = [
    Point {
        label: "approach",
        x: 1.5,
        y: 0.0,
        heading_rad: 0.0,
        hoist_mm: 0.0,
        grip: "OPEN",
    },
    Point {
        label: "pick",
        x: 2.5,
        y: 0.0,
        heading_rad: 0.0,
        hoist_mm: 300.0,
        grip: "CLOSE",
    },
    Point {
        label: "carry",
        x: 4.0,
        y: 1.0,
        heading_rad: 0.0,
        hoist_mm: 150.0,
        grip: "CLOSE",
    },
];

/// Has the robot `runner` run the mission, unless anything was ever run here.
pub(super) async fn run_once(api: &Client, runner: &str) -> Result<()> {
    let executions = api.list("/executions?limit=1").await?;
    if !executions.is_empty() {
        return print_line("The demo's missions and their history are here from an earlier start.");
    }

    for robot_id in [TAUGHT_ROBOT, runner] {
        api.wait_until(&format!("/robots/{robot_id}"), &is_connected_and_located)
            .await?;
    }

    let taught_id = match find_and_publish(api, TAUGHT_MISSION).await? {
        Some(id) => id,
        None => create_taught_mission(api).await?,
    };
    let outer_id = match find_and_publish(api, OUTER_MISSION).await? {
        Some(id) => id,
        None => create_outer_mission(api, &taught_id).await?,
    };

    print_estimate(api, &outer_id, runner).await?;
    execute(api, &outer_id, runner).await
}

fn is_connected_and_located(robot: &Value) -> bool {
    robot["connected"] == true && robot["x"].is_number()
}

/// Returns the id of the mission with this name, and publishes it if that is still to do.
async fn find_and_publish(api: &Client, name: &str) -> Result<Option<String>> {
    let missions = api.list(&format!("/missions?name={name}")).await?;
    let Some(mission) = missions.iter().find(|mission| mission["name"] == name) else {
        return Ok(None);
    };

    let id = text_field(mission, "missionId");
    if mission["publishedVersion"].is_null() {
        api.post_empty(&format!("/missions/{id}/publish")).await?;
    }
    Ok(Some(id.to_owned()))
}

async fn create_taught_mission(api: &Client) -> Result<String> {
    teaching::teach(
        api,
        TAUGHT_ROBOT,
        &POINTS,
        json!({"missionName": TAUGHT_MISSION}),
    )
    .await?;
    print_line(format_args!(
        "Saved the points as \"{TAUGHT_MISSION}\", and published it."
    ))?;

    let id = find_and_publish(api, TAUGHT_MISSION).await?;
    id.context("the mission is gone")
}

async fn create_outer_mission(api: &Client, taught_id: &str) -> Result<String> {
    let steps = json!([
        {
            "stepId": "fetch",
            "type": "missionRef",
            "payload": {"missionId": taught_id, "version": 1},
        },
        {"stepId": "lower", "type": "hoist", "payload": {"targetMm": 0}},
        {"stepId": "return", "type": "moveToPoint", "payload": {"x": 0, "y": 2}},
    ]);
    api.post("/missions", json!({"name": OUTER_MISSION, "steps": steps}))
        .await?;
    print_line(format_args!(
        "Nested it in \"{OUTER_MISSION}\", and published that."
    ))?;

    let id = find_and_publish(api, OUTER_MISSION).await?;
    id.context("the mission is gone")
}

async fn print_estimate(api: &Client, mission_id: &str, runner: &str) -> Result<()> {
    let path = format!("/missions/{mission_id}/dry-run");
    let dry_run = api.post(&path, json!({"robotId": runner})).await?;
    let seconds = dry_run["totalSeconds"].as_f64().unwrap_or(0.0);
    print_line(format_args!(
        "Running it on {runner}. The dry run expects {seconds:.1} s."
    ))
}

async fn execute(api: &Client, mission_id: &str, runner: &str) -> Result<()> {
    let request = json!({"missionId": mission_id, "robotId": runner});
    let execution = api.post("/executions", request).await?;
    let id = text_field(&execution, "executionId");

    let has_ended = |execution: &Value| !execution["finishedAt"].is_null();
    let ended = api
        .wait_until(&format!("/executions/{id}"), &has_ended)
        .await?;
    ensure!(
        ended["status"] == "DONE",
        "the run ended {}: {}",
        ended["status"],
        ended["errorMessage"]
    );

    let finished_at: DateTime = text_field(&ended, "finishedAt").parse()?;
    let started_at: DateTime = text_field(&ended, "startedAt").parse()?;
    let seconds = (finished_at - started_at).as_seconds_f64();
    print_line(format_args!(
        "The execution is DONE after {seconds:.1} s. \
         To see why each thing happened: retrace trace {id}"
    ))
}
