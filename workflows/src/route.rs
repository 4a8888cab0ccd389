//! Planning a route because somebody asks for one. The controllers plan the routes that robots
//! drive.

use std::sync::Arc;

use retrace_domain::{
    MapVersionId, RobotId,
    map::{Constraints, Place, Route, RouteEvent},
    robot::Robot,
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned, command::UnitOfWork, map::GraphCache, new_id};

pub struct RouteSearch {
    pub map_version_id: MapVersionId,
    pub start: Place,
    pub goal: Place,
    pub constraints: Constraints,
    /// With a robot, its speed limit applies.
    pub robot_id: Option<RobotId>,
}

#[derive(Clone)]
pub struct Routes {
    pub(crate) log: Log,
    pub(crate) graphs: Arc<GraphCache>,
}

impl Routes {
    /// Finds the quickest route, and stores it.
    pub async fn plan(&self, context: &Context, search: &RouteSearch) -> Result<Versioned<Route>> {
        context
            .run(&self.log, |unit| self.find_and_store(unit, search))
            .await
    }

    async fn find_and_store(
        &self,
        unit: UnitOfWork,
        search: &RouteSearch,
    ) -> Result<Versioned<Route>> {
        let mut constraints = search.constraints.clone();
        if let Some(robot_id) = &search.robot_id {
            let robot = unit.get::<Robot>(robot_id).await?;
            constraints = robot.within_speed_limit(constraints);
        }

        let graph = self.graphs.get(&unit, search.map_version_id).await?.value;
        let segments = graph.quickest_way(search.start, search.goal, &constraints)?;

        let route_id = new_id();
        let mut route = graph.route(route_id, segments, search.goal, constraints, unit.stamp())?;
        route.robot_id = search.robot_id.clone();
        unit.create(&route_id, RouteEvent::RoutePlanned(route))
            .await
    }
}
