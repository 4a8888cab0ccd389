//! Follows robots along their routes, to keep the ETA.

use retrace_domain::{
    Entity,
    map::{Route, Spot, seconds_after},
    robot::{Reading, Robot},
    task::{Command, Task, TaskType},
};

use super::Supervisor;
use crate::{Result, route::legs, unit::Unit};

const ARRIVED_METERS: f64 = 0.25;

impl Supervisor<'_> {
    pub(super) async fn navigate(&self) -> Result<()> {
        let on_maps = self.tasks.iter().filter(|task| task.is_active() && task.map_version_id.is_some());
        let (routed, mut unrouted): (Vec<(&Task, &Robot)>, Vec<_>) = on_maps
            .filter_map(|task| Some((task, self.robots.get(task.robot_id.as_ref()?.as_str())?)))
            .partition(|(task, _)| task.current_route_id.is_some());
        unrouted.retain(|(_, robot)| !self.fleet.sender(robot).asks_for_routes());
        self.each(unrouted, |unit, (task, _)| async move {
            unit.continuing(&task.correlation_id);
            self.fleet.push_route(&unit, task.id(), None).await
        })
        .await?;
        let (tasks, robots): (Vec<&Task>, Vec<&Robot>) = routed.into_iter().unzip();
        if tasks.is_empty() {
            return Ok(());
        }
        let states = self.fleet.views.states(&robots, None).await?;
        let travellers = tasks.into_iter().zip(states.iter().map(|known| known.reading())).collect();
        self.each(travellers, |unit, (task, state)| async move { self.accompany(&unit, task, &state).await }).await
    }

    async fn accompany(&self, unit: &Unit, seen: &Task, state: &Reading) -> Result<()> {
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
        match route.progress(spot).filter(|_| state.linear_mps.is_none_or(|speed| speed != 0.0)) {
            Some((_, seconds_left)) => unit
                .execute::<Task>(&task.id(), Command::Estimate(seconds_after(unit.now, seconds_left)))
                .await
                .map(drop),
            None => Ok(()),
        }
    }
}
