//! What goes on while a server is away or too much is asked, and what an operator sees of it.

use std::fs;

use nix::sys::signal::Signal;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::harness::*;

#[tokio::test]
async fn while_postgres_is_away_commands_are_refused_and_robot_messages_wait() {
    let mut servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let robot = WireRobot::connect(&node, "r1").await;

    servers.stop_postgres(Signal::SIGQUIT).await;
    let without_postgres = json!({"ready": false, "database": false, "nats": true});
    node.until_readiness(without_postgres).await;
    assert_eq!(node.metric("retrace_database_up").await, Some(0.0));

    assert_a_command_is_refused_at_once(&node).await;
    let alarm = json!({"severity": "WARN", "code": "MEANWHILE"});
    robot.say("alarm", alarm).await;
    robot.tap.sync().await;
    assert_logins_are_refused(&node).await;

    servers.start_postgres().await;
    node.until_readiness(json!({"ready": true})).await;

    // The alarm has waited in NATS. The refused command did nothing, but is in the audit log.
    let alarms = json!({"items": [{"code": "MEANWHILE"}]});
    node.until("/robots/r1/alarms", alarms).await;
    node.until("/missions", json!({"items": []})).await;
    node.until_that("/audit?action=createMission&outcome=ERROR", |page| {
        page["items"][0].is_object()
    })
    .await;

    // Without this lock, other nodes would take it for dead, and its lease for free.
    let liveness_locks = "pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'";
    node.until_count(liveness_locks, 1).await;

    // The outage was not taken for the robot's silence.
    let offline_events = "events WHERE event_type LIKE '%Offline'";
    assert_eq!(node.count(offline_events).await, 0);
}

async fn assert_a_command_is_refused_at_once(node: &Node) {
    let answer = node.try_post("/missions", json!({"name": "Refused"})).await;
    assert_eq!(answer.header("retry-after"), "1");

    // This is the answer that comes without asking Postgres, and so without any wait.
    let problem = answer.refused(503, "database_unavailable");
    assert_has(
        &problem,
        json!({"detail": "the database is down or out of reach"}),
    );
}

/// A login does wait for a connection, so this also makes the outage outlast the node's first
/// attempts to reconnect.
async fn assert_logins_are_refused(node: &Node) {
    for _ in 0..2 {
        let credentials = json!({"username": "admin", "password": PASSWORD});
        node.try_post("/auth/login", credentials)
            .await
            .refused(503, "database_unavailable");
    }
}

#[tokio::test]
async fn while_nats_is_away_editing_and_reads_go_on_and_a_run_waits() {
    let mut servers = Servers::start(1).await;
    let mut node = servers.node(&[]).await;
    let _robot = node.simulate("sim", 1, &[]).await;

    // A node even starts without NATS.
    servers.kill_nats(0);
    node.restart(Signal::SIGINT);
    let without_nats = json!({"ready": false, "database": true, "nats": false});
    node.until_readiness(without_nats).await;

    // A run can wait for the robot. A direct command cannot.
    let mission = node.mission("Meanwhile", json!([wait_step(0.1)])).await;
    let execution = node.run(&mission, "sim-001").await;
    let waiting = node.get(&execution).await;
    assert_has(&waiting, json!({"status": "QUEUED"}));
    node.try_post("/robots/sim-001/commands/grip", json!({"state": "OPEN"}))
        .await
        .refused(503, "nats_unavailable");

    servers.start_nats(0);
    node.until_readiness(json!({"ready": true})).await;
    let ended = node.ended(&execution).await;
    assert_has(&ended, json!({"status": "DONE"}));
}

/// Sends a request whose body never ends. It takes up the node until the connection is dropped.
async fn open_unfinished_request(node: &Node) -> TcpStream {
    let request = format!(
        "POST /api/v1/missions HTTP/1.1\r\n\
         host: x\r\n\
         authorization: Bearer {}\r\n\
         content-length: 99\r\n\
         \r\n\
         {{",
        node.token
    );
    let address = node.url.trim_start_matches("http://");
    let mut connection = TcpStream::connect(address).await.unwrap();
    connection.write_all(request.as_bytes()).await.unwrap();
    connection
}

