//! Watches JetStream's store and the progress of ingestion. Every node does, whether it leads or
//! not, so that each can say what is stuck.

use std::{collections::HashMap, time::Duration};

use retrace_eventlog::Lease;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{Error, Link, Result, probe::ProbeOutcome, restart_on_failure, streams::StreamPlan};

const INTERVAL: Duration = Duration::from_secs(1);
/// Ingestion is stuck once messages have waited this long with none stored. That is longer than a
/// change of leader takes.
const STUCK_AFTER: Duration = Duration::from_secs(10);
/// Ingestion that has not failed for this long works again.
const RECOVERED_AFTER: Duration = Duration::from_secs(3);
/// The store is short of room above this part of its size, and counts as full above the second.
const SHORT_PERCENT: u64 = 75;
const FULL_PERCENT: u64 = 98;
/// A probe that got no answer may be forbidden, and is not tried again for this long.
const PROBE_PAUSE: Duration = Duration::from_secs(60);

/// What was last found.
#[derive(Debug, Clone, Default)]
pub struct LinkHealth {
    pub is_store_short: bool,
    /// JetStream drops what robots publish.
    pub is_store_full: bool,
    /// The streams whose messages wait, and are not being stored.
    pub stuck_streams: Vec<String>,
}

/// What the clones of a link share.
#[derive(Clone, Default)]
pub(crate) struct Monitor {
    health: watch::Sender<LinkHealth>,
    last_failure: watch::Sender<Option<Failure>>,
}

/// A row of failures of ingestion, each soon after the one before.
struct Failure {
    first_at: Instant,
    last_at: Instant,
    last_cause: String,
}

impl Failure {
    fn goes_on(&self) -> bool {
        self.last_at.elapsed() < RECOVERED_AFTER
    }
}

/// Where ingestion stands in a stream, and when it last had moved or had nothing to store.
struct Progress {
    cursor: u64,
    was_fine_at: Instant,
}

/// What is remembered from one look at the store to the next.
struct StoreWatch {
    /// What the account had stored when the server's store was last found full.
    full_at_bytes: Option<u64>,
    next_probe_at: Instant,
}

impl Monitor {
    pub(crate) fn record_ingestion_failure(&self, error: &Error) {
        self.last_failure.send_modify(|failure| {
            let first_at = match failure {
                Some(earlier) if earlier.goes_on() => earlier.first_at,
                Some(_) | None => Instant::now(),
            };
            *failure = Some(Failure {
                first_at,
                last_at: Instant::now(),
                last_cause: error.to_string(),
            });
        });
    }
}

impl Link {
    pub fn health(&self) -> LinkHealth {
        self.monitor.health.borrow().clone()
    }

    /// Why ingestion has been failing for long, if it has. Only the leader knows.
    pub fn lasting_ingestion_failure(&self) -> Option<String> {
        let last_failure = self.monitor.last_failure.borrow();
        let failure = last_failure.as_ref()?;
        let has_lasted = failure.last_at - failure.first_at > STUCK_AFTER;
        (has_lasted && failure.goes_on()).then(|| failure.last_cause.clone())
    }

    /// Keeps [`Self::health`] and its metrics up to date. Never returns.
    pub async fn monitor(&self) {
        tokio::join!(self.watch_store(), self.watch_ingestion());
    }

    /// Notes in the log each time that the store fills up. Never returns.
    pub(crate) async fn record_full_store(&self, lease: &Lease) {
        restart_on_failure("store gaps", || async {
            let mut changes = self.monitor.health.subscribe();
            // Neither wait can fail, because `self` holds the sender.
            let _ = changes.wait_for(|health| health.is_store_full).await;
            if lease.is_held() {
                let reason = "JetStream's store was full, and dropped what robots published";
                self.log.record_gap("*", reason, None).await?;
            }
            let _ = changes.wait_for(|health| !health.is_store_full).await;
            Ok::<(), Error>(())
        })
        .await;
    }

    async fn watch_store(&self) {
        let mut store = StoreWatch {
            full_at_bytes: None,
            next_probe_at: Instant::now(),
        };
        loop {
            if let Err(error) = self.look_at_store(&mut store).await {
                tracing::debug!(%error, "could not look at JetStream's store");
            }
            sleep(INTERVAL).await;
        }
    }

