//! The SignalR hub. Each node follows the logs and NATS itself, so a client sees what happens on any node.

mod connection;
mod fleet_snapshot;
mod groups;
mod playback;
mod relay;
mod wire;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{RawQuery, State, WebSocketUpgrade, ws::rejection::WebSocketUpgradeRejection},
    http::HeaderMap,
    response::Response,
    routing::{get, post},
};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, broadcast};

use crate::{
    App,
    audit::Entry,
    auth::{Principal, bearer},
    http::{Problem, Result},
};
pub(crate) use relay::relay;

/// A client that is this many changes behind is closed.
const BACKLOG: usize = 4096;
const MAX_CONNECTIONS: usize = 5000;
const MAX_INCOMING: usize = 32 << 10;

pub(crate) struct Hub {
    changes: broadcast::Sender<Arc<relay::Change>>,
    seats: Arc<Semaphore>,
    fleet_snapshots: fleet_snapshot::FleetSnapshots,
}

impl Default for Hub {
    fn default() -> Self {
        Self {
            changes: broadcast::Sender::new(BACKLOG),
            seats: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            fleet_snapshots: fleet_snapshot::FleetSnapshots::default(),
        }
    }
}

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/hubs/realtime/negotiate", post(negotiate))
        .route("/hubs/realtime", get(connect))
}

/// A browser can't set a header on a WebSocket, so the token may be in the URL. URLs are never logged.
async fn admit(app: &App, headers: &HeaderMap, query: Option<String>) -> Result<Principal> {
    let query = query.unwrap_or_default();
    let in_url = url::form_urlencoded::parse(query.as_bytes())
        .find(|(name, _)| name == "access_token")
        .map(|(_, token)| token);
    let outcome = app
        .authenticate(bearer(headers).or(in_url.as_deref()), false)
        .await;
    if let Err(problem) = &outcome {
        app.auditor
            .record(&app.fleet.log, Entry::hub("connect", None), Some(problem))
            .await;
    }
    outcome
}

/// Keeps no state, so the WebSocket may go to another node.
async fn negotiate(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Json<Value>> {
    admit(&app, &headers, query).await?;
    let (id, transports) = (
        uuid::Uuid::now_v7().simple().to_string(),
        json!([{"transport": "WebSockets", "transferFormats": ["Text"]}]),
    );
    Ok(Json(
        json!({"negotiateVersion": 1, "connectionId": id, "connectionToken": id, "availableTransports": transports}),
    ))
}

async fn connect(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    // Before the user is looked up, so that no change to them can slip in between.
    let changes = app.hub.changes.subscribe();
    let principal = admit(&app, &headers, query).await?;
    let upgrade = upgrade.map_err(|_| Problem::malformed("the hub speaks WebSockets only"))?;
    let seat = app
        .hub
        .seats
        .clone()
        .try_acquire_owned()
        .map_err(|_| Problem::overloaded("too many hub connections"))?;
    Ok(upgrade
        .max_message_size(MAX_INCOMING)
        .read_buffer_size(4096)
        .on_upgrade(async move |socket| {
            metrics::gauge!("retrace_hub_connections").increment(1);
            connection::serve(app, socket, principal, changes).await;
            metrics::gauge!("retrace_hub_connections").decrement(1);
            drop(seat);
        }))
}
