//! The JetStream streams: ours, or a customer's own where those already cover our subjects.
//!
//! `subjects` says what our streams hold, `plan` fits them around those that exist, and this file
//! creates them.

mod plan;
mod subjects;

use std::{collections::BTreeSet, time::Duration};

use async_nats::jetstream::{
    ErrorCode,
    context::{CreateStreamError, CreateStreamErrorKind},
    stream::{Config, Info, StorageType},
};
use futures::TryStreamExt;

use crate::{Link, Result, connection::Connection, nats};
use plan::OwnStream;
pub(crate) use plan::StreamPlan;
pub(crate) use subjects::StreamSpec;
use subjects::{Coverage, VEHICLES, coverage};

/// What a server answers if it has no room for a stream in memory.
const NO_MEMORY: [ErrorCode; 2] = [
    ErrorCode::MEMORY_RESOURCES_EXCEEDED,
    ErrorCode::INSUFFICIENT_RESOURCES,
];

/// Every node's bridge hands on each message, and copies that come within this time are one. A last
/// will is the same each time, so the time is short.
const BRIDGE_DUPLICATE_WINDOW: Duration = Duration::from_secs(2);

impl Link {
    /// Creates what is missing, and names the streams that ingestion must follow.
    pub(crate) async fn ensure_streams(&self) -> Result<BTreeSet<String>> {
        let existing = self.connection.list_streams().await?;
        self.complete_streams(&existing).await
    }

    /// [`Self::ensure_streams`], for a caller that has listed the streams itself.
    pub(crate) async fn complete_streams(&self, existing: &[Info]) -> Result<BTreeSet<String>> {
        let plan = StreamPlan::around(existing, self.has_bridge)?;
        for own in plan.own_streams {
            match existing
                .iter()
                .find(|info| info.config.name == own.spec.name)
            {
                Some(current) => self.widen(current, own).await?,
                None => self.create(own, existing).await?,
            }
        }
        Ok(plan.ingested)
    }

    async fn create(&self, own: OwnStream, existing: &[Info]) -> Result<()> {
        let OwnStream { spec, subjects } = own;
        let account = self.connection.account(self.replicas).await?;
        let config = Config {
            name: spec.name.to_owned(),
            subjects,
            max_age: spec.max_age,
            max_bytes: account.size_for(spec.percent_of_storage, existing, self.replicas),
            storage: spec.storage,
            num_replicas: self.replicas,
            duplicate_window: duplicate_window_of(spec),
            ..Config::default()
        };

        let jetstream = &self.connection.jetstream;
        let mut created = jetstream.create_stream(&config).await;
        // Memory is only faster, and many servers are set up without it.
        if config.storage == StorageType::Memory && created.as_ref().is_err_and(lacks_memory) {
            let on_disk = Config {
                storage: StorageType::File,
                ..config
            };
            created = jetstream.create_stream(on_disk).await;
        }

        match created {
            Ok(_stream) => Ok(()),
            Err(error) => Err(nats(format!("can't create {}: {error}", spec.name))),
        }
    }

    async fn widen(&self, current: &Info, own: OwnStream) -> Result<()> {
        let wanted = own.subjects;
        if wanted.iter().all(|subject| holds_all_of(current, subject)) {
            return Ok(());
        }

        // Limits that an operator has set stay as they are.
        let widened = Config {
            subjects: wanted,
            ..current.config.clone()
        };
        let jetstream = &self.connection.jetstream;
        jetstream.update_stream(widened).await.map_err(nats)?;
        Ok(())
    }
}

impl Connection {
    pub(crate) async fn list_streams(&self) -> Result<Vec<Info>> {
        let listed = self.jetstream.streams().try_collect().await;
        listed.map_err(|error| {
            nats(format!(
                "can't list streams ({error}); turn JetStream on, or name its domain with \
                 --nats-domain"
            ))
        })
    }
}

/// With zero, the server chooses.
fn duplicate_window_of(spec: &StreamSpec) -> Duration {
    if spec.name == VEHICLES.name {
        BRIDGE_DUPLICATE_WINDOW
    } else {
        Duration::ZERO
    }
}

fn lacks_memory(error: &CreateStreamError) -> bool {
    match error.kind() {
        CreateStreamErrorKind::JetStream(refusal) => NO_MEMORY.contains(&refusal.error_code()),
        _ => false,
    }
}

fn holds_all_of(stream: &Info, subject: &str) -> bool {
    let patterns = &stream.config.subjects;
    patterns
        .iter()
        .any(|pattern| coverage(pattern, subject) == Coverage::Full)
}
