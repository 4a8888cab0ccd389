//! What is stored of a service account's key beside its events: its hash, and its last use.

use retrace_domain::{
    DateTime, KeyId, UserId,
    user::{Command, NewKey, User},
};

use super::Users;
use crate::{Context, Result, Versioned};

impl Users {
    pub async fn issue_key(
        &self,
        context: &Context,
        id: UserId,
        key: &NewKey,
        hash: &str,
    ) -> Result<Versioned<User>> {
        // A receipt can't hold the key, so a retry has to get a new one.
        context
            .without_idempotency()
            .run(&self.log, |unit| async move {
                unit.store_secret(secret_name(key.key_id), hash.to_owned());
                unit.execute(&id, Command::IssueKey(key.clone())).await
            })
            .await
    }

    pub async fn key_hash(&self, key_id: KeyId) -> Result<Option<String>> {
        Ok(self.log.secret(&secret_name(key_id)).await?)
    }

    pub async fn note_key_use(&self, key_id: KeyId, at: DateTime) -> Result<()> {
        Ok(self
            .log
            .advance_checkpoint(&checkpoint_name(key_id), at.timestamp())
            .await?)
    }

    pub async fn last_key_use(&self, key_id: KeyId) -> Result<Option<DateTime>> {
        let unix_seconds = self.log.checkpoint(&checkpoint_name(key_id)).await?;
        Ok(DateTime::from_timestamp(unix_seconds, 0).filter(|_| unix_seconds > 0))
    }
}

fn secret_name(key_id: KeyId) -> String {
    format!("key:{key_id}")
}

fn checkpoint_name(key_id: KeyId) -> String {
    format!("key-use:{key_id}")
}
