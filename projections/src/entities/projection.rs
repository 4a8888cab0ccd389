//! Keeps an aggregate's table: reads the rows that a batch changes, applies the events to them, and
//! writes them back with one statement.

use std::collections::HashMap;

use cqrs_es::Aggregate;
use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{DateTime, Root};
use retrace_eventlog::{Event, Log};
use sqlx::{PgConnection, Postgres, QueryBuilder};

use super::{Column, EntityTable, Listed, Match, TableColumn, user_audience};
use crate::{
    Result,
    projection::{Projection, Schema, Spec, Table},
    source::Batch,
};

pub(crate) struct EntityProjection {
    table: EntityTable,
    /// [`evolve`], for the table's type of aggregate.
    evolve: fn(&Log, Option<&str>, &[&Event]) -> Result<Content>,
}

/// The events that one aggregate has in a batch, in order.
struct Changes<'a> {
    first: &'a Event,
    last_sequence: i64,
    events: Vec<&'a Event>,
}

/// The part of a row that follows from the aggregate's state.
struct Content {
    /// The aggregate, as JSON.
    state: String,
    /// Who may see it: those with access to this robot, or this user.
    audience: Option<String>,
    /// A value for each of the table's columns, in their order.
    column_values: Vec<Option<String>>,
}

/// A row to write. If it exists already, it keeps its `ordinal` and `created_at`.
struct NewRow<'a> {
    id: &'a str,
    ordinal: i64,
    created_at: DateTime,
    sequence: i64,
    content: Content,
}

#[derive(sqlx::FromRow)]
struct StoredState {
    id: String,
    state: String,
}

impl EntityProjection {
    pub(crate) fn of<E: Listed>() -> Self {
        Self {
            table: EntityTable::of::<E>(),
            evolve: evolve::<E>,
        }
    }

    async fn apply_events(
        &self,
        log: &Log,
        connection: &mut PgConnection,
        schema: Schema,
        events: &[Event],
    ) -> Result<()> {
        let changed = group_by_aggregate(events);
        let states = self.read_states(connection, schema, &changed).await?;

        let mut rows = Vec::with_capacity(changed.len());
        for changes in &changed {
            let id = changes.first.aggregate_id.as_str();
            let state = states.get(id).map(String::as_str);
            rows.push(NewRow {
                id,
                ordinal: changes.first.position,
                created_at: changes.first.recorded_at,
                sequence: changes.last_sequence,
                content: (self.evolve)(log, state, &changes.events)?,
            });
        }

        let mut upsert = self.upsert(schema, &rows);
        upsert.build().execute(connection).await?;
        Ok(())
    }

