//! The keys of a service account. Their hashes are kept outside the log.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, User, UserKind};
use crate::{DateTime, Faults, KeyId, Refusal};

const MAX_KEYS: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    pub name: String,
    pub created_at: DateTime,
    pub expires_at: Option<DateTime>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewKey {
    pub key_id: KeyId,
    pub name: String,
    pub expires_at: Option<DateTime>,
}

impl User {
    /// Whether a key has not been ended. It may still have expired.
    pub fn accepts_key(&self, key_id: KeyId) -> bool {
        !self.is_disabled && self.keys.contains_key(&key_id)
    }

    pub(super) fn issue_key(&self, mut key: NewKey, now: DateTime) -> Result<Vec<Event>, Refusal> {
        if self.kind != UserKind::Service {
            return Err(Refusal::conflict(
                "wrong_kind",
                "only a service account has keys",
            ));
        }
        if self.keys.len() >= MAX_KEYS {
            let detail = format!("the account has {MAX_KEYS} keys; end one first");
            return Err(Refusal::conflict("too_many_keys", detail));
        }

        let mut faults = Faults::default();
        key.name = faults.check_name("/name", &key.name);
        if key.expires_at.is_some_and(|expires_at| expires_at <= now) {
            faults.add("/expiresAt", "invalid_value", "that time has passed");
        }
        faults.into_result(vec![Event::KeyIssued(key)])
    }

    pub(super) fn end_key(&self, key_id: KeyId) -> Result<Vec<Event>, Refusal> {
        if !self.keys.contains_key(&key_id) {
            return Err(Refusal::not_found("key", key_id));
        }
        Ok(vec![Event::KeyEnded { key_id }])
    }
}
