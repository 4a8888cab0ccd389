//! The leader's jobs. Each runs one of the controllers in `domain`: it gathers the inputs, lets the
//! controller decide off the async threads, and commits the decisions. A job that fails or is slow
//! restarts alone, and holds up no other.
//!
//! This file holds the election. `jobs` lists what the winner runs, and `term` is what those share.

mod activity;
mod dispatch;
mod error;
mod follower;
mod graphs;
mod housekeeping;
mod import;
mod isolation;
mod jobs;
mod load;
mod recovery;
mod restore;
mod runs;
mod schedules;
mod simulations;
mod storage;
mod studies;
mod term;
mod threads;
mod traffic;
mod vehicles;
mod watchdog;

use std::io;

use futures::future::BoxFuture;
use retrace_eventlog::{Lease, now};
use retrace_robot_link::Link;
use retrace_workflows::{Fleet, LEADER_LEASE};
use tokio::{runtime::Handle, task::JoinSet};

use activity::Handover;
pub use import::checkpoints_after_import;
pub use restore::checkpoints_after_restore;
pub use storage::{Disk, StorageLimits};
use threads::ControlThreads;

const LEASE_CONNECTIONS: u32 = 1;
const LINK_CONNECTIONS: u32 = 4;
const CONTROL_CONNECTIONS: u32 = 4;

/// Takes the lease whenever it is free, and does the leader's jobs while it holds it. Returns only
/// if its threads can't be started.
///
/// The future is boxed so that the jobs are compiled here, and not again in the caller's crate.
pub fn lead(fleet: Fleet, limits: StorageLimits) -> BoxFuture<'static, io::Result<()>> {
    Box::pin(async move {
        let control_threads = ControlThreads::start()?;
        let election = lead_whenever_elected(fleet, limits, Handle::current());

        // Unlike a lone task, a set ends its task when it is dropped.
        let mut task = JoinSet::new();
        task.spawn_on(election, control_threads.handle());
        if let Some(ended) = task.join_next().await {
            ended?;
        }
        Ok(())
    })
}

/// Runs on the control threads, and leaves the link to `link_threads`. Never returns.
async fn lead_whenever_elected(fleet: Fleet, limits: StorageLimits, link_threads: Handle) {
    // Renewing the lease shares neither a task nor a connection with anything.
    let lease_log = fleet.log.with_own_connections(LEASE_CONNECTIONS);
    let link = fleet.with_own_connections(LINK_CONNECTIONS).link;
    let fleet = fleet.with_own_connections(CONTROL_CONNECTIONS);

    loop {
        metrics::gauge!("retrace_leader").set(0);
        let lease = lease_log.lease(LEADER_LEASE).await;
        metrics::gauge!("retrace_leader").set(1);
        metrics::counter!("retrace_leader_terms_total").increment(1);
        tracing::info!("this node leads");
        link.presence().reset();
        // This is read before ingestion writes anything.
        let head = lease_log.head().await;
        let handover = Handover {
            last_written_at: head.map_or_else(|_| now(), |head| head.recorded_at),
            began_at: now(),
        };

        let mut tasks = JoinSet::new();
        tasks.spawn_on(run_link(link.clone(), lease.clone()), &link_threads);
        tasks.spawn(jobs::run_all(
            fleet.clone(),
            lease.clone(),
            limits.clone(),
            handover,
        ));

        lease.keep().await;
        tracing::warn!("this node no longer leads");
        tasks.shutdown().await;
    }
}

async fn run_link(link: Link, lease: Lease) {
    link.run(&lease).await;
}
