//! Routes over a map: those that robots were given, and planning one without driving it.

use retrace_domain::{
    DateTime, ElementId, MapVersionId, Refusal, RobotId, RouteId, TaskId, UserId,
    map::{Constraints, Place, Route, Segment, Spot},
    user::Role,
};
use retrace_workflows::route::{self, RouteSearch};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Route>(routes, Role::Viewer);
    routes
        .post("/routes/plan", Role::Viewer, plan)
        .operation("planRoute", "The quickest way between two places")
        .creates();
}

impl Resource for Route {
    const PATH: &'static str = "/routes";
    type View = RouteView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RouteRequest {
    map_version_id: MapVersionId,
    start: RouteEnd,
    goal: RouteEnd,
    constraints: Option<Constraints>,
    robot_id: Option<RobotId>,
}

/// `x` and `y`, which snap to the nearest node, or a node, or a point.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RouteEnd {
    x: Option<f64>,
    y: Option<f64>,
    node_id: Option<ElementId>,
    point_id: Option<ElementId>,
    /// That of `x` and `y`. The default is the one nearest to the elevation 0.
    level: Option<String>,
}

impl RouteEnd {
    /// `pointer` is where it stands in the request.
    fn read(self, pointer: &str) -> Result<route::RouteEnd, Refusal> {
        let element = self.node_id.xor(self.point_id);
        let coordinates = self.x.zip(self.y);
        let place = match (element, coordinates) {
            (Some(element), None) => Place::Element(element),
            (None, Some((x, y))) => Place::Near(Spot::new(x, y)),
            (Some(_), Some(_)) | (None, None) => {
                let detail = "give either x and y, or nodeId, or pointId";
                return Err(Refusal::invalid(pointer, "invalid_value", detail));
            }
        };
        let level = self.level;
        Ok(route::RouteEnd { place, level })
    }
}

async fn plan(call: Call, body: RouteRequest) -> Result<Reply<RouteView>> {
    let search = RouteSearch {
        map_version_id: body.map_version_id,
        start: body.start.read("/start")?,
        goal: body.goal.read("/goal")?,
        constraints: body.constraints.unwrap_or_default(),
        robot_id: body.robot_id,
    };
    let route = call.fleet().routes.plan(&call.context, &search).await?;
    resource::created(&call, route).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Route)]
pub(crate) struct RouteView {
    route_id: RouteId,
    map_version_id: MapVersionId,
    robot_id: Option<RobotId>,
    task_id: Option<TaskId>,
    start: Spot,
    /// The last node. A robot's route to an exact place goes on from there.
    goal: Spot,
    goal_node_id: ElementId,
    segments: Vec<Segment>,
    constraints: Constraints,
    length_meters: f64,
    eta_seconds_total: f64,
    created_by: Option<UserId>,
    estimated_start_time: DateTime,
    estimated_arrival_time: DateTime,
}

impl From<Route> for RouteView {
    fn from(route: Route) -> Self {
        Self {
            route_id: route.route_id,
            map_version_id: route.map_version_id,
            robot_id: route.robot_id,
            task_id: route.task_id,
            start: route.start,
            goal: route.goal,
            goal_node_id: route.goal_node_id,
            segments: route.segments,
            constraints: route.constraints,
            length_meters: route.length_meters,
            eta_seconds_total: route.eta_seconds_total,
            created_by: route.created_by,
            estimated_start_time: route.estimated_start_time,
            estimated_arrival_time: route.estimated_arrival_time,
        }
    }
}
