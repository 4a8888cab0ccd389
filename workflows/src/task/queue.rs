//! Queues a task. It refuses what can never run on the named robot and map. Whether the task can
//! run now is for the dispatcher to say.

use retrace_domain::{
    Claim, DateTime, ExecutionId, MapVersionId, MissionId, MissionVersionId, Reason, Refusal,
    RobotId, TaskId,
    execution::{self, Execution, NewExecution},
    map::{MapName, MapVersion},
    mission::{Mission, Pin, Plan, Version},
    robot::{Robot, Unfitness},
    task::{Command, Event, NewTask, Task, TaskParameters, TaskType},
};

use super::{Tasks, working_set_of_task};
use crate::{
    Context, Result, Versioned,
    command::{Decided, UnitOfWork},
    map::{map_name, version_in_use},
    new_id,
};

pub struct TaskRequest {
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    /// For a task that runs a mission. It wins over the version number in `parameters`.
    pub mission_version_id: Option<MissionVersionId>,
    /// With none, the dispatcher chooses.
    pub robot_id: Option<RobotId>,
    /// The default is the map that the robot was put on.
    pub map_version_id: Option<MapVersionId>,
    pub priority: i32,
    pub deadline_at: Option<DateTime>,
}

/// A shorter way to ask for a task that runs a mission.
pub struct ExecutionRequest {
    pub mission_id: MissionId,
    /// The default is the published version.
    pub mission_version_id: Option<MissionVersionId>,
    /// With none, the dispatcher chooses.
    pub robot_id: Option<RobotId>,
    pub priority: i32,
}

impl From<&ExecutionRequest> for TaskRequest {
    fn from(request: &ExecutionRequest) -> Self {
        Self {
            task_type: TaskType::RunMission,
            parameters: TaskParameters {
                mission_id: Some(request.mission_id),
                ..TaskParameters::default()
            },
            mission_version_id: request.mission_version_id,
            robot_id: request.robot_id.clone(),
            map_version_id: None,
            priority: request.priority,
            deadline_at: None,
        }
    }
}

/// The robot and the version of a map that a task is bound to, as far as its request settles them.
struct Target {
    robot: Option<Robot>,
    map_version_id: Option<MapVersionId>,
}

impl Tasks {
    pub async fn create(
        &self,
        context: &Context,
        request: &TaskRequest,
    ) -> Result<Versioned<Task>> {
        context
            .run(&self.log, |unit| async move {
                let task_id = new_id();
                let execution_id = new_id();
                let decided = self.queue(&unit, request, task_id, execution_id).await?;
                decided.get(&task_id)
            })
            .await
    }

    pub async fn request_execution(
        &self,
        context: &Context,
        request: &ExecutionRequest,
    ) -> Result<Versioned<Execution>> {
        let request = &TaskRequest::from(request);
        context
            .run(&self.log, |unit| async move {
                let execution_id = new_id();
                let task_id = new_id();
                let decided = self.queue(&unit, request, task_id, execution_id).await?;
                decided.get(&execution_id)
            })
            .await
    }

    /// Creates the task, and an execution too if it runs a mission.
    async fn queue(
        &self,
        unit: &UnitOfWork,
        request: &TaskRequest,
        task_id: TaskId,
        execution_id: ExecutionId,
    ) -> Result<Decided> {
        let target = find_target(unit, request).await?;
        let mut task = NewTask {
            task_id,
            task_type: request.task_type,
            parameters: request.parameters.clone(),
            priority: request.priority,
            robot_id: request.robot_id.clone(),
            map_version_id: target.map_version_id,
            execution_id: None,
            correlation_id: unit.correlation_id(),
            deadline_at: request.deadline_at,
        };

        if let Some(mission_id) = request.parameters.mission_id {
            let mission = unit.get::<Mission>(&mission_id).await?;
            let version = version_to_run(&mission, request)?;
            let pin = Pin {
                mission_id,
                version: version.version,
            };
            let plan = self.plans.get(unit, pin).await?;
            require_plan_fits(unit, &plan, &target).await?;
            unit.rely_on::<Mission>(&mission_id).await?;

            let requested = execution::Event::ExecutionRequested(NewExecution {
                execution_id,
                mission_id,
                mission_version_id: version.mission_version_id,
                version: version.version,
                step_count: plan.steps.len(),
                robot_id: request.robot_id.clone(),
                task_id,
                priority: request.priority,
            });
            unit.create::<Execution>(&execution_id, requested).await?;
            task.execution_id = Some(execution_id);
            task.parameters.version = Some(version.version);
        }

        unit.create::<Task>(&task_id, Event::TaskCreated(task))
            .await?;
        self.start_waiting(unit, task_id, &target).await
    }

