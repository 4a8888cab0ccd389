//! What users have stored keeps opening: backups, and the databases of earlier versions.

use std::path::Path;

use tokio::process::Command;

use crate::harness::*;

async fn back_up(node: &Node, dump: &Path) {
    let mut pg_dump = Command::new("pg_dump");
    pg_dump
        .args(["--format=custom", &node.database_url(), "--file"])
        .arg(dump);
    output_of(&mut pg_dump).await;
}

/// Restores a `pg_dump` file into a new database of `host`'s Postgres, starts a node on that, and
/// checks its log and its projections.
async fn restore(host: &Node, dump: &Path) -> Node {
    let database = host.spare_database().await;
    let mut pg_restore = Command::new("pg_restore");
    pg_restore
        .args(["--no-owner", "--single-transaction", "--dbname", &database])
        .arg(dump);
    output_of(&mut pg_restore).await;

    // Nothing may expire, because a fixture's open work gets older with every run.
    let node = Node::with(&[
        "--database-url",
        &database,
        "--telemetry-retention=forever",
        "--task-lifetime=99y",
        "--robot-lost-timeout=99y",
    ])
    .await;

    host.cli_ok(&["log", "verify", "--database-url", &database])
        .await;
    host.cli_ok(&["projections", "check", "--database-url", &database])
        .await;
    node
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_with_its_logins_and_takes_commands() {
    let node = Node::start().await;
    node.mission("Before", json!([wait_step(1.0)])).await;
    let missions_at_backup = node.items("/missions").await;
    let dump = node.folder.path().join("backup.dump");
    back_up(&node, &dump).await;
    node.mission("After", json!([wait_step(1.0)])).await;

    let copy = restore(&node, &dump).await;

    assert_eq!(copy.items("/missions").await, missions_at_backup);

    // The name from before the backup is taken, whatever its case, and the later one is free.
    copy.try_post("/missions", json!({"name": "before"}))
        .await
        .refused(409, "name_taken");
    copy.mission("After", json!([wait_step(1.0)])).await;
}

/// The fixture is what `retrace demo --exit` stored in the first format. Never make it anew: add
/// one for each later format.
#[tokio::test]
async fn a_database_in_the_first_format_opens_whole() {
    let host = Node::start().await;
    let dump = repository().join("tests/fixtures/format-1.dump");

    let node = restore(&host, &dump).await;

    let missions = node.items("/missions").await;
    assert_has(
        &json!(missions),
        json!([{"name": "Fetch a tote"}, {"name": "Fetch and return"}]),
    );
    let executions = node.items("/executions").await;
    assert_has(
        &json!(executions),
        json!([{"status": "DONE", "robotId": "sim-002"}]),
    );
    let events = node.items("/events?limit=1000").await;
    assert!(events.len() >= 61);
}

/// The fixture was stored in the first format while `r1` drove to B, with a task for it queued
/// behind that, one for any robot, and a hold on node 3,1.
#[tokio::test]
async fn open_work_in_the_first_format_carries_on() {
    let host = Node::start().await;
    let dump = repository().join("tests/fixtures/format-1-open-work.dump");

    let node = restore(&host, &dump).await;

    let tasks = node.items("/tasks").await;
    assert_has(
        &json!(tasks),
        json!([{"status": "RUNNING"}, {"status": "QUEUED"}, {"status": "QUEUED"}]),
    );
    let holds = node.items("/traffic/holds").await;
    assert_has(
        &json!(holds),
        json!([{"reason": "a spill", "releasedAt": null}]),
    );

    // The robot reports from B that the task which was running is done.
    let running = &tasks[0];
    let mut robot = WireRobot::connect_at(&node, "r1", (6.0, 0.0)).await;
    robot
        .say("task.done", json!({"taskId": running["taskId"]}))
        .await;
    assert_completes(&node, running).await;
    robot.fall_silent();
    drop(robot);

    // Our runtime takes its place, and drives the tasks that were queued.
    let _runtime = node
        .run_robot(json!({"robotId": "r1", "startPose": {"x": 6, "y": 0}}))
        .await;
    for queued in &tasks[1..] {
        assert_completes(&node, queued).await;
    }
}

async fn assert_completes(node: &Node, task: &Value) {
    let path = format!("/tasks/{}", id_of(task, "taskId"));
    assert_eq!(node.ended(&path).await["status"], "COMPLETED");
}
