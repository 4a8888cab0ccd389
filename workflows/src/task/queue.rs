//! Queues a task. It refuses what can never run on the named robot and map. Whether the task can
//! run now is for the dispatcher to say.

use retrace_domain::{
    Claim, ExecutionId, MapVersionId, MissionId, MissionVersionId, Reason, Refusal, RobotId,
    ScheduleId, TaskId,
    execution::{self, Execution, NewExecution},
    map::{MapName, MapVersion},
    mission::{Arguments, Call, Mission, Version},
    program::{Transport, Work},
    robot::{Load, Robot, Unfitness},
    task::{Command, Event, NewTask, Order, Task, TaskParameters, TaskType},
};

use super::{
    Tasks,
    references::{map_of_order, terms_of},
    working_set_of_task,
};
use crate::{
    Context, Error, Result, Versioned,
    command::{Decided, UnitOfWork},
    map::{map_name, version_in_use},
    new_id,
};

/// An order, with what only the backend adds to one.
pub(crate) struct TaskRequest {
    pub(crate) order: Order,
    /// For a task that runs a mission. It wins over the version number in the parameters.
    pub(crate) mission_version_id: Option<MissionVersionId>,
    pub(crate) retry_of: Option<TaskId>,
    pub(crate) schedule_id: Option<ScheduleId>,
}

impl From<Order> for TaskRequest {
    fn from(order: Order) -> Self {
        Self {
            order,
            mission_version_id: None,
            retry_of: None,
            schedule_id: None,
        }
    }
}

/// A shorter way to ask for a task that runs a mission.
pub struct ExecutionRequest {
    pub mission_id: MissionId,
    /// The default is the published version.
    pub mission_version_id: Option<MissionVersionId>,
    /// With none, the dispatcher chooses.
    pub robot_id: Option<RobotId>,
    pub map_version_id: Option<MapVersionId>,
    pub arguments: Option<Arguments>,
    pub priority: i32,
}

impl From<&ExecutionRequest> for TaskRequest {
    fn from(request: &ExecutionRequest) -> Self {
        let parameters = TaskParameters {
            mission_id: Some(request.mission_id),
            arguments: request.arguments.clone(),
            ..TaskParameters::default()
        };
        let order = Order {
            robot_id: request.robot_id.clone(),
            map_version_id: request.map_version_id,
            priority: Some(request.priority),
            ..Order::new(TaskType::RunMission, parameters)
        };
        Self {
            mission_version_id: request.mission_version_id,
            ..Self::from(order)
        }
    }
}

/// The robot and the version of a map that a task is bound to, as far as its request settles them.
pub(super) struct Target {
    pub(super) robot: Option<Robot>,
    pub(super) map: Option<MapVersion>,
}

impl Target {
    pub(super) async fn find(
        unit: &UnitOfWork,
        robot_id: Option<&RobotId>,
        map_version_id: Option<MapVersionId>,
    ) -> Result<Self> {
        let robot = match robot_id {
            Some(robot_id) => Some(live_robot(unit, robot_id).await?),
            None => None,
        };
        let map = map_for_task(unit, map_version_id, robot.as_ref()).await?;
        Ok(Self { robot, map })
    }

    pub(super) fn map_version_id(&self) -> Option<MapVersionId> {
        self.map.as_ref().map(|map| map.header.map_version_id)
    }

    fn load(&self) -> Option<&Load> {
        self.robot.as_ref()?.load.as_ref()
    }
}

impl Tasks {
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

    /// Queues the task of an order, within a larger command.
    pub(crate) async fn queue_order(
        &self,
        unit: &UnitOfWork,
        request: &TaskRequest,
    ) -> Result<Versioned<Task>> {
        let task_id = new_id();
        let queued = self.queue(unit, request, task_id, new_id()).await;
        queued.map_err(point_into_parameters)?.get(&task_id)
    }

