//! How long the robots of a whole fleet wait for their next grant, while much else goes on.

use std::time::Duration;

use futures::{StreamExt, stream};
use rand::{SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use tokio::time::sleep;

use crate::{
    WAREHOUSE,
    figures::{Row, maximum, peak_mib, rounded},
    grant_waits::{GrantWaits, Phase},
    harness::*,
    load::pooled_client,
};

/// The robots that work. One more stands fenced in.
const ROBOTS: usize = 500;
const QUEUED_TASKS: usize = 5000;
const CONCURRENT_TASK_REQUESTS: usize = 8;
const STATIONS: usize = 1000;
const LARGE_MAP_NODES: usize = 200_000;
const LARGE_MAP_COLUMNS: usize = 500;
const LOCK_DURATION: Duration = Duration::from_secs(5);
const WARM_UP: Duration = Duration::from_secs(15);
const QUIET_TIME: Duration = Duration::from_secs(20);

/// The longest wait for a grant under four disturbances, against the longest in a quiet time.
pub(crate) async fn fleet() -> Row {
    let node = Node::start().await;
    let api = pooled_client(&node);
    let site = Site::import(&api, warehouse_with_stations()).await;
    site.activate(&api).await;
    let _robots = node.simulate("sim", ROBOTS + 1, &["--map", &site.id]).await;
    fence_in(&api, &site, "sim-001").await;

    let next_version = site.next_version(&api, &[]).await;
    let large_map = large_map();
    let mut random = SmallRng::seed_from_u64(1);
    let waits = GrantWaits::watch(&node).await;

    create_transports(&api, &site, 2 * ROBOTS, &mut random).await;
    sleep(WARM_UP).await;
    waits.discard();

    let quiet = waits.during(sleep(QUIET_TIME)).await;

    let queueing = create_transports(&api, &site, QUEUED_TASKS, &mut random);
    let queue = waits.during(queueing).await;
    let summary = api.get("/fleet/summary").await;

    let lock = waits.during(lock_a_read_model(&node)).await;

    // The large map has nothing to do with the fleet, and takes far more memory.
    let peak_mib_before_import = peak_mib(node.process.id());

    let import_request = api.request("POST", "/maps/import").body(large_map);
    let import = waits.during(Api::send(import_request)).await;

    let activation_path = format!("/maps/{next_version}/activate");
    let activation = waits.during(api.post(&activation_path, Value::Null)).await;

    let imported = api.items("/maps?name=Large").await;
    assert_eq!(imported.len(), 1);

    let completed = node
        .count("events WHERE event_type = 'TaskCompleted'")
        .await;
    let failed = node.count("events WHERE event_type = 'TaskFailed'").await;
    let with_no_route = node
        .count("events WHERE event_type = 'TaskFailed' AND payload::text LIKE '%no_route%'")
        .await;
    let leader_terms = api.metric("retrace_leader_terms_total").await;
    let ticks = api
        .metric("retrace_traffic_tick_seconds_count")
        .await
        .unwrap();
    let tick_seconds = api
        .metric("retrace_traffic_tick_seconds_sum")
        .await
        .unwrap();

    let longest_waits_ms = [&queue, &lock, &import, &activation].map(Phase::longest_wait_ms);
    Row {
        ours: maximum(&longest_waits_ms),
        baseline: quiet.longest_wait_ms(),
        unit: "ms, the longest wait for a grant",
        details: json!({
            "quiet": quiet.describe(),
            "queue": queue.describe(),
            "lock": lock.describe(),
            "import": import.describe(),
            "activation": activation.describe(),
            "peakMiB": peak_mib_before_import,
            "peakMiBWithTheLargeMap": peak_mib(node.process.id()),
            "activeTasks": summary["activeTaskCount"],
            "queuedTasks": summary["queuedTaskCount"],
            "completedTasks": completed,
            "failedTasks": failed,
            "tasksWithNoRoute": with_no_route,
            "meanTickMs": rounded(1000.0 * tick_seconds / ticks),
            "leaderChanges": leader_terms.map(|terms| terms - 1.0),
        }),
    }
}

fn station_name(number: usize) -> String {
    format!("S{number}")
}

/// The warehouse, with stations spread evenly over its nodes.
fn warehouse_with_stations() -> String {
    let mut file: Value = serde_json::from_str(&public_grid(WAREHOUSE)).unwrap();
    let layout = &mut file["layouts"][0];

    let nodes = layout["nodes"].as_array().unwrap();
    let mut stations = Vec::new();
    for number in 0..STATIONS {
        let node = &nodes[number * nodes.len() / STATIONS];
        stations.push(json!({
            "stationId": station_name(number),
            "interactionNodeIds": [node["nodeId"]],
        }));
    }
    layout["stations"] = Value::Array(stations);
    file.to_string()
}

/// One long lane, folded into rows.
fn large_map() -> String {
    let mut nodes = Vec::new();
    for number in 0..LARGE_MAP_NODES {
        nodes.push(json!({
            "nodeId": number.to_string(),
            "nodePosition": {"x": number % LARGE_MAP_COLUMNS, "y": number / LARGE_MAP_COLUMNS},
        }));
    }

    let mut edges = Vec::new();
    for number in 1..LARGE_MAP_NODES {
        edges.push(json!({
            "edgeId": format!("e{number}"),
            "startNodeId": (number - 1).to_string(),
            "endNodeId": number.to_string(),
        }));
    }

    json!({"layouts": [{"layoutId": "Large", "nodes": nodes, "edges": edges}]}).to_string()
}

/// Closes every path that leads away from where a robot stands.
async fn fence_in(api: &Api, site: &Site, robot_id: &str) {
    let robot = api.get(&format!("/robots/{robot_id}")).await;
    let x = robot["x"].as_f64().unwrap().round();
    let y = robot["y"].as_f64().unwrap().round();

    let outgoing_prefix = format!("{x},{y}>");
    for name in site.named.keys() {
        if name.starts_with(&outgoing_prefix) {
            site.close(api, name).await;
        }
    }
}

/// Creates tasks that each carry a load between two random stations.
async fn create_transports(api: &Api, site: &Site, count: usize, random: &mut SmallRng) {
    let stations: Vec<String> = (0..STATIONS).map(station_name).collect();
    let mut transports = Vec::new();
    for _ in 0..count {
        let from = stations.choose(random).unwrap().as_str();
        let to = stations.choose(random).unwrap().as_str();
        transports.push([from, to]);
    }

    let create = async |ends: [&str; 2]| {
        site.task(api, None, "PICK_DROP", &ends).await;
    };
    stream::iter(transports)
        .for_each_concurrent(CONCURRENT_TASK_REQUESTS, create)
        .await;
}

async fn lock_a_read_model(node: &Node) {
    let mut transaction = node.database().await.begin().await.unwrap();
    sqlx::query("LOCK read.robot_states")
        .execute(&mut *transaction)
        .await
        .unwrap();
    sleep(LOCK_DURATION).await;
    transaction.commit().await.unwrap();
}
