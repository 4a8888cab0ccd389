//! What watches a node: its metrics, the rules and the unit in `deploy`, and the room for its data.

use std::{collections::BTreeSet, fs, process::Stdio};

use nix::sys::signal::Signal;
use tokio::process::Command;

use crate::harness::*;

async fn metrics_page(node: &Node) -> String {
    let answer = Api::send(node.http.get(format!("{}/metrics", node.url))).await;
    answer.body.as_str().unwrap().to_owned()
}

/// The names of our metrics that a text has.
fn metric_names(text: &str) -> BTreeSet<&str> {
    text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_')
        .filter(|word| word.starts_with("retrace_"))
        .collect()
}

#[tokio::test]
async fn promtool_accepts_the_metrics_and_the_rules_and_each_rule_has_its_metrics() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["AB"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let task = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    node.ended(&task).await;

    // Among other things, promtool refuses a metric without HELP.
    let page = metrics_page(&node).await;
    let page_file = node.folder.path().join("metrics.txt");
    fs::write(&page_file, &page).unwrap();
    let status = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(Stdio::from(fs::File::open(page_file).unwrap()))
        .status();
    assert!(status.await.unwrap().success(), "{page}");

    let rules_file = repository().join("deploy/prometheus-rules.yml");
    output_of(
        Command::new("promtool")
            .args(["check", "rules"])
            .arg(&rules_file),
    )
    .await;
    let rules = fs::read_to_string(rules_file).unwrap();
    let missing = &metric_names(&rules) - &metric_names(&page);
    assert_eq!(missing, BTreeSet::new());
}

#[tokio::test]
async fn the_backlog_is_counted_while_postgres_is_away() {
    let servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    node.until_ingested().await;

    servers.stop_postgres(Signal::SIGINT).await;
    for _ in 0..3 {
        tap.publish("robots.alarm.r1", "{}").await;
    }

    eventually(
        async || match node.metric("retrace_ingestion_backlog").await {
            Some(3.0) => Ok(()),
            other => Err(other),
        },
    )
    .await;
}

#[tokio::test]
async fn systemd_accepts_the_unit() {
    // It checks that the program exists, so the unit names the one under test.
    let unit = fs::read_to_string(repository().join("deploy/retrace.service")).unwrap();
    let unit = unit.replace("/usr/local/bin/retrace", env!("CARGO_BIN_EXE_retrace"));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("retrace.service");
    fs::write(&file, unit).unwrap();

    let verify = Command::new("systemd-analyze")
        .arg("verify")
        .arg(file)
        .output();
    let output = verify.await.unwrap();

    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaints}");
    assert!(!complaints.contains("retrace.service"), "{complaints}");
}

/// Adds a day of telemetry that takes about a megabyte, so many days ago.
async fn add_day_of_telemetry(node: &Node, days_ago: u32) {
    let time = format!("now() - interval '{days_ago} days'");
    node.sql(&format!(
        "CALL ensure_telemetry_day({time}); \
         INSERT INTO telemetry_chunks VALUES (0, 0, {time}, {time}, '{{}}', repeat('x', 1000000)::bytea)"
    ))
    .await;
}

#[tokio::test]
async fn telemetry_over_its_size_loses_its_oldest_days_and_never_today() {
    let node = Node::with(&["--telemetry-max-size=2.5MB"]).await;
    let days = "pg_inherits WHERE inhparent = 'telemetry_chunks'::regclass";

    for days_ago in [3, 2, 1, 0] {
        add_day_of_telemetry(&node, days_ago).await;
    }
    node.until_count(days, 2).await;
    let old_days = "telemetry_chunks WHERE last_at < now() - interval '47 hours'";
    assert_eq!(node.count(old_days).await, 0);
    assert_eq!(node.items("/alerts").await.len(), 0);

    add_day_of_telemetry(&node, 0).await;
    add_day_of_telemetry(&node, 0).await;
    let alert = node.get(&node.alert("disk_low").await).await;
    assert!(id_of(&alert, "message").contains("--telemetry-max-size"));
    assert_eq!(node.count(days).await, 1);
}

#[tokio::test]
async fn a_disk_that_is_short_of_room_raises_an_alert_until_it_is_not() {
    let mut node = Node::with(&["--min-free-disk=900PB"]).await;
    let alert = node.alert("disk_low").await;
    let (code, report) = node.cli(&["doctor", "--min-free-disk=900PB"]).await;
    assert_eq!(code, 1);
    assert!(report.contains("warning  Disk: Only"), "{report}");

    node.process.stop(Signal::SIGINT);
    let node = Node::within(node.folder.clone(), "serve", &["--min-free-disk=1kB"]).await;

    node.until_that(&alert, |alert| alert["resolvedAt"].is_string())
        .await;
}
