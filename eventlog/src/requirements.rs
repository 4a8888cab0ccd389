//! Checks a Postgres against all that Retrace needs of it, and changes nothing.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::{Connection, Executor, FromRow, PgConnection, Row, postgres::PgConnectOptions};
use tokio::time::timeout;

use crate::{
    Check, Error, Result, Verdict,
    connection::{connect, options_of},
    migration, now,
};

const MIN_MAJOR_VERSION: i32 = 15;
/// The sum of a node's pools, with its listener and its health monitor.
const CONNECTIONS_PER_NODE: i32 = 40;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A pooler that has no connection of the server to give lets its client wait.
const POOLER_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(FromRow)]
struct Database {
    major_version: i32,
    encoding: String,
    is_read_only: bool,
    has_fsync: bool,
    has_full_page_writes: bool,
    has_autovacuum: bool,
    /// Quoted for SQL, as is `database`.
    role: String,
    database: String,
    may_create_schemas: bool,
    may_create_tables: bool,
    /// Who owns Retrace's tables, if it has made them.
    owner: Option<String>,
    owns_tables: bool,
    max_connections: i32,
    /// `None` over a Unix socket.
    server_port: Option<i32>,
    time: DateTime<Utc>,
}

/// A server that can't be asked is a problem like any other.
pub async fn check_postgres(url: &str) -> Vec<Check> {
    match run_checks(url).await {
        Ok(checks) => checks,
        Err(error) => {
            let detail = format!("{error}; check that it runs, and check --database-url");
            vec![Check::problem("Postgres connection", detail)]
        }
    }
}

/// Refuses a database that the schema can't be put into. Returns by how many connections it
/// falls short of what a node wants.
pub(crate) async fn require_fit_database(
    connection: &mut PgConnection,
    options: &PgConnectOptions,
) -> Result<u32> {
    let database = Database::read(connection).await?;
    let problems: Vec<String> = database
        .check_fitness()
        .iter()
        .filter(|check| check.verdict == Verdict::Problem)
        .map(Check::to_string)
        .collect();
    if !problems.is_empty() {
        return Err(Error::Unfit(problems.join(". ")));
    }

    let available = database.count_available_sessions(options).await;
    Ok(CONNECTIONS_PER_NODE.abs_diff(available))
}

async fn run_checks(url: &str) -> Result<Vec<Check>> {
    let options = options_of(url)?;
    let connecting = timeout(CONNECT_TIMEOUT, connect(&options));
    let mut connection = connecting.await.map_err(|_| Error::Timeout)??;

    // No prepared statement would work, so nothing else can be checked.
    if shares_sessions(&mut connection, &options).await? {
        let detail = "clients share their sessions; set the pooler's `pool_mode` to `session`";
        return Ok(vec![Check::problem("Postgres pooler", detail)]);
    }

    let asked_at = now();
    let database = Database::read(&mut connection).await?;
    let clock = Check::of_clock("Postgres clock", asked_at, database.time, now());

    let mut checks = database.check_fitness();
    let is_fit = checks.iter().all(|check| check.verdict != Verdict::Problem);
    if is_fit && database.owner.is_none() {
        checks.push(check_room_for_schema(&mut connection).await);
    }
    checks.push(database.check_settings());
    checks.push(database.check_connections(&options).await);
    checks.push(clock);

    connection.close().await?;
    Ok(checks)
}

impl Database {
    async fn read(connection: &mut PgConnection) -> Result<Self> {
        let database = sqlx::query_as(include_str!("sql/database_facts.sql"))
            .fetch_one(connection)
            .await?;
        Ok(database)
    }

    fn check_fitness(&self) -> Vec<Check> {
        vec![
            self.check_version(),
            self.check_encoding(),
            self.check_writes(),
            self.check_rights(),
        ]
    }

    fn check_version(&self) -> Check {
        let name = "Postgres version";
        let version = self.major_version;
        if version < MIN_MAJOR_VERSION {
            let detail = format!("it is {version}; use {MIN_MAJOR_VERSION} or later");
            return Check::problem(name, detail);
        }
        Check::ok(name, format!("it is {version}"))
    }

    fn check_encoding(&self) -> Check {
        let name = "Postgres encoding";
        if self.encoding != "UTF8" {
            let detail = format!(
                "it is {}; make a database with `CREATE DATABASE retrace ENCODING 'UTF8' TEMPLATE \
                 template0`",
                self.encoding
            );
            return Check::problem(name, detail);
        }
        Check::ok(name, "it is UTF8")
    }

    fn check_writes(&self) -> Check {
        let name = "Postgres writes";
        if self.is_read_only {
            let detail = "it is read-only; connect to the primary, or turn \
                          `default_transaction_read_only` off";
            return Check::problem(name, detail);
        }
        Check::ok(name, "it takes them")
    }

