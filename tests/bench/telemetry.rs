//! Storing telemetry: how fast, and in how much space.

use std::time::Duration;

use async_nats::jetstream::{
    consumer::{AckPolicy, pull},
    stream::Stream,
};
use futures::StreamExt;
use retrace_eventlog::{Log, now};
use retrace_robot::Outgoing;
use sqlx::PgPool;

use crate::{
    figures::{REPEATS, Row, median, query_number, rounded, time_seconds},
    harness::*,
    in_process,
    swarm::{Swarm, is_pose},
};

const ROBOTS: usize = 1000;
const STREAM: &str = "RETRACE_TELEMETRY";

const BACKLOG_MESSAGES: usize = 1_000_000;
/// After this many messages, the publisher waits for the stream to catch up.
const PUBLISH_BATCH_MESSAGES: u64 = 50_000;
const PULL_BATCH_MESSAGES: usize = 10_000;
const CHECKPOINT_POLL_INTERVAL: Duration = Duration::from_millis(20);

const WARM_UP: Duration = Duration::from_secs(3);
const DRIVING_TIME: Duration = Duration::from_secs(30);
/// A table takes some pages once, as it leaves its first. A small fleet needs longer to outweigh that.
const SMALL_FLEET_DRIVING_TIME: Duration = Duration::from_secs(120);

const COUNT_STORED_MESSAGES: &str = "SELECT coalesce(sum(messages), 0) FROM telemetry_batches";
const CHUNK_BYTES: &str = "
    SELECT sum(pg_total_relation_size(relid))::bigint
      FROM pg_partition_tree('telemetry_chunks')";
const OTHER_BYTES: &str = "
    SELECT pg_total_relation_size('telemetry_batches') + pg_total_relation_size('latest_telemetry')";
const COMPRESSED_BYTES: &str = "SELECT coalesce(sum(length(data)), 0) FROM telemetry_chunks";

/// Messages a second in storing a backlog, against a consumer that discards them.
pub(crate) async fn ingest() -> Row {
    let servers = Servers::start(1).await;
    create_streams(&servers).await;
    let client = servers.client().await;
    let jetstream = servers.jetstream().await;
    let stream = jetstream.get_stream(STREAM).await.unwrap();
    publish_backlog(&client, &stream).await;

    let mut ours = Vec::new();
    let mut baseline = Vec::new();
    for _ in 0..REPEATS {
        let seconds = seconds_to_discard_backlog(&stream).await;
        baseline.push(BACKLOG_MESSAGES as f64 / seconds);

        let seconds = seconds_to_store_backlog(&servers).await;
        ours.push(BACKLOG_MESSAGES as f64 / seconds);
    }

    Row {
        ours: median(&ours),
        baseline: median(&baseline),
        unit: "messages/s",
        details: json!({}),
    }
}

async fn create_streams(servers: &Servers) {
    let history = in_process::open(&servers.database_url).await;
    in_process::link(servers, &history.log).await;
}

async fn publish_backlog(client: &async_nats::Client, stream: &Stream) {
    let mut swarm = Swarm::new(ROBOTS, now());
    let poses = std::iter::repeat_with(|| swarm.step())
        .flatten()
        .filter(is_pose)
        .take(BACKLOG_MESSAGES);

    for (sent, message) in (1..).zip(poses) {
        client
            .publish(message.subject, message.body.into())
            .await
            .unwrap();
        if sent % PUBLISH_BATCH_MESSAGES == 0 {
            until_stream_has(stream, sent).await;
        }
    }
}

async fn until_stream_has(stream: &Stream, messages: u64) {
    eventually(async || {
        let info = stream.get_info().await.unwrap();
        if info.state.messages == messages {
            Ok(())
        } else {
            Err(messages)
        }
    })
    .await;
}

async fn seconds_to_discard_backlog(stream: &Stream) -> f64 {
    let config = pull::Config {
        ack_policy: AckPolicy::None,
        ..Default::default()
    };
    let consumer = stream.create_consumer(config).await.unwrap();
    let messages = consumer
        .stream()
        .max_messages_per_batch(PULL_BATCH_MESSAGES)
        .messages()
        .await
        .unwrap();

    let discard = messages.take(BACKLOG_MESSAGES).for_each(async |message| {
        message.unwrap();
    });
    time_seconds(discard).await
}

