//! The SignalR hub. Each node follows the logs and NATS itself, so a client sees what happens on
//! any node.
//!
//! One relay turns the logs into changes and broadcasts them. Each connection passes on those
//! that concern the groups that its client has joined.

mod change;
mod close_reason;
mod connection;
mod fleet_snapshot;
mod group;
mod playback;
mod protocol;
mod relay;
mod subscriptions;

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
    audit::AuditEntry,
    auth::{Principal, Urgency},
    http::{Problem, Result, bearer_token},
};
use change::Change;
use connection::Packing;
use fleet_snapshot::FleetSnapshots;
pub(crate) use relay::relay_changes;

/// A client that is this many changes behind is closed.
const MAX_BACKLOG: usize = 4096;
const MAX_CONNECTIONS: usize = 5000;
/// Clients send little, and the default would cost far more memory for each of them.
const READ_BUFFER_BYTES: usize = 4096;

pub(crate) struct Hub {
    changes: broadcast::Sender<Arc<Change>>,
    connection_permits: Arc<Semaphore>,
    fleet_snapshots: FleetSnapshots,
}

impl Default for Hub {
    fn default() -> Self {
        Self {
            changes: broadcast::Sender::new(MAX_BACKLOG),
            connection_permits: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            fleet_snapshots: FleetSnapshots::default(),
        }
    }
}

impl Hub {
    fn has_clients(&self) -> bool {
        self.changes.receiver_count() > 0
    }

    fn broadcast(&self, change: Change) {
        // It fails only when the last client has just left.
        let _ = self.changes.send(Arc::new(change));
    }
}

pub(crate) fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/hubs/realtime/negotiate", post(negotiate))
        .route("/hubs/realtime", get(connect))
}

/// Keeps no state, so the WebSocket may go to another node.
async fn negotiate(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Json<Value>> {
    authenticate(&app, &headers, query).await?;
    let id = uuid::Uuid::now_v7().simple().to_string();
    Ok(Json(json!({
        "negotiateVersion": 1,
        "connectionId": id,
        "connectionToken": id,
        "availableTransports": [{"transport": "WebSockets", "transferFormats": ["Text"]}],
    })))
}

async fn connect(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    // This comes before the user is looked up, so that no change to them can slip in between.
    let changes = app.hub.changes.subscribe();
    let packing = match parameter_in(query.as_deref(), "packed").as_deref() {
        Some("true") => Packing::ManyFrames,
        Some(_) | None => Packing::OneFrame,
    };
    let principal = authenticate(&app, &headers, query).await?;
    let Ok(upgrade) = upgrade else {
        return Err(Problem::malformed("the hub speaks WebSockets only"));
    };
    let Ok(permit) = app.hub.connection_permits.clone().try_acquire_owned() else {
        return Err(Problem::overloaded("too many hub connections"));
    };

    let upgrade = upgrade
        .max_message_size(protocol::MAX_INCOMING_BYTES)
        .read_buffer_size(READ_BUFFER_BYTES);
    Ok(upgrade.on_upgrade(async move |socket| {
        let open_connections = metrics::gauge!("retrace_hub_connections");
        open_connections.increment(1);
        connection::serve(app, socket, principal, changes, packing).await;
        open_connections.decrement(1);
        drop(permit);
    }))
}

async fn authenticate(app: &App, headers: &HeaderMap, query: Option<String>) -> Result<Principal> {
    // A browser can't set a header on a WebSocket, so the token may be in the URL. URLs are never
    // logged.
    let in_url = parameter_in(query.as_deref(), "access_token");
    let token = bearer_token(headers).or(in_url.as_deref());
    let outcome = app.authenticate(token, Urgency::Ordinary).await;
    if let Err(problem) = &outcome {
        let entry = AuditEntry::of_hub_method("connect");
        app.auditor.record(entry, Some(problem)).await;
    }
    outcome
}

fn parameter_in(query: Option<&str>, wanted: &str) -> Option<String> {
    let mut parameters = url::form_urlencoded::parse(query?.as_bytes());
    let (_, value) = parameters.find(|(name, _)| name == wanted)?;
    Some(value.into_owned())
}
