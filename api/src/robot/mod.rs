//! The registry of robots: registering one, changing it, and taking it out of the fleet.

mod alarm;
mod command;
mod config;
mod settings;
mod state;
mod telemetry;
mod view;

use retrace_domain::{
    DateTime, Entity, MapVersionId, RobotId,
    control::WorkingSet,
    map::Spot,
    robot::{Footprint, Registration, Robot, RobotState, Service},
    user::Role,
};
use retrace_projections::{Query, Scope};
use retrace_replay_tools::History;
use retrace_workflows::{Fleet, robot::RobotUpdate};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Problem, Reply, Result, Routes, patch},
    resource::{self, Resource},
};
pub(crate) use state::{RobotStateView, UNKNOWN_MODE};
pub(crate) use telemetry::RobotTelemetry;
pub(crate) use view::RobotSession;
use view::RobotView;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Robot>(routes, Role::Viewer);
    routes
        .post("/robots", Role::Admin, register)
        .operation("registerRobot", "Register a robot before it first connects")
        .creates();
    routes
        .patch("/robots/{id}", Role::Operator, update)
        .operation(
            "updateRobot",
            "Set its service or its level, or as an Admin the rest of its entry",
        );
    routes
        .delete("/robots/{id}", Role::Admin, retire)
        .operation(
            "retireRobot",
            "Retire it: it leaves lists and counts, and its history stays",
        );
    routes
        .post(
            "/robots/{id}/remove-from-floor",
            Role::Operator,
            remove_from_floor,
        )
        .operation(
            "removeRobotFromFloor",
            "Say that a silent robot was carried away",
        );
    routes
        .delete("/robots/{id}/load", Role::Operator, remove_load)
        .operation(
            "removeRobotLoad",
            "Say that a person has taken its load off",
        );
    routes
        .get("/robots/{id}/session", Role::Viewer, get_session)
        .operation("getRobotSession", "Its connection and capabilities")
        .takes(&[Param::AS_OF]);
    routes
        .get("/robots/{id}/state", Role::Viewer, get_state)
        .operation("getRobotState", "Its state")
        .takes(&[Param::AS_OF]);
    routes
        .get("/robots/{id}/telemetry", Role::Viewer, get_telemetry)
        .operation("getRobotTelemetry", "Its latest telemetry")
        .takes(&[Param::AS_OF]);

    alarm::add_routes(routes);
    command::add_routes(routes);
    config::add_routes(routes);
    settings::add_routes(routes);
}

impl Resource for Robot {
    const PATH: &'static str = "/robots";
    type View = RobotView;

    /// A robot is shown with what it has last reported, and with what it is doing.
    async fn views(
        fleet: &Fleet,
        robots: Vec<Self>,
        at: Option<DateTime>,
    ) -> Result<Vec<RobotView>> {
        let borrowed: Vec<&Robot> = robots.iter().collect();
        let states = fleet.views.states(&borrowed, at).await?;
        let work = match at {
            Some(past_time) => work_at(fleet, &robots, past_time).await?,
            None => {
                let of_these = Query::default().with("robotId", robots.iter().map(Robot::id));
                fleet.tasks.work_in_progress(&of_these).await?
            }
        };

        let mut views = Vec::new();
        for (robot, state) in robots.into_iter().zip(&states) {
            let landmark = spot_by_landmark(fleet, &robot, state).await;
            views.push(RobotView::new(robot, state, &work).placed_at(landmark));
        }
        Ok(views)
    }
}

/// Where a robot that reports no pose last scanned an anchor of its map, or passed a node.
async fn spot_by_landmark(fleet: &Fleet, robot: &Robot, state: &RobotState) -> Option<Spot> {
    let names_a_landmark = state.qr_code.is_some() || state.order.is_some();
    if state.pose.is_some() || !names_a_landmark {
        return None;
    }
    let graph = fleet.maps.graph_in_use(robot.map()?).await.ok()?;
    graph.spot_by_landmark(state)
}

/// The tasks that some robots had at a past time.
async fn work_at(fleet: &Fleet, robots: &[Robot], at: DateTime) -> Result<WorkingSet> {
    let history = History {
        log: fleet.log.clone(),
        views: fleet.views.clone(),
    };
    let position = fleet.log.position_at(at).await?;
    let mut work = WorkingSet::default();
    for robot in robots {
        if let Some(task) = history.task_at(&robot.robot_id, Some(position)).await? {
            // This set is only read, so the task's sequence does not matter.
            work.include(task, 0);
        }
    }
    Ok(work)
}

