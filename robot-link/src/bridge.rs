//! Carries vehicles' messages from MQTT into JetStream, and ours back.
//!
//! Every node runs one, whoever leads, so that nothing is lost while Postgres is away. JetStream
//! drops the copies that this makes, and NATS gives each of our messages to one bridge only.

use std::time::Duration;

use async_nats::jetstream::{context::PublishAckFuture, message::PublishMessage};
use futures::StreamExt;
use retrace_eventlog::Check;
use retrace_vda5050::{self as mqtt, BridgedSubject, Broker, Incoming, Kind, Passage};
use tokio::{sync::mpsc, time::sleep};
use uuid::Uuid;

use crate::{Link, Result, connection::Connection, nats, publish::is_final, restart_on_failure};

/// So many messages wait while NATS is away. Any more are dropped.
const MAX_WAITING: usize = 20_000;
const BATCH_SIZE: usize = 256;
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// The log keeps no longer subject.
const MAX_SUBJECT_BYTES: usize = 500;
/// NATS counts a message's headers towards its limit.
const HEADER_BYTES: usize = 200;
/// So much is kept of a message that NATS would not take.
const CUT_TO_BYTES: usize = 1000;
const QUEUE_GROUP: &str = "retrace-bridge";

#[derive(Clone)]
pub struct MqttBridge {
    pub broker: Broker,
    /// The first levels of the topics to listen to.
    pub interfaces: Vec<String>,
}

/// A vehicle's message on its way to JetStream.
struct Crossing {
    subject: String,
    body: Vec<u8>,
}

impl MqttBridge {
    /// Never returns.
    pub async fn run(&self, link: &Link) {
        restart_on_failure("MQTT bridge", || self.connect_and_carry(link)).await;
    }

    pub async fn check(&self) -> Check {
        let name = "MQTT broker";
        match self.broker.connect(&self.filters(), None).await {
            Ok(_connection) => Check::ok(name, "it takes Retrace's connection"),
            Err(error) => {
                let detail = format!("{error}; check --mqtt-url and the certificates");
                Check::warning(name, detail)
            }
        }
    }

    /// It has a connection to NATS of its own, so that a busy node does not hold up an order.
    async fn connect_and_carry(&self, link: &Link) -> Result<()> {
        let connection = link.credentials.connect_to_jetstream().await?;
        let (sender, waiting) = mpsc::channel(MAX_WAITING);
        let listening = restart_on_failure("MQTT", || async {
            let outcome = self.listen(&connection, &sender).await;
            metrics::gauge!("retrace_mqtt_up").set(0);
            outcome
        });
        tokio::join!(listening, store_all(&connection, waiting));
        Ok(())
    }

    /// Returns when the connection to the broker has broken.
    async fn listen(&self, nats_side: &Connection, waiting: &mpsc::Sender<Crossing>) -> Result<()> {
        let mut broker = self.broker.connect(&self.filters(), None).await?;
        let mut outbound = nats_side
            .client
            .queue_subscribe(BridgedSubject::OUTBOUND, QUEUE_GROUP.into())
            .await
            .map_err(nats)?;
        metrics::gauge!("retrace_mqtt_up").set(1);

        loop {
            tokio::select! {
                incoming = broker.next() => {
                    let crossing = Crossing::of(incoming?, nats_side);
                    if crossing.is_none_or(|crossing| waiting.try_send(crossing).is_err()) {
                        metrics::counter!("retrace_mqtt_dropped_total").increment(1);
                    }
                }
                message = outbound.next() => {
                    let message = message.ok_or_else(|| nats("the connection was closed"))?;
                    publish(&broker, &message)?;
                }
            }
        }
    }

    fn filters(&self) -> Vec<String> {
        let mut filters = Vec::new();
        for interface in &self.interfaces {
            for kind in Kind::FROM_VEHICLE {
                filters.push(format!("{interface}/+/+/+/{}", kind.name()));
            }
        }
        filters
    }
}

fn publish(broker: &mqtt::Connection, message: &async_nats::Message) -> Result<()> {
    if let Some(subject) = BridgedSubject::parse(&message.subject) {
        broker.publish(&subject.topic, message.payload.to_vec())?;
    }
    Ok(())
}

impl Crossing {
    /// `None` if its topic is too long.
    fn of(incoming: Incoming, nats_side: &Connection) -> Option<Self> {
        let Incoming {
            topic,
            mut body,
            is_retained,
        } = incoming;
        let limit = nats_side.client.server_info().max_payload;
        let passage = if limit > 0 && body.len() + HEADER_BYTES > limit {
            body.truncate(CUT_TO_BYTES);
            Passage::Cut
        } else if is_retained {
            Passage::Retained
        } else {
            Passage::In
        };

        let subject = BridgedSubject { passage, topic }.to_string();
        (subject.len() <= MAX_SUBJECT_BYTES).then_some(Self { subject, body })
    }

    async fn send(&self, nats_side: &Connection) -> Result<PublishAckFuture> {
        let of_subject = Uuid::new_v5(&Uuid::NAMESPACE_URL, self.subject.as_bytes());
        let same_on_every_node = Uuid::new_v5(&of_subject, &self.body);
        let message = PublishMessage::build()
            .payload(self.body.clone().into())
            .message_id(same_on_every_node.to_string());
        let jetstream = &nats_side.jetstream;
        let sending = jetstream.send_publish(self.subject.clone(), message);
        sending.await.map_err(nats)
    }
}

/// Hands each message to JetStream, in order, and again until it has it.
async fn store_all(nats_side: &Connection, mut waiting: mpsc::Receiver<Crossing>) {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, BATCH_SIZE).await > 0 {
        while !batch.is_empty() {
            let stored = store(nats_side, &batch).await;
            batch.drain(..stored);
            if !batch.is_empty() {
                sleep(RETRY_INTERVAL).await;
            }
        }
    }
}

/// Returns how many, from the first on, JetStream has confirmed or has refused for good.
async fn store(nats_side: &Connection, batch: &[Crossing]) -> usize {
    let mut confirmations = Vec::new();
    for crossing in batch.iter().take_while(|_| nats_side.is_connected()) {
        match crossing.send(nats_side).await {
            Ok(confirmation) => confirmations.push(confirmation),
            Err(_) => break,
        }
    }

    let mut settled = 0;
    for confirmation in confirmations {
        match confirmation.await {
            Ok(_) => {}
            Err(error) if is_final(&error) => {
                metrics::counter!("retrace_mqtt_dropped_total").increment(1);
            }
            Err(_) => break,
        }
        settled += 1;
    }
    settled
}
