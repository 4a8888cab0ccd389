//! A private NATS server.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::{net::TcpStream, process::Command};

use super::{
    data_dir::{DataDir, Endpoint},
    process::{Server, find_program, stop_leftover},
};

const NAME: &str = "NATS";
const CONFIG_FILE: &str = "nats.conf";
const URL_FILE: &str = "nats.url";

impl DataDir {
    /// Returns the server's URL once it takes connections.
    pub(crate) async fn start_nats(&mut self, listen: Option<SocketAddr>) -> Result<String> {
        let program = find_program("nats-server", vec!["/usr/sbin".into()]).context(
            "nats-server is not installed. \
             Install it (Debian: apt-get install nats-server), or give --nats-url",
        )?;
        let pid_file = self.folder.join("nats.pid");
        let config_file = self.folder.join(CONFIG_FILE);
        stop_leftover(NAME, &pid_file, &config_file).await?;

        let Endpoint { address, password } = self.choose_endpoint(URL_FILE, listen)?;
        let config = json!({
            "host": address.ip(),
            "port": address.port(),
            "pid_file": pid_file,
            "authorization": {"user": "retrace", "password": password},
            "jetstream": {"store_dir": self.folder.join("nats")},
        });
        self.write_secret(CONFIG_FILE, &format!("{config:#}"))?;

        let client_address = client_address(address);
        let url = format!("nats://retrace:{password}@{client_address}");
        self.write_secret(URL_FILE, &url)?;

        let mut command = Command::new(program);
        command.arg("-c").arg(config_file);
        let server = Server::spawn(NAME, &mut command, self.folder.join("nats.log"))?;
        self.adopt(server)
            .wait_until_ready(async || TcpStream::connect(client_address).await.is_ok())
            .await?;
        Ok(url)
    }
}

/// A server that listens on every interface is reached over loopback.
fn client_address(listen_address: SocketAddr) -> SocketAddr {
    if listen_address.ip().is_unspecified() {
        SocketAddr::from((Ipv4Addr::LOCALHOST, listen_address.port()))
    } else {
        listen_address
    }
}
