//! Teaches a robot to fetch a tote, as an operator would: drive to a point, record it, and save
//! the points as a mission.

use anyhow::Result;
use serde_json::{Value, json};

use super::client::{Client, text_field};
use crate::output::print_line;

/// The robot that is taught.
pub(super) const ROBOT: &str = "sim-001";

/// How near a reading must be to its target, in the reading's own unit.
const TOLERANCE: f64 = 0.02;

struct Point {
    label: &'static str,
    x: f64,
    y: f64,
    hoist_mm: f64,
    grip: &'static str,
}

const POINTS: [Point; 3] = [
    Point {
        label: "approach",
        x: 1.5,
        y: 0.0,
        hoist_mm: 0.0,
        grip: "OPEN",
    },
    Point {
        label: "pick",
        x: 2.5,
        y: 0.0,
        hoist_mm: 300.0,
        grip: "CLOSE",
    },
    Point {
        label: "carry",
        x: 4.0,
        y: 1.0,
        hoist_mm: 150.0,
        grip: "CLOSE",
    },
];

pub(super) async fn teach(api: &Client, mission_name: &str) -> Result<()> {
    stop_earlier_sessions(api).await?;

    let session = api
        .post("/teach/sessions", json!({"robotId": ROBOT}))
        .await?;
    let session_path = path_of(&session);
    api.post_empty(&format!("{session_path}/start")).await?;

    print_line(format_args!("Teaching {ROBOT}:"))?;
    for point in &POINTS {
        move_to(api, &session_path, point).await?;
        record(api, &session_path, point).await?;
    }

    api.post_empty(&format!("{session_path}/stop")).await?;
    let options = json!({"missionName": mission_name});
    api.post(&format!("{session_path}/save-mission"), options)
        .await?;
    Ok(())
}

/// A demo that was interrupted may have left one open.
async fn stop_earlier_sessions(api: &Client) -> Result<()> {
    let sessions = api
        .list(&format!("/teach/sessions?robotId={ROBOT}"))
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
async fn move_to(api: &Client, session_path: &str, point: &Point) -> Result<()> {
    let drive = json!({"action": "goToPose", "x": point.x, "y": point.y, "headingRad": 0});
    api.post(&format!("{session_path}/control"), drive).await?;

    let hoist = json!({"target": point.hoist_mm});
    api.post(&format!("/robots/{ROBOT}/commands/hoist"), hoist)
        .await?;

    let grip = json!({"state": point.grip});
    api.post(&format!("/robots/{ROBOT}/commands/grip"), grip)
        .await?;

    let has_arrived = |state: &Value| is_at_rest(state) && is_at(state, point);
    api.wait_until(&format!("/robots/{ROBOT}/state"), &has_arrived)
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
        && is_near(&state["pose"]["headingRad"], 0.0)
        && is_near(&state["actuators"]["hoistPosition"], point.hoist_mm)
}

fn is_near(reading: &Value, target: f64) -> bool {
    reading
        .as_f64()
        .is_some_and(|reading| (reading - target).abs() < TOLERANCE)
}
