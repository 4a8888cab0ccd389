//! The product's parts, wired up in the benchmark's own process.

use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_replay_tools::History;
use retrace_robot_link::{Credentials, Link};

use crate::harness::*;

const STREAM_REPLICAS: usize = 1;

/// Opens the log and the read models of a database.
pub(crate) async fn open(database_url: &str) -> History {
    let log = Log::open(database_url, retrace_domain::upcasters())
        .await
        .unwrap();
    let views = Views::open(log.clone(), retrace_robot_link::read)
        .await
        .unwrap();
    History { log, views }
}

/// Sets up a new database on these servers, and returns its log.
pub(crate) async fn spare_log(servers: &Servers) -> Log {
    let database_url = spare_database(&servers.database_url).await;
    open(&database_url).await.log
}

/// Connects a log to NATS, and creates the streams if they are not there.
pub(crate) async fn link(servers: &Servers, log: &Log) -> Link {
    let credentials = Credentials {
        url: servers.nats_urls.join(","),
        ..Credentials::default()
    };
    let has_bridge = false;
    Link::connect(log.clone(), &credentials, STREAM_REPLICAS, has_bridge)
        .await
        .unwrap()
}
