//! Follows robots along their routes: it keeps the ETA, and finds another way when theirs is cut.

use retrace_domain::{
    Entity,
    map::{Place, Route, Spot, seconds_after},
    robot::{Order, Reading, Robot},
    task::{Command, Task, TaskType},
};

use super::Supervisor;
use crate::{Result, new_id, route::legs, unit::Unit};

/// A pose is up to this old when a new route reaches the robot, so the route keeps what it drives until then.
const REACTION_SECONDS: f64 = 1.5;
const ARRIVED_METERS: f64 = 0.25;

impl Supervisor<'_> {
    pub(super) async fn navigate(&self) -> Result<()> {
        let routed = self.tasks.iter().filter(|task| task.current_route_id.is_some());
        let (tasks, robots): (Vec<&Task>, Vec<&Robot>) =
            routed.filter_map(|task| Some((task, self.robots.get(task.robot_id.as_ref()?.as_str())?))).unzip();
        if tasks.is_empty() {
            return Ok(());
        }
        let states = self.fleet.views.states(&robots, None).await?;
        let travellers = tasks.into_iter().zip(robots).zip(states.iter().map(|known| known.reading())).collect();
        self.each(
            travellers,
            |unit, ((task, robot), state)| async move { self.accompany(&unit, task, robot, &state).await },
        )
        .await
    }

    async fn accompany(&self, unit: &Unit, seen: &Task, robot: &Robot, state: &Reading) -> Result<()> {
        let (fleet, task) = (self.fleet, unit.get::<Task>(&seen.task_id).await?);
        let (Some(route), Some(pose), true) = (task.current_route_id, state.pose, task.is_active()) else {
            return Ok(());
        };
        unit.continuing(&task.correlation_id);
        let (route, spot) = (unit.get::<Route>(&route).await?, Spot::from(pose));
        if spot.distance(route.goal) < ARRIVED_METERS {
            // Not every robot says which step it is at, so being at the pick is what brings the route to the drop.
            let plan = fleet.plan_of(unit, &task).await?;
            let next = legs(&plan)
                .skip_while(|leg| Some(leg.step_id) != task.routed_step_id.as_deref())
                .nth(1)
                .filter(|_| task.task_type == TaskType::PickDrop);
            return match next {
                Some(leg) => fleet.push_route(unit, task.id(), Some(leg.step_id)).await,
                None => Ok(()),
            };
        }
        let Some((current, seconds_left)) = route.progress(spot) else { return Ok(()) };
        let graph = fleet.graph(unit, route.map_version_id).await?;
        // A robot finishes the path that it is already on.
        let has_entered = spot.distance(route.segments[current].checkpoints[0]) > ARRIVED_METERS;
        let Some(cut) = (current + usize::from(has_entered)..route.segments.len())
            .find(|&index| !graph.is_open(&route.segments[index]))
        else {
            if state.linear_mps.is_none_or(|speed| speed != 0.0) {
                unit.execute::<Task>(&task.id(), Command::Estimate(seconds_after(unit.now, seconds_left))).await?;
            }
            return Ok(());
        };
        let is_beyond_reach = |index: &usize| {
            seconds_left - route.segments[*index..].iter().map(|segment| segment.seconds()).sum::<f64>()
                > REACTION_SECONDS
        };
        let fork = (current + 1..cut).find(is_beyond_reach).unwrap_or(cut);
        let (prefix, start) =
            (route.segments[current..fork].to_vec(), Place::Element(route.segments[fork].from_node_id));
        match graph.plan(new_id(), prefix, start, Place::Element(route.goal_node_id), route.constraints, unit.stamp()) {
            Ok(detour) => {
                fleet
                    .give_route(unit, robot, Some((&task, task.routed_step_id.clone())), detour, Order::UpdateRoute)
                    .await
            }
            Err(refusal) => fleet.step_task(unit, task.id(), Command::Fail(refusal.into())).await.map(drop),
        }
    }
}
