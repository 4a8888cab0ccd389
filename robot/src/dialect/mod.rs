//! Connects the runtime to the wire. Each dialect decodes messages into commands, and encodes
//! notices as messages.

mod built_in_steps;
mod classic;
mod incoming;
mod publish;
mod readings;
mod v1;
mod vda5050;

use chrono::{DateTime, Utc};
use retrace_contracts::{Dialect, MapAnchors, Subject};
use serde::Deserialize;

use crate::{
    config::{Config, ConfigError, Protocol},
    memory::Memory,
    notice::Notice,
    runtime::{Encoder, Runtime},
};
use incoming::{Incoming, Request};
pub(crate) use vda5050::last_will;

/// All that matters of it is the same in both dialects.
#[derive(Deserialize)]
struct AnchorsEnvelope {
    payload: MapAnchors,
}

impl Runtime {
    /// A robot that speaks the dialect of its config, and remembers what its state file holds.
    pub fn new(config: Config, now: DateTime<Utc>) -> Result<Self, ConfigError> {
        let memory = match &config.state_file {
            Some(file) => Memory::load(file)?,
            None => Memory::default(),
        };
        let encoder: Encoder = match config.dialect {
            Protocol::V1 => v1::encode,
            Protocol::Classic => classic::encode,
            Protocol::Vda5050 => vda5050::encode,
        };
        Ok(Self::start(config, memory, encoder, now))
    }

    /// The NATS subjects that the backend speaks to it on.
    pub fn subjects(&self) -> Vec<String> {
        let (dialect, kinds) = match self.config.dialect {
            Protocol::V1 => (Dialect::V1, v1::SUBSCRIBED_KINDS),
            Protocol::Classic => (Dialect::Classic, classic::SUBSCRIBED_KINDS),
            Protocol::Vda5050 => return Vec::new(),
        };
        kinds
            .iter()
            .map(|kind| publish::subject(&self.config, dialect, kind))
            .collect()
    }

    /// Takes a message from the backend. One that can't be read, or has expired, gets no answer.
    pub fn receive(&mut self, subject: &str, body: &[u8], now: DateTime<Utc>) {
        self.now = now;
        if self.config.dialect == Protocol::Vda5050 {
            vda5050::receive(self, subject, body);
            return;
        }
        let Some(Subject { dialect, kind, .. }) = Subject::parse(subject) else {
            return;
        };

        if kind == MapAnchors::kind(dialect) {
            self.receive_anchors(body);
            return;
        }

        let decoded = match dialect {
            Dialect::V1 => v1::decode(self, kind, body),
            Dialect::Classic => classic::decode(self, kind, body),
        };
        match decoded {
            Err(error) => tracing::warn!(%error, subject, "a message was not understood"),
            Ok(incoming) if incoming.has_expired(now) => {
                tracing::debug!(subject, "an expired command was ignored");
            }
            Ok(incoming) => self.answer(incoming),
        }
    }

    fn receive_anchors(&mut self, body: &[u8]) {
        match retrace_contracts::decode(body) {
            Ok(AnchorsEnvelope { payload }) => self.localization.learn_anchors(payload),
            Err(error) => tracing::warn!(%error, "the anchors were not understood"),
        }
    }

    fn answer(&mut self, incoming: Incoming) {
        let command = match incoming.request {
            Request::Command(command) => Ok(command),
            Request::Invalid { reason } => Err(reason),
            Request::Snapshot { correlation_id } => {
                self.notify(Notice::Snapshot { correlation_id });
                return;
            }
        };

        let result = match self.earlier_result(&incoming.id) {
            Some(earlier) => earlier,
            None => command.and_then(|command| self.obey(command, incoming.sent_at)),
        };
        if let Some(kind) = incoming.ack {
            self.acknowledge(incoming.id, kind, result);
        }
    }
}