    /// Creates the task, and an execution too if it runs a mission.
    async fn queue(
        &self,
        unit: &UnitOfWork,
        request: &TaskRequest,
        task_id: TaskId,
        execution_id: ExecutionId,
    ) -> Result<Decided> {
        let order = &request.order;
        order.check()?;
        let map_version_id = map_of_order(unit, order).await?;
        let mut target = Target::find(unit, order.robot_id.as_ref(), map_version_id).await?;
        let parameters = &checked_parameters(order, &target)?;

        let mut terms = terms_of(unit, request).await?;
        if order.task_type == TaskType::PickDrop && parameters.from_point_id.is_none() {
            terms.load_id = terms
                .load_id
                .or(target.load().and_then(|load| load.load_id.clone()));
        }
        let mut task = NewTask {
            priority: order.priority.unwrap_or(0),
            robot_id: order.robot_id.clone(),
            map_version_id: target.map_version_id(),
            deadline_at: order.deadline_at,
            terms,
            ..NewTask::new(
                task_id,
                order.task_type,
                parameters.clone(),
                unit.correlation_id(),
            )
        };
        if let Some(mission_id) = parameters.mission_id {
            let mission = unit.get::<Mission>(&mission_id).await?;
            unit.rely_on::<Mission>(&mission_id).await?;
            let version = version_to_run(&mission, request)?;
            task.execution_id = Some(execution_id);
            task.parameters.version = Some(version.version);

            let call = Call {
                mission_id,
                version: version.version,
                arguments: parameters.arguments.clone().unwrap_or_default(),
            };
            let loaded = self
                .add_program(unit, &mut task, Work::Mission(call), &mut target)
                .await?;
            let requested = execution::Event::ExecutionRequested(NewExecution {
                execution_id,
                mission_id,
                mission_version_id: version.mission_version_id,
                version: version.version,
                step_count: loaded.program.step_count,
                robot_id: order.robot_id.clone(),
                task_id,
                priority: task.priority,
                arguments: loaded.program.arguments.clone(),
                resumes: None,
            });
            unit.create::<Execution>(&execution_id, requested).await?;
        } else if let Some(transport) = transport_with_missions(parameters, &target) {
            self.add_program(unit, &mut task, Work::Transport(transport), &mut target)
                .await?;
        }
        self.enqueue(unit, task, &target).await
    }

    /// No task waits in silence, so a new one says why at once.
    pub(super) async fn enqueue(
        &self,
        unit: &UnitOfWork,
        task: NewTask,
        target: &Target,
    ) -> Result<Decided> {
        let task_id = task.task_id;
        let reason_by_terms = task
            .terms
            .reason_to_wait(!task.terms.after.is_empty(), unit.now);
        unit.create::<Task>(&task_id, Event::TaskCreated(task))
            .await?;

        let reason = match reason_by_terms {
            Some(reason) => reason,
            None => first_waiting_reason(unit, target).await?,
        };
        let working_set = working_set_of_task(unit, task_id).await?;
        let mut transaction = self.rules.begin(unit, working_set);
        transaction.change_task(task_id, Command::Wait(reason))?;
        unit.record(transaction)
    }
}

fn checked_parameters(order: &Order, target: &Target) -> Result<TaskParameters> {
    let mut parameters = order.parameters.clone();
    let map = target.map.as_ref();
    if let Some(map) = map {
        parameters.resolve_names(order.task_type, map)?;
    }
    parameters.check(order.task_type, map, target.load().is_some())?;
    Ok(parameters)
}

fn transport_with_missions(parameters: &TaskParameters, target: &Target) -> Option<Transport> {
    let map = target.map.as_ref()?;
    Transport::with_station_missions(map, parameters.from_point_id, parameters.to_point_id?)
}

/// The request for a task has the arguments of its mission within its parameters.
fn point_into_parameters(mut error: Error) -> Error {
    if let Error::Refused(refusal) = &mut error {
        for fault in &mut refusal.faults {
            if fault.pointer.starts_with("/arguments/") {
                fault.pointer.insert_str(0, "/parameters");
            }
        }
    }
    error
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
    let id_by_number = match request.order.parameters.version {
        Some(number) => Some(mission.version(number)?.mission_version_id),
        None => None,
    };
    let wanted_id = request.mission_version_id.or(id_by_number);
    Ok(mission.runnable(wanted_id)?)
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
    Ok(Reason::dispatching())
}
