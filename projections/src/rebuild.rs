//! Builds a projection again beside its live tables, to replace them or to compare with them.

use std::time::Duration;

use retrace_eventlog::Log;
use serde::Serialize;
use sqlx::{Connection, PgConnection};

use crate::{
    Error, Result, Views,
    projection::{LIVE, Projection, drop_tables, run},
};

pub(crate) const REBUILD: &str = "rebuild";
const COMPARE: &str = "compare";
const MAX_DIFFERENCES: usize = 100;

#[derive(Debug, Serialize)]
pub struct Difference {
    pub table: &'static str,
    pub row: String,
    /// `differs`, `missing` from the live table, or `extra` in it.
    pub problem: String,
}

impl Views {
    /// Asks for a rebuild, which a serving node then carries out.
    pub async fn request_rebuild(&self, name: &str) -> Result<()> {
        self.prepare(self.named(name)?, REBUILD).await?;
        Ok(Log::announce(&mut *self.log.pool().acquire().await?, REBUILD).await?)
    }

    /// Rebuilds a projection and swaps it in. It carries on from where an interrupted rebuild stopped.
    pub async fn rebuild(&self, name: &str) -> Result<()> {
        let projection = self.named(name)?;
        let turn = self.take_turn(projection, REBUILD).await?;
        self.build(projection).await?;
        Ok(turn.close().await?)
    }

    /// A lock that lasts as long as its connection, so a process that is killed gives it up.
    async fn take_turn(&self, projection: &dyn Projection, schema: &str) -> Result<PgConnection> {
        let mut turn = self.log.pool().acquire().await?.detach();
        sqlx::query("SELECT pg_advisory_lock(hashtext($1), hashtext($2))")
            .bind(schema)
            .bind(projection.spec().name)
            .execute(&mut turn)
            .await?;
        Ok(turn)
    }

    async fn build(&self, projection: &dyn Projection) -> Result<()> {
        let spec = projection.spec();
        if self
            .checkpoint(spec, REBUILD)
            .await?
            .is_some_and(|(_, version)| version != spec.version)
        {
            self.discard(projection, REBUILD).await?;
        }
        self.prepare(projection, REBUILD).await?;
        let target = self
            .checkpoint(spec, LIVE)
            .await?
            .map_or(0, |(position, _)| position);
        self.build_up_to(projection, REBUILD, target).await?;
        loop {
            match self.swap(projection).await {
                Err(Error::Log(error)) if error.is_transient() => {
                    tokio::time::sleep(Duration::from_millis(200)).await
                }
                outcome => return outcome,
            }
        }
    }

    /// Works until it has passed `target` and then caught up, or would be chasing a busy log for ever.
    async fn build_up_to(
        &self,
        projection: &dyn Projection,
        schema: &str,
        target: i64,
    ) -> Result<()> {
        let head = self.log.head().await?;
        let source_end = if projection.spec().source == retrace_eventlog::FACTS {
            head.fact_position
        } else {
            head.event_position
        };
        while self.advance(projection, schema).await? {
            if self
                .checkpoint(projection.spec(), schema)
                .await?
                .is_some_and(|(position, _)| position >= source_end.max(target))
            {
                break;
            }
        }
        Ok(())
    }

    async fn swap(&self, projection: &dyn Projection) -> Result<()> {
        let spec = projection.spec();
        let live = self
            .checkpoint(spec, LIVE)
            .await?
            .map_or(0, |(position, _)| position);
        while self
            .checkpoint(spec, REBUILD)
            .await?
            .is_some_and(|(built, _)| built < live)
            && self.advance(projection, REBUILD).await?
        {}
        // Readers queue behind the swap, so it gives way to a slow one and tries again.
        let mut db = self
            .log
            .pool()
            .begin_with("BEGIN; SET LOCAL lock_timeout = '500ms'")
            .await?;
        let positions: Vec<i64> = sqlx::query_scalar("SELECT position FROM projections WHERE name = $1 AND schema IN ('read', 'rebuild') ORDER BY schema FOR UPDATE")
            .bind(spec.name).fetch_all(&mut *db).await?;
        let &[live, built] = positions.as_slice() else {
            return Ok(());
        };
        // The new tables must not be behind what a reader has already been promised.
        let position = self
            .catch_up(projection, &mut db, REBUILD, built, live)
            .await?;
        drop_tables(&mut db, projection, LIVE).await?;
        for (table, _) in projection.tables() {
            run(
                &mut db,
                &format!("ALTER TABLE {REBUILD}.{table} SET SCHEMA {LIVE}"),
            )
            .await?;
        }
        sqlx::query(
            "WITH done AS (DELETE FROM projections WHERE schema = 'rebuild' AND name = $1)
             UPDATE projections SET position = $2, version = $3, fault = NULL, since = now() WHERE schema = 'read' AND name = $1",
        ).bind(spec.name).bind(position).bind(spec.version).execute(&mut *db).await?;
        Log::announce(&mut db, &spec.topic()).await?;
        Ok(db.commit().await?)
    }

