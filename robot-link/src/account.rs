//! What our NATS account may store, and what it does store.
//!
//! The client library's own type for this can't read the answer of NATS 2.9.

use std::collections::HashMap;

use async_nats::jetstream::{
    response::Response,
    stream::{Info, StorageType},
};
use serde::Deserialize;

use crate::{Result, connection::Connection, nats, streams::StreamSpec};

/// What NATS writes where there is no limit.
const UNLIMITED: i64 = -1;
/// What our streams share, if each needs a size and the account has no limit to go by.
const DEFAULT_STORAGE_BYTES: i64 = 1 << 30;
/// They take this much of the room that an account has left. The rest is for other streams.
const PERCENT_OF_ROOM: i64 = 70;

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Account {
    /// What its streams take on disk, in bytes.
    pub(crate) storage: u64,
    pub(crate) streams: usize,
    pub(crate) limits: Limits,
}

/// A number that is not above 0 is no limit.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Limits {
    max_storage: i64,
    max_streams: i64,
    storage_max_stream_bytes: i64,
    pub(crate) max_bytes_required: bool,
}

/// An account may have separate limits for each number of replicas, under names such as `R3`.
#[derive(Deserialize)]
struct AccountInfo {
    #[serde(flatten)]
    whole: Account,
    #[serde(default)]
    tiers: HashMap<String, Account>,
}

impl Connection {
    /// The part of the account that streams with this many replicas count in.
    pub(crate) async fn account(&self, replicas: usize) -> Result<Account> {
        let response: Response<AccountInfo> =
            self.jetstream.request("INFO", b"").await.map_err(nats)?;
        match response {
            Response::Ok(info) => {
                let tier = info.tiers.get(&format!("R{replicas}"));
                Ok(*tier.unwrap_or(&info.whole))
            }
            Response::Err { error } => Err(nats(error)),
        }
    }
}

impl Account {
    pub(crate) fn max_storage(&self) -> Option<u64> {
        limit(self.limits.max_storage)
    }

    pub(crate) fn max_streams(&self) -> Option<u64> {
        limit(self.limits.max_streams)
    }

    /// The `max_bytes` for a new stream of ours, which is no limit unless the account demands one.
    pub(crate) fn size_for(&self, percent: i64, existing: &[Info], replicas: usize) -> i64 {
        if !self.limits.max_bytes_required {
            return UNLIMITED;
        }

        let our_storage = match self.max_storage() {
            Some(max_storage) => {
                let room = max_storage as i64 - reserved_by_others(existing);
                room / replicas as i64 / 100 * PERCENT_OF_ROOM
            }
            None => DEFAULT_STORAGE_BYTES,
        };
        let size = (our_storage / 100 * percent).max(1);
        match limit(self.limits.storage_max_stream_bytes) {
            Some(largest) => size.min(largest as i64),
            None => size,
        }
    }
}

fn limit(number: i64) -> Option<u64> {
    (number > 0).then_some(number.unsigned_abs())
}

fn reserved_by_others(existing: &[Info]) -> i64 {
    existing
        .iter()
        .map(|stream| &stream.config)
        .filter(|config| config.storage == StorageType::File)
        .filter(|config| StreamSpec::named(&config.name).is_none())
        .map(|config| config.max_bytes.max(0) * config.num_replicas as i64)
        .sum()
}
