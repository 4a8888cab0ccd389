//! Holds, which close a node, a path or a zone for a time.

use retrace_domain::{
    DateTime, ElementId, HoldId, MapVersionId, UserId, traffic::hold::TrafficHold, user::Role,
};
use retrace_workflows::traffic::HoldRequest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(super) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<TrafficHold>(routes, Role::Viewer);
    routes
        .post("/traffic/holds", Role::Operator, place)
        .operation("placeHold", "Close a node, a path or a zone for a time")
        .creates();
    routes
        .delete("/traffic/holds/{id}", Role::Operator, release)
        .operation("releaseHold", "Release it");
}

impl Resource for TrafficHold {
    const PATH: &'static str = "/traffic/holds";
    type View = HoldView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewHold {
    map_version_id: MapVersionId,
    node_id: Option<ElementId>,
    path_id: Option<ElementId>,
    zone_id: Option<ElementId>,
    reason: String,
    start_time: Option<String>,
    end_time: Option<String>,
}

async fn place(call: Call, body: NewHold) -> Result<Reply<HoldView>> {
    let request = HoldRequest {
        map_version_id: body.map_version_id,
        node_id: body.node_id,
        path_id: body.path_id,
        zone_id: body.zone_id,
        reason: body.reason,
        start_time: call.optional_body_time("/startTime", body.start_time.as_deref())?,
        end_time: call.optional_body_time("/endTime", body.end_time.as_deref())?,
    };
    let traffic = &call.fleet().traffic;
    let hold = traffic.place_hold(&call.context, &request).await?;
    resource::created(&call, hold).await
}

async fn release(call: Call) -> Result<Reply<HoldView>> {
    let traffic = &call.fleet().traffic;
    let hold = traffic.release_hold(&call.context, call.id()?).await?;
    resource::changed(&call, hold).await
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TrafficHold)]
pub(crate) struct HoldView {
    hold_id: HoldId,
    map_version_id: MapVersionId,
    node_id: Option<ElementId>,
    path_id: Option<ElementId>,
    zone_id: Option<ElementId>,
    reason: String,
    start_time: DateTime,
    /// Without it, the hold lasts until it is released.
    end_time: Option<DateTime>,
    created_by: Option<UserId>,
    released_at: Option<DateTime>,
}

impl From<TrafficHold> for HoldView {
    fn from(hold: TrafficHold) -> Self {
        Self {
            hold_id: hold.hold_id,
            map_version_id: hold.map_version_id,
            node_id: hold.node_id,
            path_id: hold.path_id,
            zone_id: hold.zone_id,
            reason: hold.reason,
            start_time: hold.start_time,
            end_time: hold.end_time,
            created_by: hold.created_by,
            released_at: hold.released_at,
        }
    }
}
