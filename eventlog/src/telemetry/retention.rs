//! Expires telemetry. Each day's chunks are a partition, which is dropped whole.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};

use crate::{Log, Result};

/// How the SQL procedure `ensure_telemetry_day` names a partition.
const PARTITION_NAME_FORMAT: &str = "telemetry_chunks_%Y%m%d";

impl Log {
    /// Telemetry from before this time is gone.
    pub async fn telemetry_horizon(&self) -> Result<Option<DateTime<Utc>>> {
        let horizon = sqlx::query_scalar("SELECT expired_before FROM log_head")
            .fetch_one(&self.pool)
            .await?;
        Ok(horizon)
    }

    /// Drops each whole day of chunks that ended by `cutoff`.
    pub async fn expire_telemetry(&self, cutoff: DateTime<Utc>) -> Result<()> {
        let partitions: Vec<String> = sqlx::query_scalar(
            "SELECT inhrelid::regclass::text
               FROM pg_inherits
              WHERE inhparent = 'telemetry_chunks'::regclass
              ORDER BY 1",
        )
        .fetch_all(&self.pool)
        .await?;

        for partition in partitions {
            let Ok(day) = NaiveDate::parse_from_str(&partition, PARTITION_NAME_FORMAT) else {
                continue;
            };
            let end_of_day = day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::days(1);
            if end_of_day <= cutoff {
                self.drop_partition(&partition, end_of_day).await?;
                tracing::info!(%day, "telemetry expired");
            }
        }
        Ok(())
    }

    /// Drops the partition, and in the same commit moves the horizon to its end.
    async fn drop_partition(&self, partition: &str, end_of_day: DateTime<Utc>) -> Result<()> {
        // Appends wait behind this, so it gives way to a long reader and is tried again later.
        let mut transaction = self
            .pool
            .begin_with("BEGIN; SET LOCAL lock_timeout = '200ms'")
            .await?;
        sqlx::query("UPDATE log_head SET expired_before = greatest(expired_before, $1)")
            .bind(end_of_day)
            .execute(&mut *transaction)
            .await?;
        sqlx::query(&format!("DROP TABLE {partition}"))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(())
    }
}
