//! The event log and the robot message log: append, read, follow and verify. Knows no aggregate.

mod append;
mod audit;
mod chain;
mod error;
mod event;
mod fact;
mod follower;
mod group;
mod health_monitor;
mod lease;
mod ledger;
mod load;
mod notifier;
mod open_streams;
mod queue;
mod telemetry;
mod transfer;
mod verify;
mod writer;

use std::{str::FromStr, sync::Arc, time::Duration};

use chrono::{DateTime, SubsecRound, Utc};
use cqrs_es::persist::EventUpcaster;
use sqlx::{
    Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

pub use append::{Append, CheckpointUpdate, Claim, NewEvent, Receipt, Stream};
pub use audit::AuditRow;
pub use chain::Head;
pub use error::{Conflict, Error, Result};
pub use event::{Event, EventFilter, Metadata};
pub use fact::{Fact, FactFilter};
pub use follower::{Checkpoint, Events, Facts, Follower, Source};
pub use lease::Lease;
pub use ledger::Gap;
pub use load::Loaded;
pub use notifier::{FACTS, Subscription, TELEMETRY};
pub use telemetry::{Batch, Sample, StoredSample};
pub use transfer::{Importer, Record};
pub use verify::{Finding, Verdict};

const POOL_SIZE: u32 = 24;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(2);
/// A connection that rested longer than this may have been cut, so it is pinged before use.
const TRUSTED_IDLE: Duration = Duration::from_millis(500);

/// One node's handle on the logs. Clones share its writer, its cache and its listener.
#[derive(Clone)]
pub struct Log {
    pool: PgPool,
    notifier: notifier::Notifier,
    health_monitor: health_monitor::HealthMonitor,
    writer: queue::Queue<Append, i64>,
    loader: queue::Queue<load::Tail, Vec<load::TailRow>>,
    auditor: queue::Queue<AuditRow, ()>,
    cache: Arc<load::Cache>,
    upcasters: Arc<[Box<dyn EventUpcaster>]>,
}

impl Log {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str, upcasters: Vec<Box<dyn EventUpcaster>>) -> Result<Self> {
        let options = PgConnectOptions::from_str(url)?
            .application_name("retrace")
            .options([
                // A paused node must not keep its locks.
                ("idle_in_transaction_session_timeout", "5s"),
                ("jit", "off"),
                ("client_min_messages", "warning"),
            ]);
        let mut first = sqlx::PgConnection::connect_with(&options).await?;
        sqlx::migrate!("../migrations")
            .run(&mut first)
            .await
            .map_err(sqlx::Error::from)?;

        let pool = Self::pool_of(POOL_SIZE).connect_lazy_with(options.clone());
        // Commands have connections of their own, so slow reads can't hold them up. Their statements are index
        // look-ups, which cost more to plan than to run.
        let options = options.options([
            ("plan_cache_mode", "force_generic_plan"),
            ("enable_seqscan", "off"),
        ]);
        let hot = Self::pool_of(4).connect_lazy_with(options);
        let (notifier, health_monitor) = (
            notifier::Notifier::listen(pool.clone()).await?,
            health_monitor::HealthMonitor::start(first, &pool),
        );
        Ok(Self {
            writer: queue::Queue::start(
                hot.clone(),
                health_monitor.clone(),
                writer::Writer::new(notifier.clone()),
            ),
            loader: queue::Queue::start(hot.clone(), health_monitor.clone(), load::Loader),
            auditor: queue::Queue::start(hot, health_monitor.clone(), audit::Auditor),
            cache: Arc::new(load::cache()),
            upcasters: upcasters.into(),
            pool,
            notifier,
            health_monitor,
        })
    }

    fn pool_of(size: u32) -> PgPoolOptions {
        PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, meta| {
                Box::pin(async move {
                    Ok(meta.idle_for < TRUSTED_IDLE || connection.ping().await.is_ok())
                })
            })
    }

    /// A handle that reads through connections of its own, which no other reader can use up.
    pub fn with_own_connections(&self, count: u32) -> Self {
        let options = PgConnectOptions::clone(&self.pool.connect_options());
        Self {
            pool: Self::pool_of(count).connect_lazy_with(options),
            ..self.clone()
        }
    }

    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    /// Whether Postgres is known to be down or out of reach.
    pub fn is_away(&self) -> bool {
        self.health_monitor.is_away()
    }

    /// Commits all of `append` or none of it, and returns the event position that includes it.
    pub async fn append(&self, append: Append) -> Result<i64> {
        self.writer.submit(append).await
    }
}

/// The time, as precisely as Postgres keeps it, so that it reads back as it was written.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
