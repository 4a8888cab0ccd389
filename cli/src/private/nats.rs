//! A private NATS server.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::process::Command;

use super::{
    DataDir,
    process::{Server, find, has_argument, stop_leftover},
};

impl DataDir {
    /// Returns its URL.
    pub(crate) async fn start_nats(&mut self, listen: Option<SocketAddr>) -> Result<String> {
        let program = find("nats-server", ["/usr/sbin".into()]).context(
            "nats-server is not installed. Install it (Debian: apt-get install nats-server), or give --nats-url",
        )?;
        let (pid_file, config) = (self.folder.join("nats.pid"), self.folder.join("nats.conf"));
        stop_leftover(&pid_file, "NATS", |pid| has_argument(pid, &config)).await?;
        let (address, password) = self.endpoint("nats.url", listen)?;
        let settings = json!({
            "host": address.ip(),
            "port": address.port(),
            "pid_file": pid_file,
            "authorization": {"user": "retrace", "password": password},
            "jetstream": {"store_dir": self.folder.join("nats")},
        });
        self.write_private("nats.conf", &format!("{settings:#}"))?;
        let reachable = if address.ip().is_unspecified() {
            (Ipv4Addr::LOCALHOST, address.port()).into()
        } else {
            address
        };
        let url = format!("nats://retrace:{password}@{reachable}");
        self.write_private("nats.url", &url)?;
        self.servers.push(Server::spawn(
            "NATS",
            Command::new(program).arg("-c").arg(config),
            self.folder.join("nats.log"),
        )?);
        let server = self.servers.last_mut().context("no server")?;
        server
            .ready(async || tokio::net::TcpStream::connect(reachable).await.is_ok())
            .await?;
        Ok(url)
    }
}
