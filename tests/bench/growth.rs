//! What ten times the history costs, in time and in memory.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use chrono::{SecondsFormat, TimeDelta};
use nix::sys::signal::Signal;
use retrace_domain::DateTime;

use crate::{
    figures::{Row, median, peak_mib, time_ms},
    harness::*,
    history::{write_events, write_messages},
    in_process,
    load::pooled_client,
    missions::{details, steps},
    swarm::robot_id,
};

// The small history.
const EVENTS: usize = 100_000;
const DRIVING_TIME: TimeDelta = TimeDelta::minutes(10);

const STARTS: usize = 7;
const REQUESTS_PER_START: usize = 30;
/// A mission from the middle of the log is read as of this many events later.
const AS_OF_OFFSET: usize = 5000;
const REPLAY_WINDOW: TimeDelta = TimeDelta::minutes(1);
/// An answer that is no longer than this has found nothing.
const EMPTY_ANSWER_BYTES: usize = 200;
const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
enum HistorySize {
    Small,
    Large,
}

impl HistorySize {
    const BOTH: [Self; 2] = [Self::Small, Self::Large];

    fn factor(self) -> usize {
        match self {
            Self::Small => 1,
            Self::Large => 10,
        }
    }
}

/// The samples of one measurement, with each size of history.
#[derive(Default)]
struct Comparison {
    small: Vec<f64>,
    large: Vec<f64>,
}

impl Comparison {
    fn growth(&self) -> f64 {
        median(&self.large) / median(&self.small)
    }
}

#[derive(Default)]
struct Measurements {
    by_name: BTreeMap<&'static str, Comparison>,
}

impl Measurements {
    fn record(&mut self, name: &'static str, size: HistorySize, sample: f64) {
        let comparison = self.by_name.entry(name).or_default();
        match size {
            HistorySize::Small => comparison.small.push(sample),
            HistorySize::Large => comparison.large.push(sample),
        }
    }

    /// The row is the measurement that grew the most. Its details have all of them.
    fn row(&self, unit: &'static str) -> Row {
        let mut medians = BTreeMap::new();
        for (name, comparison) in &self.by_name {
            medians.insert(name, [median(&comparison.small), median(&comparison.large)]);
        }
        let worst = self
            .by_name
            .values()
            .max_by(|one, other| one.growth().total_cmp(&other.growth()))
            .unwrap();
        Row {
            ours: median(&worst.large),
            baseline: median(&worst.small),
            unit,
            details: json!({"beforeAndAfter": medians}),
        }
    }
}

/// A database with a history, and with read models that are up to date.
struct FilledDatabase {
    url: String,
    /// The middle of the time that its robots' messages cover.
    middle: DateTime,
}

async fn fill_database(servers: &Servers, size: HistorySize) -> FilledDatabase {
    let url = spare_database(&servers.database_url).await;
    let history = in_process::open(&url).await;
    write_events(&history.log, EVENTS * size.factor()).await;
    let middle = write_messages(&history.log, DRIVING_TIME * size.factor() as i32).await;

    for name in history.views.names() {
        history.views.rebuild(name).await.unwrap();
    }
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        sqlx::raw_sql(statement)
            .execute(history.log.pool())
            .await
            .unwrap();
    }
    FilledDatabase { url, middle }
}

/// How long a start, a command and some reads take, with the large history against the small.
pub(crate) async fn times() -> Row {
    let servers = Servers::start(1).await;
    let mut installations = Vec::new();
    for size in HistorySize::BOTH {
        let installation = Installation::prepare(&servers, size).await;
        installations.push(installation);
    }

    let mut measurements = Measurements::default();
    for _ in 0..STARTS {
        for installation in &mut installations {
            installation.measure(&mut measurements).await;
        }
    }
    measurements.row("ms")
}

/// A node on a filled database. It runs only while it is measured.
struct Installation {
    size: HistorySize,
    node: Node,
    reads: [Read; 3],
}

