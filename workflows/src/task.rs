//! Tasks, and the executions that follow them.

use retrace_domain::{
    Claim, ExecutionId, MapVersionId, MissionId, MissionVersionId, Reason, Refusal, RobotId,
    TaskId,
    execution::{self, Execution, NewExecution},
    map::{MapName, MapVersion},
    mission::{Mission, Pin},
    robot::{Robot, Unfitness},
    task::*,
};

use crate::{
    Context, Fleet, Result, Versioned, deciding::Decided, new_id, unit_of_work::UnitOfWork,
};

pub struct TaskRequest {
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    pub mission_version_id: Option<MissionVersionId>,
    pub robot_id: Option<RobotId>,
    pub map_version_id: Option<MapVersionId>,
    pub priority: i32,
}

impl Fleet {
    pub async fn request_execution(
        &self,
        context: &Context,
        mission_id: MissionId,
        mission_version_id: Option<MissionVersionId>,
        robot_id: Option<RobotId>,
        priority: i32,
    ) -> Result<Versioned<Execution>> {
        let parameters = TaskParameters {
            mission_id: Some(mission_id),
            ..TaskParameters::default()
        };
        let request = &TaskRequest {
            task_type: TaskType::RunMission,
            parameters,
            mission_version_id,
            robot_id,
            map_version_id: None,
            priority,
        };
        context
            .run(&self.log, |unit| async move {
                let execution_id = new_id();
                self.queue(&unit, request, new_id(), execution_id)
                    .await?
                    .get(&execution_id)
            })
            .await
    }

    pub async fn create_task(
        &self,
        context: &Context,
        request: &TaskRequest,
    ) -> Result<Versioned<Task>> {
        context
            .run(&self.log, |unit| async move {
                let task_id = new_id();
                self.queue(&unit, request, task_id, new_id())
                    .await?
                    .get(&task_id)
            })
            .await
    }

    /// Refuses what can never run on the named robot. Whether it can run now is for the dispatcher to say.
    async fn queue(
        &self,
        unit: &UnitOfWork,
        request: &TaskRequest,
        task_id: TaskId,
        execution_id: ExecutionId,
    ) -> Result<Decided> {
        let &TaskRequest {
            task_type,
            ref parameters,
            mission_version_id,
            ref robot_id,
            map_version_id,
            priority,
        } = request;
        let robot = match robot_id {
            Some(id) => Some(unit.get::<Robot>(id).await?),
            None => None,
        };
        if robot
            .as_ref()
            .is_some_and(|robot| robot.simulation.is_some())
        {
            return Err(Refusal::invalid(
                "/robotId",
                "robot_simulated",
                "the robot belongs to a simulation",
            )
            .into());
        }
        robot.iter().try_for_each(Robot::require_in_fleet)?;
        let map = map_for_task(unit, map_version_id, robot.as_ref()).await?;
        let map_version_id = map.as_ref().map(|map| map.header.map_version_id);
        parameters.check(task_type, map.as_ref())?;
        let mut task = NewTask {
            task_id,
            task_type,
            parameters: parameters.clone(),
            priority,
            robot_id: robot_id.clone(),
            map_version_id,
            execution_id: None,
            correlation_id: unit.correlation_id(),
        };
        if let Some(mission_id) = parameters.mission_id {
            let mission = unit.get::<Mission>(&mission_id).await?;
            let numbered = parameters
                .version
                .map(|number| mission.version(number))
                .transpose()?;
            let version = mission.runnable(
                mission_version_id.or(numbered.map(|version| version.mission_version_id)),
            )?;
            let plan = self
                .plan(
                    unit,
                    Pin {
                        mission_id,
                        version: version.version,
                    },
                )
                .await?;
            robot
                .iter()
                .filter(|robot| robot.identity.is_some())
                .try_for_each(|robot| plan.fits(robot))?;
            if map.is_some() || robot.is_some() {
                let runs_on = unit
                    .map_name(map_version_id.or(robot.as_ref().and_then(Robot::map)))
                    .await?;
                plan.runs_on(runs_on.as_deref().map(MapName::new).as_ref())?;
            }
            unit.rely_on::<Mission>(&mission_id).await?;
            let execution = NewExecution {
                execution_id,
                mission_id,
                mission_version_id: version.mission_version_id,
                version: version.version,
                step_count: plan.steps.len(),
                robot_id: robot_id.clone(),
                task_id,
                priority,
            };
            unit.create::<Execution>(
                &execution_id,
                execution::Event::ExecutionRequested(execution),
            )
            .await?;
            task.execution_id = Some(execution_id);
            task.parameters.version = Some(version.version);
        }
        unit.create::<Task>(&task_id, Event::TaskCreated(task))
            .await?;
        let obstacle = match &robot {
            Some(robot) => self.obstacle(robot).await?,
            None => None,
        };
        let reason = obstacle
            .unwrap_or_else(|| Reason::new("dispatching", "it is about to be given to a robot"));
        let fleet = unit.gather_task(task_id).await?;
        self.decide(unit, fleet, |transaction| {
            transaction.change_task(task_id, Command::Wait(reason))
        })
    }

    /// Why a robot can't take a task now, as far as that is known without the dispatcher.
    async fn obstacle(&self, robot: &Robot) -> Result<Option<Reason>> {
        if !robot.connected {
            return Ok(Some(Unfitness::Offline.reason()));
        }
        let owner = self
            .log
            .claim_owner(&Claim::Robot(robot.robot_id.clone()).key())
            .await?;
        Ok(owner.map(|_| Unfitness::Busy.reason()))
    }

    /// Never needs the robot's answer.
    pub async fn control_task(
        &self,
        context: &Context,
        id: TaskId,
        action: TaskAction,
    ) -> Result<Versioned<Task>> {
        context
            .run(&self.log, |unit| async move {
                let fleet = unit.gather_task(id).await?;
                self.decide(&unit, fleet, |transaction| {
                    transaction.control_task(id, action)
                })?
                .get(&id)
            })
            .await
    }

    pub async fn cancel_execution(
        &self,
        context: &Context,
        id: ExecutionId,
    ) -> Result<Versioned<Execution>> {
        context
            .run(&self.log, |unit| async move {
                let task = unit.get::<Execution>(&id).await?.task_id;
                let fleet = unit.gather_task(task).await?;
                self.decide(&unit, fleet, |transaction| {
                    transaction.control_task(task, TaskAction::Cancel)
                })?
                .get(&id)
            })
            .await
    }
}

/// The version that a task runs on: the one in use of the map that it names, or that its robot was put on.
async fn map_for_task(
    unit: &UnitOfWork,
    named: Option<MapVersionId>,
    robot: Option<&Robot>,
) -> Result<Option<MapVersion>> {
    let robots_version = robot.and_then(|robot| robot.registration.map_version_id);
    let Some(version) = named.or(robots_version) else {
        return Ok(None);
    };
    let map = unit.version_in_use(version).await?;
    if robots_version.is_some_and(|own| own != version) {
        let robots_map = unit.map_name(robots_version).await?;
        if robots_map.as_deref().map(MapName::new) != Some(MapName::new(&map.header.name)) {
            return Err(Refusal::invalid(
                "/mapVersionId",
                "wrong_map",
                "the robot is on another map",
            )
            .into());
        }
    }
    map.header.require_published()?;
    Ok(Some(map))
}
