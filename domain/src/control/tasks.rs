//! Every change to a task goes through here, so that its robot is told, and its load, its
//! execution, its alerts and its simulation's report keep up.

use uuid::Uuid;

use super::Transaction;
use crate::{
    ElementId, MapVersionId, Reason, Refusal, RobotId, ScheduleId, TaskId,
    alert::{AlertKind, Cause},
    execution::{self, Execution},
    map::{Route, RouteEvent},
    robot::{Robot, RobotCommand},
    schedule::{self, Schedule},
    sim::{self, SimSession},
    task::{
        Command, Event, NewTask, Task, TaskAction, TaskOrigin, TaskParameters, TaskStatus, TaskType,
    },
};

/// Work that the fleet gives a robot of its own accord.
pub(super) enum InternalTask {
    MakeWay(ElementId),
    Park(ElementId),
    Charge(ElementId),
    Carry { from: ElementId, to: ElementId },
}

impl InternalTask {
    fn task_type(&self) -> TaskType {
        match self {
            Self::MakeWay(_) | Self::Park(_) => TaskType::GoToPoint,
            Self::Charge(_) => TaskType::Charge,
            Self::Carry { .. } => TaskType::PickDrop,
        }
    }

    fn origin(&self) -> Option<TaskOrigin> {
        match self {
            Self::MakeWay(_) => Some(TaskOrigin::MakeWay),
            Self::Park(_) => Some(TaskOrigin::Parking),
            Self::Charge(_) => Some(TaskOrigin::Charging),
            Self::Carry { .. } => None,
        }
    }

