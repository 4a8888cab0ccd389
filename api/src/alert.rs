//! Alerts: what a person should act on.

use retrace_domain::{
    AlertId, DateTime, RobotId, ScheduleId, TaskId, UserId, WebhookId,
    alert::{Alert, AlertKind, AlertSeverity},
    user::Role,
};
use retrace_projections::Page;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Param, Reply, Result, Routes},
    resource::{self, Resource},
};

/// The read model has these as they are now, so for the past they are applied here.
const CHANGING_FILTERS: [&str; 2] = ["open", "acknowledged"];
const ROWS_PER_QUERY: usize = 1000;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_list_route::<Alert, _>(routes, Role::Viewer, list).takes(&[Param::AS_OF]);
    resource::add_item_routes::<Alert>(routes, Role::Viewer);
    routes
        .post("/alerts/{id}/acknowledge", Role::Operator, acknowledge)
        .operation("acknowledgeAlert", "Say that somebody has seen it");
}

impl Resource for Alert {
    const PATH: &'static str = "/alerts";
    type View = AlertView;
}

async fn list(call: Call) -> Result<List<AlertView>> {
    let Some(as_of) = call.as_of()? else {
        return resource::list::<Alert>(call).await;
    };
    let time = call.history().resolve(as_of).await?.time;
    let query = resource::query_of::<Alert>(&call, &CHANGING_FILTERS);
    let wanted = call.page()?;
    let mut page = Page {
        limit: ROWS_PER_QUERY,
        to: Some(wanted.to.map_or(time, |to| to.min(time))),
        ..wanted
    };

    let mut found = Vec::new();
    while found.len() < wanted.limit {
        let rows = call.fleet().views.list::<Alert>(&query, page).await?;
        let Some(last) = rows.last() else {
            break;
        };
        page.cursor = Some(last.ordinal);
        for mut row in rows {
            row.entity.rewind_to(time);
            if passes_changing_filters(&call, &row.entity) {
                found.push(row);
            }
        }
    }
    found.truncate(wanted.limit);
    let rows = List::from_fetched(found, wanted.limit, |row| row.ordinal);
    Ok(rows.map(|row| row.entity.into()))
}

fn passes_changing_filters(call: &Call, alert: &Alert) -> bool {
    let values = [alert.is_open(), alert.acknowledged_at.is_some()];
    let passes = |(name, value): (&str, bool)| {
        call.query_text(name)
            .is_none_or(|wanted| wanted.contains(&value.to_string()))
    };
    CHANGING_FILTERS.into_iter().zip(values).all(passes)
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
