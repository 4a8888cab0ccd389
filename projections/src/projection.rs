//! What a projection is: its source, its tables, and how a batch changes them.

use std::fmt;

use futures::future::BoxFuture;
use retrace_eventlog::Log;
use sqlx::{Executor, PgConnection};

use crate::{
    Result,
    source::{Batch, Source},
};

pub(crate) trait Projection: Send + Sync {
    fn spec(&self) -> Spec;

    fn tables(&self) -> Vec<Table>;

    /// The statements that create its tables and their indexes.
    fn create_sql(&self, schema: Schema) -> String;

    /// Changes its tables by a batch, inside the caller's transaction.
    fn apply<'a>(
        &'a self,
        log: &'a Log,
        connection: &'a mut PgConnection,
        schema: Schema,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>>;
}

/// What a projection is called, and what it is made from.
#[derive(Clone, Copy)]
pub(crate) struct Spec {
    pub(crate) name: &'static str,
    /// Raise it when the rows change in shape or meaning. The projection then rebuilds itself.
    pub(crate) version: i32,
    pub(crate) source: Source,
}

impl Spec {
    /// The topic that is announced when the projection has advanced.
    pub(crate) fn topic(&self) -> String {
        format!("read.{}", self.name)
    }
}

pub(crate) struct Table {
    pub(crate) name: &'static str,
    /// The SQL expression that names one of its rows.
    pub(crate) row_key: &'static str,
}

/// Where one copy of a projection's tables is. Each copy has a checkpoint of its own.
#[derive(Clone, Copy)]
pub(crate) enum Schema {
    /// The copy that queries read.
    Live,
    /// A copy that will replace the live one.
    Rebuild,
    /// A copy that the live one is checked against.
    Compare,
}

impl Schema {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Live => "read",
            Self::Rebuild => "rebuild",
            Self::Compare => "compare",
        }
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Runs any number of statements that have no parameters.
pub(crate) async fn execute_script(connection: &mut PgConnection, statements: &str) -> Result<()> {
    connection.execute(statements).await?;
    Ok(())
}
