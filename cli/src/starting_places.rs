//! Where `retrace sim --map` starts its robots. It has only NATS, so it asks a node.

use anyhow::{Context, Result, anyhow, bail};
use futures::StreamExt;
use retrace_domain::{
    MapVersionId,
    map::{MapHeader, MapName, MapStatus, Spot},
    robot::Robot,
};
use retrace_projections::Query;
use retrace_robot_link::{Credentials, restart_on_failure};
use retrace_workflows::Fleet;
use serde::{Deserialize, Serialize};

const SUBJECT: &str = "sim.starts";
/// One node of several answers.
const QUEUE_GROUP: &str = "retrace";
const MAX_ROBOTS: usize = 10_000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    /// A map's name, or the id of a version.
    map: String,
    robot_ids: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StartingPlaces {
    pub(crate) map_version_id: MapVersionId,
    /// One for each robot, in the same order.
    pub(crate) spots: Vec<Spot>,
}

pub(crate) async fn ask(
    credentials: &Credentials,
    map: &str,
    robot_ids: Vec<String>,
) -> Result<StartingPlaces> {
    let request = serde_json::to_vec(&Request {
        map: map.into(),
        robot_ids,
    })?;
    let answer = credentials
        .connect()
        .await?
        .request(SUBJECT, request.into())
        .await;
    let answer = answer.context("--map needs `retrace serve` to be running on this NATS server")?;
    let places: Result<StartingPlaces, String> = serde_json::from_slice(&answer.payload)?;
    places.map_err(|reason| anyhow!(reason))
}

/// Never returns.
pub(crate) async fn answer_requests(fleet: Fleet, credentials: Credentials) {
    restart_on_failure::<anyhow::Error, _>("starting places", || async {
        let client = credentials.connect().await?;
        let mut requests = client.queue_subscribe(SUBJECT, QUEUE_GROUP.into()).await?;
        while let Some(message) = requests.next().await {
            let Some(reply_to) = message.reply else {
                continue;
            };
            let places = find(&fleet, &message.payload)
                .await
                .map_err(|error| error.to_string());
            client
                .publish(reply_to, serde_json::to_vec(&places)?.into())
                .await?;
        }
        Ok(())
    })
    .await;
}

async fn find(fleet: &Fleet, request: &[u8]) -> Result<StartingPlaces> {
    let Request { map, robot_ids } = serde_json::from_slice(request)?;
    let header = published_version(fleet, &map).await?;
    let graph = fleet.maps.graph(header.map_version_id).await?.value;
    let taken = spots_of_other_robots(fleet, header.map_version_id, &robot_ids).await?;
    let count = robot_ids.len().min(MAX_ROBOTS);
    // A stride that is prime scatters the robots over the map, the same way each time.
    let mut draws = (0_usize..).step_by(7919);
    let spots = graph.starting_spots(count, &taken, |choices| draws.next().unwrap_or(0) % choices);
    if spots.len() < robot_ids.len() {
        bail!(
            "the map \"{}\" has free nodes for only {} robots",
            header.name,
            spots.len()
        );
    }
    Ok(StartingPlaces {
        map_version_id: header.map_version_id,
        spots,
    })
}

/// A name means the active version, or with none, the newest that is published.
async fn published_version(fleet: &Fleet, name_or_id: &str) -> Result<MapHeader> {
    let published = fleet
        .views
        .all::<MapHeader>(Query::default().with("status", [MapStatus::Published]))
        .await?;
    let is_meant = |map: &MapHeader| {
        name_or_id.parse() == Ok(map.map_version_id)
            || MapName::new(&map.name) == MapName::new(name_or_id.trim())
    };
    let meant = published.into_iter().map(|row| row.entity).filter(is_meant);
    meant
        .max_by_key(|map| (map.is_active, map.version))
        .with_context(|| format!("there is no published map \"{name_or_id}\""))
}

async fn spots_of_other_robots(
    fleet: &Fleet,
    map: MapVersionId,
    own_ids: &[String],
) -> Result<Vec<Spot>> {
    let on_map = Query::default()
        .with("mapVersionId", [map])
        .with("retired", [false])
        .with("simulated", [false]);
    let rows = fleet.views.all::<Robot>(on_map).await?;
    let is_other = |robot: &&Robot| {
        !robot.is_off_floor && !own_ids.iter().any(|id| id == robot.robot_id.as_str())
    };
    let others: Vec<&Robot> = rows
        .iter()
        .map(|row| &row.entity)
        .filter(is_other)
        .collect();
    let states = fleet.views.states(&others, None).await?;
    Ok(states
        .into_iter()
        .filter_map(|state| Some(state.pose?.1.into()))
        .collect())
}