/// A `GET` that is timed.
struct Read {
    name: &'static str,
    path: String,
}

impl Installation {
    async fn prepare(servers: &Servers, size: HistorySize) -> Self {
        let database = fill_database(servers, size).await;
        let mut node = servers.node_on(&database.url, &[]).await;
        let robot = robot_id(0);
        node.until(&format!("/robots/{robot}"), json!({"robotId": robot}))
            .await;

        let half = EVENTS * size.factor() / 2;
        let page = node.get(&format!("/missions?limit=1&cursor={half}")).await;
        let mission = id_of(&page["items"][0], "missionId");
        node.process.stop(Signal::SIGINT);

        let from = timestamp(database.middle);
        let to = timestamp(database.middle + REPLAY_WINDOW);
        let reads = [
            Read {
                name: "listPage",
                path: "/executions?status=done&order=desc".to_owned(),
            },
            Read {
                name: "asOf",
                path: format!("/missions/{mission}?asOf={}", half + AS_OF_OFFSET),
            },
            Read {
                name: "replay",
                path: format!("/robots/{robot}/messages/export?from={from}&to={to}"),
            },
        ];
        Self { size, node, reads }
    }

    /// Starts the node, makes the requests, and stops it again.
    async fn measure(&mut self, measurements: &mut Measurements) {
        let api = pooled_client(&self.node);
        let took_ms = time_ms(start_until_ready(&mut self.node, &api)).await;
        measurements.record("startUp", self.size, took_ms);

        for _ in 0..REQUESTS_PER_START {
            let name = details().name;
            let took_ms = time_ms(api.draft(&name, json!(steps(0)))).await;
            measurements.record("command", self.size, took_ms);

            for read in &self.reads {
                let took_ms = time_ms(download(&api, &read.path)).await;
                measurements.record(read.name, self.size, took_ms);
            }
        }
        self.node.process.stop(Signal::SIGINT);
    }
}

fn timestamp(at: DateTime) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Polls without a pause, since a pause would be counted in the time.
async fn start_until_ready(node: &mut Node, api: &Api) {
    node.resume();
    loop {
        let request = api.http.get(format!("{}/readyz", api.url));
        let answer = Api::send(request).await;
        if answer.status == 200 {
            return;
        }
    }
}

/// Reads an answer to its end, without parsing it.
async fn download(api: &Api, path: &str) {
    let response = api.request("GET", path).send().await.unwrap();
    let body = response.error_for_status().unwrap().bytes().await.unwrap();
    assert!(body.len() > EMPTY_ANSWER_BYTES);
}

/// The peak memory of the subcommands that read the whole log, with the large history against the
/// small.
pub(crate) async fn memory() -> Row {
    let servers = Servers::start(1).await;
    let export_file = servers.folder.path().join("export.jsonl");
    let subcommands: [(&str, &[&str]); 3] = [
        ("rebuild", &["projections", "rebuild"]),
        ("verify", &["log", "verify"]),
        ("export", &["log", "export", export_file.to_str().unwrap()]),
    ];

    let mut measurements = Measurements::default();
    for size in HistorySize::BOTH {
        let database = fill_database(&servers, size).await;
        for (name, arguments) in subcommands {
            let peak = peak_mib_of_subcommand(arguments, &database.url).await;
            measurements.record(name, size, peak);
        }
        std::fs::remove_file(&export_file).unwrap();
    }
    measurements.row("MiB")
}

async fn peak_mib_of_subcommand(arguments: &[&str], database_url: &str) -> f64 {
    let mut child = retrace()
        .args(arguments)
        .args(["--database-url", database_url])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();

    // The peak can't be read once the process has ended, so the last reading counts.
    let mut peak = 0.0;
    while let Some(peak_so_far) = peak_mib(child.id()) {
        peak = peak_so_far;
        tokio::time::sleep(MEMORY_POLL_INTERVAL).await;
    }

    assert!(child.wait().unwrap().success(), "{arguments:?}");
    peak
}
