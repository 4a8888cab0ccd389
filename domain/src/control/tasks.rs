//! Every change to a task goes through here, so that its robot is told and all that follows it keeps up.

use super::Transaction;
use crate::{
    ElementId, MapVersionId, Reason, Refusal, TaskId,
    alert::{AlertKind, Cause},
    execution::Execution,
    map::{Route, RouteEvent},
    robot::{Robot, RobotCommand},
    sim::{self, SimSession},
    task::{Command, Event, NewTask, Task, TaskAction, TaskParameters, TaskStatus, TaskType},
};

/// Work that the fleet gives a robot of its own accord.
pub(super) enum InternalTask {
    GoTo(ElementId),
    Carry { from: ElementId, to: ElementId },
}

impl Transaction {
    /// Never needs the robot's answer.
    pub fn control_task(&mut self, id: TaskId, action: TaskAction) -> Result<Task, Refusal> {
        let robot_has_it = self.fleet.require::<Task>(&id)?.is_active();
        let task = self.change_task(id, Command::Control(action))?;
        if robot_has_it {
            self.tell_robot_of(&task, &RobotCommand::ControlTask(id, action))?;
        }
        Ok(task)
    }

    pub fn fail_task(&mut self, id: TaskId, reason: Reason) -> Result<(), Refusal> {
        let robot_has_it = self.fleet.require::<Task>(&id)?.is_active();
        let task = self.change_task(id, Command::Fail(reason))?;
        if robot_has_it {
            self.tell_robot_of(&task, &RobotCommand::ControlTask(id, TaskAction::Cancel))?;
        }
        Ok(())
    }

    /// A task whose assignment can't be sent fails, with the cause.
    pub(super) fn assign_task(
        &mut self,
        id: TaskId,
        robot: &Robot,
        map_version_id: Option<MapVersionId>,
    ) -> Result<(), Refusal> {
        let task = self.change_task(
            id,
            Command::Assign {
                robot_id: robot.robot_id.clone(),
                map_version_id,
            },
        )?;
        match self.send_assignment(&task) {
            Ok(()) => Ok(()),
            Err(refusal) => self
                .change_task(id, Command::Fail(refusal.into()))
                .map(drop),
        }
    }

    pub(super) fn send_assignment(&mut self, task: &Task) -> Result<(), Refusal> {
        let plan = self.fleet.plan_of(task)?;
        self.tell_robot_of(task, &RobotCommand::Assign(Box::new(task.clone()), plan))
    }

    /// The message goes out only if the task has not changed meanwhile.
    pub(super) fn tell_robot_of(
        &mut self,
        task: &Task,
        order: &RobotCommand,
    ) -> Result<(), Refusal> {
        let Some(robot) = task
            .robot_id
            .as_ref()
            .and_then(|id| self.fleet.get::<Robot>(id))
            .cloned()
        else {
            return Ok(());
        };
        self.continuing(&task.correlation_id);
        if task.is_open() {
            self.rely_on::<Task>(&task.task_id)?;
        }
        self.tell(&robot, order)
    }

    pub fn change_task(&mut self, id: TaskId, command: Command) -> Result<Task, Refusal> {
        let before = self.load::<Task>(&id)?;
        self.continuing(&before.correlation_id);
        let task = self.execute::<Task>(&id, command)?;
        if !before.is_open() {
            return Ok(task);
        }
        self.advance_execution(&task)?;
        if matches!(task.status, TaskStatus::Failed | TaskStatus::Canceled) {
            self.report_unfinished(&task)?;
        }
        Ok(task)
    }

    /// What a mission does next is decided here, with the change of its task that calls for it. An execution has one
    /// task, and follows that.
    fn advance_execution(&mut self, task: &Task) -> Result<(), Refusal> {
        match task.execution_id {
            Some(id) => self.execute::<Execution>(&id, task.clone()).map(drop),
            None => Ok(()),
        }
    }

    fn report_unfinished(&mut self, task: &Task) -> Result<(), Refusal> {
        if task.makes_way() {
            return Ok(());
        }
        let robot = task
            .robot_id
            .as_ref()
            .and_then(|id| self.fleet.get::<Robot>(id));
        match robot.and_then(|robot| robot.simulation) {
            Some(session) if self.fleet.get::<SimSession>(&session).is_some() => self
                .execute::<SimSession>(&session, sim::Command::CountFailure)
                .map(drop),
            None if task.status == TaskStatus::Failed => {
                let code = task.error_code.as_deref().unwrap_or_default();
                let detail = task.error_message.as_deref().unwrap_or_default();
                let message = format!("A {} task failed with {code}: {detail}", task.task_type);
                self.raise(Cause::of_task(AlertKind::TaskFailed, task), message)
            }
            Some(_) | None => Ok(()),
        }
    }

    /// Gives an idle robot a task at once.
    pub(super) fn give_internal_task(
        &mut self,
        robot: &Robot,
        map: MapVersionId,
        internal_task: InternalTask,
    ) -> Result<(), Refusal> {
        let none = TaskParameters::default();
        let (task_type, parameters) = match internal_task {
            InternalTask::GoTo(place) => (
                TaskType::GoToPoint,
                TaskParameters {
                    point_id: Some(place),
                    ..none
                },
            ),
            InternalTask::Carry { from, to } => (
                TaskType::PickDrop,
                TaskParameters {
                    from_point_id: Some(from),
                    to_point_id: Some(to),
                    ..none
                },
            ),
        };
        let task_id: TaskId = self.new_id();
        let correlation_id = self.new_id::<uuid::Uuid>().to_string();
        self.continuing(&correlation_id);
        self.rely_on::<Robot>(&robot.robot_id)?;
        self.create::<Task>(Event::TaskCreated(NewTask {
            task_id,
            task_type,
            parameters,
            priority: 0,
            robot_id: Some(robot.robot_id.clone()),
            map_version_id: Some(map),
            execution_id: None,
            correlation_id,
        }))?;
        self.assign_task(task_id, robot, Some(map))
    }

    /// Stores a robot's route, notes it on its task, and sends it. `step_id` is the move that it is for.
    pub(super) fn give_route(
        &mut self,
        robot: &Robot,
        route: Route,
        step_id: Option<String>,
        order: impl FnOnce(Box<Route>) -> RobotCommand,
    ) -> Result<(), Refusal> {
        let message = self.encode_one(robot, &order(Box::new(route.clone())))?;
        let routed = Command::Route {
            route_id: route.route_id,
            step_id,
            eta: route.estimated_arrival_time,
        };
        if let Some(task) = route.task_id {
            self.change_task(task, routed)?;
        }
        self.create::<Route>(RouteEvent::RoutePlanned(route))?;
        self.send(message);
        Ok(())
    }
}
