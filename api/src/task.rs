//! Tasks and executions.

use retrace_domain::{
    MapVersionId, MissionId, MissionVersionId, Refusal, RobotId, control::Candidate,
    execution::Execution, records, task::*, user::Role::*,
};
use retrace_workflows::task::TaskRequest;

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

records! {
    struct ExecutionRequest { mission_id: MissionId, mission_version_id?: MissionVersionId, robot_id?: RobotId, priority?: i32 }
    /// `assignmentMode` is `MANUAL` if a robot is named, and else `AUTO`.
    struct TaskCreateRequest {
        task_type: TaskType,
        parameters: TaskParameters,
        assignment_mode?: AssignmentMode,
        robot_id?: RobotId,
        map_version_id?: MapVersionId,
        priority?: i32,
    }
    struct TaskControl { action: TaskAction }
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
