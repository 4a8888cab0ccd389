//! Expires telemetry. Each day's chunks are a partition, which is dropped whole.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};

use crate::{Log, Result, now};

/// How the SQL procedure `ensure_telemetry_day` names a partition.
const PARTITION_NAME_FORMAT: &str = "telemetry_chunks_%Y%m%d";

/// One UTC day of telemetry.
struct Day {
    partition: String,
    end: DateTime<Utc>,
    /// What it takes on disk, with its indexes.
    bytes: u64,
}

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
        for day in self.telemetry_days().await? {
            if day.end <= cutoff {
                self.drop_day(&day).await?;
            }
        }
        Ok(())
    }

    /// Drops the oldest days until the rest takes at most `max_bytes`, and returns what it takes.
    /// That can be more, because a day that has not ended is never dropped.
    pub async fn shrink_telemetry(&self, max_bytes: u64) -> Result<u64> {
        let days = self.telemetry_days().await?;
        let mut total_bytes: u64 = days.iter().map(|day| day.bytes).sum();
        for day in days {
            if total_bytes > max_bytes && day.end <= now() {
                self.drop_day(&day).await?;
                total_bytes -= day.bytes;
            }
        }
        Ok(total_bytes)
    }

    /// The oldest comes first.
    async fn telemetry_days(&self) -> Result<Vec<Day>> {
        let partitions: Vec<(String, i64)> = sqlx::query_as(
            "SELECT inhrelid::regclass::text, coalesce(pg_total_relation_size(inhrelid), 0)
               FROM pg_inherits
              WHERE inhparent = 'telemetry_chunks'::regclass
              ORDER BY 1",
        )
        .fetch_all(&self.pool)
        .await?;

        let mut days = Vec::new();
        for (partition, bytes) in partitions {
            if let Ok(date) = NaiveDate::parse_from_str(&partition, PARTITION_NAME_FORMAT) {
                days.push(Day {
                    partition,
                    end: date.and_time(NaiveTime::MIN).and_utc() + TimeDelta::days(1),
                    bytes: bytes.unsigned_abs(),
                });
            }
        }
        Ok(days)
    }

    /// Drops the partition, and in the same commit moves the horizon to its end.
    async fn drop_day(&self, day: &Day) -> Result<()> {
        // Appends wait behind this, so it gives way to a long reader and is tried again later.
        let mut transaction = self
            .pool
            .begin_with("BEGIN; SET LOCAL lock_timeout = '200ms'")
            .await?;
        sqlx::query("UPDATE log_head SET expired_before = greatest(expired_before, $1)")
            .bind(day.end)
            .execute(&mut *transaction)
            .await?;
        sqlx::query(&format!("DROP TABLE {}", day.partition))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        tracing::info!(before = %day.end, "telemetry expired");
        Ok(())
    }
}
