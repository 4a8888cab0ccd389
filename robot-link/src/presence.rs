//! What robots have been heard to say, and how far ingestion has got.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use retrace_domain::{
    DateTime,
    control::{Observations, Watched},
};
use retrace_eventlog::now;

#[derive(Default)]
pub struct Presence {
    observations: Mutex<Observations>,
    /// For each stream, since when it has been followed without a break, and the time up to which all is stored.
    streams: Mutex<HashMap<String, Option<Watched>>>,
}

impl Presence {
    pub fn observations(&self) -> MutexGuard<'_, Observations> {
        self.observations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn streams(&self) -> MutexGuard<'_, HashMap<String, Option<Watched>>> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets what an earlier term as the leader has seen.
    pub fn reset(&self) {
        *self.observations() = Observations::default();
        self.streams().clear();
    }

    pub(crate) fn expect<'a>(&self, streams: impl IntoIterator<Item = &'a String>) {
        *self.streams() = streams
            .into_iter()
            .map(|stream| (stream.clone(), None))
            .collect();
    }

    pub(crate) fn stored_until(&self, stream: &str, until: DateTime) {
        if let Some(span) = self.streams().get_mut(stream) {
            *span = Some(Watched {
                since: span.map_or_else(now, |span| span.since),
                until,
            });
        }
    }

    /// The stretch of time of which every stream is stored.
    pub fn watched(&self) -> Option<Watched> {
        let spans: Vec<Watched> = self.streams().values().copied().collect::<Option<_>>()?;
        spans.into_iter().reduce(|a, b| Watched {
            since: a.since.max(b.since),
            until: a.until.min(b.until),
        })
    }
}
