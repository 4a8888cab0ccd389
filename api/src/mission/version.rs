//! A mission's versions: publishing one, reading it, comparing it and trying it out.

use retrace_domain::{
    RobotId,
    mission::{
        Arguments, Diff, DryRun, Mission, Outline, Parameter, StepInput, Version, VersionStatus,
        diff,
    },
    user::Role,
};
use retrace_workflows::mission::{self, Usage};
use serde::Deserialize;
use serde_json::Value;
use strum::VariantNames;
use utoipa::ToSchema;

use super::view::VersionView;
use crate::{
    http::{Call, List, Param, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post("/missions/{id}/publish", Role::Planner, publish)
        .operation("publishMission", "Check the draft and publish it");
    routes
        .get("/missions/{id}/versions", Role::Viewer, list)
        .operation("listVersions", "Its versions")
        .paged()
        .takes(&[Param::AS_OF])
        .takes(&[Param::words("status", VersionStatus::VARIANTS)]);
    routes
        .get("/missions/{id}/versions/{n}", Role::Viewer, get)
        .operation("getVersion", "One version")
        .takes(&[Param::AS_OF]);
    routes
        .get("/missions/{id}/versions/{n}/expanded", Role::Viewer, expand)
        .operation("expandVersion", "Its flat steps");
    routes
        .get("/missions/{id}/versions/{n}/diff", Role::Viewer, compare)
        .operation("diffVersion", "What changed from another version")
        .takes(&[Param::integer(
            "against",
            "The default is the version before",
        )]);
    routes
        .get("/missions/{id}/used-by", Role::Viewer, list_usages)
        .operation("listUsages", "Every version that reaches this mission")
        .paged();
    routes
        .post("/missions/{id}/dry-run", Role::Viewer, dry_run)
        .operation(
            "dryRun",
            "Check and time a version on a robot, moving nothing",
        )
        .reads_only();
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct PublishRequest {
    robot_id: Option<RobotId>,
}

async fn publish(call: Call, body: PublishRequest) -> Result<Reply<VersionView>> {
    let robot = body.robot_id.as_ref();
    let missions = &call.fleet().missions;
    let published = missions.publish(&call.context, call.id()?, robot).await?;

    let mission = published.value;
    let view = VersionView::new(mission.mission_id, mission.newest());
    Ok(Reply::new(view).with_etag(published.sequence))
}

async fn list(call: Call) -> Result<List<VersionView>> {
    let mission = resource::find::<Mission>(&call).await?.entity;
    let mut versions: Vec<&Version> = mission.versions.values().collect();
    if let Some(wanted) = call.query_text("status") {
        let statuses: Vec<VersionStatus> = wanted.split(',').flat_map(str::parse).collect();
        versions.retain(|version| statuses.contains(&version.status));
    }

    let page = List::from_all_by_time(versions, call.page()?, |version| Some(version.created_at));
    Ok(page.map(|version| VersionView::new(mission.mission_id, version)))
}

async fn get(call: Call) -> Result<Reply<VersionView>> {
    let found = resource::find::<Mission>(&call).await?;
    let mission = found.entity;
    let version = mission.version(call.path_segment("n")?)?;
    let view = VersionView::new(mission.mission_id, version);
    Ok(Reply::new(view).with_etag(found.sequence))
}

async fn expand(call: Call) -> Result<Reply<Outline>> {
    let mission = resource::find::<Mission>(&call).await?.entity;
    let number = call.path_segment("n")?;
    let missions = &call.fleet().missions;
    let outline = missions.expand(&call.context, &mission, number).await?;
    Ok(Reply::new(outline))
}

async fn compare(call: Call) -> Result<Reply<Diff>> {
    let mission = resource::find::<Mission>(&call).await?.entity;
    let number: u32 = call.path_segment("n")?;
    let other_number = match call.query_value("against")? {
        Some(against) => against,
        None => version_before(&mission, number).unwrap_or(number),
    };

    let other = mission.version(other_number)?;
    let version = mission.version(number)?;
    Ok(Reply::new(diff(other, version)))
}

/// Numbers may have gaps, because an import brings only the versions that it needs.
fn version_before(mission: &Mission, number: u32) -> Option<u32> {
    let (&before, _) = mission.versions.range(..number).next_back()?;
    Some(before)
}

async fn list_usages(call: Call) -> Result<List<Usage>> {
    let mission = resource::find::<Mission>(&call).await?.entity;
    let usages = call.fleet().missions.used_by(&mission).await?;
    Ok(List::from_all(usages, call.page()?))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DryRunRequest {
    robot_id: RobotId,
    version: Option<u32>,
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    arguments: Option<Arguments>,
    /// Tried in place of the version's own, and not saved.
    #[schema(value_type = Option<Vec<StepInput>>)]
    steps: Option<Vec<Value>>,
    /// The same.
    parameters: Option<Vec<Parameter>>,
}

async fn dry_run(call: Call, body: DryRunRequest) -> Result<Reply<DryRun>> {
    let request = mission::DryRunRequest {
        robot_id: body.robot_id,
        version: body.version,
        steps: body.steps,
        parameters: body.parameters,
        arguments: body.arguments.unwrap_or_default(),
    };
    let missions = &call.fleet().missions;
    let report = missions.dry_run(&call.context, call.id()?, request).await?;
    Ok(Reply::new(report))
}
