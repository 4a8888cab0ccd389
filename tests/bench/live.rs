//! A node under a live fleet: how late its watchers are told, and what its commands take.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::StreamExt;
use retrace_domain::robot::Report;
use retrace_eventlog::now;
use serde::Deserialize;
use tokio::{task::JoinSet, time::interval};

use crate::{
    commands::{details, steps},
    figures::{median, peak_mib, quantile, rounded, row, seconds, spread},
    harness::*,
    inside,
    swarm::{Swarm, is_pose, robot_id},
};

const WATCHED: usize = 1000;
const WATCHERS: usize = 100;
const WARM_UP: Duration = Duration::from_secs(10);
const LASTING: Duration = Duration::from_secs(120);
const COMMAND_EVERY: Duration = Duration::from_millis(20);
const MOTION_EVERY: Duration = Duration::from_millis(200);
const FLOOD_LASTING: Duration = Duration::from_secs(20);
/// A flood's messages in each 10 ms.
const FLOOD_BURST: usize = 200;

type Pose = [f64; 3];
type Milliseconds = Arc<Mutex<Vec<f64>>>;

/// When each robot's recent poses were sent.
#[derive(Default)]
struct Sent(Mutex<HashMap<String, VecDeque<(Pose, Instant)>>>);

impl Sent {
    fn note(&self, robot: &str, pose: Pose) {
        let mut all = self.0.lock().unwrap();
        let recent = all.entry(robot.to_owned()).or_default();
        recent.push_front((pose, Instant::now()));
        recent.truncate(600);
    }

    fn age(&self, robot: &str, pose: Pose) -> Option<f64> {
        let (_, at) = *self
            .0
            .lock()
            .unwrap()
            .get(robot)?
            .iter()
            .find(|(sent, _)| *sent == pose)?;
        Some(at.elapsed().as_secs_f64() * 1000.0)
    }
}

fn pose_in<'a>(subject: &'a str, body: &[u8]) -> (&'a str, Pose) {
    let Some(Report::State(state)) = retrace_robot_link::read(subject, body) else {
        panic!("{subject} has no state")
    };
    let pose = state.pose.unwrap();
    (
        subject.rsplit('.').next().unwrap(),
        [pose.x, pose.y, pose.heading_rad],
    )
}

// The watchers share the machine with the node, so they read no more than they need.
#[derive(Deserialize)]
struct Push {
    arguments: [Pushed; 1],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pushed {
    robot_id: String,
    payload: Shown,
}

#[derive(Deserialize)]
struct Shown {
    pose: retrace_contracts::mission::Pose,
}

async fn watch(mut hub: HubClient, sent: Arc<Sent>, delays: Milliseconds) {
    let mut shown = HashMap::new();
    loop {
        let text = hub.text().await.expect("the hub closed a connection");
        if !text.contains("robot.telemetry.updated") {
            continue;
        }
        let Push {
            arguments:
                [
                    Pushed {
                        robot_id: robot,
                        payload: Shown { pose },
                    },
                ],
        } = serde_json::from_str(text.trim_end_matches('\x1e')).unwrap();
        let pose = [pose.x, pose.y, pose.heading_rad];

        // A push for a new status repeats the last pose.
        if shown.insert(robot.clone(), pose) != Some(pose) {
            delays.lock().unwrap().extend(sent.age(&robot, pose));
        }
    }
}

/// Starts the work at a steady pace, however long each takes.
async fn pace<F: Future<Output = ()> + Send + 'static>(
    every: Duration,
    took: Milliseconds,
    work: impl Fn() -> F,
) {
    let (mut ticks, mut started) = (interval(every), JoinSet::new());
    loop {
        ticks.tick().await;
        let (work, took) = (work(), took.clone());
        started.spawn(async move {
            let seconds = seconds(work).await;
            took.lock().unwrap().push(seconds * 1000.0);
        });
        std::iter::from_fn(|| started.try_join_next()).for_each(Result::unwrap);
    }
}

/// From the request until the robot's ack is stored.
fn move_by_hand(api: Api, took: Milliseconds) -> impl Future<Output = ()> {
    pace(MOTION_EVERY, took, move || {
        let api = api.clone();
        async move {
            // One that times out counts with the 5 s that it took.
            let answer = api
                .try_post("/robots/sim-001/commands/hoist", json!({"target": 0}))
                .await;
            assert!([200, 504].contains(&answer.status), "{answer:?}");
        }
    })
}

