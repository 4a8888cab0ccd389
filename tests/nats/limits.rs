//! Servers and accounts that limit what may be stored, pulled or published.

use std::sync::Arc;

use async_nats::jetstream::{self, stream};
use nix::sys::signal::Signal;

use super::{assert_r1_runs_a_mission, server_with_store};
use crate::harness::*;

/// A node with a private Postgres, on a NATS server with these settings.
struct Setup {
    node: Node,
    url: String,
    _server: Process,
}

impl Setup {
    /// `login` stands before the server's address in the node's URL.
    async fn start(store_settings: &str, configuration: &str, login: &str) -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        let (server, address) =
            server_with_store(folder.path(), store_settings, configuration).await;
        let url = format!("nats://{login}{address}");
        std::fs::write(folder.path().join("nats.url"), &url).unwrap();
        Self {
            node: Node::within(folder, "serve", &["--nats-url", &url]).await,
            url,
            _server: server,
        }
    }

    async fn jetstream(&self) -> jetstream::Context {
        jetstream::new(Tap::on(&self.url, &[]).await.client)
    }
}

#[tokio::test]
async fn a_node_works_within_the_limits_that_servers_are_often_given() {
    let sized_streams = "accounts { SITE { users: [{user: site, password: secret}], \
                         jetstream { max_file: 100MB, max_mem: 0, max_bytes_required: true } } }";
    let cases = [
        ("max_memory_store: 0", "", ""),
        ("limits { max_request_batch: 50 }", "", ""),
        ("", sized_streams, "site:secret@"),
    ];

    for (store_settings, configuration, login) in cases {
        let setup = Setup::start(store_settings, configuration, login).await;
        let _robot = setup.node.run_robot(json!({"robotId": "r1"})).await;

        assert_r1_runs_a_mission(&setup.node).await;
        let report = setup
            .node
            .cli_ok(&["doctor", "--nats-url", &setup.url])
            .await;
        assert!(report.contains("NATS store"), "{report}");
    }
}

/// Publishes poses until JetStream refuses one, and returns how many it took.
async fn fill_store(jetstream: &jetstream::Context) -> i64 {
    let padding = "x".repeat(10_000);
    let pose = json!({"payload": {"pose": {"x": 0, "y": 0}}, "padding": padding}).to_string();
    for taken in 0.. {
        let sent = jetstream.publish("robots.telemetry.r2", pose.clone().into());
        if sent.await.unwrap().await.is_err() {
            return taken;
        }
    }
    unreachable!()
}

#[tokio::test]
async fn a_full_store_is_reported_and_recovers_once_its_backlog_is_stored() {
    let small_account = "accounts { SITE { users: [{user: site, password: secret}], \
                         jetstream { max_file: 4MB, max_mem: 1MB } } }";
    let cases = [
        ("max_file_store: 4MB", "", ""),
        ("", small_account, "site:secret@"),
    ];

    for (store_settings, configuration, login) in cases {
        let setup = Setup::start(store_settings, configuration, login).await;
        let node = &setup.node;
        node.until_readiness(json!({"ready": true})).await;

        // While the head of the log is locked, nothing can be stored.
        let database = node.database().await;
        let mut lock = database.begin().await.unwrap();
        let lock_head = sqlx::query("SELECT FROM log_head FOR UPDATE");
        lock_head.execute(&mut *lock).await.unwrap();
        let taken = fill_store(&setup.jetstream().await).await;

        let readiness = node.until_readiness(json!({"ingestion": false})).await;
        assert!(readiness["problems"].to_string().contains("store is full"));
        assert_eq!(node.metric("retrace_nats_store_full").await, Some(1.0));

        lock.rollback().await.unwrap();
        node.until_readiness(json!({"ready": true})).await;
        let stored_messages = "telemetry_batches, generate_series(1, messages)";
        node.until_count(stored_messages, taken).await;
        node.until_count("stream_gaps WHERE reason LIKE '%full%'", 1)
            .await;

        let _robot = node.run_robot(json!({"robotId": "r1"})).await;
        assert_r1_runs_a_mission(node).await;
    }
}

#[tokio::test]
async fn a_node_that_starts_on_a_full_store_empties_it() {
    let mut setup = Setup::start("max_file_store: 4MB", "", "").await;
    setup.node.until_readiness(json!({"ready": true})).await;
    setup.node.process.stop(Signal::SIGINT);
    fill_store(&setup.jetstream().await).await;

    setup.node.resume();

    let _robot = setup.node.run_robot(json!({"robotId": "r1"})).await;
    assert_r1_runs_a_mission(&setup.node).await;
}

#[tokio::test]
async fn a_publish_that_is_forbidden_fails_its_own_task_and_no_other() {
    let users = r#"authorization { users: [{user: retrace, password: secret, permissions: {
        publish: {deny: ["robots.task.assign.barred", "robot.*.route.assign"]}}}]}"#;
    let setup = Setup::start("", users, "retrace:secret@").await;
    let node = &setup.node;
    let _barred = WireRobot::connect(node, "barred").await;
    let _robot = node.run_robot(json!({"robotId": "r1"})).await;

    let mission = node.mission("Barred", json!([wait_step(0.1)])).await;
    let failed = node.ended(&node.run(&mission, "barred").await).await;

    assert_eq!(failed["errorCode"], "message_refused");
    let message = id_of(&failed, "errorMessage");
    assert!(message.contains("no permission to publish to robots.task.assign.barred"));
    assert_r1_runs_a_mission(node).await;

    // The doctor finds what is forbidden for all robots, and none of them hears of that.
    let tap = Tap::on(&setup.url, &["robots.*.ID", "robots.*.*.ID", "robot.ID.>"]).await;
    let (code, report) = node.cli(&["doctor", "--nats-url", &setup.url]).await;
    assert_eq!(code, 1);
    assert!(
        report.contains("to publish to robot.ID.route.assign\n"),
        "{report}"
    );
    tap.sync().await;
    assert_eq!(tap.heard(), []);
}

#[tokio::test]
async fn a_message_that_is_too_large_for_its_stream_fails_its_own_task_and_no_other() {
    let setup = Setup::start("", "", "").await;
    let node = &setup.node;
    let jetstream = setup.jetstream().await;
    let tasks = jetstream.get_stream("RETRACE_TASKS").await.unwrap();
    let limited = stream::Config {
        max_message_size: 2000,
        ..tasks.cached_info().config.clone()
    };
    jetstream.update_stream(limited).await.unwrap();
    let _robot = node.run_robot(json!({"robotId": "r1"})).await;

    let mission = node.mission("Long", json!(vec![wait_step(0.1); 100])).await;
    let failed = node.ended(&node.run(&mission, "r1").await).await;

    assert_eq!(failed["errorCode"], "message_refused");
    assert!(id_of(&failed, "errorMessage").contains("exceeds maximum"));
    assert_r1_runs_a_mission(node).await;
    let dead_letters = node.items("/ops/dead-letters").await;
    assert_has(&json!(dead_letters), json!([{"kind": "undelivered"}]));
}
