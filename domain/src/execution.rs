//! An execution: one run of one version of a mission. It follows its task.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, Entity, ExecutionId, MissionId, MissionVersionId, Reason, Refusal, RobotId, Stamp,
    TaskId, UnknownWord, UserId,
    task::{CurrentStep, Task, TaskStatus},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ExecutionStatus {
    Queued,
    Running,
    Done,
    Failed,
    #[strum(to_string = "CANCELED", serialize = "CANCELLED")]
    Canceled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewExecution {
    pub execution_id: ExecutionId,
    pub mission_id: MissionId,
    pub mission_version_id: MissionVersionId,
    pub version: u32,
    pub step_count: usize,
    pub robot_id: Option<RobotId>,
    pub task_id: TaskId,
    pub priority: i32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Execution {
    pub execution_id: ExecutionId,
    pub mission_id: MissionId,
    pub mission_version_id: MissionVersionId,
    pub version: u32,
    pub robot_id: Option<RobotId>,
    pub task_id: TaskId,
    pub priority: i32,
    pub status: ExecutionStatus,
    /// After a failure, the step that failed.
    pub current_step: Option<CurrentStep>,
    pub step_count: usize,
    pub progress: f64,
    pub waiting_reason: Option<Reason>,
    pub error_code: Option<String>,
    pub error_message: Option<String>,
    pub requested_by: Option<UserId>,
    pub requested_at: DateTime,
    pub started_at: Option<DateTime>,
    pub finished_at: Option<DateTime>,
    pub last_update_at: DateTime,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    ExecutionRequested(NewExecution),
    ExecutionAssigned {
        robot_id: RobotId,
    },
    ExecutionStarted {},
    ExecutionProgressed {
        step: Option<CurrentStep>,
        progress: f64,
        waiting_reason: Option<Reason>,
    },
    ExecutionCompleted {},
    ExecutionFailed(Reason),
    ExecutionCanceled {},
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
