//! The record of robot messages that were lost before they reached the log.

use chrono::{DateTime, Utc};

use crate::{Log, Result};

/// Messages that NATS no longer had when ingestion came for them.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Gap {
    /// The name of the NATS stream.
    pub stream: String,
    pub noticed_at: DateTime<Utc>,
    pub reason: String,
    /// How many messages, if that is known.
    pub missing: Option<i64>,
}

impl Log {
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
        let gaps = sqlx::query_as("SELECT * FROM stream_gaps ORDER BY noticed_at DESC LIMIT 100")
            .fetch_all(&self.pool)
            .await?;
        Ok(gaps)
    }
}
