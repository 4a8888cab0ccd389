//! How to reach an MQTT broker, and one connection to it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use percent_encoding::percent_decode_str;
use rumqttc::{
    AsyncClient, Event, EventLoop, LastWill, MqttOptions, NetworkOptions, Packet, QoS,
    SubscribeFilter, SubscribeReasonCode, Transport,
};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::ring,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{sync::mpsc, task::JoinSet};
use url::Url;
use uuid::Uuid;

use crate::{Kind, Topic};

const PLAIN_PORT: u16 = 1883;
const TLS_PORT: u16 = 8883;
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// The most that MQTT allows. With less, one large retained message would end every connection.
const MAX_PACKET_BYTES: usize = 268_435_455;
/// How many messages may wait in each direction.
const QUEUE_LENGTH: usize = 4096;
/// Every broker takes a client id of this length.
const CLIENT_ID_LENGTH: usize = 23;

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("expected an MQTT URL, such as mqtt://user:password@host:1883 or mqtts://host")]
    Url,
    #[error("a certificate for MQTT needs a URL that begins with mqtts://")]
    CertificateWithoutTls,
    #[error("{}: {reason}", file.display())]
    File { file: PathBuf, reason: String },
    #[error("MQTT: {0}")]
    Connection(String),
}

fn failed(error: impl ToString) -> BrokerError {
    BrokerError::Connection(error.to_string())
}

/// Files in PEM.
#[derive(Debug, Clone, Default)]
pub struct TlsFiles {
    /// Without one, the system's certificate authorities are trusted.
    pub ca: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub struct Broker {
    options: MqttOptions,
}

impl Broker {
    pub fn new(url: &str, tls: &TlsFiles) -> Result<Self, BrokerError> {
        let url = Url::parse(url.trim()).map_err(|_| BrokerError::Url)?;
        let host = url.host_str().ok_or(BrokerError::Url)?;
        let has_certificate = tls.ca.is_some() || tls.identity.is_some();
        let (transport, usual_port) = match url.scheme() {
            "mqtt" | "tcp" if has_certificate => return Err(BrokerError::CertificateWithoutTls),
            "mqtt" | "tcp" => (Transport::Tcp, PLAIN_PORT),
            "mqtts" | "ssl" => (Transport::tls_with_config(tls.config()?.into()), TLS_PORT),
            _ => return Err(BrokerError::Url),
        };

        let mut options = MqttOptions::new("retrace", host, url.port().unwrap_or(usual_port));
        options
            .set_transport(transport)
            .set_keep_alive(KEEP_ALIVE)
            .set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES);
        if !url.username().is_empty() {
            let password = url.password().unwrap_or_default();
            options.set_credentials(percent_decode(url.username()), percent_decode(password));
        }
        Ok(Self { options })
    }

    /// Connects, and subscribes to some topic filters. The broker publishes `last_will` if the
    /// connection breaks.
    pub async fn connect(
        &self,
        filters: &[String],
        last_will: Option<(Topic, Vec<u8>)>,
    ) -> Result<Connection, BrokerError> {
        let mut options = self.options.clone();
        options.set_client_id(new_client_id());
        if let Some((topic, body)) = last_will {
            let is_retained = true;
            let will = LastWill::new(topic.to_string(), body, QoS::AtLeastOnce, is_retained);
            options.set_last_will(will);
        }

        let (client, mut events) = AsyncClient::new(options, QUEUE_LENGTH);
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        events.set_network_options(network);
        events.poll().await.map_err(failed)?;

        let filters = filters
            .iter()
            .map(|filter| SubscribeFilter::new(filter.clone(), QoS::AtMostOnce));
        client.subscribe_many(filters).await.map_err(failed)?;

        let (sender, incoming) = mpsc::channel(QUEUE_LENGTH);
        let mut network_task = JoinSet::new();
        network_task.spawn(run_until_broken(events, sender));
        Ok(Connection {
            client,
            incoming,
            network_task,
        })
    }
}

/// A message from the broker.
pub struct Incoming {
    pub topic: Topic,
    pub body: Vec<u8>,
    /// The broker had kept it from before we subscribed.
    pub is_retained: bool,
}

/// It never connects again by itself. What it had not sent is lost with it, and so is never late.
pub struct Connection {
    client: AsyncClient,
    incoming: mpsc::Receiver<Incoming>,
    network_task: JoinSet<BrokerError>,
}

impl Connection {
    /// Fails once the connection has broken.
    pub async fn next(&mut self) -> Result<Incoming, BrokerError> {
        if let Some(message) = self.incoming.recv().await {
            return Ok(message);
        }
        match self.network_task.join_next().await {
            Some(Ok(error)) => Err(error),
            Some(Err(_)) | None => Err(failed("the connection has ended")),
        }
    }

    /// Publishes in the way that the standard sets for the topic. It fails if too much is waiting.
    pub fn publish(&self, topic: &Topic, body: Vec<u8>) -> Result<(), BrokerError> {
        let quality = match topic.kind {
            Kind::Connection => QoS::AtLeastOnce,
            _ => QoS::AtMostOnce,
        };
        let is_retained = matches!(topic.kind, Kind::Connection | Kind::Factsheet);
        self.client
            .try_publish(topic.to_string(), quality, is_retained, body)
            .map_err(|_| failed("the broker takes no more messages"))
    }
}

async fn run_until_broken(mut events: EventLoop, sender: mpsc::Sender<Incoming>) -> BrokerError {
    loop {
        let publication = match events.poll().await {
            Ok(Event::Incoming(Packet::Publish(publication))) => publication,
            Ok(Event::Incoming(Packet::SubAck(answer)))
                if answer.return_codes.contains(&SubscribeReasonCode::Failure) =>
            {
                return failed("the broker has refused a subscription");
            }
            Ok(Event::Incoming(_) | Event::Outgoing(_)) => continue,
            Err(error) => return failed(error),
        };
        let Some(topic) = Topic::parse(&publication.topic) else {
            continue;
        };
        let message = Incoming {
            topic,
            body: publication.payload.into(),
            is_retained: publication.retain,
        };
        if let Err(error) = sender.send(message).await {
            return failed(error);
        }
    }
}

impl TlsFiles {
    #[allow(
        deprecated,
        reason = "the clients of NATS and Postgres use ring, and one provider is enough"
    )]
    fn config(&self) -> Result<ClientConfig, BrokerError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca {
            Some(file) => read_certificates(file)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(failed)?
            .with_root_certificates(roots);

        let Some((certificate_file, key_file)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| bad(key_file, error))?;
        builder
            .with_client_auth_cert(read_certificates(certificate_file)?, key)
            .map_err(|error| bad(key_file, error))
    }
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, BrokerError> {
    let certificates: Vec<CertificateDer<'static>> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| bad(file, error))?;
    if certificates.is_empty() {
        return Err(bad(file, "it holds no certificate in PEM"));
    }
    Ok(certificates)
}

fn bad(file: &Path, reason: impl ToString) -> BrokerError {
    BrokerError::File {
        file: file.to_owned(),
        reason: reason.to_string(),
    }
}

/// A broker ends the older of two connections with one id, so each gets its own.
fn new_client_id() -> String {
    let prefix = "retrace";
    let unique = Uuid::now_v7().simple().to_string();
    let random_part = &unique[unique.len() - (CLIENT_ID_LENGTH - prefix.len())..];
    format!("{prefix}{random_part}")
}

fn percent_decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