    /// The stored states of the aggregates, by id. One that begins in this batch has none to read.
    async fn read_states(
        &self,
        connection: &mut PgConnection,
        schema: Schema,
        changed: &[Changes<'_>],
    ) -> Result<HashMap<String, String>> {
        let ids: Vec<&str> = changed
            .iter()
            .filter(|changes| changes.first.sequence > 1)
            .map(|changes| changes.first.aggregate_id.as_str())
            .collect();
        if ids.is_empty() {
            return Ok(HashMap::new());
        }

        let table = self.table.spec.name;
        let sql = format!("SELECT id, state FROM {schema}.{table} WHERE id = ANY($1)");
        let rows: Vec<StoredState> = sqlx::query_as(&sql)
            .bind(ids)
            .persistent(false)
            .fetch_all(connection)
            .await?;
        Ok(rows.into_iter().map(|row| (row.id, row.state)).collect())
    }

    /// The rows go as one array for each column, in the order of the table's columns.
    fn upsert<'a>(&self, schema: Schema, rows: &'a [NewRow<'a>]) -> QueryBuilder<'a, Postgres> {
        let table = self.table.spec.name;
        let mut query = QueryBuilder::new(format!(
            "INSERT INTO {schema}.{table} SELECT * FROM unnest("
        ));

        let mut arrays = query.separated(", ");
        arrays.push_bind(array_of(rows, |row| row.id));
        arrays.push_bind(array_of(rows, |row| row.ordinal));
        arrays.push_bind(array_of(rows, |row| row.created_at));
        arrays.push_bind(array_of(rows, |row| row.sequence));
        arrays.push_bind(array_of(rows, |row| row.content.audience.as_deref()));
        arrays.push_bind(array_of(rows, |row| row.content.state.as_str()));
        for index in 0..self.table.columns.len() {
            let values = array_of(rows, |row| row.content.column_values[index].as_deref());
            arrays.push_bind(values);
        }

        query.push(
            ") ON CONFLICT (id) DO UPDATE
              SET sequence = excluded.sequence, audience = excluded.audience, state = excluded.state",
        );
        for TableColumn { name, .. } in &self.table.columns {
            query.push(format_args!(r#", "{name}" = excluded."{name}""#));
        }
        query
    }
}

impl Projection for EntityProjection {
    fn spec(&self) -> Spec {
        self.table.spec
    }

    fn tables(&self) -> Vec<Table> {
        vec![Table {
            name: self.table.spec.name,
            row_key: "id",
        }]
    }

    fn create_sql(&self, schema: Schema) -> String {
        let table = format!("{schema}.{}", self.table.spec.name);
        let mut columns = String::new();
        let mut indexes = String::new();
        for column in &self.table.columns {
            columns += &format!(r#", "{}" text COLLATE "C""#, column.name);
            if let Some(index) = create_index_sql(&table, column) {
                indexes += &index;
            }
        }
        format!(
            r#"CREATE TABLE {table} (
                   id         text COLLATE "C" PRIMARY KEY,
                   ordinal    bigint NOT NULL UNIQUE,
                   created_at timestamptz NOT NULL,
                   sequence   bigint NOT NULL,
                   audience   text,
                   state      text NOT NULL
                   {columns}
               );
               {indexes}"#
        )
    }

    fn apply<'a>(
        &'a self,
        log: &'a Log,
        connection: &'a mut PgConnection,
        schema: Schema,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        self.apply_events(log, connection, schema, batch.events())
            .boxed()
    }
}

/// The index that serves a column's filter. None helps a search for part of a text.
fn create_index_sql(table: &str, column: &TableColumn) -> Option<String> {
    let name = column.name;
    let keys = match column.matching {
        Match::Substring => return None,
        Match::Any => format!(r#"USING gin (string_to_array("{name}", ' '))"#),
        Match::Exact | Match::Word(_) => format!(r#"("{name}", ordinal)"#),
    };
    Some(format!(
        r#"CREATE INDEX ON {table} {keys} WHERE "{name}" IS NOT NULL;"#
    ))
}

/// The aggregates come in the order of their first events.
fn group_by_aggregate(events: &[Event]) -> Vec<Changes<'_>> {
    let mut changed = Vec::new();
    let mut index_by_id: HashMap<&str, usize> = HashMap::new();
    for event in events {
        let index = *index_by_id
            .entry(&event.aggregate_id)
            .or_insert(changed.len());
        if index == changed.len() {
            changed.push(Changes {
                first: event,
                last_sequence: event.sequence,
                events: Vec::new(),
            });
        }
        changed[index].last_sequence = event.sequence;
        changed[index].events.push(event);
    }
    changed
}

fn array_of<'a, T>(rows: &'a [NewRow<'a>], field: impl Fn(&'a NewRow<'a>) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

/// Applies an aggregate's events to its stored state, if it has one.
fn evolve<E: Listed>(log: &Log, state: Option<&str>, events: &[&Event]) -> Result<Content> {
    let mut root: Root<E> = match state {
        Some(state) => serde_json::from_str(state)?,
        None => Root::default(),
    };
    for event in events {
        root.apply(log.decode::<Root<E>>(event)?);
        if let Root(None) = root {
            break;
        }
    }
    // An event that can't begin an aggregate needs the row of the events before it.
    let Root(Some(entity)) = root else {
        return Err(retrace_eventlog::Error::Unreadable("its aggregate has no row".into()).into());
    };

    let column_values = E::COLUMNS
        .iter()
        .map(|column| stored_value(column, &entity))
        .collect();
    Ok(Content {
        state: serde_json::to_string(&entity)?,
        audience: audience_of(&entity),
        column_values,
    })
}

/// Text that is searched in any letter case is stored in lower case.
fn stored_value<E>(column: &Column<E>, entity: &E) -> Option<String> {
    let value = (column.value)(entity)?;
    match column.matching {
        Match::Substring => Some(value.to_lowercase()),
        Match::Exact | Match::Word(_) | Match::Any => Some(value),
    }
}

fn audience_of<E: Listed>(entity: &E) -> Option<String> {
    let audience = entity.audience();
    match audience.robot_id {
        Some(robot) => Some(robot.to_string()),
        None => audience.owner.map(user_audience),
    }
}
