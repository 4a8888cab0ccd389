//! Use cases that span aggregates or robots, and the reactors that carry them on.

mod error;
pub mod map;
pub mod mission;
mod replay;
pub mod robot;
mod route;
mod supervisor;
pub mod task;
pub mod teach;
pub mod traffic;
mod unit;
pub mod user;

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use retrace_domain::{
    MapVersionId,
    map::Graph,
    mission::{Pin, Plan},
};
use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_robot_link::Link;

pub use error::{Error, Result};
pub use retrace_robot_link::{Feed, StreamStatus};
pub use supervisor::FACT_FOLLOWERS;
pub use unit::{Context, Idempotency, Versioned};

const CACHED_PLANS: usize = 256;
const CACHED_GRAPHS: usize = 32;

/// How long the backend waits for a robot, and keeps what it sends.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// For an ack. A motion command also expires after it.
    pub ack: TimeDelta,
    /// Of silence, before a robot is offline.
    pub robot: TimeDelta,
    pub task_pickup: TimeDelta,
    pub robot_lost: TimeDelta,
    /// Without progress, beyond the mission's own action time.
    pub task_stall: TimeDelta,
    pub task_lifetime: TimeDelta,
    /// `None` keeps it for ever.
    pub telemetry_retention: Option<TimeDelta>,
}

/// Everything that can be done with the fleet.
#[derive(Clone)]
pub struct Fleet {
    pub log: Log,
    pub views: Views,
    pub link: Link,
    timing: Timing,
    plans: Arc<quick_cache::sync::Cache<Pin, Plan>>,
    /// Each with the sequence of the map that it was built from.
    graphs: Arc<quick_cache::sync::Cache<MapVersionId, (i64, Arc<Graph>)>>,
}

impl Fleet {
    pub fn new(log: Log, views: Views, link: Link, timing: Timing) -> Self {
        Self {
            log,
            views,
            link,
            timing,
            plans: Arc::new(quick_cache::sync::Cache::new(CACHED_PLANS)),
            graphs: Arc::new(quick_cache::sync::Cache::new(CACHED_GRAPHS)),
        }
    }
}

fn new_id<T: From<uuid::Uuid>>() -> T {
    uuid::Uuid::now_v7().into()
}

fn duration(delta: TimeDelta) -> Duration {
    delta.to_std().unwrap_or_default()
}