    async fn look_at_store(&self, store: &mut StoreWatch) -> Result<()> {
        self.require_connected()?;
        let account = self.connection.account(self.replicas).await?;
        let used_bytes = account.storage;

        let is_probe_refused = self.is_probe_refused(store).await;
        if is_probe_refused {
            store.full_at_bytes = Some(used_bytes);
        } else if store.full_at_bytes.is_some_and(|size| used_bytes > size) {
            // The store has been enlarged.
            store.full_at_bytes = None;
        }

        let exceeds = |size: Option<u64>, percent: u64| {
            size.is_some_and(|size| used_bytes > size / 100 * percent)
        };
        // The probe replaces its own last message, so an account's limit does not stop it.
        let is_full = is_probe_refused || exceeds(account.max_storage(), FULL_PERCENT);
        let is_short = is_full
            || exceeds(account.max_storage(), SHORT_PERCENT)
            || exceeds(store.full_at_bytes, SHORT_PERCENT);

        if is_full && !self.health().is_store_full {
            tracing::error!("JetStream's store is full, and drops what robots publish");
        }
        self.monitor.health.send_modify(|health| {
            health.is_store_full = is_full;
            health.is_store_short = is_short;
        });
        metrics::gauge!("retrace_nats_store_bytes").set(used_bytes as f64);
        metrics::gauge!("retrace_nats_store_full").set(u8::from(is_full));
        Ok(())
    }

    async fn is_probe_refused(&self, store: &mut StoreWatch) -> bool {
        if Instant::now() < store.next_probe_at {
            return false;
        }
        let failure = match self.connection.probe().await {
            Ok(ProbeOutcome::Stored) => return false,
            Ok(ProbeOutcome::StoreIsFull) => return true,
            Ok(ProbeOutcome::NoStream) => {
                let created = self.connection.ensure_probe_stream(self.replicas).await;
                created.err()
            }
            Err(error) => Some(error),
        };
        if let Some(error) = failure
            && self.is_connected()
        {
            tracing::debug!(%error, "could not probe JetStream's store");
            store.next_probe_at = Instant::now() + PROBE_PAUSE;
        }
        false
    }

    async fn watch_ingestion(&self) {
        let mut progress = HashMap::new();
        loop {
            if let Err(error) = self.look_at_ingestion(&mut progress).await {
                tracing::debug!(%error, "could not look at the streams");
            }
            sleep(INTERVAL).await;
        }
    }

    async fn look_at_ingestion(&self, progress: &mut HashMap<String, Progress>) -> Result<()> {
        self.require_connected()?;
        let existing = self.connection.list_streams().await?;
        let streams = StreamPlan::around(&existing, self.has_bridge)?.ingested;
        progress.retain(|stream, _| streams.contains(stream));

        let mut stuck_streams = Vec::new();
        for stream in streams {
            let known = progress.entry(stream.clone()).or_insert(Progress {
                cursor: 0,
                was_fine_at: Instant::now(),
            });
            // While Postgres is away, the cursor stands where it was last seen.
            let stored = self.stored_sequence_if_known(&stream).await;
            let cursor = stored.unwrap_or(known.cursor);
            let backlog = self.status_of(&stream, cursor).await?.backlog;

            if backlog == 0 || cursor != known.cursor {
                known.cursor = cursor;
                known.was_fine_at = Instant::now();
            }
            if known.was_fine_at.elapsed() > STUCK_AFTER {
                stuck_streams.push(stream.clone());
            }
            metrics::gauge!("retrace_ingestion_backlog", "stream" => stream).set(backlog as f64);
        }

        metrics::gauge!("retrace_ingestion_stuck").set(u8::from(!stuck_streams.is_empty()));
        self.monitor
            .health
            .send_modify(|health| health.stuck_streams = stuck_streams);
        Ok(())
    }

    async fn stored_sequence_if_known(&self, stream: &str) -> Option<u64> {
        if self.log.is_unreachable() {
            return None;
        }
        self.last_stored_sequence(stream).await.ok()
    }
}
