//! Schedules: orders that are placed by the clock.

use retrace_domain::{
    DateTime, Reason, ScheduleId, TaskId, UserId,
    schedule::{Definition, Schedule},
    task::Order,
    user::Role,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Schedule>(routes, Role::Viewer);
    routes
        .post("/schedules", Role::Operator, create)
        .operation("createSchedule", "Have a task made at certain times")
        .creates();
    routes
        .delete("/schedules/{id}", Role::Operator, delete)
        .operation("deleteSchedule", "End it. The tasks that it has made stay");
}

impl Resource for Schedule {
    const PATH: &'static str = "/schedules";
    type View = ScheduleView;
}

async fn create(call: Call, definition: Definition) -> Result<Reply<ScheduleView>> {
    let schedule = call
        .fleet()
        .schedules
        .create(&call.context, &definition)
        .await?;
    resource::created(&call, schedule).await
}

async fn delete(call: Call) -> Result<Reply<ScheduleView>> {
    let schedule = call
        .fleet()
        .schedules
        .delete(&call.context, call.id()?)
        .await?;
    resource::changed(&call, schedule).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Schedule)]
pub(crate) struct ScheduleView {
    schedule_id: ScheduleId,
    name: String,
    cron: String,
    time_zone: String,
    task: Order,
    next_at: Option<DateTime>,
    last_fired_at: Option<DateTime>,
    last_task_id: Option<TaskId>,
    /// Why its last time made no task.
    last_error: Option<Reason>,
    created_by: Option<UserId>,
    created_at: DateTime,
    deleted_at: Option<DateTime>,
}

impl From<Schedule> for ScheduleView {
    fn from(schedule: Schedule) -> Self {
        Self {
            schedule_id: schedule.schedule_id,
            name: schedule.definition.name,
            cron: schedule.definition.cron,
            time_zone: schedule.definition.time_zone,
            task: schedule.definition.task,
            next_at: schedule.next_at,
            last_fired_at: schedule.last_fired_at,
            last_task_id: schedule.last_task_id,
            last_error: schedule.last_error,
            created_by: schedule.created_by,
            created_at: schedule.created_at,
            deleted_at: schedule.deleted_at,
        }
    }
}
