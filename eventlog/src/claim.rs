//! Claims: keys that one owner holds at a time, for rules that span aggregates.

use crate::{Log, Result};

/// A change of who holds a key. The claims of an append apply in order.
pub enum Claim {
    /// Fails the append if another owner holds the key.
    Take {
        key: String,
        owner: String,
    },
    Release {
        key: String,
    },
}

impl Claim {
    pub(crate) fn key(&self) -> &str {
        match self {
            Self::Take { key, .. } | Self::Release { key } => key,
        }
    }
}

impl Log {
    pub async fn claim_owner(&self, key: &str) -> Result<Option<String>> {
        let owner = sqlx::query_scalar("SELECT owner FROM claims WHERE key = $1")
            .bind(key)
            .fetch_optional(&self.pool)
            .await?;
        Ok(owner)
    }

    /// The owners of the keys that start with a prefix, in the order of the keys.
    pub async fn claim_owners(&self, key_prefix: &str) -> Result<Vec<String>> {
        // 1114111 is the highest code point, so the range holds every key with the prefix.
        let owners = sqlx::query_scalar(
            "SELECT owner FROM claims WHERE key >= $1 AND key < $1 || chr(1114111) ORDER BY key",
        )
        .bind(key_prefix)
        .fetch_all(&self.pool)
        .await?;
        Ok(owners)
    }
}