/// The robots in a scope that are not retired.
pub(crate) async fn visible_robots(fleet: &Fleet, scope: &Scope) -> Result<Vec<Robot>> {
    let in_fleet = Query::within(scope).with("retired", [false]);
    Ok(fleet.views.entities(in_fleet).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewRobot {
    robot_id: RobotId,
    name: Option<String>,
    ip: Option<String>,
    site_id: Option<String>,
    map_version_id: Option<MapVersionId>,
    footprint: Option<Footprint>,
    loaded_footprint: Option<Footprint>,
    vehicle_type: Option<String>,
    /// The level of its map that it is on.
    level: Option<String>,
}

async fn register(call: Call, body: NewRobot) -> Result<Reply<RobotView>> {
    let registration = Registration {
        name: body.name,
        ip: body.ip,
        site_id: body.site_id,
        map_version_id: body.map_version_id,
        footprint: body.footprint,
        loaded_footprint: body.loaded_footprint,
        vehicle_type: body.vehicle_type,
    };
    let robots = &call.fleet().robots;
    let robot = robots
        .register(
            &call.context,
            &body.robot_id,
            &registration,
            body.level.as_deref(),
        )
        .await?;
    resource::created(&call, robot).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RobotChanges {
    #[serde(default, deserialize_with = "patch")]
    name: Option<Option<String>>,
    #[serde(default, deserialize_with = "patch")]
    ip: Option<Option<String>>,
    #[serde(default, deserialize_with = "patch")]
    site_id: Option<Option<String>>,
    #[serde(default, deserialize_with = "patch")]
    map_version_id: Option<Option<MapVersionId>>,
    #[serde(default, deserialize_with = "patch")]
    footprint: Option<Option<Footprint>>,
    #[serde(default, deserialize_with = "patch")]
    loaded_footprint: Option<Option<Footprint>>,
    #[serde(default, deserialize_with = "patch")]
    vehicle_type: Option<Option<String>>,
    service: Option<Service>,
    /// The level of its map that it was carried to.
    level: Option<String>,
}

impl RobotChanges {
    /// An Operator may say that a robot is in service, and where it is.
    fn are_for_an_operator(&self) -> bool {
        (self.service.is_some() || self.level.is_some())
            && self.name.is_none()
            && self.ip.is_none()
            && self.site_id.is_none()
            && self.map_version_id.is_none()
            && self.footprint.is_none()
            && self.loaded_footprint.is_none()
            && self.vehicle_type.is_none()
    }
}

async fn update(call: Call, body: RobotChanges) -> Result<Reply<RobotView>> {
    if !body.are_for_an_operator() && !call.principal()?.user.has(Role::Admin) {
        return Err(Problem::forbidden(
            "all but `service` and `level` needs the Admin role",
        ));
    }

    let update = RobotUpdate {
        name: body.name,
        ip: body.ip,
        site_id: body.site_id,
        map_version_id: body.map_version_id,
        footprint: body.footprint,
        loaded_footprint: body.loaded_footprint,
        vehicle_type: body.vehicle_type,
        service: body.service,
        level: body.level,
    };
    let robots = &call.fleet().robots;
    let robot = robots.update(&call.context, &call.id()?, &update).await?;
    resource::changed(&call, robot).await
}

async fn retire(call: Call) -> Result<Reply<RobotView>> {
    let robots = &call.fleet().robots;
    let robot = robots.retire(&call.context, &call.id()?).await?;
    resource::changed(&call, robot).await
}

async fn remove_from_floor(call: Call) -> Result<Reply<RobotView>> {
    let robots = &call.fleet().robots;
    let robot = robots.remove_from_floor(&call.context, &call.id()?).await?;
    resource::changed(&call, robot).await
}

async fn remove_load(call: Call) -> Result<Reply<RobotView>> {
    let robots = &call.fleet().robots;
    let robot = robots.remove_load(&call.context, &call.id()?).await?;
    resource::changed(&call, robot).await
}

async fn get_session(call: Call) -> Result<Reply<RobotSession>> {
    let (robot, state) = find_with_state(&call).await?;
    Ok(Reply::new(RobotSession::of(&robot, &state)))
}

async fn get_state(call: Call) -> Result<Reply<RobotStateView>> {
    let (robot, state) = find_with_state(&call).await?;
    Ok(Reply::new(RobotStateView::of(&robot, &state)))
}

async fn get_telemetry(call: Call) -> Result<Reply<RobotTelemetry>> {
    let (robot, state) = find_with_state(&call).await?;
    Ok(Reply::new(RobotTelemetry::of(&robot, &state)))
}

/// The robot that the path names and what it has reported, both now or both at `asOf`.
async fn find_with_state(call: &Call) -> Result<(Robot, RobotState)> {
    let found = resource::find::<Robot>(call).await?;
    let views = &call.fleet().views;
    let state = views.state(&found.entity, found.past_time).await?;
    Ok((found.entity, state))
}
