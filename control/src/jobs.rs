//! Starts the leader's jobs, and starts each again whenever it fails or panics.

use std::sync::Arc;

use futures::future::BoxFuture;
use retrace_eventlog::Lease;
use retrace_robot_link::restart_on_failure;
use retrace_workflows::Fleet;
use tokio::task::JoinSet;

use crate::{
    activity::{self, Handover},
    dispatch,
    error::Result,
    follower, graphs, housekeeping, import,
    isolation::catch_panic,
    recovery, restore, runs, schedules, simulations,
    storage::{self, StorageLimits},
    studies,
    term::Term,
    traffic, vehicles, watchdog,
};

/// Never returns. It starts over as a whole only if the working set can't be read, because no
/// controller can do without that.
pub(crate) async fn run_all(fleet: Fleet, lease: Lease, limits: StorageLimits, handover: Handover) {
    restart_on_failure("fleet control", || {
        recover_and_run(&fleet, &lease, &limits, handover)
    })
    .await;
}

async fn recover_and_run(
    fleet: &Fleet,
    lease: &Lease,
    limits: &StorageLimits,
    handover: Handover,
) -> Result<()> {
    let snapshot = recovery::recover(fleet).await?;
    let term = Arc::new(Term::new(fleet.clone(), lease.clone(), snapshot));

    // Imported or restored work must be settled before a controller sees it, and that needs the
    // follower.
    let mut tasks = JoinSet::new();
    tasks.spawn(Job::Follower.keep_running(term.clone()));
    import::settle(&term).await?;
    restore::settle(&term).await?;

    for job in [
        Job::Graphs,
        Job::Vehicles,
        Job::Traffic,
        Job::Dispatch,
        Job::Runs,
        Job::Schedules,
        Job::Watchdog,
        Job::Activity(handover),
        Job::Simulations,
        Job::Studies,
        Job::Housekeeping,
        Job::Storage(limits.clone()),
    ] {
        tasks.spawn(job.keep_running(term.clone()));
    }
    if let Some(ended) = tasks.join_next().await {
        ended?;
    }
    Ok(())
}

#[derive(Clone)]
enum Job {
    Follower,
    Graphs,
    Vehicles,
    Traffic,
    Dispatch,
    Runs,
    Schedules,
    Watchdog,
    Activity(Handover),
    Simulations,
    Studies,
    Housekeeping,
    Storage(StorageLimits),
}

impl Job {
    async fn keep_running(self, term: Arc<Term>) {
        restart_on_failure(self.name(), || catch_panic(self.run(term.clone()))).await;
    }

    /// What log lines call it.
    fn name(&self) -> &'static str {
        match self {
            Self::Follower => "working set",
            Self::Graphs => "graphs",
            Self::Vehicles => "vehicles",
            Self::Traffic => "traffic",
            Self::Dispatch => "dispatch",
            Self::Runs => "runs",
            Self::Schedules => "schedules",
            Self::Watchdog => "watchdog",
            Self::Activity(_) => "activity",
            Self::Simulations => "simulations",
            Self::Studies => "studies",
            Self::Housekeeping => "housekeeping",
            Self::Storage(_) => "storage",
        }
    }

    fn run(&self, term: Arc<Term>) -> BoxFuture<'static, Result<()>> {
        match self {
            Self::Follower => Box::pin(follower::run(term)),
            Self::Graphs => Box::pin(graphs::run(term)),
            Self::Vehicles => Box::pin(vehicles::run(term)),
            Self::Traffic => Box::pin(traffic::run(term)),
            Self::Dispatch => Box::pin(dispatch::run(term)),
            Self::Runs => Box::pin(runs::run(term)),
            Self::Schedules => Box::pin(schedules::run(term)),
            Self::Watchdog => Box::pin(watchdog::run(term)),
            Self::Simulations => Box::pin(simulations::run(term)),
            Self::Activity(handover) => Box::pin(activity::run(term, *handover)),
            Self::Studies => Box::pin(studies::run(term)),
            Self::Housekeeping => Box::pin(housekeeping::run(term)),
            Self::Storage(limits) => Box::pin(storage::run(term, limits.clone())),
        }
    }
}
