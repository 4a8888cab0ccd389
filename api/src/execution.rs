//! Executions: the runs of missions.

use retrace_domain::{
    DateTime, ExecutionId, MissionId, MissionVersionId, Reason, RobotId, TaskId, UserId,
    execution::{Execution, ExecutionStatus},
    task::CurrentStep,
    user::Role,
};
use retrace_workflows::task;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Execution>(routes, Role::Viewer);
    routes
        .post("/executions", Role::Operator, run_mission)
        .operation("runMission", "Run a published mission")
        .creates();
    routes
        .post("/executions/{id}/cancel", Role::Operator, cancel)
        .operation("cancelExecution", "Cancel it");
}

impl Resource for Execution {
    const PATH: &'static str = "/executions";
    type View = ExecutionView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ExecutionRequest {
    mission_id: MissionId,
    mission_version_id: Option<MissionVersionId>,
    robot_id: Option<RobotId>,
    priority: Option<i32>,
}

async fn run_mission(call: Call, body: ExecutionRequest) -> Result<Reply<ExecutionView>> {
    let request = task::ExecutionRequest {
        mission_id: body.mission_id,
        mission_version_id: body.mission_version_id,
        robot_id: body.robot_id,
        priority: body.priority.unwrap_or(0),
    };
    let tasks = &call.fleet().tasks;
    let execution = tasks.request_execution(&call.context, &request).await?;
    resource::created(&call, execution).await
}

async fn cancel(call: Call) -> Result<Reply<ExecutionView>> {
    let tasks = &call.fleet().tasks;
    let execution = tasks.cancel_execution(&call.context, call.id()?).await?;
    resource::changed(&call, execution).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Execution)]
pub(crate) struct ExecutionView {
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

impl From<Execution> for ExecutionView {
    fn from(execution: Execution) -> Self {
        Self {
            execution_id: execution.execution_id,
            mission_id: execution.mission_id,
            mission_version_id: execution.mission_version_id,
            version: execution.version,
            robot_id: execution.robot_id,
            task_id: execution.task_id,
            priority: execution.priority,
            status: execution.status,
            current_step: execution.current_step,
            step_count: execution.step_count,
            progress: execution.progress,
            waiting_reason: execution.waiting_reason,
            error_code: execution.error_code,
            error_message: execution.error_message,
            requested_by: execution.requested_by,
            requested_at: execution.requested_at,
            started_at: execution.started_at,
            finished_at: execution.finished_at,
            last_update_at: execution.last_update_at,
        }
    }
}
