//! The one way that a copy of a projection's tables moves forward.
//!
//! Each copy has a checkpoint, a row of the table `projections`. A batch's changes commit together
//! with the move of that checkpoint, and only if it still stands where the batch was read from. So
//! every node may run every projection, and each row of the log is still applied exactly once.

use retrace_eventlog::Log;
use sqlx::{Connection, PgConnection};

use crate::{
    Error, Result,
    projection::{Projection, Schema, Spec, Table, execute_script},
    source::{Batch, MAX_BATCH_SIZE, SourceFollower},
};

/// How far a copy of a projection has come.
#[derive(sqlx::FromRow)]
pub(crate) struct Checkpoint {
    pub(crate) position: i64,
    /// The version of the projection that made the tables.
    pub(crate) version: i32,
}

impl Checkpoint {
    /// `None` if the schema has no copy of the projection.
    pub(crate) async fn read(log: &Log, name: &str, schema: Schema) -> Result<Option<Self>> {
        let checkpoint = sqlx::query_as(
            "SELECT position, version FROM projections WHERE schema = $1 AND name = $2",
        )
        .bind(schema.name())
        .bind(name)
        .fetch_optional(log.pool())
        .await?;
        Ok(checkpoint)
    }
}

/// What came of an attempt to advance.
#[derive(PartialEq)]
pub(crate) enum Progress {
    /// A batch was applied, by this node or by another that came first.
    Advanced,
    /// There is nothing to apply, or there are no tables of this version to apply it to.
    Idle,
}

/// Keeps other nodes from building the same copy. It lasts as long as its connection, so a process
/// that is killed gives it up.
pub(crate) struct BuildLock {
    connection: PgConnection,
}

impl BuildLock {
    pub(crate) async fn release(self) -> Result<()> {
        Ok(self.connection.close().await?)
    }
}

/// Works on one projection's tables in one schema.
pub(crate) struct Projector<'a> {
    log: &'a Log,
    projection: &'a dyn Projection,
    spec: Spec,
    schema: Schema,
    follower: SourceFollower,
}

impl<'a> Projector<'a> {
    pub(crate) fn new(log: &'a Log, projection: &'a dyn Projection, schema: Schema) -> Self {
        let spec = projection.spec();
        Self {
            log,
            projection,
            spec,
            schema,
            follower: SourceFollower::new(log, spec.source),
        }
    }

    pub(crate) fn spec(&self) -> Spec {
        self.spec
    }

    pub(crate) fn tables(&self) -> Vec<Table> {
        self.projection.tables()
    }

