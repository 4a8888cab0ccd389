//! Planning routes, for people and for robots.

use std::sync::Arc;

use retrace_domain::{
    Entity, MapVersionId, Refusal, RobotId,
    map::*,
    mission::{Action, Plan},
    robot::{Order, Robot, RouteAsk},
    task::{self, Task},
};

use crate::{Context, Error, Fleet, Result, Versioned, new_id, unit::Unit};

/// A route that is asked for again after this long is taken to have been lost.
const LOST_AFTER: chrono::TimeDelta = chrono::TimeDelta::seconds(3);

/// One move of a plan.
pub(crate) struct Leg<'a> {
    pub(crate) step_id: &'a str,
    pub(crate) goal: Place,
    pub(crate) speed_mps: Option<f64>,
}

pub(crate) fn legs(plan: &Plan) -> impl Iterator<Item = Leg<'_>> {
    plan.steps.iter().filter_map(|flat| {
        let Action::MoveToPoint(to) = &flat.step.action else { return None };
        let goal = to.point_id.map(Place::Element).or(to.x.zip(to.y).map(|(x, y)| Place::Near(Spot { x, y })))?;
        Some(Leg { step_id: &flat.step.step_id, goal, speed_mps: to.speed_mps })
    })
}

fn within_limit(robot: &Robot, constraints: Constraints) -> Constraints {
    Constraints {
        max_speed_mps: constraints.max_speed_mps.into_iter().chain(robot.settings().drive().speed).reduce(f64::min),
        ..constraints
    }
}

impl Fleet {
    /// A map's graph is built again only when the map has changed.
    pub(crate) async fn graph(&self, unit: &Unit, id: MapVersionId) -> Result<Arc<Graph>> {
        let Versioned { value: map, sequence } = unit.versioned::<MapVersion>(&id).await?;
        if let Some((_, graph)) = self.graphs.get(&id).filter(|(built_at, _)| *built_at == sequence) {
            return Ok(graph);
        }
        let graph = Arc::new(
            tokio::task::spawn_blocking(|| Graph::new(map)).await.map_err(|error| Error::Broken(error.to_string()))?,
        );
        self.graphs.insert(id, (sequence, graph.clone()));
        Ok(graph)
    }

