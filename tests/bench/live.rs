//! A node under a live fleet: how late its watchers are told, and how long its commands take.
//!
//! A pose identifies itself: whoever receives one looks up when the robot sent those very numbers.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::StreamExt;
use retrace_domain::robot::Report;
use retrace_eventlog::now;
use retrace_robot::Outgoing;
use serde::Deserialize;
use sqlx::PgPool;
use tokio::{
    task::JoinSet,
    time::{interval, timeout},
};

use crate::{
    figures::{Row, Samples, elapsed_ms, median, peak_mib, query_number, rounded, spread},
    harness::*,
    load::{pace, pace_motion_commands, pooled_client},
    missions::{details, steps},
    swarm::{Swarm, is_pose, robot_id},
};

const WATCHED_ROBOTS: usize = 1000;
const WATCHERS: usize = 100;
const WARM_UP: Duration = Duration::from_secs(10);
const MEASURED_TIME: Duration = Duration::from_secs(120);
const COMMAND_INTERVAL: Duration = Duration::from_millis(20);
const LAG_SAMPLE_INTERVAL: Duration = Duration::from_millis(170);
const POSES_REMEMBERED_PER_ROBOT: usize = 600;

/// The time for a pose to reach a hub client, against the time to reach a bare NATS subscriber.
pub(crate) async fn live() -> Row {
    let servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let swarm_client = servers.client().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let api = pooled_client(&node);
    let database = node.database().await;

    let sent = Arc::new(SentPoses::default());
    let recorders = Recorders::default();
    let mut tasks = JoinSet::new();

    let robots = WATCHED_ROBOTS.max(setting("RETRACE_BENCH_ROBOTS", 0) as usize);
    tasks.spawn(drive_swarm(swarm_client, robots, sent.clone()));
    node.until("/fleet/summary", json!({"onlineCount": robots + 1}))
        .await;

    for watcher in 0..WATCHERS {
        let hub = connect_watcher(&api, watcher).await;
        tasks.spawn(watch_hub(hub, sent.clone(), recorders.hub_ms.clone()));
    }
    let bare_client = servers.client().await;
    let poses = bare_client.subscribe("robots.telemetry.*").await.unwrap();
    tasks.spawn(watch_nats(poses, sent, recorders.bare_ms.clone()));

    tasks.spawn(pace_motion_commands(
        api.clone(),
        recorders.motion_ack_ms.clone(),
    ));
    tasks.spawn(pace_mission_commands(api, recorders.command_ms.clone()));
    tasks.spawn(sample_storage_lag(
        database,
        recorders.storage_lag_ms.clone(),
    ));

    measure(&node, &mut tasks, &recorders, WARM_UP).await;
    let measured = measure(&node, &mut tasks, &recorders, MEASURED_TIME).await;
    let row = measured.row(peak_mib(node.process.id()));
    tasks.shutdown().await;
    row
}

/// Where the background tasks put their samples.
#[derive(Default)]
struct Recorders {
    hub_ms: Samples,
    bare_ms: Samples,
    command_ms: Samples,
    motion_ack_ms: Samples,
    storage_lag_ms: Samples,
}

/// What was measured in one period.
struct Measured {
    messages_ingested: f64,
    hub_ms: Vec<f64>,
    bare_ms: Vec<f64>,
    command_ms: Vec<f64>,
    motion_ack_ms: Vec<f64>,
    storage_lag_ms: Vec<f64>,
}

/// Lets the tasks run for a time in which none may end, and takes their samples.
async fn measure(
    node: &Node,
    tasks: &mut JoinSet<()>,
    recorders: &Recorders,
    duration: Duration,
) -> Measured {
    let ingested_before = node.metric("retrace_ingested_total").await.unwrap();
    let ended = timeout(duration, tasks.join_next()).await;
    assert!(ended.is_err(), "{ended:?}");
    let ingested_after = node.metric("retrace_ingested_total").await.unwrap();

    Measured {
        messages_ingested: ingested_after - ingested_before,
        hub_ms: recorders.hub_ms.take(),
        bare_ms: recorders.bare_ms.take(),
        command_ms: recorders.command_ms.take(),
        motion_ack_ms: recorders.motion_ack_ms.take(),
        storage_lag_ms: recorders.storage_lag_ms.take(),
    }
}

impl Measured {
    fn row(&self, peak_mib: Option<f64>) -> Row {
        let per_second = |count: f64| rounded(count / MEASURED_TIME.as_secs_f64());
        // A lag that grows shows as a difference between the first quarter and the last.
        let quarter = self.storage_lag_ms.len() / 4;
        Row {
            ours: median(&self.hub_ms),
            baseline: median(&self.bare_ms),
            unit: "ms",
            details: json!({
                "hubMs": spread(&self.hub_ms),
                "bareMs": spread(&self.bare_ms),
                "commandMs": spread(&self.command_ms),
                "motionAckMs": spread(&self.motion_ack_ms),
                "storedAfterMs": {
                    "firstQuarter": spread(&self.storage_lag_ms[..quarter]),
                    "lastQuarter": spread(&self.storage_lag_ms[3 * quarter..]),
                },
                "storedPerSecond": per_second(self.messages_ingested),
                "posesPushedPerSecond": per_second(self.hub_ms.len() as f64),
                "peakMiB": peak_mib,
            }),
        }
    }
}

