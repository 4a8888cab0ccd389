//! The steps of every request: admit, authenticate, authorise, read, handle, audit.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex, PoisonError, atomic::Ordering},
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, FromRequestParts, Path, Request},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::{MethodFilter, on},
};
use chrono::SecondsFormat;
use retrace_domain::DateTime;
use retrace_eventlog::now;
use retrace_workflows::{Context, Idempotency};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::timeout;
use tracing::Instrument;

use super::{Call, Problem, Result, Route, Routes, body, call::Notes, routes::Handler, upload};
use crate::App;

const HANDLER_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_HEADER: usize = 200;

impl Routes {
    pub(crate) fn into_router(self, app: &Arc<App>) -> Router {
        self.list
            .into_iter()
            .map(Arc::new)
            .fold(Router::new(), |router, route| {
                let (app, path) = (app.clone(), format!("/api/v1{}", route.path));
                let method =
                    MethodFilter::try_from(route.method.clone()).expect("a standard method");
                // On a task of its own, a command is carried through and audited even if its client hangs up.
                router.route(
                    &path,
                    on(method, move |request: Request| async move {
                        let served = tokio::spawn(serve(app, route, request, now())).await;
                        served.unwrap_or_else(|error| {
                            Problem::from(retrace_workflows::Error::Broken(error.to_string()))
                                .into_response()
                        })
                    }),
                )
            })
    }
}

fn header_text(headers: &HeaderMap, name: &str) -> Result<Option<String>> {
    let read = |value: &HeaderValue| {
        value
            .to_str()
            .ok()
            .filter(|text| (1..=MAX_HEADER).contains(&text.len()))
            .map(str::to_owned)
    };
    headers
        .get(name)
        .map(|value| {
            read(value).ok_or_else(|| {
                Problem::parameter(name, "must be 1 to 200 printable ASCII characters")
            })
        })
        .transpose()
}

async fn serve(
    app: Arc<App>,
    route: Arc<Route>,
    request: Request,
    received_at: DateTime,
) -> Response {
    let (started, (mut parts, body)) = (Instant::now(), request.into_parts());
    let given = header_text(&parts.headers, "X-Correlation-Id");
    let context = Context {
        correlation_id: given
            .as_ref()
            .ok()
            .cloned()
            .flatten()
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
        received_at: Some(received_at),
        ..Context::default()
    };
    let path = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &())
        .await
        .map(|path| path.0)
        .unwrap_or_default();
    let (notes, position) = (
        Arc::new(Mutex::new(Notes::default())),
        context.position.clone(),
    );
    let span = tracing::info_span!(
        "request",
        operation = route.name,
        correlation_id = context.correlation_id
    );
    let call = Call {
        app: app.clone(),
        client: client(&app, &parts),
        context,
        principal: None,
        path,
        query: HashMap::new(),
        notes: notes.clone(),
    };
    call.note(|notes| notes.audit.begin(&route, &call));

    let admitted = app.in_flight.clone().try_acquire_owned().ok();
    let handled = async {
        if admitted.is_none() && !route.is_vital {
            return Err(Problem::overloaded("too many requests at once"));
        }
        let timed = timeout(
            HANDLER_TIMEOUT,
            handle(&route, call, given.err(), &parts, body),
        )
        .await;
        timed.unwrap_or_else(|_| {
            Err(Problem::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "timeout",
                "the request took too long",
            ))
        })
    };
    let outcome = handled.instrument(span.clone()).await;

    let Notes {
        zone_assumed,
        audit,
    } = std::mem::take(&mut *notes.lock().unwrap_or_else(PoisonError::into_inner));
    let correlation_id = HeaderValue::from_str(&audit.correlation_id);
    let created = outcome.as_ref().map(|response| {
        Some(
            response
                .headers()
                .get(header::LOCATION)?
                .to_str()
                .ok()?
                .rsplit('/')
                .next()?
                .to_owned(),
        )
    });
    if admitted.is_some() || route.is_vital {
        app.auditor
            .conclude(&app.fleet.log, audit, route.reads_only, created)
            .await;
    }
    let is_command = !route.reads_only && outcome.is_ok();
    let mut response = outcome.unwrap_or_else(IntoResponse::into_response);
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if let Ok(id) = correlation_id {
        headers.insert("x-correlation-id", id);
    }
    if let Ok(time) = HeaderValue::from_str(&now().to_rfc3339_opts(SecondsFormat::Millis, true)) {
        headers.insert("retrace-time", time);
    }
    if zone_assumed {
        headers.insert("retrace-assumed-zone", HeaderValue::from_static("UTC"));
    }
    if is_command {
        let position = match position.load(Ordering::Relaxed) {
            0 => app
                .fleet
                .log
                .head()
                .await
                .map_or(0, |head| head.event_position),
            position => position,
        };
        headers.insert("retrace-position", position.into());
    }
    let status = response.status().as_u16();
    span.in_scope(|| tracing::debug!(status, "answered"));
    metrics::histogram!("retrace_http_seconds", "operation" => route.name.clone())
        .record(started.elapsed());
    metrics::counter!("retrace_http_requests_total", "operation" => route.name.clone(), "status" => status.to_string())
        .increment(1);
    response
}