#[tokio::test]
async fn requests_beyond_the_limit_get_503_until_the_others_end() {
    let node = Node::start().await;

    let mut unfinished = Vec::new();
    while node.try_get("/missions").await.status == 200 {
        assert!(unfinished.len() < 2000, "nothing was refused");
        for _ in 0..50 {
            let connection = open_unfinished_request(&node).await;
            unfinished.push(connection);
        }
    }

    // The API is refused, but the node still says that it is alive.
    node.try_get("/missions").await.refused(503, "overloaded");
    let health = Api::send(node.http.get(format!("{}/healthz", node.url))).await;
    assert_eq!(health.status, 200);

    drop(unfinished);
    node.until("/missions", json!({"items": []})).await;
}

#[tokio::test]
async fn a_robot_that_floods_is_stored_whole_and_starves_no_other() {
    const ALARMS: usize = 40_000;

    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    let mission = node.mission("Meanwhile", json!([wait_step(0.1)])).await;

    for number in 0..ALARMS {
        let alarm = format!(
            r#"{{"messageId": "{number}", "payload": {{"severity": "WARN", "code": "LOUD"}}}}"#
        );
        tap.publish("robots.alarm.loud", alarm).await;
    }
    tap.sync().await;

    // The other robot works on.
    let execution = node.run(&mission, "sim-001").await;
    let ended = node.ended(&execution).await;
    assert_has(&ended, json!({"status": "DONE"}));

    // The flood is reported once, and most of it is kept out of the facts.
    let letters = node
        .until("/ops/dead-letters", json!({"items": [{"robotId": "loud"}]}))
        .await;
    let reason = id_of(&letters["items"][0], "reason");
    assert!(reason.starts_with("a flood"), "{letters}");
    let facts = node.count("facts WHERE robot_id = 'loud'").await;
    assert!(facts < ALARMS as i64 / 2);

    // A replay has every alarm all the same.
    eventually(async || {
        let replay = node.cli_ok(&["replay", "--robot", "loud"]).await;
        let stored = replay.lines().count();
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

    // A robot, a hub client and a request give the metrics something to count.
    let _robot = WireRobot::connect(&node, "r1").await;
    let mut hub = HubClient::connect(&node).await;
    hub.join("JoinFleet", json!([])).await;
    drop(hub);
    let request = node
        .request("POST", "/missions")
        .header("x-correlation-id", "mine")
        .json(&json!({"name": "M"}));
    Api::send(request).await.ok();

    let at_least_one = [
        "retrace_append_seconds_count",
        "retrace_ingested_total",
        "retrace_http_requests_total",
        "retrace_hub_messages_total",
        "retrace_leader",
    ];
    for name in at_least_one {
        assert!(node.metric(name).await >= Some(1.0), "{name}");
    }
    let of_any_value = [
        "retrace_projection_lag",
        "retrace_ingestion_backlog",
        "retrace_hub_connections",
    ];
    for name in of_any_value {
        assert!(node.metric(name).await.is_some(), "{name}");
    }

    // Every line of the log is JSON, and the request's line has its correlation id.
    let log = fs::read_to_string(&node.log_file).unwrap();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let request_line = json!({"span": {"correlation_id": "mine"}, "fields": {"status": 201}});
    assert!(lines.iter().any(|line| has(line, &request_line)), "{log}");
}

#[tokio::test]
async fn a_node_starts_while_its_nats_cluster_has_no_quorum_and_says_that_it_is_not_ready() {
    let mut servers = Servers::start(3).await;
    let mut node = servers.node(&[]).await;

    servers.kill_nats(1);
    servers.kill_nats(2);
    let without_nats = json!({"ready": false, "database": true, "nats": false});
    node.until_readiness(without_nats).await;

    node.restart(Signal::SIGINT);
    node.mission("Meanwhile", json!([wait_step(0.1)])).await;

    servers.start_nats(1);
    servers.start_nats(2);
    node.until_readiness(json!({"ready": true})).await;
}
