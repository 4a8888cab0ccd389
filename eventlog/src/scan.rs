//! Reads the whole history from one snapshot, as a sequence of records.

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{FromRow, PgPool, Postgres, Transaction, postgres::PgRow};

use crate::{
    AuditRow, Batch, ChainEnd, Error, Event, Fact, Head, Log, Result, SideTable,
    telemetry::BatchRow,
};

/// Tables are read a page at a time, which keeps memory flat.
const ROWS_PER_PAGE: i64 = 500;
const SELECT_STORED_EVENTS: &str = "
    SELECT aggregate_type, aggregate_id, sequence, event_type, event_version,
           payload::text, metadata::text, position, recorded_at, hash
      FROM events";

/// One item of an export.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(
    rename_all = "camelCase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Record {
    /// Comes first, and says where each chain ends.
    Head {
        head: Head,
        /// Telemetry batches from before this time may be without their chunks.
        expired_before: Option<DateTime<Utc>>,
        /// A file from before the audit trail was chained has none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        audit: Option<ChainEnd>,
    },
    Event(Event),
    Fact(Fact),
    Telemetry(Batch),
    Claim {
        key: String,
        owner: String,
    },
    Audit(AuditRow),
    SideRow {
        table: SideTable,
        row: Value,
    },
}

/// How much of the database is read or written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What can be handed to somebody else: the logs, the audit trail, the claims and users' names.
    History,
    /// Also the passwords, and where each job stands.
    Installation,
}

impl Log {
    /// Visits every record as of one moment: the head, then the events, facts, telemetry, audit
    /// trail, claims and side tables.
    pub async fn scan<E: From<Error>>(
        &self,
        extent: Extent,
        mut visit: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut snapshot = Snapshot::begin(&self.pool).await?;
        let head = snapshot.head().await?;
        visit(head)?;

        let mut events = Pages::new(SELECT_STORED_EVENTS, |event: &Event| event.position);
        while let Some(page) = events.next(&mut snapshot).await? {
            for event in page {
                visit(Record::Event(event))?;
            }
        }

        let mut facts = Pages::new("SELECT * FROM facts", |fact: &Fact| fact.position);
        while let Some(page) = facts.next(&mut snapshot).await? {
            for fact in page {
                visit(Record::Fact(fact))?;
            }
        }

        let mut batches = Pages::new("SELECT * FROM telemetry_batches", |row: &BatchRow| {
            row.position
        });
        let mut last_batch = 0;
        while let Some(page) = batches.next(&mut snapshot).await? {
            for row in page {
                last_batch = row.position;
                let batch = snapshot.with_chunks(row).await?;
                visit(Record::Telemetry(batch))?;
            }
        }
        snapshot.require_no_stray_chunks(last_batch).await?;

        let mut audit_trail = Pages::new("SELECT * FROM audit", |row: &AuditRow| row.position);
        while let Some(page) = audit_trail.next(&mut snapshot).await? {
            for row in page {
                visit(Record::Audit(row))?;
            }
        }

        let mut claims = snapshot.claims();
        while let Some(ClaimRow { key, owner }) = claims.try_next().await? {
            visit(Record::Claim { key, owner })?;
        }
        drop(claims);

        for &table in SideTable::all_of(extent) {
            let sql = table.select_sql();
            let mut rows = snapshot.json_rows(&sql);
            while let Some(row) = rows.try_next().await? {
                visit(Record::SideRow { table, row })?;
            }
        }
        Ok(())
    }
}

#[derive(FromRow)]
struct ClaimRow {
    key: String,
    owner: String,
}

/// The database as it was at one moment.
struct Snapshot {
    transaction: Transaction<'static, Postgres>,
}

impl Snapshot {
    async fn begin(pool: &PgPool) -> Result<Self> {
        // The visitor may be slow, so this transaction is allowed to idle.
        let transaction = pool
            .begin_with(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                 SET LOCAL idle_in_transaction_session_timeout = 0",
            )
            .await?;
        Ok(Self { transaction })
    }

    async fn head(&mut self) -> Result<Record> {
        let head = sqlx::query_as("SELECT * FROM log_head")
            .fetch_one(&mut *self.transaction)
            .await?;
        let expired_before = sqlx::query_scalar("SELECT expired_before FROM log_head")
            .fetch_one(&mut *self.transaction)
            .await?;
        let audit = sqlx::query_as("SELECT * FROM audit_head")
            .fetch_one(&mut *self.transaction)
            .await?;
        Ok(Record::Head {
            head,
            expired_before,
            audit: Some(audit),
        })
    }

    async fn with_chunks(&mut self, row: BatchRow) -> Result<Batch> {
        let chunks =
            sqlx::query_as("SELECT * FROM telemetry_chunks WHERE batch = $1 ORDER BY shard")
                .bind(row.position)
                .fetch_all(&mut *self.transaction)
                .await?;
        Ok(Batch { row, chunks })
    }

    /// A chunk outside the range of the batches would be read by queries, and covered by no hash.
    async fn require_no_stray_chunks(&mut self, last_batch: i64) -> Result<()> {
        let stray: Option<i64> = sqlx::query_scalar(
            "SELECT min(batch) FROM telemetry_chunks WHERE batch < 1 OR batch > $1",
        )
        .bind(last_batch)
        .fetch_one(&mut *self.transaction)
        .await?;
        match stray {
            None => Ok(()),
            Some(batch) => Err(Error::Unreadable(format!(
                "a telemetry chunk belongs to batch {batch}, which is not in the chain"
            ))),
        }
    }

    fn json_rows<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Value>> {
        sqlx::query_scalar(sql)
            .fetch(&mut *self.transaction)
            .map_err(Error::from)
            .boxed()
    }

    fn claims(&mut self) -> BoxStream<'_, Result<ClaimRow>> {
        sqlx::query_as("SELECT key, owner FROM claims ORDER BY key")
            .fetch(&mut *self.transaction)
            .map_err(Error::from)
            .boxed()
    }
}

/// Walks a table in order of position.
struct Pages<Row> {
    select: &'static str,
    position_of: fn(&Row) -> i64,
    after: i64,
}

impl<Row> Pages<Row>
where
    Row: for<'r> FromRow<'r, PgRow> + Send + Unpin,
{
    fn new(select: &'static str, position_of: fn(&Row) -> i64) -> Self {
        Self {
            select,
            position_of,
            // Not 0, so that a row which was slipped in before the first is found too.
            after: i64::MIN,
        }
    }

    /// The next page, or `None` at the end of the table.
    async fn next(&mut self, snapshot: &mut Snapshot) -> Result<Option<Vec<Row>>> {
        let select = self.select;
        let sql = format!("{select} WHERE position > $1 ORDER BY position LIMIT {ROWS_PER_PAGE}");
        let page: Vec<Row> = sqlx::query_as(&sql)
            .bind(self.after)
            .fetch_all(&mut *snapshot.transaction)
            .await?;
        let Some(last) = page.last() else {
            return Ok(None);
        };
        self.after = (self.position_of)(last);
        Ok(Some(page))
    }
}
