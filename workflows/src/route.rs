//! Planning a route because somebody asks for one. The controllers plan the routes that robots
//! drive.

use std::sync::Arc;

use retrace_domain::{
    MapVersionId, RobotId,
    map::{Constraints, Graph, Place, Route, RouteEvent},
    robot::Robot,
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned, command::UnitOfWork, map::GraphCache, new_id};

pub struct RouteSearch {
    pub map_version_id: MapVersionId,
    pub start: RouteEnd,
    pub goal: RouteEnd,
    pub constraints: Constraints,
    /// With a robot, its speed limit, its width and its type apply.
    pub robot_id: Option<RobotId>,
}

pub struct RouteEnd {
    pub place: Place,
    /// That of a place with coordinates. The default is the one nearest to the elevation 0.
    pub level: Option<String>,
}

impl RouteEnd {
    fn on(&self, graph: &Graph, level_pointer: &str) -> Result<Place> {
        let elevation_meters = match &self.level {
            Some(name) => {
                graph
                    .map
                    .require_level(level_pointer, name)?
                    .elevation_meters
            }
            None => graph.ground_elevation(),
        };
        Ok(self.place.at_elevation(elevation_meters))
    }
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
            constraints = robot.constrain(constraints, robot.lading());
        }

        let graph = self.graphs.get(&unit, search.map_version_id).await?.value;
        let start = search.start.on(&graph, "/start/level")?;
        let goal = search.goal.on(&graph, "/goal/level")?;
        let segments = graph.quickest_way(start, goal, &constraints)?;
        let segments = graph.without_interim_nodes(segments);

        let route_id = new_id();
        let mut route = graph.route(route_id, segments, goal, constraints, unit.stamp())?;
        route.robot_id = search.robot_id.clone();
        unit.create(&route_id, RouteEvent::RoutePlanned(route))
            .await
    }
}
