//! The append-only audit trail. It stands beside the event log because it also holds what was refused.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgConnection;

use crate::{Log, Result, queue::Worker};

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::FromRow)]
#[serde(deny_unknown_fields)]
pub struct AuditRow {
    pub position: i64,
    pub at: DateTime<Utc>,
    pub entry: Value,
}

pub(crate) struct Auditor;

impl Worker for Auditor {
    type Request = AuditRow;
    type Answer = ();

    async fn serve(
        &mut self,
        connection: &mut PgConnection,
        rows: &[AuditRow],
    ) -> Result<Vec<Result<()>>> {
        sqlx::query(
            "INSERT INTO audit (at, entry) SELECT * FROM unnest($1::timestamptz[], $2::jsonb[])",
        )
        .bind(rows.iter().map(|row| row.at).collect::<Vec<_>>())
        .bind(rows.iter().map(|row| &row.entry).collect::<Vec<_>>())
        .execute(connection)
        .await?;
        Ok(vec![Ok(()); rows.len()])
    }
}

impl Log {
    pub async fn audit(&self, at: DateTime<Utc>, entry: Value) -> Result<()> {
        self.auditor
            .submit(AuditRow {
                position: 0,
                at,
                entry,
            })
            .await
    }

    /// Entries that contain `pattern`, newest first. With `robots`, only those whose `robotId` is one of them.
    pub async fn audit_trail(
        &self,
        pattern: &Value,
        robots: Option<&[String]>,
        before: Option<i64>,
        (from, to): (Option<DateTime<Utc>>, Option<DateTime<Utc>>),
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        Ok(sqlx::query_as(
            "SELECT * FROM audit
              WHERE entry @> $1 AND ($2::text[] IS NULL OR entry ->> 'robotId' = ANY($2)) AND position < $3
                AND at BETWEEN coalesce($4, '-infinity') AND coalesce($5, 'infinity') ORDER BY position DESC LIMIT $6",
        )
        .bind(pattern)
        .bind(robots)
        .bind(before.unwrap_or(i64::MAX))
        .bind(from)
        .bind(to)
        .bind(limit as i64)
        .persistent(false)
        .fetch_all(&self.pool)
        .await?)
    }
}
