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

/// Restores a `pg_dump` file into a new database of `host`'s Postgres, and returns its URL.
async fn restore_database(host: &Node, dump: &Path) -> String {
    let database = host.spare_database().await;
    let mut pg_restore = Command::new("pg_restore");
    pg_restore
        .args(["--no-owner", "--single-transaction", "--dbname", &database])
        .arg(dump);
    output_of(&mut pg_restore).await;
    database
}

/// Starts a node on a restored database, and checks its log and its projections.
async fn restore(host: &Node, dump: &Path) -> Node {
    let database = restore_database(host, dump).await;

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

    let throughput = node.get("/reports/throughput").await;
    assert_eq!(throughput["total"]["completed"], 1);
    let utilisation = node.get("/reports/utilisation").await;
    assert!(utilisation["unknown"]["what"].is_string(), "{utilisation}");
    assert!(utilisation["total"]["unknownSeconds"].as_f64() > Some(0.0));
    let publications = node.items("/audit?actor=admin&action=publishMission").await;
    assert_eq!(publications[0]["actorUsername"], "admin");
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

/// Adds a field to each object in the JSON that has fields of ours, as a newer node might.
fn add_unknown_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_unknown_fields),
        Value::Object(fields) => {
            fields.values_mut().for_each(add_unknown_fields);
            // An object with one key may name a variant, such as the type of an event.
            if fields.len() > 1 {
                fields.insert("addedLater".into(), json!({"by": "a newer node"}));
            }
        }
        _ => {}
    }
}

/// The log's hashes no longer fit afterwards, which nothing but a verification looks at.
async fn rewrite_as_a_newer_node_would(database_url: &str) {
    let database = sqlx::PgPool::connect(database_url).await.unwrap();
    let unguard = sqlx::raw_sql("ALTER TABLE events DISABLE TRIGGER append_only");
    unguard.execute(&database).await.unwrap();

    let events: Vec<(i64, Value)> = sqlx::query_as("SELECT position, payload FROM events")
        .fetch_all(&database)
        .await
        .unwrap();
    for (position, mut payload) in events {
        add_unknown_fields(&mut payload);
        let update = sqlx::query("UPDATE events SET payload = $2::json WHERE position = $1");
        update
            .bind(position)
            .bind(payload)
            .execute(&database)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn released_data_opens_with_fields_that_a_newer_node_has_added() {
    let host = Node::start().await;
    let lists = [
        "/missions",
        "/executions",
        "/tasks",
        "/teach/sessions",
        "/maps",
        "/robots",
    ];

    for fixture in ["format-1.dump", "format-1-open-work.dump"] {
        let dump = repository().join("tests/fixtures").join(fixture);
        let database = restore_database(&host, &dump).await;
        rewrite_as_a_newer_node_would(&database).await;

        let rebuild = ["projections", "rebuild", "--database-url", &database];
        host.cli_ok(&rebuild).await;
        let node = Node::with(&["--database-url", &database]).await;
        node.until_readiness(json!({"ready": true})).await;

        let mut item_count = 0;
        for list in lists {
            item_count += node.items(list).await.len();
        }
        assert!(item_count >= 5, "{fixture}: {item_count}");
        // Fleet control has read its working set, or no robot would come online.
        WireRobot::connect(&node, "newcomer").await;
    }
}
