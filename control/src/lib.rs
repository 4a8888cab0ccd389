//! The leader's jobs. Each runs one of the controllers in `domain`: it gathers the inputs, lets the controller decide off
//! the async threads, and commits the decisions. A job that fails or is slow restarts alone, and holds up no other.

mod error;
mod follower;
mod graphs;
mod housekeeping;
mod import;
mod periodic;
mod recovery;
mod term;
mod traffic;
mod vehicles;

use std::sync::Arc;

use chrono::TimeDelta;
use retrace_eventlog::Lease;
use retrace_robot_link::{OUTBOXES, restart_on_failure};
use retrace_workflows::Fleet;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::JoinSet,
};

use error::{Error, Result};
use term::Term;

/// The checkpoints that an import moves to the end of the facts, so that nothing acts on old ones.
pub const FACT_FOLLOWERS: [&str; 4] = [
    vehicles::CHECKPOINT,
    import::UNSETTLED,
    OUTBOXES[0],
    OUTBOXES[1],
];

const CONTROL_THREADS: usize = 2;
const CONTROL_CONNECTIONS: u32 = 4;
const LINK_CONNECTIONS: u32 = 4;

/// Takes the lease whenever it is free, and does the leader's jobs while it holds it. `telemetry_retention` is `None`
/// to keep it for ever. Returns only if its threads can't be started.
pub async fn lead(fleet: Fleet, telemetry_retention: Option<TimeDelta>) -> std::io::Result<()> {
    let threads = ControlThreads::start()?;
    let link_threads = Handle::current();
    let mut leading = JoinSet::new();
    leading.spawn_on(
        seek_the_lease(fleet, telemetry_retention, link_threads),
        threads.handle(),
    );
    leading.join_next().await.transpose()?;
    Ok(())
}

async fn seek_the_lease(
    fleet: Fleet,
    telemetry_retention: Option<TimeDelta>,
    link_threads: Handle,
) {
    // Renewing the lease shares neither a task nor a connection with anything.
    let lease_log = fleet.log.with_own_connections(1);
    let link = fleet.with_own_connections(LINK_CONNECTIONS).link;
    let fleet = fleet.with_own_connections(CONTROL_CONNECTIONS);
    loop {
        metrics::gauge!("retrace_leader").set(0);
        let lease = lease_log.lease("leader").await;
        metrics::gauge!("retrace_leader").set(1);
        metrics::counter!("retrace_leader_terms_total").increment(1);
        tracing::info!("this node leads");
        link.presence().reset();

        let mut jobs = JoinSet::new();
        jobs.spawn_on(run_link(link.clone(), lease.clone()), &link_threads);
        jobs.spawn(run_controllers(
            fleet.clone(),
            lease.clone(),
            telemetry_retention,
        ));
        lease.keep().await;
        tracing::warn!("this node no longer leads");
        jobs.shutdown().await;
    }
}

async fn run_link(link: retrace_robot_link::Link, lease: Lease) {
    link.run(&lease).await;
}

/// Starts over only if the working set can't be read, because no controller can do without that.
async fn run_controllers(fleet: Fleet, lease: Lease, telemetry_retention: Option<TimeDelta>) {
    restart_on_failure::<Error, _>("fleet control", || async {
        let term = Arc::new(Term::new(
            fleet.clone(),
            lease.clone(),
            recovery::recover(&fleet).await?,
        ));
        let mut jobs = JoinSet::new();
        start(&mut jobs, &term, "working set", follower::follow_the_log);
        import::settle(&term).await?;

        start(&mut jobs, &term, "graphs", graphs::keep_loaded);
        start(&mut jobs, &term, "vehicles", vehicles::run);
        start(&mut jobs, &term, "traffic", traffic::run);
        start(&mut jobs, &term, "dispatch", periodic::run_dispatcher);
        start(&mut jobs, &term, "watchdog", periodic::run_watchdog);
        start(&mut jobs, &term, "simulations", periodic::run_simulations);
        start(&mut jobs, &term, "housekeeping", move |term| {
            housekeeping::run(term, telemetry_retention)
        });
        jobs.join_next().await.transpose()?;
        Ok(())
    })
    .await;
}

/// Runs a job as a task of its own, and again whenever it fails or panics.
fn start<F>(
    jobs: &mut JoinSet<()>,
    term: &Arc<Term>,
    name: &'static str,
    job: impl Fn(Arc<Term>) -> F + Send + Sync + 'static,
) where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let term = term.clone();
    jobs.spawn(async move { restart_on_failure(name, || isolated(job(term.clone()))).await });
}

/// Turns a panic into an error. The task ends if this future is dropped.
async fn isolated(job: impl Future<Output = Result<()>> + Send + 'static) -> Result<()> {
    let mut task = JoinSet::new();
    task.spawn(job);
    task.join_next().await.transpose()?.unwrap_or(Ok(()))
}

/// Threads that serve no request, so that no import or export can delay a grant or the renewal of the lease.
struct ControlThreads {
    runtime: Option<Runtime>,
    handle: Handle,
}

impl ControlThreads {
    fn start() -> std::io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(CONTROL_THREADS)
            .thread_name("control")
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
        })
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for ControlThreads {
    /// Waiting for a runtime to end is not allowed inside another.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
