//! What goes on while a server is away or too much is asked, and what an operator sees of it.

use nix::sys::signal::Signal;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::harness::*;

async fn until_readiness(node: &Node, expected: Value) {
    eventually(async || {
        let answer = Api::send(node.http.get(format!("{}/readyz", node.url))).await;
        let is_so =
            has(&answer.body, &expected) && (answer.status == 200) == (expected["ready"] == true);
        if is_so { Ok(()) } else { Err(answer) }
    })
    .await;
}

#[tokio::test]
async fn while_postgres_is_away_commands_are_refused_and_robot_messages_wait() {
    let mut servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let robot = WireRobot::connect(&node, "r1").await;
    servers.stop_postgres(Signal::SIGQUIT).await;
    until_readiness(
        &node,
        json!({"ready": false, "database": false, "nats": true}),
    )
    .await;
    assert_eq!(node.metric("retrace_database_up").await, Some(0.0));

    let answer = node.try_post("/missions", json!({"name": "Refused"})).await;
    assert_eq!(answer.header("retry-after"), "1");
    // This is the answer that comes without asking Postgres, and so without any wait.
    assert_has(
        &answer.refused(503, "database_unavailable"),
        json!({"detail": "the database is down or out of reach"}),
    );
    robot
        .say("alarm", json!({"severity": "WARN", "code": "MEANWHILE"}))
        .await;
    robot.tap.sync().await;
    // A login does wait for a connection, so the outage outlasts the node's first attempts to reconnect.
    for _ in 0..2 {
        node.try_post(
            "/auth/login",
            json!({"username": "admin", "password": PASSWORD}),
        )
        .await
        .refused(503, "database_unavailable");
    }

    servers.start_postgres().await;
    until_readiness(&node, json!({"ready": true})).await;
    node.until(
        "/robots/r1/alarms",
        json!({"items": [{"code": "MEANWHILE"}]}),
    )
    .await;
    node.until("/missions", json!({"items": []})).await;
    node.until_that("/audit?action=createMission&outcome=ERROR", |page| {
        page["items"][0].is_object()
    })
    .await;
    // Without this lock, other nodes would take it for dead, and its lease for free.
    node.until_count(
        "pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'",
        1,
    )
    .await;
    assert_eq!(
        node.count("events WHERE event_type LIKE '%Offline'").await,
        0
    );
}

#[tokio::test]
async fn while_nats_is_away_editing_and_reads_go_on_and_a_run_waits() {
    let mut servers = Servers::start(1).await;
    let mut node = servers.node(&[]).await;
    let _robot = node.simulate("sim", 1, &[]).await;
    servers.kill_nats(0);
    node.restart(Signal::SIGINT);
    until_readiness(
        &node,
        json!({"ready": false, "database": true, "nats": false}),
    )
    .await;

    let execution = node
        .run(
            &node.mission("Meanwhile", json!([wait_step(0.1)])).await,
            "sim-001",
        )
        .await;
    assert_has(&node.get(&execution).await, json!({"status": "QUEUED"}));
    node.try_post("/robots/sim-001/commands/grip", json!({"state": "OPEN"}))
        .await
        .refused(503, "nats_unavailable");

    servers.start_nats(0);
    until_readiness(&node, json!({"ready": true})).await;
    assert_has(&node.ended(&execution).await, json!({"status": "DONE"}));
}

#[tokio::test]
async fn requests_beyond_the_limit_get_503_until_the_others_end() {
    let node = Node::start().await;
    let unfinished = format!(
        "POST /api/v1/missions HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\ncontent-length: 99\r\n\r\n{{",
        node.token
    );
    let mut held = Vec::new();
    while node.try_get("/missions").await.status == 200 {
        assert!(held.len() < 2000, "nothing was refused");
        for _ in 0..50 {
            let mut connection = TcpStream::connect(node.url.trim_start_matches("http://"))
                .await
                .unwrap();
            connection.write_all(unfinished.as_bytes()).await.unwrap();
            held.push(connection);
        }
    }
    node.try_get("/missions").await.refused(503, "overloaded");
    assert_eq!(
        Api::send(node.http.get(format!("{}/healthz", node.url)))
            .await
            .status,
        200
    );
    drop(held);
    node.until("/missions", json!({"items": []})).await;
}

#[tokio::test]
async fn a_robot_that_floods_is_stored_whole_and_starves_no_other() {
    const ALARMS: usize = 40_000;
    let node = Node::start().await;
    let (_robot, tap) = (
        node.simulate("sim", 1, &[]).await,
        Tap::on(&node.nats_url(), &[]).await,
    );
    let mission = node.mission("Meanwhile", json!([wait_step(0.1)])).await;
    for number in 0..ALARMS {
        let alarm = format!(
            r#"{{"messageId": "{number}", "payload": {{"severity": "WARN", "code": "LOUD"}}}}"#
        );
        tap.publish("robots.alarm.loud", alarm).await;
    }
    tap.sync().await;
    assert_has(
        &node.ended(&node.run(&mission, "sim-001").await).await,
        json!({"status": "DONE"}),
    );

    let letters = node
        .until("/ops/dead-letters", json!({"items": [{"robotId": "loud"}]}))
        .await;
    assert!(
        id_of(&letters["items"][0], "reason").starts_with("a flood"),
        "{letters}"
    );
    assert!(node.count("facts WHERE robot_id = 'loud'").await < ALARMS as i64 / 2);
    eventually(async || {
        let stored = node
            .cli_ok(&["replay", "--robot", "loud"])
            .await
            .lines()
            .count();
        if stored == ALARMS {
            Ok(())
        } else {
            Err(stored)
        }
    })
    .await;
}

#[tokio::test]
async fn metrics_and_json_logs_tell_what_happened() {
    let node = Node::with(&["--log-json", "--log=info,retrace_api=debug"]).await;
    let _robot = WireRobot::connect(&node, "r1").await;
    HubClient::connect(&node)
        .await
        .join("JoinFleet", json!([]))
        .await;
    Api::send(
        node.request("POST", "/missions")
            .header("x-correlation-id", "mine")
            .json(&json!({"name": "M"})),
    )
    .await
    .ok();
    for name in [
        "append_seconds_count",
        "ingested_total",
        "http_requests_total",
        "hub_messages_total",
        "leader",
    ] {
        assert!(
            node.metric(&format!("retrace_{name}")).await >= Some(1.0),
            "{name}"
        );
    }
    for name in ["projection_lag", "ingestion_backlog", "hub_connections"] {
        assert!(
            node.metric(&format!("retrace_{name}")).await.is_some(),
            "{name}"
        );
    }
    let log = std::fs::read_to_string(&node.log_file).unwrap();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines.iter().any(|line| has(
            line,
            &json!({"span": {"correlation_id": "mine"}, "fields": {"status": 201}})
        )),
        "{log}"
    );
}

#[tokio::test]
async fn a_node_starts_while_its_nats_cluster_has_no_quorum_and_says_that_it_is_not_ready() {
    let mut servers = Servers::start(3).await;
    let mut node = servers.node(&[]).await;
    (1..3).for_each(|number| servers.kill_nats(number));
    until_readiness(
        &node,
        json!({"ready": false, "database": true, "nats": false}),
    )
    .await;
    node.restart(Signal::SIGINT);
    node.mission("Meanwhile", json!([wait_step(0.1)])).await;
    (1..3).for_each(|number| servers.start_nats(number));
    until_readiness(&node, json!({"ready": true})).await;
}