    pub async fn map_graph(&self, id: MapVersionId) -> Result<Arc<Graph>> {
        self.graph(&Unit::new(&self.log, &Context::system()), id).await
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
                    Some(id) => within_limit(&unit.get(id).await?, constraints.clone()),
                    None => constraints.clone(),
                };
                let route =
                    self.graph(&unit, map).await?.plan(new_id(), Vec::new(), start, goal, constraints, unit.stamp())?;
                unit.create(&route.id(), RouteEvent::RoutePlanned(Route { robot_id: robot.cloned(), ..route })).await
            })
            .await
    }

    /// Stores a robot's route, notes it on its task, and sends it.
    pub(crate) async fn give_route(
        &self,
        unit: &Unit,
        robot: &Robot,
        task: Option<(&Task, Option<String>)>,
        route: Route,
        order: impl FnOnce(Box<Route>) -> Order,
    ) -> Result<()> {
        let route = Route { robot_id: Some(robot.id()), task_id: task.as_ref().map(|(task, _)| task.task_id), ..route };
        unit.create::<Route>(&route.route_id, RouteEvent::RoutePlanned(route.clone())).await?;
        if let Some((task, step_id)) = task {
            unit.execute::<Task>(
                &task.task_id,
                task::Command::Route { route_id: route.route_id, step_id, eta: route.estimated_arrival_time },
            )
            .await?;
        }
        unit.send(self.message(robot, &order(Box::new(route)))?.fact);
        Ok(())
    }

    /// A robot that asks always gets an answer. If there is no way, its task fails.
    pub(crate) async fn answer_route_request(
        &self,
        unit: &Unit,
        robot_id: &RobotId,
        ask: RouteAsk,
        answers: String,
    ) -> Result<()> {
        let robot = unit.get::<Robot>(robot_id).await?;
        let task = match ask.task_id.as_ref().and_then(|id| id.parse().ok()) {
            Some(id) => unit.peek::<Task>(&id).await?,
            None => None,
        };
        let task = task.filter(|task| task.is_active() && task.robot_id.as_ref() == Some(robot_id));
        if let Some(task) = &task {
            unit.continuing(&task.correlation_id);
        }
        let planned = async {
            let invalid = |detail| Refusal::invalid("", "no_route", detail);
            let graph = self
                .graph(unit, ask.map_version_id.ok_or_else(|| invalid("the request names no map version"))?)
                .await?;
            graph.map.header.require_published()?;
            let goal = ask.goal.ok_or_else(|| invalid("the request names no destination on the map"))?;
            Ok(graph.plan(
                new_id(),
                Vec::new(),
                Place::Robot(ask.start),
                goal,
                within_limit(&robot, ask.constraints.clone()),
                unit.stamp(),
            )?)
        };
        let order = |route| Order::AnswerRoute {
            answers: Some(answers.clone()),
            task_id: ask.task_id.clone(),
            extra_seconds: ask.action_seconds,
            route,
        };
        match planned.await {
            Ok(route) => {
                self.give_route(
                    unit,
                    &robot,
                    task.as_ref().map(|task| (task, task.current_step.clone().map(|step| step.step_id))),
                    route,
                    |route| order(Ok(route)),
                )
                .await
            }
            Err(Error::Refused(refusal)) => {
                unit.send(self.message(&robot, &order(Err(format!("no_route: {}", refusal.detail))))?.fact);
                if let Some(task) = task {
                    self.step_task(unit, task.task_id, task::Command::Fail(refusal.into())).await?;
                }
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// For a robot that can't ask: sends the route for a move of its task, by default the first.
    pub(crate) async fn push_route(
        &self,
        unit: &Unit,
        id: retrace_domain::TaskId,
        step_id: Option<&str>,
    ) -> Result<()> {
        let task = unit.get::<Task>(&id).await?;
        let (Some(map), Some(robot), true) = (task.map_version_id, &task.robot_id, task.is_active()) else {
            return Ok(());
        };
        let robot = unit.get::<Robot>(robot).await?;
        if self.sender(&robot).asks_for_routes() {
            return Ok(());
        }
        let plan = self.plan_of(unit, &task).await?;
        let find = |wanted: Option<&str>| {
            legs(&plan).enumerate().find(|(_, leg)| wanted.is_none_or(|wanted| wanted == leg.step_id))
        };
        let Some((place, leg)) = find(step_id) else { return Ok(()) };
        let last = match task.current_route_id {
            Some(id) => unit.peek::<Route>(&id).await?,
            None => None,
        };
        let start = match last {
            Some(_) if find(task.routed_step_id.as_deref()).is_some_and(|(routed, _)| routed > place) => return Ok(()),
            Some(last) if task.routed_step_id.as_deref() == Some(leg.step_id) => {
                if unit.now - last.estimated_start_time > LOST_AFTER {
                    unit.send(self.message(&robot, &Order::AssignRoute(Box::new(last)))?.fact);
                }
                return Ok(());
            }
            Some(last) => Place::Element(last.goal_node_id),
            None => match self.views.state(&robot, None).await?.pose {
                Some((_, pose)) => Place::Robot(pose.into()),
                // It has only just connected. The supervisor tries again.
                None => return Ok(()),
            },
        };
        let constraints = within_limit(&robot, Constraints { max_speed_mps: leg.speed_mps, ..Constraints::default() });
        let graph = self.graph(unit, map).await?;
        match graph.plan(new_id(), Vec::new(), start, leg.goal, constraints, unit.stamp()) {
            Ok(route) => {
                self.give_route(unit, &robot, Some((&task, Some(leg.step_id.into()))), route, Order::AssignRoute).await
            }
            Err(refusal) => self.step_task(unit, id, task::Command::Fail(refusal.into())).await.map(drop),
        }
    }
}
