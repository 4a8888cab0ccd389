//! `retrace backup` and `retrace restore`.

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc};

use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::harness::*;

fn path_in(folder: &TempDir, name: &str) -> String {
    folder.path().join(name).to_str().unwrap().to_owned()
}

async fn head_of(node: &Node, command: &[&str]) -> String {
    let printed = node.cli_ok(&[command, &["--json"]].concat()).await;
    id_of(&printed.parse().unwrap(), "head")
}

#[tokio::test]
async fn a_serving_demo_is_backed_up_wiped_and_restored_with_its_head_and_its_users() {
    let backups = TempDir::new().unwrap();
    let file = path_in(&backups, "demo.backup");
    let mut demo = Node::within(Arc::new(TempDir::new().unwrap()), "demo", &[]).await;
    let (_, operator) = demo.user("operator", "Operator").await;

    let head = head_of(&demo, &["backup", &file]).await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    demo.process.stop(Signal::SIGINT);
    fs::remove_dir_all(demo.folder.path()).unwrap();

    assert_eq!(head_of(&demo, &["restore", &file]).await, head);
    assert_eq!(head_of(&demo, &["log", "verify"]).await, head);
    demo.cli_ok(&["projections", "check"]).await;

    // Both a password and a login from before the backup work.
    let restored = Node::within(demo.folder.clone(), "serve", &[]).await;
    Api::log_in(&restored.url, "operator", PASSWORD).await;
    let earlier_login = Api {
        url: restored.url.clone(),
        ..operator
    };
    assert_eq!(earlier_login.items("/missions?name=Fetch").await.len(), 2);
}

#[tokio::test]
async fn nothing_is_overwritten_unasked_or_by_a_damaged_file() {
    let backups = TempDir::new().unwrap();
    let file = path_in(&backups, "site.backup");
    let mut node = Node::start().await;
    node.draft("Before", json!([])).await;
    node.cli_ok(&["backup", &file]).await;
    node.draft("After", json!([])).await;

    let assert_refused = async |node: &Node, command: &[&str], cause: &str| {
        let (code, printed) = node.cli(command).await;
        assert_eq!(code, 1, "{command:?}");
        assert!(printed.contains(cause), "{printed}");
    };
    assert_refused(&node, &["backup", &file], "give --replace").await;
    assert_refused(&node, &["restore", &file, "--replace"], "stop it first").await;

    node.process.stop(Signal::SIGINT);
    let head = head_of(&node, &["log", "verify"]).await;
    let cut_off = path_in(&backups, "cut.backup");
    let bytes = fs::read(&file).unwrap();
    fs::write(&cut_off, &bytes[..bytes.len() - 20]).unwrap();
    let export = path_in(&backups, "history.jsonl");
    node.cli_ok(&["log", "export", &export]).await;

    assert_refused(&node, &["restore", &file], "give --replace").await;
    assert_refused(&node, &["restore", &cut_off, "--replace"], "error").await;
    assert_refused(&node, &["restore", &export, "--replace"], "log import").await;
    assert_eq!(head_of(&node, &["log", "verify"]).await, head);

    node.cli_ok(&["restore", &file, "--replace"]).await;
    node.resume();
    let missions = node.items("/missions").await;
    assert_has(&json!(missions), json!([{"name": "Before"}]));
    node.draft("After", json!([])).await;
}

#[tokio::test]
async fn a_log_that_was_tampered_with_gives_no_backup() {
    let backups = TempDir::new().unwrap();
    let node = Node::start().await;
    node.sql(
        "ALTER TABLE events DISABLE TRIGGER append_only; \
         UPDATE events SET event_version = '9' WHERE position = 1",
    )
    .await;

    let (code, printed) = node.cli(&["backup", &path_in(&backups, "a")]).await;

    assert_eq!(code, 1);
    assert!(printed.contains("events, position 1"), "{printed}");
    assert_eq!(fs::read_dir(backups.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn work_that_was_open_is_held_until_an_admin_releases_it() {
    let backups = TempDir::new().unwrap();
    let file = path_in(&backups, "site.backup");
    let mut node = Node::start().await;
    let (_, operator) = node.user("operator", "Operator").await;
    let site = Site::import(&node, grid(&["A.......B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;

    // At the backup, one task is under way and two are queued. A hold keeps it so.
    let hold = site.hold(&node, "nodeId", "6,0").await;
    let running = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;
    node.until(&running, json!({"status": "RUNNING"})).await;
    let queued = site.task(&node, None, "GO_TO_POINT", &["A"]).await;
    let unwanted = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    node.cli_ok(&["backup", &file]).await;
    node.process.stop(Signal::SIGINT);
    node.cli_ok(&["restore", &file, "--replace"]).await;
    node.resume();

    let held = json!({"held": true, "waitingReason": {"code": "held_after_restore"}});
    assert_eq!(node.until(&running, held.clone()).await["status"], "PAUSED");
    assert_eq!(node.until(&queued, held).await["status"], "QUEUED");
    assert_eq!(node.items("/tasks?held=true").await.len(), 3);
    node.call("DELETE", &hold, Value::Null).await.ok();

    // An operator may cancel held work, and may not let it go on.
    operator
        .try_post(&format!("{running}/control"), json!({"action": "RESUME"}))
        .await
        .refused(409, "task_held");
    operator
        .try_post("/tasks/release", Value::Null)
        .await
        .refused(403, "forbidden");
    let cancel = json!({"action": "CANCEL"});
    operator.post(&format!("{unwanted}/control"), cancel).await;

    node.post(&format!("{running}/release"), Value::Null).await;
    assert_eq!(node.ended(&running).await["status"], "COMPLETED");

    // The robot is free and takes new work, while the queued task is still held.
    let new = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    assert_eq!(node.ended(&new).await["status"], "COMPLETED");
    assert_has(
        &node.get(&queued).await,
        json!({"status": "QUEUED", "held": true}),
    );

    let released = node.post("/tasks/release", Value::Null).await;
    assert_eq!(released, json!({"released": 1, "stillHeld": 0}));
    assert_eq!(node.ended(&queued).await["status"], "COMPLETED");
}