    async fn discard(&self, projection: &dyn Projection, schema: &str) -> Result<()> {
        let mut db = self.log.pool().begin().await?;
        sqlx::query("DELETE FROM projections WHERE schema = $1 AND name = $2")
            .bind(schema)
            .bind(projection.spec().name)
            .execute(&mut *db)
            .await?;
        drop_tables(&mut db, projection, schema).await?;
        Ok(db.commit().await?)
    }

    /// Carries out rebuilds that were asked for or interrupted, and those that a new version needs.
    pub(crate) async fn tend_rebuilds(&self) {
        let mut news = self.log.subscribe(&[REBUILD]);
        loop {
            for name in self.due().await.unwrap_or_default() {
                if let Err(error) = self.rebuild_if_due(name).await {
                    tracing::debug!(name, %error, "rebuild interrupted");
                }
            }
            news.wait().await;
        }
    }

    async fn due(&self) -> Result<Vec<&'static str>> {
        let rows: Vec<(String, String, i32)> =
            sqlx::query_as("SELECT schema, name, version FROM projections")
                .fetch_all(self.log.pool())
                .await?;
        let specs = self.projections.iter().map(|projection| projection.spec());
        Ok(specs
            .filter(|spec| {
                rows.iter().any(|(schema, name, version)| {
                    name == spec.name
                        && ((schema == REBUILD && *version == spec.version)
                            || (schema == LIVE && *version < spec.version))
                })
            })
            .map(|spec| spec.name)
            .collect())
    }

    async fn rebuild_if_due(&self, name: &str) -> Result<()> {
        let projection = self.named(name)?;
        let turn = self.take_turn(projection, REBUILD).await?;
        if self.due().await?.contains(&name) {
            self.build(projection).await?;
        }
        Ok(turn.close().await?)
    }

    /// Builds a projection aside, and names the live rows that are not what the log says.
    pub async fn check(&self, name: &str) -> Result<Vec<Difference>> {
        let projection = self.named(name)?;
        let spec = projection.spec();
        let turn = self.take_turn(projection, COMPARE).await?;
        self.discard(projection, COMPARE).await?;
        self.prepare(projection, COMPARE).await?;
        self.build_up_to(projection, COMPARE, 0).await?;
        let built = self
            .checkpoint(spec, COMPARE)
            .await?
            .map_or(0, |(position, _)| position);
        while self
            .checkpoint(spec, LIVE)
            .await?
            .is_some_and(|(live, _)| live < built)
            && self.advance(projection, LIVE).await?
        {}

        let locks: String = projection
            .tables()
            .iter()
            .map(|(table, _)| format!("; LOCK {LIVE}.{table} IN ACCESS SHARE MODE"))
            .collect();
        let mut db = self
            .log
            .pool()
            .begin_with(format!("BEGIN ISOLATION LEVEL REPEATABLE READ{locks}"))
            .await?;
        let live: i64 = sqlx::query_scalar(
            "SELECT position FROM projections WHERE schema = 'read' AND name = $1",
        )
        .bind(spec.name)
        .fetch_one(&mut *db)
        .await?;
        self.catch_up(projection, &mut db, COMPARE, built, live)
            .await?;
        let mut differences = Vec::new();
        for (table, key) in projection.tables() {
            let side = |schema: &str| {
                format!(
                    "(SELECT ({key})::text AS key, md5(t::text) AS digest FROM {schema}.{table} t)"
                )
            };
            let rows: Vec<(String, String)> = sqlx::query_as(&format!(
                "SELECT key, CASE WHEN live.digest IS NULL THEN 'missing' WHEN built.digest IS NULL THEN 'extra' ELSE 'differs' END
                   FROM {} live FULL JOIN {} built USING (key) WHERE live.digest IS DISTINCT FROM built.digest ORDER BY key LIMIT {MAX_DIFFERENCES}",
                side(LIVE), side(COMPARE),
            )).fetch_all(&mut *db).await?;
            differences.extend(rows.into_iter().map(|(row, problem)| Difference {
                table,
                row,
                problem,
            }));
        }
        db.rollback().await?;
        self.discard(projection, COMPARE).await?;
        turn.close().await?;
        Ok(differences)
    }
}
