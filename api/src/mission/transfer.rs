//! Carries a mission, with all that it references, from one installation to another.

use axum::http::StatusCode;
use retrace_domain::{
    mission::{Bundle, Mission},
    user::Role,
};
use retrace_workflows::mission::ImportReport;

use crate::{
    http::{Call, Param, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/missions/{id}/export", Role::Viewer, export)
        .operation("exportMission", "The mission with all that it references")
        .takes(&[Param::integer(
            "version",
            "The default is the published one",
        )]);
    routes
        .post("/missions/import", Role::Planner, import)
        .operation("importMissions", "Import an export, never overwriting")
        .imports()
        .answers(&[StatusCode::OK, StatusCode::CREATED]);
}

async fn export(call: Call) -> Result<Reply<Bundle>> {
    let mission = resource::find::<Mission>(&call).await?.entity;
    let version = call.query_value("version")?;
    let missions = &call.fleet().missions;
    let bundle = missions.export(&call.context, &mission, version).await?;
    Ok(Reply::new(bundle))
}

async fn import(call: Call, bundle: Bundle) -> Result<Reply<ImportReport>> {
    let report = call.fleet().missions.import(&call.context, &bundle).await?;
    if report.created.is_empty() {
        return Ok(Reply::new(report));
    }
    let path = format!("/missions/{}", bundle.mission_id);
    Ok(Reply::new(report).created_at(&path))
}
