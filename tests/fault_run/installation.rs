//! Two nodes and their servers, set up so that each part can be made to fail.

use super::proxy::Proxy;
use crate::harness::*;

/// The nodes come first, so that they are stopped first.
pub(super) struct Installation {
    pub(super) hosts: [Host; 2],
    pub(super) servers: Servers,
    pub(super) broker: Mosquitto,
}

/// A node with its own clock, and its own links to the servers.
pub(super) struct Host {
    pub(super) node: Node,
    pub(super) clock: Clock,
    pub(super) link_to_postgres: Proxy,
    pub(super) link_to_nats: Proxy,
}

impl Installation {
    pub(super) async fn start(nats_servers: usize) -> Self {
        let servers = Servers::start(nats_servers).await;
        let broker = Mosquitto::start().await;
        let first = Host::start(&servers, &broker).await;
        let second = Host::start(&servers, &broker).await;
        Self {
            hosts: [first, second],
            servers,
            broker,
        }
    }

    /// For setting up and for checking, while nothing is broken.
    pub(super) fn node(&self) -> &Node {
        &self.hosts[0].node
    }

    pub(super) fn apis(&self) -> [Api; 2] {
        self.hosts.each_ref().map(|host| host.node.api.clone())
    }
}

impl Host {
    async fn start(servers: &Servers, broker: &Mosquitto) -> Self {
        let clock = Clock::in_folder(servers.folder.path());
        let link_to_postgres = Proxy::to(std::slice::from_ref(&servers.database_url)).await;
        let link_to_nats = Proxy::to(&servers.nats_urls).await;
        let flags = [
            format!("--database-url={}", link_to_postgres.url),
            format!("--nats-url={}", link_to_nats.url),
            format!("--nats-replicas={}", servers.nats_urls.len()),
            format!("--mqtt-url={}", broker.url()),
            "--webhook-allow=127.0.0.1".to_owned(),
        ];
        let flags = flags.each_ref().map(String::as_str);
        let folder = servers.folder.clone();
        Self {
            node: Node::in_environment(folder, "serve", &flags, clock.environment()).await,
            clock,
            link_to_postgres,
            link_to_nats,
        }
    }
}
