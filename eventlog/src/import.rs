//! Writes an export or a backup into the database, and verifies its chains on the way.

use std::mem;

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{Executor, Postgres, Transaction};

use crate::{
    AuditRow, Batch, Error, Extent, Head, Log, Record, Result, SideTable, Verifier, audit,
    writer::Group,
};

/// Records are written once about this much has gathered.
const GROUP_BYTES: usize = 4 << 20;

/// What a restore does with a history that the database already has.
#[derive(Clone, Copy, PartialEq)]
pub enum IfOccupied {
    Refuse,
    Replace,
}

/// Writes records in one transaction. Unless it is committed, nothing is imported.
pub struct Importer {
    transaction: Transaction<'static, Postgres>,
    extent: Extent,
    /// The database had one when the import began.
    has_audit_trail: bool,
    verifier: Verifier,
    /// What has been added and is not written yet.
    group: Group,
    audit_rows: Vec<AuditRow>,
    side_rows: Vec<(SideTable, Value)>,
    unwritten_bytes: usize,
}

impl Log {
    /// Begins to import a history into an empty database.
    pub async fn importer(&self) -> Result<Importer> {
        let importer = self.begin_import(Extent::History).await?;
        if importer.has_history() {
            let detail = "this database already has a history; import needs an empty one";
            return Err(Error::Unfit(detail.into()));
        }
        Ok(importer)
    }

    /// Begins to restore a backup. What the database has is gone only once that commits.
    pub async fn restorer(&self, if_occupied: IfOccupied) -> Result<Importer> {
        if self.notifier.sees_other_nodes(&self.pool).await? {
            let detail = "another retrace is using this database; stop it first";
            return Err(Error::Unfit(detail.into()));
        }

        let mut importer = self.begin_import(Extent::Installation).await?;
        if importer.has_history() && if_occupied == IfOccupied::Refuse {
            let events = importer.group.head.event_position;
            return Err(Error::Unfit(format!(
                "this database already has a history of {events} events; give --replace to \
                 overwrite it"
            )));
        }
        let erase = include_str!("sql/erase.sql");
        importer.transaction.execute(erase).await?;
        Ok(importer)
    }

    /// The head stays locked until the import ends, so nothing else can append.
    async fn begin_import(&self, extent: Extent) -> Result<Importer> {
        let mut transaction = self
            .pool
            .begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
            .await?;
        let head: Head = sqlx::query_as("SELECT * FROM log_head FOR UPDATE")
            .fetch_one(&mut *transaction)
            .await?;
        let has_audit_trail = sqlx::query_scalar("SELECT position > 0 FROM audit_head FOR UPDATE")
            .fetch_one(&mut *transaction)
            .await?;
        Ok(Importer {
            has_audit_trail,
            transaction,
            extent,
            verifier: Verifier::default(),
            group: Group::after(head),
            audit_rows: Vec::new(),
            side_rows: Vec::new(),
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
                ..
            } => self.set_head(head, expired_before).await?,
            Record::Event(event) => self.group.events.push(event),
            Record::Fact(fact) => self.group.facts.push(fact),
            Record::Telemetry(batch) => self.add_telemetry(batch)?,
            Record::Claim { key, owner } => {
                self.group.claims.insert(key, Some(owner));
            }
            Record::Audit(row) => self.audit_rows.push(row),
            // Images are too large to be gathered.
            Record::SideRow {
                table: SideTable::Images,
                row,
            } => {
                self.side_rows.push((SideTable::Images, row));
                self.flush_side_rows().await?;
            }
            Record::SideRow { table, .. } if !SideTable::all_of(self.extent).contains(&table) => {
                return Err(Error::Unreadable("only a backup has such a row".into()));
            }
            Record::SideRow { table, row } => self.side_rows.push((table, row)),
        }

        self.unwritten_bytes += bytes;
        if self.unwritten_bytes >= GROUP_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// Where the logs end, once the first record has been added.
    pub fn head(&self) -> &Head {
        &self.group.head
    }

    /// Commits, with the named checkpoints at these positions.
    pub async fn commit(mut self, checkpoints: &[(&str, i64)]) -> Result<Head> {
        if let Some(finding) = self.verifier.check_ends().first() {
            return Err(Error::Unreadable(finding.to_string()));
        }
        self.flush().await?;

        for (name, position) in checkpoints {
            sqlx::query(
                "INSERT INTO checkpoints VALUES ($1, $2)
                     ON CONFLICT (name) DO UPDATE SET position = $2",
            )
            .bind(name)
            .bind(position)
            .execute(&mut *self.transaction)
            .await?;
        }
        self.transaction.commit().await?;
        Ok(self.group.head)
    }

    fn has_history(&self) -> bool {
        let head = &self.group.head;
        head.event_position + head.fact_position + head.telemetry_position > 0
            || self.has_audit_trail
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
        if self.extent == Extent::History {
            for chunk in &batch.chunks {
                chunk.unpack(
                    |_robot, _at| true,
                    |stored| self.group.keep_if_latest(&stored.sample),
                )?;
            }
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
        audit::import(&mut self.transaction, &audit_rows).await?;
        self.flush_side_rows().await?;

        self.group.head = Head {
            revision: group.head.revision + 1,
            ..group.head
        };
        self.unwritten_bytes = 0;
        Ok(())
    }

    async fn flush_side_rows(&mut self) -> Result<()> {
        let side_rows = mem::take(&mut self.side_rows);
        for of_one_table in side_rows.chunk_by(|(first, _), (second, _)| first == second) {
            let (table, _) = of_one_table[0];
            let rows = of_one_table.iter().map(|(_, row)| row.clone()).collect();
            table.insert(&mut self.transaction, rows).await?;
        }
        Ok(())
    }
}
