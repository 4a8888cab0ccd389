//! The handle on the logs, and its connections to Postgres.

use std::{str::FromStr, sync::Arc, time::Duration};

use cqrs_es::persist::EventUpcaster;
use sqlx::{
    Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::{
    Result, audit::AuditWriter, cache::AggregateCache, health_monitor::HealthMonitor, load::Loader,
    notifier::Notifier, queue::Queue, writer::Writer,
};

const READ_POOL_SIZE: u32 = 24;
const COMMAND_POOL_SIZE: u32 = 4;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(2);
/// A connection that was idle for this long may have been cut, so it is pinged before use.
const PING_AFTER_IDLE: Duration = Duration::from_millis(500);

/// One node's handle on the logs. Clones share its writer, its cache and its listener.
///
/// Methods that many crates call return a boxed future. The body of an `async fn` is compiled again
/// in each crate that awaits it, and a boxed one only here.
#[derive(Clone)]
pub struct Log {
    pub(crate) pool: PgPool,
    pub(crate) notifier: Notifier,
    pub(crate) writer: Queue<Writer>,
    pub(crate) loader: Queue<Loader>,
    pub(crate) audit_writer: Queue<AuditWriter>,
    pub(crate) cache: Arc<AggregateCache>,
    pub(crate) upcasters: Arc<[Box<dyn EventUpcaster>]>,
    health_monitor: HealthMonitor,
}

impl Log {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str, upcasters: Vec<Box<dyn EventUpcaster>>) -> Result<Self> {
        let options = connect_options(url)?;
        let mut connection = PgConnection::connect_with(&options).await?;
        sqlx::migrate!("../migrations")
            .run(&mut connection)
            .await
            .map_err(sqlx::Error::from)?;

        let pool = lazy_pool(READ_POOL_SIZE, options.clone());
        let notifier = Notifier::start(pool.clone()).await?;
        let health_monitor = HealthMonitor::start(connection, pool.clone());
        Ok(Self::start_workers(
            options,
            pool,
            notifier,
            health_monitor,
            upcasters,
        ))
    }

    fn start_workers(
        options: PgConnectOptions,
        pool: PgPool,
        notifier: Notifier,
        health_monitor: HealthMonitor,
        upcasters: Vec<Box<dyn EventUpcaster>>,
    ) -> Self {
        let command_pool = command_pool(options);
        let writer = Writer::new(notifier.clone());
        Self {
            writer: Queue::start(writer, &command_pool, &health_monitor),
            loader: Queue::start(Loader, &command_pool, &health_monitor),
            audit_writer: Queue::start(AuditWriter, &command_pool, &health_monitor),
            cache: Arc::new(AggregateCache::new()),
            upcasters: upcasters.into(),
            pool,
            notifier,
            health_monitor,
        }
    }

    /// A handle that reads through connections of its own, which no other reader can use up.
    pub fn with_own_connections(&self, count: u32) -> Self {
        let options = PgConnectOptions::clone(&self.pool.connect_options());
        Self {
            pool: lazy_pool(count, options),
            ..self.clone()
        }
    }

    /// The connections for reads, and for the tables that other crates keep.
    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    /// Whether Postgres is known to be down or out of reach.
    pub fn is_unreachable(&self) -> bool {
        self.health_monitor.is_unreachable()
    }
}

fn connect_options(url: &str) -> Result<PgConnectOptions> {
    let options = PgConnectOptions::from_str(url)?
        .application_name("retrace")
        .options([
            // A paused node must not keep its locks.
            ("idle_in_transaction_session_timeout", "5s"),
            ("jit", "off"),
            ("client_min_messages", "warning"),
        ]);
    Ok(options)
}

/// Commands have connections of their own, so slow reads can't hold them up. Their statements are
/// index look-ups, which cost more to plan than to run.
fn command_pool(options: PgConnectOptions) -> PgPool {
    let options = options.options([
        ("plan_cache_mode", "force_generic_plan"),
        ("enable_seqscan", "off"),
    ]);
    lazy_pool(COMMAND_POOL_SIZE, options)
}

/// A pool that connects when it is first used.
fn lazy_pool(size: u32, options: PgConnectOptions) -> PgPool {
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        .before_acquire(|connection, metadata| {
            Box::pin(async move {
                let was_just_used = metadata.idle_for < PING_AFTER_IDLE;
                Ok(was_just_used || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options)
}
