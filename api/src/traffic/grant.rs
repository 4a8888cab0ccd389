//! What robots have been granted: how far each may drive, and at what speeds.

use retrace_domain::{
    DateTime, RobotId, Root, RouteId,
    control::GRANT_LIFETIME,
    map::Spot,
    robot::{Robot, SchedulePoint},
    user::Role,
    vehicle_order::VehicleOrders,
};
use retrace_eventlog::now;
use retrace_workflows::Fleet;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource,
    robot::visible_robots,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/robots/{id}/schedule", Role::Viewer, get_schedule)
        .operation("getRobotSchedule", "The speeds that it was last allowed");
    routes
        .get("/traffic/grants", Role::Viewer, get_grants)
        .operation("getTrafficGrants", "How far each robot may drive now");
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RobotSchedule {
    robot_id: RobotId,
    updated_at: Option<DateTime>,
    points: Vec<SchedulePoint>,
}

async fn get_schedule(call: Call) -> Result<Reply<RobotSchedule>> {
    let robot = resource::find::<Robot>(&call).await?.entity;
    let robot_ids = [robot.robot_id.to_string()];
    let grants = call.fleet().link.last_grants(&robot_ids).await;
    let grants = grants.map_err(retrace_workflows::Error::from)?;

    let last = grants.into_values().next();
    Ok(Reply::new(RobotSchedule {
        robot_id: robot.robot_id,
        updated_at: last.as_ref().map(|grant| grant.sent_at),
        points: last.map(|grant| grant.speeds).unwrap_or_default(),
    }))
}

#[derive(Serialize, ToSchema)]
struct TrafficGrants {
    /// Those that have not lapsed.
    routes: Vec<RouteGrant>,
    /// Those of VDA 5050 vehicles, which never lapse.
    bases: Vec<BaseGrant>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RouteGrant {
    robot_id: RobotId,
    route_id: RouteId,
    /// Counted from the start of the route.
    granted_segments: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BaseGrant {
    robot_id: RobotId,
    /// From a node that the vehicle has passed to the last that is released.
    points: Vec<Spot>,
}

async fn get_grants(call: Call) -> Result<Reply<TrafficGrants>> {
    let robots = visible_robots(call.fleet(), call.scope()).await?;
    Ok(Reply::new(TrafficGrants {
        routes: route_grants(call.fleet(), &robots).await?,
        bases: base_grants(call.fleet(), &robots).await?,
    }))
}

async fn route_grants(fleet: &Fleet, robots: &[Robot]) -> Result<Vec<RouteGrant>> {
    let robot_ids: Vec<String> = robots
        .iter()
        .map(|robot| robot.robot_id.to_string())
        .collect();
    let last_grants = fleet.link.last_grants(&robot_ids).await;
    let last_grants = last_grants.map_err(retrace_workflows::Error::from)?;

    let mut grants = Vec::new();
    for robot in robots {
        if let Some(last) = last_grants.get(robot.robot_id.as_str())
            && last.sent_at + GRANT_LIFETIME > now()
            && let Some(route_id) = last.route_id
            && let Some(granted_segments) = last.segments
        {
            grants.push(RouteGrant {
                robot_id: robot.robot_id.clone(),
                route_id,
                granted_segments,
            });
        }
    }
    Ok(grants)
}

async fn base_grants(fleet: &Fleet, robots: &[Robot]) -> Result<Vec<BaseGrant>> {
    let mut grants = Vec::new();
    for robot in robots.iter().filter(|robot| robot.vehicle().is_some()) {
        let id = robot.robot_id.as_str();
        let loaded = fleet.log.load::<Root<VehicleOrders>>(id).await?;
        if let Some(orders) = loaded.aggregate.into_entity()
            && !orders.last.has_ended
        {
            grants.push(BaseGrant {
                robot_id: orders.robot_id,
                points: orders.last.line_of_base(),
            });
        }
    }
    Ok(grants)
}
