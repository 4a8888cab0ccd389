//! An execution: one run of one version of a mission.
//!
//! The work is done by a task, and the execution only follows it. So it is given the task's
//! new state, and its events are whatever it needs to catch up with that.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    Audience, DateTime, Entity, ExecutionId, MissionId, MissionVersionId, Reason, Refusal, RobotId,
    Stamp, TaskId, UnknownWord, UserId,
    mission::Arguments,
    task::{CurrentStep, Task, TaskStatus},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Execution {
    pub execution_id: ExecutionId,
    pub mission_id: MissionId,
    pub mission_version_id: MissionVersionId,
    pub version: u32,
    /// Absent until its task has a robot.
    pub robot_id: Option<RobotId>,
    pub task_id: TaskId,
    pub priority: i32,
    /// With the defaults of those that were not given.
    #[serde(default, skip_serializing_if = "Arguments::is_empty")]
    pub arguments: Arguments,
    pub status: ExecutionStatus,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_paused: bool,
    /// The failed execution that it takes over from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumes: Option<ExecutionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumed_by: Option<ExecutionId>,
    /// After a failure, the step that failed.
    pub current_step: Option<CurrentStep>,
    /// With every nested mission spelled out.
    pub step_count: usize,
    /// From 0 to 1.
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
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
    ExecutionPaused {},
    ExecutionUnpaused {},
    /// A new execution takes over from its failed step.
    ExecutionResumed {
        by: ExecutionId,
    },
}

#[allow(clippy::large_enum_variant, reason = "few exist at a time")]
pub enum Command {
    /// Catch up with this state of the task.
    Follow(Task),
    Resume {
        by: ExecutionId,
    },
}

/// What is known of an execution when it is requested.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewExecution {
    pub execution_id: ExecutionId,
    pub mission_id: MissionId,
    pub mission_version_id: MissionVersionId,
    pub version: u32,
    pub step_count: usize,
    pub robot_id: Option<RobotId>,
    pub task_id: TaskId,
    pub priority: i32,
    #[serde(default, skip_serializing_if = "Arguments::is_empty")]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub arguments: Arguments,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumes: Option<ExecutionId>,
}

impl Execution {
    /// The events that bring it level with its task.
    fn catch_up_with(&self, task: Task) -> Vec<Event> {
        let mut events = Vec::new();
        if self.finished_at.is_some() {
            return events;
        }

        if self.robot_id.is_none()
            && let Some(robot_id) = &task.robot_id
        {
            let robot_id = robot_id.clone();
            events.push(Event::ExecutionAssigned { robot_id });
        }
        if self.started_at.is_none() && task.started_at.is_some() {
            events.push(Event::ExecutionStarted {});
        }

        let is_paused = task.status == TaskStatus::Paused;
        if task.is_open() && is_paused != self.is_paused {
            events.push(if is_paused {
                Event::ExecutionPaused {}
            } else {
                Event::ExecutionUnpaused {}
            });
        }

        // A run may fail for an earlier step than the one that it was at.
        let has_failed_elsewhere =
            task.status == TaskStatus::Failed && self.current_step != task.current_step;
        if has_failed_elsewhere || (task.is_open() && self.progress_differs_from(&task)) {
            events.push(Event::ExecutionProgressed {
                step: task.current_step,
                progress: task.progress,
                waiting_reason: task.waiting_reason,
            });
        }

        match task.status {
            TaskStatus::Queued
            | TaskStatus::Assigned
            | TaskStatus::Running
            | TaskStatus::Paused => {}
            TaskStatus::Completed => events.push(Event::ExecutionCompleted {}),
            TaskStatus::Canceled => events.push(Event::ExecutionCanceled {}),
            TaskStatus::Failed => events.push(Event::ExecutionFailed(Reason {
                code: task.error_code.unwrap_or_default(),
                message: task.error_message.unwrap_or_default(),
            })),
        }
        events
    }

    /// A second resumption would repeat the steps of the first.
    fn resume(&self, by: ExecutionId) -> Result<Vec<Event>, Refusal> {
        if self.status != ExecutionStatus::Failed {
            let detail = format!("can't resume an execution that is {}", self.status);
            return Err(Refusal::conflict("wrong_state", detail));
        }
        if let Some(other) = self.resumed_by {
            let detail = format!("the execution {other} has taken over from it");
            return Err(Refusal::conflict("already_resumed", detail));
        }
        Ok(vec![Event::ExecutionResumed { by }])
    }

    fn progress_differs_from(&self, task: &Task) -> bool {
        self.current_step != task.current_step
            || self.progress != task.progress
            || self.waiting_reason != task.waiting_reason
    }

    fn finish(&mut self, status: ExecutionStatus, at: DateTime) {
        self.status = status;
        self.finished_at = Some(at);
        self.is_paused = false;
        self.waiting_reason = None;
    }
}

impl Entity for Execution {
    const TYPE: &'static str = "Execution";
    const CONFINED: bool = true;
    type Id = ExecutionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::ExecutionRequested(new) = event else {
            return None;
        };
        Some(Self {
            execution_id: new.execution_id,
            mission_id: new.mission_id,
            mission_version_id: new.mission_version_id,
            version: new.version,
            robot_id: new.robot_id,
            task_id: new.task_id,
            priority: new.priority,
            arguments: new.arguments,
            status: ExecutionStatus::Queued,
            is_paused: false,
            resumes: new.resumes,
            resumed_by: None,
            current_step: None,
            step_count: new.step_count,
            progress: 0.0,
            waiting_reason: None,
            error_code: None,
            error_message: None,
            requested_by: stamp.by,
            requested_at: stamp.at,
            started_at: None,
            finished_at: None,
            last_update_at: stamp.at,
        })
    }

    fn decide(&self, command: Command, _now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Follow(task) => Ok(self.catch_up_with(task)),
            Command::Resume { by } => self.resume(by),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.last_update_at = stamp.at;
        match event {
            Event::ExecutionRequested(_) => {}
            Event::ExecutionAssigned { robot_id } => self.robot_id = Some(robot_id),
            Event::ExecutionStarted {} => {
                self.status = ExecutionStatus::Running;
                self.started_at = Some(stamp.at);
            }
            Event::ExecutionProgressed {
                step,
                progress,
                waiting_reason,
            } => {
                self.current_step = step;
                self.progress = progress;
                self.waiting_reason = waiting_reason;
            }
            Event::ExecutionCompleted {} => {
                self.finish(ExecutionStatus::Done, stamp.at);
                self.progress = 1.0;
            }
            Event::ExecutionFailed(reason) => {
                self.finish(ExecutionStatus::Failed, stamp.at);
                self.error_code = Some(reason.code);
                self.error_message = Some(reason.message);
            }
            Event::ExecutionCanceled {} => self.finish(ExecutionStatus::Canceled, stamp.at),
            Event::ExecutionPaused {} => self.is_paused = true,
            Event::ExecutionUnpaused {} => self.is_paused = false,
            Event::ExecutionResumed { by } => self.resumed_by = Some(by),
        }
    }

    fn id(&self) -> ExecutionId {
        self.execution_id
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: self.robot_id.as_ref(),
            owner: self.requested_by,
        }
    }
}
