//! The Postgres, the NATS and the MQTT broker of a node: those whose URLs were given, and private
//! ones for the rest.

use std::{fs, future::pending, net::SocketAddr};

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use clap::Args;
use retrace_control::Disk;
use retrace_eventlog::{Check, check_postgres};
use retrace_robot_link::{Credentials, MqttBridge, check_nats};

use crate::{
    mqtt::{MqttArgs, parse_topic_level},
    nats::NatsArgs,
    private::{DataDir, MqttListener},
    store::LocationArgs,
};

// The flags that `serve`, `demo` and `doctor` share.
#[derive(Args)]
pub(crate) struct ServerArgs {
    #[command(flatten)]
    pub(crate) location: LocationArgs,

    #[command(flatten)]
    nats: NatsArgs,

    /// Where the private NATS server listens, so that real robots can reach it [default: loopback]
    #[arg(long, env = "RETRACE_NATS_LISTEN", conflicts_with = "nats_url")]
    nats_listen: Option<SocketAddr>,

    /// The domain of JetStream, if --nats-url leads to a leaf node that is outside it
    #[arg(long, env = "RETRACE_NATS_DOMAIN", value_parser = parse_domain)]
    nats_domain: Option<String>,

    /// How many NATS servers keep each stream that Retrace creates
    #[arg(long, env = "RETRACE_NATS_REPLICAS", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=5))]
    pub(crate) nats_replicas: u8,

    #[command(flatten)]
    mqtt: MqttArgs,
    /// Have the private NATS server take MQTT here, so that vehicles need no other broker
    #[arg(long, env = "RETRACE_MQTT_LISTEN", conflicts_with_all = ["nats_url", "mqtt_url"])]
    mqtt_listen: Option<SocketAddr>,
    /// The first level of the vehicles' topics. May be given more than once
    #[arg(long, env = "RETRACE_VDA5050_INTERFACE", value_delimiter = ',')]
    #[arg(value_name = "NAME", default_value = "uagv,vda5050", value_parser = parse_topic_level)]
    vda5050_interface: Vec<String>,
    /// The private NATS server takes MQTT on loopback, if no flag says otherwise.
    #[arg(skip)]
    pub(crate) wants_a_broker: bool,
    /// Warn when less is free on the disk of the private servers
    #[arg(long, env = "RETRACE_MIN_FREE_DISK", default_value = "2GB")]
    #[arg(value_name = "SIZE", value_parser = parse_size)]
    min_free_disk: ByteSize,
}

pub(crate) struct Servers {
    /// `None` if both URLs were given, or if another process runs the private servers.
    data_dir: Option<DataDir>,
}

/// How to reach the servers, and where the private ones keep their data.
pub(crate) struct Endpoints {
    pub(crate) database_url: String,
    pub(crate) nats: Credentials,
    pub(crate) mqtt: Option<MqttBridge>,
    pub(crate) disk: Option<Disk>,
}

impl Servers {
    /// Claims the data folder, if a private server is needed.
    pub(crate) fn claim(args: &ServerArgs) -> Result<Self> {
        let servers = Self::claim_if_free(args)?;
        if args.needs_private_server() && servers.data_dir.is_none() {
            let folder = args.location.data_dir()?;
            bail!("another retrace is using {}", folder.display());
        }
        Ok(servers)
    }

    /// Like [`Self::claim`], but makes do with the private servers of another process.
    pub(crate) fn claim_if_free(args: &ServerArgs) -> Result<Self> {
        if !args.needs_private_server() {
            return Ok(Self { data_dir: None });
        }
        let data_dir = DataDir::try_claim(&args.location.data_dir()?)?;
        Ok(Self { data_dir })
    }

