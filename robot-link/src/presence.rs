//! What robots have been heard to say, and how far ingestion has got.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, PoisonError},
};

use retrace_domain::{
    DateTime,
    control::{Observations, WatchedSpan},
};
use retrace_eventlog::now;

#[derive(Default)]
pub struct Presence {
    observations: Mutex<Observations>,
    /// For each stream, since when it has been followed without a break, and the time up to which
    /// all is stored. That is `None` until its first batch is stored or it is found empty.
    streams: Mutex<HashMap<String, Option<WatchedSpan>>>,
}

impl Presence {
    pub fn observations(&self) -> MutexGuard<'_, Observations> {
        self.observations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The stretch of time of which every stream is stored.
    pub fn watched(&self) -> Option<WatchedSpan> {
        let streams = self.streams();
        let mut spans = streams.values().copied();

        let mut common = spans.next().flatten()?;
        for span in spans {
            let span = span?;
            common.since = common.since.max(span.since);
            common.until = common.until.min(span.until);
        }
        Some(common)
    }

    /// Forgets what an earlier term as the leader has seen.
    pub fn reset(&self) {
        *self.observations() = Observations::default();
        self.forget_streams();
    }

    /// Nothing counts as watched until each of these streams has been read.
    pub(crate) fn expect_streams(&self, names: &BTreeSet<String>) {
        *self.streams() = names.iter().map(|name| (name.clone(), None)).collect();
    }

    pub(crate) fn forget_streams(&self) {
        self.streams().clear();
    }

    /// Notes that a stream may have missed messages. It counts as watched only from its next batch.
    pub(crate) fn restart_watch(&self, stream: &str) {
        if let Some(watched) = self.streams().get_mut(stream) {
            *watched = None;
        }
    }

    /// Notes that all that a stream received up to this time is in the log.
    pub(crate) fn stored_until(&self, stream: &str, until: DateTime) {
        let mut streams = self.streams();
        let Some(watched) = streams.get_mut(stream) else {
            return;
        };
        match watched {
            Some(span) => span.until = until,
            None => {
                *watched = Some(WatchedSpan {
                    since: now(),
                    until,
                })
            }
        }
    }

    fn streams(&self) -> MutexGuard<'_, HashMap<String, Option<WatchedSpan>>> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
