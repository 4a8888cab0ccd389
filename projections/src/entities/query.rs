//! Gets, lists and counts aggregates from their tables.

use std::collections::HashMap;

use futures::future::BoxFuture;
use sqlx::{Postgres, QueryBuilder};

use super::{Column, EntityTable, Listed, Match, TableColumn, user_audience};
use crate::{Page, Result, Scope, Views};

/// Selects the aggregates that a user may see and that match some filters.
#[derive(Debug, Clone, Default)]
pub struct Query {
    pub scope: Scope,
    /// For each named column, the values that it may have.
    filters: HashMap<&'static str, Vec<String>>,
}

/// An aggregate, as its table has it.
#[derive(Debug, Clone)]
pub struct Row<E> {
    pub entity: E,
    /// How many events it has.
    pub sequence: i64,
    /// The position of its first event.
    pub ordinal: i64,
}

/// A row whose state is still JSON.
#[derive(sqlx::FromRow)]
struct StoredRow {
    state: String,
    sequence: i64,
    ordinal: i64,
}

/// Which of the rows that match a query to read.
enum Selection {
    Id(String),
    Page(Page),
    All,
}

impl Views {
    pub async fn get<E: Listed>(&self, scope: &Scope, id: &E::Id) -> Result<Option<Row<E>>> {
        let query = Query::within(scope);
        let mut rows = self.rows(&query, Selection::Id(id.to_string())).await?;
        Ok(rows.pop())
    }

    /// In the order of creation, which `from` and `to` also go by.
    pub async fn list<E: Listed>(&self, query: &Query, page: Page) -> Result<Vec<Row<E>>> {
        self.rows(query, Selection::Page(page)).await
    }

    /// For sets that the size of the fleet bounds.
    pub async fn all<E: Listed>(&self, query: Query) -> Result<Vec<Row<E>>> {
        self.rows(&query, Selection::All).await
    }

    /// The same as [`Self::all`], without the rows' sequences and ordinals.
    pub async fn entities<E: Listed>(&self, query: Query) -> Result<Vec<E>> {
        let rows = self.all::<E>(query).await?;
        Ok(rows.into_iter().map(|row| row.entity).collect())
    }

    pub fn count<E: Listed>(&self, query: Query) -> BoxFuture<'_, Result<i64>> {
        self.count_rows(EntityTable::of::<E>(), query)
    }

    async fn rows<E: Listed>(&self, query: &Query, selection: Selection) -> Result<Vec<Row<E>>> {
        let table = EntityTable::of::<E>();
        let stored_rows = self.read_rows(table, query, selection).await?;

        let mut rows = Vec::with_capacity(stored_rows.len());
        for stored in &stored_rows {
            rows.push(Row {
                entity: serde_json::from_str(&stored.state)?,
                sequence: stored.sequence,
                ordinal: stored.ordinal,
            });
        }
        Ok(rows)
    }

    fn read_rows<'a>(
        &'a self,
        table: EntityTable,
        query: &'a Query,
        selection: Selection,
    ) -> BoxFuture<'a, Result<Vec<StoredRow>>> {
        Box::pin(async move {
            self.until_fresh(table.spec).await?;
            let mut sql = query.select("state, sequence, ordinal", &table);
            selection.push_to(&mut sql);
            let rows = sql.build_query_as().fetch_all(self.log.pool()).await?;
            Ok(rows)
        })
    }

    fn count_rows(&self, table: EntityTable, query: Query) -> BoxFuture<'_, Result<i64>> {
        Box::pin(async move {
            self.until_fresh(table.spec).await?;
            let mut sql = query.select("count(*)", &table);
            let count = sql.build_query_scalar().fetch_one(self.log.pool()).await?;
            Ok(count)
        })
    }
}

impl Query {
    pub fn within(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            ..Self::default()
        }
    }

    /// Requires a column to match one of the values, in place of any earlier filter on it.
    pub fn with<T: ToString>(
        mut self,
        column: &'static str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        let values = values.into_iter().map(|value| value.to_string()).collect();
        self.filters.insert(column, values);
        self
    }

    /// Whether it selects an aggregate that is at hand. Each filter has to match exactly.
    pub fn matches<E: Listed>(&self, entity: &E) -> bool {
        let passes = |column: &Column<E>| {
            let wanted = self.filters.get(column.name);
            wanted.is_none_or(|wanted| {
                (column.value)(entity).is_some_and(|value| wanted.contains(&value))
            })
        };
        self.scope.admits(entity) && E::COLUMNS.iter().all(passes)
    }

    /// A `SELECT` with the conditions of the scope and the filters. More can be added with `AND`.
    fn select(&self, outputs: &str, table: &EntityTable) -> QueryBuilder<'_, Postgres> {
        let name = table.spec.name;
        let mut sql = QueryBuilder::new(format!("SELECT {outputs} FROM read.{name} WHERE true"));
        if table.is_confined
            && let Scope::Limited { user, robots } = &self.scope
        {
            let mut audiences = robots.to_vec();
            audiences.push(user_audience(*user));
            sql.push(" AND audience = ANY(");
            sql.push_bind(audiences).push(")");
        }
        for column in &table.columns {
            if let Some(values) = self.filters.get(column.name) {
                push_filter(&mut sql, column, values);
            }
        }
        sql
    }
}

fn push_filter<'a>(
    sql: &mut QueryBuilder<'a, Postgres>,
    column: &TableColumn,
    values: &'a [String],
) {
    let name = column.name;
    match column.matching {
        Match::Substring => {
            let part = values.concat().to_lowercase();
            sql.push(format_args!(r#" AND strpos("{name}", "#));
            sql.push_bind(part).push(") > 0");
        }
        Match::Any => {
            // The index leaves out nulls, so it is used only if the query does too.
            sql.push(format_args!(r#" AND "{name}" IS NOT NULL"#));
            sql.push(format_args!(r#" AND string_to_array("{name}", ' ') && "#));
            sql.push_bind(values);
        }
        Match::Exact | Match::Word(_) => {
            // Only `=` lets the index give the order.
            if let [value] = values {
                sql.push(format_args!(r#" AND "{name}" = "#));
                sql.push_bind(value);
            } else {
                sql.push(format_args!(r#" AND "{name}" = ANY("#));
                sql.push_bind(values).push(")");
            }
        }
    }
}

impl Selection {
    fn push_to(self, sql: &mut QueryBuilder<'_, Postgres>) {
        match self {
            Self::Id(id) => {
                sql.push(" AND id = ").push_bind(id);
            }
            Self::Page(page) => push_page(sql, page),
            // The addition keeps the planner from walking the whole table by the index on
            // `ordinal`.
            Self::All => {
                sql.push(" ORDER BY ordinal + 0");
            }
        }
    }
}

/// An ordinal is a position in the event log, so times are turned into positions.
fn push_page(sql: &mut QueryBuilder<'_, Postgres>, page: Page) {
    if let Some(cursor) = page.cursor {
        sql.push(format_args!(" AND ordinal {} ", page.past_cursor()));
        sql.push_bind(cursor);
    }
    if let Some(from) = page.from {
        sql.push(" AND ordinal > (SELECT position_at(");
        sql.push_bind(from).push(" - interval '1 microsecond'))");
    }
    if let Some(to) = page.to {
        sql.push(" AND ordinal <= (SELECT position_at(");
        sql.push_bind(to).push("))");
    }
    sql.push(format_args!(" ORDER BY ordinal {}", page.direction()));
    sql.push(format_args!(" LIMIT {}", page.limit));
}
