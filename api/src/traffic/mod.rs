//! Traffic: the overview of a map, holds, incidents, and the speeds that a robot was allowed.

mod hold;
mod incident;
mod overview;

use retrace_domain::{
    DateTime, RobotId,
    robot::{Robot, SchedulePoint},
    traffic::incident::TrafficIncident,
    user::Role,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource,
};
pub(crate) use overview::TrafficOverview;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<TrafficIncident>(routes, Role::Viewer);
    routes
        .get("/robots/{id}/schedule", Role::Viewer, get_schedule)
        .operation("getRobotSchedule", "The speeds that it was last allowed");

    hold::add_routes(routes);
    overview::add_routes(routes);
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
    let last_sent = call.fleet().link.last_schedule(&robot).await;
    let last_sent = last_sent.map_err(retrace_workflows::Error::from)?;

    let (updated_at, points) = last_sent.unzip();
    Ok(Reply::new(RobotSchedule {
        robot_id: robot.robot_id,
        updated_at,
        points: points.unwrap_or_default(),
    }))
}
