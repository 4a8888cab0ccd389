//! Wires a node together, and runs it until it is told to stop.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use metrics_exporter_prometheus::PrometheusBuilder;
use retrace_robot_link::Link;
use retrace_workflows::{Fleet, user::generate_secret};
use tokio::{net::TcpListener, sync::watch, task::JoinSet, time::timeout};

use crate::{
    args::ServeArgs,
    demo::{self, DemoArgs},
    output::say,
    private::DataDir,
};

/// How long requests that are under way may take to finish.
const GRACE: Duration = Duration::from_secs(10);
const BUCKETS_SECONDS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0];

pub(crate) async fn run(args: ServeArgs, demo: Option<DemoArgs>) -> Result<()> {
    let stopped = crate::stop_signal()?;
    let listener = TcpListener::bind(args.listen).await.with_context(|| {
        format!(
            "can't listen on {}; choose another address with --listen",
            args.listen
        )
    })?;
    let mut private = None;
    if args.location.database_url().is_none() || args.nats.url().is_none() {
        let folder = args.location.data_dir()?;
        private = Some(
            DataDir::try_claim(&folder)?
                .with_context(|| format!("another retrace is using {}", folder.display()))?,
        );
    }
    let outcome = node(&args, demo, listener, private.as_mut(), stopped).await;
    if let Some(private) = private {
        private.stop().await;
    }
    outcome
}

async fn node(
    args: &ServeArgs,
    demo: Option<DemoArgs>,
    listener: TcpListener,
    mut private: Option<&mut DataDir>,
    stopped: impl Future<Output = ()>,
) -> Result<()> {
    let (mut database_url, mut nats_url) = (args.location.database_url(), args.nats.url());
    if let Some(private) = &mut private {
        if nats_url.is_none() {
            nats_url = Some(private.start_nats(args.nats_listen).await?);
        }
        if database_url.is_none() {
            database_url = Some(private.start_postgres().await?);
        }
    }
    let metrics = PrometheusBuilder::new()
        .set_buckets(&BUCKETS_SECONDS)?
        .install_recorder()?;
    let (history, credentials) = (
        crate::store::open(&database_url.unwrap_or_default()).await?,
        args.nats.credentials(nats_url.unwrap_or_default()),
    );
    let link = Link::connect(history.log.clone(), &credentials, args.nats_replicas.into()).await?;
    let fleet = Fleet::new(history.log, history.views, link, args.control_settings());

    let password = args
        .admin_password
        .clone()
        .unwrap_or_else(|| generate_secret(20));
    let is_new = fleet
        .users
        .ensure_admin(&password)
        .await
        .context("can't set the password of admin")?;
    let login = match (is_new, &args.admin_password) {
        (true, None) => format!("Log in as admin with the password {password} (it is shown only this once)"),
        (true, Some(_)) => "Log in as admin with the password that you gave".into(),
        (false, _) => {
            "Log in as admin with the password from the first start. `retrace user reset-password admin` sets a new one"
                .into()
        }
    };

    let (stopping, is_stopping) = watch::channel(false);
    let upkeep = metrics.clone();
    let config = retrace_api::Config {
        token_lifetime: args.token_lifetime.to_std()?,
        cors_origins: args.cors_origin.clone(),
        behind_proxy: args.behind_proxy,
        console: retrace_api::ConsoleFiles {
            page: retrace_console::PAGE,
            script: retrace_console::SCRIPT,
            style: retrace_console::STYLE,
        },
        metrics: Box::new(move || metrics.render()),
        stopping: is_stopping.clone(),
    };
    let (router, url) = (
        retrace_api::router(fleet.clone(), config).await?,
        format!("http://{}", listener.local_addr()?),
    );
    let mut jobs = JoinSet::new();
    jobs.spawn({
        let views = fleet.views.clone();
        async move { views.run().await }
    });
    jobs.spawn({
        let fleet = fleet.clone();
        let telemetry_retention = args.telemetry_retention;
        async move {
            if let Err(error) = retrace_control::lead(fleet, telemetry_retention).await {
                tracing::error!(%error, "fleet control has ended");
            }
        }
    });
    jobs.spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            upkeep.run_upkeep();
        }
    });
    jobs.spawn(crate::simulator::run(fleet.clone(), credentials.clone()));
    jobs.spawn(crate::starting_places::answer_requests(
        fleet.clone(),
        credentials.clone(),
    ));
    let server = axum::serve(
        listener.tap_io(|stream| drop(stream.set_nodelay(true))),
        router.into_make_service_with_connect_info::<SocketAddr>(),
    );
    let server = tokio::spawn(
        server
            .with_graceful_shutdown(async move {
                drop(is_stopping.clone().wait_for(|stopping| *stopping).await)
            })
            .into_future(),
    );

    let announce = || say(format_args!("Retrace is serving at {url}\n{login}"));
    let work = async {
        if let Some(demo) = demo {
            return demo::run(demo, &fleet, &credentials, &url, announce).await;
        }
        announce()?;
        std::future::pending().await
    };
    let outcome = tokio::select! {
        () = stopped => Ok(()),
        outcome = work => outcome,
        error = async { match private { Some(private) => private.failure().await, None => std::future::pending().await } } => Err(error),
        ended = jobs.join_next() => Err(anyhow::anyhow!("a background job ended: {ended:?}")),
    };
    stopping.send_replace(true);
    let _ = timeout(GRACE, server).await;
    jobs.shutdown().await;
    outcome
}
