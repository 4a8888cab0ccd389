//! Holds, simulation sessions, and the tasks that the backend gives of its own accord.

use retrace_domain::{
    DateTime, ElementId, Entity, HoldId, MapVersionId, SimSessionId,
    map::MapVersion,
    robot::{self, Registration, Robot},
    sim::{self, SimConfig, SimSession, SimStatus},
    task::{self, NewTask, Task, TaskParameters, TaskType},
    traffic::hold::{Release, TrafficHold},
};

use crate::{Context, Fleet, Result, Versioned, new_id, unit::Unit};

/// Other robots are kept off every node this close to one that is being taught.
pub const TEACH_LOCK_METERS: f64 = 2.0;

impl Unit {
    /// The map's sequence, if there is such a map and it is published.
    pub(crate) async fn published_map(&self, id: MapVersionId) -> Result<Option<i64>> {
        if self.peek::<MapVersion>(&id).await?.is_none_or(|map| map.header.require_published().is_err()) {
            return Ok(None);
        }
        Ok(Some(self.versioned::<MapVersion>(&id).await?.sequence))
    }
}

impl Fleet {
    pub async fn place_hold(
        &self,
        context: &Context,
        map_version_id: MapVersionId,
        [node_id, path_id]: [Option<ElementId>; 2],
        reason: &str,
        [start, end_time]: [Option<DateTime>; 2],
    ) -> Result<Versioned<TrafficHold>> {
        context
            .run(&self.log, |unit| async move {
                let hold = TrafficHold {
                    hold_id: new_id(),
                    map_version_id,
                    node_id,
                    path_id,
                    reason: reason.into(),
                    start_time: start.unwrap_or(unit.now),
                    end_time,
                    created_by: context.user,
                    released_at: None,
                };
                unit.create(&hold.id(), hold.clone().place(&unit.get(&map_version_id).await?)?).await
            })
            .await
    }

    pub async fn release_hold(&self, context: &Context, id: HoldId) -> Result<Versioned<TrafficHold>> {
        self.execute(context, &id, || Release).await
    }

    /// Its robots are registered as simulated before they first speak, so no live task can reach one.
    pub async fn create_sim(
        &self,
        context: &Context,
        map: MapVersionId,
        speed: f64,
        config: &SimConfig,
    ) -> Result<Versioned<SimSession>> {
        context
            .run(&self.log, |unit| async move {
                let id = new_id();
                let sim = unit
                    .create::<SimSession>(&id, SimSession::create(id, &unit.get(&map).await?, speed, config.clone())?)
                    .await?;
                for robot_id in &sim.value.robot_ids {
                    let registration = Registration { map_version_id: Some(map), ..Registration::default() };
                    unit.create::<Robot>(
                        robot_id,
                        robot::Event::RobotSimulated { robot_id: robot_id.clone(), registration, simulation: id },
                    )
                    .await?;
                }
                Ok(sim)
            })
            .await
    }

    pub async fn switch_sim(
        &self,
        context: &Context,
        id: SimSessionId,
        status: SimStatus,
    ) -> Result<Versioned<SimSession>> {
        self.execute(context, &id, || sim::Command::Switch(status)).await
    }

    /// Gives an idle robot a task at once: to go to one place, or to pick at one and drop at another.
    pub(crate) async fn order_errand<const N: usize>(
        &self,
        unit: &Unit,
        robot: &Robot,
        map: MapVersionId,
        places: [ElementId; N],
    ) -> Result<()> {
        let (task_type, parameters) = match *places.as_slice() {
            [from, to] => (
                TaskType::PickDrop,
                TaskParameters { from_point_id: Some(from), to_point_id: Some(to), ..TaskParameters::default() },
            ),
            _ => {
                (TaskType::GoToPoint, TaskParameters { point_id: places.first().copied(), ..TaskParameters::default() })
            }
        };
        let (task_id, map_version_id) = (new_id(), Some(map));
        let new = NewTask {
            task_id,
            task_type,
            parameters,
            priority: 0,
            robot_id: Some(robot.id()),
            map_version_id,
            execution_id: None,
            correlation_id: unit.correlation_id(),
        };
        unit.create::<Task>(&task_id, task::Event::TaskCreated(new)).await?;
        self.step_task(unit, task_id, task::Command::Assign { robot_id: robot.id(), map_version_id }).await?;
        self.push_route(unit, task_id, None).await
    }
}
