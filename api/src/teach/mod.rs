//! Teach sessions: opening one, starting and stopping it, and saving what it recorded.

mod control;
mod point;
mod sample;
mod view;

use axum::http::StatusCode;
use retrace_domain::{DateTime, MapVersionId, MissionId, RobotId, teach::TeachSession, user::Role};
use retrace_workflows::{
    Fleet,
    teach::{SaveOptions, SessionRequest},
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    mission::MissionView,
    resource::{self, Resource},
    user::display_name_of,
};
pub(crate) use view::SessionView;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<TeachSession>(routes, Role::Viewer);
    routes
        .post("/teach/sessions", Role::Operator, create)
        .operation("createTeachSession", "Open a session on a robot")
        .creates();
    routes
        .post("/teach/sessions/{id}/start", Role::Operator, start)
        .operation("startTeachSession", "Put the robot into teach mode");
    routes
        .post("/teach/sessions/{id}/stop", Role::Operator, stop)
        .operation("stopTeachSession", "Take the robot out of teach mode");
    routes
        .post("/teach/sessions/{id}/take-over", Role::Operator, take_over)
        .operation("takeOverTeachSession", "Become the one who drives");
    routes
        .post("/teach/sessions/{id}/save-mission", Role::Operator, save)
        .operation("saveTaughtMission", "Make a draft from what was recorded")
        .answers(&[StatusCode::OK, StatusCode::CREATED]);

    control::add_routes(routes);
    point::add_routes(routes);
    sample::add_routes(routes);
}

impl Resource for TeachSession {
    const PATH: &'static str = "/teach/sessions";
    type View = SessionView;

    async fn views(
        fleet: &Fleet,
        sessions: Vec<Self>,
        _at: Option<DateTime>,
    ) -> Result<Vec<SessionView>> {
        let mut views = Vec::new();
        for session in sessions {
            let mut view = SessionView::from(session);
            if let Some(owner) = view.owner {
                view.owner_name = display_name_of(&fleet.log, owner).await?;
            }
            views.push(view);
        }
        Ok(views)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewTeachSession {
    robot_id: RobotId,
    map_version_id: Option<MapVersionId>,
    draft_mission_id: Option<MissionId>,
}

async fn create(call: Call, body: NewTeachSession) -> Result<Reply<SessionView>> {
    let request = SessionRequest {
        robot_id: body.robot_id,
        map_version_id: body.map_version_id,
        draft_mission_id: body.draft_mission_id,
    };
    let teaching = &call.fleet().teaching;
    let session = teaching.create(&call.context, &request).await?;
    resource::created(&call, session).await
}

async fn start(call: Call) -> Result<Reply<SessionView>> {
    let teaching = &call.fleet().teaching;
    let session = teaching.start(&call.context, call.id()?).await?;
    resource::changed(&call, session).await
}

async fn stop(call: Call) -> Result<Reply<SessionView>> {
    let teaching = &call.fleet().teaching;
    let session = teaching.stop(&call.context, call.id()?).await?;
    resource::changed(&call, session).await
}

async fn take_over(call: Call) -> Result<Reply<SessionView>> {
    let teaching = &call.fleet().teaching;
    let session = teaching.take_over(&call.context, call.id()?).await?;
    resource::changed(&call, session).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SaveRequest {
    /// The name or the id of a point. Every pose becomes an offset from the parameter `station`.
    relative_to: Option<String>,
    mission_name: Option<String>,
    metadata: Option<Value>,
}

async fn save(call: Call, body: SaveRequest) -> Result<Reply<MissionView>> {
    let options = SaveOptions {
        mission_name: body.mission_name,
        metadata: body.metadata,
        relative_to: body.relative_to,
    };
    let id = call.id()?;
    let teaching = &call.fleet().teaching;
    let saved = teaching.save_mission(&call.context, id, &options).await?;
    if saved.is_new {
        resource::created(&call, saved.mission).await
    } else {
        resource::changed(&call, saved.mission).await
    }
}
