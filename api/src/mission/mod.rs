//! Missions: creating them, editing their drafts, and archiving them.

mod transfer;
mod version;
mod view;

use retrace_domain::{
    mission::{Details, Mission, Parameter, StepInput},
    user::Role,
};
use retrace_workflows::mission::MissionUpdate;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes, patch},
    resource::{self, Resource},
};
pub(crate) use view::MissionView;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Mission>(routes, Role::Viewer);
    routes
        .post("/missions", Role::Operator, create)
        .operation("createMission", "Create a mission with a draft")
        .creates();
    routes
        .patch("/missions/{id}", Role::Operator, update)
        .operation("updateMission", "Change its name, description or metadata");
    routes
        .put("/missions/{id}/draft", Role::Operator, set_draft)
        .operation(
            "setDraft",
            "Set the draft's steps, opening the next version if need be",
        );
    routes
        .post("/missions/{id}/draft", Role::Operator, open_draft)
        .operation("openDraft", "Open a draft as a copy of a version");
    routes
        .delete("/missions/{id}/draft", Role::Operator, discard_draft)
        .operation("discardDraft", "Discard the draft");
    routes
        .post("/missions/{id}/archive", Role::Planner, archive)
        .operation("archiveMission", "Archive it");
    routes
        .post("/missions/{id}/restore", Role::Planner, restore)
        .operation("restoreMission", "Bring it back from the archive");

    version::add_routes(routes);
    transfer::add_routes(routes);
}

impl Resource for Mission {
    const PATH: &'static str = "/missions";
    type View = MissionView;
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewMission {
    name: String,
    description: Option<String>,
    metadata: Option<Value>,
    parameters: Option<Vec<Parameter>>,
    // The domain reads the steps one by one, so that the faults of all are reported at once.
    #[schema(value_type = Option<Vec<StepInput>>)]
    steps: Option<Vec<Value>>,
}

async fn create(call: Call, body: NewMission) -> Result<Reply<MissionView>> {
    let details = Details {
        name: body.name,
        description: body.description,
        metadata: body.metadata,
    };
    let parameters = body.parameters.unwrap_or_default();
    let steps = body.steps.unwrap_or_default();
    let missions = &call.fleet().missions;
    let mission = missions
        .create(&call.context, details, parameters, steps)
        .await?;
    resource::created(&call, mission).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MissionChanges {
    name: Option<String>,
    #[serde(default, deserialize_with = "patch")]
    description: Option<Option<String>>,
    #[serde(default, deserialize_with = "patch")]
    metadata: Option<Option<Value>>,
}

async fn update(call: Call, body: MissionChanges) -> Result<Reply<MissionView>> {
    let update = MissionUpdate {
        name: body.name,
        description: body.description,
        metadata: body.metadata,
    };
    let missions = &call.fleet().missions;
    let mission = missions.update(&call.context, call.id()?, &update).await?;
    resource::changed(&call, mission).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DraftSteps {
    /// With none, the draft keeps those that it has.
    parameters: Option<Vec<Parameter>>,
    #[schema(value_type = Vec<StepInput>)]
    steps: Vec<Value>,
}

async fn set_draft(call: Call, body: DraftSteps) -> Result<Reply<MissionView>> {
    let id = call.id()?;
    let missions = &call.fleet().missions;
    let mission = missions
        .set_draft(&call.context, id, body.parameters, body.steps)
        .await?;
    resource::changed(&call, mission).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DraftSource {
    from_version: Option<u32>,
}

async fn open_draft(call: Call, body: DraftSource) -> Result<Reply<MissionView>> {
    let missions = &call.fleet().missions;
    let mission = missions
        .open_draft(&call.context, call.id()?, body.from_version)
        .await?;
    resource::changed(&call, mission).await
}

async fn discard_draft(call: Call) -> Result<Reply<MissionView>> {
    let missions = &call.fleet().missions;
    let mission = missions.discard_draft(&call.context, call.id()?).await?;
    resource::changed(&call, mission).await
}

async fn archive(call: Call) -> Result<Reply<MissionView>> {
    let missions = &call.fleet().missions;
    let mission = missions.archive(&call.context, call.id()?).await?;
    resource::changed(&call, mission).await
}

async fn restore(call: Call) -> Result<Reply<MissionView>> {
    let missions = &call.fleet().missions;
    let mission = missions.restore(&call.context, call.id()?).await?;
    resource::changed(&call, mission).await
}
