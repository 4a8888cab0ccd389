//! What a report over a year costs against one over a month, and how fast and true studies are.

use std::time::Duration;

use chrono::{SecondsFormat, TimeDelta, Utc};
use rand::{SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use retrace_domain::DateTime;
use tokio::time::sleep;

use crate::{
    KIVA,
    figures::{Row, median, time_ms, time_seconds},
    harness::*,
    history::write_transports,
    in_process,
    load::pooled_client,
};

const TASKS_IN_A_YEAR: usize = 1_000_000;
const YEAR: TimeDelta = TimeDelta::days(365);
const MONTH: TimeDelta = TimeDelta::days(30);
const REQUESTS: usize = 31;

const STUDIED_ROBOTS: &str = "20";
const STUDIED_SECONDS: f64 = 3600.0;

const REPLAYED_FLOOR: [&str; 5] = [
    "A...B...D",
    ".........",
    "E.......F",
    ".........",
    "G...H...I",
];
const REPLAYED_STATIONS: [&str; 8] = ["A", "B", "D", "E", "F", "G", "H", "I"];
const REPLAYED_ROBOTS: usize = 4;
const REPLAYED_TIME: Duration = Duration::from_secs(300);
/// Orders come faster than the fleet can do them, so its speed decides the throughput.
const ORDER_INTERVAL: Duration = Duration::from_secs(2);

fn as_text(time: DateTime) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// The row is the grouping whose time grows most. Its details have all of them.
pub(crate) async fn year_against_month() -> Row {
    let servers = Servers::start(1).await;
    let url = spare_database(&servers.database_url).await;
    let history = in_process::open(&url).await;
    let end = write_transports(&history.log, TASKS_IN_A_YEAR, YEAR).await;
    history.views.catch_up().await.unwrap();
    let vacuum = sqlx::raw_sql("VACUUM ANALYZE");
    vacuum.execute(history.log.pool()).await.unwrap();
    let node = Node::with(&["--database-url", &url]).await;
    let api = pooled_client(&node);

    let mut row = Row {
        ours: 0.0,
        baseline: 1.0,
        unit: "ms",
        details: json!({}),
    };
    for group_by in ["day", "robot", "point"] {
        let month = time_report(&api, group_by, end, MONTH).await;
        let year = time_report(&api, group_by, end, YEAR).await;
        row.details[group_by] = json!({"month": month, "year": year});
        if year / month > row.ours / row.baseline {
            row.ours = year;
            row.baseline = month;
        }
    }
    row
}

async fn time_report(api: &Api, group_by: &str, end: DateTime, length: TimeDelta) -> f64 {
    let period = format!("from={}&to={}", as_text(end - length), as_text(end));
    let path = format!("/reports/throughput?{period}&groupBy={group_by}");
    let counted = api.get(&path).await["total"]["completed"].as_f64().unwrap();
    let expected = TASKS_IN_A_YEAR as f64 * length.as_seconds_f64() / YEAR.as_seconds_f64();
    assert!(
        (counted - expected).abs() < 10.0,
        "{counted} tasks, not {expected}"
    );

    let mut samples = Vec::new();
    for _ in 0..REQUESTS {
        let download = async { api.request("GET", &path).send().await?.bytes().await };
        samples.push(time_ms(download).await);
    }
    median(&samples)
}

/// An hour of a busy fleet, against the time that it takes to study it.
pub(crate) async fn study_speed() -> Row {
    let node = Node::start().await;
    let site = Site::import(&node, public_grid(KIVA)).await;
    let command = [
        "study",
        "--map",
        &site.id,
        "--robots",
        STUDIED_ROBOTS,
        "--per-hour=1000",
        "--hours=1",
        "--json",
    ];

    let first = node.cli_ok(&command).await;
    let seconds = time_seconds(async { assert_eq!(node.cli_ok(&command).await, first) }).await;

    let results: Value = first.parse().unwrap();
    Row {
        ours: STUDIED_SECONDS,
        baseline: seconds,
        unit: "s",
        details: json!({"completed": results["results"][0]["throughput"]["total"]["completed"]}),
    }
}

/// What a study of a recorded run completes, against what the run itself did.
pub(crate) async fn replay_against_the_real_run() -> Row {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&REPLAYED_FLOOR, 1.5)).await;
    site.activate(&node).await;
    let _robots = node
        .simulate("sim", REPLAYED_ROBOTS, &["--map", &site.id])
        .await;

    let mut random = SmallRng::seed_from_u64(1);
    let from = Utc::now();
    let to = from + REPLAYED_TIME;
    while Utc::now() < to {
        let ends: Vec<&str> = REPLAYED_STATIONS.sample(&mut random, 2).copied().collect();
        site.task(&node, None, "PICK_DROP", &ends).await;
        sleep(ORDER_INTERVAL).await;
    }

    let from = as_text(from);
    let to = as_text(to);
    let real = node
        .get(&format!("/reports/throughput?from={from}&to={to}"))
        .await;
    let robots = REPLAYED_ROBOTS.to_string();
    let command = [
        "study", "--map", &site.id, "--robots", &robots, "--from", &from, "--to", &to, "--json",
    ];
    let study: Value = node.cli_ok(&command).await.parse().unwrap();
    let replayed = &study["results"][0];
    Row {
        ours: replayed["throughput"]["total"]["completed"]
            .as_f64()
            .unwrap(),
        baseline: real["total"]["completed"].as_f64().unwrap(),
        unit: "transports",
        details: json!({"orders": replayed["orders"]}),
    }
}
