//! The viewers that people open an MCAP export with can read the schema of each channel.

use std::fs;

use retrace_contracts::{Dialect, Subject, classic, v1};
use tokio::process::Command;

use crate::harness::*;

/// A subject for each kind of message that a robot sends, and for one that nobody knows.
fn subjects_of(robot_id: &str) -> Vec<String> {
    let dialects = [
        (Dialect::V1, v1::FromRobot::KINDS),
        (Dialect::Classic, classic::FromRobot::KINDS),
        (Dialect::Classic, &["telemetry.unheard_of"]),
    ];
    let mut subjects = Vec::new();
    for (dialect, kinds) in dialects {
        for kind in kinds {
            let subject = Subject {
                dialect,
                kind,
                robot_id,
            };
            subjects.push(subject.to_string());
        }
    }
    subjects
}

#[tokio::test]
async fn every_channel_passes_the_schema_parser_of_the_viewers() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["A.B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;

    // A task adds what we send. Whatever else comes on a subject is stored, and gets its channel.
    let task = site.task(&node, None, "PICK_DROP", &["A", "B"]).await;
    node.ended(&task).await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    let subjects = subjects_of("r1");
    for subject in &subjects {
        tap.publish(subject, "{}").await;
    }
    tap.sync().await;
    node.until_ingested().await;

    let mcap_file = node.folder.path().join("r1.mcap");
    let output = ["--output", mcap_file.to_str().unwrap()];
    node.cli_ok(&[&["replay", "--robot=r1"], &output[..]].concat())
        .await;
    let reader = repository().join("tests/clients/read_mcap.py");
    let printed = output_of(python_tool("python").arg(reader).arg(mcap_file)).await;
    let schemas = printed.parse::<Value>().unwrap()["schemas"].take();
    let schemas_file = node.folder.path().join("schemas.json");
    fs::write(&schemas_file, schemas.to_string()).unwrap();

    let parser = repository().join("tests/clients/viewer_schemas.js");
    let parsed = output_of(Command::new("node").arg(parser).arg(schemas_file)).await;

    assert!(parsed.trim().parse::<usize>().unwrap() > subjects.len());
    // A field that may be null is still there to be plotted.
    let status = &schemas["robots.status.r1"]["properties"]["payload"]["properties"];
    assert_eq!(status["batteryPercent"], json!({"type": "number"}));
}
