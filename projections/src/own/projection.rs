//! Runs a [`Definition`] like any other projection.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use futures::{FutureExt, future::BoxFuture};
use retrace_eventlog::{Error as LogError, Log};
use sqlx::PgConnection;

use super::Definition;
use crate::{
    Result,
    projection::{Projection, Schema, Spec, Table, execute_script},
    source::{Batch, Source},
};

/// A statement that takes longer fails. The batch is then halved, as for any other failure.
const STATEMENT_TIMEOUT: &str = "10s";

pub(super) struct OwnProjection(Definition);

impl From<Definition> for OwnProjection {
    fn from(definition: Definition) -> Self {
        Self(definition)
    }
}

impl Projection for OwnProjection {
    fn spec(&self) -> Spec {
        Spec {
            name: interned(&self.0.name),
            version: self.0.version,
            source: Source::AllEvents,
        }
    }

    fn tables(&self) -> Vec<Table> {
        let table = |name: &String| Table {
            name: interned(name),
            row_key: "whole_row",
        };
        self.0.tables.iter().map(table).collect()
    }

    fn create_sql(&self, schema: Schema) -> String {
        format!("{}\n{}", use_schema(schema), self.0.create_sql)
    }

    fn apply<'a>(
        &'a self,
        _: &'a Log,
        connection: &'a mut PgConnection,
        schema: Schema,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let events = batch.events();
            let Some((first, last)) = events.first().zip(events.last()) else {
                return Ok(());
            };
            let script = format!(
                "{}
                 SET LOCAL retrace.batch_first = {};
                 SET LOCAL retrace.batch_last = {};
                 {}
                 ;
                 SET LOCAL search_path = public",
                use_schema(schema),
                first.position,
                last.position,
                self.0.fold_sql
            );
            // Whatever the cause, it is shown as the reason that the projection has stopped.
            let folded = execute_script(connection, &script).await;
            folded.map_err(|error| LogError::Unfit(error.to_string()).into())
        }
        .boxed()
    }
}

/// The statements after which names with no schema are those of one copy, for the transaction.
pub(super) fn use_schema(schema: Schema) -> String {
    format!(
        "SET LOCAL search_path = {schema}; SET LOCAL statement_timeout = '{STATEMENT_TIMEOUT}';"
    )
}

/// The names of projections and tables last as long as the process, so each is kept only once.
fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.get(name) {
        return known;
    }
    let kept = name.to_owned().leak();
    names.insert(kept);
    kept
}