/// Ingests the backlog into a new database, and checks that all of it is there.
async fn seconds_to_store_backlog(servers: &Servers) -> f64 {
    let log = in_process::spare_log(servers).await;
    let link = in_process::link(servers, &log).await;
    let lease = log.lease("leader").await;

    let seconds = tokio::select! {
        () = link.run(&lease) => unreachable!(),
        seconds = time_seconds(until_backlog_is_stored(&log)) => seconds,
    };

    let stored = query_number(log.pool(), COUNT_STORED_MESSAGES).await;
    assert_eq!(stored as usize, BACKLOG_MESSAGES);
    let robots = query_number(log.pool(), "SELECT count(*) FROM latest_telemetry").await;
    assert_eq!(robots as usize, ROBOTS);
    seconds
}

async fn until_backlog_is_stored(log: &Log) {
    let checkpoint = format!("stream:{STREAM}");
    while log.checkpoint(&checkpoint).await.unwrap() < BACKLOG_MESSAGES as i64 {
        tokio::time::sleep(CHECKPOINT_POLL_INTERVAL).await;
    }
}

/// The bytes that a message takes on disk, against its bytes on the wire.
pub(crate) async fn storage() -> Row {
    let full_fleet = footprint(ROBOTS, DRIVING_TIME).await;
    let with_100_robots = footprint(100, DRIVING_TIME).await;
    let with_10_robots = footprint(10, SMALL_FLEET_DRIVING_TIME).await;
    Row {
        ours: full_fleet.disk_bytes,
        baseline: full_fleet.wire_bytes,
        unit: "bytes/message",
        details: json!({
            "inChunks": rounded(full_fleet.chunk_bytes),
            "compressed": rounded(full_fleet.compressed_bytes),
            "with100Robots": rounded(with_100_robots.disk_bytes),
            "with10Robots": rounded(with_10_robots.disk_bytes),
        }),
    }
}

/// The mean size of a telemetry message.
struct Footprint {
    disk_bytes: f64,
    /// Of those, what the table of chunks takes.
    chunk_bytes: f64,
    /// Of those, the compressed data itself.
    compressed_bytes: f64,
    wire_bytes: f64,
}

/// Measures a fleet of this size that reports to a node in real time.
async fn footprint(robots: usize, driving_time: Duration) -> Footprint {
    let servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let client = servers.client().await;
    let database = node.database().await;
    let mut swarm = Swarm::new(robots, now());

    // What the tables take when they are all but empty does not count.
    drive_until_stored(&mut swarm, &client, &node, WARM_UP).await;
    let before = TableUsage::read(&database).await;

    let wire_bytes = drive_until_stored(&mut swarm, &client, &node, driving_time).await;
    let after = TableUsage::read(&database).await;

    let added_messages = (after.messages - before.messages) as f64;
    let chunk_bytes = (after.chunk_bytes - before.chunk_bytes) as f64 / added_messages;
    let other_bytes = (after.other_bytes - before.other_bytes) as f64 / added_messages;
    Footprint {
        disk_bytes: chunk_bytes + other_bytes,
        chunk_bytes,
        compressed_bytes: (after.compressed_bytes - before.compressed_bytes) as f64
            / added_messages,
        wire_bytes,
    }
}

/// Drives, and waits until the node has stored it all. Returns the mean bytes of a telemetry body.
async fn drive_until_stored(
    swarm: &mut Swarm,
    client: &async_nats::Client,
    node: &Node,
    duration: Duration,
) -> f64 {
    let mut messages = 0;
    let mut bytes = 0;
    let count_telemetry = |message: &Outgoing| {
        if message.fact_id.is_none() {
            messages += 1;
            bytes += message.body.len();
        }
    };
    swarm.drive(client, duration, count_telemetry).await;

    client.flush().await.unwrap();
    node.until_ingested().await;
    bytes as f64 / f64::from(messages)
}

/// What the telemetry tables hold, and the space that they take with their indexes.
struct TableUsage {
    chunk_bytes: i64,
    other_bytes: i64,
    compressed_bytes: i64,
    messages: i64,
}

impl TableUsage {
    async fn read(database: &PgPool) -> Self {
        Self {
            chunk_bytes: query_number(database, CHUNK_BYTES).await,
            other_bytes: query_number(database, OTHER_BYTES).await,
            compressed_bytes: query_number(database, COMPRESSED_BYTES).await,
            messages: query_number(database, COUNT_STORED_MESSAGES).await,
        }
    }
}
