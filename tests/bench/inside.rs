//! The product's parts, wired up in this process, and a client that is cheap enough to put load on a node.

use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_replay_tools::History;
use retrace_robot_link::{Credentials, Link};

use crate::harness::*;

pub(crate) async fn open(database_url: &str) -> History {
    let log = Log::open(database_url, retrace_domain::upcasters())
        .await
        .unwrap();
    History {
        views: Views::open(log.clone(), retrace_robot_link::read)
            .await
            .unwrap(),
        log,
    }
}

pub(crate) async fn link(servers: &Servers, log: &Log) -> Link {
    let credentials = Credentials {
        url: servers.nats_urls.join(","),
        ..Credentials::default()
    };
    Link::connect(log.clone(), &credentials, 1).await.unwrap()
}

/// Unlike the tests' own, it keeps its connections.
pub(crate) fn client_of(node: &Node) -> Api {
    Api {
        http: reqwest::Client::builder().no_proxy().build().unwrap(),
        ..node.api.clone()
    }
}
