//! The only backend code that touches NATS: ingestion, delivery, presence and dialect mapping.
//!
//! Inbound, `ingest` follows each stream: a `reader` takes its messages, an `intake` sorts them,
//! and a `batch_writer` commits them together with the stream's `cursor`. Outbound, the `outbox`
//! sends what was stored for robots. Only `stop` and `live` send ahead of the log. The
//! `bridge` carries MQTT into a stream and back, so vehicles take the same ways.

mod account;
mod backlog;
mod batch_writer;
mod bridge;
mod connection;
mod consumer;
mod cursor;
pub mod device;
mod dialect;
mod error;
mod feed;
mod ingest;
mod intake;
mod last_grant;
mod link;
mod live;
mod monitor;
mod outbox;
mod presence;
mod probe;
mod publish;
mod rate_limit;
mod reader;
mod reconcile;
mod repeats;
mod requirements;
mod restart;
mod stop;
mod streams;
mod vehicle_ids;
mod violation;

pub use backlog::StreamStatus;
pub use bridge::MqttBridge;
pub use connection::Credentials;
pub use dialect::{adapter_for, controller_fact, fact_of, read};
use error::nats;
pub use error::{Error, Result};
pub use feed::Feed;
pub use intake::{IngestBatch, Intake};
pub use last_grant::SentGrant;
pub use link::Link;
pub use live::{LiveChannel, preview};
pub use monitor::LinkHealth;
pub use outbox::CHECKPOINTS as OUTBOXES;
pub use presence::Presence;
pub use requirements::check_nats;
pub use restart::restart_on_failure;
pub use vehicle_ids::{is_introduction, recall_vehicle_ids};
