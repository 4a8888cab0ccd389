//! The whole history as a sequence of records: read from one snapshot, or written into an empty database.

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgConnection, Postgres, Transaction, postgres::PgRow};

use crate::{
    AuditRow, Batch, Error, Event, Fact, Head, Log, Result,
    audit::Auditor,
    event,
    group::Group,
    queue::Worker,
    telemetry::{BatchRow, Chunk},
    verify::Verifier,
};

const PAGE: i64 = 500;
const IMPORT_GROUP_BYTES: usize = 4 << 20;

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
        expired_before: Option<DateTime<Utc>>,
    },
    Event(Event),
    Fact(Fact),
    Telemetry(Batch),
    Claim {
        key: String,
        owner: String,
    },
    Audit(AuditRow),
}

/// The next rows of a table by position. Paging keeps memory flat.
async fn page<T>(
    connection: &mut PgConnection,
    select: &str,
    after: &mut i64,
    position: fn(&T) -> i64,
) -> Result<Vec<T>>
where
    T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
{
    let sql = format!("{select} WHERE position > $1 ORDER BY position LIMIT {PAGE}");
    let rows: Vec<T> = sqlx::query_as(&sql)
        .bind(*after)
        .fetch_all(connection)
        .await?;
    *after = rows.last().map_or(i64::MAX, position);
    Ok(rows)
}

impl Log {
    /// Visits every record as of one moment.
    pub async fn scan<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut snapshot = self
            .pool
            .begin_with(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0",
            )
            .await
            .map_err(Error::from)?;
        let db = &mut *snapshot;
        let head = sqlx::query_as("SELECT * FROM log_head")
            .fetch_one(&mut *db)
            .await
            .map_err(Error::from)?;
        let expired_before = sqlx::query_scalar("SELECT expired_before FROM log_head")
            .fetch_one(&mut *db)
            .await
            .map_err(Error::from)?;
        visit(Record::Head {
            head,
            expired_before,
        })?;

        let [mut events, mut facts, mut batches, mut audit] = [i64::MIN; 4];
        while events < i64::MAX {
            page(db, event::SELECT, &mut events, |row: &Event| row.position)
                .await?
                .into_iter()
                .map(Record::Event)
                .try_for_each(&mut visit)?;
        }
        while facts < i64::MAX {
            page(db, "SELECT * FROM facts", &mut facts, |row: &Fact| {
                row.position
            })
            .await?
            .into_iter()
            .map(Record::Fact)
            .try_for_each(&mut visit)?;
        }
        let mut last_batch = 0;
        while batches < i64::MAX {
            for row in page(
                db,
                "SELECT * FROM telemetry_batches",
                &mut batches,
                |row: &BatchRow| row.position,
            )
            .await?
            {
                last_batch = row.position;
                let chunks = sqlx::query_as(
                    "SELECT * FROM telemetry_chunks WHERE batch = $1 ORDER BY shard",
                )
                .bind(row.position);
                let chunks: Vec<Chunk> = chunks.fetch_all(&mut *db).await.map_err(Error::from)?;
                visit(Record::Telemetry(Batch { row, chunks }))?;
            }
        }
        let stray: Option<i64> = sqlx::query_scalar(
            "SELECT min(batch) FROM telemetry_chunks WHERE batch < 1 OR batch > $1",
        )
        .bind(last_batch)
        .fetch_one(&mut *db)
        .await
        .map_err(Error::from)?;
        if let Some(batch) = stray {
            return Err(Error::Unreadable(format!(
                "a telemetry chunk belongs to batch {batch}, which is not in the chain"
            ))
            .into());
        }
        while audit < i64::MAX {
            page(db, "SELECT * FROM audit", &mut audit, |row: &AuditRow| {
                row.position
            })
            .await?
            .into_iter()
            .map(Record::Audit)
            .try_for_each(&mut visit)?;
        }
        let mut claims = sqlx::query_as("SELECT key, owner FROM claims ORDER BY key").fetch(db);
        while let Some((key, owner)) = claims.try_next().await.map_err(Error::from)? {
            visit(Record::Claim { key, owner })?;
        }
        Ok(())
    }

    pub async fn importer(&self) -> Result<Importer> {
        let mut transaction = self
            .pool
            .begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
            .await?;
        let head: Head = sqlx::query_as("SELECT * FROM log_head FOR UPDATE")
            .fetch_one(&mut *transaction)
            .await?;
        if head.event_position + head.fact_position + head.telemetry_position > 0 {
            return Err(Error::Unreadable(
                "this database already has a history; import needs an empty one".into(),
            ));
        }
        let mut group = Group::default();
        group.head = head;
        Ok(Importer {
            transaction,
            group,
            audit: Vec::new(),
            bytes: 0,
            verifier: Verifier::default(),
        })
    }
}

/// Writes records in one transaction, which only `commit` ends well.
pub struct Importer {
    transaction: Transaction<'static, Postgres>,
    group: Group,
    audit: Vec<AuditRow>,
    bytes: usize,
    verifier: Verifier,
}

impl Importer {
    /// Takes the next record, which was about `bytes` long, unless it breaks a chain.
    pub async fn add(&mut self, record: Record, bytes: usize) -> Result<()> {
        if let Some(finding) = self.verifier.check(&record) {
            return Err(Error::Unreadable(finding.to_string()));
        }
        match record {
            Record::Head {
                head,
                expired_before,
            } => {
                self.group.head = Head {
                    revision: self.group.head.revision,
                    ..head
                };
                sqlx::query("UPDATE log_head SET expired_before = $1")
                    .bind(expired_before)
                    .execute(&mut *self.transaction)
                    .await?;
            }
            Record::Event(event) => self.group.events.push(event),
            Record::Fact(fact) => self.group.facts.push(fact),
            Record::Telemetry(Batch { row, chunks }) => {
                for chunk in &chunks {
                    chunk.unpack(|_, _| true, |stored| self.group.keep_latest(&stored.sample))?;
                }
                self.group.batches.push(row);
                self.group.chunks.extend(chunks);
            }
            Record::Claim { key, owner } => drop(self.group.claims.insert(key, Some(owner))),
            Record::Audit(row) => self.audit.push(row),
        }
        self.bytes += bytes;
        if self.bytes >= IMPORT_GROUP_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        let full = std::mem::take(&mut self.group);
        full.write(&mut self.transaction, None).await?;
        Auditor
            .serve(&mut self.transaction, &std::mem::take(&mut self.audit))
            .await?;
        self.group.head = Head {
            revision: full.head.revision + 1,
            ..full.head
        };
        self.bytes = 0;
        Ok(())
    }

    /// Commits, with the named followers of the facts placed at the end, so that they act on none of them.
    pub async fn commit(mut self, fact_followers: &[&str]) -> Result<Head> {
        if let Some(finding) = self.verifier.check_ends().into_iter().next() {
            return Err(Error::Unreadable(finding.to_string()));
        }
        self.flush().await?;
        sqlx::query(
            "INSERT INTO checkpoints SELECT unnest($1::text[]), $2 ON CONFLICT (name) DO UPDATE SET position = $2",
        )
        .bind(fact_followers)
        .bind(self.group.head.fact_position)
        .execute(&mut *self.transaction)
        .await?;
        self.transaction.commit().await?;
        Ok(self.group.head)
    }
}
