//! A node's HTTP server, which serves the API and the console.

use std::{net::SocketAddr, time::Duration};

use anyhow::Result;
use axum::{Router, serve::ListenerExt};
use metrics_exporter_prometheus::PrometheusHandle;
use retrace_api::{Config, ConsoleFiles};
use retrace_workflows::Fleet;
use tokio::{io, net::TcpListener, sync::watch, task::JoinHandle, time::timeout};

use super::args::NodeArgs;

/// How long requests that are under way may take to finish.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// A server that is ready, and takes no requests yet.
pub(super) struct HttpServer {
    listener: TcpListener,
    router: Router,
    /// Turns true when the node stops. The API watches it too.
    stopping: watch::Sender<bool>,
}

impl HttpServer {
    pub(super) async fn new(
        args: &NodeArgs,
        fleet: &Fleet,
        metrics: PrometheusHandle,
        listener: TcpListener,
    ) -> Result<Self> {
        let stopping = watch::Sender::new(false);
        let config = Config {
            token_lifetime: args.token_lifetime.to_std()?,
            cors_origins: args.cors_origin.clone(),
            behind_proxy: args.behind_proxy,
            webhook_hosts: args.webhook_allow.clone(),
            signing_key: args.signing_key_file()?,
            console: ConsoleFiles {
                page: retrace_console::PAGE,
                script: retrace_console::SCRIPT,
                style: retrace_console::STYLE,
            },
            metrics: Box::new(move || metrics.render()),
            stopping: stopping.subscribe(),
        };
        let router = retrace_api::router(fleet.clone(), config).await?;
        Ok(Self {
            listener,
            router,
            stopping,
        })
    }

    pub(super) fn url(&self) -> Result<String> {
        let address = self.listener.local_addr()?;
        Ok(format!("http://{address}"))
    }

    pub(super) fn start(self) -> RunningHttpServer {
        let listener = self.listener.tap_io(|stream| {
            // A connection that refuses this is only slower.
            let _ = stream.set_nodelay(true);
        });
        let service = self
            .router
            .into_make_service_with_connect_info::<SocketAddr>();

        let mut stopping = self.stopping.subscribe();
        let stop_requested = async move {
            let _ = stopping.wait_for(|&is_stopping| is_stopping).await;
        };
        let server = axum::serve(listener, service).with_graceful_shutdown(stop_requested);

        RunningHttpServer {
            task: tokio::spawn(server.into_future()),
            stopping: self.stopping,
        }
    }
}

pub(super) struct RunningHttpServer {
    task: JoinHandle<io::Result<()>>,
    stopping: watch::Sender<bool>,
}

impl RunningHttpServer {
    pub(super) async fn stop(self) {
        self.stopping.send_replace(true);
        let _ = timeout(SHUTDOWN_GRACE, self.task).await;
    }
}