    fn parameters(&self) -> TaskParameters {
        match *self {
            Self::MakeWay(place) | Self::Park(place) | Self::Charge(place) => TaskParameters {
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
    /// Pauses, resumes or cancels a task. That takes effect without the robot's answer. A run and
    /// its stretch go together, whichever of them is named.
    pub fn control_task(&mut self, id: TaskId, action: TaskAction) -> Result<Task, Refusal> {
        for affected in self.with_run_or_stretch(id)? {
            let was_active = self.fleet.require::<Task>(&affected)?.is_active();
            let task = self.change_task(affected, Command::Control(action))?;
            if was_active {
                self.tell_robot_of(&task, &RobotCommand::ControlTask(affected, action))?;
            }
        }
        self.load(&id)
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
        for affected in self.with_run_or_stretch(id)? {
            let status_before = self.fleet.require::<Task>(&affected)?.status;
            let task = self.change_task(affected, Command::Release)?;
            if task.status != status_before {
                self.tell_robot_of(
                    &task,
                    &RobotCommand::ControlTask(affected, TaskAction::Resume),
                )?;
            }
        }
        self.load(&id)
    }

    /// An open run and then the stretch that it has under way, given either. Otherwise the task.
    fn with_run_or_stretch(&self, id: TaskId) -> Result<Vec<TaskId>, Refusal> {
        let task = self.fleet.require::<Task>(&id)?;
        let stretch_id = task.run.as_ref().and_then(|run| run.stretch_task_id());
        let ids = match (&task.part_of, stretch_id) {
            _ if !task.is_open() => vec![id],
            (Some(part_of), _) => vec![part_of.task_id, id],
            (None, Some(stretch_id)) => vec![id, stretch_id],
            (None, None) => vec![id],
        };
        Ok(ids)
    }

    /// Fails a task, and tells its robot to drop it. The stretch of a run fails with it.
    pub fn fail_task(&mut self, id: TaskId, reason: Reason) -> Result<(), Refusal> {
        let before = self.load::<Task>(&id)?;
        self.change_task(id, Command::Fail(reason.clone()))?;
        if !before.is_active() {
            return Ok(());
        }
        // The task may have gone back to the queue, so only its earlier state names the robot.
        if let Some(run) = &before.run {
            return match run.stretch_task_id() {
                Some(stretch_id) => self.fail_task(stretch_id, reason),
                None => Ok(()),
            };
        }
        match self.fleet.robot_of(&before).cloned() {
            Some(robot) => self.tell(&robot, &RobotCommand::ControlTask(id, TaskAction::Cancel)),
            None => Ok(()),
        }
    }

    /// Passes over the times that went by before a restore or an import.
    pub fn skip_due_schedules(&mut self, reason: &Reason) -> Result<(), Refusal> {
        let due = self
            .fleet
            .all::<Schedule>()
            .filter(|schedule| schedule.is_due(self.now()));
        let ids: Vec<ScheduleId> = due.map(|schedule| schedule.schedule_id).collect();
        for id in ids {
            self.execute::<Schedule>(&id, schedule::Command::Skip(reason.clone()))?;
        }
        Ok(())
    }

    /// Cancels a robot's charging or parking, so that it can be given something else.
    pub fn end_upkeep(&mut self, robot: &RobotId) -> Result<(), Refusal> {
        let upkeep = self
            .fleet
            .active_task_of(robot)
            .filter(|task| task.is_upkeep());
        if let Some(task_id) = upkeep.map(|task| task.task_id) {
            self.control_task(task_id, TaskAction::Cancel)?;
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

        let sent = self
            .adapt_recipe(task, robot)
            .and_then(|task| self.send_assignment(&task));
        if let Err(refusal) = sent {
            self.change_task(id, Command::Fail(refusal.into()))?;
        }
        Ok(())
    }

    /// Makes a task's program fit its robot, and go to where its points are now.
    pub(super) fn adapt_recipe(&mut self, task: Task, robot: &Robot) -> Result<Task, Refusal> {
        let Some(recipe) = &task.recipe else {
            return Ok(task);
        };
        let named = task.map_version_id;
        let graph = named.and_then(|version| self.fleet.graph_in_use(robot, version));
        // Until a version is activated, the others need not share its ids.
        let active_map = graph
            .map(|graph| &graph.map)
            .filter(|map| map.header.is_active);

        let adapted = recipe.adapted_to(robot.capabilities().has_grip, active_map)?;
        if adapted == **recipe {
            return Ok(task);
        }
        self.record_on_task(task.task_id, Event::RecipeAdapted(adapted.into()))
    }

    pub(super) fn record_on_task(&mut self, id: TaskId, event: Event) -> Result<Task, Refusal> {
        self.change_task(id, Command::Record(Box::new(event)))
    }

    pub(super) fn send_assignment(&mut self, task: &Task) -> Result<(), Refusal> {
        let plan = self.fleet.plan_of(task)?;
        self.tell_robot_of(task, &RobotCommand::Assign(Box::new(task.clone()), plan))
    }

    /// Sends a command to a task's robot. It goes out only if the task has not changed meanwhile.
    /// Of a run, a robot knows only the stretches.
    pub(super) fn tell_robot_of(
        &mut self,
        task: &Task,
        command: &RobotCommand,
    ) -> Result<(), Refusal> {
        let Some(robot) = self
            .fleet
            .robot_of(task)
            .filter(|_| task.run.is_none())
            .cloned()
        else {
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

        // How a stretch ends is its run's affair.
        if let Some(part_of) = &task.part_of {
            self.change_task(part_of.task_id, Command::Follow(Box::new(task.clone())))?;
            return Ok(task);
        }
        self.follow_load(&task)?;
        if let Some(execution_id) = task.execution_id {
            self.execute::<Execution>(&execution_id, execution::Command::Follow(task.clone()))?;
        }
        if matches!(task.status, TaskStatus::Failed | TaskStatus::Canceled) {
            self.report_unfinished(&task)?;
        }
        Ok(task)
    }

    /// A simulated task counts in its session's report. A real one raises an alert if it failed.
    fn report_unfinished(&mut self, task: &Task) -> Result<(), Refusal> {
        if matches!(
            task.origin(),
            Some(TaskOrigin::MakeWay | TaskOrigin::Parking)
        ) {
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
            robot_id: Some(robot.robot_id.clone()),
            map_version_id: Some(map),
            origin: internal_task.origin(),
            ..NewTask::new(
                task_id,
                internal_task.task_type(),
                internal_task.parameters(),
                correlation_id,
            )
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
        let messages = self.encode(robot, command, None)?;

        if let Some(task_id) = route.task_id {
            let note_route = Command::Route {
                route_id: route.route_id,
                step_id,
                eta: route.estimated_arrival_time,
            };
            self.change_task(task_id, note_route)?;
        }
        self.create::<Route>(RouteEvent::RoutePlanned(route))?;
        self.send_all(messages);
        Ok(())
    }
}
