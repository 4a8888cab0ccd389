//! The robot registry, and what robots report.

mod command;
mod settings;
pub(crate) mod view;

use axum::http::StatusCode;
use retrace_domain::{
    DateTime, Entity, MapVersionId, RobotId,
    control::WorkingSet,
    robot::{Registration, Robot, RobotState, Service},
    user::Role::*,
};
use retrace_projections::{Query, StoredAlarm};
use retrace_replay_tools::History;
use retrace_workflows::{Fleet, robot::RobotUpdate};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Param, Problem, Reply, Result, Routes, patch},
    resource::{Resource, changed, created, find, find_at},
};
use view::*;

pub(crate) fn routes(routes: &mut Routes) {
    let alarm_filters = [Param::ORDER, Param::text("severity", "In any letter case")];
    routes.resource::<Robot>(Viewer);
    routes
        .json(
            Admin,
            "POST /robots registerRobot Register a robot before it first connects",
            register,
        )
        .creates();
    routes.json(
        Operator,
        "PATCH /robots/{id} updateRobot Set its service, or as an Admin its name, address, site or map",
        update,
    );
    routes.plain(
        Admin,
        "DELETE /robots/{id} retireRobot Retire it: it leaves lists and counts, and its history stays",
        retire,
    );
    routes.plain(
        Operator,
        "POST /robots/{id}/remove-from-floor removeRobotFromFloor Say that a silent robot was carried away",
        remove_from_floor,
    );
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/session getRobotSession Its connection and capabilities",
            |call| show(call, RobotSession::new),
        )
        .takes([Param::AS_OF]);
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/state getRobotState Its state",
            |call| show(call, RobotStateView::of),
        )
        .takes([Param::AS_OF]);
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/telemetry getRobotTelemetry Its latest telemetry",
            |call| show(call, RobotTelemetry::of),
        )
        .takes([Param::AS_OF]);
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/alarms listRobotAlarms Its alarms and log lines",
            robot_alarms,
        )
        .paged()
        .takes(alarm_filters);
    routes
        .plain(
            Viewer,
            "GET /fleet/alarms listFleetAlarms The alarms and log lines of all robots",
            async |call| alarms(&call, call.scope().robots()).await,
        )
        .paged()
        .takes(alarm_filters);
    routes.plain(
        Viewer,
        "GET /fleet/summary getFleetSummary Robots by mode, tasks and incidents",
        async |call| {
            let robots = call
                .fleet()
                .views
                .all(Query::within(call.scope()).with("retired", [false]))
                .await?;
            Ok(Reply::new(
                FleetSummary::of(call.fleet(), call.scope(), &robots).await?,
            ))
        },
    );
    command::routes(routes);
    settings::routes(routes);
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewRobot {
    robot_id: RobotId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ip: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    site_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    map_version_id: Option<MapVersionId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RobotChanges {
    #[serde(deserialize_with = "patch")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<Option<String>>,
    #[serde(deserialize_with = "patch")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ip: Option<Option<String>>,
    #[serde(deserialize_with = "patch")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    site_id: Option<Option<String>>,
    #[serde(deserialize_with = "patch")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    map_version_id: Option<Option<MapVersionId>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    service: Option<Service>,
}

impl Resource for Robot {
    const PATH: &'static str = "/robots";
    type View = RobotView;

    async fn present(
        fleet: &Fleet,
        robots: Vec<Self>,
        at: Option<DateTime>,
    ) -> Result<Vec<RobotView>> {
        let states = fleet
            .views
            .states(&robots.iter().collect::<Vec<_>>(), at)
            .await?;
        let work = match at {
            Some(at) => work_at(fleet, &robots, at).await?,
            None => {
                fleet
                    .work_in_progress(
                        &Query::default().with("robotId", robots.iter().map(Entity::id)),
                    )
                    .await?
            }
        };
        Ok(robots
            .into_iter()
            .zip(&states)
            .map(|(robot, known)| RobotView::new(robot, known, &work))
            .collect())
    }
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
            work.include(task, 0);
        }
    }
    Ok(work)
}

async fn register(
    call: Call,
    NewRobot {
        robot_id,
        name,
        ip,
        site_id,
        map_version_id,
    }: NewRobot,
) -> Result<Reply<RobotView>> {
    created(
        &call,
        call.fleet()
            .register_robot(
                &call.context,
                &robot_id,
                &Registration {
                    name,
                    ip,
                    site_id,
                    map_version_id,
                },
            )
            .await,
    )
    .await
}

async fn update(call: Call, changes: RobotChanges) -> Result<Reply<RobotView>> {
    let RobotChanges {
        name,
        ip,
        site_id,
        map_version_id,
        service,
    } = changes;
    let changes_registration =
        name.is_some() || ip.is_some() || site_id.is_some() || map_version_id.is_some();
    if (changes_registration || service.is_none()) && !call.principal()?.user.has(Admin) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            "all but `service` needs the Admin role",
        ));
    }
    let registration = |old: Registration| Registration {
        name: name.clone().unwrap_or(old.name),
        ip: ip.clone().unwrap_or(old.ip),
        site_id: site_id.clone().unwrap_or(old.site_id),
        map_version_id: map_version_id.unwrap_or(old.map_version_id),
    };
    let update = RobotUpdate {
        registration: &registration,
        service,
    };
    changed(
        &call,
        call.fleet()
            .update_robot(&call.context, &call.id()?, &update)
            .await,
    )
    .await
}

async fn retire(call: Call) -> Result<Reply<RobotView>> {
    changed(
        &call,
        call.fleet().retire_robot(&call.context, &call.id()?).await,
    )
    .await
}

async fn remove_from_floor(call: Call) -> Result<Reply<RobotView>> {
    changed(
        &call,
        call.fleet()
            .remove_from_floor(&call.context, &call.id()?)
            .await,
    )
    .await
}

async fn show<T>(call: Call, view: fn(&Robot, &RobotState) -> T) -> Result<Reply<T>> {
    let (robot, at) = find_at::<Robot>(&call).await?;
    Ok(Reply::new(view(
        &robot.value,
        &call.fleet().views.state(&robot.value, at).await?,
    )))
}

async fn robot_alarms(call: Call) -> Result<List<StoredAlarm>> {
    let robot: Robot = find(&call).await?;
    alarms(&call, Some(&[robot.robot_id.to_string()])).await
}

async fn alarms(call: &Call, robots: Option<&[String]>) -> Result<List<StoredAlarm>> {
    let page = call.page()?;
    Ok(List::page(
        call.fleet()
            .views
            .alarms(robots, call.text("severity"), page)
            .await?,
        page.limit,
        |alarm| alarm.position,
    ))
}
