//! Teaches a robot as an operator would: drive to a point, record it, and save the points as a
//! mission.

use anyhow::Result;
use serde_json::{Value, json};

use super::client::{Client, text_field};
use crate::output::print_line;

/// How near a reading must be to its target, in the reading's own unit.
const TOLERANCE: f64 = 0.02;

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) label: &'static str,
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) heading_rad: f64,
    pub(super) hoist_mm: f64,
    pub(super) grip: &'static str,
}

/// Returns the mission that `save_options` have made.
pub(super) async fn teach(
    api: &Client,
    robot_id: &str,
    points: &[Point],
    save_options: Value,
) -> Result<Value> {
    stop_earlier_sessions(api, robot_id).await?;

    let session = api
        .post("/teach/sessions", json!({"robotId": robot_id}))
        .await?;
    let session_path = path_of(&session);
    api.post_empty(&format!("{session_path}/start")).await?;

    print_line(format_args!("Teaching {robot_id}:"))?;
    for point in points {
        move_to(api, robot_id, &session_path, point).await?;
        record(api, &session_path, point).await?;
    }

    api.post_empty(&format!("{session_path}/stop")).await?;
    api.post(&format!("{session_path}/save-mission"), save_options)
        .await
}

/// A demo that was interrupted may have left one open.
pub(super) async fn stop_earlier_sessions(api: &Client, robot_id: &str) -> Result<()> {
    let sessions = api
        .list(&format!("/teach/sessions?robotId={robot_id}"))
        .await?;
    for session in &sessions {
        let session_path = path_of(session);
        api.post_empty(&format!("{session_path}/stop")).await?;
    }
    Ok(())
}

fn path_of(session: &Value) -> String {
    format!("/teach/sessions/{}", text_field(session, "teachSessionId"))
}

/// Returns when the robot is at rest at the point.
async fn move_to(api: &Client, robot_id: &str, session_path: &str, point: &Point) -> Result<()> {
    let drive =
        json!({"action": "goToPose", "x": point.x, "y": point.y, "headingRad": point.heading_rad});
    api.post(&format!("{session_path}/control"), drive).await?;

    let hoist = json!({"target": point.hoist_mm});
    api.post(&format!("/robots/{robot_id}/commands/hoist"), hoist)
        .await?;

    let grip = json!({"state": point.grip});
    api.post(&format!("/robots/{robot_id}/commands/grip"), grip)
        .await?;

    let has_arrived = |state: &Value| is_at_rest(state) && is_at(state, point);
    api.wait_until(&format!("/robots/{robot_id}/state"), &has_arrived)
        .await?;
    Ok(())
}

async fn record(api: &Client, session_path: &str, point: &Point) -> Result<()> {
    let request = json!({"label": point.label});
    api.post(&format!("{session_path}/points"), request).await?;
    print_line(format_args!(
        "  recorded \"{}\" at ({}, {}), with the hoist at {} mm",
        point.label, point.x, point.y, point.hoist_mm
    ))
}

fn is_at_rest(state: &Value) -> bool {
    let Some(motors) = state["motors"].as_array() else {
        return false;
    };
    motors.iter().all(|motor| motor["state"] == "OFF")
}

fn is_at(state: &Value, point: &Point) -> bool {
    is_near(&state["pose"]["x"], point.x)
        && is_near(&state["pose"]["headingRad"], point.heading_rad)
        && is_near(&state["pose"]["y"], point.y)
        && is_near(&state["actuators"]["hoistPosition"], point.hoist_mm)
}

fn is_near(reading: &Value, target: f64) -> bool {
    reading
        .as_f64()
        .is_some_and(|reading| (reading - target).abs() < TOLERANCE)
}
