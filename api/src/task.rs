//! Tasks and executions.

use retrace_domain::{
    MapVersionId, MissionId, MissionVersionId, Refusal, RobotId, control::Candidate,
    execution::Execution, task::*, user::Role::*,
};
use retrace_workflows::task::TaskRequest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Reply, Result, Routes},
    resource::{Resource, changed, created, find},
};

pub(crate) fn routes(routes: &mut Routes) {
    routes.resource::<Execution>(Viewer);
    routes
        .json(
            Operator,
            "POST /executions runMission Run a published mission",
            run,
        )
        .creates();
    routes.plain(
        Operator,
        "POST /executions/{id}/cancel cancelExecution Cancel it",
        async |call| {
            changed(
                &call,
                call.fleet()
                    .cancel_execution(&call.context, call.id()?)
                    .await,
            )
            .await
        },
    );
    routes.resource::<Task>(Viewer);
    routes
        .json(Operator, "POST /tasks createTask Queue a task", create)
        .creates();
    routes
        .plain(
            Viewer,
            "GET /tasks/{id}/candidates listTaskCandidates Which robots can take it, and why not",
            candidates,
        )
        .paged();
    routes.json(
        Operator,
        "POST /tasks/{id}/control controlTask Pause, resume or cancel it",
        async |call, TaskControl { action }| {
            changed(
                &call,
                call.fleet()
                    .control_task(&call.context, call.id()?, action)
                    .await,
            )
            .await
        },
    );
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ExecutionRequest {
    mission_id: MissionId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mission_version_id: Option<MissionVersionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    priority: Option<i32>,
}

/// `assignmentMode` is `MANUAL` if a robot is named, and else `AUTO`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TaskCreateRequest {
    task_type: TaskType,
    parameters: TaskParameters,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    assignment_mode: Option<AssignmentMode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    map_version_id: Option<MapVersionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    priority: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TaskControl {
    action: TaskAction,
}

impl Resource for Execution {
    const PATH: &'static str = "/executions";
    type View = Self;
}

impl Resource for Task {
    const PATH: &'static str = "/tasks";
    type View = Self;
}

async fn run(
    call: Call,
    ExecutionRequest {
        mission_id,
        mission_version_id,
        robot_id,
        priority,
    }: ExecutionRequest,
) -> Result<Reply<Execution>> {
    created(
        &call,
        call.fleet()
            .request_execution(
                &call.context,
                mission_id,
                mission_version_id,
                robot_id,
                priority.unwrap_or(0),
            )
            .await,
    )
    .await
}

async fn create(
    call: Call,
    TaskCreateRequest {
        task_type,
        parameters,
        assignment_mode,
        robot_id,
        map_version_id,
        priority,
    }: TaskCreateRequest,
) -> Result<Reply<Task>> {
    if assignment_mode.is_some_and(|mode| (mode == AssignmentMode::Manual) != robot_id.is_some()) {
        return Err(Refusal::invalid(
            "/robotId",
            "invalid_value",
            "a MANUAL task names a robot, and an AUTO task does not",
        )
        .into());
    }
    let request = TaskRequest {
        task_type,
        parameters,
        mission_version_id: None,
        robot_id,
        map_version_id,
        priority: priority.unwrap_or(0),
    };
    created(
        &call,
        call.fleet().create_task(&call.context, &request).await,
    )
    .await
}

async fn candidates(call: Call) -> Result<List<Candidate>> {
    let task: Task = find(&call).await?;
    List::slice(
        &call,
        call.fleet().candidates(&call.context, &task).await?,
        |_| None,
    )
}
