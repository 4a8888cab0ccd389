//! Tasks: queueing them, controlling them, and asking why one waits.

mod view;

use retrace_domain::{
    DateTime, MapVersionId, Refusal, RobotId,
    control::Candidate,
    task::{AssignmentMode, Task, TaskAction, TaskParameters, TaskType},
    user::Role,
};
use retrace_workflows::task::{Released, TaskRequest};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Reply, Result, Routes},
    resource::{self, Resource},
};
pub(crate) use view::TaskView;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Task>(routes, Role::Viewer);
    routes
        .post("/tasks", Role::Operator, create)
        .operation("createTask", "Queue a task")
        .creates();
    routes
        .post("/tasks/{id}/control", Role::Operator, control)
        .operation("controlTask", "Pause, resume or cancel it");
    routes
        .post("/tasks/{id}/release", Role::Admin, release)
        .operation("releaseTask", "Let it go on after a restore");
    routes
        .post("/tasks/release", Role::Admin, release_all)
        .operation("releaseTasks", "Let the held tasks go on after a restore");
    routes
        .get("/tasks/{id}/candidates", Role::Viewer, list_candidates)
        .operation(
            "listTaskCandidates",
            "Which robots can take it, and why not",
        )
        .paged();
}

impl Resource for Task {
    const PATH: &'static str = "/tasks";
    type View = TaskView;
}

/// `assignmentMode` is `MANUAL` if a robot is named, and else `AUTO`.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TaskCreateRequest {
    task_type: TaskType,
    parameters: TaskParameters,
    assignment_mode: Option<AssignmentMode>,
    robot_id: Option<RobotId>,
    map_version_id: Option<MapVersionId>,
    priority: Option<i32>,
    /// Within a priority the nearest deadline goes first. Missing it raises `task_late`.
    deadline_at: Option<DateTime>,
}

async fn create(call: Call, body: TaskCreateRequest) -> Result<Reply<TaskView>> {
    let implied_mode = match body.robot_id {
        Some(_) => AssignmentMode::Manual,
        None => AssignmentMode::Auto,
    };
    if body
        .assignment_mode
        .is_some_and(|mode| mode != implied_mode)
    {
        let detail = "a MANUAL task names a robot, and an AUTO task does not";
        return Err(Refusal::invalid("/robotId", "invalid_value", detail).into());
    }

    let request = TaskRequest {
        task_type: body.task_type,
        parameters: body.parameters,
        mission_version_id: None,
        robot_id: body.robot_id,
        map_version_id: body.map_version_id,
        priority: body.priority.unwrap_or(0),
        deadline_at: body.deadline_at,
    };
    let task = call.fleet().tasks.create(&call.context, &request).await?;
    resource::created(&call, task).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TaskControl {
    action: TaskAction,
}

async fn control(call: Call, body: TaskControl) -> Result<Reply<TaskView>> {
    let id = call.id()?;
    let tasks = &call.fleet().tasks;
    let task = tasks.control(&call.context, id, body.action).await?;
    resource::changed(&call, task).await
}

async fn release(call: Call) -> Result<Reply<TaskView>> {
    let tasks = &call.fleet().tasks;
    let task = tasks.release(&call.context, call.id()?).await?;
    resource::changed(&call, task).await
}

async fn release_all(call: Call) -> Result<Reply<Released>> {
    let tasks = &call.fleet().tasks;
    let released = tasks.release_all(&call.context, call.scope()).await?;
    Ok(Reply::new(released))
}

async fn list_candidates(call: Call) -> Result<List<Candidate>> {
    let task = resource::find::<Task>(&call).await?.entity;
    let candidates = call.fleet().tasks.candidates(&call.context, &task).await?;
    Ok(List::from_all(candidates, call.page()?))
}
