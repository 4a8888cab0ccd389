//! REST, the SignalR hub, the feed and its webhooks, authentication and OpenAPI. It translates and
//! authorises, and decides nothing.
//!
//! Each feature has a module with its routes, its handlers, and its request and response types.
//! What they share is in `http` and `resource`.

mod alert;
mod audit;
mod auth;
mod device;
mod execution;
mod feed;
mod fleet_summary;
mod health;
mod history;
mod http;
mod hub;
mod map;
mod mission;
mod ops;
mod proof;
mod replay;
mod report;
mod resource;
mod robot;
mod route;
mod router;
mod schedule;
mod sim;
mod study;
mod task;
mod teach;
mod traffic;
mod user;
mod vantage;
mod webhook;

use std::{path::PathBuf, sync::Arc, time::Duration};

use retrace_replay_tools::History;
use retrace_workflows::Fleet;
use tokio::sync::{Semaphore, watch};

pub use audit::audit_shell;
pub use auth::{IssuedToken, Tokens};

/// Requests beyond this many at once get 503, which bounds memory.
const MAX_REQUESTS_IN_FLIGHT: usize = 1024;
const MAX_FEED_STREAMS: usize = 256;

pub struct Config {
    pub token_lifetime: Duration,
    pub cors_origins: Vec<String>,
    /// Take the client's address from `X-Forwarded-For`.
    pub behind_proxy: bool,
    /// The hosts that webhooks may go to. With none, they may go anywhere.
    pub webhook_hosts: Vec<String>,
    /// The file of the key that signs checkpoints.
    pub signing_key: PathBuf,
    pub console: ConsoleFiles,
    /// Renders the Prometheus page.
    pub metrics: Box<dyn Fn() -> String + Send + Sync>,
    /// Turns true when the node begins to shut down.
    pub stopping: watch::Receiver<bool>,
}

/// The built console, which is served at the root.
pub struct ConsoleFiles {
    pub page: &'static str,
    pub script: &'static str,
    pub style: &'static str,
}

/// What all requests and hub connections of a node share.
struct App {
    fleet: Fleet,
    history: History,
    config: Config,
    tokens: Tokens,
    known_keys: auth::KnownKeys,
    remembered_scopes: auth::RememberedScopes,
    login_throttle: auth::LoginThrottle,
    auditor: audit::Auditor,
    hub: hub::Hub,
    requests_in_flight: Semaphore,
    feed_streams: Arc<Semaphore>,
}

fn all_routes() -> http::Routes {
    let mut routes = http::Routes::default();
    alert::add_routes(&mut routes);
    audit::add_routes(&mut routes);
    auth::add_routes(&mut routes);
    device::add_routes(&mut routes);
    execution::add_routes(&mut routes);
    feed::add_routes(&mut routes);
    fleet_summary::add_routes(&mut routes);
    history::add_routes(&mut routes);
    map::add_routes(&mut routes);
    mission::add_routes(&mut routes);
    ops::add_routes(&mut routes);
    proof::add_routes(&mut routes);
    replay::add_routes(&mut routes);
    report::add_routes(&mut routes);
    robot::add_routes(&mut routes);
    route::add_routes(&mut routes);
    schedule::add_routes(&mut routes);
    sim::add_routes(&mut routes);
    study::add_routes(&mut routes);
    task::add_routes(&mut routes);
    teach::add_routes(&mut routes);
    traffic::add_routes(&mut routes);
    user::add_routes(&mut routes);
    webhook::add_routes(&mut routes);
    routes
}

/// The OpenAPI document, generated from the routes and their types.
pub fn openapi() -> serde_json::Value {
    all_routes().openapi_document()
}

/// All that a node serves over HTTP. Serve it with `ConnectInfo<SocketAddr>`.
pub async fn router(fleet: Fleet, config: Config) -> retrace_workflows::Result<axum::Router> {
    let tokens = Tokens::load(&fleet.log).await?;
    let head = fleet.log.head().await?;
    let app = Arc::new(App {
        history: History {
            log: fleet.log.clone(),
            views: fleet.views.clone(),
        },
        tokens,
        known_keys: auth::KnownKeys::default(),
        remembered_scopes: auth::RememberedScopes::default(),
        login_throttle: auth::LoginThrottle::default(),
        auditor: audit::Auditor::new(fleet.log.clone()),
        hub: hub::Hub::default(),
        requests_in_flight: Semaphore::new(MAX_REQUESTS_IN_FLIGHT),
        feed_streams: Arc::new(Semaphore::new(MAX_FEED_STREAMS)),
        fleet,
        config,
    });
    tokio::spawn(hub::relay_changes(app.clone(), head));
    tokio::spawn(webhook::deliver_all(app.clone()));
    Ok(router::assemble(app, all_routes()))
}
