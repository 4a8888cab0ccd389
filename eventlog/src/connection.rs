//! Opens connections to Postgres, singly or in pools, with the settings that we rely on.

use std::{str::FromStr, time::Duration};

use sqlx::{
    Connection, Executor, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::health_monitor::HealthMonitor;

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(2);
/// A connection that was idle for this long may have been cut, so it is pinged before use.
const PING_AFTER_IDLE: Duration = Duration::from_millis(500);
/// Behind a session pooler, an idle connection of ours keeps one of the server's from the others.
const CLOSE_AFTER_IDLE: Duration = Duration::from_secs(30);

/// The statements of commands are index look-ups, which cost more to plan than to run.
const COMMAND_SETTINGS: &str = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off";

/// What a pool's connections are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    General,
    Commands,
}

pub(crate) fn options_of(url: &str) -> sqlx::Result<PgConnectOptions> {
    // PgBouncer refuses `extra_float_digits`, which matters only for numbers that come as text.
    let options = PgConnectOptions::from_str(url)?
        .application_name("retrace")
        .extra_float_digits(None);
    Ok(options)
}

pub(crate) async fn connect(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let mut connection = PgConnection::connect_with(options).await?;
    apply_settings(&mut connection).await?;
    Ok(connection)
}

/// A pool that connects when it is first used.
pub(crate) fn lazy_pool(
    size: u32,
    purpose: Purpose,
    options: &PgConnectOptions,
    health_monitor: &HealthMonitor,
) -> PgPool {
    let on_connect = health_monitor.clone();
    let on_acquire = health_monitor.clone();
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .idle_timeout(CLOSE_AFTER_IDLE)
        .test_before_acquire(false)
        .after_connect(move |connection, _metadata| {
            Box::pin(prepare(connection, purpose, on_connect.clone()))
        })
        .before_acquire(move |connection, metadata| {
            let may_be_read_only = on_acquire.was_read_only_within(metadata.age);
            Box::pin(async move {
                if may_be_read_only {
                    return Ok(false);
                }
                let was_just_used = metadata.idle_for < PING_AFTER_IDLE;
                Ok(was_just_used || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options.clone())
}

async fn prepare(
    connection: &mut PgConnection,
    purpose: Purpose,
    health_monitor: HealthMonitor,
) -> sqlx::Result<()> {
    apply_settings(connection).await?;
    if purpose == Purpose::Commands {
        connection.execute(COMMAND_SETTINGS).await?;
    }
    // A default of the database or the role shows in new sessions only.
    if is_read_only(connection).await? {
        health_monitor.record_read_only();
    }
    Ok(())
}

async fn apply_settings(connection: &mut PgConnection) -> sqlx::Result<()> {
    connection
        .execute(include_str!("sql/session_settings.sql"))
        .await?;
    Ok(())
}

/// Whether the server is a standby, or was told to refuse writes.
pub(crate) async fn is_read_only(connection: &mut PgConnection) -> sqlx::Result<bool> {
    sqlx::query_scalar("SELECT current_setting('transaction_read_only')::boolean")
        .fetch_one(connection)
        .await
}
