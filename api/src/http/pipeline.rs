//! The steps of every request: admit, authenticate, authorise, read, handle and audit.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    extract::{FromRequestParts, Path, Request},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::{MethodFilter, on},
};
use chrono::SecondsFormat;
use retrace_domain::{DateTime, user::Role};
use retrace_eventlog::now;
use retrace_workflows::{Context, IfMatch};
use serde_json::Value;
use tokio::time::timeout;
use tracing::Instrument;

use super::{
    API_ROOT, Call, Problem, Result, Route, Routes, body,
    call::{Notes, SharedNotes},
    handler::Action,
    headers,
    idempotency::IdempotencyKey,
    query, upload,
};
use crate::{App, audit::AuditEntry, auth::Urgency};

const HANDLER_TIMEOUT: Duration = Duration::from_secs(60);

impl Routes {
    pub(crate) fn into_router(self, app: &Arc<App>) -> Router {
        let mut router = Router::new();
        for route in self.list {
            let path = format!("{API_ROOT}{}", route.path);
            let method = MethodFilter::try_from(route.method.clone()).expect("a standard method");
            let app = app.clone();
            let route = Arc::new(route);
            let handler = move |request: Request| serve_detached(app, route, request);
            router = router.route(&path, on(method, handler));
        }
        router
    }
}

/// On a task of its own, a command is carried through and audited even if its client hangs up.
async fn serve_detached(app: Arc<App>, route: Arc<Route>, request: Request) -> Response {
    let received_at = now();
    match tokio::spawn(serve(app, route, request, received_at)).await {
        Ok(response) => response,
        Err(panic) => Problem::internal(panic).into_response(),
    }
}

async fn serve(
    app: Arc<App>,
    route: Arc<Route>,
    request: Request,
    received_at: DateTime,
) -> Response {
    let started = Instant::now();
    let (mut request, body) = request.into_parts();
    let call = begin_call(&app, &route, &mut request, received_at).await;
    let shared_notes = call.notes.clone();
    let log_position = call.context.position.clone();
    let span = tracing::info_span!(
        "request",
        operation = route.operation_id,
        correlation_id = call.context.correlation_id
    );

    let permit = app.requests_in_flight.try_acquire();
    let is_admitted = permit.is_ok() || route.is_vital;
    let outcome = if is_admitted {
        let handling = timeout(HANDLER_TIMEOUT, handle(&route, call, &request, body));
        let handled = handling.instrument(span.clone()).await;
        handled.unwrap_or_else(|_| Err(took_too_long()))
    } else {
        Err(Problem::overloaded("too many requests at once"))
    };

    let notes = std::mem::take(&mut *shared_notes.lock());
    let mut extra_headers = headers_from(&notes);
    // What goes wrong after a commit, such as a missing ack, gets an entry of its own.
    let is_audited = notes.pending_audit.is_some_and(|pending| pending.settle()) && outcome.is_ok();
    if is_admitted && !is_audited {
        let created_id = outcome.as_ref().ok().and_then(created_id_in);
        let problem = outcome.as_ref().err();
        audit(&app, &route, notes.audit, created_id, problem).await;
    }
    if let Some(time) = server_time() {
        extra_headers.insert("retrace-time", time);
    }
    if !route.reads_only && outcome.is_ok() {
        let position = position_including(&app, log_position.load(Ordering::Relaxed)).await;
        extra_headers.insert("retrace-position", position.into());
    }

    let mut response = outcome.unwrap_or_else(IntoResponse::into_response);
    response.headers_mut().extend(extra_headers);
    span.in_scope(|| tracing::debug!(status = response.status().as_u16(), "answered"));
    record_metrics(&route, response.status(), started.elapsed());
    response
}

/// Gathers what is known before anything is checked, so that a refusal can be audited too.
async fn begin_call(
    app: &Arc<App>,
    route: &Route,
    request: &mut Parts,
    received_at: DateTime,
) -> Call {
    // A header that can't be used is refused later, once it is known who sent it.
    let correlation_id = match headers::short_text(&request.headers, headers::CORRELATION_ID) {
        Ok(Some(given)) => given,
        Ok(None) | Err(_) => uuid::Uuid::now_v7().to_string(),
    };
    let path = match Path::<HashMap<String, String>>::from_request_parts(request, &()).await {
        Ok(Path(segments)) => segments,
        Err(_) => HashMap::new(),
    };
    let call = Call {
        app: app.clone(),
        context: Context {
            correlation_id,
            received_at: Some(received_at),
            ..Context::default()
        },
        client_address: headers::client_address(request, app.config.behind_proxy),
        event_stream: headers::event_stream_request(&request.headers),
        principal: None,
        path,
        query: HashMap::new(),
        notes: SharedNotes::default(),
    };
    let entry = AuditEntry::of_request(route, &call);
    call.notes().audit = entry;
    call
}

