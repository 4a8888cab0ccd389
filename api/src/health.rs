//! What load balancers and monitoring ask for. None of it needs a login.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use serde_json::json;

use crate::App;

pub(crate) fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/healthz", get(Json(json!({"status": "ok"}))))
        .route("/readyz", get(readiness))
        .route("/metrics", get(prometheus_metrics))
}

/// Ready means that a command and a read would both work.
async fn readiness(State(app): State<Arc<App>>) -> impl IntoResponse {
    let fleet = &app.fleet;
    let are_read_models_fresh = !fleet.log.is_unreachable() && fleet.views.are_fresh().await;
    let is_database_up = !fleet.log.is_unreachable();
    let is_nats_ready = fleet.link.is_ready().await;
    let is_stopping = *app.config.stopping.borrow();

    let is_ready = are_read_models_fresh && is_nats_ready && !is_stopping;
    let status = if is_ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    let report = json!({
        "ready": is_ready,
        "database": is_database_up,
        "nats": is_nats_ready,
        "readModels": are_read_models_fresh,
        "stopping": is_stopping,
    });
    (status, Json(report))
}

async fn prometheus_metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let fleet = &app.fleet;
    // Asking for the projections' statuses also brings their gauges up to date.
    let is_database_up = !fleet.log.is_unreachable() && fleet.views.statuses().await.is_ok();
    set_flag("retrace_database_up", is_database_up);
    set_flag("retrace_nats_up", fleet.link.is_connected());

    let content_type = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
    (content_type, (app.config.metrics)())
}

fn set_flag(gauge: &'static str, is_set: bool) {
    metrics::gauge!(gauge).set(if is_set { 1.0 } else { 0.0 });
}
