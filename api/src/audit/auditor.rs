//! Stores the audit entries that commit with no command. It holds no answer up for long, and nobody can fill the disk through it
//! without logging in.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use retrace_domain::UserId;
use retrace_eventlog::{Log, NewAuditRow, now};
use serde_json::json;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use super::AuditEntry;
use crate::http::Problem;

/// Requests from nobody get this many entries at once, and then one a minute. The rest are counted.
const ANONYMOUS_BURST: NonZeroU32 = NonZeroU32::new(200).unwrap();
const ANONYMOUS_PER_HOUR: NonZeroU32 = NonZeroU32::new(60).unwrap();
/// An answer waits this long for its entry to be on disk.
const STORE_TIMEOUT: Duration = Duration::from_millis(500);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// This many entries wait in memory while Postgres is away. Further ones go to the server's log.
const MAX_WAITING_ENTRIES: usize = 10_000;

pub(crate) struct Auditor {
    log: Log,
    anonymous_limiter: DefaultDirectRateLimiter,
    /// How many anonymous requests got no entry since the last that did.
    unrecorded: AtomicU64,
    /// A user's successful joins of the hub by one method get an entry an hour.
    join_limiter: DefaultKeyedRateLimiter<(UserId, String)>,
    retry_permits: Arc<Semaphore>,
}

impl Auditor {
    pub(crate) fn new(log: Log) -> Self {
        let quota = Quota::per_hour(ANONYMOUS_PER_HOUR).allow_burst(ANONYMOUS_BURST);
        Self {
            log,
            anonymous_limiter: RateLimiter::direct(quota),
            unrecorded: AtomicU64::new(0),
            join_limiter: RateLimiter::keyed(Quota::per_hour(NonZeroU32::MIN)),
            retry_permits: Arc::new(Semaphore::new(MAX_WAITING_ENTRIES)),
        }
    }

    /// `problem` is how the request failed, if it did.
    pub(crate) async fn record(&self, mut entry: AuditEntry, problem: Option<&Problem>) {
        if entry.is_anonymous() {
            if self.anonymous_limiter.check().is_err() {
                self.unrecorded.fetch_add(1, Ordering::Relaxed);
                return;
            }
            let unrecorded = self.unrecorded.swap(0, Ordering::Relaxed);
            entry.add_detail("unrecordedBefore", unrecorded);
        }
        if let Some(join) = entry.hub_join().filter(|_| problem.is_none())
            && self.join_limiter.check_key(&join).is_err()
        {
            return;
        }
        entry.conclude(problem);
        let row = NewAuditRow {
            at: now(),
            entry: json!(entry),
        };

        let is_worth_waiting = !self.log.is_unreachable();
        let retry_permit = self.retry_permits.clone().try_acquire_owned().ok();
        let storing = tokio::spawn(store(self.log.clone(), row, retry_permit));
        if is_worth_waiting {
            // If it takes longer, it goes on in the background.
            let _ = timeout(STORE_TIMEOUT, storing).await;
        }
    }
}

/// With a permit, it keeps trying until Postgres is back.
async fn store(log: Log, row: NewAuditRow, retry_permit: Option<OwnedSemaphorePermit>) {
    while let Err(error) = log.audit(row.clone()).await {
        if retry_permit.is_none() || !error.is_transient() {
            tracing::error!(%error, entry = %row.entry, "an audit entry could not be stored");
            return;
        }
        sleep(RETRY_INTERVAL).await;
    }
}
