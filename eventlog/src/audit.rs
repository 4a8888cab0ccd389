//! The audit trail. It is a chain of its own, because it also holds what was refused.
//!
//! Postgres gives each entry its position and its hash. It takes the actor's name and address out
//! before that, and a query puts them back, unless they have been erased.

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgConnection;

use crate::{Log, Result, chain::RowHasher, queue::Worker};

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::FromRow)]
#[serde(deny_unknown_fields)]
pub struct AuditRow {
    pub position: i64,
    pub at: DateTime<Utc>,
    pub entry: Value,
    /// It is empty in a file from before the trail was chained.
    #[serde(default, with = "hex", skip_serializing_if = "Vec::is_empty")]
    pub(crate) hash: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct NewAuditRow {
    pub at: DateTime<Utc>,
    pub entry: Value,
}

#[derive(Default)]
pub struct AuditFilter {
    /// An entry must contain one of these.
    pub patterns: Vec<Value>,
    /// Its `robotId` must be one of these.
    pub robots: Option<Vec<String>>,
    /// A position.
    pub before: Option<i64>,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
}

impl AuditRow {
    pub(crate) fn hash_after(&self, previous_hash: &[u8]) -> Vec<u8> {
        RowHasher::after(previous_hash)
            .number(self.position)
            .time(self.at)
            .text(&as_jsonb_text(&self.entry))
            .finish()
    }
}

/// JSON as Postgres writes a `jsonb`: shorter keys first, and a space after each comma and colon.
fn as_jsonb_text(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(as_jsonb_text).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let mut fields: Vec<(&String, &Value)> = fields.iter().collect();
            fields.sort_by_key(|&(key, _)| (key.len(), key));
            let field_text = |(key, value): (&String, &Value)| {
                format!("{}: {}", Value::from(key.as_str()), as_jsonb_text(value))
            };
            let fields: Vec<String> = fields.into_iter().map(field_text).collect();
            format!("{{{}}}", fields.join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => value.to_string(),
    }
}

impl Log {
    /// Adds an entry that belongs to no [`Append`](crate::Append).
    pub async fn audit(&self, row: NewAuditRow) -> Result<()> {
        self.audit_writer.submit(row).await
    }

    /// The newest comes first.
    pub fn audit_trail<'a>(
        &'a self,
        filter: &'a AuditFilter,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<AuditRow>>> {
        Box::pin(async move {
            let rows = sqlx::query_as(include_str!("sql/audit_trail.sql"))
                .bind(&filter.patterns)
                .bind(&filter.robots)
                .bind(filter.before.unwrap_or(i64::MAX))
                .bind(filter.from)
                .bind(filter.to)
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
    type Request = NewAuditRow;
    type Answer = ();

    async fn serve(
        &mut self,
        connection: &mut PgConnection,
        rows: &[NewAuditRow],
    ) -> Result<Vec<Result<()>>> {
        sqlx::query(
            "INSERT INTO audit (at, entry) SELECT * FROM unnest($1::timestamptz[], $2::jsonb[])",
        )
        .bind(Vec::from_iter(rows.iter().map(|row| row.at)))
        .bind(Vec::from_iter(rows.iter().map(|row| &row.entry)))
        .execute(connection)
        .await?;
        Ok(vec![Ok(()); rows.len()])
    }
}

/// A row that has no hash is chained like a new one.
pub(crate) async fn import(connection: &mut PgConnection, rows: &[AuditRow]) -> Result<()> {
    sqlx::query(
        "INSERT INTO audit
         SELECT position, at, entry, nullif(hash, '')
           FROM unnest($1::bigint[], $2::timestamptz[], $3::jsonb[], $4::bytea[]) added (position, at, entry, hash)",
    )
    .bind(Vec::from_iter(rows.iter().map(|row| row.position)))
    .bind(Vec::from_iter(rows.iter().map(|row| row.at)))
    .bind(Vec::from_iter(rows.iter().map(|row| &row.entry)))
    .bind(Vec::from_iter(rows.iter().map(|row| row.hash.as_slice())))
    .execute(connection)
    .await?;
    Ok(())
}
