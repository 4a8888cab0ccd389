//! The file of a read model: statements that create tables, the line `-- fold`, and statements that
//! bring those up to date with the view `history.batch`.

use retrace_eventlog::Log;
use sqlx::PgConnection;

use super::projection::use_schema;
use crate::{
    Error, Result,
    projection::{Schema, execute_script},
};

const FOLD_LINE: &str = "-- fold";
const MAX_NAME_BYTES: usize = 40;

#[derive(sqlx::FromRow)]
pub(super) struct Definition {
    pub(super) name: String,
    /// No two definitions have the same, so a node that still has a removed one can't apply it.
    pub(super) version: i32,
    pub(super) tables: Vec<String>,
    pub(super) create_sql: String,
    pub(super) fold_sql: String,
}

#[derive(sqlx::FromRow)]
struct Relation {
    name: String,
    is_table: bool,
}

impl Definition {
    pub(super) async fn all(log: &Log) -> Result<Vec<Self>> {
        let query = sqlx::query_as("SELECT * FROM own_read_models ORDER BY name");
        Ok(query.fetch_all(log.pool()).await?)
    }

    /// Deletes it.
    pub(super) async fn take(log: &Log, name: &str) -> Result<Option<Self>> {
        let query = sqlx::query_as("DELETE FROM own_read_models WHERE name = $1 RETURNING *");
        Ok(query.bind(name).fetch_optional(log.pool()).await?)
    }

    pub(super) async fn store(log: &Log, name: &str, file: &str) -> Result<Self> {
        require_plain_name(name)?;
        let (create_sql, fold_sql) = split(file)?;

        let mut rehearsal = log.pool().begin().await?;
        let tables = rehearse(&mut rehearsal, &create_sql, &fold_sql).await?;
        rehearsal.rollback().await?;

        let stored = sqlx::query_as(
            "INSERT INTO own_read_models (name, tables, create_sql, fold_sql)
             VALUES ($1, $2, $3, $4)
             RETURNING *",
        )
        .bind(name)
        .bind(tables)
        .bind(create_sql)
        .bind(fold_sql)
        .fetch_one(log.pool())
        .await?;
        Ok(stored)
    }
}

/// What comes before the fold line, and what comes after it.
fn split(file: &str) -> Result<(String, String)> {
    let lines: Vec<&str> = file.lines().flat_map(|line| line.split('\r')).collect();
    let is_fold_line = |line: &&str| line.trim().eq_ignore_ascii_case(FOLD_LINE);
    let Some(index) = lines.iter().position(is_fold_line) else {
        return Err(Error::Refused(format!(
            "the file needs the line `{FOLD_LINE}`, between its tables and the statements that \
             fold history.batch into them"
        )));
    };
    Ok((lines[..index].join("\n"), lines[index + 1..].join("\n")))
}

/// Runs both parts beside the live tables, and returns the names of the tables that are made.
async fn rehearse(
    connection: &mut PgConnection,
    create_sql: &str,
    fold_sql: &str,
) -> Result<Vec<String>> {
    let failing =
        |part: &'static str| move |error: Error| Error::Refused(format!("{part}: {error}"));
    execute_script(connection, &use_schema(Schema::Live)).await?;
    let earlier: Vec<String> = sqlx::query_scalar("SELECT oid::text FROM pg_class")
        .fetch_all(&mut *connection)
        .await?;
    execute_script(connection, create_sql)
        .await
        .map_err(failing("the tables can't be made"))?;
    execute_script(connection, fold_sql)
        .await
        .map_err(failing("the fold fails on an empty batch"))?;

    let made: Vec<Relation> = sqlx::query_as(
        "SELECT relname::text AS name, relkind = 'r' AND relnamespace = 'read'::regnamespace AS is_table
           FROM pg_class
          WHERE oid::text <> ALL($1) AND relkind IN ('r', 'p', 'v', 'm', 'f')
          ORDER BY relname",
    )
    .bind(earlier)
    .fetch_all(connection)
    .await?;
    if made.is_empty() {
        return Err(Error::Refused("the file creates no table".into()));
    }

    let mut tables = Vec::new();
    for Relation { name, is_table } in made {
        require_plain_name(&name)?;
        if !is_table {
            let detail = format!("`{name}` must be a plain table, named with no schema");
            return Err(Error::Refused(detail));
        }
        tables.push(name);
    }
    Ok(tables)
}

/// Such a name needs no quotes in SQL.
fn require_plain_name(name: &str) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
    let begins_with_letter = name.starts_with(|first: char| first.is_ascii_lowercase());
    if begins_with_letter && name.len() <= MAX_NAME_BYTES && name.bytes().all(is_plain) {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "`{name}` must be a letter and then letters, digits and _, {MAX_NAME_BYTES} at most"
    )))
}
