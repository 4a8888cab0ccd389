//! Where `retrace sim --map` starts its robots, and which devices it plays. It has only NATS, so it
//! asks a node. Both the question and the answer are here.

use anyhow::{Context, Result, anyhow, ensure};
use futures::StreamExt;
use retrace_domain::{
    MapVersionId,
    map::{MapHeader, MapName, MapStatus, MapVersion, Spot},
    robot::Robot,
};
use retrace_projections::Query;
use retrace_robot_link::{Credentials, restart_on_failure};
use retrace_workflows::Fleet;
use serde::{Deserialize, Serialize};

use crate::simulated_devices::Part;

const SUBJECT: &str = "sim.starts";
/// One node of several answers.
const QUEUE_GROUP: &str = "retrace";
const MAX_ROBOTS: usize = 10_000;
/// A stride that is prime scatters the robots over the map, the same way each time.
const SCATTER_STRIDE: usize = 7919;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    /// A map's name, or the id of a version.
    map: String,
    robot_ids: Vec<String>,
}

/// The places, or the reason why there are none.
type Reply = Result<StartingPlaces, String>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StartingPlaces {
    pub(crate) map_version_id: MapVersionId,
    /// One for each robot, in the same order.
    pub(crate) spots: Vec<Spot>,
    /// Those of the map that no real device has spoken for.
    #[serde(default)]
    pub(crate) devices: Vec<Part>,
}

pub(crate) async fn ask(
    credentials: &Credentials,
    map: &str,
    robot_ids: Vec<String>,
) -> Result<StartingPlaces> {
    let request = Request {
        map: map.into(),
        robot_ids,
    };
    let payload = serde_json::to_vec(&request)?;

    let client = credentials.connect().await?;
    let message = client
        .request(SUBJECT, payload.into())
        .await
        .context("--map needs `retrace serve` to be running on this NATS server")?;

    let reply: Reply = serde_json::from_slice(&message.payload)?;
    reply.map_err(|reason| anyhow!(reason))
}

/// Never returns.
pub(crate) async fn answer_requests(fleet: Fleet, credentials: Credentials) {
    restart_on_failure("starting places", || {
        subscribe_and_answer(&fleet, &credentials)
    })
    .await;
}

async fn subscribe_and_answer(fleet: &Fleet, credentials: &Credentials) -> Result<()> {
    let client = credentials.connect().await?;
    let mut requests = client.queue_subscribe(SUBJECT, QUEUE_GROUP.into()).await?;

    while let Some(message) = requests.next().await {
        let Some(reply_subject) = message.reply else {
            continue;
        };
        let places = find_places(fleet, &message.payload).await;
        let reply: Reply = places.map_err(|error| error.to_string());
        let payload = serde_json::to_vec(&reply)?;
        client.publish(reply_subject, payload.into()).await?;
    }
    Ok(())
}

async fn find_places(fleet: &Fleet, payload: &[u8]) -> Result<StartingPlaces> {
    let request: Request = serde_json::from_slice(payload)?;
    let map = published_version(fleet, &request.map).await?;
    let graph = fleet.maps.graph(map.map_version_id).await?.value;
    let taken = spots_of_other_robots(fleet, map.map_version_id, &request.robot_ids).await?;

    let count = request.robot_ids.len().min(MAX_ROBOTS);
    let mut offset = 0;
    let spots = graph.starting_spots(count, &taken, |choice_count| {
        let choice = offset % choice_count;
        offset += SCATTER_STRIDE;
        choice
    });
    ensure!(
        spots.len() >= request.robot_ids.len(),
        "the map \"{}\" has free nodes for only {} robots",
        map.name,
        spots.len()
    );

    Ok(StartingPlaces {
        map_version_id: map.map_version_id,
        spots,
        devices: devices_to_play(fleet, &graph.map).await?,
    })
}

pub(crate) async fn devices_to_play(fleet: &Fleet, map: &MapVersion) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for device in map.devices() {
        let exchange = fleet.devices.last_exchange(&device.name).await?;
        if exchange.status.is_none_or(|status| status.simulated) {
            parts.push(device.into());
        }
    }
    Ok(parts)
}

/// A name means the active version, or with none, the newest that is published.
async fn published_version(fleet: &Fleet, name_or_id: &str) -> Result<MapHeader> {
    let query = Query::default().with("status", [MapStatus::Published]);
    let published = fleet.views.all::<MapHeader>(query).await?;

    let id: Option<MapVersionId> = name_or_id.parse().ok();
    let name = MapName::new(name_or_id.trim());
    published
        .into_iter()
        .map(|row| row.entity)
        .filter(|map| id == Some(map.map_version_id) || MapName::new(&map.name) == name)
        .max_by_key(|map| (map.is_active, map.version))
        .with_context(|| format!("there is no published map \"{name_or_id}\""))
}

/// Where robots stand on the map, but for those that the request is for.
async fn spots_of_other_robots(
    fleet: &Fleet,
    map_version_id: MapVersionId,
    own_ids: &[String],
) -> Result<Vec<Spot>> {
    let query = Query::default()
        .with("mapVersionId", [map_version_id])
        .with("retired", [false])
        .with("simulated", [false]);
    let rows = fleet.views.all::<Robot>(query).await?;

    let mut others = Vec::new();
    for row in &rows {
        let robot = &row.entity;
        let is_own = own_ids.iter().any(|id| id == robot.robot_id.as_str());
        if !robot.is_off_floor && !is_own {
            others.push(robot);
        }
    }

    let states = fleet.views.states(&others, None).await?;
    let mut spots = Vec::new();
    for (robot, state) in others.iter().zip(states) {
        if let Some((_reported_at, pose)) = state.pose {
            spots.push(Spot::from(pose).at_elevation(robot.elevation_meters()));
        }
    }
    Ok(spots)
}
