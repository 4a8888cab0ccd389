//! REST, the SignalR hub, authentication and OpenAPI. Translates and authorises; decides nothing.

mod alert;
mod audit;
mod auth;
mod history;
mod http;
mod hub;
mod map;
mod mission;
mod ops;
mod replay;
mod resource;
mod robot;
mod site;
mod task;
mod teach;
mod traffic;
mod user;

use std::{sync::Arc, time::Duration};

use retrace_replay_tools::History;
use retrace_workflows::Fleet;
use tokio::sync::{Semaphore, watch};

pub use audit::audit_shell;
pub use auth::Tokens;

/// Requests beyond this many at once get 503, which bounds memory.
const MAX_IN_FLIGHT: usize = 1024;

pub struct Config {
    pub token_lifetime: Duration,
    pub cors_origins: Vec<String>,
    /// Take the client's address from `X-Forwarded-For`.
    pub behind_proxy: bool,
    /// Renders the Prometheus page.
    pub metrics: Box<dyn Fn() -> String + Send + Sync>,
    /// Turns true when the node begins to shut down.
    pub stopping: watch::Receiver<bool>,
}

struct App {
    fleet: Fleet,
    history: History,
    config: Config,
    tokens: Tokens,
    logins: auth::Throttle,
    auditor: audit::Auditor,
    hub: hub::Hub,
    in_flight: Arc<Semaphore>,
}

fn routes() -> http::Routes {
    let mut routes = http::Routes::default();
    for add in [
        auth::routes,
        user::routes,
        mission::routes,
        teach::routes,
        task::routes,
        map::routes,
        traffic::routes,
        robot::routes,
        alert::routes,
        history::routes,
        replay::routes,
        audit::routes,
        ops::routes,
    ] {
        add(&mut routes);
    }
    routes
}

/// The OpenAPI document, generated from the routes and their types.
pub fn openapi() -> serde_json::Value {
    routes().document()
}

/// Serve it with `ConnectInfo<SocketAddr>`.
pub async fn router(fleet: Fleet, config: Config) -> retrace_workflows::Result<axum::Router> {
    let app = Arc::new(App {
        history: History {
            log: fleet.log.clone(),
            views: fleet.views.clone(),
        },
        tokens: Tokens::load(&fleet.log).await?,
        logins: auth::Throttle::default(),
        auditor: audit::Auditor::default(),
        hub: hub::Hub::default(),
        in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
        fleet,
        config,
    });
    tokio::spawn(hub::relay(app.clone(), app.fleet.log.head().await?));
    Ok(site::assemble(app, routes()))
}
