//! Wires a node together, and runs it until it is told to stop.

mod args;
mod http;
mod jobs;
mod metrics;
mod simulator;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::LocalBoxFuture;
use retrace_control::StorageLimits;
use retrace_eventlog::{Check, Log, SigningKey, Verdict};
use retrace_robot_link::{Credentials, Link, MqttBridge};
use retrace_workflows::{Fleet, user::generate_secret};
use tokio::net::TcpListener;

use crate::{
    output::print_line,
    proof::CheckpointFolder,
    servers::{Endpoints, Servers},
    signals::StopSignals,
    store,
};
use http::HttpServer;

pub(crate) use args::NodeArgs;

const ADMIN_PASSWORD_LENGTH: usize = 20;

/// A node that is serving.
pub(crate) struct Node {
    pub(crate) fleet: Fleet,
    pub(crate) credentials: Credentials,
    pub(crate) mqtt: Option<MqttBridge>,
    /// Where HTTP listens.
    pub(crate) url: String,
    login_hint: String,
}

impl Node {
    /// Tells the user where the node is, and how to log in.
    pub(crate) fn announce(&self) -> Result<()> {
        print_line(format_args!(
            "Retrace is serving at {}\n{}",
            self.url, self.login_hint
        ))
    }
}

/// What a command does while its node serves. The node stops when that ends.
pub(crate) type Foreground = Box<dyn FnOnce(Node) -> LocalBoxFuture<'static, Result<()>>>;

pub(crate) async fn run(args: &NodeArgs, foreground: Foreground) -> Result<()> {
    let stop_signals = StopSignals::listen()?;
    let listener = TcpListener::bind(args.listen).await.with_context(|| {
        format!(
            "can't listen on {}; choose another address with --listen",
            args.listen
        )
    })?;

    let mut servers = Servers::claim(&args.servers)?;
    let outcome = serve(args, &mut servers, listener, stop_signals, foreground).await;
    servers.stop().await;
    outcome
}

async fn serve(
    args: &NodeArgs,
    servers: &mut Servers,
    listener: TcpListener,
    mut stop_signals: StopSignals,
    foreground: Foreground,
) -> Result<()> {
    let endpoints = servers.start(&args.servers).await?;
    require_fit_servers(&endpoints.check(&args.servers).await)?;
    let metrics = metrics::install()?;

    let fleet = connect(args, &endpoints).await?;
    let login_hint = ensure_admin(&fleet, args.admin_password.as_deref()).await?;

    let checkpoints = begin_checkpoints(args, &fleet.log).await?;

    let http_server = HttpServer::new(args, &fleet, metrics.clone(), listener).await?;
    let url = http_server.url()?;
    let limits = StorageLimits {
        telemetry_retention: args.telemetry_retention,
        telemetry_max_size: args.telemetry_max_size,
        disk: endpoints.disk,
    };
    let mut jobs = jobs::start(
        &fleet,
        &endpoints.nats,
        endpoints.mqtt.clone(),
        metrics,
        limits,
    );
    if let Some(checkpoints) = checkpoints {
        jobs.spawn(checkpoints.write_every_hour(fleet.log.clone()));
    }
    let http_server = http_server.start();

    let log = fleet.log.clone();
    let node = Node {
        fleet,
        credentials: endpoints.nats,
        mqtt: endpoints.mqtt,
        url,
        login_hint,
    };
    let outcome = tokio::select! {
        () = stop_signals.received() => Ok(()),
        outcome = foreground(node) => outcome,
        error = servers.failure() => Err(error),
        ended = jobs.join_next() => Err(anyhow!("a background job ended: {ended:?}")),
    };

    http_server.stop().await;
    jobs.shutdown().await;
    log.close();
    outcome
}

/// Logs the warnings, and fails with the problems.
fn require_fit_servers(checks: &[Check]) -> Result<()> {
    let mut problems = Vec::new();
    for check in checks {
        match check.verdict {
            Verdict::Ok => {}
            Verdict::Warning => tracing::warn!("{check}"),
            Verdict::Problem => problems.push(check.to_string()),
        }
    }
    ensure!(problems.is_empty(), problems.join("\n"));
    Ok(())
}

async fn connect(args: &NodeArgs, endpoints: &Endpoints) -> Result<Fleet> {
    let history = store::open(&endpoints.database_url).await?;
    let replicas = args.servers.nats_replicas.into();
    let has_bridge = endpoints.mqtt.is_some();
    let link = Link::connect(history.log.clone(), &endpoints.nats, replicas, has_bridge).await?;
    let settings = args.control_settings();
    Ok(Fleet::new(history.log, history.views, link, settings))
}

/// A key that can't be read, or a folder that can't be written, stops the start. With neither flag,
/// no key is made until a checkpoint is asked for.
async fn begin_checkpoints(args: &NodeArgs, log: &Log) -> Result<Option<CheckpointFolder>> {
    if !args.signing.is_given() && args.checkpoint_dir.is_none() {
        return Ok(None);
    }
    let key = SigningKey::open(&args.signing_key_file()?)?;
    let Some(folder) = args.checkpoint_dir.clone() else {
        return Ok(None);
    };
    let checkpoints = CheckpointFolder { folder, key };
    checkpoints.write_checkpoint(log).await?;
    Ok(Some(checkpoints))
}

/// Gives `admin` a password on the first start. Returns the sentence that says how to log in.
async fn ensure_admin(fleet: &Fleet, given_password: Option<&str>) -> Result<String> {
    let password = match given_password {
        Some(password) => password.to_owned(),
        None => generate_secret(ADMIN_PASSWORD_LENGTH),
    };
    let is_first_start = fleet
        .users
        .ensure_admin(&password)
        .await
        .context("can't set the password of admin")?;

    let which_password = if !is_first_start {
        "from the first start. `retrace user reset-password admin` sets a new one".to_owned()
    } else if given_password.is_some() {
        "that you gave".to_owned()
    } else {
        format!("{password} (it is shown only this once)")
    };
    Ok(format!(
        "Log in as admin with the password {which_password}"
    ))
}
