//! Makes and verifies the keys of service accounts.
//!
//! A key is `rtk_`, its user's id, its own id and a secret, joined by `_`. The secret is long and
//! random, so a fast hash of it is safe to store.

use chrono::TimeDelta;
use quick_cache::sync::Cache;
use retrace_domain::{DateTime, KeyId, UserId};
use retrace_eventlog::now;
use retrace_workflows::user::{Users, generate_secret};
use sha2::{Digest, Sha256};

use crate::http::Result;

const PREFIX: &str = "rtk_";
const SECRET_LENGTH: usize = 43;
const REMEMBERED_KEYS: usize = 10_000;
/// A key's use is stored no more often than this.
const USE_RESOLUTION: TimeDelta = TimeDelta::minutes(1);

pub(crate) struct KeyText {
    pub(super) user_id: UserId,
    pub(super) key_id: KeyId,
    text: String,
}

impl KeyText {
    pub(crate) fn generate(user_id: UserId, key_id: KeyId) -> Self {
        let secret = generate_secret(SECRET_LENGTH);
        let text = format!(
            "{PREFIX}{}_{}_{secret}",
            user_id.0.simple(),
            key_id.0.simple()
        );
        Self {
            user_id,
            key_id,
            text,
        }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix(PREFIX)?.split('_');
        Some(Self {
            user_id: parts.next()?.parse().ok()?,
            key_id: parts.next()?.parse().ok()?,
            text: text.to_owned(),
        })
    }

    pub(crate) fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    pub(crate) fn into_string(self) -> String {
        self.text
    }
}

/// A hash never changes, so it is read once. That also lets a key stop a robot while Postgres is
/// away.
pub(crate) struct KnownKeys {
    hashes: Cache<KeyId, String>,
    use_noted_at: Cache<KeyId, DateTime>,
}

impl Default for KnownKeys {
    fn default() -> Self {
        Self {
            hashes: Cache::new(REMEMBERED_KEYS),
            use_noted_at: Cache::new(REMEMBERED_KEYS),
        }
    }
}

impl KnownKeys {
    /// Whether we have issued the key. It may have been ended since.
    pub(super) async fn is_genuine(&self, users: &Users, key: &KeyText) -> Result<bool> {
        if let Some(hash) = self.hashes.get(&key.key_id) {
            return Ok(hash == key.hash());
        }
        let Some(hash) = users.key_hash(key.key_id).await? else {
            return Ok(false);
        };
        self.hashes.insert(key.key_id, hash.clone());
        Ok(hash == key.hash())
    }

    /// No request waits for this.
    pub(super) fn note_use(&self, users: &Users, key_id: KeyId) {
        let used_at = now();
        let noted_at = self.use_noted_at.get(&key_id);
        if noted_at.is_some_and(|noted_at| used_at - noted_at < USE_RESOLUTION) {
            return;
        }
        self.use_noted_at.insert(key_id, used_at);

        let users = users.clone();
        tokio::spawn(async move {
            if let Err(error) = users.note_key_use(key_id, used_at).await {
                tracing::debug!(%error, "the use of a key was not stored");
            }
        });
    }
}
