//! Checks a projection's live tables against a copy that is built afresh from the log.

use futures::future::BoxFuture;
use serde::Serialize;
use sqlx::PgConnection;

use crate::{
    Result, Views,
    projection::{Schema, Table},
    projector::Projector,
};

const MAX_DIFFERENCES_PER_TABLE: usize = 100;

/// A live row that is not what the log says.
#[derive(Debug, Serialize)]
pub struct Difference {
    pub table: &'static str,
    /// The row's key.
    pub row: String,
    /// `differs`, `missing` from the live table, or `extra` in it.
    pub problem: String,
}

#[derive(sqlx::FromRow)]
struct DifferingRow {
    key: String,
    problem: String,
}

impl Views {
    /// Builds a projection aside, and names the live rows that are not what the log says.
    pub fn check<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<Difference>>> {
        Box::pin(async move {
            // Tables that an older version built differ for that reason alone.
            self.rebuild_if_due(name).await?;

            let projection = self.named(name)?;
            let mut live = self.projector(projection, Schema::Live);
            let mut reference = self.projector(projection, Schema::Compare);
            let lock = reference.lock().await?;

            reference.discard().await?;
            reference.create_if_missing().await?;
            reference.advance_to_head(0).await?;

            // The reference can be brought forward to the live tables, but not back.
            let reference_position = reference.position().await?;
            live.advance_to(reference_position).await?;
            let differences = self.compare(&mut reference, reference_position).await?;

            reference.discard().await?;
            lock.release().await?;
            Ok(differences)
        })
    }

    /// Brings the reference to the position of the live tables and compares them, in one snapshot.
    async fn compare(
        &self,
        reference: &mut Projector<'_>,
        reference_position: i64,
    ) -> Result<Vec<Difference>> {
        let tables = reference.tables();
        // The locks come before the snapshot, so that no rebuild can swap the tables under it.
        let mut begin = String::from("BEGIN ISOLATION LEVEL REPEATABLE READ");
        for table in &tables {
            begin += &format!("; LOCK read.{} IN ACCESS SHARE MODE", table.name);
        }
        let mut transaction = self.log.pool().begin_with(begin).await?;

        let live_position: i64 = sqlx::query_scalar(
            "SELECT position FROM projections WHERE schema = 'read' AND name = $1",
        )
        .bind(reference.spec().name)
        .fetch_one(&mut *transaction)
        .await?;
        reference
            .apply_range(&mut transaction, reference_position, live_position)
            .await?;

        let mut differences = Vec::new();
        for table in &tables {
            let in_table = differences_in(&mut transaction, table).await?;
            differences.extend(in_table);
        }
        transaction.rollback().await?;
        Ok(differences)
    }
}

async fn differences_in(connection: &mut PgConnection, table: &Table) -> Result<Vec<Difference>> {
    let sql = format!(
        include_str!("sql/differences.sql"),
        table = table.name,
        row_key = table.row_key,
        limit = MAX_DIFFERENCES_PER_TABLE,
    );
    let rows: Vec<DifferingRow> = sqlx::query_as(&sql).fetch_all(connection).await?;
    let differences = rows.into_iter().map(|row| Difference {
        table: table.name,
        row: row.key,
        problem: row.problem,
    });
    Ok(differences.collect())
}
