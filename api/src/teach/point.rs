//! What a teach session records: points, and the states that commands led to.

use retrace_domain::{
    TeachPointId,
    teach::{TeachPoint, TeachSession},
    user::Role,
};
use retrace_workflows::{Versioned, teach::StepCapture};
use serde::Deserialize;
use utoipa::ToSchema;

use super::SessionView;
use crate::{
    http::{Call, List, Param, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post("/teach/sessions/{id}/points", Role::Operator, record)
        .operation("recordTeachPoint", "Record where the robot is")
        .creates();
    routes
        .get("/teach/sessions/{id}/points", Role::Viewer, list)
        .operation("listTeachPoints", "Its points")
        .paged()
        .takes(&[Param::AS_OF]);
    routes
        .get("/teach/sessions/{id}/points/{pointId}", Role::Viewer, get)
        .operation("getTeachPoint", "One point");
    routes
        .patch(
            "/teach/sessions/{id}/points/{pointId}",
            Role::Operator,
            rename,
        )
        .operation("renameTeachPoint", "Change its label");
    routes
        .post(
            "/teach/sessions/{id}/points/{pointId}/record",
            Role::Operator,
            record_again,
        )
        .operation("recordTeachPointAgain", "Give it the robot's state now");
    routes
        .delete(
            "/teach/sessions/{id}/points/{pointId}",
            Role::Operator,
            remove,
        )
        .operation("removeTeachPoint", "Remove it");
    routes
        .post("/teach/sessions/{id}/capture-step", Role::Operator, capture)
        .operation("captureTeachStep", "Record the state that a command led to");
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTeachPoint {
    label: Option<String>,
}

async fn record(call: Call, body: NewTeachPoint) -> Result<Reply<TeachPoint>> {
    let session_id = call.id()?;
    let teaching = &call.fleet().teaching;
    let recorded = teaching
        .record_point(&call.context, session_id, body.label.as_deref())
        .await?;

    let point_id = recorded.value.teach_point_id;
    let path = format!("/teach/sessions/{session_id}/points/{point_id}");
    let reply = Reply::new(recorded.value).with_etag(recorded.sequence);
    Ok(reply.created_at(&path))
}

/// Captured steps are not among them. The session itself shows those.
async fn list(call: Call) -> Result<List<TeachPoint>> {
    let session = resource::find::<TeachSession>(&call).await?.entity;
    let mut points = Vec::new();
    for (point, capture) in session.points {
        if capture.is_none() {
            points.push(point);
        }
    }
    let page = call.page()?;
    Ok(List::from_all_by_time(points, page, |point| Some(point.ts)))
}

async fn get(call: Call) -> Result<Reply<TeachPoint>> {
    let point_id: TeachPointId = call.path_segment("pointId")?;
    let session = resource::find::<TeachSession>(&call).await?.entity;
    Ok(Reply::new(session.point(point_id)?.clone()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TeachPointChanges {
    #[serde(deserialize_with = "Option::deserialize")]
    label: Option<String>,
}

async fn rename(call: Call, body: TeachPointChanges) -> Result<Reply<TeachPoint>> {
    let point_id = call.path_segment("pointId")?;
    let teaching = &call.fleet().teaching;
    let session = teaching
        .rename_point(&call.context, call.id()?, point_id, body.label.as_deref())
        .await?;
    reply_with_point(&session, point_id)
}

async fn record_again(call: Call) -> Result<Reply<TeachPoint>> {
    let point_id = call.path_segment("pointId")?;
    let teaching = &call.fleet().teaching;
    let session = teaching
        .record_point_again(&call.context, call.id()?, point_id)
        .await?;
    reply_with_point(&session, point_id)
}

async fn remove(call: Call) -> Result<Reply<SessionView>> {
    let point_id = call.path_segment("pointId")?;
    let teaching = &call.fleet().teaching;
    let session = teaching
        .remove_point(&call.context, call.id()?, point_id)
        .await?;
    resource::changed(&call, session).await
}

fn reply_with_point(
    session: &Versioned<TeachSession>,
    id: TeachPointId,
) -> Result<Reply<TeachPoint>> {
    let point = session.value.point(id)?.clone();
    Ok(Reply::new(point).with_etag(session.sequence))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CaptureRequest {
    step_name: String,
    command_correlation_id: String,
    settle_ms: Option<u32>,
}

async fn capture(call: Call, body: CaptureRequest) -> Result<Reply<SessionView>> {
    let capture = StepCapture {
        step_name: body.step_name,
        command_correlation_id: body.command_correlation_id,
        settle_ms: body.settle_ms.unwrap_or(0),
    };
    let id = call.id()?;
    let teaching = &call.fleet().teaching;
    teaching.capture_step(&call.context, id, &capture).await?;
    resource::get::<TeachSession>(call).await
}