    /// Starts a private server for each URL that was left out.
    pub(crate) async fn start(&mut self, args: &ServerArgs) -> Result<Endpoints> {
        let mqtt_listener = args.mqtt_listener()?;
        let nats_url = match (args.nats.url(), &mut self.data_dir) {
            (Some(url), _) => url,
            (None, Some(data_dir)) => data_dir.start_nats(args.nats_listen, mqtt_listener).await?,
            (None, None) => args.url_in_data_dir(DataDir::NATS_URL_FILE)?,
        };
        let database_url = match (args.location.database_url(), &mut self.data_dir) {
            (Some(url), _) => url,
            (None, Some(data_dir)) => data_dir.start_postgres().await?,
            (None, None) => args.url_in_data_dir(DataDir::DATABASE_URL_FILE)?,
        };

        Ok(Endpoints {
            database_url,
            nats: Credentials {
                domain: args.nats_domain.clone(),
                ..args.nats.credentials(nats_url)
            },
            mqtt: args.bridge(mqtt_listener)?,
            disk: args.private_disk()?,
        })
    }

    /// Returns when a private server has ended by itself, and says which.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        match &mut self.data_dir {
            Some(data_dir) => data_dir.failure().await,
            None => pending().await,
        }
    }

    /// Stops the private servers.
    pub(crate) async fn stop(self) {
        if let Some(data_dir) = self.data_dir {
            data_dir.stop().await;
        }
    }
}

impl Endpoints {
    /// Checks all that Retrace needs of the servers.
    pub(crate) async fn check(&self, args: &ServerArgs) -> Vec<Check> {
        let mut checks = check_postgres(&self.database_url).await;
        let has_bridge = self.mqtt.is_some();
        checks.extend(check_nats(&self.nats, args.nats_replicas.into(), has_bridge).await);
        if let Some(bridge) = &self.mqtt {
            checks.push(bridge.check().await);
        }
        if let Some(disk) = &self.disk {
            checks.push(match disk.warning() {
                Some(warning) => Check::warning("Disk", warning),
                None => Check::ok("Disk", format!("over {} are free", disk.min_free)),
            });
        }
        checks
    }
}

impl ServerArgs {
    fn needs_private_server(&self) -> bool {
        self.location.database_url().is_none() || self.nats.url().is_none()
    }

    fn mqtt_listener(&self) -> Result<MqttListener> {
        let has_private_nats = self.nats.url().is_none();
        Ok(match self.mqtt_listen {
            Some(_) if !has_private_nats => {
                bail!("--mqtt-listen needs the private NATS server; give --mqtt-url")
            }
            Some(address) => MqttListener::At(address),
            None if self.wants_a_broker && has_private_nats && self.mqtt.mqtt_url.is_none() => {
                MqttListener::OnLoopback
            }
            None => MqttListener::Off,
        })
    }

    fn bridge(&self, listener: MqttListener) -> Result<Option<MqttBridge>> {
        let url = match (&self.mqtt.mqtt_url, listener) {
            (Some(url), _) => url.clone(),
            (None, MqttListener::Off) => return Ok(None),
            (None, _) => self.url_in_data_dir(DataDir::MQTT_URL_FILE)?,
        };
        Ok(Some(MqttBridge {
            broker: self.mqtt.broker(&url)?,
            interfaces: self.vda5050_interface.clone(),
        }))
    }

    fn private_disk(&self) -> Result<Option<Disk>> {
        if !self.needs_private_server() {
            return Ok(None);
        }
        Ok(Some(Disk {
            folder: self.location.data_dir()?,
            min_free: self.min_free_disk,
        }))
    }

    fn url_in_data_dir(&self, name: &str) -> Result<String> {
        let file = self.location.data_dir()?.join(name);
        let url = fs::read_to_string(&file);
        let url = url.with_context(|| format!("can't read {}", file.display()))?;
        Ok(url.trim().to_owned())
    }
}

/// Bytes would be a costly misreading of a bare number.
pub(crate) fn parse_size(text: &str) -> Result<ByteSize, String> {
    let has_unit = text.ends_with(char::is_alphabetic);
    match text.parse() {
        Ok(size) if has_unit => Ok(size),
        Ok(_) | Err(_) => Err("expected a size with its unit, such as 500MB or 2TB".into()),
    }
}

/// A domain becomes one token of a subject.
fn parse_domain(text: &str) -> Result<String, String> {
    let is_special = |letter: char| letter.is_whitespace() || ".*>".contains(letter);
    if text.is_empty() || text.contains(is_special) {
        return Err("expected a name with no space, dot, * or >".into());
    }
    Ok(text.to_owned())
}