    pub(crate) async fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        Checkpoint::read(self.log, self.spec.name, self.schema).await
    }

    /// The checkpoint's position, or 0 if there is none.
    pub(crate) async fn position(&self) -> Result<i64> {
        let checkpoint = self.checkpoint().await?;
        Ok(checkpoint.map_or(0, |checkpoint| checkpoint.position))
    }

    /// Waits until no other node is building this copy.
    pub(crate) async fn lock(&self) -> Result<BuildLock> {
        let mut connection = self.log.pool().acquire().await?.detach();
        sqlx::query("SELECT pg_advisory_lock(hashtext($1), hashtext($2))")
            .bind(self.schema.name())
            .bind(self.spec.name)
            .execute(&mut connection)
            .await?;
        Ok(BuildLock { connection })
    }

    /// Creates the checkpoint and empty tables, unless there is a checkpoint.
    pub(crate) async fn create_if_missing(&self) -> Result<()> {
        let mut transaction = self.log.pool().begin().await?;
        let added = sqlx::query(
            "INSERT INTO projections (schema, name, version) VALUES ($1, $2, $3)
                 ON CONFLICT DO NOTHING",
        )
        .bind(self.schema.name())
        .bind(self.spec.name)
        .bind(self.spec.version)
        .execute(&mut *transaction)
        .await?;
        if added.rows_affected() == 1 {
            self.drop_tables(&mut transaction).await?;
            let statements = self.projection.create_sql(self.schema);
            execute_script(&mut transaction, &statements).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Deletes the checkpoint and the tables.
    pub(crate) async fn discard(&self) -> Result<()> {
        let mut transaction = self.log.pool().begin().await?;
        sqlx::query("DELETE FROM projections WHERE schema = $1 AND name = $2")
            .bind(self.schema.name())
            .bind(self.spec.name)
            .execute(&mut *transaction)
            .await?;
        self.drop_tables(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub(crate) async fn drop_tables(&self, connection: &mut PgConnection) -> Result<()> {
        for table in self.tables() {
            let statement = format!("DROP TABLE IF EXISTS {}.{}", self.schema, table.name);
            execute_script(connection, &statement).await?;
        }
        Ok(())
    }

    /// Applies the next batch. It stops at a row that it can't apply.
    pub(crate) async fn advance(&mut self) -> Result<Progress> {
        let after = match self.checkpoint().await? {
            Some(checkpoint) if checkpoint.version == self.spec.version => checkpoint.position,
            Some(_) | None => return Ok(Progress::Idle),
        };

        let mut limit = MAX_BATCH_SIZE;
        loop {
            let batch = self.follower.read(after, i64::MAX, limit).await?;
            let Some(last) = batch.last() else {
                return Ok(Progress::Idle);
            };
            let refusal = match self.commit(&batch, after, last.position).await {
                Ok(()) => return Ok(Progress::Advanced),
                Err(Error::Log(error)) if !error.is_transient() => error,
                Err(error) => return Err(error),
            };

            if batch.len() == 1 {
                let fault = format!("{}: {refusal}", last.description);
                self.record_fault(after, &fault).await?;
                return Err(Error::Stopped(self.spec.name, fault));
            }
            // Halve the batch until the row at fault stands alone.
            limit = batch.len() / 2;
        }
    }

    /// Returns when there may be something to advance by.
    pub(crate) async fn wait(&mut self) {
        self.follower.wait().await;
    }

    /// Advances while the checkpoint is before `target` and there is more to apply.
    pub(crate) async fn advance_to(&mut self, target: i64) -> Result<()> {
        while let Some(checkpoint) = self.checkpoint().await?
            && checkpoint.position < target
        {
            if self.advance().await? == Progress::Idle {
                break;
            }
        }
        Ok(())
    }

    /// Advances past where the log ends now, and past `at_least`. It does not go on until it is
    /// idle, because it would be chasing a busy log for ever.
    pub(crate) async fn advance_to_head(&mut self, at_least: i64) -> Result<()> {
        let head = self.log.head().await?;
        let target = self.spec.source.end(&head).max(at_least);
        while self.advance().await? == Progress::Advanced {
            if let Some(checkpoint) = self.checkpoint().await?
                && checkpoint.position >= target
            {
                break;
            }
        }
        Ok(())
    }

    /// Applies everything between two positions inside the caller's transaction, and returns where
    /// that leaves the tables. It does not move the checkpoint.
    pub(crate) async fn apply_range(
        &mut self,
        connection: &mut PgConnection,
        after: i64,
        until: i64,
    ) -> Result<i64> {
        let mut position = after;
        loop {
            let batch = self.follower.read(position, until, MAX_BATCH_SIZE).await?;
            let Some(last) = batch.last() else {
                return Ok(position);
            };
            self.apply(connection, &batch).await?;
            position = last.position;
        }
    }

    /// Rows and checkpoint commit together. Moving the checkpoint first locks out, and fences,
    /// every other node.
    async fn commit(&self, batch: &Batch, from: i64, to: i64) -> Result<()> {
        // The log is already on disk, and a batch that a crash undoes is simply applied again.
        let mut transaction = self
            .log
            .pool()
            .begin_with("BEGIN; SET LOCAL synchronous_commit = off")
            .await?;
        let moved = sqlx::query(
            "UPDATE projections
                SET position = $4, fault = NULL
              WHERE schema = $1 AND name = $2 AND position = $3 AND version = $5",
        )
        .bind(self.schema.name())
        .bind(self.spec.name)
        .bind(from)
        .bind(to)
        .bind(self.spec.version)
        .execute(&mut *transaction)
        .await?;
        if moved.rows_affected() == 1 {
            self.apply(&mut transaction, batch).await?;
            Log::announce(&mut transaction, &self.spec.topic()).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn apply(&self, connection: &mut PgConnection, batch: &Batch) -> Result<()> {
        self.projection
            .apply(self.log, connection, self.schema, batch)
            .await
    }

    /// Records why the copy has stopped, unless another node has moved it on from `position`.
    async fn record_fault(&self, position: i64, fault: &str) -> Result<()> {
        sqlx::query(
            "UPDATE projections SET fault = $4 WHERE schema = $1 AND name = $2 AND position = $3",
        )
        .bind(self.schema.name())
        .bind(self.spec.name)
        .bind(position)
        .bind(fault)
        .execute(self.log.pool())
        .await?;
        Ok(())
    }
}
