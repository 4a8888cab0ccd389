//! What users have stored keeps opening: backups, and the databases of earlier versions.

use std::path::Path;

use tokio::process::Command;

use crate::harness::*;

/// A node on a new database of `host`'s Postgres, restored from a `pg_dump` file.
async fn restored(host: &Node, dump: &Path) -> Node {
    let database = host.spare_database().await;
    output_of(
        Command::new("pg_restore")
            .args(["--no-owner", "--single-transaction", "--dbname", &database])
            .arg(dump),
    )
    .await;
    // A fixture's open work gets older with every run.
    let for_good = [
        "--telemetry-retention=forever",
        "--task-lifetime=99y",
        "--robot-lost-timeout=99y",
    ];
    let node = Node::with(&[&["--database-url", &database], &for_good[..]].concat()).await;
    for check in [["log", "verify"], ["projections", "check"]] {
        host.cli_ok(&[check[0], check[1], "--database-url", &database])
            .await;
    }
    node
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_with_its_logins_and_takes_commands() {
    let node = Node::start().await;
    node.mission("Before", json!([wait_step(1.0)])).await;
    let (dump, missions) = (
        node.folder.path().join("backup.dump"),
        node.items("/missions").await,
    );
    output_of(
        Command::new("pg_dump")
            .args(["--format=custom", &node.database_url(), "--file"])
            .arg(&dump),
    )
    .await;
    node.mission("After", json!([wait_step(1.0)])).await;

    let copy = restored(&node, &dump).await;
    assert_eq!(copy.items("/missions").await, missions);
    copy.try_post("/missions", json!({"name": "before"}))
        .await
        .refused(409, "name_taken");
    copy.mission("After", json!([wait_step(1.0)])).await;
}

/// The fixture is what `retrace demo --exit` stored in the first format. Never make it anew: add one for each later format.
#[tokio::test]
async fn a_database_in_the_first_format_opens_whole() {
    let host = Node::start().await;
    let node = restored(&host, &repository().join("tests/fixtures/format-1.dump")).await;
    assert_has(
        &json!(node.items("/missions").await),
        json!([{"name": "Fetch a tote"}, {"name": "Fetch and return"}]),
    );
    assert_has(
        &json!(node.items("/executions").await),
        json!([{"status": "DONE", "robotId": "sim-002"}]),
    );
    assert!(node.items("/events?limit=1000").await.len() >= 61);
}

/// The fixture was stored in the first format while `r1` drove to B, with a task for it queued behind that, one for any
/// robot, and a hold on node 3,1.
#[tokio::test]
async fn open_work_in_the_first_format_carries_on() {
    let host = Node::start().await;
    let node = restored(
        &host,
        &repository().join("tests/fixtures/format-1-open-work.dump"),
    )
    .await;
    let tasks = node.items("/tasks").await;
    assert_has(
        &json!(tasks),
        json!([{"status": "RUNNING"}, {"status": "QUEUED"}, {"status": "QUEUED"}]),
    );
    assert_has(
        &json!(node.items("/traffic/holds").await),
        json!([{"reason": "a spill", "releasedAt": null}]),
    );

    let mut robot = WireRobot::connect_at(&node, "r1", (6.0, 0.0)).await;
    robot
        .say("task.done", json!({"taskId": tasks[0]["taskId"]}))
        .await;
    assert_eq!(
        node.ended(&format!("/tasks/{}", id_of(&tasks[0], "taskId")))
            .await["status"],
        "COMPLETED"
    );
    robot.fall_silent();
    drop(robot);

    let _runtime = node
        .run_robot(json!({"robotId": "r1", "startPose": {"x": 6, "y": 0}}))
        .await;
    for task in &tasks[1..] {
        assert_eq!(
            node.ended(&format!("/tasks/{}", id_of(task, "taskId")))
                .await["status"],
            "COMPLETED"
        );
    }
}
