//! A whole fleet over NATS, while much else goes on: how long a robot has to wait for its next grant.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use rand::{SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use serde::Deserialize;
use tokio::{task::JoinSet, time::sleep};

use crate::{
    WAREHOUSE,
    figures::{quantile, rounded, row, seconds, spread},
    harness::*,
    inside,
};

const ROBOTS: usize = 200;
const QUEUED_TASKS: usize = 5000;
const STATIONS: usize = 1000;
const IMPORTED_NODES: usize = 200_000;
const LOCKED_FOR: Duration = Duration::from_secs(5);
const WARM_UP: Duration = Duration::from_secs(15);
const QUIET_TIME: Duration = Duration::from_secs(20);
/// What follows a disturbance is counted with it.
const AFTERMATH: Duration = Duration::from_secs(10);
const BRAKING: Duration = Duration::from_millis(500);

pub(crate) async fn fleet() -> Value {
    let node = Node::start().await;
    let api = inside::client_of(&node);
    let site = Site::import(&api, warehouse_with_stations()).await;
    site.activate(&api).await;
    let _robots = node.simulate("sim", ROBOTS + 1, &["--map", &site.id]).await;
    fence_in(&api, &site, "sim-001").await;
    let next_version = site.next_version(&api, &[]).await;
    let large_map = large_map();
    let mut random = SmallRng::seed_from_u64(1);
    let waits = GrantWaits::watch(&node).await;

    order(&api, &site, 2 * ROBOTS, &mut random).await;
    sleep(WARM_UP).await;
    waits.take();
    let quiet = waits.during(sleep(QUIET_TIME)).await;
    let queue = waits
        .during(order(&api, &site, QUEUED_TASKS, &mut random))
        .await;
    let summary = api.get("/fleet/summary").await;
    let lock = waits.during(lock_a_read_model(&node)).await;
    let import = waits
        .during(Api::send(
            api.request("POST", "/maps/import").body(large_map),
        ))
        .await;
    let activation = waits
        .during(api.post(&format!("/maps/{next_version}/activate"), Value::Null))
        .await;
    assert_eq!(api.items("/maps?name=Large").await.len(), 1);

    let disturbed =
        [&queue, &lock, &import, &activation].map(|phase| quantile(&phase.waits_ms, 1.0));
    let details = json!({
        "quiet": quiet.describe(), "queue": queue.describe(), "lock": lock.describe(),
        "import": import.describe(), "activation": activation.describe(),
        "activeTasks": summary["activeTaskCount"], "queuedTasks": summary["queuedTaskCount"],
        "completedTasks": node.count("events WHERE event_type = 'TaskCompleted'").await,
        "failedTasks": node.count("events WHERE event_type = 'TaskFailed'").await,
        "tasksWithNoRoute": node.count("events WHERE event_type = 'TaskFailed' AND payload::text LIKE '%no_route%'").await,
        "leaderChanges": api.metric("retrace_leader_terms_total").await.map(|terms| terms - 1.0),
    });
    row(
        quantile(&disturbed, 1.0),
        quantile(&quiet.waits_ms, 1.0),
        "ms, the longest wait for a grant",
        details,
    )
}

fn warehouse_with_stations() -> String {
    let mut file: Value = serde_json::from_str(&public_grid(WAREHOUSE)).unwrap();
    let nodes = file["layouts"][0]["nodes"].as_array().unwrap();
    let station = |nth: usize| {
        let node = &nodes[nth * nodes.len() / STATIONS];
        json!({"stationId": format!("S{nth}"), "interactionNodeIds": [node["nodeId"]]})
    };
    file["layouts"][0]["stations"] = (0..STATIONS).map(station).collect();
    file.to_string()
}

/// One long lane, folded into rows.
fn large_map() -> String {
    let node = |nth: usize| json!({"nodeId": nth.to_string(), "nodePosition": {"x": nth % 500, "y": nth / 500}});
    let edge = |nth: usize| json!({"edgeId": format!("e{nth}"), "startNodeId": (nth - 1).to_string(), "endNodeId": nth.to_string()});
    let nodes: Vec<Value> = (0..IMPORTED_NODES).map(node).collect();
    let edges: Vec<Value> = (1..IMPORTED_NODES).map(edge).collect();
    json!({"layouts": [{"layoutId": "Large", "nodes": nodes, "edges": edges}]}).to_string()
}