fn client(app: &App, parts: &Parts) -> IpAddr {
    // Only the last address is the proxy's own word. The client can write the others.
    let forwarded = parts
        .headers
        .get_all("x-forwarded-for")
        .iter()
        .next_back()
        .filter(|_| app.config.behind_proxy)
        .and_then(|value| value.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
    forwarded
        .or(parts
            .extensions
            .get::<ConnectInfo<SocketAddr>>()
            .map(|peer| peer.ip()))
        .unwrap_or(IpAddr::from([0, 0, 0, 0]))
}

async fn handle(
    route: &Route,
    mut call: Call,
    bad_header: Option<Problem>,
    parts: &Parts,
    body: Body,
) -> Result<Response> {
    if let Some(role) = route.role {
        let principal = call
            .app
            .authenticate(crate::auth::bearer(&parts.headers), route.is_vital)
            .await?;
        call.note(|notes| notes.audit.by(&principal.user));
        if !principal.user.has(role) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "forbidden",
                format!("this needs the {role} role"),
            ));
        }
        (call.context.user, call.context.scope) =
            (Some(principal.user.user_id), principal.scope.clone());
        call.principal = Some(principal);
    }
    if let Some(problem) = bad_header {
        return Err(problem);
    }
    if call.path.values().any(|segment| segment.contains('\0')) {
        return Err(Problem::malformed("the path must not hold NUL"));
    }
    call.query = read_query(route, parts.uri.query().unwrap_or_default())?;
    if route.method != Method::GET {
        call.context.if_match = call.path.get("id").cloned().zip(if_match(&parts.headers));
    }

    let (bytes, _turn) = upload::read(body, route.body_limit).await?;
    let key = header_text(&parts.headers, "Idempotency-Key")?
        .zip(call.context.user)
        .filter(|_| !route.reads_only);
    let idempotency = |content: &(dyn Fn() -> Vec<u8> + Sync)| {
        key.map(|(key, user)| {
            let digest = Sha256::new()
                .chain_update(format!("{} {} ", parts.method, parts.uri))
                .chain_update(content())
                .finalize();
            Idempotency {
                key: format!("{user}:{key}"),
                fingerprint: digest.iter().map(|byte| format!("{byte:02x}")).collect(),
            }
        })
    };
    match &route.handler {
        Handler::File(handler) => {
            call.context.idempotency = idempotency(&|| bytes.to_vec());
            handler(call, bytes).await
        }
        Handler::Json(handler) => {
            let value = body::parse(&bytes)?;
            call.note(|notes| {
                notes.audit.robot_id = notes
                    .audit
                    .robot_id
                    .take()
                    .or(value["robotId"].as_str().and_then(|id| id.parse().ok()))
            });
            call.context.idempotency =
                idempotency(&|| without_password(&value).to_string().into_bytes());
            handler(call, value).await
        }
    }
}

/// A fast hash of a password must not be stored.
fn without_password(value: &Value) -> Value {
    value.as_object().map_or_else(
        || value.clone(),
        |object| {
            object
                .iter()
                .filter(|(key, _)| *key != "password")
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        },
    )
}

/// The sequences that `If-Match` accepts, unless it accepts any.
fn if_match(headers: &HeaderMap) -> Option<Vec<i64>> {
    let tags = String::from_utf8_lossy(headers.get(header::IF_MATCH)?.as_bytes());
    (tags.trim() != "*").then(|| {
        tags.split(',')
            .filter_map(|tag| {
                tag.trim()
                    .trim_start_matches("W/")
                    .trim_matches('"')
                    .parse()
                    .ok()
            })
            .collect()
    })
}

fn read_query(route: &Route, query: &str) -> Result<HashMap<String, String>> {
    let mut read = HashMap::new();
    for (name, value) in
        url::form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty())
    {
        let Some(param) = route.params.iter().find(|param| param.name == name) else {
            let known: Vec<&str> = route.params.iter().map(|param| param.name).collect();
            return Err(Problem::parameter(
                &name.replace('\0', ""),
                format!("unknown parameter; this route takes [{}]", known.join(", ")),
            ));
        };
        if value.contains('\0') {
            return Err(Problem::parameter(param.name, "must not hold NUL"));
        }
        // A choice of words may be a list of them, and so may be given twice.
        let spell = |given: &str| {
            param
                .words
                .iter()
                .find(|word| word.eq_ignore_ascii_case(given.trim()))
                .copied()
        };
        let value = match param.words {
            [] => value.into_owned(),
            words => value
                .split(',')
                .map(spell)
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| {
                    Problem::parameter(param.name, format!("expected one of {}", words.join(", ")))
                })?
                .join(","),
        };
        match read.insert(param.name.to_owned(), value) {
            Some(earlier) if !param.words.is_empty() => read
                .entry(param.name.to_owned())
                .or_default()
                .push_str(&format!(",{earlier}")),
            Some(_) => return Err(Problem::parameter(param.name, "is given twice")),
            None => {}
        }
    }
    Ok(read)
}
