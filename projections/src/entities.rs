//! One table for each type of aggregate: a row holds its state, and the columns that it is listed by.

use std::{collections::HashMap, marker::PhantomData};

use cqrs_es::Aggregate;
use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{DateTime, Root};
use retrace_eventlog::{Event, Log};
use sqlx::{PgConnection, Postgres, QueryBuilder};

use crate::{
    Listed, Match, Result, Scope, Views,
    projection::{Batch, Projection, Spec},
};

pub(crate) struct Entities<E>(PhantomData<E>);

pub(crate) fn spec<E: Listed>() -> Spec {
    Spec {
        name: E::TABLE,
        version: E::VERSION,
        source: E::TYPE,
    }
}

impl<E: Listed> Entities<E> {
    pub(crate) fn boxed() -> Box<dyn Projection> {
        Box::new(Self(PhantomData))
    }

    async fn fold(log: &Log, db: &mut PgConnection, schema: &str, events: &[Event]) -> Result<()> {
        // An aggregate that begins in this batch has no row to read.
        let mut firsts: HashMap<&str, &Event> = HashMap::new();
        for event in events {
            firsts.entry(&event.aggregate_id).or_insert(event);
        }
        let known: Vec<&str> = firsts
            .values()
            .filter(|first| first.sequence > 1)
            .map(|first| first.aggregate_id.as_str())
            .collect();
        let mut roots: HashMap<String, (Root<E>, i64)> = HashMap::new();
        if !known.is_empty() {
            let sql = format!(
                "SELECT id, state FROM {schema}.{} WHERE id = ANY($1)",
                E::TABLE
            );
            for (id, state) in sqlx::query_as::<_, (String, String)>(&sql)
                .bind(known)
                .persistent(false)
                .fetch_all(&mut *db)
                .await?
            {
                roots.insert(id, (serde_json::from_str(&state)?, 0));
            }
        }
        for event in events {
            let (root, sequence) = roots.entry(event.aggregate_id.clone()).or_default();
            root.apply(log.decode::<Root<E>>(event)?);
            *sequence = event.sequence;
            if root.0.is_none() {
                return Err(
                    retrace_eventlog::Error::Unreadable("its aggregate has no row".into()).into(),
                );
            }
        }
        let mut rows: Vec<(&Event, &E, i64)> = roots
            .iter()
            .filter_map(|(id, (root, sequence))| {
                Some((firsts[id.as_str()], root.0.as_ref()?, *sequence))
            })
            .collect();
        rows.sort_by_key(|(first, ..)| first.position);

        let mut query = QueryBuilder::new(format!(
            "INSERT INTO {schema}.{} SELECT * FROM unnest(",
            E::TABLE
        ));
        let mut arrays = query.separated(", ");
        arrays.push_bind(
            rows.iter()
                .map(|(first, ..)| first.aggregate_id.as_str())
                .collect::<Vec<_>>(),
        );
        arrays.push_bind(
            rows.iter()
                .map(|(first, ..)| first.position)
                .collect::<Vec<_>>(),
        );
        arrays.push_bind(
            rows.iter()
                .map(|(first, ..)| first.recorded_at)
                .collect::<Vec<_>>(),
        );
        arrays.push_bind(
            rows.iter()
                .map(|(.., sequence)| *sequence)
                .collect::<Vec<_>>(),
        );
        arrays.push_bind(
            rows.iter()
                .map(|(_, entity, _)| audience(*entity))
                .collect::<Vec<_>>(),
        );
        arrays.push_bind(
            rows.iter()
                .map(|(_, entity, _)| serde_json::to_string(entity))
                .collect::<Result<Vec<_>, _>>()?,
        );
        for column in E::COLUMNS {
            let value = |entity: &E| {
                (column.value)(entity).map(|text| {
                    if matches!(column.matching, Match::Part) {
                        text.to_lowercase()
                    } else {
                        text
                    }
                })
            };
            arrays.push_bind(
                rows.iter()
                    .map(|(_, entity, _)| value(entity))
                    .collect::<Vec<_>>(),
            );
        }
        query.push(") ON CONFLICT (id) DO UPDATE SET sequence = excluded.sequence, audience = excluded.audience, state = excluded.state");
        for column in E::COLUMNS {
            query.push(format_args!(r#", "{0}" = excluded."{0}""#, column.name));
        }
        query.build().execute(db).await?;
        Ok(())
    }
}

/// A robot id, or `@` and a user id, which no robot id can be.
fn audience<E: Listed>(entity: &E) -> Option<String> {
    let (robot, user) = entity.audience();
    robot
        .map(ToString::to_string)
        .or(user.map(|user| format!("@{user}")))
}

impl<E: Listed> Projection for Entities<E> {
    fn spec(&self) -> Spec {
        spec::<E>()
    }

    fn tables(&self) -> Vec<(&'static str, &'static str)> {
        vec![(E::TABLE, "id")]
    }

    fn create(&self, schema: &str) -> String {
        let table = format!("{schema}.{}", E::TABLE);
        let columns: String = E::COLUMNS
            .iter()
            .map(|column| format!(r#", "{}" text COLLATE "C""#, column.name))
            .collect();
        let indexes: String = E::COLUMNS
            .iter()
            .map(|column| match (column.matching, column.name) {
                (Match::Part, _) => String::new(),
                (Match::Any, name) => format!(
                    r#"CREATE INDEX ON {table} USING gin (string_to_array("{name}", ' ')) WHERE "{name}" IS NOT NULL;"#
                ),
                (Match::Exact | Match::Word(_), name) => {
                    format!(r#"CREATE INDEX ON {table} ("{name}", ordinal) WHERE "{name}" IS NOT NULL;"#)
                }
            })
            .collect();
        format!(
            r#"CREATE TABLE {table} (id text COLLATE "C" PRIMARY KEY, ordinal bigint NOT NULL UNIQUE, created_at timestamptz NOT NULL,
            sequence bigint NOT NULL, audience text, state text NOT NULL{columns}); {indexes}"#
        )
    }

    fn apply<'a>(
        &'a self,
        log: &'a Log,
        db: &'a mut PgConnection,
        schema: &'a str,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        Self::fold(log, db, schema, &batch.events).boxed()
    }
}

/// Where a page starts, and how long it is. A cursor is the ordinal of the last row before it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Page {
    pub cursor: Option<i64>,
    pub limit: usize,
    pub newest_first: bool,
    pub from: Option<DateTime>,
    pub to: Option<DateTime>,
}

#[derive(Debug, Clone, Default)]
pub struct Query {
    pub scope: Scope,
    /// For each named column, the values that it may have.
    filters: HashMap<&'static str, Vec<String>>,
}

impl Query {
    pub fn within(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            ..Self::default()
        }
    }

    pub fn with<T: ToString>(
        mut self,
        column: &'static str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        self.filters.insert(
            column,
            values.into_iter().map(|value| value.to_string()).collect(),
        );
        self
    }

