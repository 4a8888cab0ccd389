//! What load balancers and monitoring ask for. None of it needs a login.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use retrace_projections::Views;
use retrace_workflows::Readiness;
use serde::Serialize;
use serde_json::json;

use crate::App;

pub(crate) fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/healthz", get(Json(json!({"status": "ok"}))))
        .route("/readyz", get(readiness))
        .route("/metrics", get(prometheus_metrics))
}

#[derive(Serialize)]
struct ReadinessReport {
    ready: bool,
    stopping: bool,
    #[serde(flatten)]
    parts: Readiness,
}

/// Ready means that a read, a command and a robot's message would each be dealt with.
async fn readiness(State(app): State<Arc<App>>) -> impl IntoResponse {
    let parts = app.fleet.readiness().await;
    let stopping = *app.config.stopping.borrow();
    let ready = parts.problems.is_empty() && !stopping;

    let status = if ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    let report = ReadinessReport {
        ready,
        stopping,
        parts,
    };
    (status, Json(report))
}

async fn prometheus_metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let fleet = &app.fleet;
    // Asking for the projections' statuses also brings their gauges up to date.
    let is_database_up = !fleet.log.is_unreachable() && has_statuses(&fleet.views).await;
    set_flag("retrace_database_up", is_database_up);
    set_flag("retrace_database_writable", fleet.log.is_writable());
    set_flag("retrace_has_leader", fleet.has_leader().await);
    set_flag("retrace_nats_up", fleet.link.is_connected());

    let content_type = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
    (content_type, (app.config.metrics)())
}

async fn has_statuses(views: &Views) -> bool {
    match views.with_own_read_models().await {
        Ok(all) => all.statuses().await.is_ok(),
        Err(_) => false,
    }
}

fn set_flag(gauge: &'static str, is_set: bool) {
    metrics::gauge!(gauge).set(if is_set { 1.0 } else { 0.0 });
}
