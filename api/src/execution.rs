//! Executions: the runs of missions.

use retrace_domain::{
    DateTime, ExecutionId, MapVersionId, MissionId, MissionVersionId, Reason, RobotId, TaskId,
    UserId,
    execution::{Execution, ExecutionStatus},
    mission::Arguments,
    program::StepRecord,
    task::{CurrentStep, Signal, TaskAction},
    user::Role,
};
use retrace_workflows::task;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Reply, Result, Routes},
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
    routes
        .post("/executions/{id}/signals", Role::Operator, signal)
        .operation("signalExecution", "Answer a wait, now or ahead of time");
    routes
        .post("/executions/{id}/resume", Role::Operator, resume)
        .operation(
            "resumeExecution",
            "Run a failed one on from its failed step",
        )
        .creates();
    routes
        .get("/executions/{id}/steps", Role::Viewer, list_steps)
        .operation("listExecutionSteps", "Every step that it has begun")
        .paged();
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
    /// Where its points are. It is needed only if no robot is named, and several maps have them.
    map_version_id: Option<MapVersionId>,
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    arguments: Option<Arguments>,
    priority: Option<i32>,
}

async fn run_mission(call: Call, body: ExecutionRequest) -> Result<Reply<ExecutionView>> {
    let request = task::ExecutionRequest {
        mission_id: body.mission_id,
        mission_version_id: body.mission_version_id,
        robot_id: body.robot_id,
        map_version_id: body.map_version_id,
        arguments: body.arguments,
        priority: body.priority.unwrap_or(0),
    };
    let tasks = &call.fleet().tasks;
    let execution = tasks.request_execution(&call.context, &request).await?;
    resource::created(&call, execution).await
}

async fn cancel(call: Call) -> Result<Reply<ExecutionView>> {
    let tasks = &call.fleet().tasks;
    let execution = tasks
        .control_execution(&call.context, call.id()?, TaskAction::Cancel)
        .await?;
    resource::changed(&call, execution).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignalRequest {
    name: String,
    /// A number, a text, true or false. The default is true.
    value: Option<Value>,
}

async fn signal(call: Call, body: SignalRequest) -> Result<Reply<ExecutionView>> {
    let signal = Signal {
        name: body.name,
        value: body.value.unwrap_or(Value::Bool(true)),
    };
    let tasks = &call.fleet().tasks;
    let execution = tasks.signal(&call.context, call.id()?, &signal).await?;
    resource::changed(&call, execution).await
}

async fn resume(call: Call) -> Result<Reply<ExecutionView>> {
    let tasks = &call.fleet().tasks;
    let execution = tasks.resume_execution(&call.context, call.id()?).await?;
    resource::created(&call, execution).await
}

async fn list_steps(call: Call) -> Result<List<StepRecord>> {
    let execution = resource::find::<Execution>(&call).await?.entity;
    let steps = call
        .fleet()
        .tasks
        .steps_of(&call.context, &execution)
        .await?;
    Ok(List::from_all_by_time(steps, call.page()?, |step| {
        Some(step.started_at)
    }))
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
    /// With the defaults of those that were not given.
    #[schema(value_type = BTreeMap<String, Value>)]
    arguments: Arguments,
    status: ExecutionStatus,
    /// Its task is paused.
    paused: bool,
    /// The failed execution that it takes over from.
    resumes: Option<ExecutionId>,
    resumed_by: Option<ExecutionId>,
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
            arguments: execution.arguments,
            status: execution.status,
            paused: execution.is_paused,
            resumes: execution.resumes,
            resumed_by: execution.resumed_by,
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
