//! Each robot message is stored once, whatever happens to the JetStream stream that carries it.

use std::time::Duration;

use async_nats::jetstream::{self, stream};
use nix::sys::signal::Signal;

use crate::harness::*;

/// Publishes a message, and waits until a stream has taken it.
async fn publish_to_stream(jetstream: &jetstream::Context, subject: &'static str, body: String) {
    let acknowledgement = jetstream.publish(subject, body.into()).await.unwrap();
    acknowledgement.await.unwrap();
}

/// Raises an alarm of `r1` whose code is `number`, and waits until it has that place in the list.
async fn raise_alarm(node: &Node, jetstream: &jetstream::Context, number: usize) {
    let code = number.to_string();
    let alarm = json!({"payload": {"severity": "INFO", "code": code}}).to_string();

    // No stream takes it until the node has made a deleted one anew.
    eventually(async || {
        let published = jetstream.publish("robots.alarm.r1", alarm.clone().into());
        let acknowledgement = published.await.unwrap();
        acknowledgement.await
    })
    .await;

    node.until_that("/robots/r1/alarms", |alarms| {
        alarms["items"][number - 1]["code"] == code
    })
    .await;
}

#[tokio::test]
async fn a_deleted_consumer_stores_nothing_twice_and_a_new_stream_shows_as_a_gap() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let jetstream = jetstream::new(robot.tap.client.clone());
    raise_alarm(&node, &jetstream, 1).await;

    // Without its consumer, the stream still has every message.
    jetstream
        .delete_consumer_from_stream("retrace", "RETRACE_FACTS")
        .await
        .unwrap();
    raise_alarm(&node, &jetstream, 2).await;
    let ingestion = node.get("/ops/ingestion").await;
    assert_eq!(ingestion["gaps"], json!([]));

    // Without the stream, the node cannot know what it has missed.
    jetstream.delete_stream("RETRACE_FACTS").await.unwrap();
    raise_alarm(&node, &jetstream, 3).await;
    let ingestion = node.get("/ops/ingestion").await;
    assert_has(
        &ingestion["gaps"],
        json!([{"stream": "RETRACE_FACTS", "reason": "the stream was made anew"}]),
    );

    assert_eq!(node.count("facts WHERE kind = 'alarm'").await, 3);
}

#[tokio::test]
async fn neither_downtime_nor_a_backlog_changes_who_is_online() {
    let mut node = Node::impatient().await;
    let _steady = WireRobot::connect(&node, "steady").await;
    let tap = Tap::on(&node.nats_url(), &[]).await;

    // While the node is down, `steady` goes on reporting, and `gone` speaks once and no more.
    node.process.stop(Signal::SIGKILL);
    let identity = r#"{"payload": {"capabilities": {}}}"#;
    tap.publish("robots.identity.gone", identity).await;
    // The point of the test is that the robot timeout passes while no backend runs.
    tokio::time::sleep(Duration::from_secs(4)).await;
    node.resume();
    node.until("/robots/gone", json!({"dialect": "v1"})).await;

    // Once a third robot has timed out, the node has had time to judge the other two.
    let witness = WireRobot::connect(&node, "witness").await;
    drop(witness);
    node.until("/robots/witness", json!({"connected": false}))
        .await;

    let false_changes = "events WHERE (aggregate_id, event_type) IN \
                         (('gone', 'RobotCameOnline'), ('steady', 'RobotWentOffline'))";
    assert_eq!(node.count(false_changes).await, 0);
}

#[tokio::test]
async fn a_purge_of_one_subject_costs_no_message_of_another() {
    const KEPT_MESSAGES: i64 = 25_000;
    const POSE: &str = r#"{"payload": {"pose": {"x": 0, "y": 0}}}"#;

    let node = Node::start().await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    tap.publish("robots.telemetry.purged", POSE).await;
    node.until_count("telemetry_batches", 1).await;

    // The node is paused with more on its way than one pull takes, so that its consumer is behind
    // at the purge.
    node.process.signal(Signal::SIGSTOP);
    for _ in 0..KEPT_MESSAGES {
        tap.publish("robots.telemetry.kept", POSE).await;
    }
    let jetstream = jetstream::new(tap.client.clone());
    publish_to_stream(&jetstream, "robots.telemetry.purged", POSE.to_owned()).await;

    let telemetry = jetstream.get_stream("RETRACE_TELEMETRY").await.unwrap();
    let purge = telemetry.purge().filter("robots.telemetry.purged").keep(1);
    purge.await.unwrap();
    node.process.signal(Signal::SIGCONT);

    // Both messages of the purged subject count too: one was stored before, and one was kept.
    let stored_messages = "telemetry_batches, generate_series(1, messages)";
    node.until_count(stored_messages, KEPT_MESSAGES + 2).await;
}

#[tokio::test]
async fn a_replicated_stream_that_is_renumbered_has_each_message_stored_once() {
    let servers = Servers::start(3).await;
    let mut node = servers.node(&[]).await;
    let jetstream = servers.jetstream().await;
    let mut sent = 0;

    for drift in [0, -3, 3] {
        // Moving the cursor stands in for a replica that counts differently.
        node.process.stop(Signal::SIGINT);
        let move_cursor = format!(
            "UPDATE checkpoints SET position = position + {drift} \
             WHERE name = 'stream:RETRACE_FACTS'"
        );
        node.sql(&move_cursor).await;

        for _ in 0..5 {
            sent += 1;
            let alarm = json!({
                "messageId": sent.to_string(),
                "payload": {"severity": "INFO", "code": "A"},
            });
            publish_to_stream(&jetstream, "robots.alarm.r1", alarm.to_string()).await;
        }

        node.resume();
        let last_alarm = format!("facts WHERE message_id = '{sent}'");
        node.until_count(&last_alarm, 1).await;
        assert_eq!(node.count("facts").await, sent);
        assert_eq!(node.count("stream_gaps").await, 0);
    }
}

/// The telemetry stream as the first format made it, with the grants among its subjects.
fn first_format_telemetry_stream() -> stream::Config {
    let subjects = [
        "robots.telemetry.*",
        "robots.traffic.*.*",
        "robot.*.telemetry.*",
        "robot.*.presence.heartbeat",
        "robot.*.state.snapshot",
        "robot.*.route.progress",
        "robot.*.traffic.schedule",
    ];
    stream::Config {
        name: "RETRACE_TELEMETRY".into(),
        subjects: subjects.map(String::from).into(),
        ..stream::Config::default()
    }
}

#[tokio::test]
async fn grants_have_their_own_stream_unless_the_telemetry_stream_already_has_them() {
    struct Case {
        existing_stream: Option<stream::Config>,
        grants_go_to: &'static str,
    }
    let cases = [
        Case {
            existing_stream: None,
            grants_go_to: "RETRACE_GRANTS",
        },
        Case {
            existing_stream: Some(first_format_telemetry_stream()),
            grants_go_to: "RETRACE_TELEMETRY",
        },
    ];

    for case in cases {
        let servers = Servers::start(1).await;
        let jetstream = servers.jetstream().await;
        if let Some(config) = case.existing_stream {
            jetstream.create_stream(config).await.unwrap();
        }

        // A node sets up its streams as it starts.
        let node = servers.node(&[]).await;
        node.until_ingested().await;
        drop(node);

        let grant_stream = jetstream
            .stream_by_subject("robots.traffic.control.r1")
            .await
            .unwrap();
        assert_eq!(grant_stream, case.grants_go_to);
    }
}
