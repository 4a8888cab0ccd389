//! A customer's streams that drop a message once it is read: by interest, or as a work queue.

use async_nats::jetstream::{
    self,
    consumer::pull,
    stream::{self, RetentionPolicy},
};
use nix::sys::signal::Signal;

use super::publish_alarms;
use crate::harness::*;

const ALARMS: &str = "facts WHERE kind = 'alarm'";

async fn create_stream(
    jetstream: &jetstream::Context,
    retention: RetentionPolicy,
    subjects: &[&str],
) -> stream::Stream {
    let config = stream::Config {
        name: "THEIRS".into(),
        subjects: subjects.iter().map(ToString::to_string).collect(),
        retention,
        ..stream::Config::default()
    };
    jetstream.create_stream(config).await.unwrap()
}

async fn until_empty(stream: &stream::Stream) {
    eventually(
        async || match stream.get_info().await.unwrap().state.messages {
            0 => Ok(()),
            left => Err(left),
        },
    )
    .await;
}

#[tokio::test]
async fn messages_that_wait_through_a_restart_are_stored_once_and_then_dropped() {
    for retention in [RetentionPolicy::Interest, RetentionPolicy::WorkQueue] {
        let servers = Servers::start(1).await;
        let jetstream = servers.jetstream().await;
        let stream = create_stream(&jetstream, retention, &["robots.alarm.*"]).await;
        let mut node = servers.node(&[]).await;
        eventually(async || stream.consumer_info("retrace").await).await;
        publish_alarms(&jetstream, 0..5).await;
        node.until_count(ALARMS, 5).await;

        node.process.stop(Signal::SIGKILL);
        publish_alarms(&jetstream, 5..105).await;
        node.resume();

        node.until_count(ALARMS, 105).await;
        until_empty(&stream).await;
        assert_eq!(node.count("facts").await, 105, "{retention:?}");
        assert_eq!(node.count("stream_gaps").await, 0, "{retention:?}");
    }
}

#[tokio::test]
async fn a_work_queue_takes_more_telemetry_than_may_wait_for_an_ack() {
    const POSES: i64 = 5000;
    let servers = Servers::start(1).await;
    let jetstream = servers.jetstream().await;
    let stream = create_stream(&jetstream, RetentionPolicy::WorkQueue, &["robots.>"]).await;
    let node = servers.node(&[]).await;

    let tap = Tap::on(&node.nats_url(), &[]).await;
    for _ in 0..POSES {
        let pose = r#"{"payload": {"pose": {"x": 0, "y": 0}}}"#;
        tap.publish("robots.telemetry.r1", pose).await;
    }

    let stored_messages = "telemetry_batches, generate_series(1, messages)";
    node.until_count(stored_messages, POSES).await;
    until_empty(&stream).await;
}

#[tokio::test]
async fn a_work_queue_that_also_serves_others_is_refused() {
    let servers = Servers::start(1).await;
    let jetstream = servers.jetstream().await;
    let subjects = ["robots.alarm.*", "orders.>"];
    create_stream(&jetstream, RetentionPolicy::WorkQueue, &subjects).await;

    let (code, printed) = servers.run("serve", &servers.database_url).await;

    assert_eq!(code, 1);
    assert!(printed.contains("would also take `orders.>`"), "{printed}");
}

#[tokio::test]
async fn ingestion_that_is_stuck_shows_in_readiness_metrics_and_the_doctor() {
    let servers = Servers::start(1).await;
    let jetstream = servers.jetstream().await;
    let stream = create_stream(&jetstream, RetentionPolicy::WorkQueue, &["robots.alarm.*"]).await;
    let rival = pull::Config {
        durable_name: Some("rival".into()),
        ..pull::Config::default()
    };
    stream.create_consumer(rival).await.unwrap();
    let node = servers.node(&[]).await;

    publish_alarms(&jetstream, 0..7).await;

    // One problem names the stream, and the other the cause.
    let readiness = eventually(async || {
        let report = node.until_readiness(json!({"ingestion": false})).await;
        let has_both = report["problems"][1].is_string();
        if has_both { Ok(report) } else { Err(report) }
    })
    .await;
    assert_eq!(
        readiness["problems"][0],
        "ingestion is stuck in the stream THEIRS"
    );
    assert_eq!(node.metric("retrace_ingestion_backlog").await, Some(7.0));
    assert_eq!(node.metric("retrace_ingestion_stuck").await, Some(1.0));
    let (code, printed) = servers.run("doctor", &servers.database_url).await;
    assert_eq!(code, 1);
    assert!(printed.contains("delete its consumer rival"), "{printed}");

    stream.delete_consumer("rival").await.unwrap();
    node.until_readiness(json!({"ready": true})).await;
    node.until_count(ALARMS, 7).await;
}
