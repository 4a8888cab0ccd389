//! What ten times the history costs, in time and in memory.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use chrono::{SecondsFormat, TimeDelta};
use nix::sys::signal::Signal;
use retrace_domain::DateTime;

use crate::{
    commands::{details, steps},
    figures::{median, peak_mib, row, seconds},
    harness::*,
    history::{write_events, write_messages},
    inside,
    swarm::robot_id,
};

const EVENTS: usize = 100_000;
const DRIVEN: TimeDelta = TimeDelta::minutes(10);
const STARTS: usize = 7;
const REQUESTS: usize = 30;

/// Each thing that is measured, before and after.
type Pairs = BTreeMap<&'static str, [Vec<f64>; 2]>;

/// A database with this many times the history, and the middle of its robots' messages.
async fn installation(servers: &Servers, times: usize) -> (String, DateTime) {
    let url = spare_database(&servers.database_url).await;
    let history = inside::open(&url).await;
    write_events(&history.log, EVENTS * times).await;
    let middle = write_messages(&history.log, DRIVEN * times as i32).await;
    for name in history.views.names() {
        history.views.rebuild(name).await.unwrap();
    }
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        sqlx::raw_sql(statement)
            .execute(history.log.pool())
            .await
            .unwrap();
    }
    (url, middle)
}

/// The pair that grew the most is the row.
fn worst(pairs: &Pairs, unit: &str) -> Value {
    let medians: BTreeMap<_, _> = pairs
        .iter()
        .map(|(name, pair)| (*name, pair.each_ref().map(|all| median(all))))
        .collect();
    let [before, after] = *medians
        .values()
        .max_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])))
        .unwrap();
    row(after, before, unit, json!({"beforeAndAfter": medians}))
}

pub(crate) async fn times() -> Value {
    let (servers, mut pairs, mut sites) = (Servers::start(1).await, Pairs::new(), Vec::new());
    for times in [1, 10] {
        let (url, middle) = installation(&servers, times).await;
        let mut node = servers.node_on(&url, &[]).await;
        node.until(
            &format!("/robots/{}", robot_id(0)),
            json!({"robotId": robot_id(0)}),
        )
        .await;
        let half = EVENTS * times / 2;
        let mission = id_of(
            &node.get(&format!("/missions?limit=1&cursor={half}")).await["items"][0],
            "missionId",
        );
        node.process.stop(Signal::SIGINT);
        sites.push((
            node,
            middle,
            format!("/missions/{mission}?asOf={}", half + 5000),
        ));
    }
    for _ in 0..STARTS {
        for (side, (node, middle, as_of)) in sites.iter_mut().enumerate() {
            let mut note =
                |name, took: f64| pairs.entry(name).or_default()[side].push(took * 1000.0);
            let api = inside::client_of(node);
            let start = async {
                node.resume();
                while Api::send(api.http.get(format!("{}/readyz", api.url)))
                    .await
                    .status
                    != 200
                {}
            };
            note("startUp", seconds(start).await);
            let [from, to] = [*middle, *middle + TimeDelta::minutes(1)]
                .map(|at| at.to_rfc3339_opts(SecondsFormat::Secs, true));
            let reads = [
                ("listPage", "/executions?status=done&order=desc".to_owned()),
                ("asOf", as_of.clone()),
                (
                    "replay",
                    format!(
                        "/robots/{}/messages/export?from={from}&to={to}",
                        robot_id(0)
                    ),
                ),
            ];
            for _ in 0..REQUESTS {
                note(
                    "command",
                    seconds(api.draft(&details().name, json!(steps(0)))).await,
                );
                for (name, path) in &reads {
                    let read = async {
                        api.request("GET", path)
                            .send()
                            .await?
                            .error_for_status()?
                            .bytes()
                            .await
                    };
                    note(
                        name,
                        seconds(async { assert!(read.await.unwrap().len() > 200) }).await,
                    );
                }
            }
            node.process.stop(Signal::SIGINT);
        }
    }
    worst(&pairs, "ms")
}

pub(crate) async fn memory() -> Value {
    let (servers, mut pairs) = (Servers::start(1).await, Pairs::new());
    let file = servers.folder.path().join("export.jsonl");
    for (side, times) in [1, 10].into_iter().enumerate() {
        let (url, _) = installation(&servers, times).await;
        for command in [
            &["projections", "rebuild"][..],
            &["log", "verify"],
            &["log", "export", file.to_str().unwrap()],
        ] {
            let mut child = retrace()
                .args(command)
                .args(["--database-url", &url])
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            let mut peak = 0.0;
            while let Some(so_far) = peak_mib(child.id()) {
                peak = so_far;
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            assert!(child.wait().unwrap().success(), "{command:?}");
            let name = ["rebuild", "verify", "export"]
                .into_iter()
                .find(|name| command.contains(name))
                .unwrap();
            pairs.entry(name).or_default()[side].push(peak);
        }
        std::fs::remove_file(&file).unwrap();
    }
    worst(&pairs, "MiB")
}
