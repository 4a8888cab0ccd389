//! Writes an exported history into an empty database, and verifies its chains on the way.

use std::mem;

use chrono::{DateTime, Utc};
use sqlx::{Postgres, Transaction};

use crate::{
    AuditRow, Batch, Error, Head, Log, Record, Result, audit, verify::Verifier, writer::Group,
};

/// Records are written once about this much has gathered.
const GROUP_BYTES: usize = 4 << 20;

/// Writes records in one transaction. Unless it is committed, nothing is imported.
pub struct Importer {
    transaction: Transaction<'static, Postgres>,
    verifier: Verifier,
    /// What has been added and is not written yet.
    group: Group,
    audit_rows: Vec<AuditRow>,
    unwritten_bytes: usize,
}

impl Log {
    /// Begins an import. The head stays locked until it ends, so nothing else can append.
    pub async fn importer(&self) -> Result<Importer> {
        let mut transaction = self
            .pool
            .begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
            .await?;
        let head: Head = sqlx::query_as("SELECT * FROM log_head FOR UPDATE")
            .fetch_one(&mut *transaction)
            .await?;

        let stored_rows = head.event_position + head.fact_position + head.telemetry_position;
        if stored_rows > 0 {
            return Err(Error::Unreadable(
                "this database already has a history; import needs an empty one".into(),
            ));
        }
        Ok(Importer {
            transaction,
            verifier: Verifier::new(),
            group: Group::after(head),
            audit_rows: Vec::new(),
            unwritten_bytes: 0,
        })
    }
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
            } => self.set_head(head, expired_before).await?,
            Record::Event(event) => self.group.events.push(event),
            Record::Fact(fact) => self.group.facts.push(fact),
            Record::Telemetry(batch) => self.add_telemetry(batch)?,
            Record::Claim { key, owner } => {
                self.group.claims.insert(key, Some(owner));
            }
            Record::Audit(row) => self.audit_rows.push(row),
        }

        self.unwritten_bytes += bytes;
        if self.unwritten_bytes >= GROUP_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    /// Commits, with the named followers of the facts placed at the end, so that they act on none
    /// of them.
    pub async fn commit(mut self, fact_followers: &[&str]) -> Result<Head> {
        if let Some(finding) = self.verifier.check_ends().first() {
            return Err(Error::Unreadable(finding.to_string()));
        }
        self.flush().await?;

        sqlx::query(
            "INSERT INTO checkpoints SELECT unnest($1::text[]), $2
                 ON CONFLICT (name) DO UPDATE SET position = $2",
        )
        .bind(fact_followers)
        .bind(self.group.head.fact_position)
        .execute(&mut *self.transaction)
        .await?;
        self.transaction.commit().await?;
        Ok(self.group.head)
    }

    /// Takes on the export's head, but keeps this database's revision.
    async fn set_head(&mut self, head: Head, expired_before: Option<DateTime<Utc>>) -> Result<()> {
        self.group.head = Head {
            revision: self.group.head.revision,
            ..head
        };
        sqlx::query("UPDATE log_head SET expired_before = $1")
            .bind(expired_before)
            .execute(&mut *self.transaction)
            .await?;
        Ok(())
    }

    /// An export does not have the latest sample on each subject, so those are found again here.
    fn add_telemetry(&mut self, batch: Batch) -> Result<()> {
        for chunk in &batch.chunks {
            chunk.unpack(
                |_robot, _at| true,
                |stored| self.group.keep_if_latest(&stored.sample),
            )?;
        }
        self.group.batches.push(batch.row);
        self.group.chunks.extend(batch.chunks);
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        let group = mem::take(&mut self.group);
        // The head is locked, so it can't have moved.
        group.write(&mut self.transaction, None).await?;
        let audit_rows = mem::take(&mut self.audit_rows);
        audit::insert(&mut self.transaction, &audit_rows).await?;

        self.group.head = Head {
            revision: group.head.revision + 1,
            ..group.head
        };
        self.unwritten_bytes = 0;
        Ok(())
    }
}
