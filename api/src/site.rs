//! What is served outside `/api/v1`, and the headers on everything.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{Html, IntoResponse},
    routing::get,
};
use serde_json::json;
use tower_http::{
    cors::{AllowHeaders, AllowMethods, CorsLayer},
    set_header::SetResponseHeaderLayer,
};

use crate::{
    App,
    http::{Problem, Routes, docs_page},
    hub,
};

const SECURITY_HEADERS: [(&str, &str); 4] = [
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    (
        "content-security-policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'",
    ),
];
const EXPOSED_HEADERS: [&str; 7] = [
    "etag",
    "location",
    "retry-after",
    "retrace-position",
    "retrace-time",
    "retrace-assumed-zone",
    "x-correlation-id",
];

/// A file of the console, which the build script made.
macro_rules! console {
    ($file:literal, $media_type:literal) => {{
        let headers = [
            (
                header::CONTENT_TYPE,
                concat!($media_type, "; charset=utf-8"),
            ),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        get((
            headers,
            include_str!(concat!(env!("OUT_DIR"), "/console/dist/", $file)),
        ))
    }};
}

pub(crate) fn assemble(app: Arc<App>, mut routes: Routes) -> Router {
    let document = routes.document();
    let (docs, document) = (docs_page(&document), document.to_string());
    let origins: Vec<HeaderValue> = app
        .config
        .cors_origins
        .iter()
        .filter_map(|origin| origin.trim_end_matches('/').parse().ok())
        .collect();
    let mut router = Router::new()
        .route("/", console!("index.html", "text/html"))
        .route("/console.js", console!("console.js", "text/javascript"))
        .route("/console.css", console!("console.css", "text/css"))
        .route("/healthz", get(Json(json!({"status": "ok"}))))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route(
            "/openapi.json",
            get(([(header::CONTENT_TYPE, "application/json")], document)),
        )
        .route("/docs", get(Html(docs)))
        .merge(hub::routes())
        .with_state(app.clone())
        .merge(routes.into_router(&app))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such route")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "this route does not take that method",
            )
        });
    if !origins.is_empty() {
        // The SignalR client asks for credentials by default.
        let cors = CorsLayer::new()
            .allow_origin(origins)
            .allow_credentials(true)
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static));
        router = router.layer(cors);
    }
    SECURITY_HEADERS
        .into_iter()
        .fold(router, |router, (name, value)| {
            router.layer(SetResponseHeaderLayer::if_not_present(
                HeaderName::from_static(name),
                HeaderValue::from_static(value),
            ))
        })
}

/// Ready means that a command and a read would both work.
async fn readiness(State(app): State<Arc<App>>) -> impl IntoResponse {
    let read_models = !app.fleet.log.is_away() && app.fleet.views.are_fresh().await;
    let (database, nats, stopping) = (
        !app.fleet.log.is_away(),
        app.fleet.link.is_ready().await,
        *app.config.stopping.borrow(),
    );
    let ready = read_models && nats && !stopping;
    let status = if ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    (
        status,
        Json(
            json!({"ready": ready, "database": database, "nats": nats, "readModels": read_models, "stopping": stopping}),
        ),
    )
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    // Asking for the statuses brings their gauges up to date.
    let reachable = !app.fleet.log.is_away() && app.fleet.views.statuses().await.is_ok();
    metrics::gauge!("retrace_database_up").set(f64::from(u8::from(reachable)));
    metrics::gauge!("retrace_nats_up").set(f64::from(u8::from(app.fleet.link.is_connected())));
    (
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        (app.config.metrics)(),
    )
}
