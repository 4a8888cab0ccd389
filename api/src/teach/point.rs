//! What a teach session records: points, and the states that commands led to.

use retrace_domain::{
    Refusal, TeachPointId,
    teach::{TeachPoint, TeachSession},
    user::Role,
};
use retrace_workflows::teach::StepCapture;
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
    for (point, _) in session.points {
        if point.teach_point_id == point_id {
            return Ok(Reply::new(point));
        }
    }
    Err(Refusal::not_found("teach point", point_id).into())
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
