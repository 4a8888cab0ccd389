//! Builds a projection again beside its live tables, and then swaps the new tables in.
//!
//! The live tables answer queries all the while. The new copy has its own checkpoint, so a rebuild
//! that was interrupted carries on from there, on any node.

use std::time::Duration;

use futures::future::BoxFuture;
use retrace_eventlog::Log;
use sqlx::PgConnection;
use tokio::time::sleep;

use crate::{
    Error, Result, Views,
    projection::{Projection, Schema, Spec, execute_script},
    projector::{BuildLock, Projector},
};

/// Announced when a rebuild is asked for.
const REBUILD_TOPIC: &str = "rebuild";
const SWAP_RETRY_DELAY: Duration = Duration::from_millis(200);

/// A copy of a projection that the database has.
#[derive(sqlx::FromRow)]
struct StoredCopy {
    schema: String,
    name: String,
    version: i32,
}

impl StoredCopy {
    /// Whether it is an unfinished rebuild of the projection, or live tables of an older version.
    fn calls_for_rebuild_of(&self, spec: Spec) -> bool {
        let is_unfinished = self.schema == Schema::Rebuild.name() && self.version == spec.version;
        let is_outdated = self.schema == Schema::Live.name() && self.version < spec.version;
        self.name == spec.name && (is_unfinished || is_outdated)
    }
}

impl Views {
    /// Asks for a rebuild, which a serving node then carries out.
    pub fn request_rebuild<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let replacement = self.projector(self.named(name)?, Schema::Rebuild);
            replacement.create_if_missing().await?;

            let mut connection = self.log.pool().acquire().await?;
            Log::announce(&mut connection, REBUILD_TOPIC).await?;
            Ok(())
        })
    }

    /// Rebuilds a projection and swaps it in. It carries on from where an interrupted rebuild
    /// stopped.
    pub fn rebuild<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut rebuild = Rebuild::new(&self.log, self.named(name)?);
            let lock = rebuild.lock().await?;
            rebuild.run().await?;
            lock.release().await
        })
    }

    /// Carries out rebuilds that were asked for or interrupted, and those that a new version needs.
    pub(crate) async fn run_due_rebuilds(&self) {
        let mut requests = self.log.subscribe(&[REBUILD_TOPIC]);
        loop {
            // A query that fails is made again at the next poll.
            let due = self.due_rebuilds().await.unwrap_or_default();
            for name in due {
                if let Err(error) = self.rebuild_if_due(name).await {
                    tracing::debug!(name, %error, "rebuild interrupted");
                }
            }
            requests.wait().await;
        }
    }

    async fn due_rebuilds(&self) -> Result<Vec<&'static str>> {
        let copies: Vec<StoredCopy> =
            sqlx::query_as("SELECT schema, name, version FROM projections")
                .fetch_all(self.log.pool())
                .await?;

        let mut names = Vec::new();
        for projection in self.projections.iter() {
            let spec = projection.spec();
            if copies.iter().any(|copy| copy.calls_for_rebuild_of(spec)) {
                names.push(spec.name);
            }
        }
        Ok(names)
    }

    pub(crate) async fn rebuild_if_due(&self, name: &str) -> Result<()> {
        let mut rebuild = Rebuild::new(&self.log, self.named(name)?);
        let lock = rebuild.lock().await?;
        // Another node may have carried it out while this one waited for the lock.
        let due = self.due_rebuilds().await?;
        if due.contains(&name) {
            rebuild.run().await?;
        }
        lock.release().await
    }
}

/// The rebuild of one projection.
struct Rebuild<'a> {
    log: &'a Log,
    live: Projector<'a>,
    replacement: Projector<'a>,
}

impl<'a> Rebuild<'a> {
    fn new(log: &'a Log, projection: &'a dyn Projection) -> Self {
        Self {
            log,
            live: Projector::new(log, projection, Schema::Live),
            replacement: Projector::new(log, projection, Schema::Rebuild),
        }
    }

    async fn lock(&self) -> Result<BuildLock> {
        self.replacement.lock().await
    }

    /// The caller holds the lock.
    async fn run(&mut self) -> Result<()> {
        self.build_replacement().await?;
        loop {
            match self.try_swap().await {
                Err(Error::Log(error)) if error.is_transient() => sleep(SWAP_RETRY_DELAY).await,
                outcome => return outcome,
            }
        }
    }

    async fn build_replacement(&mut self) -> Result<()> {
        // What another version had begun is of no use.
        if let Some(checkpoint) = self.replacement.checkpoint().await?
            && checkpoint.version != self.replacement.spec().version
        {
            self.replacement.discard().await?;
        }
        self.replacement.create_if_missing().await?;

        let live_position = self.live.position().await?;
        self.replacement.advance_to_head(live_position).await
    }

    async fn try_swap(&mut self) -> Result<()> {
        let spec = self.replacement.spec();
        // This leaves little to apply while the checkpoints are locked.
        let live_position = self.live.position().await?;
        self.replacement.advance_to(live_position).await?;

        // Readers queue behind the swap, so it gives way to a slow one and tries again.
        let mut transaction = self
            .log
            .pool()
            .begin_with("BEGIN; SET LOCAL lock_timeout = '500ms'")
            .await?;
        let Some(positions) = lock_checkpoints(&mut transaction, spec).await? else {
            // An earlier attempt has committed.
            return Ok(());
        };

        // The new tables must not be behind what a reader has already been promised.
        let position = self
            .replacement
            .apply_range(&mut transaction, positions.replacement, positions.live)
            .await?;
        self.replace_tables(&mut transaction).await?;
        replace_checkpoint(&mut transaction, spec, position).await?;
        Log::announce(&mut transaction, &spec.topic()).await?;
        Ok(transaction.commit().await?)
    }

    async fn replace_tables(&self, connection: &mut PgConnection) -> Result<()> {
        self.live.drop_tables(connection).await?;
        for table in self.replacement.tables() {
            let statement = format!("ALTER TABLE rebuild.{} SET SCHEMA read", table.name);
            execute_script(connection, &statement).await?;
        }
        Ok(())
    }
}

struct Positions {
    live: i64,
    replacement: i64,
}

/// Keeps both copies from advancing until the transaction ends. `None` unless both exist.
async fn lock_checkpoints(connection: &mut PgConnection, spec: Spec) -> Result<Option<Positions>> {
    let positions: Vec<i64> = sqlx::query_scalar(
        "SELECT position FROM projections
          WHERE name = $1 AND schema IN ('read', 'rebuild')
          ORDER BY schema
            FOR UPDATE",
    )
    .bind(spec.name)
    .fetch_all(connection)
    .await?;
    let &[live, replacement] = positions.as_slice() else {
        return Ok(None);
    };
    Ok(Some(Positions { live, replacement }))
}

/// Deletes the replacement's checkpoint, and makes the live one that of the new tables.
async fn replace_checkpoint(
    connection: &mut PgConnection,
    spec: Spec,
    position: i64,
) -> Result<()> {
    sqlx::query(
        "WITH done AS (DELETE FROM projections WHERE schema = 'rebuild' AND name = $1)
         UPDATE projections
            SET position = $2, version = $3, fault = NULL, since = now()
          WHERE schema = 'read' AND name = $1",
    )
    .bind(spec.name)
    .bind(position)
    .bind(spec.version)
    .execute(connection)
    .await?;
    Ok(())
}
