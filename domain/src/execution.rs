//! An execution: one run of one version of a mission. It follows its task.

use crate::{
    DateTime, Entity, ExecutionId, MissionId, MissionVersionId, Reason, Refusal, RobotId, Stamp,
    TaskId, UserId,
    task::{CurrentStep, Task, TaskStatus},
};

words! {
    pub enum ExecutionStatus as "UPPERCASE" { Queued, Running, Done, Failed, Canceled = "CANCELLED" }
}

records! {
    pub struct NewExecution {
        execution_id: ExecutionId,
        mission_id: MissionId,
        mission_version_id: MissionVersionId,
        version: u32,
        step_count: usize,
        robot_id: Option<RobotId>,
        task_id: TaskId,
        priority: i32,
    }

    pub struct Execution {
        execution_id: ExecutionId,
        mission_id: MissionId,
        mission_version_id: MissionVersionId,
        version: u32,
        robot_id: Option<RobotId>,
        task_id: TaskId,
        priority: i32,
        status: ExecutionStatus,
        /// After a failure, the step that failed.
        current_step: Option<CurrentStep>,
        step_count: usize,
        progress: f64,
        waiting_reason: Option<Reason>,
        error_code: Option<String>,
        error_message: Option<String>,
        requested_by: Option<UserId>,
        requested_at: DateTime,
        started_at: Option<DateTime>,
        finished_at: Option<DateTime>,
        last_update_at: DateTime,
    }
}

events! {
    pub enum Event {
        ExecutionRequested(NewExecution),
        ExecutionAssigned { robot_id: RobotId },
        ExecutionStarted {},
        ExecutionProgressed { step: Option<CurrentStep>, progress: f64, waiting_reason: Option<Reason> },
        ExecutionCompleted {},
        ExecutionFailed(Reason),
        ExecutionCanceled {},
    }
}

impl Entity for Execution {
    const TYPE: &'static str = "Execution";
    const CONFINED: bool = true;
    type Id = ExecutionId;
    /// Catch up with this state of the task.
    type Command = Task;
    type Event = Event;

    fn begin(event: Event, Stamp { at, by }: Stamp) -> Option<Self> {
        let Event::ExecutionRequested(NewExecution {
            execution_id,
            mission_id,
            mission_version_id,
            version,
            step_count,
            robot_id,
            task_id,
            priority,
        }) = event
        else {
            return None;
        };
        Some(Self {
            execution_id,
            mission_id,
            mission_version_id,
            version,
            robot_id,
            task_id,
            priority,
            status: ExecutionStatus::Queued,
            current_step: None,
            step_count,
            progress: 0.0,
            waiting_reason: None,
            error_code: None,
            error_message: None,
            requested_by: by,
            requested_at: at,
            started_at: None,
            finished_at: None,
            last_update_at: at,
        })
    }

    fn decide(&self, task: Task, _: DateTime) -> Result<Vec<Event>, Refusal> {
        if self.finished_at.is_some() {
            return Ok(Vec::new());
        }
        let moved = (&task.current_step, task.progress, &task.waiting_reason)
            != (&self.current_step, self.progress, &self.waiting_reason);
        let last = match task.status {
            TaskStatus::Queued
            | TaskStatus::Assigned
            | TaskStatus::Running
            | TaskStatus::Paused => moved.then_some(Event::ExecutionProgressed {
                step: task.current_step,
                progress: task.progress,
                waiting_reason: task.waiting_reason,
            }),
            TaskStatus::Completed => Some(Event::ExecutionCompleted {}),
            TaskStatus::Canceled => Some(Event::ExecutionCanceled {}),
            TaskStatus::Failed => Some(Event::ExecutionFailed(Reason {
                code: task.error_code.unwrap_or_default(),
                message: task.error_message.unwrap_or_default(),
            })),
        };
        let assigned = task
            .robot_id
            .filter(|_| self.robot_id.is_none())
            .map(|robot_id| Event::ExecutionAssigned { robot_id });
        let started = (task.started_at.is_some() && self.started_at.is_none())
            .then_some(Event::ExecutionStarted {});
        Ok([assigned, started, last].into_iter().flatten().collect())
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        self.last_update_at = at;
        let mut finish = |status| {
            (self.status, self.finished_at, self.waiting_reason) = (status, Some(at), None)
        };
        match event {
            Event::ExecutionRequested(_) => {}
            Event::ExecutionAssigned { robot_id } => self.robot_id = Some(robot_id),
            Event::ExecutionStarted {} => {
                (self.status, self.started_at) = (ExecutionStatus::Running, Some(at))
            }
            Event::ExecutionProgressed {
                step,
                progress,
                waiting_reason,
            } => {
                (self.current_step, self.progress, self.waiting_reason) =
                    (step, progress, waiting_reason)
            }
            Event::ExecutionCompleted {} => {
                finish(ExecutionStatus::Done);
                self.progress = 1.0;
            }
            Event::ExecutionFailed(Reason { code, message }) => {
                finish(ExecutionStatus::Failed);
                (self.error_code, self.error_message) = (Some(code), Some(message));
            }
            Event::ExecutionCanceled {} => finish(ExecutionStatus::Canceled),
        }
    }

    fn id(&self) -> ExecutionId {
        self.execution_id
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (self.robot_id.as_ref(), self.requested_by)
    }
}
