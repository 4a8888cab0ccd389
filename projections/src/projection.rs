//! What a projection is, and the one way that any of them moves forward.

use futures::future::BoxFuture;
use retrace_eventlog::{Event, EventFilter, FACTS, Fact, Log};
use sqlx::PgConnection;

use crate::{Error, Result, Views};

pub(crate) const LIVE: &str = "read";
const BATCH: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) struct Spec {
    pub(crate) name: &'static str,
    /// Raise it when the rows change in shape or meaning. The projection then rebuilds itself.
    pub(crate) version: i32,
    /// An aggregate type, or the facts.
    pub(crate) source: &'static str,
}

impl Spec {
    pub(crate) fn topic(&self) -> String {
        format!("read.{}", self.name)
    }

    /// SQL for the source's rows after the position `p.position`.
    pub(crate) fn unread(&self) -> String {
        if self.source == FACTS {
            "facts s WHERE s.position > p.position".into()
        } else {
            format!(
                "events s WHERE s.aggregate_type = '{}' AND s.position > p.position",
                self.source
            )
        }
    }
}

/// The next rows of a projection's source. It holds one kind or the other.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) events: Vec<Event>,
    pub(crate) facts: Vec<Fact>,
}

impl Batch {
    fn last(&self) -> Option<(i64, String)> {
        let event = self.events.last().map(|event| {
            (
                event.position,
                format!("event {} ({})", event.position, event.event_type),
            )
        });
        event.or_else(|| {
            self.facts.last().map(|fact| {
                (
                    fact.position,
                    format!("fact {} ({})", fact.position, fact.subject),
                )
            })
        })
    }
}

pub(crate) trait Projection: Send + Sync {
    fn spec(&self) -> Spec;

    /// Each table's name, and the expression that names one of its rows.
    fn tables(&self) -> Vec<(&'static str, &'static str)>;

    fn create(&self, schema: &str) -> String;

    fn apply<'a>(
        &'a self,
        log: &'a Log,
        db: &'a mut PgConnection,
        schema: &'a str,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>>;
}

impl Views {
    /// Creates the projection's tables and checkpoint in a schema, unless they are there.
    pub(crate) async fn prepare(&self, projection: &dyn Projection, schema: &str) -> Result<()> {
        let Spec { name, version, .. } = projection.spec();
        let mut db = self.log.pool().begin().await?;
        let added =
            sqlx::query("INSERT INTO projections (schema, name, version) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                .bind(schema)
                .bind(name)
                .bind(version)
                .execute(&mut *db)
                .await?;
        if added.rows_affected() == 1 {
            drop_tables(&mut db, projection, schema).await?;
            run(&mut db, &projection.create(schema)).await?;
        }
        Ok(db.commit().await?)
    }

    async fn read(&self, spec: Spec, after: i64, until: i64, limit: usize) -> Result<Batch> {
        let mut batch = Batch::default();
        if spec.source == FACTS {
            batch.facts = self.log.facts_after(after, limit.min(BATCH / 4)).await?;
            batch.facts.retain(|fact| fact.position <= until);
        } else {
            batch.events = self
                .log
                .events(
                    &EventFilter {
                        until: Some(until),
                        ..EventFilter::of_type(spec.source, after)
                    },
                    limit,
                )
                .await?;
        }
        Ok(batch)
    }

    /// The checkpoint and the version of a projection's tables in a schema.
    pub(crate) async fn checkpoint(&self, spec: Spec, schema: &str) -> Result<Option<(i64, i32)>> {
        let query = sqlx::query_as(
            "SELECT position, version FROM projections WHERE schema = $1 AND name = $2",
        );
        Ok(query
            .bind(schema)
            .bind(spec.name)
            .fetch_optional(self.log.pool())
            .await?)
    }

    /// Applies the next batch, and says whether there was one. It stops at a row that it can't apply.
    pub(crate) async fn advance(&self, projection: &dyn Projection, schema: &str) -> Result<bool> {
        let spec = projection.spec();
        let Some((after, _)) = self
            .checkpoint(spec, schema)
            .await?
            .filter(|&(_, version)| version == spec.version)
        else {
            return Ok(false);
        };
        let mut limit = BATCH;
        loop {
            let batch = self.read(spec, after, i64::MAX, limit).await?;
            let Some((last, name)) = batch.last() else {
                return Ok(false);
            };
            match self.commit(projection, schema, &batch, after, last).await {
                Err(Error::Log(error)) if !error.is_transient() => {
                    // Halve the batch until the row at fault stands alone.
                    limit = (batch.events.len() + batch.facts.len()) / 2;
                    if limit == 0 {
                        let fault = format!("{name}: {error}");
                        sqlx::query(
                            "UPDATE projections SET fault = $4 WHERE schema = $1 AND name = $2 AND position = $3",
                        )
                        .bind(schema)
                        .bind(spec.name)
                        .bind(after)
                        .bind(&fault)
                        .execute(self.log.pool())
                        .await?;
                        return Err(Error::Stopped(spec.name, fault));
                    }
                }
                outcome => return outcome.map(|()| true),
            }
        }
    }

    /// Rows and checkpoint commit together. Moving the checkpoint first locks out, and fences, every other node.
    async fn commit(
        &self,
        projection: &dyn Projection,
        schema: &str,
        batch: &Batch,
        from: i64,
        to: i64,
    ) -> Result<()> {
        let spec = projection.spec();
        // The log is already on disk, and a batch that a crash undoes is simply applied again.
        let mut db = self
            .log
            .pool()
            .begin_with("BEGIN; SET LOCAL synchronous_commit = off")
            .await?;
        let moved = sqlx::query("UPDATE projections SET position = $4, fault = NULL WHERE schema = $1 AND name = $2 AND position = $3 AND version = $5")
            .bind(schema).bind(spec.name).bind(from).bind(to).bind(spec.version).execute(&mut *db).await?;
        if moved.rows_affected() == 1 {
            projection.apply(&self.log, &mut db, schema, batch).await?;
            Log::announce(&mut db, &spec.topic()).await?;
        }
        Ok(db.commit().await?)
    }

    /// Applies everything between two positions inside the caller's transaction, and returns where that leaves it.
    pub(crate) async fn catch_up(
        &self,
        projection: &dyn Projection,
        db: &mut PgConnection,
        schema: &str,
        mut after: i64,
        until: i64,
    ) -> Result<i64> {
        loop {
            let batch = self.read(projection.spec(), after, until, BATCH).await?;
            let Some((last, _)) = batch.last() else {
                return Ok(after);
            };
            projection.apply(&self.log, db, schema, &batch).await?;
            after = last;
        }
    }
}

pub(crate) async fn run(db: &mut PgConnection, statements: &str) -> Result<()> {
    sqlx::Executor::execute(db, statements).await?;
    Ok(())
}

pub(crate) async fn drop_tables(
    db: &mut PgConnection,
    projection: &dyn Projection,
    schema: &str,
) -> Result<()> {
    for (table, _) in projection.tables() {
        run(db, &format!("DROP TABLE IF EXISTS {schema}.{table}")).await?;
    }
    Ok(())
}
