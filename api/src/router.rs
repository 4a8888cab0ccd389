//! Puts together all that a node serves, and sets the headers that every response has.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::Html,
    routing::{MethodRouter, get},
};
use serde_json::Value;
use tower_http::{
    cors::{AllowHeaders, AllowMethods, CorsLayer},
    set_header::SetResponseHeaderLayer,
};

use crate::{
    App, ConsoleFiles, health,
    http::{Problem, Routes, docs_page},
    hub,
};

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data:; frame-ancestors 'none'";

const SECURITY_HEADERS: [(HeaderName, &str); 4] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
];

/// The headers that a frontend on another origin may read.
const EXPOSED_HEADERS: [&str; 7] = [
    "etag",
    "location",
    "retry-after",
    "retrace-position",
    "retrace-time",
    "retrace-assumed-zone",
    "x-correlation-id",
];

pub(crate) fn assemble(app: Arc<App>, mut routes: Routes) -> Router {
    let mut router = Router::new()
        .merge(console_router(&app.config.console))
        .merge(documentation_router(&routes.openapi_document()))
        .merge(health::router().with_state(app.clone()))
        .merge(hub::router().with_state(app.clone()))
        .merge(routes.into_router(&app))
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method);

    if let Some(cors) = cors_layer(&app.config.cors_origins) {
        router = router.layer(cors);
    }
    for (name, value) in SECURITY_HEADERS {
        let value = HeaderValue::from_static(value);
        router = router.layer(SetResponseHeaderLayer::if_not_present(name, value));
    }
    router
}

fn console_router(files: &ConsoleFiles) -> Router {
    Router::new()
        .route("/", console_file("text/html", files.page))
        .route("/console.js", console_file("text/javascript", files.script))
        .route("/console.css", console_file("text/css", files.style))
}

fn console_file(media_type: &str, content: &'static str) -> MethodRouter {
    let headers = [
        (header::CONTENT_TYPE, format!("{media_type}; charset=utf-8")),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
    ];
    get((headers, content))
}

fn documentation_router(openapi: &Value) -> Router {
    let as_json = [(header::CONTENT_TYPE, "application/json")];
    Router::new()
        .route("/openapi.json", get((as_json, openapi.to_string())))
        .route("/docs", get(Html(docs_page(openapi))))
}

async fn no_such_route() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such route")
}

async fn no_such_method() -> Problem {
    Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "method_not_allowed",
        "this route does not take that method",
    )
}

fn cors_layer(configured_origins: &[String]) -> Option<CorsLayer> {
    let origins: Vec<HeaderValue> = configured_origins
        .iter()
        .filter_map(|origin| origin.trim_end_matches('/').parse().ok())
        .collect();
    if origins.is_empty() {
        return None;
    }
    let layer = CorsLayer::new()
        .allow_origin(origins)
        // The SignalR client asks for credentials by default.
        .allow_credentials(true)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static));
    Some(layer)
}
