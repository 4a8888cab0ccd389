//! The fleet's summary and traffic, made once for all clients that have the same scope.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use retrace_domain::robot::Robot;
use retrace_projections::{Query, Scope};

use crate::{App, http::Result, robot::view::FleetSummary, traffic::TrafficOverview};

const LEAST_REST: Duration = Duration::from_secs(1);
/// A large fleet's fleet_snapshot is costly, so the rest after it is also this many times what it took.
const REST_FACTOR: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(10);

/// What the fleet group is told of, latest-wins.
pub(super) struct FleetSnapshot {
    pub(super) begun: Instant,
    pub(super) summary: FleetSummary,
    pub(super) traffic: Vec<TrafficOverview>,
}

impl FleetSnapshot {
    pub(super) async fn of(app: &App, scope: &Scope) -> Result<Arc<Self>> {
        let begun = Instant::now();
        let robots = app
            .fleet
            .views
            .all::<Robot>(Query::within(scope).with("retired", [false]))
            .await?;
        let summary = FleetSummary::of(&app.fleet, scope, &robots).await?;
        Ok(Arc::new(Self {
            begun,
            summary,
            traffic: TrafficOverview::all(&app.fleet, scope, &robots).await?,
        }))
    }
}

/// The robots of a scope.
type Key = Option<Vec<String>>;

/// An entry lasts until its next fleet_snapshot is due, and is empty while that is made.
type Entries = HashMap<Key, Option<Arc<FleetSnapshot>>>;

#[derive(Default)]
pub(super) struct FleetSnapshots(Mutex<Entries>);

impl FleetSnapshots {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Never waits, so that no client's telemetry does. If there is none, one is made for a later call.
    pub(super) fn recent(app: &Arc<App>, scope: &Scope) -> Option<Arc<FleetSnapshot>> {
        let make = |key: &Key| {
            tokio::spawn(Self::make(app.clone(), scope.clone(), key.clone()));
            None
        };
        app.hub
            .fleet_snapshots
            .entries()
            .entry(scope.robots().map(<[_]>::to_vec))
            .or_insert_with_key(make)
            .clone()
    }

    async fn make(app: Arc<App>, scope: Scope, key: Key) {
        let begun = Instant::now();
        let fleet_snapshot = FleetSnapshot::of(&app, &scope).await.ok();
        app.hub
            .fleet_snapshots
            .entries()
            .insert(key.clone(), fleet_snapshot);
        tokio::time::sleep((begun.elapsed() * REST_FACTOR).clamp(LEAST_REST, LONGEST_REST)).await;
        app.hub.fleet_snapshots.entries().remove(&key);
    }
}
