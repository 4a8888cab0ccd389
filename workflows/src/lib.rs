//! Use cases: what one request does.

mod activation;
mod alert;
mod candidates;
mod deciding;
mod error;
pub mod map;
pub mod mission;
mod replay;
pub mod robot;
mod route;
pub mod task;
pub mod teach;
pub mod traffic;
mod unit_of_work;
pub mod user;

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use retrace_domain::{
    MapVersionId,
    control::{Inputs, Settings, WorkingSet},
    map::Graph,
    mission::{Pin, Plan},
};
use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_robot_link::Link;

pub use error::{Error, Result};
pub use retrace_robot_link::{Feed, StreamStatus};
pub use unit_of_work::{Context, Idempotency, Versioned, append_for};

const CACHED_PLANS: usize = 256;
const CACHED_GRAPHS: usize = 32;

/// Everything that can be done with the fleet.
#[derive(Clone)]
pub struct Fleet {
    pub log: Log,
    pub views: Views,
    pub link: Link,
    settings: Settings,
    plans: Arc<quick_cache::sync::Cache<Pin, Plan>>,
    /// Each with the sequence of the map that it was built from.
    graphs: Arc<quick_cache::sync::Cache<MapVersionId, (i64, Arc<Graph>)>>,
}

impl Fleet {
    pub fn new(log: Log, views: Views, link: Link, settings: Settings) -> Self {
        Self {
            log,
            views,
            link,
            settings,
            plans: Arc::new(quick_cache::sync::Cache::new(CACHED_PLANS)),
            graphs: Arc::new(quick_cache::sync::Cache::new(CACHED_GRAPHS)),
        }
    }

    /// The same fleet, reading the log through connections of its own. So no request that waits for a read model can
    /// hold it up.
    pub fn with_own_connections(&self, count: u32) -> Self {
        let log = self.log.with_own_connections(count);
        Self {
            link: self.link.with_log(log.clone()),
            log,
            ..self.clone()
        }
    }

    fn settings(&self) -> Settings {
        let max_message_bytes = self
            .link
            .max_message_bytes()
            .unwrap_or(self.settings.max_message_bytes);
        Settings {
            max_message_bytes,
            ..self.settings
        }
    }

    /// What the controllers' rules need to be applied to a working set now.
    pub fn inputs(&self, fleet: WorkingSet) -> Inputs {
        Inputs::new(
            fleet,
            self.settings(),
            retrace_robot_link::adapter_for,
            retrace_eventlog::now(),
            rand::random(),
        )
    }
}

fn new_id<T: From<uuid::Uuid>>() -> T {
    uuid::Uuid::now_v7().into()
}

fn duration(delta: TimeDelta) -> Duration {
    delta.to_std().unwrap_or_default()
}
