//! What the jobs of one term as the leader share: the working set, a few reports for each other,
//! and the way to commit.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::{StreamExt, stream};
use retrace_domain::{
    DateTime, Refusal,
    control::{Decision, FloorKey, Inputs, TrafficReport, WatchedSpan, WorkingSet},
    map::Graph,
};
use retrace_eventlog::{Checkpoint, CheckpointUpdate, Conflict, Error as LogError, Lease};
use retrace_workflows::{Fleet, Versioned, append_for};
use tokio::sync::{Notify, watch};

use crate::error::{Error, Result};

const CONCURRENT_COMMITS: usize = 128;

/// The working set as of one position in the log.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) working_set: WorkingSet,
    /// It has every event up to this one.
    pub(crate) position: i64,
    /// When that position was last seen to be the end of the log.
    pub(crate) confirmed_at: DateTime,
}

pub(crate) enum CommitOutcome {
    /// The working set shows the decision once it has reached `position`.
    Committed { position: i64 },
    /// Something that it was decided on has changed, and nothing of it was written.
    Outdated,
}

pub(crate) struct Term {
    pub(crate) fleet: Fleet,
    pub(crate) lease: Lease,
    /// Only the follower changes it.
    pub(crate) snapshot: watch::Sender<Snapshot>,
    /// Makes the follower look for changes at once.
    pub(crate) wake_follower: Notify,
    /// Graphs that wait for the follower to add them to the working set.
    built_graphs: Mutex<Vec<Versioned<Arc<Graph>>>>,
    /// The span of time for which all that robots said has been reacted to.
    watched: Mutex<Option<WatchedSpan>>,
    traffic_reports: Mutex<BTreeMap<FloorKey, TrafficReport>>,
}

impl Term {
    pub(crate) fn new(fleet: Fleet, lease: Lease, snapshot: Snapshot) -> Self {
        Self {
            fleet,
            lease,
            snapshot: watch::Sender::new(snapshot),
            wake_follower: Notify::new(),
            built_graphs: Mutex::default(),
            watched: Mutex::default(),
            traffic_reports: Mutex::default(),
        }
    }

    pub(crate) fn working_set(&self) -> WorkingSet {
        self.snapshot.borrow().working_set.clone()
    }

    /// All that a controller needs in order to decide now.
    pub(crate) fn inputs(&self) -> Inputs {
        // This comes first, so that the rest holds all that was watched.
        let watched = *lock(&self.watched);
        let observations = self.fleet.link.presence().observations().clone();

        let mut inputs = self.fleet.inputs(self.working_set());
        inputs.watched = watched;
        inputs.observations = observations;
        inputs.traffic = TrafficReport::combining(lock(&self.traffic_reports).values());
        inputs
    }

    pub(crate) fn report_watched(&self, watched: Option<WatchedSpan>) {
        *lock(&self.watched) = watched;
    }

    pub(crate) fn report_traffic(&self, floor: &FloorKey, report: TrafficReport) {
        lock(&self.traffic_reports).insert(floor.clone(), report);
    }

    pub(crate) fn withdraw_traffic_report(&self, floor: &FloorKey) {
        lock(&self.traffic_reports).remove(floor);
    }

    /// Hands a graph to the follower, which adds it to the working set.
    pub(crate) fn offer_graph(&self, graph: Versioned<Arc<Graph>>) {
        lock(&self.built_graphs).push(graph);
        self.wake_follower.notify_one();
    }

    pub(crate) fn take_built_graphs(&self) -> Vec<Versioned<Arc<Graph>>> {
        std::mem::take(&mut lock(&self.built_graphs))
    }

    /// Commits a decision together with a checkpoint, if this node still leads.
    pub(crate) async fn commit(
        &self,
        decision: Decision,
        checkpoint: Option<CheckpointUpdate>,
    ) -> Result<CommitOutcome> {
        let mut append = append_for(decision)?;
        append.checkpoints.push(self.lease.fence());
        if let Some(checkpoint) = checkpoint {
            append.checkpoints.push(checkpoint);
        }

        match self.fleet.log.append(append).await {
            Ok(position) => Ok(CommitOutcome::Committed { position }),
            Err(LogError::Conflict(Conflict::Stream(_) | Conflict::Claim { .. })) => {
                Ok(CommitOutcome::Outdated)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Commits each decision by itself, and waits until the working set shows what came of them.
    /// Its controller makes an outdated one again, if it still holds.
    pub(crate) async fn commit_each(&self, decisions: Vec<Decision>) -> Result<()> {
        if decisions.is_empty() {
            return Ok(());
        }

        let outcomes: Vec<Result<CommitOutcome>> = stream::iter(decisions)
            .map(|decision| self.commit(decision, None))
            .buffer_unordered(CONCURRENT_COMMITS)
            .collect()
            .await;
        self.catch_up().await?;

        for outcome in outcomes {
            match outcome {
                Ok(_) => {}
                Err(Error::Log(error)) if error.is_transient() => return Err(error.into()),
                Err(error) => {
                    tracing::error!(%error, "a controller's decision could not be stored");
                }
            }
        }
        Ok(())
    }

    /// If the checkpoint `flag` is not 0, commits a decision that clears it, and waits until the
    /// working set shows that. `decide` is given the flag's value.
    pub(crate) async fn commit_once(
        &self,
        flag: &'static str,
        decide: fn(&Inputs, i64) -> Result<Decision, Refusal>,
    ) -> Result<()> {
        loop {
            let flag = Checkpoint::load(&self.fleet.log, flag).await?;
            self.catch_up().await?;
            if flag.position() == 0 {
                return Ok(());
            }

            let decision = decide(&self.inputs(), flag.position())?;
            let outcome = self.commit(decision, Some(flag.update_to(0))).await?;
            if let CommitOutcome::Committed { position } = outcome {
                self.catch_up_to(position).await;
                return Ok(());
            }
        }
    }

    /// Waits until the working set has all that has committed so far.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let head = self.fleet.log.head().await?;
        self.catch_up_to(head.event_position).await;
        Ok(())
    }

    /// Waits until the working set has every event up to `position`.
    pub(crate) async fn catch_up_to(&self, position: i64) {
        if self.snapshot.borrow().position >= position {
            return;
        }

        self.wake_follower.notify_one();
        let mut snapshots = self.snapshot.subscribe();
        // This fails only without a sender, and the term holds that.
        let _ = snapshots
            .wait_for(|snapshot| snapshot.position >= position)
            .await;
    }
}

/// A job that panicked while it held the lock must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