/// A robot's x, y and heading.
type Pose = [f64; 3];

struct SentPose {
    pose: Pose,
    sent_at: Instant,
}

/// Each robot's recent poses, newest first.
#[derive(Default)]
struct SentPoses {
    by_robot: Mutex<HashMap<String, VecDeque<SentPose>>>,
}

impl SentPoses {
    fn record(&self, robot: &str, pose: Pose) {
        let mut by_robot = self.by_robot.lock().unwrap();
        let recent = by_robot.entry(robot.to_owned()).or_default();
        recent.push_front(SentPose {
            pose,
            sent_at: Instant::now(),
        });
        recent.truncate(POSES_REMEMBERED_PER_ROBOT);
    }

    /// When the robot last sent this pose, if it is remembered.
    fn sent_at(&self, robot: &str, pose: Pose) -> Option<Instant> {
        let by_robot = self.by_robot.lock().unwrap();
        let recent = by_robot.get(robot)?;
        let sent = recent.iter().find(|sent| sent.pose == pose)?;
        Some(sent.sent_at)
    }
}

/// The robot and the pose of a telemetry message.
fn read_pose<'a>(subject: &'a str, body: &[u8]) -> (&'a str, Pose) {
    let Some(Report::State(state)) = retrace_robot_link::read(subject, body) else {
        panic!("{subject} has no state")
    };
    let pose = state.pose.unwrap();
    let robot = subject.rsplit('.').next().unwrap();
    (robot, [pose.x, pose.y, pose.heading_rad])
}

async fn drive_swarm(client: async_nats::Client, robots: usize, sent: Arc<SentPoses>) {
    let record_pose = |message: &Outgoing| {
        if is_pose(message) {
            let (robot, pose) = read_pose(&message.subject, &message.body);
            sent.record(robot, pose);
        }
    };
    let longer_than_the_benchmark = MEASURED_TIME * 10;
    let mut swarm = Swarm::new(robots, now());
    swarm
        .drive(&client, longer_than_the_benchmark, record_pose)
        .await;
}

/// A hub client that watches its share of the robots, the fleet and the missions.
async fn connect_watcher(api: &Api, watcher: usize) -> HubClient {
    let mut hub = HubClient::connect(api).await;
    for robot in (watcher..WATCHED_ROBOTS).step_by(WATCHERS) {
        hub.join("JoinRobot", json!([robot_id(robot)])).await;
    }
    hub.join("JoinFleet", json!([])).await;
    hub.join("JoinMissions", json!([])).await;
    hub
}

/// A frame of the hub with a robot's telemetry. The watchers share the machine with the node, so
/// they parse no more of it than they need.
#[derive(Deserialize)]
struct TelemetryFrame {
    arguments: [TelemetryMessage; 1],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TelemetryMessage {
    robot_id: String,
    payload: TelemetryPayload,
}

#[derive(Deserialize)]
struct TelemetryPayload {
    pose: retrace_contracts::mission::Pose,
}

/// Records how old each pose is when the hub pushes it.
async fn watch_hub(mut hub: HubClient, sent: Arc<SentPoses>, delays_ms: Samples) {
    let mut last_poses = HashMap::new();
    loop {
        let text = hub.text().await.expect("the hub closed a connection");
        if !text.contains("robot.telemetry.updated") {
            continue;
        }
        let frame: TelemetryFrame = serde_json::from_str(text.trim_end_matches('\x1e')).unwrap();
        let [message] = frame.arguments;
        let pushed = message.payload.pose;
        let pose = [pushed.x, pushed.y, pushed.heading_rad];

        // A push for a new status repeats the last pose.
        let last_pose = last_poses.insert(message.robot_id.clone(), pose);
        if last_pose == Some(pose) {
            continue;
        }
        if let Some(sent_at) = sent.sent_at(&message.robot_id, pose) {
            delays_ms.push(elapsed_ms(sent_at));
        }
    }
}

/// Records how old each pose is when it comes straight from NATS.
async fn watch_nats(mut poses: async_nats::Subscriber, sent: Arc<SentPoses>, delays_ms: Samples) {
    while let Some(message) = poses.next().await {
        let (robot, pose) = read_pose(&message.subject, &message.payload);
        if let Some(sent_at) = sent.sent_at(robot, pose) {
            delays_ms.push(elapsed_ms(sent_at));
        }
    }
}

async fn pace_mission_commands(api: Api, durations_ms: Samples) {
    pace(COMMAND_INTERVAL, durations_ms, move || {
        create_mission(api.clone())
    })
    .await;
}

async fn create_mission(api: Api) {
    api.draft(&details().name, json!(steps(0))).await;
}

/// Keeps recording the age of the newest stored telemetry.
async fn sample_storage_lag(database: PgPool, lags_ms: Samples) {
    let newest = "SELECT position FROM checkpoints WHERE name = 'stream:RETRACE_TELEMETRY:time'";
    let mut ticks = interval(LAG_SAMPLE_INTERVAL);
    loop {
        ticks.tick().await;
        let stored_until_us = query_number(&database, newest).await;
        let lag_us = now().timestamp_micros() - stored_until_us;
        lags_ms.push(lag_us as f64 / 1000.0);
    }
}
