//! Finding a robot's samples, whether its batches were large or small.

use chrono::TimeDelta;
use retrace_domain::DateTime;
use retrace_eventlog::{Append, Batch, Log, Sample, now};

use crate::harness::*;

/// More than one page of chunks.
const BATCHES: i64 = 80;
const ROBOTS_IN_A_SMALL_BATCH: usize = 3;
const ROBOTS_IN_A_LARGE_BATCH: usize = 1100;

async fn append_a_sample_of_each(log: &Log, robots: usize, received_at: DateTime) {
    let sample_of = |number| Sample {
        robot_id: format!("r{number}"),
        subject: format!("robots.telemetry.r{number}"),
        received_at,
        body: b"{}".to_vec(),
    };
    let samples: Vec<Sample> = (0..robots).map(sample_of).collect();
    let append = Append {
        telemetry: Batch::pack(samples.iter().collect()).unwrap(),
        ..Append::default()
    };
    log.append(append).await.unwrap();
}

#[tokio::test]
async fn a_small_batch_is_one_chunk_and_is_read_in_order_with_the_large_ones() {
    let servers = Servers::start(1).await;
    let log = Log::open(&servers.database_url, retrace_domain::upcasters())
        .await
        .unwrap();
    let start = now();
    let times: Vec<DateTime> = (1..=BATCHES)
        .map(|second| start + TimeDelta::seconds(second))
        .collect();
    for pair in times.chunks(2) {
        append_a_sample_of_each(&log, ROBOTS_IN_A_LARGE_BATCH, pair[0]).await;
        append_a_sample_of_each(&log, ROBOTS_IN_A_SMALL_BATCH, pair[1]).await;
    }
    let end = times[times.len() - 1];

    let found = log
        .samples("r1", (start, 0), end, 1000, |_| true)
        .await
        .unwrap();
    let last = log.last_samples(&["r1".into()], start, end).await.unwrap();

    let found_times: Vec<DateTime> = found
        .iter()
        .map(|stored| stored.sample.received_at)
        .collect();
    assert_eq!(found_times, times);
    assert_eq!(last[0].received_at, end);
    let count_chunks = "SELECT count(*) FROM telemetry_chunks WHERE batch = 2";
    let chunks: i64 = sqlx::query_scalar(count_chunks)
        .fetch_one(log.pool())
        .await
        .unwrap();
    assert_eq!(chunks, 1);
}