    /// No task waits in silence, so a new one says why at once.
    async fn start_waiting(
        &self,
        unit: &UnitOfWork,
        task_id: TaskId,
        target: &Target,
    ) -> Result<Decided> {
        let reason = first_waiting_reason(unit, target).await?;
        let working_set = working_set_of_task(unit, task_id).await?;

        let mut transaction = self.rules.begin(unit, working_set);
        transaction.change_task(task_id, Command::Wait(reason))?;
        unit.record(transaction)
    }
}

/// Also checks the task's parameters against the map.
async fn find_target(unit: &UnitOfWork, request: &TaskRequest) -> Result<Target> {
    let robot = match &request.robot_id {
        Some(robot_id) => Some(live_robot(unit, robot_id).await?),
        None => None,
    };
    let map = map_for_task(unit, request.map_version_id, robot.as_ref()).await?;
    request.parameters.check(request.task_type, map.as_ref())?;

    Ok(Target {
        robot,
        map_version_id: map.map(|map| map.header.map_version_id),
    })
}

/// A robot that is neither simulated nor retired.
async fn live_robot(unit: &UnitOfWork, id: &RobotId) -> Result<Robot> {
    let robot = unit.get::<Robot>(id).await?;
    if robot.simulation.is_some() {
        let detail = "the robot belongs to a simulation";
        return Err(Refusal::invalid("/robotId", "robot_simulated", detail).into());
    }
    robot.require_in_fleet()?;
    Ok(robot)
}

/// The version that a task runs on: the one in use of the map that it names, or that its robot was
/// put on.
async fn map_for_task(
    unit: &UnitOfWork,
    named_id: Option<MapVersionId>,
    robot: Option<&Robot>,
) -> Result<Option<MapVersion>> {
    let robots_id = robot.and_then(|robot| robot.registration.map_version_id);
    let Some(id) = named_id.or(robots_id) else {
        return Ok(None);
    };
    let map = version_in_use(unit, id).await?;

    // The robot may be on another version, but only of the same map.
    if robots_id.is_some_and(|robots_id| robots_id != id) {
        let robots_map = map_name(unit, robots_id).await?;
        let robots_map = robots_map.as_deref().map(MapName::new);
        if robots_map != Some(MapName::new(&map.header.name)) {
            let detail = "the robot is on another map";
            return Err(Refusal::invalid("/mapVersionId", "wrong_map", detail).into());
        }
    }

    map.header.require_published()?;
    Ok(Some(map))
}

/// The version that the request names by its id or else by its number. The default is the published
/// one.
fn version_to_run<'a>(mission: &'a Mission, request: &TaskRequest) -> Result<&'a Version> {
    let id_by_number = match request.parameters.version {
        Some(number) => Some(mission.version(number)?.mission_version_id),
        None => None,
    };
    let wanted_id = request.mission_version_id.or(id_by_number);
    Ok(mission.runnable(wanted_id)?)
}

/// Refuses a plan that the robot can't carry out, or that was taught on another map.
async fn require_plan_fits(unit: &UnitOfWork, plan: &Plan, target: &Target) -> Result<()> {
    // What a robot can do is unknown until it has first spoken.
    if let Some(robot) = &target.robot
        && robot.identity.is_some()
    {
        plan.fits(robot)?;
    }

    if target.map_version_id.is_some() || target.robot.is_some() {
        let robots_map_id = target.robot.as_ref().and_then(Robot::map);
        let map = map_name(unit, target.map_version_id.or(robots_map_id)).await?;
        let map = map.as_deref().map(MapName::new);
        plan.require_map(map.as_ref())?;
    }
    Ok(())
}

/// Why a new task waits, as far as that is known without the dispatcher.
async fn first_waiting_reason(unit: &UnitOfWork, target: &Target) -> Result<Reason> {
    if let Some(robot) = &target.robot {
        if !robot.connected {
            return Ok(Unfitness::Offline.reason());
        }
        let claim = Claim::Robot(robot.robot_id.clone());
        if unit.claim_owner(claim).await?.is_some() {
            return Ok(Unfitness::Busy.reason());
        }
    }
    let detail = "it is about to be given to a robot";
    Ok(Reason::new("dispatching", detail))
}
