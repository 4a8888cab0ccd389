//! Maps as graphs, and planning routes for people.

use std::sync::Arc;

use retrace_domain::{
    Entity, MapVersionId, RobotId,
    map::{Constraints, Graph, MapVersion, Place, Route, RouteEvent},
    robot::Robot,
};

use crate::{Context, Error, Fleet, Result, Versioned, new_id, unit_of_work::UnitOfWork};

impl Fleet {
    /// A map's graph is built again only when the map has changed.
    async fn graph(&self, unit: &UnitOfWork, id: MapVersionId) -> Result<Versioned<Arc<Graph>>> {
        let Versioned {
            value: map,
            sequence,
        } = unit.versioned::<MapVersion>(&id).await?;
        let earlier = match self.graphs.get(&id) {
            Some((built_at, graph)) if built_at == sequence => {
                return Ok(Versioned {
                    value: graph,
                    sequence,
                });
            }
            cached => cached.map(|(_, graph)| graph),
        };
        let build = move || match earlier {
            Some(earlier) => earlier.updated(map),
            None => Graph::new(map),
        };
        let graph = Arc::new(
            tokio::task::spawn_blocking(build)
                .await
                .map_err(|error| Error::Broken(error.to_string()))?,
        );
        self.graphs.insert(id, (sequence, graph.clone()));
        Ok(Versioned {
            value: graph,
            sequence,
        })
    }

    pub async fn map_graph(&self, id: MapVersionId) -> Result<Versioned<Arc<Graph>>> {
        self.graph(&UnitOfWork::new(&self.log, &Context::system()), id)
            .await
    }

    /// With a robot, its speed limit applies.
    pub async fn plan_route(
        &self,
        context: &Context,
        map: MapVersionId,
        [start, goal]: [Place; 2],
        constraints: &Constraints,
        robot: Option<&RobotId>,
    ) -> Result<Versioned<Route>> {
        context
            .run(&self.log, |unit| async move {
                let constraints = match robot {
                    Some(id) => unit
                        .get::<Robot>(id)
                        .await?
                        .within_speed_limit(constraints.clone()),
                    None => constraints.clone(),
                };
                let graph = self.graph(&unit, map).await?.value;
                let segments = graph.way(start, goal, &constraints)?;
                let route = graph.route(new_id(), segments, goal, constraints, unit.stamp())?;
                unit.create(
                    &route.id(),
                    RouteEvent::RoutePlanned(Route {
                        robot_id: robot.cloned(),
                        ..route
                    }),
                )
                .await
            })
            .await
    }
}