/// Closes every path that leads away from where a robot stands.
async fn fence_in(api: &Api, site: &Site, robot: &str) {
    let robot = api.get(&format!("/robots/{robot}")).await;
    let [x, y] = ["x", "y"].map(|axis| robot[axis].as_f64().unwrap().round());
    for path in site
        .named
        .keys()
        .filter(|name| name.starts_with(&format!("{x},{y}>")))
    {
        site.close(api, path).await;
    }
}

async fn order(api: &Api, site: &Site, tasks: usize, random: &mut SmallRng) {
    let stations: Vec<String> = (0..STATIONS).map(|nth| format!("S{nth}")).collect();
    let mut station = || stations.choose(random).unwrap().as_str();
    let transports: Vec<[&str; 2]> = (0..tasks).map(|_| [station(), station()]).collect();
    let create = async |ends: [&str; 2]| drop(site.task(api, None, "PICK_DROP", &ends).await);
    stream::iter(transports)
        .for_each_concurrent(8, create)
        .await;
}

async fn lock_a_read_model(node: &Node) {
    let mut lock = node.database().await.begin().await.unwrap();
    sqlx::query("LOCK read.robot_states")
        .execute(&mut *lock)
        .await
        .unwrap();
    sleep(LOCKED_FOR).await;
    lock.commit().await.unwrap();
}

struct Phase {
    seconds: f64,
    waits_ms: Vec<f64>,
}

impl Phase {
    fn describe(&self) -> Value {
        json!({"seconds": rounded(self.seconds), "grants": self.waits_ms.len(), "waitMs": spread(&self.waits_ms)})
    }
}

#[derive(Deserialize)]
struct Heard {
    payload: Payload,
}

/// Of a grant, or of a pose.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    route_id: Option<String>,
    velocity: Option<Velocity>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Velocity {
    linear_mps: f64,
}

struct LastGrant {
    route_id: Option<String>,
    heard_at: Instant,
    /// The robot has been seen to move since.
    has_moved: bool,
}

/// Listens on NATS, as the robots do. A wait is the time from one of a robot's grants to its next, if the two are for
/// the same route or if the robot has moved in between.
struct GrantWaits {
    waits_ms: Arc<Mutex<Vec<f64>>>,
    _listening: JoinSet<()>,
}

impl GrantWaits {
    async fn watch(node: &Node) -> Self {
        let client = Tap::on(&node.nats_url(), &[]).await.client.clone();
        let grants = client.subscribe("robots.traffic.control.*").await.unwrap();
        let poses = client.subscribe("robots.telemetry.*").await.unwrap();
        let waits_ms = Arc::new(Mutex::new(Vec::new()));
        let listening = Self::listen(stream::select(grants, poses), waits_ms.clone());
        Self {
            waits_ms,
            _listening: JoinSet::from_iter([listening]),
        }
    }

    async fn listen(
        mut messages: impl stream::Stream<Item = async_nats::Message> + Unpin,
        waits_ms: Arc<Mutex<Vec<f64>>>,
    ) {
        let mut last_grants: HashMap<String, LastGrant> = HashMap::new();
        while let Some(message) = messages.next().await {
            let robot = message.subject.rsplit('.').next().unwrap();
            let Heard { payload } = serde_json::from_slice(&message.payload).unwrap();
            if let Some(velocity) = payload.velocity {
                // A robot that arrives may take a moment to brake after the last grant of its task.
                if let Some(last) = last_grants
                    .get_mut(robot)
                    .filter(|last| last.heard_at.elapsed() > BRAKING)
                {
                    last.has_moved |= velocity.linear_mps != 0.0;
                }
                continue;
            }
            let grant = LastGrant {
                route_id: payload.route_id.clone(),
                heard_at: Instant::now(),
                has_moved: false,
            };
            let before = last_grants.insert(robot.into(), grant);
            if let Some(before) =
                before.filter(|before| before.has_moved || before.route_id == payload.route_id)
            {
                waits_ms
                    .lock()
                    .unwrap()
                    .push(before.heard_at.elapsed().as_secs_f64() * 1000.0);
            }
        }
    }

    fn take(&self) -> Vec<f64> {
        std::mem::take(&mut self.waits_ms.lock().unwrap())
    }

    async fn during<T>(&self, disturbance: impl Future<Output = T>) -> Phase {
        let seconds = seconds(disturbance).await;
        sleep(AFTERMATH).await;
        Phase {
            seconds,
            waits_ms: self.take(),
        }
    }
}