async fn handle(route: &Route, mut call: Call, request: &Parts, body: Body) -> Result<Response> {
    if let Some(role) = route.role {
        require_role(role, route, &mut call, &request.headers).await?;
    }
    read_request_head(route, &mut call, request)?;

    let upload = upload::receive(body, route.body_limit).await?;
    let key = idempotency_key(route, &call, &request.headers)?;
    let response = match &route.endpoint.action {
        Action::OnFile(handler) => {
            call.context.idempotency = key.map(|key| key.for_bytes(request, &upload.bytes));
            prepare_audit(route, &mut call);
            handler(call, upload.bytes.clone())?
        }
        Action::OnJson(handler) => {
            let json = body::parse(&upload.bytes)?;
            note_body(&call, &json);
            prepare_audit(route, &mut call);
            call.context.idempotency = key.map(|key| key.for_json(request, &json));
            handler(call, json)?
        }
    };
    response.await
}

async fn require_role(
    role: Role,
    route: &Route,
    call: &mut Call,
    headers: &HeaderMap,
) -> Result<()> {
    let urgency = if route.is_vital {
        Urgency::Vital
    } else {
        Urgency::Ordinary
    };
    let token = headers::bearer_token(headers);
    let authenticated = call.app.authenticate(token, urgency).await;
    if authenticated.is_err()
        && let Some(user_id) = token.and_then(|token| call.app.tokens.holder_of(token))
    {
        call.notes().audit.note_void_token_of(user_id);
    }
    let principal = authenticated?;
    call.notes().audit.set_actor(&principal.user);

    if !principal.user.has(role) {
        return Err(Problem::forbidden(format!("this needs the {role} role")));
    }
    call.context.user = Some(principal.user.user_id);
    call.context.scope = principal.scope.clone();
    call.principal = Some(principal);
    Ok(())
}

/// Checks the headers, the path and the query.
fn read_request_head(route: &Route, call: &mut Call, request: &Parts) -> Result<()> {
    headers::short_text(&request.headers, headers::CORRELATION_ID)?;
    if call.path.values().any(|segment| segment.contains('\0')) {
        return Err(Problem::malformed("the path must not hold NUL"));
    }
    call.query = query::read(&route.params, request.uri.query().unwrap_or_default())?;

    if route.method != Method::GET
        && let Some(id) = call.path.get("id")
        && let Some(sequences) = headers::accepted_sequences(&request.headers)
    {
        call.context.if_match = Some(IfMatch {
            aggregate_id: id.clone(),
            sequences,
        });
    }
    Ok(())
}

fn idempotency_key(
    route: &Route,
    call: &Call,
    headers: &HeaderMap,
) -> Result<Option<IdempotencyKey>> {
    let key = headers::short_text(headers, headers::IDEMPOTENCY_KEY)?;
    match (key, call.context.user) {
        (Some(key), Some(user)) if !route.reads_only => Ok(Some(IdempotencyKey { user, key })),
        _ => Ok(None),
    }
}

/// A request that is refused is still found in the audit trail by the robot that it named.
fn note_body(call: &Call, body: &Value) {
    let mut notes = call.notes();
    if let Some(action) = body["action"].as_str() {
        notes.audit.note_asked_action(action);
    }
    if notes.audit.robot_id.is_none() {
        notes.audit.robot_id = body["robotId"].as_str().and_then(|id| id.parse().ok());
    }
}

/// A command's entry commits with it, so that no crash can leave one without the other.
fn prepare_audit(route: &Route, call: &mut Call) {
    if !route.reads_only {
        let pending = Arc::new(call.notes().audit.if_successful());
        call.notes().pending_audit = Some(pending.clone());
        call.context.audit = Some(pending);
    }
}

fn took_too_long() -> Problem {
    let detail = "the request took too long";
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "timeout", detail)
}

/// Every command is audited, and a read only when it is denied.
async fn audit(
    app: &App,
    route: &Route,
    mut entry: AuditEntry,
    created_id: Option<String>,
    problem: Option<&Problem>,
) {
    entry.target_id = entry.target_id.or(created_id);
    let is_denied = problem.is_some_and(|problem| entry.is_denied_access(problem));
    if !route.reads_only || is_denied {
        app.auditor.record(entry, problem).await;
    }
}

fn created_id_in(response: &Response) -> Option<String> {
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    let (_, id) = location.rsplit_once('/')?;
    Some(id.to_owned())
}

fn headers_from(notes: &Notes) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if let Ok(correlation_id) = HeaderValue::from_str(&notes.audit.correlation_id) {
        headers.insert("x-correlation-id", correlation_id);
    }
    if notes.is_zone_assumed {
        headers.insert("retrace-assumed-zone", HeaderValue::from_static("UTC"));
    }
    headers
}

/// Clients set the expiry of a jog by this clock, and not by their own.
fn server_time() -> Option<HeaderValue> {
    HeaderValue::from_str(&now().to_rfc3339_opts(SecondsFormat::Millis, true)).ok()
}

/// A position in the event log that includes a command. If the command wrote no event, and so
/// has no position of its own, the head of the log will do.
async fn position_including(app: &App, own_position: i64) -> i64 {
    if own_position > 0 {
        return own_position;
    }
    match app.fleet.log.head().await {
        Ok(head) => head.event_position,
        Err(_) => 0,
    }
}

fn record_metrics(route: &Route, status: StatusCode, duration: Duration) {
    let operation = &route.operation_id;
    metrics::histogram!("retrace_http_seconds", "operation" => operation.clone()).record(duration);
    metrics::counter!(
        "retrace_http_requests_total",
        "operation" => operation.clone(),
        "status" => status.as_str().to_owned()
    )
    .increment(1);
}
