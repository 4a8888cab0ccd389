//! The append-only audit trail. It stands beside the event log because it also holds what was
//! refused.

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgConnection;

use crate::{Log, Result, queue::Worker};

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::FromRow)]
#[serde(deny_unknown_fields)]
pub struct AuditRow {
    /// Postgres assigns it, so it is ignored when a row is inserted.
    pub position: i64,
    pub at: DateTime<Utc>,
    pub entry: Value,
}

impl Log {
    /// Adds an entry to the trail.
    pub async fn audit(&self, at: DateTime<Utc>, entry: Value) -> Result<()> {
        let row = AuditRow {
            position: 0,
            at,
            entry,
        };
        self.audit_writer.submit(row).await
    }

    /// Entries that contain `pattern`, newest first. With `robots`, only those whose `robotId` is
    /// one of them. `before` is a position.
    pub fn audit_trail<'a>(
        &'a self,
        pattern: &'a Value,
        robots: Option<&'a [String]>,
        before: Option<i64>,
        (from, to): (Option<DateTime<Utc>>, Option<DateTime<Utc>>),
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<AuditRow>>> {
        Box::pin(async move {
            let rows = sqlx::query_as(
                "SELECT * FROM audit
                  WHERE entry @> $1
                    AND ($2::text[] IS NULL OR entry ->> 'robotId' = ANY($2))
                    AND position < $3
                    AND at BETWEEN coalesce($4, '-infinity') AND coalesce($5, 'infinity')
                  ORDER BY position DESC
                  LIMIT $6",
            )
            .bind(pattern)
            .bind(robots)
            .bind(before.unwrap_or(i64::MAX))
            .bind(from)
            .bind(to)
            .bind(limit as i64)
            .persistent(false)
            .fetch_all(&self.pool)
            .await?;
            Ok(rows)
        })
    }
}

/// Inserts the entries that have queued, with one statement.
pub(crate) struct AuditWriter;

impl Worker for AuditWriter {
    type Request = AuditRow;
    type Answer = ();

    async fn serve(
        &mut self,
        connection: &mut PgConnection,
        rows: &[AuditRow],
    ) -> Result<Vec<Result<()>>> {
        insert(connection, rows).await?;
        Ok(vec![Ok(()); rows.len()])
    }
}

pub(crate) async fn insert(connection: &mut PgConnection, rows: &[AuditRow]) -> Result<()> {
    let times: Vec<DateTime<Utc>> = rows.iter().map(|row| row.at).collect();
    let entries: Vec<&Value> = rows.iter().map(|row| &row.entry).collect();
    sqlx::query(
        "INSERT INTO audit (at, entry) SELECT * FROM unnest($1::timestamptz[], $2::jsonb[])",
    )
    .bind(times)
    .bind(entries)
    .execute(connection)
    .await?;
    Ok(())
}
