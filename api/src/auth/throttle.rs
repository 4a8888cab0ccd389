//! Slows down the guessing of passwords.
//!
//! Failed logins are counted by address, and by address and name. They are never counted by name
//! alone, so that nobody can lock another user out.

use std::{
    net::IpAddr,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use axum::http::StatusCode;
use quick_cache::unsync::Cache;

use crate::http::{Problem, Result};

const WINDOW: Duration = Duration::from_secs(60);
const MAX_FAILURES_PER_ADDRESS: u32 = 50;
const MAX_FAILURES_PER_NAME: u32 = 10;
const MAX_SOURCES: usize = 50_000;

pub(crate) struct LoginThrottle {
    failures: Mutex<Cache<Source, Failures>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    Address(IpAddr),
    AddressAndName(IpAddr, String),
}

/// The failures of one source in its current window.
#[derive(Clone, Copy)]
struct Failures {
    since: Instant,
    count: u32,
}

impl Source {
    fn all_of(address: IpAddr, username: &str) -> [Self; 2] {
        [
            Self::Address(address),
            Self::AddressAndName(address, username.to_owned()),
        ]
    }

    fn max_failures(&self) -> u32 {
        match self {
            Self::Address(_) => MAX_FAILURES_PER_ADDRESS,
            Self::AddressAndName(..) => MAX_FAILURES_PER_NAME,
        }
    }
}

impl Default for LoginThrottle {
    fn default() -> Self {
        Self {
            failures: Mutex::new(Cache::new(MAX_SOURCES)),
        }
    }
}

impl LoginThrottle {
    /// Counts an attempt as failed before it is checked, so that many at once gain nothing.
    pub(super) fn count(&self, address: IpAddr, username: &str) -> Result<()> {
        let mut by_source = self.lock();
        let sources = Source::all_of(address, username);
        for source in &sources {
            let failures = current_failures(&by_source, source);
            if failures.count >= source.max_failures() {
                return Err(too_many(failures));
            }
        }
        for source in sources {
            let mut failures = current_failures(&by_source, &source);
            failures.count += 1;
            by_source.insert(source, failures);
        }
        Ok(())
    }

    /// Takes back an attempt that was not a wrong guess after all.
    pub(super) fn refund(&self, address: IpAddr, username: &str) {
        let mut by_source = self.lock();
        for source in Source::all_of(address, username) {
            if let Some(mut failures) = by_source.get_mut(&source) {
                failures.count = failures.count.saturating_sub(1);
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Cache<Source, Failures>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn current_failures(by_source: &Cache<Source, Failures>, source: &Source) -> Failures {
    match by_source.get(source) {
        Some(&failures) if failures.since.elapsed() < WINDOW => failures,
        Some(_) | None => Failures {
            since: Instant::now(),
            count: 0,
        },
    }
}

fn too_many(failures: Failures) -> Problem {
    let rest_of_window = WINDOW.saturating_sub(failures.since.elapsed());
    let detail = "too many failed logins";
    Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail)
        .retry_after(rest_of_window.as_secs() + 1)
}
