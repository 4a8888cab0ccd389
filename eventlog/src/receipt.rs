//! Receipts, which let a repeated request get the first answer and take no second effect.

use chrono::{DateTime, Utc};

use crate::{Log, Result};

/// What a command answered, kept under its idempotency key.
#[derive(Clone, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_receipt")]
pub struct Receipt {
    pub key: String,
    /// Tells a repeat of the request from another request with the same key.
    pub fingerprint: String,
    pub result: String,
    /// The event position that includes the command. The writer sets it.
    pub position: i64,
}

impl Log {
    pub async fn receipt(&self, key: &str) -> Result<Option<Receipt>> {
        let receipt = sqlx::query_as("SELECT * FROM receipts WHERE key = $1")
            .bind(key)
            .fetch_optional(&self.pool)
            .await?;
        Ok(receipt)
    }

    /// Deletes the receipts that were recorded before `cutoff`.
    pub async fn expire_receipts(&self, cutoff: DateTime<Utc>) -> Result<()> {
        sqlx::query("DELETE FROM receipts WHERE recorded_at < $1")
            .bind(cutoff)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
