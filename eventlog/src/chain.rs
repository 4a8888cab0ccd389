//! The hash chains, and the row that holds their ends.
//!
//! A row's hash covers the hash of the row before it, so no row can be changed, moved or removed
//! without breaking every hash from there on.

use std::{collections::BTreeMap, fmt};

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Log, Result};

/// Stands where a field's length would, for a field that is null.
const NULL_LENGTH: u64 = u64::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChainName {
    Events,
    Facts,
    Telemetry,
    Audit,
}

/// The last row of a chain. An empty chain is at position 0, and has an empty hash.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
pub struct ChainEnd {
    pub position: i64,
    #[serde(with = "hex")]
    pub hash: Vec<u8>,
}

impl fmt::Display for ChainName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Events => "events",
            Self::Facts => "facts",
            Self::Telemetry => "telemetry",
            Self::Audit => "audit",
        })
    }
}

/// Where the events, the facts and the telemetry end. It is always the end of a commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_head")]
#[serde(rename_all = "camelCase")]
pub struct Head {
    /// Rises with each write, which lets a writer see that another node came first.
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

    pub(crate) fn chain_ends(&self) -> BTreeMap<ChainName, ChainEnd> {
        let end = |position, hash: &[u8]| ChainEnd {
            position,
            hash: hash.to_vec(),
        };
        BTreeMap::from([
            (
                ChainName::Events,
                end(self.event_position, &self.event_hash),
            ),
            (ChainName::Facts, end(self.fact_position, &self.fact_hash)),
            (
                ChainName::Telemetry,
                end(self.telemetry_position, &self.telemetry_hash),
            ),
        ])
    }
}

impl Log {
    pub fn head(&self) -> BoxFuture<'_, Result<Head>> {
        Box::pin(async move {
            let head = sqlx::query_as("SELECT * FROM log_head")
                .fetch_one(&self.pool)
                .await?;
            Ok(head)
        })
    }
}

/// Hashes a row's fields after the previous hash. Each field has its length in front, so no two
/// rows share their bytes. The order of the fields is part of the stored format.
pub(crate) struct RowHasher {
    sha256: Sha256,
}

impl RowHasher {
    pub(crate) fn after(previous_hash: &[u8]) -> Self {
        let sha256 = Sha256::new();
        Self { sha256 }.bytes(previous_hash)
    }

    pub(crate) fn bytes(mut self, field: &[u8]) -> Self {
        let length = field.len() as u64;
        self.sha256.update(length.to_be_bytes());
        self.sha256.update(field);
        self
    }

    pub(crate) fn text(self, field: &str) -> Self {
        self.bytes(field.as_bytes())
    }

    pub(crate) fn number(self, field: i64) -> Self {
        self.bytes(&field.to_be_bytes())
    }

    pub(crate) fn time(self, field: DateTime<Utc>) -> Self {
        self.number(field.timestamp_micros())
    }

    pub(crate) fn optional_text(self, field: Option<&str>) -> Self {
        match field {
            Some(text) => self.text(text),
            None => self.null(),
        }
    }

    pub(crate) fn optional_number(self, field: Option<i64>) -> Self {
        match field {
            Some(number) => self.number(number),
            None => self.null(),
        }
    }

    pub(crate) fn optional_time(self, field: Option<DateTime<Utc>>) -> Self {
        match field {
            Some(time) => self.time(time),
            None => self.null(),
        }
    }

    fn null(mut self) -> Self {
        self.sha256.update(NULL_LENGTH.to_be_bytes());
        self
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.sha256.finalize().to_vec()
    }
}
