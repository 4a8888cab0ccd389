//! The alarms and log lines that robots have sent.

use retrace_domain::{robot::Robot, user::Role};
use retrace_projections::StoredAlarm;

use crate::{
    http::{Call, List, Param, Result, Routes},
    resource,
};

const FILTERS: [Param; 2] = [Param::ORDER, Param::text("severity", "In any letter case")];

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/robots/{id}/alarms", Role::Viewer, list_of_robot)
        .operation("listRobotAlarms", "Its alarms and log lines")
        .paged()
        .takes(&FILTERS);
    routes
        .get("/fleet/alarms", Role::Viewer, list_of_fleet)
        .operation("listFleetAlarms", "The alarms and log lines of all robots")
        .paged()
        .takes(&FILTERS);
}

async fn list_of_robot(call: Call) -> Result<List<StoredAlarm>> {
    let robot = resource::find::<Robot>(&call).await?.entity;
    page_of_alarms(&call, Some(&[robot.robot_id.to_string()])).await
}

async fn list_of_fleet(call: Call) -> Result<List<StoredAlarm>> {
    page_of_alarms(&call, call.scope().robots()).await
}

/// With no list of robots, it has the alarms of all.
async fn page_of_alarms(call: &Call, robots: Option<&[String]>) -> Result<List<StoredAlarm>> {
    let page = call.page()?;
    let severity = call.query_text("severity");
    let alarms = call.fleet().views.alarms(robots, severity, page).await?;
    Ok(List::from_fetched(alarms, page.limit, |alarm| {
        alarm.position
    }))
}
