//! The traffic overview, holds, incidents, schedules and simulations.

use std::collections::BTreeMap;

use retrace_domain::{
    DateTime, ElementId, MapVersionId, Refusal, RobotId, RouteId, SimSessionId,
    map::{MapHeader, MapName},
    robot::{Robot, SchedulePoint},
    sim::{SimConfig, SimSession, SimStatus},
    task::{Task, TaskStatus},
    teach::{TeachSession, TeachStatus},
    traffic::{TEACH_LOCK_METERS, hold::TrafficHold, incident::TrafficIncident},
    user::Role::*,
};
use retrace_eventlog::now;
use retrace_projections::{Query, Row, Scope};
use retrace_workflows::Fleet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Problem, Reply, Result, Routes},
    resource::{Resource, changed, created, find},
    robot::view::RobotStateView,
};

pub(crate) fn routes(routes: &mut Routes) {
    routes
        .plain(
            Viewer,
            "GET /traffic/overview getTrafficOverview Robots, holds and congestion on a map",
            overview,
        )
        .takes([
            Param::text("mapVersionId", "Required"),
            Param::text(
                "simSessionId",
                "Show this simulation's robots, and not the live ones",
            ),
        ]);
    routes.resource::<TrafficHold>(Viewer);
    routes
        .json(
            Operator,
            "POST /traffic/holds placeHold Close a node or a path for a time",
            place_hold,
        )
        .creates();
    routes.plain(
        Operator,
        "DELETE /traffic/holds/{id} releaseHold Release it",
        async |call| {
            changed(
                &call,
                call.fleet().release_hold(&call.context, call.id()?).await,
            )
            .await
        },
    );
    routes.resource::<TrafficIncident>(Viewer);
    routes.plain(
        Viewer,
        "GET /robots/{id}/schedule getRobotSchedule The speeds that it was last allowed",
        schedule,
    );
    routes.resource::<SimSession>(Viewer);
    routes
        .json(
            Planner,
            "POST /sim/sessions createSim Prepare a simulation",
            create_sim,
        )
        .creates();
    for (verb, status) in [
        ("start", SimStatus::Running),
        ("pause", SimStatus::Paused),
        ("stop", SimStatus::Stopped),
    ] {
        let switch = move |call: Call| async move {
            changed(
                &call,
                call.fleet()
                    .switch_sim(&call.context, call.id()?, status)
                    .await,
            )
            .await
        };
        routes.plain(
            Planner,
            &format!("POST /sim/sessions/{{id}}/{verb} {verb}Sim Make it {status}"),
            switch,
        );
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewHold {
    map_version_id: MapVersionId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    node_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path_id: Option<ElementId>,
    reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start_time: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end_time: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewSim {
    map_version_id: MapVersionId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    speed_multiplier: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    config: Option<SimConfig>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RobotSchedule {
    robot_id: RobotId,
    updated_at: Option<DateTime>,
    points: Vec<SchedulePoint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TrafficOverview {
    pub(crate) map_version_id: MapVersionId,
    pub(crate) robots: Vec<TrafficRobot>,
    /// Those that are in force, or still to come.
    pub(crate) holds: Vec<TrafficHold>,
    pub(crate) teach_locks: Vec<TeachLock>,
    pub(crate) incidents: Vec<TrafficIncident>,
    /// For each node at which robots wait, how many do.
    pub(crate) congestion: BTreeMap<ElementId, usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TrafficRobot {
    pub(crate) robot_id: RobotId,
    pub(crate) route_id: Option<RouteId>,
    pub(crate) current_node_id: Option<ElementId>,
    pub(crate) state: RobotStateView,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TeachLock {
    pub(crate) traffic_lock_id: retrace_domain::TeachSessionId,
    pub(crate) robot_id: RobotId,
    pub(crate) node_ids: Vec<ElementId>,
}

macro_rules! resources {
    ($($entity:ty = $path:literal),*) => {$(
        impl Resource for $entity {
            const PATH: &'static str = $path;
            type View = Self;
        }
    )*};
}

resources!(
    TrafficHold = "/traffic/holds",
    TrafficIncident = "/traffic/incidents",
    SimSession = "/sim/sessions"
);

fn is_on(robot: &Robot, versions: &[MapVersionId], simulation: Option<SimSessionId>) -> bool {
    let takes_up_space = robot.retired_at.is_none() && !robot.is_off_floor;
    takes_up_space
        && robot.simulation == simulation
        && robot.map().is_some_and(|map| versions.contains(&map))
}

/// A version in use shows what is on every version of its map, because they share one floor.
async fn versions_shown_on(fleet: &Fleet, map: &MapHeader) -> Result<Vec<MapVersionId>> {
    if !map.is_active {
        return Ok(vec![map.map_version_id]);
    }
    let namesakes = fleet
        .views
        .all::<MapHeader>(Query::default().with("name", [&map.name]))
        .await?;
    let versions = namesakes
        .into_iter()
        .filter(|row| MapName::new(&row.entity.name) == MapName::new(&map.name));
    Ok(versions.map(|row| row.entity.map_version_id).collect())
}

impl TrafficOverview {
    async fn of(
        fleet: &Fleet,
        scope: &Scope,
        robots: &[Row<Robot>],
        map_version_id: MapVersionId,
        simulation: Option<SimSessionId>,
    ) -> Result<Self> {
        let views = &fleet.views;
        let graph = fleet.map_graph(map_version_id).await?.value;
        let versions = versions_shown_on(fleet, &graph.map.header).await?;
        let on_map = || Query::within(scope).with("mapVersionId", &versions);
        let robots: Vec<&Robot> = robots
            .iter()
            .map(|row| &row.entity)
            .filter(|robot| is_on(robot, &versions, simulation))
            .collect();
        let tasks = views
            .all::<Task>(on_map().with(
                "status",
                [
                    TaskStatus::Assigned,
                    TaskStatus::Running,
                    TaskStatus::Paused,
                ],
            ))
            .await?;
        let sessions = views
            .all::<TeachSession>(Query::within(scope).with("status", [TeachStatus::Recording]))
            .await?;
        let holds = views
            .all::<TrafficHold>(on_map().with("released", [false]))
            .await?
            .into_iter()
            .map(|row| row.entity)
            .filter(|hold| !hold.is_over(now()));
        let incidents = views
            .all::<TrafficIncident>(on_map().with("resolved", [false]))
            .await?
            .into_iter()
            .map(|row| row.entity);
        let incidents = incidents
            .filter(|incident| {
                robots
                    .iter()
                    .any(|robot| robot.robot_id == incident.robot_id)
            })
            .collect();
        let mut overview = Self {
            map_version_id,
            robots: Vec::new(),
            holds: holds.collect(),
            teach_locks: Vec::new(),
            incidents,
            congestion: BTreeMap::new(),
        };
        for (robot, known) in robots.iter().zip(views.states(&robots, None).await?) {
            let (state, robot_id) = (RobotStateView::of(robot, &known), robot.robot_id.clone());
            let route_id = tasks
                .iter()
                .find(|task| task.entity.robot_id.as_ref() == Some(&robot_id))
                .and_then(|task| task.entity.current_route_id);
            let current_node_id = state.pose.and_then(|pose| graph.nearest(pose.into()));
            if let Some(node) =
                current_node_id.filter(|_| state.safety_stop_reason == "TRAFFIC_HOLD")
            {
                *overview.congestion.entry(node).or_default() += 1;
            }
            if let Some((session, pose)) = sessions
                .iter()
                .find(|session| session.entity.robot_id == robot_id)
                .zip(state.pose)
            {
                let node_ids = graph.around(pose.into(), TEACH_LOCK_METERS).collect();
                overview.teach_locks.push(TeachLock {
                    traffic_lock_id: session.entity.teach_session_id,
                    robot_id: robot_id.clone(),
                    node_ids,
                });
            }
            overview.robots.push(TrafficRobot {
                robot_id,
                route_id,
                current_node_id,
                state,
            });
        }
        Ok(overview)
    }

    /// One for each map that is active, or has a live robot.
    pub(crate) async fn all(
        fleet: &Fleet,
        scope: &Scope,
        robots: &[Row<Robot>],
    ) -> Result<Vec<Self>> {
        let mut overviews = Vec::new();
        for map in fleet
            .views
            .all::<MapHeader>(Query::default().with("status", ["PUBLISHED"]))
            .await?
            .into_iter()
            .map(|row| row.entity)
        {
            let is_used = robots
                .iter()
                .any(|row| is_on(&row.entity, &[map.map_version_id], None));
            if map.is_active || is_used {
                overviews.push(Self::of(fleet, scope, robots, map.map_version_id, None).await?);
            }
        }
        Ok(overviews)
    }
}

async fn overview(call: Call) -> Result<Reply<TrafficOverview>> {
    let map = call
        .param("mapVersionId")?
        .ok_or_else(|| Problem::parameter("mapVersionId", "is required"))?;
    let robots = call
        .fleet()
        .views
        .all(Query::within(call.scope()).with("retired", [false]))
        .await?;
    Ok(Reply::new(
        TrafficOverview::of(
            call.fleet(),
            call.scope(),
            &robots,
            map,
            call.param("simSessionId")?,
        )
        .await?,
    ))
}

async fn place_hold(call: Call, new: NewHold) -> Result<Reply<TrafficHold>> {
    let time = |pointer, text: &Option<String>| {
        text.as_ref()
            .map(|text| call.time_at(pointer, text))
            .transpose()
    };
    let span = [
        time("/startTime", &new.start_time)?,
        time("/endTime", &new.end_time)?,
    ];
    created(
        &call,
        call.fleet()
            .place_hold(
                &call.context,
                new.map_version_id,
                [new.node_id, new.path_id],
                &new.reason,
                span,
            )
            .await,
    )
    .await
}

async fn schedule(call: Call) -> Result<Reply<RobotSchedule>> {
    let robot: Robot = find(&call).await?;
    let (updated_at, points) = call
        .fleet()
        .link
        .last_schedule(&robot)
        .await
        .map_err(retrace_workflows::Error::from)?
        .unzip();
    Ok(Reply::new(RobotSchedule {
        robot_id: robot.robot_id,
        updated_at,
        points: points.unwrap_or_default(),
    }))
}

async fn create_sim(call: Call, new: NewSim) -> Result<Reply<SimSession>> {
    if *call.scope() != Scope::All {
        return Err(Refusal::invalid(
            "",
            "invalid_value",
            "a simulation makes new robots, so it needs access to all robots",
        )
        .into());
    }
    created(
        &call,
        call.fleet()
            .create_sim(
                &call.context,
                new.map_version_id,
                new.speed_multiplier.unwrap_or(1.0),
                &new.config.unwrap_or_default(),
            )
            .await,
    )
    .await
}
