//! The small tables beside the logs: claims, checkpoints, receipts, secrets and stream gaps.

use chrono::{DateTime, Utc};

use crate::{Log, Receipt, Result};

/// Messages that NATS no longer had when ingestion came for them.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Gap {
    pub stream: String,
    pub noticed_at: DateTime<Utc>,
    pub reason: String,
    pub missing: Option<i64>,
}

impl Log {
    pub async fn claim_owner(&self, key: &str) -> Result<Option<String>> {
        Ok(
            sqlx::query_scalar("SELECT owner FROM claims WHERE key = $1")
                .bind(key)
                .fetch_optional(&self.pool)
                .await?,
        )
    }

    pub async fn claim_owners(&self, key_prefix: &str) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar(
            "SELECT owner FROM claims WHERE key >= $1 AND key < $1 || chr(1114111) ORDER BY key",
        )
        .bind(key_prefix)
        .fetch_all(&self.pool)
        .await?)
    }

    pub async fn checkpoint(&self, name: &str) -> Result<i64> {
        let position =
            sqlx::query_scalar("SELECT position FROM checkpoints WHERE name = $1").bind(name);
        Ok(position.fetch_optional(&self.pool).await?.unwrap_or(0))
    }

    pub async fn receipt(&self, key: &str) -> Result<Option<Receipt>> {
        Ok(sqlx::query_as("SELECT * FROM receipts WHERE key = $1")
            .bind(key)
            .fetch_optional(&self.pool)
            .await?)
    }

    pub async fn expire_receipts(&self, cutoff: DateTime<Utc>) -> Result<()> {
        sqlx::query("DELETE FROM receipts WHERE recorded_at < $1")
            .bind(cutoff)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn secret(&self, name: &str) -> Result<Option<String>> {
        Ok(
            sqlx::query_scalar("SELECT value FROM secrets WHERE name = $1")
                .bind(name)
                .fetch_optional(&self.pool)
                .await?,
        )
    }

    /// The secret of that name, which is `proposal` if no node has set one before.
    pub async fn agree_on_secret(&self, name: &str, proposal: &str) -> Result<String> {
        Ok(sqlx::query_scalar(
            "INSERT INTO secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING value",
        )
        .bind(name)
        .bind(proposal)
        .fetch_one(&self.pool)
        .await?)
    }

    pub async fn record_gap(&self, stream: &str, reason: &str, missing: Option<i64>) -> Result<()> {
        sqlx::query("INSERT INTO stream_gaps (stream, reason, missing) VALUES ($1, $2, $3)")
            .bind(stream)
            .bind(reason)
            .bind(missing)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The latest hundred, newest first.
    pub async fn gaps(&self) -> Result<Vec<Gap>> {
        Ok(
            sqlx::query_as("SELECT * FROM stream_gaps ORDER BY noticed_at DESC LIMIT 100")
                .fetch_all(&self.pool)
                .await?,
        )
    }
}
