//! Tasks: queueing them, controlling them, and asking why one waits.

mod view;

use std::collections::BTreeSet;

use axum::http::StatusCode;
use retrace_domain::{
    DateTime, UserId,
    control::Candidate,
    task::{Order, Task, TaskAction, Urgency},
    user::Role,
};
use retrace_workflows::task::Released;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Reply, Result, Routes, patch},
    resource::{self, Resource},
    user::display_name_of,
};
pub(crate) use view::TaskView;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_list_route::<Task, _>(routes, Role::Viewer, list);
    resource::add_item_routes::<Task>(routes, Role::Viewer);
    routes
        .post("/tasks", Role::Operator, create)
        .operation("createTask", "Queue a task")
        .answers(&[StatusCode::CREATED, StatusCode::OK]);
    routes
        .post("/tasks/batch", Role::Operator, create_batch)
        .operation("createTasks", "Queue many tasks, all or none")
        .answers(&[StatusCode::CREATED, StatusCode::OK]);
    routes
        .patch("/tasks/{id}", Role::Operator, update)
        .operation("updateTask", "Change its priority or its deadline");
    routes
        .post("/tasks/{id}/retry", Role::Operator, retry)
        .operation("retryTask", "Queue an ended task again, as a new one")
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

async fn list(call: Call) -> Result<List<TaskView>> {
    let log = call.fleet().log.clone();
    let mut page = resource::list::<Task>(call).await?;

    let creators: BTreeSet<UserId> = page.items.iter().flat_map(|task| task.created_by).collect();
    for creator in creators {
        let name = display_name_of(&log, creator).await?;
        for task in &mut page.items {
            if task.created_by == Some(creator) {
                task.created_by_name = name.clone();
            }
        }
    }
    Ok(page)
}

async fn create(call: Call, order: Order) -> Result<Reply<TaskView>> {
    let placed = call.fleet().tasks.create(&call.context, &order).await?;
    if placed.is_repeat {
        return resource::changed(&call, placed.into_versioned()).await;
    }
    resource::created(&call, placed.into_versioned()).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TaskBatchRequest {
    /// Up to 1,000. One may come `after` an earlier one, by its `externalId`.
    tasks: Vec<Order>,
}

#[derive(Serialize, ToSchema)]
struct TaskBatch {
    /// In the order of the request.
    items: Vec<TaskView>,
}

async fn create_batch(call: Call, body: TaskBatchRequest) -> Result<Reply<TaskBatch>> {
    let placed = call
        .fleet()
        .tasks
        .create_batch(&call.context, &body.tasks)
        .await?;
    let is_repeat = placed.iter().all(|placed| placed.is_repeat);
    let items = placed
        .into_iter()
        .map(|placed| placed.value.into())
        .collect();

    let reply = Reply::new(TaskBatch { items });
    Ok(if is_repeat { reply } else { reply.created() })
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TaskChanges {
    priority: Option<i32>,
    /// `null` takes the deadline away.
    #[serde(default, deserialize_with = "patch")]
    deadline_at: Option<Option<DateTime>>,
}

async fn update(call: Call, body: TaskChanges) -> Result<Reply<TaskView>> {
    let urgency = Urgency {
        priority: body.priority,
        deadline_at: body.deadline_at,
    };
    let tasks = &call.fleet().tasks;
    let task = tasks
        .change_urgency(&call.context, call.id()?, urgency)
        .await?;
    resource::changed(&call, task).await
}

async fn retry(call: Call) -> Result<Reply<TaskView>> {
    let task = call.fleet().tasks.retry(&call.context, call.id()?).await?;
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
