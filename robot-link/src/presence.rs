//! When each robot was last heard, and how far ingestion has got.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use chrono::TimeDelta;
use retrace_domain::DateTime;
use retrace_eventlog::now;

/// Ingestion that has not confirmed being up to date for this long is behind, or away.
const STALE: TimeDelta = TimeDelta::seconds(3);

#[derive(Default)]
pub struct Presence(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    heard: HashMap<String, DateTime>,
    /// For each stream, since when it has been followed without a break, and the time up to which all is stored.
    streams: HashMap<String, Option<(DateTime, DateTime)>>,
}

impl Presence {
    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn reset(&self) {
        *self.lock() = Inner::default();
    }

    pub(crate) fn expect<'a>(&self, streams: impl IntoIterator<Item = &'a String>) {
        self.lock().streams = streams.into_iter().map(|stream| (stream.clone(), None)).collect();
    }

    pub(crate) fn hear(&self, robots: HashMap<String, DateTime>) {
        let mut inner = self.lock();
        for (robot, at) in robots {
            let heard = inner.heard.entry(robot).or_insert(at);
            *heard = at.max(*heard);
        }
    }

    pub(crate) fn stored_until(&self, stream: &str, until: DateTime) {
        if let Some(span) = self.lock().streams.get_mut(stream) {
            *span = Some((span.map_or_else(now, |(since, _)| since), until));
        }
    }

    /// When NATS last received a message from the robot, as far as ingestion has got.
    pub fn last_heard(&self, robot: &str) -> Option<DateTime> {
        self.lock().heard.get(robot).copied()
    }

    /// The stretch of time in which every message would have been seen. Only silence within it counts against a robot.
    pub fn watched(&self) -> Option<(DateTime, DateTime)> {
        let spans: Vec<_> = self.lock().streams.values().copied().collect::<Option<_>>()?;
        spans.into_iter().reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    pub fn is_current(&self) -> bool {
        self.watched().is_some_and(|(_, until)| now() - until < STALE)
    }
}
