//! Finds out whether JetStream takes messages, by giving it one.
//!
//! A server does not tell its clients how large its store is, and when that is full it drops what
//! robots publish without a word. The probe has a stream of its own, so that nobody else sees it.

use async_nats::jetstream::{
    ErrorCode,
    context::PublishErrorKind,
    stream::{Config, Stream},
};

use crate::{Result, connection::Connection, nats, publish::refusal_in};

const STREAM: &str = "RETRACE_PROBE";
pub(crate) const SUBJECT: &str = "retrace.probe";
const MAX_STREAM_BYTES: i64 = 4096;

/// What the server or the account answers when it has no room.
const NO_ROOM: [ErrorCode; 3] = [
    ErrorCode::INSUFFICIENT_RESOURCES,
    ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
    ErrorCode::STORAGE_RESOURCES_EXCEEDED,
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProbeOutcome {
    Stored,
    StoreIsFull,
    NoStream,
}

impl Connection {
    pub(crate) async fn ensure_probe_stream(&self, replicas: usize) -> Result<Stream> {
        let config = Config {
            name: STREAM.into(),
            subjects: vec![SUBJECT.into()],
            max_messages: 1,
            max_bytes: MAX_STREAM_BYTES,
            num_replicas: replicas,
            ..Config::default()
        };
        let stream = self.jetstream.get_or_create_stream(config).await;
        stream.map_err(|error| nats(format!("can't create {STREAM}: {error}")))
    }

    pub(crate) async fn probe(&self) -> Result<ProbeOutcome> {
        let sent = self.jetstream.publish(SUBJECT, "probe".into()).await;
        let Err(error) = sent.map_err(nats)?.await else {
            return Ok(ProbeOutcome::Stored);
        };

        if error.kind() == PublishErrorKind::StreamNotFound {
            return Ok(ProbeOutcome::NoStream);
        }
        match refusal_in(&error) {
            Some(refusal) if NO_ROOM.contains(&refusal.error_code()) => {
                Ok(ProbeOutcome::StoreIsFull)
            }
            Some(_) | None => Err(nats(error)),
        }
    }
}
