//! Read models are rebuilt from the log, on request or by themselves, while the node serves.

use std::cell::Cell;

use nix::sys::signal::Signal;

use super::scenario::{all_answers, assert_nothing_was_sent, node_after_a_run, tap_robot_subjects};
use crate::harness::*;

/// Waits for a condition on the status of the projection `missions`, which is the first listed.
async fn until_missions_projection(node: &Node, holds: impl Fn(&Value) -> bool) {
    node.until_that("/ops/projections", |list| holds(&list["items"][0]))
        .await;
}

fn is_live(status: &Value) -> bool {
    status["state"] == "LIVE"
}

#[tokio::test]
async fn a_rebuild_gives_the_same_answers_and_tells_no_robot() {
    let (node, _) = node_after_a_run().await;
    let answers_before = all_answers(&node).await;
    let tap = tap_robot_subjects(&node.nats_url()).await;

    // `check` finds both a row that is wrong and a row that is gone.
    let damage = "UPDATE read.missions SET state = replace(state, 'Drive', 'Wrong');
                  DELETE FROM read.executions";
    node.sql(damage).await;
    let (exit_code, printed) = node.cli(&["projections", "check"]).await;
    assert_eq!(exit_code, 1, "{printed}");
    assert!(printed.contains(": differs"), "{printed}");
    assert!(printed.contains(": missing"), "{printed}");

    // Two rebuilds at once both succeed.
    tokio::join!(
        node.cli_ok(&["projections", "rebuild"]),
        node.cli_ok(&["projections", "rebuild"])
    );

    assert_eq!(all_answers(&node).await, answers_before);
    node.cli_ok(&["projections", "check"]).await;
    assert_nothing_was_sent(&tap).await;
}

#[tokio::test]
async fn a_rebuild_under_load_fails_no_read() {
    let node = Node::start().await;
    let missions_created = Cell::new(0);
    let rebuilds_are_done = Cell::new(false);

    let keep_writing = async |writer: u32| {
        while !rebuilds_are_done.get() {
            let name = format!("{writer} {}", uuid::Uuid::now_v7());
            node.draft(&name, json!([])).await;
            missions_created.set(missions_created.get() + 1);
        }
    };
    // A read shows every mission that was acknowledged before it began.
    let keep_reading = async {
        while !rebuilds_are_done.get() {
            let acknowledged = missions_created.get();
            let listed = node.items("/missions?limit=1000").await;
            assert!(listed.len() >= acknowledged);
        }
    };
    let rebuilds = async {
        for _ in 0..3 {
            rebuild_missions_from_the_shell_and_the_api(&node).await;
        }
        rebuilds_are_done.set(true);
    };
    tokio::join!(keep_writing(0), keep_writing(1), keep_reading, rebuilds);

    node.cli_ok(&["projections", "check"]).await;
}

async fn rebuild_missions_from_the_shell_and_the_api(node: &Node) {
    node.cli_ok(&["projections", "rebuild", "missions"]).await;

    let answer = node
        .try_post("/ops/projections/missions/rebuild", Value::Null)
        .await;
    assert_eq!(answer.status, 202);
    until_missions_projection(node, is_live).await;

    node.cli_ok(&["projections", "check", "missions"]).await;
}

#[tokio::test]
async fn a_killed_or_outdated_projection_rebuilds_itself_and_a_bad_event_stops_only_its_own() {
    // This mission is event 2, after the admin. The read waits until it has been projected.
    let mut node = Node::start().await;
    node.draft("Kept", json!([])).await;
    node.items("/missions").await;

    the_node_finishes_a_rebuild_that_was_killed(&node).await;
    an_outdated_projection_is_rebuilt_at_the_start(&mut node).await;
    an_unknown_event_stops_only_its_own_projection(&node).await;
}

async fn the_node_finishes_a_rebuild_that_was_killed(node: &Node) {
    // While a reader holds the table, a rebuild can read the whole log but cannot swap itself in.
    let mut reader = node.database().await.begin().await.unwrap();
    sqlx::query("LOCK read.missions IN ACCESS SHARE MODE")
        .execute(&mut *reader)
        .await
        .unwrap();

    let mut command = retrace();
    command.args(["projections", "rebuild", "missions"]);
    command.args(["--database-url", &node.database_url()]);
    let mut rebuild = Process(command.spawn().unwrap());
    until_missions_projection(node, |status| status["rebuild"]["position"] == 2).await;

    rebuild.stop(Signal::SIGKILL);
    reader.rollback().await.unwrap();

    until_missions_projection(node, is_live).await;
}

async fn an_outdated_projection_is_rebuilt_at_the_start(node: &mut Node) {
    let make_outdated = "UPDATE projections SET version = 0 WHERE name = 'missions';
                         DELETE FROM read.missions";
    node.sql(make_outdated).await;

    node.restart(Signal::SIGTERM);

    node.until("/missions", json!({"items": [{"name": "Kept"}]}))
        .await;
}

async fn an_unknown_event_stops_only_its_own_projection(node: &Node) {
    let append_unknown_event = "
        INSERT INTO events
        VALUES ('Mission', 'x', 1, 'FromTheFuture', '9', '{}', '{}', 3, now(), '');
        UPDATE log_head SET event_position = 3, revision = revision + 1";
    node.sql(append_unknown_event).await;
    node.draft("Behind it", json!([])).await;

    // The projection names the event, and a read is refused, not answered with old rows.
    until_missions_projection(node, |status| {
        let error = status["error"].as_str().unwrap_or_default();
        error.starts_with("event 3 (FromTheFuture)")
    })
    .await;
    node.try_get("/missions")
        .await
        .refused(503, "read_model_behind");

    node.user("unaffected", "Viewer").await;
    assert_eq!(node.items("/users").await.len(), 2);

    let answer = Api::send(node.http.get(format!("{}/metrics", node.url))).await;
    let metrics = answer.body.as_str().unwrap();
    assert!(metrics.contains(r#"retrace_projection_stopped_at{projection="missions"} 3"#));
}
