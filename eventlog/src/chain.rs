//! The hash chains, and the row that holds their ends.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Log, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_head")]
#[serde(rename_all = "camelCase")]
pub struct Head {
    #[serde(skip)]
    pub(crate) revision: i64,
    pub recorded_at: DateTime<Utc>,
    pub event_position: i64,
    #[serde(with = "hex")]
    pub event_hash: Vec<u8>,
    pub fact_position: i64,
    #[serde(with = "hex")]
    pub fact_hash: Vec<u8>,
    pub telemetry_position: i64,
    #[serde(with = "hex")]
    pub telemetry_hash: Vec<u8>,
}

impl Head {
    /// The end of the event log, as `POSITION:HASH`.
    pub fn mark(&self) -> String {
        format!("{}:{}", self.event_position, hex::encode(&self.event_hash))
    }
}

impl Log {
    pub async fn head(&self) -> Result<Head> {
        Ok(sqlx::query_as("SELECT * FROM log_head")
            .fetch_one(&self.pool)
            .await?)
    }
}

/// Hashes a row after the previous hash. Each field has its length in front, so no two rows share their bytes.
pub(crate) struct Link(Sha256);

impl Link {
    pub(crate) fn after(previous: &[u8]) -> Self {
        Self(Sha256::new()).bytes(previous)
    }

    pub(crate) fn bytes(mut self, field: impl AsRef<[u8]>) -> Self {
        self.0.update((field.as_ref().len() as u64).to_be_bytes());
        self.0.update(field);
        self
    }

    pub(crate) fn number(self, field: i64) -> Self {
        self.bytes(field.to_be_bytes())
    }

    pub(crate) fn time(self, field: DateTime<Utc>) -> Self {
        self.number(field.timestamp_micros())
    }

    pub(crate) fn maybe<T>(mut self, field: Option<T>, add: fn(Self, T) -> Self) -> Self {
        match field {
            Some(field) => add(self, field),
            None => {
                self.0.update(u64::MAX.to_be_bytes());
                self
            }
        }
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.0.finalize().to_vec()
    }
}
