//! Every change to a task goes through here, so that its robot is told, and its execution, its
//! alerts and its simulation's report keep up.

use uuid::Uuid;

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

impl InternalTask {
    fn task_type(&self) -> TaskType {
        match self {
            Self::GoTo(_) => TaskType::GoToPoint,
            Self::Carry { .. } => TaskType::PickDrop,
        }
    }

    fn parameters(&self) -> TaskParameters {
        match *self {
            Self::GoTo(place) => TaskParameters {
                point_id: Some(place),
                ..TaskParameters::default()
            },
            Self::Carry { from, to } => TaskParameters {
                from_point_id: Some(from),
                to_point_id: Some(to),
                ..TaskParameters::default()
            },
        }
    }
}

impl Transaction {
    /// Pauses, resumes or cancels a task. That takes effect without the robot's answer.
    pub fn control_task(&mut self, id: TaskId, action: TaskAction) -> Result<Task, Refusal> {
        let was_active = self.fleet.require::<Task>(&id)?.is_active();
        let task = self.change_task(id, Command::Control(action))?;
        if was_active {
            self.tell_robot_of(&task, &RobotCommand::ControlTask(id, action))?;
        }
        Ok(task)
    }

    /// Keeps a task from going on until it is released. A robot that still has it pauses.
    pub fn hold_task(&mut self, id: TaskId) -> Result<(), Refusal> {
        let task = self.change_task(id, Command::Hold)?;
        if task.is_active() {
            self.tell_robot_of(&task, &RobotCommand::ControlTask(id, TaskAction::Pause))?;
        }
        Ok(())
    }

    pub fn release_task(&mut self, id: TaskId) -> Result<Task, Refusal> {
        let status_before = self.fleet.require::<Task>(&id)?.status;
        let task = self.change_task(id, Command::Release)?;
        if task.status != status_before {
            self.tell_robot_of(&task, &RobotCommand::ControlTask(id, TaskAction::Resume))?;
        }
        Ok(task)
    }

    /// Fails a task, and tells its robot to drop it.
    pub fn fail_task(&mut self, id: TaskId, reason: Reason) -> Result<(), Refusal> {
        let was_active = self.fleet.require::<Task>(&id)?.is_active();
        let task = self.change_task(id, Command::Fail(reason))?;
        if was_active {
            self.tell_robot_of(&task, &RobotCommand::ControlTask(id, TaskAction::Cancel))?;
        }
        Ok(())
    }

    /// Gives a task to a robot. If the assignment can't be sent, the task fails with that cause.
    pub(super) fn assign_task(
        &mut self,
        id: TaskId,
        robot: &Robot,
        map_version_id: Option<MapVersionId>,
    ) -> Result<(), Refusal> {
        let assign = Command::Assign {
            robot_id: robot.robot_id.clone(),
            map_version_id,
        };
        let task = self.change_task(id, assign)?;

        if let Err(refusal) = self.send_assignment(&task) {
            self.change_task(id, Command::Fail(refusal.into()))?;
        }
        Ok(())
    }

    pub(super) fn send_assignment(&mut self, task: &Task) -> Result<(), Refusal> {
        let plan = self.fleet.plan_of(task)?;
        self.tell_robot_of(task, &RobotCommand::Assign(Box::new(task.clone()), plan))
    }

    /// Sends a command to a task's robot. It goes out only if the task has not changed meanwhile.
    pub(super) fn tell_robot_of(
        &mut self,
        task: &Task,
        command: &RobotCommand,
    ) -> Result<(), Refusal> {
        let Some(robot) = self.fleet.robot_of(task).cloned() else {
            return Ok(());
        };
        self.correlate_with(&task.correlation_id);
        if task.is_open() {
            self.rely_on::<Task>(&task.task_id)?;
        }
        self.tell(&robot, command)
    }

    /// Runs a command on a task, with all that follows from it but the messages to its robot.
    pub fn change_task(&mut self, id: TaskId, command: Command) -> Result<Task, Refusal> {
        let before = self.load::<Task>(&id)?;
        self.correlate_with(&before.correlation_id);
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

    /// What a mission does next is decided here, with the change of its task that calls for it. An
    /// execution has one task, and follows that.
    fn advance_execution(&mut self, task: &Task) -> Result<(), Refusal> {
        if let Some(id) = task.execution_id {
            self.execute::<Execution>(&id, task.clone())?;
        }
        Ok(())
    }

    /// A simulated task counts in its session's report. A real one raises an alert if it failed.
    fn report_unfinished(&mut self, task: &Task) -> Result<(), Refusal> {
        if task.makes_way() {
            return Ok(());
        }

        let simulation = self.fleet.robot_of(task).and_then(|robot| robot.simulation);
        if let Some(session_id) = simulation {
            if self.fleet.get::<SimSession>(&session_id).is_some() {
                self.execute::<SimSession>(&session_id, sim::Command::CountFailure)?;
            }
        } else if task.status == TaskStatus::Failed {
            let code = task.error_code.as_deref().unwrap_or_default();
            let detail = task.error_message.as_deref().unwrap_or_default();
            let message = format!("A {} task failed with {code}: {detail}", task.task_type);
            self.raise_alert(Cause::of_task(AlertKind::TaskFailed, task), message)?;
        }
        Ok(())
    }

    /// Creates a task, and assigns it to an idle robot at once.
    pub(super) fn give_internal_task(
        &mut self,
        robot: &Robot,
        map: MapVersionId,
        internal_task: InternalTask,
    ) -> Result<(), Refusal> {
        let task_id: TaskId = self.new_id();
        let correlation_id = self.new_id::<Uuid>().to_string();
        self.correlate_with(&correlation_id);
        self.rely_on::<Robot>(&robot.robot_id)?;

        let new_task = NewTask {
            task_id,
            task_type: internal_task.task_type(),
            parameters: internal_task.parameters(),
            priority: 0,
            robot_id: Some(robot.robot_id.clone()),
            map_version_id: Some(map),
            execution_id: None,
            correlation_id,
            deadline_at: None,
        };
        self.create::<Task>(Event::TaskCreated(new_task))?;
        self.assign_task(task_id, robot, Some(map))
    }

    /// Stores a route, notes it on its task, and sends the command that carries it to the robot.
    /// `step_id` is the move that it is for.
    pub(super) fn give_route(
        &mut self,
        robot: &Robot,
        route: Route,
        step_id: Option<String>,
        command: &RobotCommand,
    ) -> Result<(), Refusal> {
        // This comes first, so that a route which can't be sent is not stored.
        let message = self.encode_one(robot, command)?;

        if let Some(task_id) = route.task_id {
            let note_route = Command::Route {
                route_id: route.route_id,
                step_id,
                eta: route.estimated_arrival_time,
            };
            self.change_task(task_id, note_route)?;
        }
        self.create::<Route>(RouteEvent::RoutePlanned(route))?;
        self.send(message);
        Ok(())
    }
}
