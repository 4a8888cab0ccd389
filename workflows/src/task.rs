//! Tasks, and the executions that follow them.

use retrace_domain::{
    ExecutionId, MapVersionId, MissionId, MissionVersionId, Refusal, RobotId, TaskId,
    execution::{self, Execution, NewExecution},
    map::MapVersion,
    mission::{Mission, Pin, Plan},
    robot::{Order, Robot},
    task::*,
};

use crate::{Context, Fleet, Result, Versioned, new_id, unit::Unit};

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
        let parameters = TaskParameters { mission_id: Some(mission_id), ..TaskParameters::default() };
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
                self.queue(&unit, request, execution_id).await?;
                unit.versioned(&execution_id).await
            })
            .await
    }

    pub async fn create_task(&self, context: &Context, request: &TaskRequest) -> Result<Versioned<Task>> {
        context.run(&self.log, |unit| async move { self.queue(&unit, request, new_id()).await }).await
    }

    /// Refuses what can never run on the named robot. Whether it can run now is for the dispatcher to say.
    async fn queue(&self, unit: &Unit, request: &TaskRequest, execution_id: ExecutionId) -> Result<Versioned<Task>> {
        let &TaskRequest { task_type, ref parameters, mission_version_id, ref robot_id, map_version_id, priority } =
            request;
        let task_id = new_id();
        let robot = match robot_id {
            Some(id) => Some(unit.get::<Robot>(id).await?),
            None => None,
        };
        if robot.as_ref().is_some_and(|robot| robot.simulation.is_some()) {
            return Err(Refusal::invalid("/robotId", "robot_simulated", "the robot belongs to a simulation").into());
        }
        let robots_map = robot.as_ref().and_then(|robot| robot.registration.map_version_id);
        let map_version_id = map_version_id.or(robots_map);
        if robots_map.is_some_and(|own| Some(own) != map_version_id) {
            return Err(Refusal::invalid("/mapVersionId", "wrong_map", "the robot is on another map").into());
        }
        let map = match map_version_id {
            Some(id) => Some(unit.get::<MapVersion>(&id).await?),
            None => None,
        };
        map.iter().try_for_each(|map| map.header.require_published())?;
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
            let numbered = parameters.version.map(|number| mission.version(number)).transpose()?;
            let version =
                mission.runnable(mission_version_id.or(numbered.map(|version| version.mission_version_id)))?;
            let plan = self.plan(unit, Pin { mission_id, version: version.version }).await?;
            robot.iter().filter(|robot| robot.identity.is_some()).try_for_each(|robot| plan.fits(robot))?;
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
            unit.create::<Execution>(&execution_id, execution::Event::ExecutionRequested(execution)).await?;
            (task.execution_id, task.parameters.version) = (Some(execution_id), Some(version.version));
        }
        unit.create::<Task>(&task_id, Event::TaskCreated(task)).await?;
        let waiting = match robot_id {
            Some(id) => self.obstacle(unit, id).await?,
            None => None,
        };
        let reason =
            waiting.unwrap_or_else(|| retrace_domain::Reason::new("dispatching", "it is about to be given to a robot"));
        self.step_task(unit, task_id, Command::Wait(reason)).await
    }

    /// Why a robot can't take a task now.
    async fn obstacle(&self, unit: &Unit, id: &RobotId) -> Result<Option<retrace_domain::Reason>> {
        let claim = retrace_domain::Claim::Robot(id.clone());
        let busy = self.log.claim_owner(&claim.key()).await?.map(|_| claim.refusal());
        Ok(unit.get::<Robot>(id).await?.require_online().err().or(busy).map(Into::into))
    }

    pub(crate) async fn plan_of(&self, unit: &Unit, task: &Task) -> Result<Plan> {
        match task.mission_id.zip(task.parameters.version) {
            Some((mission_id, version)) => self.plan(unit, Pin { mission_id, version }).await,
            None => {
                let robot = match &task.robot_id {
                    Some(id) => unit.peek::<Robot>(id).await?,
                    None => None,
                };
                Ok(task.errand(robot.is_some_and(|robot| robot.capabilities().has_grip)))
            }
        }
    }

    /// Every change to a task goes through here, so that its robot is told and its execution follows.
    pub(crate) async fn step_task(&self, unit: &Unit, id: TaskId, command: Command) -> Result<Versioned<Task>> {
        let before = unit.get::<Task>(&id).await?;
        unit.continuing(&before.correlation_id);
        let order = match command {
            Command::Control(action) => Some(Order::ControlTask(id, action)),
            Command::Fail(_) => Some(Order::ControlTask(id, TaskAction::Cancel)),
            Command::Wait(_)
            | Command::Route { .. }
            | Command::Estimate(_)
            | Command::Assign { .. }
            | Command::Report { .. } => None,
        };
        let after = unit.execute::<Task>(&id, command).await?;
        match order {
            Some(order) if before.is_active() => self.tell(unit, &after.value, &order).await?,
            _ if after.value.is_active() && !before.is_active() => self.send_assignment(unit, &after.value).await?,
            _ => {}
        }
        if let Some(execution) = after.value.execution_id {
            unit.execute::<Execution>(&execution, after.value.clone()).await?;
        }
        Ok(after)
    }

    pub(crate) async fn send_assignment(&self, unit: &Unit, task: &Task) -> Result<()> {
        self.tell(unit, task, &Order::Assign(Box::new(task.clone()), self.plan_of(unit, task).await?)).await
    }

    pub(crate) async fn tell(&self, unit: &Unit, task: &Task, order: &Order) -> Result<()> {
        if let Some(robot) = &task.robot_id {
            unit.send(self.message(&unit.get(robot).await?, order)?.fact);
        }
        Ok(())
    }

    /// Never needs the robot's answer.
    pub async fn control_task(&self, context: &Context, id: TaskId, action: TaskAction) -> Result<Versioned<Task>> {
        context.run(&self.log, |unit| async move { self.step_task(&unit, id, Command::Control(action)).await }).await
    }

    pub async fn cancel_execution(&self, context: &Context, id: ExecutionId) -> Result<Versioned<Execution>> {
        context
            .run(&self.log, |unit| async move {
                let task = unit.get::<Execution>(&id).await?.task_id;
                self.step_task(&unit, task, Command::Control(TaskAction::Cancel)).await?;
                unit.versioned(&id).await
            })
            .await
    }
}
