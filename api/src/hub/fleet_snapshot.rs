//! The fleet's summary and traffic, made once for all clients that have the same scope.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use retrace_projections::Scope;
use retrace_workflows::Fleet;

use crate::{
    App, fleet_summary::FleetSummary, http::Result, robot::visible_robots,
    traffic::TrafficOverview, vantage::Vantage,
};

/// A large fleet's snapshot is costly, so it is kept for this many times as long as it took.
const LIFETIME_FACTOR: u32 = 10;
const MIN_LIFETIME: Duration = Duration::from_secs(1);
const MAX_LIFETIME: Duration = Duration::from_secs(10);

/// What the fleet group is told of. Each takes the place of the one before.
pub(super) struct FleetSnapshot {
    pub(super) begun_at: Instant,
    pub(super) summary: FleetSummary,
    pub(super) traffic: Vec<TrafficOverview>,
}

impl FleetSnapshot {
    pub(super) async fn take(fleet: &Fleet, scope: &Scope) -> Result<Arc<Self>> {
        let begun_at = Instant::now();
        let robots = visible_robots(fleet, scope).await?;
        let summary = FleetSummary::of(&Vantage::now(fleet, scope), &robots).await?;
        let traffic = TrafficOverview::of_maps_in_use(fleet, scope, &robots).await?;
        Ok(Arc::new(Self {
            begun_at,
            summary,
            traffic,
        }))
    }
}

/// The robots that a scope is limited to, if it is.
type ScopeKey = Option<Vec<String>>;

/// A scope has an entry until its next snapshot is due. The entry is empty while one is made.
type ByScope = HashMap<ScopeKey, Option<Arc<FleetSnapshot>>>;

#[derive(Default)]
pub(super) struct FleetSnapshots {
    by_scope: Mutex<ByScope>,
}

impl FleetSnapshots {
    /// Never waits, so that no client's telemetry does. If there is no snapshot, one is made for a
    /// later call.
    pub(super) fn recent(app: &Arc<App>, scope: &Scope) -> Option<Arc<FleetSnapshot>> {
        let key = scope.robots().map(<[String]>::to_vec);
        let mut by_scope = app.hub.fleet_snapshots.lock();
        if let Some(entry) = by_scope.get(&key) {
            return entry.clone();
        }
        by_scope.insert(key.clone(), None);
        tokio::spawn(make_and_expire(app.clone(), scope.clone(), key));
        None
    }

    fn lock(&self) -> MutexGuard<'_, ByScope> {
        self.by_scope.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn make_and_expire(app: Arc<App>, scope: Scope, key: ScopeKey) {
    let snapshots = &app.hub.fleet_snapshots;
    let started = Instant::now();
    let snapshot = FleetSnapshot::take(&app.fleet, &scope).await.ok();
    snapshots.lock().insert(key.clone(), snapshot);

    let lifetime = (started.elapsed() * LIFETIME_FACTOR).clamp(MIN_LIFETIME, MAX_LIFETIME);
    tokio::time::sleep(lifetime).await;
    snapshots.lock().remove(&key);
}
