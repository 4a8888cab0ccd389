//! A map's points as the stations of missions.

use retrace_domain::{RobotId, user::Role};
use retrace_workflows::map::PointUsage;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    element::{render, reply_with},
    element_view::PointView,
    load_whole_map,
};
use crate::http::{Call, List, Reply, Result, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post(
            "/maps/{id}/points/{elementId}/reteach",
            Role::Planner,
            reteach,
        )
        .operation(
            "reteachMapPoint",
            "Put it where a robot stands, in a new active version",
        );
    routes
        .get(
            "/maps/{id}/points/{elementId}/used-by",
            Role::Viewer,
            list_usages,
        )
        .operation(
            "listMapPointUsages",
            "The missions that name it, and those that it runs",
        )
        .paged();
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ReteachRequest {
    robot_id: RobotId,
}

/// The answer is the point as the new version has it.
async fn reteach(call: Call, body: ReteachRequest) -> Result<Reply<PointView>> {
    let point_id = call.path_segment("elementId")?;
    let maps = &call.fleet().maps;
    let moved = maps
        .reteach_point(
            &call.context,
            call.id()?,
            point_id,
            &body.robot_id,
            render::<PointView>,
        )
        .await?;
    reply_with(moved)
}

async fn list_usages(call: Call) -> Result<List<PointUsage>> {
    let map = load_whole_map(&call).await?;
    let point_id = call.path_segment("elementId")?;
    let usages = call.fleet().maps.point_used_by(&map, point_id).await?;
    Ok(List::from_all(usages, call.page()?))
}
