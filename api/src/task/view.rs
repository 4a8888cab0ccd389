//! How a task looks in a response.

use retrace_domain::{
    DateTime, ExecutionId, MapVersionId, MissionId, Reason, RobotId, RouteId, ScheduleId, TaskId,
    UserId,
    task::{AssignmentMode, CurrentStep, Task, TaskOrigin, TaskParameters, TaskStatus, TaskType},
};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Task)]
pub(crate) struct TaskView {
    task_id: TaskId,
    task_type: TaskType,
    parameters: TaskParameters,
    /// Higher goes first.
    priority: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    external_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Vec<TaskId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_robot: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_attempts: Option<u32>,
    /// Counted from 1, if it has `maxAttempts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    load_id: Option<String>,
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_of: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule_id: Option<ScheduleId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<TaskOrigin>,
    status: TaskStatus,
    /// It was open in a restored backup, and waits for an Admin to release it.
    held: bool,
    assignment_mode: AssignmentMode,
    robot_id: Option<RobotId>,
    map_version_id: Option<MapVersionId>,
    mission_id: Option<MissionId>,
    execution_id: Option<ExecutionId>,
    /// The task that this one is a stretch of.
    #[serde(skip_serializing_if = "Option::is_none")]
    part_of_task_id: Option<TaskId>,
    /// The stretch that the robot has of this task.
    #[serde(skip_serializing_if = "Option::is_none")]
    stretch_task_id: Option<TaskId>,
    current_route_id: Option<RouteId>,
    /// The move that this route is for.
    routed_step_id: Option<String>,
    /// When the robot reaches the end of that route, or when it says that it will be done.
    eta: Option<DateTime>,
    current_step: Option<CurrentStep>,
    progress: f64,
    /// Why it is queued, or why its robot is held up.
    waiting_reason: Option<Reason>,
    error_code: Option<String>,
    error_message: Option<String>,
    pub(super) created_by: Option<UserId>,
    /// Only a list has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) created_by_name: Option<String>,
    created_at: DateTime,
    assigned_at: Option<DateTime>,
    started_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    picked_at: Option<DateTime>,
    /// When the robot of a `CHARGE` task reached its charger.
    #[serde(skip_serializing_if = "Option::is_none")]
    charging_since: Option<DateTime>,
    finished_at: Option<DateTime>,
    updated_at: DateTime,
    correlation_id: String,
}

impl From<Task> for TaskView {
    fn from(task: Task) -> Self {
        Self {
            held: task.is_held(),
            origin: task.origin(),
            attempt: task.terms.max_attempts.map(|_| task.attempt()),
            external_id: task.terms.external_id,
            not_before: task.terms.not_before,
            after: Some(task.terms.after).filter(|after| !after.is_empty()),
            same_robot: task.terms.same_robot.then_some(true),
            max_attempts: task.terms.max_attempts,
            load_id: task.terms.load_id,
            metadata: task.terms.metadata,
            retry_of: task.terms.retry_of,
            schedule_id: task.terms.schedule_id,
            picked_at: task.picked_at,
            task_id: task.task_id,
            task_type: task.task_type,
            parameters: task.parameters,
            priority: task.priority,
            deadline_at: task.deadline_at,
            status: task.status,
            assignment_mode: task.assignment_mode,
            robot_id: task.robot_id,
            map_version_id: task.map_version_id,
            mission_id: task.mission_id,
            execution_id: task.execution_id,
            part_of_task_id: task.part_of.map(|part_of| part_of.task_id),
            stretch_task_id: task.run.and_then(|run| run.stretch_task_id()),
            current_route_id: task.current_route_id,
            routed_step_id: task.routed_step_id,
            eta: task.eta,
            current_step: task.current_step,
            progress: task.progress,
            waiting_reason: task.waiting_reason,
            error_code: task.error_code,
            error_message: task.error_message,
            created_by: task.created_by,
            created_by_name: None,
            created_at: task.created_at,
            assigned_at: task.assigned_at,
            started_at: task.started_at,
            charging_since: task.charging_since,
            finished_at: task.finished_at,
            updated_at: task.updated_at,
            correlation_id: task.correlation_id,
        }
    }
}