    fn select<E: Listed>(&self, what: &str) -> QueryBuilder<'_, Postgres> {
        let mut sql = QueryBuilder::new(format!("SELECT {what} FROM read.{} WHERE true", E::TABLE));
        if let (true, Scope::Limited { user, robots }) = (E::CONFINED, &self.scope) {
            sql.push(" AND audience = ANY(")
                .push_bind([robots, &[format!("@{user}")][..]].concat())
                .push(")");
        }
        for (column, values) in E::COLUMNS
            .iter()
            .filter_map(|column| Some((column, self.filters.get(column.name)?)))
        {
            let name = column.name;
            match (column.matching, values.as_slice()) {
                (Match::Part, _) => sql
                    .push(format_args!(r#" AND strpos("{name}", "#))
                    .push_bind(values.concat().to_lowercase())
                    .push(") > 0"),
                (Match::Any, _) => sql
                    .push(format_args!(
                        r#" AND "{name}" IS NOT NULL AND string_to_array("{name}", ' ') && "#
                    ))
                    .push_bind(values),
                (Match::Exact | Match::Word(_), [value]) => sql
                    .push(format_args!(r#" AND "{name}" = "#))
                    .push_bind(value),
                (Match::Exact | Match::Word(_), _) => sql
                    .push(format_args!(r#" AND "{name}" = ANY("#))
                    .push_bind(values)
                    .push(")"),
            };
        }
        sql
    }
}

#[derive(Debug, Clone)]
pub struct Row<E> {
    pub entity: E,
    pub sequence: i64,
    /// The position of its first event.
    pub ordinal: i64,
}

impl Views {
    async fn rows<E: Listed>(&self, mut sql: QueryBuilder<'_, Postgres>) -> Result<Vec<Row<E>>> {
        self.fresh(spec::<E>()).await?;
        let rows: Vec<(String, i64, i64)> = sql.build_query_as().fetch_all(self.log.pool()).await?;
        rows.into_iter()
            .map(|(state, sequence, ordinal)| {
                Ok(Row {
                    entity: serde_json::from_str(&state)?,
                    sequence,
                    ordinal,
                })
            })
            .collect()
    }

    pub async fn get<E: Listed>(&self, scope: &Scope, id: &E::Id) -> Result<Option<Row<E>>> {
        let query = Query::within(scope);
        let mut sql = query.select::<E>("state, sequence, ordinal");
        sql.push(" AND id = ").push_bind(id.to_string());
        Ok(self.rows(sql).await?.pop())
    }

    /// In the order of creation, which `from` and `to` also go by.
    pub async fn list<E: Listed>(&self, query: &Query, page: Page) -> Result<Vec<Row<E>>> {
        let mut sql = query.select::<E>("state, sequence, ordinal");
        let (beyond, order) = if page.newest_first {
            ("<", "DESC")
        } else {
            (">", "ASC")
        };
        if let Some(cursor) = page.cursor {
            sql.push(format_args!(" AND ordinal {beyond} "))
                .push_bind(cursor);
        }
        if let Some(from) = page.from {
            sql.push(" AND ordinal > (SELECT position_at(")
                .push_bind(from)
                .push(" - interval '1 microsecond'))");
        }
        if let Some(to) = page.to {
            sql.push(" AND ordinal <= (SELECT position_at(")
                .push_bind(to)
                .push("))");
        }
        sql.push(format_args!(
            " ORDER BY ordinal {order} LIMIT {}",
            page.limit
        ));
        self.rows(sql).await
    }

    /// For sets that the size of the fleet bounds.
    pub async fn all<E: Listed>(&self, query: Query) -> Result<Vec<Row<E>>> {
        let mut sql = query.select::<E>("state, sequence, ordinal");
        sql.push(" ORDER BY ordinal + 0");
        self.rows(sql).await
    }

    pub async fn count<E: Listed>(&self, query: Query) -> Result<i64> {
        self.fresh(spec::<E>()).await?;
        Ok(query
            .select::<E>("count(*)")
            .build_query_scalar()
            .fetch_one(self.log.pool())
            .await?)
    }
}
