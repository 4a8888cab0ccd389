//! The handle on the logs, and its connections to Postgres.

use std::sync::Arc;

use cqrs_es::persist::EventUpcaster;
use sqlx::PgPool;

use crate::{
    Result,
    audit::AuditWriter,
    cache::AggregateCache,
    connection::{Purpose, connect, lazy_pool, options_of},
    health_monitor::HealthMonitor,
    load::Loader,
    migration::migrate,
    notifier::Notifier,
    queue::Queue,
    requirements::require_fit_database,
    writer::Writer,
};

const READ_POOL_SIZE: u32 = 24;
const MIN_READ_POOL_SIZE: u32 = 4;
const COMMAND_POOL_SIZE: u32 = 4;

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
    /// Connects, and brings the schema up to date. A database that can't hold it stays untouched.
    pub async fn open(url: &str, upcasters: Vec<Box<dyn EventUpcaster>>) -> Result<Self> {
        let options = options_of(url)?;
        let mut connection = connect(&options).await?;
        let missing_connections = require_fit_database(&mut connection, &options).await?;
        migrate(&mut connection).await?;

        let health_monitor = HealthMonitor::default();
        // Reads make do with fewer, or they would take those that commands and the leader need.
        let read_pool_size = READ_POOL_SIZE.saturating_sub(missing_connections);
        let read_pool_size = read_pool_size.max(MIN_READ_POOL_SIZE);
        let pool = lazy_pool(read_pool_size, Purpose::General, &options, &health_monitor);
        let notifier = Notifier::start(pool.clone()).await?;
        health_monitor.start(connection, pool.clone());

        // Commands have connections of their own, so slow reads can't hold them up.
        let command_pool = lazy_pool(
            COMMAND_POOL_SIZE,
            Purpose::Commands,
            &options,
            &health_monitor,
        );
        let writer = Writer::new(notifier.clone());
        Ok(Self {
            writer: Queue::start(writer, &command_pool, &health_monitor),
            loader: Queue::start(Loader, &command_pool, &health_monitor),
            audit_writer: Queue::start(AuditWriter, &command_pool, &health_monitor),
            cache: Arc::new(AggregateCache::new()),
            upcasters: upcasters.into(),
            pool,
            notifier,
            health_monitor,
        })
    }

    /// A handle that reads through connections of its own, which no other reader can use up.
    pub fn with_own_connections(&self, count: u32) -> Self {
        let options = self.pool.connect_options();
        Self {
            pool: lazy_pool(count, Purpose::General, &options, &self.health_monitor),
            ..self.clone()
        }
    }

    /// Ends the watch on Postgres, for a caller that is about to stop it.
    pub fn close(&self) {
        // The pool is closed by the call. Its future only waits for the connections to come back.
        drop(self.pool.close());
    }

    /// The connections for reads, and for the tables that other crates keep.
    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    /// Whether Postgres is known to be down or out of reach.
    pub fn is_unreachable(&self) -> bool {
        self.health_monitor.is_unreachable()
    }

    /// Whether Postgres is there, and is not read-only.
    pub fn is_writable(&self) -> bool {
        self.health_monitor.is_writable()
    }
}
