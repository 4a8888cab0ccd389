//! What users have stored keeps opening: backups, and the databases of earlier versions.

use std::path::Path;

use tokio::process::Command;

use crate::harness::*;

/// A node on a new database of `host`'s Postgres, restored from a `pg_dump` file.
async fn restored(host: &Node, dump: &Path) -> Node {
    let database = host.spare_database().await;
    output_of(Command::new("pg_restore").args(["--no-owner", "--single-transaction", "--dbname", &database]).arg(dump))
        .await;
    let node = Node::with(&["--database-url", &database, "--telemetry-retention=forever"]).await;
    for check in [["log", "verify"], ["projections", "check"]] {
        host.cli_ok(&[check[0], check[1], "--database-url", &database]).await;
    }
    node
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_with_its_logins_and_takes_commands() {
    let node = Node::start().await;
    node.mission("Before", json!([wait_step(1.0)])).await;
    let (dump, missions) = (node.folder.path().join("backup.dump"), node.items("/missions").await);
    output_of(Command::new("pg_dump").args(["--format=custom", &node.database_url(), "--file"]).arg(&dump)).await;
    node.mission("After", json!([wait_step(1.0)])).await;

    let copy = restored(&node, &dump).await;
    assert_eq!(copy.items("/missions").await, missions);
    copy.try_post("/missions", json!({"name": "before"})).await.refused(409, "name_taken");
    copy.mission("After", json!([wait_step(1.0)])).await;
}

/// The fixture is what `retrace demo --exit` stored in the first format. Never make it anew: add one for each later format.
#[tokio::test]
async fn a_database_in_the_first_format_opens_whole() {
    let host = Node::start().await;
    let node = restored(&host, &repository().join("tests/fixtures/format-1.dump")).await;
    assert_has(&json!(node.items("/missions").await), json!([{"name": "Fetch a tote"}, {"name": "Fetch and return"}]));
    assert_has(&json!(node.items("/executions").await), json!([{"status": "DONE", "robotId": "sim-002"}]));
    assert!(node.items("/events?limit=1000").await.len() >= 61);
}
