//! The overview of one map: its robots, what is closed, and where robots wait.

use std::collections::BTreeMap;

use retrace_domain::{
    ElementId, MapVersionId, RobotId, RouteId, SimSessionId, TeachSessionId,
    map::{Graph, MapHeader, MapName, MapStatus},
    robot::{Robot, SafetyStopReason},
    task::{Task, TaskStatus},
    teach::TeachSession,
    traffic::{TEACH_LOCK_METERS, hold::TrafficHold, incident::TrafficIncident},
    user::Role,
};
use retrace_projections::{Query, Scope, Views};
use retrace_workflows::Fleet;
use serde::Serialize;
use utoipa::ToSchema;

use super::{hold::HoldView, incident::IncidentView};
use crate::{
    http::{Call, Param, Problem, Reply, Result, Routes},
    robot::RobotStateView,
    vantage::Vantage,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/traffic/overview", Role::Viewer, get_overview)
        .operation(
            "getTrafficOverview",
            "Robots, holds and congestion on a map",
        )
        .takes(&[
            Param::text("mapVersionId", "Required"),
            Param::AS_OF,
            Param::text(
                "simSessionId",
                "Show this simulation's robots, and not the live ones",
            ),
        ]);
}

async fn get_overview(call: Call) -> Result<Reply<TrafficOverview>> {
    let Some(map) = call.query_value("mapVersionId")? else {
        return Err(Problem::parameter("mapVersionId", "is required"));
    };
    let vantage = Vantage::of(&call).await?;
    let robots = vantage.robots().await?;
    let simulation = call.query_value("simSessionId")?;
    let overview = TrafficOverview::of_map(&vantage, &robots, map, simulation).await?;
    Ok(Reply::new(overview))
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TrafficOverview {
    map_version_id: MapVersionId,
    robots: Vec<TrafficRobot>,
    /// Those that are in force, or still to come.
    holds: Vec<HoldView>,
    teach_locks: Vec<TeachLock>,
    incidents: Vec<IncidentView>,
    /// For each node at which robots wait, how many do.
    congestion: BTreeMap<ElementId, usize>,
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TrafficRobot {
    robot_id: RobotId,
    route_id: Option<RouteId>,
    current_node_id: Option<ElementId>,
    state: RobotStateView,
}

// The nodes around a robot that is being taught, which other robots keep away from.
#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TeachLock {
    traffic_lock_id: TeachSessionId,
    robot_id: RobotId,
    node_ids: Vec<ElementId>,
}

impl TrafficOverview {
    /// One for each map that is active, or has a live robot.
    pub(crate) async fn of_maps_in_use(
        fleet: &Fleet,
        scope: &Scope,
        robots: &[Robot],
    ) -> Result<Vec<Self>> {
        let published = Query::default().with("status", [MapStatus::Published]);
        let mut overviews = Vec::new();
        for map in fleet.views.entities::<MapHeader>(published).await? {
            let id = map.map_version_id;
            let has_a_robot = robots.iter().any(|robot| is_on(robot, &[id], None));
            if map.is_active || has_a_robot {
                overviews.push(Self::of_map(&Vantage::now(fleet, scope), robots, id, None).await?);
            }
        }
        Ok(overviews)
    }

    async fn of_map(
        vantage: &Vantage<'_>,
        all_robots: &[Robot],
        map_version_id: MapVersionId,
        simulation: Option<SimSessionId>,
    ) -> Result<Self> {
        let Vantage { fleet, scope, .. } = *vantage;
        let views = &fleet.views;
        let graph = fleet.maps.graph(map_version_id).await?.value;
        let versions = versions_sharing_the_floor(views, &graph.map.header).await?;
        let robots: Vec<&Robot> = all_robots
            .iter()
            .filter(|robot| is_on(robot, &versions, simulation))
            .collect();

        let on_this_map = Query::within(scope).with("mapVersionId", &versions);
        let active = on_this_map.clone().with("status", TaskStatus::ACTIVE);
        let tasks = vantage.open::<Task>(active).await?;
        let sessions = vantage.recording_sessions().await?;
        let holds = open_holds(vantage, on_this_map.clone()).await?;
        let incidents = open_incidents(vantage, on_this_map, &robots).await?;
        let states = vantage.states(&robots).await?;

        let mut shown_robots = Vec::new();
        for (robot, state) in robots.into_iter().zip(&states) {
            let state = RobotStateView::of(robot, state);
            shown_robots.push(TrafficRobot::new(&robot.robot_id, state, &tasks, &graph));
        }
        Ok(Self {
            map_version_id,
            holds,
            teach_locks: teach_locks(&shown_robots, &sessions, &graph),
            incidents,
            congestion: congestion(&shown_robots),
            robots: shown_robots,
        })
    }
}

impl TrafficRobot {
    fn new(id: &RobotId, state: RobotStateView, active_tasks: &[Task], graph: &Graph) -> Self {
        let task = active_tasks
            .iter()
            .find(|task| task.robot_id.as_ref() == Some(id));
        Self {
            robot_id: id.clone(),
            route_id: task.and_then(|task| task.current_route_id),
            current_node_id: state.pose.and_then(|pose| graph.nearest(pose.into())),
            state,
        }
    }
}

fn is_on(robot: &Robot, versions: &[MapVersionId], simulation: Option<SimSessionId>) -> bool {
    let takes_up_space = robot.retired_at.is_none() && !robot.is_off_floor;
    let is_on_a_version = robot.map().is_some_and(|map| versions.contains(&map));
    takes_up_space && is_on_a_version && robot.simulation == simulation
}

/// The active version shows what is on every version of its map. Any other shows only its own.
async fn versions_sharing_the_floor(views: &Views, map: &MapHeader) -> Result<Vec<MapVersionId>> {
    if !map.is_active {
        return Ok(vec![map.map_version_id]);
    }
    // The query finds every name that holds this one.
    let similar = Query::default().with("name", [&map.name]);
    let mut versions = Vec::new();
    for other in views.entities::<MapHeader>(similar).await? {
        if MapName::new(&other.name) == MapName::new(&map.name) {
            versions.push(other.map_version_id);
        }
    }
    Ok(versions)
}

async fn open_holds(vantage: &Vantage<'_>, on_this_map: Query) -> Result<Vec<HoldView>> {
    let unreleased = on_this_map.with("released", [false]);
    let mut holds = vantage.open::<TrafficHold>(unreleased).await?;
    holds.retain(|hold| !hold.is_over(vantage.time()));
    Ok(holds.into_iter().map(HoldView::from).collect())
}

async fn open_incidents(
    vantage: &Vantage<'_>,
    on_this_map: Query,
    robots: &[&Robot],
) -> Result<Vec<IncidentView>> {
    let unresolved = on_this_map.with("resolved", [false]);
    let mut incidents = vantage.open::<TrafficIncident>(unresolved).await?;
    let is_shown = |id: &RobotId| robots.iter().any(|robot| robot.robot_id == *id);
    incidents.retain(|incident| is_shown(&incident.robot_id));
    Ok(incidents.into_iter().map(IncidentView::from).collect())
}

fn teach_locks(
    robots: &[TrafficRobot],
    sessions: &[TeachSession],
    graph: &Graph,
) -> Vec<TeachLock> {
    let mut locks = Vec::new();
    for robot in robots {
        let session = sessions
            .iter()
            .find(|session| session.robot_id == robot.robot_id);
        if let Some(session) = session
            && let Some(pose) = robot.state.pose
        {
            locks.push(TeachLock {
                traffic_lock_id: session.teach_session_id,
                robot_id: robot.robot_id.clone(),
                node_ids: graph.nodes_around(pose.into(), TEACH_LOCK_METERS).collect(),
            });
        }
    }
    locks
}

fn congestion(robots: &[TrafficRobot]) -> BTreeMap<ElementId, usize> {
    let mut waiting_at = BTreeMap::new();
    for robot in robots {
        if robot.state.safety_stop_reason == SafetyStopReason::TrafficHold
            && let Some(node) = robot.current_node_id
        {
            *waiting_at.entry(node).or_default() += 1;
        }
    }
    waiting_at
}