    /// Each day of telemetry is a new table, so the right to create those is needed for good.
    fn check_rights(&self) -> Check {
        let name = "Postgres rights";
        let role = &self.role;

        let mut grants = Vec::new();
        if !self.may_create_tables {
            grants.push(format!("GRANT USAGE, CREATE ON SCHEMA public TO {role}"));
        }
        match &self.owner {
            None if !self.may_create_schemas => {
                let database = &self.database;
                grants.push(format!("GRANT CREATE ON DATABASE {database} TO {role}"));
            }
            Some(owner) if !self.owns_tables => grants.push(format!("GRANT {owner} TO {role}")),
            None | Some(_) => {}
        }
        if grants.is_empty() {
            return Check::ok(name, format!("{role} has all that it needs"));
        }

        let detail = format!("{role} lacks some; run `{}`", grants.join("; "));
        // Tables that are there can be served without, up to the next day or migration.
        match self.owner {
            Some(_) => Check::warning(name, detail),
            None => Check::problem(name, detail),
        }
    }

    fn check_settings(&self) -> Check {
        let name = "Postgres settings";
        let mut advice = Vec::new();
        if !self.has_fsync {
            advice.push("turn `fsync` on, or a power cut can lose what was acknowledged");
        }
        if !self.has_full_page_writes {
            advice.push("turn `full_page_writes` on, or a power cut can damage the log");
        }
        if !self.has_autovacuum {
            advice.push("turn `autovacuum` on, or each command gets slower than the last");
        }

        if advice.is_empty() {
            return Check::ok(name, "what is acknowledged survives a crash");
        }
        Check::warning(name, advice.join("; "))
    }

    /// Counts the caller's own, and stops at what a node needs. Only trying shows a pooler's limit.
    async fn count_available_sessions(&self, options: &PgConnectOptions) -> i32 {
        let wanted = CONNECTIONS_PER_NODE.min(self.max_connections);
        let may_have_pooler = self.server_port != Some(options.get_port().into());
        let is_local_socket = options.get_socket().is_some() && self.server_port.is_none();
        if !may_have_pooler || is_local_socket {
            return wanted;
        }

        let mut opened = Vec::new();
        let mut count = 1;
        while count < wanted
            && let Some(connection) = open_session(options).await
        {
            opened.push(connection);
            count += 1;
        }
        for connection in opened {
            let _ = connection.close().await;
        }
        count
    }

    async fn check_connections(&self, options: &PgConnectOptions) -> Check {
        let name = "Postgres connections";
        let limit = self.max_connections;
        if limit < CONNECTIONS_PER_NODE {
            let detail = format!(
                "{limit} are allowed, and each node opens up to {CONNECTIONS_PER_NODE}; raise \
                 `max_connections`, or the `CONNECTION LIMIT` of the role or the database"
            );
            return Check::warning(name, detail);
        }

        let available = self.count_available_sessions(options).await;
        if available < CONNECTIONS_PER_NODE {
            let detail = format!(
                "only {available} are free, and each node wants {CONNECTIONS_PER_NODE}; raise the \
                 pooler's `default_pool_size`"
            );
            return Check::warning(name, detail);
        }
        let detail =
            format!("{limit} are allowed, and each node opens up to {CONNECTIONS_PER_NODE}");
        Check::ok(name, detail)
    }
}

/// Another application may have a table or a schema under one of our names.
async fn check_room_for_schema(connection: &mut PgConnection) -> Check {
    let name = "Postgres schema";
    match migration::rehearse(connection).await {
        Ok(()) => Check::ok(name, "it can be created"),
        Err(error) => Check::problem(name, format!("{error}; give Retrace an empty database")),
    }
}

/// Whether a pooler gives each transaction whichever session is free. A second client then gets the
/// one that the first has just used.
async fn shares_sessions(first: &mut PgConnection, options: &PgConnectOptions) -> Result<bool> {
    let first_session = session_of(first).await?;
    let Some(mut second) = open_session(options).await else {
        return Ok(false);
    };
    let second_session = session_of(&mut second).await?;
    second.close().await?;
    Ok(first_session == second_session)
}

/// A pooler takes any login, so only a statement shows that the server has a session for it.
async fn open_session(options: &PgConnectOptions) -> Option<PgConnection> {
    let attempt = timeout(POOLER_TIMEOUT, connect(options)).await;
    attempt.ok()?.ok()
}

async fn session_of(connection: &mut PgConnection) -> Result<i32> {
    let row = connection.fetch_one("SELECT pg_backend_pid()").await?;
    Ok(row.try_get(0)?)
}
