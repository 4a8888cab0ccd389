//! Gives a simulation's robots their tasks, and keeps its report.

use std::collections::HashMap;

use retrace_domain::{
    Entity, RobotId,
    map::MapVersion,
    sim::{Command, SimSession, SimStatus},
    task::{Task, TaskStatus},
};
use retrace_projections::Query;

use super::{Floor, Supervisor};
use crate::{Result, unit::Unit};

const REPORT_EVERY_SECONDS: f64 = 2.0;

impl Supervisor<'_> {
    pub(super) async fn simulate(
        &self,
        reader: &Unit,
        sim: &SimSession,
        floor: &mut Floor,
        map: &MapVersion,
        tasks: &HashMap<&RobotId, &Task>,
        elapsed: f64,
    ) -> Result<()> {
        let (id, seconds) =
            (sim.id(), if sim.status == SimStatus::Running { elapsed * sim.speed_multiplier } else { 0.0 });
        floor.unreported.seconds += seconds;
        for orders in floor
            .pilots
            .iter()
            .filter(|(_, pilot)| pilot.is_under_way())
            .filter_map(|(id, _)| floor.traffic.orders(id))
            .filter(|orders| orders.granted == 0)
        {
            floor
                .unreported
                .waits
                .entry(orders.at)
                .or_insert_with(|| (map.node(orders.at).map(|node| node.name.clone()).unwrap_or_default(), 0.0))
                .1 += seconds;
        }
        if floor.unreported.seconds >= REPORT_EVERY_SECONDS * sim.speed_multiplier {
            let ended = |statuses: &'static [TaskStatus]| {
                self.fleet.views.count::<Task>(
                    Query::default()
                        .with("robotId", &sim.robot_ids)
                        .with("taskType", ["PICK_DROP"])
                        .with("status", statuses),
                )
            };
            let mut news = std::mem::take(&mut floor.unreported);
            (news.completed, news.failed) = (
                ended(&[TaskStatus::Completed]).await? as usize,
                ended(&[TaskStatus::Failed, TaskStatus::Canceled]).await? as usize,
            );
            self.each(vec![news], |unit, news| async move {
                unit.execute::<SimSession>(&id, Command::Measure(news)).await.map(drop)
            })
            .await?;
        }
        for robot in sim
            .robot_ids
            .iter()
            .filter(|id| !tasks.contains_key(id))
            .filter_map(|id| self.robots.get(id.as_str()))
            .filter(|robot| robot.connected)
        {
            // One that is to make way does that first.
            if reader.get::<SimSession>(&id).await?.next_task(map).is_none()
                || floor
                    .traffic
                    .orders(&robot.robot_id)
                    .is_none_or(|orders| !orders.planned.is_empty() && !orders.stalled)
            {
                continue;
            }
            self.each(vec![()], |unit, ()| async move {
                let Some(ends) = unit.get::<SimSession>(&id).await?.next_task(map) else { return Ok(()) };
                unit.execute::<SimSession>(&id, Command::AddTask).await?;
                self.fleet.order_errand(&unit, robot, sim.map_version_id, ends).await
            })
            .await?;
        }
        Ok(())
    }
}
