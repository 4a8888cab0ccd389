//! Storing telemetry: how fast, and in how much space.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, pull};
use futures::StreamExt;
use retrace_eventlog::now;

use crate::{
    figures::{REPEATS, median, rounded, row, seconds},
    harness::*,
    inside,
    swarm::{Swarm, is_pose},
};

const BACKLOG: usize = 1_000_000;
const ROBOTS: usize = 1000;
const STREAM: &str = "RETRACE_TELEMETRY";
const DRIVE: Duration = Duration::from_secs(30);
const STORED: &str = "SELECT coalesce(sum(messages), 0) FROM telemetry_batches";

async fn number(database: &sqlx::PgPool, query: &str) -> usize {
    sqlx::query_scalar::<_, i64>(query)
        .fetch_one(database)
        .await
        .unwrap() as usize
}

pub(crate) async fn ingest() -> Value {
    let servers = Servers::start(1).await;
    inside::link(&servers, &inside::open(&servers.database_url).await.log).await;
    let (client, stream) = (
        servers.client().await,
        servers.jetstream().await.get_stream(STREAM).await.unwrap(),
    );
    let mut swarm = Swarm::new(ROBOTS, now());
    let poses = std::iter::repeat_with(|| swarm.step())
        .flatten()
        .filter(is_pose);
    for (sent, message) in (1..).zip(poses.take(BACKLOG)) {
        client
            .publish(message.subject, message.body.into())
            .await
            .unwrap();
        if sent % 50_000 == 0 {
            eventually(async || {
                (stream.get_info().await.unwrap().state.messages == sent)
                    .then_some(())
                    .ok_or(sent)
            })
            .await;
        }
    }

    let (mut ours, mut baseline) = (Vec::new(), Vec::new());
    for _ in 0..REPEATS {
        let consumer = stream.create_consumer(pull::Config {
            ack_policy: AckPolicy::None,
            ..Default::default()
        });
        let messages = consumer
            .await
            .unwrap()
            .stream()
            .max_messages_per_batch(10_000)
            .messages()
            .await
            .unwrap();
        let drain = messages
            .take(BACKLOG)
            .for_each(async |message| drop(message.unwrap()));
        baseline.push(BACKLOG as f64 / seconds(drain).await);

        let log = inside::open(&spare_database(&servers.database_url).await)
            .await
            .log;
        let (link, lease) = (
            inside::link(&servers, &log).await,
            log.lease("leader").await,
        );
        let stored = async {
            while log.checkpoint(&format!("stream:{STREAM}")).await.unwrap() < BACKLOG as i64 {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::select! {
            () = link.run(&lease) => unreachable!(),
            took = seconds(stored) => ours.push(BACKLOG as f64 / took),
        }
        assert_eq!(number(log.pool(), STORED).await, BACKLOG);
        assert_eq!(
            number(log.pool(), "SELECT count(*) FROM latest_telemetry").await,
            ROBOTS
        );
    }
    row(median(&ours), median(&baseline), "messages/s", json!({}))
}

/// Bytes a message, on disk and on the wire, of a fleet that reports by the clock.
async fn footprint(robots: usize) -> (f64, f64) {
    let servers = Servers::start(1).await;
    let (node, client) = (servers.node(&[]).await, servers.client().await);
    let (database, mut swarm) = (node.database().await, Swarm::new(robots, now()));
    let size = "SELECT (sum(pg_total_relation_size(relid)) + pg_total_relation_size('telemetry_batches')
        + pg_total_relation_size('latest_telemetry'))::bigint FROM pg_partition_tree('telemetry_chunks')";
    let mut measure = async |lasting| {
        let (mut messages, mut bytes) = (0, 0);
        swarm
            .drive(&client, lasting, |message| {
                if message.fact_id.is_none() {
                    (messages, bytes) = (messages + 1, bytes + message.body.len());
                }
            })
            .await;
        client.flush().await.unwrap();
        node.until_ingested().await;
        (
            number(&database, size).await,
            bytes as f64 / f64::from(messages),
            number(&database, STORED).await,
        )
    };
    // What the tables take when they are all but empty does not count.
    let (before, (size, wire, stored)) =
        (measure(Duration::from_secs(3)).await, measure(DRIVE).await);
    ((size - before.0) as f64 / (stored - before.2) as f64, wire)
}

pub(crate) async fn storage() -> Value {
    let ((ours, wire), small, tiny) = (
        footprint(ROBOTS).await,
        footprint(100).await,
        footprint(10).await,
    );
    row(
        ours,
        wire,
        "bytes/message",
        json!({"with100Robots": rounded(small.0), "with10Robots": rounded(tiny.0)}),
    )
}
