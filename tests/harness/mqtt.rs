//! An MQTT broker, a link to one that loses messages, and raw messages on any.

use std::{
    fs, io,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use nix::sys::signal::Signal;
use retrace_vda5050::{Broker, TlsFiles, Topic};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
    task::JoinSet,
};

use super::{Process, eventually, free_port, has};

/// The upper half of the first byte of a `PUBLISH` packet.
const PUBLISH: u8 = 3;
const RECONNECT_DELAY: Duration = Duration::from_millis(20);

/// Debian's broker, on loopback, until this is dropped.
pub(crate) struct Mosquitto {
    process: Process,
    folder: TempDir,
    pub(crate) port: u16,
}

impl Mosquitto {
    pub(crate) async fn start() -> Self {
        Self::with("allow_anonymous true").await
    }

    /// With further lines for its listener.
    pub(crate) async fn with(settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let port = free_port();
        // As root it would change to a user who can't read the test's files.
        let config = format!("user root\nlistener {port} 127.0.0.1\n{settings}\n");
        fs::write(folder.path().join("mosquitto.conf"), config).unwrap();
        let process = spawn(&folder, port).await;
        Self {
            process,
            folder,
            port,
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("mqtt://127.0.0.1:{}", self.port)
    }

    pub(crate) async fn restart(&mut self) {
        self.process.stop(Signal::SIGKILL);
        self.process = spawn(&self.folder, self.port).await;
    }
}

async fn spawn(folder: &TempDir, port: u16) -> Process {
    let search_path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    let mut command = Command::new("mosquitto");
    command
        .env("PATH", search_path)
        .arg("-c")
        .arg(folder.path().join("mosquitto.conf"))
        .stderr(Stdio::null());
    let process = Process::spawn(&mut command);
    eventually(async || TcpStream::connect(("127.0.0.1", port)).await).await;
    process
}

/// Leads to a broker, and loses a share of the messages in each direction. Returns its URL.
pub(crate) async fn lossy_proxy(broker_port: u16, loss: f64) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("mqtt://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            if let Ok(broker) = TcpStream::connect(("127.0.0.1", broker_port)).await {
                let (from_client, to_client) = client.into_split();
                let (from_broker, to_broker) = broker.into_split();
                tokio::spawn(forward(from_client, to_broker, loss));
                tokio::spawn(forward(from_broker, to_client, loss));
            }
        }
    });
    url
}

async fn forward(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, loss: f64) -> io::Result<()> {
    loop {
        let packet = read_packet(&mut from).await?;
        let is_lost = packet[0] >> 4 == PUBLISH && rand::random_bool(loss);
        if !is_lost {
            to.write_all(&packet).await?;
        }
    }
}

/// A packet is its type, its length in groups of seven bits, and that many bytes.
async fn read_packet(from: &mut OwnedReadHalf) -> io::Result<Vec<u8>> {
    let mut packet = vec![from.read_u8().await?];
    let mut length = 0;
    for shift in [0, 7, 14, 21] {
        let byte = from.read_u8().await?;
        packet.push(byte);
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    let mut rest = vec![0; length];
    from.read_exact(&mut rest).await?;
    packet.extend(rest);
    Ok(packet)
}

/// Hears every message of the standard on a broker, also after that has restarted, and publishes.
pub(crate) struct MqttTap {
    heard: Arc<Mutex<Vec<(String, Value)>>>,
    outgoing: mpsc::UnboundedSender<(Topic, Vec<u8>)>,
    _task: JoinSet<()>,
}

impl MqttTap {
    pub(crate) async fn on(url: &str) -> Self {
        let broker = Broker::new(url, &TlsFiles::default()).unwrap();
        let heard = Arc::default();
        let (outgoing, to_publish) = mpsc::unbounded_channel();
        let mut task = JoinSet::new();
        task.spawn(listen(broker, Arc::clone(&heard), to_publish));
        let tap = Self {
            heard,
            outgoing,
            _task: task,
        };

        // It has subscribed once it hears itself.
        let own_topic = "tap/v2/tap/tap/state";
        tap.publish(own_topic, "{}");
        tap.expect(own_topic, serde_json::json!({})).await;
        tap.heard.lock().unwrap().clear();
        tap
    }

    /// `connection` and `factsheet` are retained, as the standard has it.
    pub(crate) fn publish(&self, topic: &str, body: impl ToString) {
        let topic = Topic::parse(topic).unwrap();
        self.outgoing
            .send((topic, body.to_string().into()))
            .unwrap();
    }

    /// Each message so far, with its topic.
    pub(crate) fn all(&self) -> Vec<(String, Value)> {
        self.heard.lock().unwrap().clone()
    }

    /// The messages so far on the topics that end in this.
    pub(crate) fn heard_on(&self, topic_end: &str) -> Vec<Value> {
        let on_topic = self
            .all()
            .into_iter()
            .filter(|(topic, _)| topic.ends_with(topic_end));
        on_topic.map(|(_, message)| message).collect()
    }

    /// Waits for a message that has all of `expected`, and returns the last such.
    pub(crate) async fn expect(&self, topic_end: &str, expected: Value) -> Value {
        eventually(async || {
            let heard = self.heard_on(topic_end);
            let found = heard.iter().rfind(|message| has(message, &expected));
            found
                .cloned()
                .ok_or((expected.clone(), heard.last().cloned()))
        })
        .await
    }
}

async fn listen(
    broker: Broker,
    heard: Arc<Mutex<Vec<(String, Value)>>>,
    mut to_publish: mpsc::UnboundedReceiver<(Topic, Vec<u8>)>,
) {
    loop {
        let Ok(mut connection) = broker.connect(&["+/+/+/+/+".into()], None).await else {
            tokio::time::sleep(RECONNECT_DELAY).await;
            continue;
        };
        loop {
            tokio::select! {
                Some((topic, body)) = to_publish.recv() => {
                    connection.publish(&topic, body).unwrap();
                }
                message = connection.next() => {
                    let Ok(message) = message else { break };
                    let body = serde_json::from_slice(&message.body).unwrap_or_default();
                    heard.lock().unwrap().push((message.topic.to_string(), body));
                }
            }
        }
    }
}
