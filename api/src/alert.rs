//! Alerts: what a person should act on.

use retrace_domain::{
    AlertId, DateTime, RobotId, ScheduleId, TaskId, UserId, WebhookId,
    alert::{Alert, AlertKind, AlertSeverity},
    user::Role,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Alert>(routes, Role::Viewer);
    routes
        .post("/alerts/{id}/acknowledge", Role::Operator, acknowledge)
        .operation("acknowledgeAlert", "Say that somebody has seen it");
}

impl Resource for Alert {
    const PATH: &'static str = "/alerts";
    type View = AlertView;
}

async fn acknowledge(call: Call) -> Result<Reply<AlertView>> {
    let alerts = &call.fleet().alerts;
    let alert = alerts.acknowledge(&call.context, call.id()?).await?;
    resource::changed(&call, alert).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Alert)]
pub(crate) struct AlertView {
    alert_id: AlertId,
    kind: AlertKind,
    severity: AlertSeverity,
    robot_id: Option<RobotId>,
    task_id: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule_id: Option<ScheduleId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    webhook_id: Option<WebhookId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_name: Option<String>,
    message: String,
    raised_at: DateTime,
    acknowledged_at: Option<DateTime>,
    acknowledged_by: Option<UserId>,
    resolved_at: Option<DateTime>,
}

impl From<Alert> for AlertView {
    fn from(alert: Alert) -> Self {
        Self {
            alert_id: alert.alert_id,
            kind: alert.cause.kind,
            severity: alert.cause.kind.severity(),
            robot_id: alert.cause.robot_id,
            task_id: alert.cause.task_id,
            schedule_id: alert.cause.schedule_id,
            webhook_id: alert.cause.webhook_id,
            device_name: alert.cause.device_name,
            message: alert.message,
            raised_at: alert.raised_at,
            acknowledged_at: alert.acknowledged_at,
            acknowledged_by: alert.acknowledged_by,
            resolved_at: alert.resolved_at,
        }
    }
}
