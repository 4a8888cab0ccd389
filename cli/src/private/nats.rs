//! A private NATS server.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use serde_json::json;
use tokio::{io::AsyncReadExt, net::TcpStream, process::Command, time::timeout};

use super::{
    data_dir::{DataDir, Endpoint},
    process::{Server, find_program, stop_leftover},
    sync::sync_continually,
};

const NAME: &str = "NATS";
const CONFIG_FILE: &str = "nats.conf";
const GREETING_TIMEOUT: Duration = Duration::from_secs(1);

/// Whether and where the server takes MQTT too.
#[derive(Clone, Copy)]
pub(crate) enum MqttListener {
    Off,
    OnLoopback,
    At(SocketAddr),
}

impl DataDir {
    /// Robots and other processes find the server through this file in the folder.
    pub(crate) const NATS_URL_FILE: &str = "nats.url";
    /// Vehicles find its MQTT listener through this one.
    pub(crate) const MQTT_URL_FILE: &str = "mqtt.url";

    /// Returns the server's URL once it takes connections.
    pub(crate) async fn start_nats(
        &mut self,
        listen: Option<SocketAddr>,
        mqtt: MqttListener,
    ) -> Result<String> {
        let program = find_program("nats-server", vec!["/usr/sbin".into()]).context(
            "nats-server is not installed. \
             Install it (Debian: apt-get install nats-server), or give --nats-url",
        )?;
        let pid_file = self.folder.join("nats.pid");
        let config_file = self.folder.join(CONFIG_FILE);
        stop_leftover(NAME, &pid_file, &config_file).await?;

        if let Some(wanted) = listen {
            require_no_listener(wanted).await?;
        }
        let Endpoint { address, password } = self.choose_endpoint(Self::NATS_URL_FILE, listen)?;
        let store = self.folder.join("nats");
        let mut config = json!({
            "host": address.ip(),
            "port": address.port(),
            "pid_file": pid_file,
            "authorization": {"user": "retrace", "password": password},
            "jetstream": {"store_dir": store},
        });
        if let Some(mqtt_address) = self.choose_mqtt_address(mqtt, &password)? {
            config["server_name"] = json!("retrace");
            config["mqtt"] = json!({"host": mqtt_address.ip(), "port": mqtt_address.port()});
        }
        self.write_secret(CONFIG_FILE, &format!("{config:#}"))?;

        let client_address = client_address(address);
        let url = format!("nats://retrace:{password}@{client_address}");
        self.write_secret(Self::NATS_URL_FILE, &url)?;

        let mut command = Command::new(program);
        command.arg("-c").arg(config_file);
        let server = Server::spawn(NAME, &mut command, self.folder.join("nats.log"))?;
        self.adopt(server)
            .wait_until_ready(async || TcpStream::connect(client_address).await.is_ok())
            .await?;
        self.background_jobs.spawn(sync_continually(store));
        Ok(url)
    }

    /// Also writes the listener's URL. It takes the same login as the server.
    fn choose_mqtt_address(
        &self,
        mqtt: MqttListener,
        password: &str,
    ) -> Result<Option<SocketAddr>> {
        let wanted = match mqtt {
            MqttListener::Off => return Ok(None),
            MqttListener::OnLoopback => None,
            MqttListener::At(address) => Some(address),
        };
        let address = self.choose_endpoint(Self::MQTT_URL_FILE, wanted)?.address;
        let url = format!("mqtt://retrace:{password}@{}", client_address(address));
        self.write_secret(Self::MQTT_URL_FILE, &url)?;
        Ok(Some(address))
    }
}

/// Says what holds the port, as far as its greeting tells.
async fn require_no_listener(address: SocketAddr) -> Result<()> {
    let connecting = TcpStream::connect(client_address(address));
    let Ok(Ok(mut connection)) = timeout(GREETING_TIMEOUT, connecting).await else {
        return Ok(());
    };
    let mut greeting = [0; 4];
    let _ = timeout(GREETING_TIMEOUT, connection.read_exact(&mut greeting)).await;

    if &greeting == b"INFO" {
        bail!(
            "can't listen on {address}: another NATS server holds that port. Debian's package \
             starts one, which `sudo systemctl disable --now nats-server` stops. Or choose another \
             port with --nats-listen, or use that server with --nats-url"
        );
    }
    bail!(
        "can't listen on {address}: another program holds that port, and `sudo ss -ltnp sport = \
         :{}` names it",
        address.port()
    )
}

/// A server that listens on every interface is reached over loopback.
fn client_address(listen_address: SocketAddr) -> SocketAddr {
    if listen_address.ip().is_unspecified() {
        SocketAddr::from((Ipv4Addr::LOCALHOST, listen_address.port()))
    } else {
        listen_address
    }
}