pub(crate) async fn live() -> Value {
    let servers = Servers::start(1).await;
    let (node, client, sent) = (
        servers.node(&[]).await,
        servers.client().await,
        Arc::<Sent>::default(),
    );
    let (_robot, api, database) = (
        node.simulate("sim", 1, &[]).await,
        inside::client_of(&node),
        node.database().await,
    );
    let (mut tasks, measured) = (JoinSet::new(), <[Milliseconds; 5]>::default());
    let [hub, bare, commands, motions, lags] = measured.clone();

    let (log, robots) = (
        sent.clone(),
        WATCHED.max(setting("RETRACE_BENCH_ROBOTS", 0) as usize),
    );
    tasks.spawn(async move {
        let note = |message: &_| {
            if is_pose(message) {
                let (robot, pose) = pose_in(&message.subject, &message.body);
                log.note(robot, pose);
            }
        };
        Swarm::new(robots, now())
            .drive(&client, LASTING * 10, note)
            .await;
    });
    node.until("/fleet/summary", json!({"onlineCount": robots + 1}))
        .await;
    for watcher in 0..WATCHERS {
        let mut client = HubClient::connect(&api).await;
        for robot in (watcher..WATCHED).step_by(WATCHERS) {
            client.join("JoinRobot", json!([robot_id(robot)])).await;
        }
        client.join("JoinFleet", json!([])).await;
        client.join("JoinMissions", json!([])).await;
        tasks.spawn(watch(client, sent.clone(), hub.clone()));
    }
    let mut subscription = servers
        .client()
        .await
        .subscribe("robots.telemetry.*")
        .await
        .unwrap();
    tasks.spawn(async move {
        while let Some(message) = subscription.next().await {
            let (robot, pose) = pose_in(&message.subject, &message.payload);
            bare.lock().unwrap().extend(sent.age(robot, pose));
        }
    });
    tasks.spawn(move_by_hand(api.clone(), motions));
    tasks.spawn(pace(COMMAND_EVERY, commands, move || {
        let api = api.clone();
        async move { drop(api.draft(&details().name, json!(steps(0))).await) }
    }));
    tasks.spawn(async move {
        let mut ticks = interval(Duration::from_millis(170));
        loop {
            ticks.tick().await;
            let newest = sqlx::query_scalar(
                "SELECT position FROM checkpoints WHERE name = 'stream:RETRACE_TELEMETRY:time'",
            );
            let stored_until: i64 = newest.fetch_one(&database).await.unwrap();
            lags.lock()
                .unwrap()
                .push((now().timestamp_micros() - stored_until) as f64 / 1000.0);
        }
    });

    let mut run = async |lasting| {
        let before = node.metric("retrace_ingested_total").await.unwrap();
        let ended = tokio::time::timeout(lasting, tasks.join_next()).await;
        assert!(ended.is_err(), "{ended:?}");
        let ingested = node.metric("retrace_ingested_total").await.unwrap() - before;
        (
            ingested,
            measured
                .each_ref()
                .map(|values| std::mem::take(&mut *values.lock().unwrap())),
        )
    };
    run(WARM_UP).await;
    let (ingested, [hub, bare, commands, motions, lags]) = run(LASTING).await;
    let (per_second, quarter) = (
        |count: f64| rounded(count / LASTING.as_secs_f64()),
        lags.len() / 4,
    );
    let details = json!({
        "hubMs": spread(&hub), "bareMs": spread(&bare), "commandMs": spread(&commands), "motionAckMs": spread(&motions),
        "storedAfterMs": {"firstQuarter": spread(&lags[..quarter]), "lastQuarter": spread(&lags[3 * quarter..])},
        "storedPerSecond": per_second(ingested), "posesPushedPerSecond": per_second(hub.len() as f64),
        "peakMiB": peak_mib(node.process.0.id()),
    });
    tasks.shutdown().await;
    row(median(&hub), median(&bare), "ms", details)
}

/// One robot's acks while another floods their stream, against its acks before.
pub(crate) async fn flood() -> Value {
    let servers = Servers::start(1).await;
    let (node, client) = (servers.node(&[]).await, servers.client().await);
    let _robot = node.simulate("sim", 1, &[]).await;
    let [calm, flooded] = <[Milliseconds; 2]>::default();
    let _ = tokio::time::timeout(
        FLOOD_LASTING,
        move_by_hand(inside::client_of(&node), calm.clone()),
    )
    .await;
    let flood = tokio::spawn(async move {
        let mut ticks = interval(Duration::from_millis(10));
        loop {
            ticks.tick().await;
            for _ in 0..FLOOD_BURST {
                let alarm = json!({"messageId": uuid::Uuid::now_v7(), "payload": {"severity": "WARN", "code": "LOUD"}});
                client
                    .publish("robots.alarm.loud", alarm.to_string().into())
                    .await
                    .unwrap();
            }
        }
    });
    let _ = tokio::time::timeout(
        FLOOD_LASTING,
        move_by_hand(inside::client_of(&node), flooded.clone()),
    )
    .await;
    flood.abort();
    let [calm, flooded] = [calm, flooded].map(|took| took.lock().unwrap().clone());
    let details =
        json!({"slowestMs": quantile(&flooded, 1.0), "peakMiB": peak_mib(node.process.0.id())});
    row(median(&flooded), median(&calm), "ms", details)
}
